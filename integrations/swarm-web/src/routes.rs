//! The HTTP side: the checks that every request passes, and each route.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde::Deserialize;
use serde_json::{Value, json};
use swarm_core::Declaration;
use swarm_core::store::Store;
use tracing::Instrument;

use crate::ag_ui::AgUi;
use crate::ai_sdk::AiSdk;
use crate::ask::check_id;
use crate::limits::Quota;
use crate::problem::{Code, Problem};
use crate::stream::{Protocol, respond};
use crate::turns::{Chat, Server};
use crate::{Caller, Chats, conversation_id};

const BODY_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) fn router<S: Declaration, St: Store, State>(chats: Chats<S, St>) -> Router<State>
where
    State: Clone + Send + Sync + 'static,
{
    let body_limit = DefaultBodyLimit::max(chats.limits.body_bytes);
    let (quotas, running, starting) = Default::default();
    let server = Server { chats, quotas, running, starting };
    Router::new()
        .route("/ag-ui", post(run::<AgUi, S, St>))
        .route("/ag-ui/{chat}", get(history::<AgUi, S, St>))
        .route("/ag-ui/{chat}/stop", post(stop::<S, St>))
        .route("/ai-sdk", post(run::<AiSdk, S, St>))
        .route("/ai-sdk/{chat}", get(history::<AiSdk, S, St>))
        .route("/ai-sdk/{chat}/stop", post(stop::<S, St>))
        .route("/ai-sdk/{chat}/stream", get(rejoin::<S, St>))
        .route_layer(body_limit)
        .route_layer(middleware::map_response(keep_private))
        .with_state(Arc::new(server))
}

/// A request from an allowed site, by a known caller who is within their rates.
struct Admitted<S: Declaration, St> {
    server: Arc<Server<S, St>>,
    caller: Caller<S, St>,
    quota: Arc<Quota>,
}

impl<S: Declaration, St: Store> FromRequestParts<Arc<Server<S, St>>> for Admitted<S, St> {
    type Rejection = Response;

    async fn from_request_parts(
        request: &mut Parts,
        server: &Arc<Server<S, St>>,
    ) -> Result<Self, Response> {
        let chats = &server.chats;
        chats.origins.check(request).map_err(Problem::into_response)?;
        let caller = (chats.identify)(request).await?.filter(|it| !it.name.trim().is_empty());
        let unknown = || Code::Unidentified.because("Please sign in.").into_response();
        let caller = caller.ok_or_else(unknown)?;
        let mut limits = chats.limits;
        // A stop is the way to end the streams that are open.
        if request.method == Method::POST && request.uri.path().ends_with("/stop") {
            limits.open_requests = usize::MAX;
        }
        let quota = server.quotas.admit(&caller.name, &limits);
        Ok(Self {
            server: Arc::clone(server),
            caller,
            quota: quota.map_err(Problem::into_response)?,
        })
    }
}

impl<S: Declaration, St> Admitted<S, St> {
    fn chat(self, id: &str) -> Result<(Chat<S, St>, Arc<Quota>), Problem> {
        check_id("A chat's id", id)?;
        let Self { server, caller, quota } = self;
        Ok((Chat { id: conversation_id(&caller.name, id), server, caller }, quota))
    }
}

/// By name, since the router may be nested under a path with parameters of its own.
#[derive(Deserialize)]
struct InPath {
    chat: String,
}

async fn run<P: Protocol, S: Declaration, St: Store>(
    admitted: Admitted<S, St>,
    request: Request,
) -> Result<Response, Problem> {
    let key = request.headers().get("idempotency-key");
    let key = key.map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    let body = read_body(request, admitted.server.chats.limits.body_bytes).await?;
    // Some editors save JSON with a byte order mark.
    let (mut ask, protocol) = P::read(body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&body))?;
    drop(body);
    ask.key = key.or(ask.key);
    if let Some(key) = &ask.key {
        check_id("A run's id or an idempotency key", key)?;
    }
    let (chat, quota) = admitted.chat(&ask.chat)?;
    // A closed tab drops this handler, which must not leave a turn that nobody can rejoin.
    let serving = async move { chat.serve(ask, &quota).await.map(|watch| (watch, quota)) };
    let served = tokio::spawn(serving.in_current_span()).await;
    Ok(match served.unwrap_or_else(|_| Err(Problem::internal())) {
        Ok((watch, quota)) => respond(protocol, watch, quota),
        Err(problem) => protocol.refuse(problem),
    })
}

/// A browser must ask before it posts JSON to another site, and need not for a form or plain text.
async fn read_body(request: Request, most: usize) -> Result<Bytes, Problem> {
    let kind = request.headers().get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let kind = kind.and_then(|it| it.split(';').next()).unwrap_or_default();
    if !kind.trim().eq_ignore_ascii_case("application/json") {
        return Err(Code::NotJson.because("The content type must be application/json."));
    }
    match tokio::time::timeout(BODY_TIMEOUT, Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => Ok(body),
        Ok(Err(error)) if error.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            Err(Code::TooLarge.because(format!("A request can have {most} bytes.")))
        }
        Ok(Err(_)) => Err(Code::Malformed.because("The request was cut short.")),
        Err(_) => Err(Code::TooSlow.because("The request took too long to arrive.")),
    }
}

async fn history<P: Protocol, S: Declaration, St: Store>(
    admitted: Admitted<S, St>,
    Path(path): Path<InPath>,
) -> Result<Json<Value>, Problem> {
    let (chat, _open) = admitted.chat(&path.chat)?;
    let watch = chat.watch().await?;
    let history = P::history(&watch.borrow());
    Ok(Json(history))
}

async fn rejoin<S: Declaration, St: Store>(
    admitted: Admitted<S, St>,
    Path(path): Path<InPath>,
) -> Result<Response, Problem> {
    let (chat, quota) = admitted.chat(&path.chat)?;
    let watch = chat.watch().await?;
    if !watch.borrow().is_running() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(respond(AiSdk::default(), watch, quota))
}

async fn stop<S: Declaration, St: Store>(
    admitted: Admitted<S, St>,
    Path(path): Path<InPath>,
) -> Result<Json<Value>, Problem> {
    let (chat, _open) = admitted.chat(&path.chat)?;
    Ok(Json(json!({ "stopped": chat.stop().await? })))
}

/// No cache may keep a chat, and no proxy may hold a stream back to compress it.
async fn keep_private(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store, no-transform"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

//! The chat's routes, which `swarm-web` supplies, and the page that talks to them.

use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{delete, get};
use axum::{Json, Router, middleware};
use axum_extra::extract::CookieJar;
use swarm_core::{Swarm, json};
use swarm_sql::Store;
use swarm_web::{Caller, Chats, Limits, conversation_id};

use crate::desk::{Shop, Support};
use crate::visitor::{self, Visitor};

/// `model` is the name of a live model, or `None` for the stand-in.
pub fn site(swarm: Swarm<Support>, store: Store, model: Option<String>) -> Router {
    let agents = swarm.graph().members.iter().map(
        |member| json!({ "name": member.agent.key.name, "description": member.agent.description }),
    );
    let about = Json(json!({ "model": model, "agents": agents.collect::<Vec<_>>() }));
    let file = |kind: &'static str, text: &'static str| get(([(header::CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/", get(page))
        .route("/style.css", file("text/css", include_str!("page/style.css")))
        .route("/page.js", file("text/javascript", include_str!("page/page.js")))
        .route("/chat.js", file("text/javascript", include_str!("page/chat.js")))
        .route("/about", get(about))
        .route("/conversation", delete(start_over).with_state(store.clone()))
        .layer(middleware::map_response(protect))
        .merge(chats(swarm, store).router())
}

fn chats(swarm: Swarm<Support>, store: Store) -> Chats<Support, Store> {
    let mut limits = Limits::default();
    limits.message_characters = 4_000;
    Chats::new(move |Visitor(name)| {
        Some(Caller::new(&name, store.owned_by(&name), swarm.conversation(Shop::default())))
    })
    .let_decide(["cancel_order"])
    .limits(limits)
}

async fn page(cookies: CookieJar) -> impl IntoResponse {
    (visitor::welcome(cookies), Html(include_str!("page/index.html")))
}

/// Deletes the page's chat. A browser sends no `DELETE` for another site without the server's leave.
async fn start_over(State(store): State<Store>, Visitor(name): Visitor) -> Response {
    match store.delete(conversation_id(&name, "support")).await {
        Ok(_) => StatusCode::NO_CONTENT.into_response(),
        Err(error) => {
            tracing::error!(%error, "could not delete a chat");
            (StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong.").into_response()
        }
    }
}

async fn protect(mut response: Response) -> Response {
    let policy = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

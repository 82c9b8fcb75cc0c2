//! The page, a stream of what it shows, and one address for all that it can do.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use axum_extra::extract::CookieJar;
use futures_util::StreamExt;
use swarm_core::{Swarm, json};
use swarm_sql::Store;

use crate::desk::Support;
use crate::problem::Problem;
use crate::room::{Action, Rooms};
use crate::visitor::{self, Visitor};

/// Room for the longest message, even if JSON escapes every character of it.
const MAX_BODY_BYTES: usize = 64 * 1024;

/// `model` is the name of a live model, or `None` for the stand-in.
pub fn site(swarm: Swarm<Support>, store: Store, model: Option<String>) -> Router {
    let agents = swarm.graph().members.iter().map(
        |member| json!({ "name": member.agent.key.name, "description": member.agent.description }),
    );
    let about = Json(json!({ "model": model, "agents": agents.collect::<Vec<_>>() }));
    let file = |kind: &'static str, text: &'static str| get(([(CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/", get(page))
        .route("/style.css", file("text/css", include_str!("page/style.css")))
        .route("/chat.js", file("text/javascript", include_str!("page/chat.js")))
        .route("/about", get(about))
        .route("/updates", get(updates))
        .route("/actions", post(act))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn(visitor::only_from_this_site))
        .with_state(Arc::new(Rooms::new(swarm, store)))
}

async fn page(cookies: CookieJar) -> impl IntoResponse {
    (visitor::welcome(cookies), Html(include_str!("page/index.html")))
}

async fn updates(State(rooms): State<Arc<Rooms>>, visitor: Visitor) -> Result<Response, Problem> {
    let updates = rooms.enter(visitor.conversation_id).await?.updates();
    let events = updates.map(|update| Event::default().json_data(update));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

async fn act(
    State(rooms): State<Arc<Rooms>>,
    visitor: Visitor,
    Json(action): Json<Action>,
) -> Result<StatusCode, Problem> {
    let turn = async move { rooms.enter(visitor.conversation_id).await?.perform(&action).await };
    // A closed tab drops this handler, which would cancel a turn that ran inside it.
    tokio::spawn(turn).await.unwrap_or(Err(Problem::INTERNAL))?;
    Ok(StatusCode::NO_CONTENT)
}

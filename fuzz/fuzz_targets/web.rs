//! Requests to `swarm-web`, with blank lines between them. Each is a path, and then any body to
//! post. `PENDING` and `CALL` in a body stand for the ids of the first waiting call.
//!
//! Every response ends, and none blames the server.

#![no_main]

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use swarm_fuzz::office::OFFICE;
use swarm_fuzz::store::OneChat;
use swarm_fuzz::{mutate, run};
use swarm_web::{Caller, Chats};
use tower::ServiceExt;

fn with_ids(body: &str, store: &OneChat) -> String {
    let pending = store.0.lock().unwrap().as_ref().map(|stored| stored.state().unwrap().pending());
    match pending.unwrap_or_default().first() {
        Some(call) => body.replace("PENDING", call.id()).replace("CALL", call.call_id()),
        None => body.into(),
    }
}

fuzz_target!(|input: &str| run(async {
    let store = OneChat::default();
    let own = store.clone();
    let identify =
        move |_: HeaderMap| Some(Caller::new("ada", own.clone(), OFFICE.conversation(())));
    let chats = Chats::new(identify).let_decide_if(|_, _| true).let_decide_deferred();
    let router = chats.show_results(["invoice"]).allow_links().router::<()>();
    for request in input.split("\n\n") {
        let (path, body) = request.split_once(' ').unwrap_or((request, ""));
        let request = if body.is_empty() { Request::get(path) } else { Request::post(path) };
        let request = request.header("content-type", "application/json");
        let Ok(request) = request.body(Body::from(with_ids(body, &store))) else { continue };
        let response = router.clone().oneshot(request).await.unwrap();
        let status = response.status();
        let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
        let body = str::from_utf8(&body).unwrap();
        // The store here cannot pass on a stop.
        let has_failed = status.is_server_error() || body.contains("Something went wrong.");
        assert!(!has_failed || path.contains("/stop"), "{status} {body}");
    }
}));

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::paragraphs(input, size, max_size, seed)
});

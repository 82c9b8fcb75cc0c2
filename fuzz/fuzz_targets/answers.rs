//! A typed answer that a model streams one character at a time. The input is its JSON.
//!
//! If that is an object, the last partial answer is the whole of it.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use swarm_core::models::{Delta, ModelError, Reply, Request};
use swarm_core::prelude::*;
use swarm_core::serde_json::{self, Value};
use swarm_core::{PartialAnswer, Provider};
use swarm_fuzz::run;

/// Gives the user's message as its answer, and gives up if that is refused.
struct Echo;

impl Provider for Echo {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let [message] = &*request.messages else { return Ok(Reply::answer(json!(null))) };
        let (name, json) = (request.tools[0].name(), &message.text);
        request.emit(Delta::Call { index: 0, id: "", name });
        for text in json.split_inclusive(|_| true) {
            request.emit(Delta::Arguments { index: 0, text });
        }
        Ok(Reply::default().and_raw_call("", name, json))
    }
}

/// Answers.
#[agent(output = Option<Vec<Value>>)]
fn desk() -> &'static str {
    "Answer."
}

swarm! { Desk() { agents: [desk]; start: desk; } }

static DESK: LazyLock<Swarm<Desk>> = LazyLock::new(|| Desk::new(Model::new(Echo)));

fuzz_target!(|json: &str| run(async {
    let (mut chat, mut partial, mut last) = (DESK.conversation(()), PartialAnswer::default(), None);
    let mut events = chat.stream(json);
    while let Some(Ok(event)) = events.next().await
        && !matches!(event.kind, EventKind::MessageFinished { .. } if last.is_some())
    {
        last = partial.update::<Value>(&event).or(last);
    }
    if let Ok(whole @ Value::Object(_)) = serde_json::from_str(json) {
        assert_eq!(last, Some(whole));
    }
}));

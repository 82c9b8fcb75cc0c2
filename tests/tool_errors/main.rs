//! The errors of tools and of instructions: what the model reads, and what the application gets.

mod instructions;
mod results;
mod shown;

use swarm_core::Declaration;
use swarm_core::history::CallStatus;
use swarm_core::models::{Reply, ScriptedModel};
use swarm_core::prelude::*;

/// A model that calls one tool and then answers.
fn calling(tool: &str, arguments: serde_json::Value) -> Model {
    ScriptedModel::new([Reply::call(tool, arguments), Reply::text("Done.")]).model()
}

/// Runs a turn, and gives the status and result of its one call, and any hidden error.
async fn outcome<S: Declaration>(
    chat: &mut Conversation<S>,
) -> (CallStatus, String, Option<String>) {
    let (mut events, mut results) = (chat.stream("Go."), Vec::new());
    while let Some(event) = events.next().await {
        if let EventKind::Result { call, error } = event.unwrap().kind {
            let hidden = error.and_then(|error| error.hidden().map(ToString::to_string));
            results.push((call.status, call.result, hidden));
        }
    }
    assert_eq!(results.len(), 1, "{results:?}");
    results.remove(0)
}

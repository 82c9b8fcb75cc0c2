//! Whether a small model answers from the newest messages when a window holds older ones too.

use crate::real_model::real_model;
use crate::support::*;

/// Keeps notes.
#[agent]
fn clerk() -> &'static str {
    "You keep notes for the user. Be brief."
}

swarm! { Office() { agents: [clerk]; start: clerk; } }

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_window_that_has_grown_gives_the_newest_fact() {
    let notes = [
        "My bicycle is green.",
        "My desk is by the window.",
        "The gate code is 9035.",
        "Lunch is at noon.",
        "The gate code has changed to 4172.",
        "The printer is broken.",
        "I leave at five.",
    ];
    let mut earlier = Office::new(Model::from_fn(|_| Ok(say("Noted.")))).conversation(());
    for note in notes {
        earlier.send(note).await.unwrap();
    }
    // Of 15 messages the last 11 are shown, and the first of those has the old code.
    let swarm = Office::new(real_model()).window_for::<clerk>(8);
    let turn = swarm.resume(reloaded(&earlier)).unwrap().send("What is the gate code now?").await;
    assert_has!(turn.unwrap().text(), "4172");
}

//! A report of a flow that branches and recovers.

use swarm_core::models::{ModelError, ModelErrorKind, Reply};
use swarm_core::prelude::*;

use crate::data::{data, report, timeline};

/// Lists the items.
#[tool]
fn list() -> Vec<String> {
    vec!["a".into()]
}

/// Always fails.
#[agent]
fn quick() -> &'static str {
    "Be quick."
}

/// Answers.
#[agent]
fn thorough() -> &'static str {
    "Be thorough."
}

swarm! {
    Study() {
        agents: [quick, thorough];
        flow study = list -> match list.len() { 0 => user, 1 => quick or thorough, _ => user };
        flow items = list -> each try quick or thorough;
    }
}

fn study() -> Conversation<Study> {
    let model = Model::from_fn(|request| match request.agent {
        "quick" => Err(ModelError::new(ModelErrorKind::Other, "down")),
        _ => Ok(Reply::text("Found.")),
    });
    Study::new(model).conversation(())
}

#[tokio::test]
async fn a_fallback_follows_its_step_and_an_arm_that_was_not_taken_is_only_on_the_map() {
    let mut chat = study();
    chat.run(Study::study, "Go.").await.unwrap();
    let told = timeline(&chat);
    assert!(told.contains("quick:failed(") && told.contains(") thorough:ok("), "{told}");
    assert!(!told.contains(" | ") && !told.contains("user:"), "{told}");

    let page = data(&report(&chat)).to_string();
    for part in [r#"["user","if 0"]"#, "if it fails", "each try quick"] {
        assert!(page.contains(part), "{part} is not in {page}");
    }
}

#[tokio::test]
async fn the_fallback_of_an_item_follows_it_too() {
    let mut chat = study();
    chat.run(Study::items, "Go.").await.unwrap();
    let told = timeline(&chat);
    assert!(told.contains("quick[0]:failed(") && told.contains(") thorough[0]:ok("), "{told}");
}

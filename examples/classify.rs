//! A tool routes each request to a specialist, and then a manager model picks who speaks.
//!
//! `cargo run --example classify`

mod tour;

use swarm_core::models::Reply;
use swarm_core::prelude::*;

#[data]
#[derive(Clone, Default)]
struct Inbox {
    topics: Vec<Topic>,
}

#[data]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Topic {
    /// A plant is ill or has pests.
    Illness,
    /// Anything else about a garden.
    Advice,
}

/// Send the request to the right specialist.
#[tool]
fn classify(topic: Topic, ctx: &mut Inbox) -> Goto<(doctor, gardener)> {
    ctx.topics.push(topic);
    match topic {
        Topic::Illness => doctor::goto("Sent to the plant doctor."),
        Topic::Advice => gardener::goto("Sent to the gardener."),
    }
}

/// Sorts a request that no specialist has dealt with yet.
#[agent(tools = [classify])]
fn sorter() -> &'static str {
    "Classify the open request with your tool. Answer nothing yourself."
}

/// Diagnoses ill plants.
#[agent]
fn doctor() -> &'static str {
    "Diagnose the plant and give a remedy. Leave other questions to your colleagues."
}

/// Gives general gardening advice.
#[agent]
fn gardener() -> &'static str {
    "Give short gardening advice. Leave illnesses to your colleagues."
}

swarm! {
    Nursery(ctx: Inbox) {
        agents: [sorter, doctor, gardener];
        start: sorter;
        default then auto;
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (model, mut console) = script().unless_live()?;
    Ok(console.run(&mut Nursery::new(model).conversation(Inbox::default())).await?)
}

fn script() -> tour::Script {
    let manager_picks = Reply::text;
    tour::Script {
        user: &["My roses have black spots. And when do I plant tulips?"],
        model: vec![
            Reply::call("classify", json!({ "topic": "Illness" })),
            Reply::text("That is a fungus. Remove the spotted leaves, and water at the roots."),
            manager_picks("sorter"),
            Reply::call("classify", json!({ "topic": "Advice" })),
            Reply::text("Plant tulips in November, once the soil is cold."),
            manager_picks("user"),
        ],
    }
}

#[tokio::test]
async fn the_script_reaches_both_specialists() {
    let (model, mut console) = script().play();
    let mut chat = Nursery::new(model).conversation(Inbox::default());
    console.run(&mut chat).await.unwrap();
    assert_eq!(chat.context().topics, [Topic::Illness, Topic::Advice]);
    let log =
        ["sorter -> doctor (jump)", "doctor -> sorter (manager)", "sorter -> gardener (jump)"];
    assert_eq!(tour::transfers(chat.history()), log);
}

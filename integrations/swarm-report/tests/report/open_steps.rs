//! Flows that have not finished, or that finish out of order.

use serde_json::Value;
use swarm_core::Command;
use swarm_core::models::Reply;
use swarm_core::prelude::*;

use crate::data::{data, report, timeline};

#[data]
struct Plan {
    parcels: Vec<String>,
}

/// Lists the parcels.
#[tool]
fn plan() -> Plan {
    Plan { parcels: vec!["tube".into(), "tripod".into()] }
}

/// Ships a parcel.
#[tool(approval)]
fn ship() {}

/// Packs one parcel.
#[agent(tools = [ship])]
fn packer(parcel: String) -> String {
    format!("Pack the {parcel}.")
}

/// Counts the stock.
#[agent]
fn counter() -> &'static str {
    "Count."
}

/// Gives out the work.
#[agent]
fn foreman() -> &'static str {
    "Delegate."
}

swarm! {
    Dock() {
        agents: [foreman, packer, counter];
        start: foreman;
        foreman -> pack concurrent;
        foreman -> count concurrent;
        flow pack = plan -> each packer(plan.parcels);
        flow count = counter;
    }
}

/// `count` is called second and finishes first, since `pack` waits for approvals.
async fn paused() -> Conversation<Dock> {
    let model = Model::from_fn(|request| {
        Ok(match request.agent {
            "foreman" => Reply::call("pack", json!({})).and_call("count", json!({})),
            "packer" => Reply::call("ship", json!({})),
            _ => Reply::text("Two."),
        })
    });
    let mut chat = Dock::new(model).conversation(());
    chat.send("Go.").await.unwrap();
    chat
}

#[tokio::test]
async fn a_step_that_waits_shows_its_inputs() {
    let chat = paused().await;
    let told = timeline(&chat);
    assert!(told.contains("packer[0]:unfinished(<tube "), "{told}");
    assert!(told.contains("packer[1]:unfinished(<tripod "), "{told}");

    // Under another declaration, the same positions could mean other values.
    let mut changed = Dock::graph().clone();
    changed.flows.to_mut()[0].steps.to_mut()[1].each = false;
    let inputs = chat.state().open_inputs(&changed);
    assert!(!inputs.values().flatten().any(Value::is_string), "{inputs:?}");
}

#[tokio::test]
async fn each_flow_stands_before_its_own_call_in_whatever_order_they_finish() {
    let told = timeline(&paused().await);
    assert!(told.starts_with("user foreman flow pack:unfinished("), "{told}");
    assert!(told.contains(") pack:unfinished flow count:ok("), "{told}");
    assert!(told.ends_with(") count:ok"), "{told}");
}

#[tokio::test]
async fn a_message_that_waits_behind_an_approval_is_shown() {
    let mut chat = paused().await;
    chat.perform(Command::send("Hurry.").or_queue()).await.unwrap();
    let items = data(&report(&chat))["items"].take();
    assert_eq!(items.as_array().unwrap().last().unwrap()["text"], "Hurry.");
}

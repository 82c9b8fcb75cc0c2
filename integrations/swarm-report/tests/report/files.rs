//! Files in messages and results.

use serde_json::Value;
use swarm_core::models::{Reply, ScriptedModel};
use swarm_core::prelude::*;
use swarm_core::{File, UserMessage};

use crate::data::{data, report};

/// Gives a chart.
#[tool]
fn chart() -> File {
    File::from_bytes(b"\x89PNG").unwrap()
}

/// Helps.
#[agent(tools = [chart])]
fn desk() -> &'static str {
    "Help."
}

#[derive(serde::Serialize)]
struct Bill {
    total: u32,
    items: File,
}

/// Gives the bill.
#[tool]
fn bill() -> Bill {
    Bill { total: 12, items: File::from_bytes("tea;12").unwrap().named("items.csv") }
}

swarm! {
    Desk() {
        agents: [desk];
        start: desk;
        desk -> print for user;
        flow print = bill;
    }
}

#[tokio::test]
async fn each_file_is_shown_or_named() {
    let model = ScriptedModel::new([Reply::call("chart", json!({})), Reply::text("Here.")]);
    let mut chat = Desk::new(model.model()).conversation(());
    let message = UserMessage::new("")
        .file(File::from_bytes("a;b").unwrap().named("sales.csv"))
        .file(File::from_url("https://shop.example/bill.pdf?signature").unwrap());
    chat.send(message).await.unwrap();

    let items = &data(&report(&chat))["items"];
    let link = "application/pdf at https://shop.example/bill.pdf";
    let sent = json!([
        { "title": "sales.csv", "image": null, "text": "a;b" },
        { "title": link, "image": null, "text": null },
    ]);
    assert_eq!(items[0]["files"], sent);
    assert_eq!(items[2]["files"][0]["image"], "data:image/png;base64,iVBORw==");
}

#[tokio::test]
async fn a_file_inside_a_steps_output_is_shown_as_a_file() {
    let model = ScriptedModel::new([Reply::call("print", json!({}))]);
    let mut chat = Desk::new(model.model()).conversation(());
    chat.send("The bill, please.").await.unwrap();

    let html = report(&chat);
    let last = |within: &Value| within["items"].as_array().unwrap().last().unwrap().clone();
    let flow = &data(&html)["items"][2];
    let output = last(&last(flow));
    assert_eq!(output["text"], r#"{"total":12,"items":"[Attached file: items.csv]"}"#);
    assert_eq!(output["files"], json!([{ "title": "items.csv", "image": null, "text": "tea;12" }]));
    assert!(!html.contains("data:text/plain"));
}

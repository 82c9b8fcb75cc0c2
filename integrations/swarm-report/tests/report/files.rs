//! Files in messages and results.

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

swarm! { Desk() { agents: [desk]; start: desk; } }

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

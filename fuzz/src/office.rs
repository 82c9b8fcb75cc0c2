//! A swarm with each kind of waiting call. Its flows are those that the states in
//! `tests/behaviour/fixtures` were saved in.

use std::sync::LazyLock;

use swarm_core::File;
use swarm_core::history::Role;
use swarm_core::models::{Entry, Reply, Request};
use swarm_core::prelude::*;

/// Lists the orders.
#[tool]
pub async fn list() -> Vec<String> {
    vec!["A-1".into(), "B-2".into(), "C-3".into()]
}

/// Ships one.
#[tool(approval = order != "A-1")]
pub async fn ship(order: String, key: &CallKey) -> String {
    format!("{order} {key}")
}

/// Pays once somebody has approved, while the conversation goes on.
#[tool(approval, deferred)]
pub async fn refund() {}

/// Lets the user choose.
#[tool(external)]
pub fn pick_seat() -> u8;

/// Gives a file.
#[tool]
pub async fn invoice() -> Result<File, ToolError> {
    Ok(File::from_bytes("%PDF-1.7 ".repeat(200))?)
}

macro_rules! agents {
    ($($name:ident)*) => {$(
        /// Works.
        #[agent(tools = [refund, pick_seat, invoice])]
        pub fn $name() -> &'static str {
            "Work."
        }
    )*};
}
agents!(desk depot writer critic);

swarm! {
    pub Office() {
        agents: [desk, depot, writer, critic];
        start: desk;
        desk -> depot;
        depot -> stock;
        depot -> dispatch;
        flow stock = list;
        flow dispatch = list -> each ship;
        flow draft = writer -> critic repeat 2;
        flow review = draft -> user repeat 3;
    }
}

pub static OFFICE: LazyLock<Swarm<Office>> =
    LazyLock::new(|| Office::new(Model::from_fn(|request| Ok(reply(request)))));

/// Reads the conversation as a provider does, and calls each tool that the user has just named.
fn reply(request: &Request<'_>) -> Reply {
    for entry in request.entries() {
        if let Entry::User(inputs) = entry {
            inputs.iter().for_each(|input| drop(input.text()));
        }
    }
    let asked = request.messages.last().filter(|message| message.role == Role::User);
    let is_named = |name: &&str| asked.is_some_and(|message| message.text.contains(name));
    let named = request.tool_names().into_iter().filter(is_named);
    named.fold(Reply::text("Done."), |reply, name| reply.and_call(name, json!({})))
}

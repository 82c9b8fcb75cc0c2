//! Types are understood through traits, however they are spelt.

use std::cell::Cell;
use std::error::Error;

use swarm_core::prelude::*;

/// An optional type under another name.
pub type Flag = Option<bool>;

/// A result under another name.
pub type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// One part of an order.
#[data]
pub struct Part {
    /// Its own parts.
    pub parts: Vec<Part>,
}

/// Order some parts.
///
/// They are sent
///   the same day.
#[tool]
pub fn order(
    /// Which port.
    port: Option<u16>,
    label: std::option::Option<String>,
    urgent: Flag,
    parts: Vec<Part>,
    #[param(default = 1, range = 0..=2)] weight: f64,
) -> Outcome<String> {
    let port = u8::try_from(port.unwrap_or(0))?;
    Ok(format!("{port} {label:?} {urgent:?} {} {weight}", parts.len()))
}

/// Hold a value that is `Send` but not `Sync` across an await.
#[tool]
pub async fn count(fail: bool) -> Result<u8, String> {
    let count = Cell::new(1);
    std::future::ready(()).await;
    if fail { Err("secret".to_owned()) } else { Ok(count.get()) }
}

/// Refuse.
#[tool]
pub fn refuse() -> Result<(), ToolError> {
    Err(ToolError::new("Not today."))
}

/// Orders parts.
#[agent(tools = [order, count, refuse])]
pub fn buyer() -> &'static str {
    "Order parts."
}

swarm! {
    pub Depot() {
        agents: [buyer];
        start: buyer;
    }
}

#[cfg(test)]
mod tests {
    use swarm_core::models::{Reply, ScriptedModel};
    use swarm_core::serde_json;

    use super::*;

    #[test]
    fn a_description_keeps_its_lines() {
        let tool = &Depot::graph().members[0].agent.tools[0];
        assert_eq!(tool.description, "Order some parts.\n\nThey are sent\n  the same day.");
    }

    #[tokio::test]
    async fn schemas_and_results_follow_the_real_types() {
        let calls = Reply::call("order", json!({ "parts": [{ "parts": [] }], "urgent": true }))
            .and_call("order", json!({ "parts": [], "port": 300 }))
            .and_call("count", json!({ "fail": true }))
            .and_call("refuse", json!({}));
        let script = ScriptedModel::new([calls, Reply::text("Done.")]);
        Depot::new(script.model()).conversation(()).send("Order").await.unwrap();

        let requests = script.requests();
        let schema = requests[0].tools[0].parameters();
        assert_eq!(schema["required"], json!(["parts"]));
        assert_eq!(schema["properties"]["port"]["description"], "Which port.");
        assert_eq!(schema["properties"]["weight"]["maximum"].as_f64(), Some(2.0));

        let seen = serde_json::to_string(&requests[1].messages).unwrap();
        assert!(seen.contains("0 None Some(true) 1 1") && seen.contains("Not today."), "{seen}");
        assert!(!seen.contains("secret") && !seen.contains("out of range"), "{seen}");
    }
}

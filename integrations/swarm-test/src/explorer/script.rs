//! All that the model and the people in one conversation do.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use swarm_core::graph::HANDOFF_PREFIX;
use swarm_core::models::{Reply, ToolCall};

/// The part of the model and of the people in one conversation, for
/// [`Explorer::replay`](super::Explorer::replay). It displays as the Rust that builds it.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Script(pub(super) Vec<Arc<Move>>);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Move {
    Model { agent: String, reply: Reply },
    Outage { agent: String },
    User(String),
    Flow { name: String, task: String },
    Approve,
    Reject,
}

impl Script {
    /// An empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// The user sends a message.
    pub fn user(self, text: impl Into<String>) -> Self {
        self.then(Move::User(text.into()))
    }

    /// The model gives this reply when `agent` next asks.
    pub fn model(self, agent: impl Into<String>, reply: Reply) -> Self {
        self.then(Move::Model { agent: agent.into(), reply })
    }

    /// The model's request fails when `agent` next asks.
    pub fn outage(self, agent: impl Into<String>) -> Self {
        self.then(Move::Outage { agent: agent.into() })
    }

    /// The application runs the flow of this name.
    pub fn flow(self, name: impl Into<String>, task: impl Into<String>) -> Self {
        self.then(Move::Flow { name: name.into(), task: task.into() })
    }

    /// A person approves the first pending call.
    pub fn approve(self) -> Self {
        self.then(Move::Approve)
    }

    /// A person rejects the first pending call.
    pub fn reject(self) -> Self {
        self.then(Move::Reject)
    }

    fn then(mut self, next: Move) -> Self {
        self.0.push(Arc::new(next));
        self
    }

    /// The model's replies, in order, as a `ScriptedModel` takes them. Outages are left out.
    pub fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.0.iter().filter_map(|played| played.reply())
    }
}

impl Move {
    pub fn reply(&self) -> Option<&Reply> {
        if let Self::Model { reply, .. } = self { Some(reply) } else { None }
    }

    pub fn speaker(&self) -> Option<&str> {
        if let Self::Model { agent, .. } | Self::Outage { agent } = self {
            Some(agent)
        } else {
            None
        }
    }
}

/// How long these moves are to read: each call counts as one, as does anything else.
pub(super) fn length(moves: &[Arc<Move>]) -> usize {
    moves.iter().map(|it| it.reply().map_or(1, |reply| reply.calls.len().max(1))).sum()
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("swarm_test::Script::new()")?;
        self.0.iter().try_for_each(|played| match &**played {
            Move::Model { agent, reply } => write!(f, "\n    .model({agent:?}, {})", spell(reply)),
            Move::Outage { agent } => write!(f, "\n    .outage({agent:?})"),
            Move::User(text) => write!(f, "\n    .user({text:?})"),
            Move::Flow { name, task } => write!(f, "\n    .flow({name:?}, {task:?})"),
            Move::Approve => f.write_str("\n    .approve()"),
            Move::Reject => f.write_str("\n    .reject()"),
        })
    }
}

fn spell(reply: &Reply) -> String {
    let mut code = match (&*reply.text, &*reply.calls) {
        ("", [_, ..]) => String::new(),
        (text, _) => format!("Reply::text({text:?})"),
    };
    for ToolCall { name, arguments, .. } in &reply.calls {
        let chain = if code.is_empty() { "Reply::" } else { ".and_" };
        let call = match (name.strip_prefix(HANDOFF_PREFIX), serde_json::from_str(arguments)) {
            (Some(agent), _) if arguments == "{}" => format!("{chain}handoff({agent:?})"),
            (_, Ok(json)) => {
                format!("{chain}call({name:?}, swarm_core::json!({}))", literal(&json))
            }
            (_, Err(_)) => {
                let start = if code.is_empty() { "Reply::default()" } else { "" };
                format!("{start}.and_raw_call(\"\", {name:?}, {arguments:?})")
            }
        };
        code += &call;
    }
    code
}

/// JSON as `json!` reads it, which is with Rust's escapes and with `i32` for a bare integer.
fn literal(value: &Value) -> String {
    let list = |items: Vec<String>| items.join(", ");
    match value {
        Value::String(text) => format!("{text:?}"),
        Value::Number(number) if number.is_f64() => number.to_string(),
        Value::Number(number) => match number.as_i64().map(i32::try_from) {
            Some(Ok(small)) => small.to_string(),
            Some(Err(_)) => format!("{number}_i64"),
            None => format!("{number}_u64"),
        },
        Value::Array(items) => format!("[{}]", list(items.iter().map(literal).collect())),
        Value::Object(fields) if !fields.is_empty() => {
            let fields = fields.iter().map(|(key, value)| format!("{key:?}: {}", literal(value)));
            format!("{{ {} }}", list(fields.collect()))
        }
        other => other.to_string(),
    }
}

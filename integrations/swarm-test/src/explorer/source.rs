//! A script as the Rust that builds it.

use std::fmt;

use serde_json::Value;
use swarm_core::graph::HANDOFF_PREFIX;
use swarm_core::models::{Reply, ToolCall};

use super::script::{Choice, Move, Script};

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("swarm_test::Script::new()")?;
        self.0.iter().try_for_each(|played| write!(f, "\n    .{}", method(played)))
    }
}

fn method(played: &Move) -> String {
    match played {
        Move::Model { agent, reply } => format!("model({agent:?}, {})", spell(reply)),
        Move::Outage { agent } => format!("outage({agent:?})"),
        Move::Stop { agent } => format!("stop({agent:?})"),
        Move::StopTool { tool } => format!("stop_tool({tool:?})"),
        Move::User(text) => format!("user({text:?})"),
        Move::Flow { name, task } => format!("flow({name:?}, {task:?})"),
        Move::Decide { place, choice } => {
            let decision = match choice {
                Choice::Approve => "approve()".into(),
                Choice::Edit(arguments) => format!("edit({})", json(arguments)),
                Choice::Reject => "reject()".into(),
                Choice::Answer(answer) => format!("answer({})", json(answer)),
            };
            if *place == 0 { decision } else { format!("{decision}.on_pending({place})") }
        }
        Move::Proceed => "proceed()".into(),
        Move::Notify(text) => format!("notify({text:?})"),
        Move::HandTo { agent, payload: None } => format!("hand_to({agent:?})"),
        Move::HandTo { agent, payload: Some(it) } => {
            format!("hand_to_with({agent:?}, {})", json(it))
        }
        Move::Rewind(messages) => format!("rewind({messages})"),
        Move::Regenerate => "regenerate()".into(),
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
            (_, Ok(arguments)) => format!("{chain}call({name:?}, {})", json(&arguments)),
            (_, Err(_)) => {
                let start = if code.is_empty() { "Reply::default()" } else { "" };
                format!("{start}.and_raw_call(\"\", {name:?}, {arguments:?})")
            }
        };
        code += &call;
    }
    code
}

fn json(value: &Value) -> String {
    format!("swarm_core::json!({})", literal(value))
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

//! A conversation in words.

use std::fmt;

use serde_json::Value;
use swarm_core::history::{Cause, Change};
use swarm_core::{Event, EventKind, PendingCall};

use super::harness::{OUTAGE, SCRIPT_IS_OVER};
use super::run::Observer;
use super::script::Move;
use crate::terminal::one_line;

/// Each entry is a line, with the lines that go under it.
#[derive(Clone, Default)]
pub(super) struct Story(Vec<(String, Vec<String>)>);

impl Observer for Story {
    fn acted(&mut self, act: &Move, pending: &[PendingCall]) {
        let tool = pending.first().map_or("", PendingCall::tool);
        let line = match act {
            Move::User(text) => format!("the user says {text:?}"),
            Move::Flow { name, task } => format!("the application runs {name} on {task:?}"),
            Move::Approve => format!("a person approves {tool}"),
            Move::Reject => format!("a person rejects {tool}"),
            Move::Model { .. } | Move::Outage { .. } => return,
        };
        self.0.push((line, Vec::new()));
    }

    fn saw(&mut self, Event { path, kind, .. }: &Event) {
        let mut details = Vec::new();
        let line = match kind {
            EventKind::Text(text) => format!("{path} says {text:?}"),
            EventKind::ApprovalNeeded(call) => {
                let arguments = Value::from(call.arguments().clone());
                format!("{path} asks to call {} {arguments}", call.tool())
            }
            EventKind::Result { call, error } => {
                let hidden = error.as_ref().and_then(|error| error.hidden());
                let result = hidden.map_or(call.result.clone(), |error| format!("Error: {error}"));
                // The explorer cut this nested chat short, which is no failure of the swarm's.
                if result.ends_with(SCRIPT_IS_OVER) {
                    return;
                }
                details.extend((!result.is_empty()).then(|| format!("-> {result}")));
                details.extend(call.changes.iter().map(change));
                format!("{path} calls {} {}", call.name, call.arguments)
            }
            EventKind::StepFinished(step)
                if step.output.as_ref().is_err_and(|reason| reason.ends_with(OUTAGE)) =>
            {
                format!("{path} fails, as {OUTAGE}")
            }
            // A handoff's own result tells of it.
            EventKind::Transfer(transfer) if transfer.cause != Cause::Handoff => {
                format!("{} takes over ({})", transfer.to, transfer.cause)
            }
            _ => return,
        };
        self.0.push((line, details));
    }
}

fn change(Change { path, before, after, .. }: &Change) -> String {
    let show = |value: &Option<Value>| value.as_ref().map_or("nothing".into(), Value::to_string);
    format!("ctx{}: {} => {}", path.replace('/', "."), show(before), show(after))
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "  It is so in the starting context.");
        }
        for ((line, details), number) in self.0.iter().zip(1..) {
            writeln!(f, "{number:>3}. {}", one_line(line))?;
            details.iter().try_for_each(|detail| writeln!(f, "       {}", one_line(detail)))?;
        }
        Ok(())
    }
}

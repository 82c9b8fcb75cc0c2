//! A conversation in words.

use std::fmt;

use serde_json::Value;
use swarm_core::history::{CallStatus, Cause, Change, StepId};
use swarm_core::{Error, ErrorKind, Event, EventKind, PendingCall};

use super::harness::{OUTAGE, SCRIPT_IS_OVER};
use super::run::{Observer, decided};
use super::script::{Choice, Move};
use crate::terminal::one_line;

#[derive(Clone, Default)]
pub(super) struct Story {
    /// Each is a line, with the lines that go under it.
    entries: Vec<(String, Vec<String>)>,
    /// Lines about failed steps, each with the flow around it, that are not yet told.
    failures: Vec<(StepId, String)>,
}

impl Story {
    /// Tells of a failed step once its flow goes on, as after an `or`. A failure that ends the
    /// flow leads to nothing, and is mostly just the end of the script.
    fn follow_failures(&mut self, kind: &EventKind) {
        let failed = match kind {
            EventKind::StepStarted => None,
            EventKind::StepFinished(step) => step.output.as_ref().err().map(|why| (step, why)),
            _ => return,
        };
        let Some((step, why)) = failed else {
            return self
                .entries
                .extend(self.failures.drain(..).map(|(_, line)| (line, Vec::new())));
        };
        self.failures.retain(|(flow, _)| *flow != step.id);
        // An outage is a move, so it is always told.
        if let Some(flow) = step.parent.filter(|_| !why.ends_with(OUTAGE)) {
            let why =
                if why.ends_with(SCRIPT_IS_OVER) { "the script has no reply for it" } else { why };
            self.failures.push((flow, format!("{} fails: {why}", step.path)));
        }
    }
}

impl Observer for Story {
    fn acted(&mut self, act: &Move, pending: &[PendingCall]) {
        let line = match act {
            Move::User(text) => format!("the user says {text:?}"),
            Move::Flow { name, task } => format!("the application runs {name} on {task:?}"),
            Move::Decide { place, choice } => {
                let call = decided(pending, *place);
                let mut name = call.tool().to_owned();
                if pending.iter().any(|it| it.tool() == name && it.arguments() != call.arguments())
                {
                    name = format!("{name} {}", Value::from(call.arguments().clone()));
                }
                match choice {
                    Choice::Approve => format!("a person approves {name}"),
                    Choice::Edit(edit) => format!("a person approves {name}, changed to {edit}"),
                    Choice::Reject => format!("a person rejects {name}"),
                    Choice::Answer(answer) => format!("{name} gets the answer {answer}"),
                }
            }
            Move::Proceed => "the application proceeds".into(),
            Move::Notify(text) => format!("the application sends the notice {text:?}"),
            Move::HandTo { agent, payload } => {
                let payload = payload.as_ref().map_or(String::new(), |it| format!(" with {it}"));
                format!("the application hands the chat to {agent}{payload}")
            }
            Move::Rewind(1) => "the user takes back their last message".into(),
            Move::Rewind(count) => format!("the user takes back their last {count} messages"),
            Move::Regenerate => "the user asks for another answer".into(),
            Move::Stop { agent } => format!("the turn is stopped while {agent} is thinking"),
            Move::StopTool { tool } => {
                format!("the turn is stopped when {tool} has done its work, but has not returned")
            }
            Move::Model { .. } | Move::Outage { .. } => return,
        };
        self.entries.push((line, Vec::new()));
    }

    fn failed(&mut self, error: &Error) {
        if let (ErrorKind::Input(_) | ErrorKind::InvalidDecision(_), Some((_, details))) =
            (error.kind(), self.entries.last_mut())
        {
            details.push(format!("-> Refused: {error}"));
        }
    }

    fn saw(&mut self, Event { path, kind, .. }: &Event) {
        self.follow_failures(kind);
        let mut details = Vec::new();
        let line = match kind {
            EventKind::Text(text) => format!("{path} says {text:?}"),
            EventKind::ApprovalNeeded(call) => {
                let arguments = Value::from(call.arguments().clone());
                format!("{path} asks to call {} {arguments}", call.tool())
            }
            // `ApprovalNeeded` has told of it.
            EventKind::Result { call, .. } if call.status == CallStatus::Deferred => return,
            EventKind::Result { call, error } => {
                let hidden = error.as_ref().and_then(|error| error.hidden());
                let result = hidden.map_or(call.result.clone(), |error| format!("Error: {error}"));
                // The explorer cut this nested chat short, which is no failure of the swarm's.
                if result.ends_with(SCRIPT_IS_OVER) {
                    return;
                }
                details.extend((!result.is_empty()).then(|| format!("-> {result}")));
                details.extend(call.changes.iter().map(change));
                let edited = call.edited_arguments().map(|it| Value::from(it.clone()).to_string());
                format!("{path} calls {} {}", call.name, edited.as_ref().unwrap_or(&call.arguments))
            }
            EventKind::StepFinished(step)
                if step.output.as_ref().is_err_and(|reason| reason.ends_with(OUTAGE)) =>
            {
                format!("{path} fails, as {OUTAGE}")
            }
            // A handoff's own result tells of it, and so does a handover's move.
            EventKind::Transfer(transfer)
                if !matches!(transfer.cause, Cause::Handoff | Cause::Application) =>
            {
                format!("{} takes over ({})", transfer.to, transfer.cause)
            }
            _ => return,
        };
        self.entries.push((line, details));
    }
}

fn change(Change { path, before, after, .. }: &Change) -> String {
    let show = |value: &Option<Value>| value.as_ref().map_or("nothing".into(), Value::to_string);
    format!("ctx{}: {} => {}", path.replace('/', "."), show(before), show(after))
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.entries.is_empty() {
            return writeln!(f, "  It is so in the starting context.");
        }
        for ((line, details), number) in self.entries.iter().zip(1..) {
            writeln!(f, "{number:>3}. {}", one_line(line))?;
            details.iter().try_for_each(|detail| writeln!(f, "       {}", one_line(detail)))?;
        }
        Ok(())
    }
}

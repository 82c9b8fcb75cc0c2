//! What must hold, and how it can fail.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;
use swarm_core::hooks::At;
use swarm_core::{ErrorKind, Event, EventKind, History, ToolError};

/// What a model reads when a hook panics at its call, its result or its handoff. The engine takes
/// that for a refusal, and leaves no other trace.
const AFTER_A_HOOKS_PANIC: [&str; 3] = [
    "Refused: a check failed",
    "Error: the tool ran, but its result is withheld: a check failed",
    "Not transferred: a check failed.",
];

/// A tool that has just returned, as [`Explorer::after_call`](super::Explorer::after_call) sees it.
#[non_exhaustive]
pub struct AfterCall<'a, C> {
    /// The tool's name.
    pub tool: &'a str,
    /// Its value or error.
    pub result: &'a Result<Value, ToolError>,
    /// The context as it left it.
    pub context: &'a C,
    /// The conversation before the reply that called it.
    pub history: &'a History,
    pub(super) at: &'a At<'a, C>,
}

impl<'a, C> AfterCall<'a, C> {
    /// The swarm's or the conversation's dependency of this type, if there is one.
    pub fn dependency<T: 'static>(&self) -> Option<&'a T> {
        self.at.dependency()
    }
}

pub(super) struct Invariant<C> {
    pub name: String,
    pub test: Test<C>,
}

type CallTest<C> = dyn Fn(&AfterCall<'_, C>) -> bool + Send + Sync;

pub(super) enum Test<C> {
    Context(Box<dyn Fn(&C) -> bool + Send + Sync>),
    Call(Box<CallTest<C>>),
}

impl<C> Invariant<C> {
    /// One that panics, as `assert!` does, is broken.
    pub fn judge(&self, context: &C, call: Option<&AfterCall<'_, C>>) -> Option<Fault> {
        let verdict = catch_unwind(AssertUnwindSafe(|| match &self.test {
            Test::Context(holds) => holds(context),
            Test::Call(holds) => call.is_none_or(holds),
        }));
        let message = match verdict {
            Ok(true) => return None,
            Ok(false) => None,
            Err(panic) => (panic.downcast_ref::<String>().cloned())
                .or_else(|| panic.downcast_ref::<&str>().map(|text| (*text).to_owned())),
        };
        Some(Fault { culprit: Culprit::Invariant(self.name.clone()), message })
    }
}

#[derive(Clone)]
pub(super) struct Fault {
    /// Two faults with one culprit count as the same, whatever their messages.
    pub culprit: Culprit,
    pub message: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Culprit {
    Invariant(String),
    /// The code that panicked.
    Panic(String),
}

impl Fault {
    /// The engine catches a panic in a call, and keeps its message from the model.
    pub fn of_event(event: &Event) -> Option<Self> {
        let EventKind::Result { call, error } = &event.kind else { return None };
        if call.status.is_error() && AFTER_A_HOOKS_PANIC.contains(&&*call.result) {
            return Some(Self { culprit: Culprit::Panic("a hook".into()), message: None });
        }
        let hidden = error.as_ref()?.hidden()?.to_string();
        Some(Self::panic(
            format!("the tool `{}`", call.name),
            hidden.strip_prefix("it panicked: ")?,
        ))
    }

    /// Other errors, such as limits, are how a swarm should answer a hostile model.
    pub fn of_error(error: &ErrorKind) -> Option<Self> {
        let ErrorKind::Panic { source_code, message } = error else { return None };
        Some(Self::panic(source_code.clone(), message))
    }

    fn panic(code: String, message: &str) -> Self {
        Self { culprit: Culprit::Panic(code), message: Some(message.to_owned()) }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.culprit {
            Culprit::Invariant(name) => write!(f, "the invariant {name:?} is broken")?,
            Culprit::Panic(code) => write!(f, "{code} panicked")?,
        }
        self.message.iter().try_for_each(|message| write!(f, ": {message}"))
    }
}

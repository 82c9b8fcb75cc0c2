//! What must hold, and how it can fail.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Map, Value};
use swarm_core::hooks::At;
use swarm_core::{ErrorKind, Event, EventKind, History, ToolError};

use crate::support::panic_message;

/// A tool that has just returned, as [`Explorer::after_call`](super::Explorer::after_call) sees it,
/// or a call that its `check` has refused, for [`after_refusal`](super::Explorer::after_refusal).
#[non_exhaustive]
pub struct AfterCall<'a, C> {
    /// The tool's name.
    pub tool: &'a str,
    /// The arguments that it was given.
    pub arguments: &'a Map<String, Value>,
    /// Its value or error.
    pub result: &'a Result<Value, ToolError>,
    /// The context as it found it.
    pub before: &'a C,
    /// The context as it left it.
    pub context: &'a C,
    /// The conversation before the reply that called it.
    pub history: &'a History,
    pub(super) is_refused: bool,
    pub(super) at: &'a At<'a, C>,
}

crate::impl_debug!(AfterCall<'a, C> { tool, result });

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
    Refusal(Box<CallTest<C>>),
}

impl<C> Invariant<C> {
    /// An invariant that panics, as `assert!` does, counts as broken.
    pub fn judge(&self, context: &C, call: Option<&AfterCall<'_, C>>) -> Option<Fault> {
        let verdict = catch_unwind(AssertUnwindSafe(|| match &self.test {
            Test::Context(holds) => holds(context),
            Test::Call(holds) => call.filter(|call| !call.is_refused).is_none_or(holds),
            Test::Refusal(holds) => call.filter(|call| call.is_refused).is_none_or(holds),
        }));
        let message = match verdict {
            Ok(true) => return None,
            Ok(false) => None,
            Err(panic) => panic_message(&*panic),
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
    /// A panic that the turn survives.
    pub fn of_event(event: &Event) -> Option<Self> {
        let EventKind::Panic { source_code, message } = &event.kind else { return None };
        Some(Self::panic(source_code.clone(), message))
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

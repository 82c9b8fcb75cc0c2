#![doc = include_str!("../README.md")]

pub mod builder;
pub mod graph;
pub mod history;
pub mod hooks;
pub mod models;
pub mod store;

mod console;
mod debug;
mod driver;
mod engine;
mod json_schema;
mod timeout;
mod tools;

#[doc(hidden)]
#[path = "support/mod.rs"]
pub mod __private;

pub use console::{Console, console};
use debug::impl_debug;
pub use driver::{
    Batch, BatchItem, BatchStream, Command, Conversation, Declaration, Events, Flow, FlowRun,
    HasAgent, Progress, Run, RunEvents, RunHandle, Runnable, Swarm, UpgradeReport,
};
pub use engine::PartialAnswer;
pub use engine::{
    Awareness, Decision, Error, ErrorKind, Event, EventKind, Handover, Lapse, Limit, OpenStep,
    Outcome, PendingCall, Preview, Segment, State, StepError, StepPath, StepRecord, Turn,
};
pub use graph::Graph;
pub use history::{Cost, Costs, File, History, Image, Message, Money, Notice, Usage, UserMessage};
pub use models::{Model, Price, Provider};
pub use serde_json::json;
pub use swarm_macros::{agent, data, tool};
pub use tools::{CallKey, Contains, Context, Destination, Goto, ToolError, ToolProgress};
pub use {schemars, serde, serde_json};

/// What most programs need: `use swarm_core::prelude::*;`.
pub mod prelude {
    pub use crate::{
        CallKey, Contains, Conversation, EventKind, Goto, History, Model, Outcome, Swarm,
        ToolError, ToolProgress, json,
    };
    pub use crate::{agent, data, swarm, tool};
}

/// No code of the application's runs under these locks, so a poisoned one still holds sound data.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// The start of a text, with an ellipsis if it has more than so many characters.
fn shorten(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

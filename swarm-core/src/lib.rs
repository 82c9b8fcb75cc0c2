//! LLM multi-agent swarms, written as functions and checked at compile time.

pub mod graph;
pub mod history;
pub mod models;

mod driver;
mod tools;

pub use driver::{Declaration, Flow, HasAgent, Swarm};
pub use graph::Graph;
pub use history::{History, Image, Message, Usage, UserMessage};
pub use models::{Model, Provider};
pub use serde_json::json;
pub use tools::{CallKey, Contains, Context, Destination, Goto, ToolError};
pub use {schemars, serde, serde_json};

/// What most programs need: `use swarm_core::prelude::*;`.
pub mod prelude {
    pub use crate::{CallKey, Contains, Goto, History, Model, Swarm, ToolError, json};
}

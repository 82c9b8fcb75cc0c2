//! Swarms and flows that are put together at run time, for configuration files and user interfaces.
//!
//! A [`SwarmBuilder`] has the statements of `swarm!` as methods, and the same validator checks it.
//!
//! ```
//! use swarm_core::builder::{AgentSpec, SwarmBuilder};
//!
//! # async fn run(model: swarm_core::Model) -> Result<(), Box<dyn std::error::Error>> {
//! let swarm = SwarmBuilder::new("Newsroom")
//!     .add_agent(AgentSpec::new("Staff Writer", "Write a short article."))
//!     .add_agent(AgentSpec::new("Editor", "Tighten the article."))
//!     .flow("article", "Staff Writer -> Editor")
//!     .build(model)?;
//! let run = swarm.conversation(()).run(swarm.flow("article")?, "The new cycle lane").await?;
//! println!("{}", run.text());
//! # Ok(()) }
//! ```

mod agent;
mod assemble;
mod check;
mod closed;
mod condition;
mod dynamic;
mod error;
mod extend;
mod flow;
mod flow_spec;
mod json_flow;
mod lookup;
mod names;
mod notation;
mod one_call;
mod remove;
mod route;
mod step_spec;
mod subswarm;
mod swarm_builder;
mod tool;
mod tool_names;
mod types;
mod wiring;

pub use agent::{AgentSpec, AnyAgent};
pub use condition::Round;
pub use dynamic::Dynamic;
pub use error::{BuildError, BuildErrorKind};
pub use flow::MAX_FLOW_STEPS;
pub use flow_spec::FlowSpec;
pub use json_flow::JsonFlow;
pub use names::MAX_NAME_LENGTH;
pub use notation::MAX_FLOW_LENGTH;
pub use one_call::{RunFlowError, run_flow};
pub use route::Route;
pub use step_spec::{BranchSpec, InputSpec, MatchSpec, StepSpec};
pub use subswarm::AnySwarm;
pub use swarm_builder::SwarmBuilder;
pub use tool::AnyTool;

//! The code behind a graph: schemas, argument decoding and calling.

mod code;
mod context;
mod goto;
mod output;
mod parameters;
mod scope;

pub use code::{
    AgentCode, Arguments, Body, Code, Condition, Instructions, Invocation, Template, ToolCode,
};
pub use context::{Contains, Context, SharedContext};
pub use goto::{Destination, Goto, Jump};
pub(crate) use output::Failure;
pub use output::{ToolError, ToolOutput, ToolResult};
pub(crate) use parameters::parse_arguments;
pub use parameters::{ArgumentError, Parameter, Parameters};
pub use scope::{CallKey, Environment, Scope};

//! The code behind a graph: schemas, argument decoding and calling.

mod code;
mod context;
mod goto;
pub(crate) mod json;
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
pub use parameters::{ArgumentError, Parameter, Parameters};
pub(crate) use parameters::{is_standard_format, parse_arguments};
pub use scope::{CallKey, Environment, Scope};

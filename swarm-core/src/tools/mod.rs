//! The code behind a graph: schemas, argument decoding and calling.

mod code;
mod context;
mod error;
mod goto;
pub(crate) mod json;
mod output;
mod parameters;
mod scope;

pub use code::{
    AgentCode, Arguments, Body, Code, Condition, Instructions, Invocation, Template, ToolCode,
};
pub use context::{Contains, Context, SharedContext};
pub(crate) use error::ShownErrors;
pub use error::ToolError;
pub use goto::{Destination, Goto, Jump};
pub use output::{ToolOutput, ToolResult};
pub use parameters::{ArgumentError, Parameter, Parameters};
pub(crate) use parameters::{is_standard_format, parse_arguments};
pub use scope::{CallKey, Environment, Scope};

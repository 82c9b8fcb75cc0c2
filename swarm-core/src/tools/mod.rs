//! The code behind a graph: schemas, argument decoding and calling.

mod code;
mod context;
mod error;
mod goto;
pub(crate) mod json;
mod output;
mod parameters;
mod progress;
mod scope;
mod subswarm;

pub(crate) use code::BlockingBody;
pub use code::{
    AgentCode, Arguments, Awaited, Body, Code, Condition, ContextUse, Evaluate, Instructions,
    Invocation, Template, ToolCode,
};
pub use context::{Contains, Context, SharedContext};
pub(crate) use error::ShownErrors;
pub use error::ToolError;
pub use goto::{Destination, Goto, Jump};
pub use output::{ToolOutput, ToolResult};
pub(crate) use parameters::{ANSWER_PARAMETER, parse_arguments, read_as};
pub use parameters::{
    ArgumentError, Flattened, Parameter, Parameters, Reader, mark_flattened, mark_variant,
};
pub(crate) use progress::Inbox;
pub use progress::ToolProgress;
pub use scope::{CallKey, Environment, Scope};

/// What a panic said.
pub(crate) fn panic_text(panic: &(dyn std::any::Any + Send)) -> String {
    let text = panic.downcast_ref::<&str>().copied();
    let text = text.or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("no message").to_owned()
}

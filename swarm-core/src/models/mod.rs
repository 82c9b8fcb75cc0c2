//! Models: the [`Provider`] trait, and the [`Model`] handle that swarms hold.

mod error;
mod model;
mod request;

pub use error::{ModelError, ModelErrorKind};
pub use model::{Model, Provider};
pub use request::{Delta, Reply, Request, ToolCall, ToolKind, ToolSpec};

//! Models: the [`Provider`] trait, and the [`Model`] handle that swarms hold.

mod embedder;
mod error;
mod model;
mod reply;
mod request;
mod scripted;
mod settings;

pub use embedder::{Embedder, EmbeddingModel};
pub use error::{ModelError, ModelErrorKind};
pub use model::{Model, Provider};
pub use reply::{Reply, ToolCall};
pub use request::{Delta, Request, ToolKind, ToolSpec};
pub use scripted::{RecordedRequest, ScriptedModel};
pub use settings::Settings;

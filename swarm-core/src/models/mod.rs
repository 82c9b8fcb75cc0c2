//! Models: the [`Provider`] trait, and the [`Model`] handle that swarms hold.

mod api;
mod embedder;
mod endpoint;
mod error;
mod files;
mod http;
mod layers;
mod model;
mod price;
mod provider;
mod reply;
mod request;
mod scripted;
mod settings;
pub(crate) mod view;
mod wire;

pub use api::Api;
pub use embedder::{Embedder, EmbeddingModel};
pub use endpoint::Endpoint;
pub use error::{ModelError, ModelErrorKind};
pub(crate) use layers::billing::Payer;
pub use model::Model;
pub use price::Price;
pub use provider::Provider;
pub use reply::{Reply, ToolCall};
pub(crate) use request::Constant;
pub use request::{Delta, Request, ToolKind, ToolSpec};
pub use scripted::{RecordedRequest, ScriptedModel};
pub use settings::Settings;
pub use view::{Entry, Input, Step};

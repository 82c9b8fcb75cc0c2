//! The transport that all built-in providers share.

mod address;
mod connection;
mod embedder;
mod model;
mod read;
mod secrets;
mod stream;
mod watchdog;

pub(super) use address::{is_azure, parse_base_url};
pub(super) use connection::build_client;
pub(super) use embedder::HttpEmbedder;
pub(super) use model::HttpModel;

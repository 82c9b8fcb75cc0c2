//! The transport that all built-in providers share.

mod address;
mod connection;
mod embedder;
mod lines;
mod model;
mod read;
mod secrets;
mod status;
mod stream;

use std::time::Duration;

pub(super) use address::{is_azure, parse_base_url};
pub(super) use connection::build_client;
pub(super) use embedder::HttpEmbedder;
pub(super) use model::HttpModel;

/// The official SDKs' defaults.
const RETRIES: usize = 2;
const TIMEOUT: Duration = Duration::from_secs(600);
/// A live stream may think for long: Anthropic reckons an hour for 128,000 tokens. This ends only
/// one that sends keep-alives for ever.
const STREAM_TIMEOUT: Duration = Duration::from_secs(2 * 3600);

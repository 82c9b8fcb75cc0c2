//! Ollama's own `/api/chat`.
//!
//! Its OpenAI-compatible endpoint cannot be given a context size, drops the oldest messages that do
//! not fit without saying so, and overrides a model's own temperature.

mod context;
mod reply;
mod request;

pub(super) use context::ContextSize;
pub(super) use reply::Reader;
pub(super) use request::encode;

use serde_json::Value;

use crate::models::Settings;

/// One of Ollama's `options`, if the application has set it or removed it with `body_field`.
fn own_option<'a>(settings: &'a Settings, name: &str) -> Option<&'a Value> {
    let mut fields = settings.body_fields.iter().rev().filter(|(field, _)| field == "options");
    fields.find_map(|(_, options)| options.get(name))
}

fn output_cap(settings: &Settings) -> Option<u64> {
    own_option(settings, "num_predict")
        .map_or(settings.max_output_tokens.map(u64::from), Value::as_u64)
}

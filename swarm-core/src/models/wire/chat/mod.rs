//! Chat Completions, as OpenAI defines it and as other servers bend it.

mod calls;
mod json;
mod markup;
mod reply;
mod request;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(super) use reply::Reader;
pub(super) use request::encode;

use crate::models::Api;

/// What one server needs that would harm or be refused by others.
#[derive(Clone, Copy)]
pub(crate) struct Quirks {
    /// OpenAI or Azure: strict schemas and `max_completion_tokens`.
    openai: bool,
    /// Takes no image by URL.
    pub(super) ollama: bool,
    /// Nests the reasoning effort.
    openrouter: bool,
    /// Call ids are exactly nine letters or digits, and no user message may follow a result.
    mistral: bool,
    /// Every reply with calls needs `reasoning_content`, whoever wrote it.
    deepseek: bool,
    /// Every reply with calls needs a signature, whoever wrote it.
    google: bool,
    /// Reasoning is valid only after what it first followed, and caching must be asked for.
    claude: bool,
}

impl Quirks {
    pub fn detect(api: Api, host: &str, model: &str) -> Self {
        let model = model.to_lowercase();
        let mistral_family =
            ["mistral", "ministral", "magistral", "codestral", "devstral", "mixtral", "pixtral"];
        Self {
            openai: host.ends_with(".openai.com") || host.ends_with(".azure.com"),
            ollama: api == Api::Ollama,
            openrouter: api == Api::OpenRouter,
            mistral: host.ends_with(".mistral.ai")
                || mistral_family.iter().any(|name| model.contains(name)),
            deepseek: host.ends_with(".deepseek.com") || model.starts_with("deepseek-v"),
            claude: model.contains("claude"),
            google: host.ends_with(".googleapis.com"),
        }
    }
}

/// The fields of a reply that go back to the server that sent them.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Echo {
    /// Reasoning, under the names that the server used.
    message: Map<String, Value>,
    /// Each call's `extra_content`, or `null`.
    calls: Vec<Value>,
}

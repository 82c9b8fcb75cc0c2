//! Chat Completions, as OpenAI defines it and as other servers bend it.

mod calls;
mod json;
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
    /// Nests the reasoning effort, marks prefixes to cache in Anthropic's way, and fetches PDFs.
    pub(super) openrouter: bool,
    /// Call ids are exactly nine letters or digits.
    mistral: bool,
    /// No user message may follow a result: Mistral's models anywhere but at Mistral.
    needs_bridge: bool,
    /// What to send as `reasoning_content` beside calls that have none, where it is required.
    reasoning_placeholder: Option<&'static str>,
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
        let at_mistral = host.ends_with(".mistral.ai");
        let is_mistral = mistral_family.iter().any(|name| model.contains(name));
        let reasoning_placeholder =
            if host.ends_with(".deepseek.com") || model.starts_with("deepseek-v") {
                Some("")
            } else {
                host.contains(".moonshot.").then_some(" ")
            };
        Self {
            openai: host.ends_with(".openai.com") || host.ends_with(".azure.com"),
            openrouter: api == Api::OpenRouter,
            mistral: at_mistral || is_mistral,
            needs_bridge: is_mistral && !at_mistral,
            reasoning_placeholder,
            claude: model.contains("claude"),
            google: host.ends_with(".googleapis.com"),
        }
    }
}

/// The fields of a reply that go back to the server that sent them.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    /// Reasoning, under the names that the server used.
    message: Map<String, Value>,
    /// Each call's `extra_content`, or `null`.
    calls: Vec<Value>,
    /// The `thinking` parts of the content, which is where Mistral puts reasoning.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    thinking: Vec<Value>,
}

//! What a [`Model`](super::Model) asks its provider to do differently.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

/// A model's settings, as a provider reads them from [`Request::settings`](super::Request).
///
/// The methods of [`Model`](super::Model) set them. `None` leaves the choice to the API.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The cap on a reply's tokens, reasoning included.
    pub max_output_tokens: Option<u32>,
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// The probability mass to sample from.
    pub top_p: Option<f64>,
    /// How hard to think, in the API's own word, such as `low` or `high`.
    pub reasoning_effort: Option<String>,
    /// Whether to have the API enforce tools' schemas. `None` does where that is known to work.
    pub strict_tools: Option<bool>,
    /// Whether a reply may have several calls.
    pub parallel_tool_calls: Option<bool>,
    /// Whether to ask for prompt caching, where an API needs asking.
    pub prompt_caching: bool,
    /// Extra HTTP headers.
    pub headers: Vec<(String, String)>,
    /// Extra fields of the request's body.
    pub body_fields: Vec<(String, Value)>,
    /// How often to repeat a request after a retryable failure. `None` is the provider's default.
    pub retries: Option<usize>,
    /// How long one attempt may take. `None` is the provider's default.
    pub timeout: Option<Duration>,
    /// How long a stream may be silent.
    pub idle_timeout: Duration,
    /// The application's own HTTP client.
    pub http_client: Option<reqwest::Client>,
}

pub(super) static DEFAULT: Settings = Settings {
    max_output_tokens: None,
    temperature: None,
    top_p: None,
    reasoning_effort: None,
    strict_tools: None,
    parallel_tool_calls: None,
    prompt_caching: true,
    headers: Vec::new(),
    body_fields: Vec::new(),
    retries: None,
    timeout: None,
    idle_timeout: Duration::from_secs(300),
    http_client: None,
};

impl Default for Settings {
    fn default() -> Self {
        DEFAULT.clone()
    }
}

// Extra headers and body fields may hold keys, so only their names are shown.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn names<T>(pairs: &[(String, T)]) -> Vec<&String> {
            pairs.iter().map(|(name, _)| name).collect()
        }
        f.debug_struct("Settings")
            .field("max_output_tokens", &self.max_output_tokens)
            .field("temperature", &self.temperature)
            .field("top_p", &self.top_p)
            .field("reasoning_effort", &self.reasoning_effort)
            .field("strict_tools", &self.strict_tools)
            .field("parallel_tool_calls", &self.parallel_tool_calls)
            .field("prompt_caching", &self.prompt_caching)
            .field("headers", &names(&self.headers))
            .field("body_fields", &names(&self.body_fields))
            .field("retries", &self.retries)
            .field("timeout", &self.timeout)
            .field("idle_timeout", &self.idle_timeout)
            .finish_non_exhaustive()
    }
}

//! The built-in providers, and the conventions of each.

use std::fmt;
use std::str::FromStr;

use super::ModelError;

/// A built-in provider. It parses from, and displays as, its name in `SWARM_MODEL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Api {
    /// `openai`: the Responses API.
    OpenAi,
    /// `openai-chat`: any Chat Completions server, such as Azure, vLLM or llama.cpp.
    OpenAiChat,
    /// `anthropic`: the Messages API.
    Anthropic,
    /// `gemini`: the generateContent API.
    Gemini,
    /// `ollama`: Ollama's own `/api/chat`.
    Ollama,
    /// `openrouter`: OpenRouter's Chat Completions endpoint.
    OpenRouter,
}

impl Api {
    /// All of them.
    pub const ALL: [Self; 6] = [
        Self::OpenAi,
        Self::OpenAiChat,
        Self::Anthropic,
        Self::Gemini,
        Self::Ollama,
        Self::OpenRouter,
    ];

    /// Its name in `SWARM_MODEL`.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::OpenAiChat => "openai-chat",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::OpenRouter => "openrouter",
        }
    }

    pub(super) fn default_url(self) -> &'static str {
        match self {
            Self::OpenAi | Self::OpenAiChat => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Gemini => "https://generativelanguage.googleapis.com",
            Self::Ollama => "http://localhost:11434",
            Self::OpenRouter => "https://openrouter.ai/api/v1",
        }
    }

    /// The variables that may hold the base URL. The first that is set wins.
    pub(super) fn url_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAi | Self::OpenAiChat => &["OPENAI_BASE_URL"],
            Self::Anthropic => &["ANTHROPIC_BASE_URL"],
            Self::Gemini => &["GOOGLE_GEMINI_BASE_URL"],
            Self::Ollama => &["OLLAMA_BASE_URL", "OLLAMA_HOST"],
            Self::OpenRouter => &["OPENROUTER_BASE_URL"],
        }
    }

    /// The variables that may hold the key. The first that is set wins.
    pub(super) fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAi | Self::OpenAiChat => &["OPENAI_API_KEY"],
            Self::Anthropic => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Self::Gemini => &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
            Self::Ollama => &["OLLAMA_API_KEY"],
            Self::OpenRouter => &["OPENROUTER_API_KEY"],
        }
    }

    pub(super) fn names() -> String {
        Self::ALL.map(Self::name).join(", ")
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Api {
    type Err = ModelError;

    fn from_str(typed: &str) -> Result<Self, ModelError> {
        let name = typed.trim().to_lowercase().replace('_', "-");
        let distance = |api: &Self| strsim::damerau_levenshtein(api.name(), &name);
        let help = match Self::ALL.into_iter().min_by_key(distance) {
            Some(api) if distance(&api) == 0 => return Ok(api),
            Some(api) if distance(&api) <= 2 => format!("did you mean `{api}`?"),
            _ => format!("use one of {}", Self::names()),
        };
        Err(ModelError::config(format!("there is no provider `{}`; {help}", name.escape_debug())))
    }
}

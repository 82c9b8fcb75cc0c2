//! Where a built-in provider is, from the environment or from code.

use super::http::{HttpEmbedder, HttpModel, is_azure, parse_base_url};
use super::{Api, EmbeddingModel, Model, ModelError};

/// An API, its address and its key.
///
/// ```
/// use swarm_core::models::{Api, Endpoint};
///
/// let server = Endpoint::new(Api::OpenAiChat).base_url("http://localhost:8080/v1");
/// let model = server.model("smollm2")?.max_output_tokens(500);
/// assert_eq!(model.provider_name(), "openai-chat");
/// # Ok::<(), swarm_core::models::ModelError>(())
/// ```
#[derive(Clone)]
pub struct Endpoint {
    pub(super) api: Api,
    pub(super) base_url: Option<String>,
    pub(super) key: Option<String>,
    pub(super) headers: Vec<(String, String)>,
}

/// A value as people paste it: perhaps padded, or in quotes that no shell has removed.
fn tidy(value: &str) -> Option<String> {
    let value =
        value.trim_matches(|c: char| c.is_whitespace() || "\"'\u{feff}\u{200b}".contains(c));
    (!value.is_empty()).then(|| value.to_owned())
}

fn process_variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

impl Endpoint {
    /// The API at its usual address, with no key. It reads no variables.
    pub fn new(api: Api) -> Self {
        Self { api, base_url: None, key: None, headers: Vec::new() }
    }

    /// The API as its conventional variables describe it.
    pub fn from_env(api: Api) -> Self {
        Self::from_variables(api, process_variable)
    }

    fn from_variables(api: Api, variable: impl Fn(&str) -> Option<String>) -> Self {
        let first = |names: &[&str]| names.iter().find_map(|name| tidy(&variable(name)?));
        let mut endpoint = Self::new(api);
        endpoint.base_url = first(api.url_variables());
        endpoint.key = first(api.key_variables());
        if matches!(api, Api::OpenAi | Api::OpenAiChat) {
            if parse_base_url(&endpoint).is_ok_and(|url| is_azure(&url)) {
                endpoint.key = first(&["AZURE_OPENAI_API_KEY"]).or(endpoint.key);
            }
            for (header, name) in
                [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")]
            {
                endpoint.headers.extend(first(&[name]).map(|value| (header.to_owned(), value)));
            }
        }
        endpoint
    }

    /// Sets the address, as the API's own SDK takes it. Its query is kept on every request.
    #[must_use]
    pub fn base_url(mut self, url: impl AsRef<str>) -> Self {
        // A blank one is kept, to be refused, so that the key cannot go to the usual address.
        self.base_url = Some(tidy(url.as_ref()).unwrap_or_default());
        self
    }

    /// Sets the key. A server at an address of your own may need none.
    #[must_use]
    pub fn key(mut self, key: impl AsRef<str>) -> Self {
        self.key = tidy(key.as_ref());
        self
    }

    /// The model of this name. It makes no request, and has its own pool of connections.
    pub fn model(&self, name: &str) -> Result<Model, ModelError> {
        HttpModel::new(self, self.checked_name(name)?).map(Model::new)
    }

    /// The embedding model of this name, behind an OpenAI-compatible `/embeddings`.
    pub fn embedder(&self, name: &str) -> Result<EmbeddingModel, ModelError> {
        HttpEmbedder::new(self, self.checked_name(name)?).map(EmbeddingModel::new)
    }

    fn checked_name(&self, name: &str) -> Result<String, ModelError> {
        let missing = || format!("the model's name is missing; write `{}:NAME`", self.api);
        tidy(name).ok_or_else(|| ModelError::config(missing()))
    }
}

crate::impl_debug!(Endpoint { api });

impl Model {
    /// The model that `SWARM_MODEL=provider:name` names, with the address and the key from that
    /// provider's conventional variables.
    pub fn from_env() -> Result<Self, ModelError> {
        Self::from_variables(process_variable)
    }

    /// Like [`from_env`](Self::from_env), with the variables from a source of your own.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self, ModelError> {
        let Some(spec) = variable("SWARM_MODEL").as_deref().and_then(tidy) else {
            return Err(ModelError::config(format!(
                "SWARM_MODEL is not set; set it to `provider:name`, where the provider is one of {}",
                Api::names()
            )));
        };
        let model = Self::from_spec(&spec, variable);
        model.map_err(|error| ModelError::config(format!("cannot use SWARM_MODEL: {error}")))
    }

    /// The model that `provider:name` names, with the address and the key from that provider's
    /// conventional variables.
    pub fn named(spec: &str) -> Result<Self, ModelError> {
        Self::from_spec(spec, process_variable)
    }

    fn from_spec(
        spec: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ModelError> {
        // Other libraries write `provider/name`, and a name can hold either separator.
        let (provider, name) = spec.split_once([':', '/']).unwrap_or((spec, ""));
        match provider.parse() {
            Ok(api) => Endpoint::from_variables(api, variable).model(name),
            // It is not quoted back, in case it is a key in the wrong variable.
            Err(_) if provider == spec => Err(ModelError::config(format!(
                "write `provider:name`, where the provider is one of {}",
                Api::names()
            ))),
            Err(error) => Err(error),
        }
    }
}

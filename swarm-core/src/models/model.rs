//! The handle over a provider: its settings, its fallbacks and its limit on requests in flight.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::request::Shown;
use super::supervise::supervise;
use super::{Delta, ModelError, ModelErrorKind, Reply, Request, Settings};
use crate::history::Usage;

/// Something that answers requests: a hosted API, a local model or a test double.
pub trait Provider: Send + Sync + 'static {
    /// Gives one whole reply. Dropping the future cancels the request.
    fn reply(
        &self,
        request: &Request<'_>,
    ) -> impl Future<Output = Result<Reply, ModelError>> + Send;

    /// The provider's name in traces, such as `anthropic`.
    fn provider_name(&self) -> &str {
        "custom"
    }

    /// The model's name in traces.
    fn model_name(&self) -> &str {
        "custom"
    }
}

/// The reply is boxed, since it passes through many futures on its way to the engine.
pub(crate) type Replying<'a> = BoxFuture<'a, Result<Box<Reply>, ModelError>>;

pub(super) trait BoxedProvider: Send + Sync {
    fn reply<'a>(&'a self, request: &'a Request<'a>) -> Replying<'a>;
    fn provider_name(&self) -> &str;
    fn model_name(&self) -> &str;
}

impl<P: Provider> BoxedProvider for P {
    fn reply<'a>(&'a self, request: &'a Request<'a>) -> Replying<'a> {
        Box::pin(async { Provider::reply(self, request).await.map(Box::new) })
    }

    fn provider_name(&self) -> &str {
        Provider::provider_name(self)
    }

    fn model_name(&self) -> &str {
        Provider::model_name(self)
    }
}

struct Callback<F>(F);

impl<F> Provider for Callback<F>
where
    F: Fn(&Request<'_>) -> Result<Reply, ModelError> + Send + Sync + 'static,
{
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        (self.0)(request).inspect(|reply| request.stream_words(&reply.text))
    }
}

/// A provider with its settings. Cheap to clone, and a clone can be given other settings.
#[derive(Clone)]
pub struct Model(Arc<Parts>);

#[derive(Clone)]
struct Parts {
    provider: Arc<dyn BoxedProvider>,
    /// A built-in provider times and repeats its own attempts.
    is_built_in: bool,
    settings: Option<Settings>,
    in_flight: Option<Arc<Semaphore>>,
    fallbacks: Vec<Model>,
}

impl Model {
    /// Wraps a provider.
    pub fn new(provider: impl Provider) -> Self {
        Self::of(Arc::new(provider), false)
    }

    pub(super) fn built_in(provider: impl Provider) -> Self {
        Self::of(Arc::new(provider), true)
    }

    fn of(provider: Arc<dyn BoxedProvider>, is_built_in: bool) -> Self {
        Self(Arc::new(Parts {
            provider,
            is_built_in,
            settings: None,
            in_flight: None,
            fallbacks: Vec::new(),
        }))
    }

    /// A model that answers with a function, for tests whose requests come in no fixed order.
    /// When the caller is streaming, the reply's text arrives word by word.
    pub fn from_fn(
        reply: impl Fn(&Request<'_>) -> Result<Reply, ModelError> + Send + Sync + 'static,
    ) -> Self {
        Self::new(Callback(reply))
    }

    /// The model's name, such as the part of `SWARM_MODEL` after the colon.
    pub fn name(&self) -> &str {
        self.0.provider.model_name()
    }

    /// The provider's name, such as `anthropic`.
    pub fn provider_name(&self) -> &str {
        self.0.provider.provider_name()
    }

    /// Asks for one reply. Dropping the future cancels the request.
    pub async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        self.route(request).await.map(|reply| *reply)
    }

    /// A model with nothing set adds nothing to its provider's future.
    pub(crate) fn route<'a>(&'a self, request: &'a Request<'a>) -> Replying<'a> {
        let Parts { provider, settings, in_flight, fallbacks, .. } = &*self.0;
        if !fallbacks.is_empty() {
            Box::pin(self.ask_in_turn(request))
        } else if settings.is_some() || in_flight.is_some() {
            Box::pin(self.ask(request))
        } else {
            provider.reply(request)
        }
    }

    async fn ask(&self, request: &Request<'_>) -> Result<Box<Reply>, ModelError> {
        let _permit = match &self.0.in_flight {
            Some(limit) => limit.acquire().await.ok(),
            None => None,
        };
        let settings = &*match (&self.0.settings, request.settings.retries) {
            // A model around this one is making the retries.
            (Some(own), retries @ Some(_)) if own.retries.is_none() => {
                Cow::Owned(Settings { retries, ..own.clone() })
            }
            (own, _) => Cow::Borrowed(own.as_ref().unwrap_or(request.settings)),
        };
        let (provider, request) = (&*self.0.provider, Request { settings, ..request.borrowed() });
        if self.0.is_built_in {
            provider.reply(&request).await
        } else {
            Box::pin(supervise(provider, &request)).await
        }
    }

    async fn ask_in_turn(&self, request: &Request<'_>) -> Result<Box<Reply>, ModelError> {
        let shown = Shown::of(request);
        let relay = |delta: Delta<'_>| shown.relay(delta);
        let on_delta = request.on_delta.map(|_| &relay as _);
        let relayed = Request { on_delta, ..request.borrowed() };

        let (mut spent, mut earlier) = (Usage::default(), String::new());
        let mut outcome = self.ask(&relayed).await;
        for fallback in &self.0.fallbacks {
            let Err(error) = &outcome else { break };
            if error.kind() == ModelErrorKind::Refusal {
                break;
            }
            tracing::warn!(kind = ?error.kind(), to = fallback.name(), "falling back");
            spent += error.usage();
            earlier = format!("; before that, {error}{earlier}");
            shown.take_back();
            outcome = fallback.route(&relayed).await;
        }
        match outcome {
            Ok(mut reply) => {
                reply.usage += spent;
                Ok(reply)
            }
            Err(mut error) => {
                error.0.message += &earlier;
                spent += error.usage();
                Err(error.with_usage(spent))
            }
        }
    }

    /// Tries `other`, with its own settings, when this model and earlier fallbacks have failed.
    /// A refusal is an answer, and is not passed on. Settings made here later do not reach `other`.
    #[must_use]
    pub fn fallback(mut self, other: Model) -> Self {
        Arc::make_mut(&mut self.0).fallbacks.push(other);
        self
    }

    /// Lets at most this many requests (at least one) run at once, over all clones made from
    /// here on. The others wait their turn.
    #[must_use]
    pub fn max_in_flight(mut self, requests: usize) -> Self {
        let limit = Semaphore::new(requests.clamp(1, Semaphore::MAX_PERMITS));
        Arc::make_mut(&mut self.0).in_flight = Some(Arc::new(limit));
        self
    }

    fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(Arc::make_mut(&mut self.0).settings.get_or_insert_default());
        self
    }

    /// Caps a reply's tokens, reasoning included. A reply that reaches the cap is an error.
    #[must_use]
    pub fn max_output_tokens(self, tokens: u32) -> Self {
        self.set(|settings| settings.max_output_tokens = Some(tokens))
    }

    /// Sets the sampling temperature. Many reasoning models refuse one.
    #[must_use]
    pub fn temperature(self, temperature: f64) -> Self {
        self.set(|settings| settings.temperature = Some(temperature))
    }

    /// Sets the probability mass to sample from. Many reasoning models refuse one.
    #[must_use]
    pub fn top_p(self, top_p: f64) -> Self {
        self.set(|settings| settings.top_p = Some(top_p))
    }

    /// Sets how hard the model thinks, in its API's own word, such as `low` or `high`.
    #[must_use]
    pub fn reasoning_effort(self, effort: impl Into<String>) -> Self {
        self.set(|settings| settings.reasoning_effort = Some(effort.into()))
    }

    /// Sets whether the API enforces each tool's schema that it can. By default `openai` and
    /// `anthropic` do, and `openai-chat` at OpenAI or Azure. Arguments are checked here either way.
    #[must_use]
    pub fn strict_tools(self, strict: bool) -> Self {
        self.set(|settings| settings.strict_tools = Some(strict))
    }

    /// Sets whether to ask for prompt caching, at Anthropic and for Claude at OpenRouter. On by
    /// default.
    #[must_use]
    pub fn prompt_caching(self, caching: bool) -> Self {
        self.set(|settings| settings.prompt_caching = caching)
    }

    /// Sets an HTTP header on each request. Its value is kept out of errors, like a key.
    #[must_use]
    pub fn header(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.set(|settings| settings.headers.push((name.into(), value.into())))
    }

    /// Sets a field of each request's body. An object is merged into one that the provider
    /// sends, and `null` removes a field that it would send. Its strings are kept out of errors.
    #[must_use]
    pub fn body_field(self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.set(|settings| settings.body_fields.push((name.into(), value.into())))
    }

    /// Sets how often a request is repeated after a passing failure. The default is 2 at a
    /// built-in provider, and none at your own.
    #[must_use]
    pub fn retries(self, retries: usize) -> Self {
        self.set(|settings| settings.retries = Some(retries))
    }

    /// Sets how long one attempt may take. At a built-in provider the default is 10 minutes,
    /// which for a stream count from its latest content. Your own has no limit by default.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        self.set(|settings| settings.timeout = Some(timeout))
    }

    /// Sets how long a stream may be silent. The default is 5 minutes.
    #[must_use]
    pub fn idle_timeout(self, timeout: Duration) -> Self {
        self.set(|settings| settings.idle_timeout = timeout)
    }

    /// Sends requests through a client of your own, for a proxy or private certificates.
    ///
    /// It takes a builder so that the redirect policy can be set here: reqwest would otherwise
    /// carry headers such as `x-goog-api-key` on to another host.
    pub fn http_client(self, client: reqwest::ClientBuilder) -> Result<Self, ModelError> {
        let client = super::http::build_client(client)?;
        Ok(self.set(|settings| settings.http_client = Some(client)))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut model = f.debug_struct("Model");
        model.field("provider", &self.provider_name()).field("name", &self.name());
        if let Some(settings) = &self.0.settings {
            model.field("settings", settings);
        }
        if !self.0.fallbacks.is_empty() {
            model.field("fallbacks", &self.0.fallbacks);
        }
        model.finish()
    }
}

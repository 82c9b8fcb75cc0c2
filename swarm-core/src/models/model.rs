//! The handle over a provider: its settings, its fallbacks and its limit on requests in flight.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Semaphore;

use super::layers::billing::{self, Payer};
use super::layers::delivery::Delivery;
use super::layers::{fallback, retry, timeout};
use super::provider::{BoxedProvider, Replying};
use super::{Delta, ModelError, Price, Reply, Request, Settings};

struct Callback<F>(F);

impl<F> super::Provider for Callback<F>
where
    F: Fn(&Request<'_>) -> Result<Reply, ModelError> + Send + Sync + 'static,
{
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        (self.0)(request).inspect(|reply| request.stream_words(reply))
    }
}

/// A provider with its settings. Cheap to clone, and a clone can be given other settings.
#[derive(Clone)]
pub struct Model(Arc<Parts>);

#[derive(Clone)]
struct Parts {
    provider: Arc<dyn BoxedProvider>,
    settings: Option<Settings>,
    in_flight: Option<Arc<Semaphore>>,
    fallbacks: Vec<Model>,
    price: Option<Price>,
    payer: Option<Arc<Payer>>,
}

impl Model {
    /// Wraps a provider.
    pub fn new(provider: impl super::Provider) -> Self {
        let (settings, in_flight, fallbacks, price, payer) = Default::default();
        let provider = Arc::new(provider);
        Self(Arc::new(Parts { provider, settings, in_flight, fallbacks, price, payer }))
    }

    /// A model that answers with a function, for tests whose requests come in no fixed order.
    /// It reads the [`Request`], with its `agent`, `instructions`, `messages` and `tools`. When the
    /// caller is streaming, the reply arrives word by word.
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

    /// Who serves the model, as traces name it, such as `groq` for `openai-chat` at Groq.
    pub fn vendor(&self) -> &str {
        self.0.provider.vendor()
    }

    /// Asks for one reply. Dropping the future cancels the request.
    ///
    /// If the request has an `on_delta`, the deltas since the last [`Delta::Restart`] add up to
    /// exactly the reply's text and calls, and to its reasoning apart from blank space, whatever
    /// the provider emitted.
    pub async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        self.route(request).await.map(|reply| *reply)
    }

    /// [`reply`](Self::reply) as a boxed future, which holds only the layers that are needed.
    pub(crate) fn route<'a>(&'a self, request: &'a Request<'a>) -> Replying<'a> {
        let Some(caller) = request.on_delta else { return Box::pin(self.ask_any(request)) };
        Box::pin(async move {
            let delivery = Delivery::to(caller);
            let relay = |delta: Delta<'_>| delivery.relay(delta);
            let request = Request { on_delta: Some(&relay), ..request.borrowed() };
            self.ask_any(&request).await.inspect(|reply| delivery.complete(reply))
        })
    }

    /// Asks this model, and if it fails, its fallbacks.
    async fn ask_any(&self, request: &Request<'_>) -> Result<Box<Reply>, ModelError> {
        match self.ask_provider(request).await {
            Ok(reply) => Ok(reply),
            Err(error) => fallback::after(error, &self.0.fallbacks, request).await,
        }
    }

    /// Waits until `max_in_flight` allows a request, and holds that place through all retries.
    async fn ask_provider(&self, request: &Request<'_>) -> Result<Box<Reply>, ModelError> {
        let Parts { provider, settings: own, in_flight, .. } = &*self.0;
        let _permit = match in_flight {
            Some(limit) => limit.acquire().await.ok(),
            None => None,
        };
        let settings = own.as_ref().unwrap_or(request.settings);
        let retries = match own.as_ref().and_then(|own| own.retries) {
            Some(retries) => retries,
            // This model is inside another's provider, and their retries would multiply.
            None if request.is_retried => 0,
            None => settings.retries.unwrap_or(provider.default_retries()),
        };
        let is_retried = request.is_retried || retries > 0 || settings.retries.is_some();
        let request = Request { settings, is_retried, ..request.borrowed() };
        let limit = settings.timeout.or_else(|| provider.default_timeout(&request));

        let attempt = || timeout::attempt(limit, self, &request);
        let (mut reply, spent) =
            retry::repeat(retries, attempt, |spent| request.restart(spent)).await?;
        reply.usage += spent;
        Ok(reply)
    }

    /// Asks the provider once.
    pub(super) fn attempt<'a>(&'a self, request: &'a Request<'a>) -> Replying<'a> {
        let Parts { provider, price, payer, .. } = &*self.0;
        match payer {
            Some(payer) => Box::pin(billing::attempt(payer, *price, &**provider, request)),
            None => provider.reply(request),
        }
    }

    /// Tries `other`, with its own settings, when this model and earlier fallbacks have failed.
    /// A refusal is an answer, and is not passed on. Settings made here later do not reach `other`.
    #[must_use]
    pub fn fallback(mut self, other: Model) -> Self {
        Arc::make_mut(&mut self.0).fallbacks.push(other);
        self
    }

    /// Sets what its tokens cost, so that a swarm can keep [`Costs`](crate::Costs). Each fallback
    /// has a price of its own.
    #[must_use]
    pub fn price(mut self, price: Price) -> Self {
        Arc::make_mut(&mut self.0).price = Some(price);
        self
    }

    pub(crate) fn own_price(&self) -> Option<Price> {
        self.0.price
    }

    /// The first of this model and its fallbacks that has no price.
    #[doc(hidden)]
    pub fn unpriced(&self) -> Option<&Self> {
        self.find(|model| model.own_price().is_none())
    }

    /// A text that changes with the model's name, sampling, body fields, price and fallbacks, and
    /// not with its retries or timeouts. It may hold secrets, so keep only a digest.
    #[doc(hidden)]
    pub fn describe(&self) -> String {
        let Parts { settings, fallbacks, price, .. } = &*self.0;
        let own = settings.as_ref().unwrap_or(&super::settings::DEFAULT);
        let sampling = (own.max_output_tokens, own.temperature, own.top_p, &own.reasoning_effort);
        let fallbacks = Vec::from_iter(fallbacks.iter().map(Self::describe));
        let name = (self.provider_name(), self.vendor(), self.name());
        let tools = (own.strict_tools, own.parallel_tool_calls);
        format!("{:?}", (name, sampling, tools, &own.body_fields, price, fallbacks))
    }

    /// The first of this model and its fallbacks that passes the test.
    pub(crate) fn find(&self, test: fn(&Self) -> bool) -> Option<&Self> {
        if test(self) { Some(self) } else { self.0.fallbacks.iter().find_map(|it| it.find(test)) }
    }

    /// The same model, with its attempts and those of its fallbacks charged to `payer`.
    pub(crate) fn billed_to(&self, payer: &Arc<Payer>) -> Self {
        let fallbacks = self.0.fallbacks.iter().map(|fallback| fallback.billed_to(payer)).collect();
        Self(Arc::new(Parts { fallbacks, payer: Some(Arc::clone(payer)), ..Parts::clone(&self.0) }))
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

    /// Tells the API whether a reply may have several calls. `gemini`, `ollama` and `swarm-local`
    /// have no such setting. If a reply has several calls all the same, they all run.
    #[must_use]
    pub fn parallel_tool_calls(self, parallel: bool) -> Self {
        self.set(|settings| settings.parallel_tool_calls = Some(parallel))
    }

    /// Sets whether to ask for prompt caching, where an API needs asking. On by default.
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

    /// Sets how often a request is repeated after a [retryable](ModelError::is_retryable) failure.
    /// The default is the provider's, which is 2 for the built-in ones.
    #[must_use]
    pub fn retries(self, retries: usize) -> Self {
        self.set(|settings| settings.retries = Some(retries))
    }

    /// Sets how long one attempt may take. The default is the provider's. The built-in ones allow
    /// 10 minutes, or 2 hours for a stream.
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
        if let Some(price) = &self.0.price {
            model.field("price", price);
        }
        if !self.0.fallbacks.is_empty() {
            model.field("fallbacks", &self.0.fallbacks);
        }
        model.finish()
    }
}

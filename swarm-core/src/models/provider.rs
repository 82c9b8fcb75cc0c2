//! The trait behind every model.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{ModelError, Reply, Request};

/// The name of a provider or a model that gives none.
const UNNAMED: &str = "custom";

/// Something that answers requests: a hosted API, a local model or a test double.
///
/// A provider makes one attempt. The [`Model`](super::Model) around it adds retries, a timeout,
/// fallbacks and a limit on requests in flight.
pub trait Provider: Send + Sync + 'static {
    /// Gives one whole reply. Dropping the future cancels the request.
    ///
    /// An error says whether another attempt may succeed, and when: see
    /// [`ModelError::retryable`] and [`ModelError::with_retry_after`].
    fn reply(
        &self,
        request: &Request<'_>,
    ) -> impl Future<Output = Result<Reply, ModelError>> + Send;

    /// The provider's name, such as `openai-chat`.
    fn provider_name(&self) -> &str {
        UNNAMED
    }

    /// The model's name.
    fn model_name(&self) -> &str {
        UNNAMED
    }

    /// Who serves the model, as OpenTelemetry's `gen_ai.provider.name` spells it, such as `groq`.
    /// By default it follows from the provider's name.
    fn vendor(&self) -> &str {
        usual_vendor(self.provider_name())
    }

    /// How often to repeat a failed attempt, unless [`Model::retries`](super::Model::retries) is
    /// set. The default is never.
    fn default_retries(&self) -> usize {
        0
    }

    /// How long an attempt at this request may take, unless
    /// [`Model::timeout`](super::Model::timeout) is set. The default is no limit.
    fn default_timeout(&self, _request: &Request<'_>) -> Option<Duration> {
        None
    }
}

pub(super) fn usual_vendor(provider_name: &str) -> &str {
    match provider_name {
        "openai-chat" => "openai",
        "gemini" => "gcp.gemini",
        other => other,
    }
}

/// The reply is boxed, since it passes through many futures on its way to the engine.
pub(crate) type Replying<'a> = BoxFuture<'a, Result<Box<Reply>, ModelError>>;

/// [`Provider`] in a form that can be a trait object.
pub(crate) trait BoxedProvider: Send + Sync {
    fn reply<'a>(&'a self, request: &'a Request<'a>) -> Replying<'a>;
    fn provider_name(&self) -> &str;
    fn model_name(&self) -> &str;
    fn vendor(&self) -> &str;
    fn default_retries(&self) -> usize;
    fn default_timeout(&self, request: &Request<'_>) -> Option<Duration>;
}

impl<P: Provider> BoxedProvider for P {
    fn reply<'a>(&'a self, request: &'a Request<'a>) -> Replying<'a> {
        Box::pin(async {
            let mut reply = Box::new(Provider::reply(self, request).await?);
            let name = Provider::model_name(self);
            if reply.model.is_none() && name != UNNAMED {
                reply.model = Some(name.to_owned());
            }
            Ok(reply)
        })
    }

    fn provider_name(&self) -> &str {
        Provider::provider_name(self)
    }

    fn model_name(&self) -> &str {
        Provider::model_name(self)
    }

    fn vendor(&self) -> &str {
        Provider::vendor(self)
    }

    fn default_retries(&self) -> usize {
        Provider::default_retries(self)
    }

    fn default_timeout(&self, request: &Request<'_>) -> Option<Duration> {
        Provider::default_timeout(self, request)
    }
}

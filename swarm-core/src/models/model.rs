//! The handle over a provider.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{ModelError, Reply, Request};

/// Something that answers requests: a hosted API, a local model or a test double.
pub trait Provider: Send + Sync + 'static {
    /// Gives one whole reply. Dropping the future cancels the request.
    fn reply(
        &self,
        request: &Request<'_>,
    ) -> impl Future<Output = Result<Reply, ModelError>> + Send;
}

trait BoxedProvider: Send + Sync {
    fn reply<'a>(&'a self, request: &'a Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>>;
}

impl<P: Provider> BoxedProvider for P {
    fn reply<'a>(&'a self, request: &'a Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(Provider::reply(self, request))
    }
}

/// A model. Cheap to clone.
#[derive(Clone)]
pub struct Model(Arc<dyn BoxedProvider>);

impl Model {
    /// Wraps a provider.
    pub fn new(provider: impl Provider) -> Self {
        Self(Arc::new(provider))
    }

    /// Asks for one reply.
    pub async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        self.0.reply(request).await
    }
}

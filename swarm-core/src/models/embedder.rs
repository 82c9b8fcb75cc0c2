//! Turning texts into vectors.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{ModelError, ModelErrorKind};

/// Something that turns texts into vectors: a hosted API, a local model or a test double.
pub trait Embedder: Send + Sync + 'static {
    /// Names the embedding space. Vectors can be compared only if their names are equal.
    fn name(&self) -> &str;

    /// Gives one vector for each text, in order.
    fn embed(
        &self,
        texts: &[&str],
    ) -> impl Future<Output = Result<Vec<Vec<f32>>, ModelError>> + Send;
}

trait BoxedEmbedder: Send + Sync {
    fn name(&self) -> &str;
    fn embed<'a>(&'a self, texts: &'a [&str]) -> BoxFuture<'a, Result<Vec<Vec<f32>>, ModelError>>;
}

impl<E: Embedder> BoxedEmbedder for E {
    fn name(&self) -> &str {
        Embedder::name(self)
    }

    fn embed<'a>(&'a self, texts: &'a [&str]) -> BoxFuture<'a, Result<Vec<Vec<f32>>, ModelError>> {
        Box::pin(Embedder::embed(self, texts))
    }
}

/// The handle over an [`Embedder`]. Cheap to clone.
#[derive(Clone)]
pub struct EmbeddingModel(Arc<dyn BoxedEmbedder>);

impl EmbeddingModel {
    /// Wraps an embedder.
    pub fn new(embedder: impl Embedder) -> Self {
        Self(Arc::new(embedder))
    }

    /// Names the embedding space.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Gives one vector for each text, in order, all finite and of one length.
    pub async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let vectors = self.0.embed(texts).await?;
        let fault = if vectors.len() != texts.len() {
            format!("{} vectors for {} texts", vectors.len(), texts.len())
        } else if vectors.iter().any(|v| v.is_empty() || v.len() != vectors[0].len()) {
            "vectors that are empty or of different lengths".to_owned()
        } else if !vectors.iter().flatten().all(|number| number.is_finite()) {
            "a number that is not finite".to_owned()
        } else {
            return Ok(vectors);
        };
        Err(ModelError::new(ModelErrorKind::Malformed, format!("`{}` gave {fault}", self.name())))
    }
}

impl fmt::Debug for EmbeddingModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EmbeddingModel").field(&self.name()).finish()
    }
}

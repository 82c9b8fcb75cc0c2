#![doc = include_str!("../README.md")]

mod cache;
mod chat;
mod download;
mod embedder;
mod error;
mod files;
mod progress;
mod provider;
mod runtime;

use std::path::{Path, PathBuf};

use swarm_core::Model;
use swarm_core::models::EmbeddingModel;

pub use error::LoadError;
use files::Files;

/// Loads a language model by its Hugging Face name or from a folder. See [`Loader::model`].
pub async fn model(source: impl AsRef<Path>) -> Result<Model, LoadError> {
    Loader::from_env().model(source).await
}

/// Loads an embedder by its Hugging Face name or from a folder. See [`Loader::embedder`].
pub async fn embedder(source: impl AsRef<Path>) -> Result<EmbeddingModel, LoadError> {
    Loader::from_env().embedder(source).await
}

/// Where models are downloaded from, and where they are kept.
#[derive(Clone)]
pub struct Loader {
    hub: String,
    token: Option<String>,
    cache: PathBuf,
}

impl Loader {
    /// Reads `HF_ENDPOINT`, `HF_TOKEN` and `SWARM_LOCAL_CACHE`. Without them it uses
    /// huggingface.co, no token, and `swarm-local` in the user's cache folder.
    pub fn from_env() -> Self {
        let variable = |name| {
            let value = std::env::var(name).ok()?;
            Some(value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let default_cache = || dirs::cache_dir().unwrap_or(".cache".into()).join("swarm-local");
        Self {
            hub: variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()),
            token: variable("HF_TOKEN"),
            cache: variable("SWARM_LOCAL_CACHE").map_or_else(default_cache, PathBuf::from),
        }
    }

    /// Downloads from this address instead, with this token or none.
    #[must_use]
    pub fn hub(self, url: impl Into<String>, token: Option<&str>) -> Self {
        Self { hub: url.into(), token: token.map(str::to_owned), ..self }
    }

    /// Keeps downloads and quantised weights in this folder.
    #[must_use]
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: folder.into(), ..self }
    }

    /// Loads SmolLM3, or a language model of the `llama` architecture that chats in ChatML.
    ///
    /// The first load downloads it, unless `source` is a folder, and quantises it. Both draw a
    /// progress bar if standard error is a terminal. Later loads use no network.
    ///
    /// Dropping the future is safe: the next load resumes the download.
    pub async fn model(&self, source: impl AsRef<Path>) -> Result<Model, LoadError> {
        let files = Files::open(self, source.as_ref()).await?;
        Ok(Model::new(provider::LocalModel::load(files).await?))
    }

    /// Loads a sentence-transformers model of the `bert` architecture. Its vectors have length 1.
    pub async fn embedder(&self, source: impl AsRef<Path>) -> Result<EmbeddingModel, LoadError> {
        let files = Files::open(self, source.as_ref()).await?;
        Ok(EmbeddingModel::new(embedder::LocalEmbedder::load(files).await?))
    }
}

// The token is a secret.
impl std::fmt::Debug for Loader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { hub, cache, .. } = self;
        f.debug_struct("Loader").field("hub", hub).field("cache", cache).finish_non_exhaustive()
    }
}

//! Why a model could not be loaded.

use std::error::Error;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use swarm_core::models::{ModelError, ModelErrorKind};

pub(crate) type Cause = Box<dyn Error + Send + Sync>;

/// A model that could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The source is neither a folder nor a name on the hub.
    #[error("`{0}` is neither a folder nor a Hugging Face name such as `owner/model`")]
    Source(String),
    /// The hub could not be reached, refused, or broke off. Loading again resumes the download.
    #[error("could not download {url}: {reason}")]
    #[non_exhaustive]
    Download {
        /// The file's address.
        url: String,
        /// What happened, and what to do about it.
        reason: String,
        /// The HTTP client's error, unless the hub itself refused.
        source: Option<Box<dyn Error + Send + Sync>>,
    },
    /// The model is of a kind that this crate cannot run.
    #[error("cannot run `{model}`: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// Its name or folder.
        model: String,
        /// What it is, and what is supported.
        reason: String,
    },
    /// A file is missing or damaged, or could not be written.
    #[error("could not use {}: {reason}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
        /// The error of the file system, or of the parser that read the file.
        source: Box<dyn Error + Send + Sync>,
    },
}

impl LoadError {
    pub(crate) fn file(path: &Path, source: impl Into<Cause>) -> Self {
        let source = source.into();
        Self::File { path: path.into(), reason: first_line(&source), source }
    }
}

/// Names the file that an error is about.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T, LoadError>;
}

impl<T, E: Into<Cause>> AtPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, LoadError> {
        self.map_err(|error| LoadError::file(path, error))
    }
}

/// A fault in the runtime, after the model was loaded.
pub(crate) fn failure(error: impl Display) -> ModelError {
    ModelError::new(
        ModelErrorKind::Other,
        format!("the local model failed: {}", first_line(&error)),
    )
}

/// candle appends a backtrace to its messages when `RUST_BACKTRACE` is set.
pub(crate) fn first_line(error: &impl Display) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

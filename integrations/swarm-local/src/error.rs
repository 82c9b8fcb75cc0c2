//! Why a model could not be loaded.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use swarm_core::models::{ModelError, ModelErrorKind};

/// A model that could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The source is neither a folder nor a name on the hub.
    #[error("`{0}` is neither a folder nor a Hugging Face name such as `owner/model`")]
    Source(String),
    /// The hub could not be reached, refused, or broke off. Loading again resumes the download.
    #[error("could not download {url}: {reason}")]
    Download {
        /// The file's address.
        url: String,
        /// What happened, and what to do about it.
        reason: String,
    },
    /// The model is of a kind that this crate cannot run.
    #[error("cannot run `{model}`: {reason}")]
    Unsupported {
        /// Its name or folder.
        model: String,
        /// What it is, and what is supported.
        reason: String,
    },
    /// A file is missing or damaged, or could not be written.
    #[error("could not use {}: {reason}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
}

/// Names the file that an error is about.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T, LoadError>;
}

impl<T, E: Display> AtPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, LoadError> {
        self.map_err(|error| LoadError::File { path: path.into(), reason: first_line(&error) })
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

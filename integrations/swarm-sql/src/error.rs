//! A database's error, with what was being done when it came.

use std::error::Error;

use swarm_core::store::StoreError;

#[derive(Debug, thiserror::Error)]
#[error("{context}: {source}")]
struct WithContext {
    context: String,
    source: Box<dyn Error + Send + Sync>,
}

/// Displays as `context: source`, and keeps `source` in the chain of [`Error::source`].
pub(crate) fn failed(
    context: impl Into<String>,
    source: impl Into<Box<dyn Error + Send + Sync>>,
) -> StoreError {
    StoreError::failed(WithContext { context: context.into(), source: source.into() })
}

//! Limits the time that one attempt takes.

use std::sync::Mutex;
use std::time::Duration;

use crate::history::Usage;
use crate::lock;
use crate::models::{Model, ModelError, ModelErrorKind, Reply, Request};
use crate::timeout::timeout;

/// Makes one attempt, and drops it if it is still running after `limit`.
pub(crate) async fn attempt(
    limit: Option<Duration>,
    model: &Model,
    request: &Request<'_>,
) -> Result<Box<Reply>, ModelError> {
    let Some(limit) = limit else { return model.attempt(request).await };
    let progress = Mutex::new(None);
    let on_progress = |usage: Usage| {
        *lock(&progress) = Some(usage);
        request.report_progress(usage);
    };
    let request = Request { on_progress: Some(&on_progress), ..request.borrowed() };
    timeout(limit, model.attempt(&request)).await.unwrap_or_else(|| {
        let progress = *lock(&progress);
        let why =
            format!("the reply took over {limit:?}, which is the limit that `Model::timeout` sets");
        // Once the model has begun, another attempt would be as slow, and be paid for again.
        let error = ModelError::new(ModelErrorKind::Timeout, why).retryable(progress.is_none());
        Err(error.with_usage(progress.unwrap_or_default()))
    })
}

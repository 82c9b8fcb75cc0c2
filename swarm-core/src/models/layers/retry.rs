//! Repeats a failed attempt, with the waits that the official SDKs use.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::history::Usage;
use crate::models::ModelError;

/// If a server asks for a longer wait, the caller gets the error at once and can decide.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Runs `attempt` until it succeeds, fails for good, or has been repeated `retries` times.
///
/// What the failed attempts cost is given to `on_retry` before each wait, and comes beside the value
/// or in the error.
pub(crate) async fn repeat<T, F: Future<Output = Result<T, ModelError>>>(
    retries: usize,
    attempt: impl Fn() -> F,
    on_retry: impl Fn(Usage),
) -> Result<(T, Usage), ModelError> {
    let (mut spent, mut made) = (Usage::default(), 0);
    loop {
        let error = match attempt().await {
            Ok(value) => return Ok((value, spent)),
            Err(error) => error,
        };
        spent += error.usage();
        let Some(delay) = delay(&error, made).filter(|_| made < retries) else {
            return Err(error.with_usage(spent));
        };
        tracing::warn!(kind = ?error.kind(), status = error.status(), ?delay, "retrying a model request");
        made += 1;
        on_retry(spent);
        tokio::time::sleep(delay).await;
    }
}

/// How long to wait when `made` retries have failed too, or `None` to give up.
fn delay(error: &ModelError, made: usize) -> Option<Duration> {
    match error.retry_after() {
        _ if !error.is_retryable() => None,
        Some(asked) => (asked <= LONGEST_WAIT).then_some(asked),
        // The jitter adds up to as much again, which makes the longest wait 8 seconds.
        None => ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(375))
            .with_max_delay(Duration::from_secs(4))
            .with_jitter()
            .without_max_times()
            .build()
            .nth(made),
    }
}

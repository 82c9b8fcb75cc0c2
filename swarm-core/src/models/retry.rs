//! When to try again, after the manner of the official SDKs.

use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBuilder};
use reqwest::header::HeaderMap;

use super::{ModelError, ModelErrorKind};

/// A server that asks for a longer wait gets no retry: the caller had better know at once.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// How long to wait before another try, or `None` to give up. `made` counts the retries so far.
pub(super) fn delay(error: &ModelError, made: usize, allowed: usize) -> Option<Duration> {
    if !error.0.passing || made >= allowed {
        return None;
    }
    let delay = match error.retry_after() {
        Some(asked) => (asked <= LONGEST_WAIT).then_some(asked),
        // The jitter adds up to as much again, which makes the longest wait 8 seconds.
        None => ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(375))
            .with_max_delay(Duration::from_secs(4))
            .with_jitter()
            .without_max_times()
            .build()
            .nth(made),
    }?;
    tracing::warn!(kind = ?error.kind(), status = error.status(), ?delay, "retrying a model request");
    Some(delay)
}

pub(super) fn obey_headers(error: &mut ModelError, headers: &HeaderMap) {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |name: &str, per_second: f64| {
        let amount = header(name)?.parse::<f64>().ok().filter(|amount| *amount >= 0.0)?;
        Some(Duration::try_from_secs_f64(amount / per_second).unwrap_or(Duration::MAX))
    };
    let until_date = || {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        date.duration_since(SystemTime::now()).ok()
    };
    let asked =
        seconds("retry-after-ms", 1000.0).or(seconds("retry-after", 1.0)).or_else(until_date);
    error.0.retry_after = asked.or(error.retry_after());
    if let Some(should) = header("x-should-retry").and_then(|word| word.parse::<bool>().ok()) {
        error.0.passing = should && error.kind() != ModelErrorKind::Quota;
    }
}

pub(super) fn too_slow(limit: Duration) -> ModelError {
    let why =
        format!("the reply took over {limit:?}, which is the limit that `Model::timeout` sets");
    ModelError::new(ModelErrorKind::Timeout, why)
}

//! The error in a response whose status is not a success, and what its headers add to it.

use std::time::{Duration, SystemTime};

use reqwest::Response;
use reqwest::header::{HeaderMap, LOCATION};

use super::read;
use crate::models::{ModelError, ModelErrorKind, wire};

pub(super) async fn error(response: &mut Response) -> ModelError {
    let status = response.status();
    let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
    if let Some(to) = location.and_then(|to| response.url().join(to).ok())
        && status.is_redirection()
    {
        let to = to.origin().ascii_serialization() + to.path();
        return ModelError::config(format!("not following a redirect to {to}"))
            .with_status(status.as_u16());
    }
    let error = wire::from_text(Some(status.as_u16()), &read::error_body(response).await);
    let error = match error.kind() {
        ModelErrorKind::RateLimit if exceeds_whole_allowance(response.headers()) => {
            error.with_kind(ModelErrorKind::ContextOverflow)
        }
        _ => error,
    };
    with_retry_advice(error.with_status(status.as_u16()), response.headers())
}

/// Mistral rejects such a request as a rate limit, though none of the allowance is used.
fn exceeds_whole_allowance(headers: &HeaderMap) -> bool {
    let left = headers.get("x-ratelimit-remaining-tokens-minute");
    let has_requests = headers.get("x-ratelimit-remaining-req-minute").is_none_or(|n| n != "0");
    has_requests && left.is_some() && left == headers.get("x-ratelimit-limit-tokens-minute")
}

fn with_retry_advice(mut error: ModelError, headers: &HeaderMap) -> ModelError {
    use ModelErrorKind::{ContextOverflow, Malformed};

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
    // The header often follows the status alone, and for these kinds the body has said more.
    let is_settled = matches!(error.kind(), ContextOverflow | Malformed);
    match header("x-should-retry").and_then(|word| word.parse().ok()) {
        Some(should) if !is_settled => error.retryable(should),
        _ => error,
    }
}

pub(super) fn add_request_id(mut error: ModelError, response: &Response) -> ModelError {
    let id = ["x-request-id", "request-id", "apim-request-id", "x-goog-request-id"]
        .iter()
        .find_map(|name| response.headers().get(*name)?.to_str().ok());
    error.0.request_id = id.map(str::to_owned).or(error.0.request_id);
    error
}

//! What a server's complaint means, in whichever shape it came.

use std::time::Duration;

use serde_json::Value;

use super::draft::Fields;
use crate::models::ModelError;
use crate::models::ModelErrorKind::{self, *};

/// Words that settle the kind whatever the status, since servers disagree about statuses.
const SIGNS: [(ModelErrorKind, &[&str]); 4] = [
    (
        Quota,
        &[
            "insufficient_quota",
            "credit_balance",
            "credit balance is too low",
            "spend_limit",
            "billing_error",
            "billing_hard_limit",
            "perdayperproject",
        ],
    ),
    (
        ContextOverflow,
        &[
            "context_length_exceeded",
            "exceed_context_size",
            "maximum context length",
            "maximum prompt length",
            "maximum model length",
            "context window",
            "exceeds the context",
            "exceed context limit",
            "available context size",
            "context size has been exceeded",
            "prompt is too long",
            "input is too long",
            "exceeds the maximum number of tokens",
        ],
    ),
    (Auth, &["api_key_invalid", "invalid_api_key", "authentication_error", "permission_error"]),
    (Refusal, &["content_filter", "content_policy_violation"]),
];

/// The error in a response whose status is not a success.
pub(crate) fn from_response(status: u16, body: &str) -> ModelError {
    let body = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body.trim()));
    classify(Some(status), &body).with_status(status)
}

/// The error in a body or an event that came with a successful status.
pub(super) fn reported(error: &Value) -> ModelError {
    classify(None, error)
}

fn classify(status: Option<u16>, body: &Value) -> ModelError {
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
    let words = error.to_string().to_lowercase();
    let code = error["code"].as_u64().or_else(|| error.text("code").parse().ok());
    let kind = match status.map(u64::from).or(code.filter(|code| (400..600).contains(code))) {
        Some(401 | 403) => Auth,
        Some(402) => Quota,
        Some(408) => Timeout,
        Some(429) => RateLimit,
        Some(409 | 500..) => Server,
        Some(_) => BadRequest,
        None if words.contains("rate_limit") => RateLimit,
        None if words.contains("invalid_") => BadRequest,
        None => Server,
    };
    let signed = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| words.contains(sign)));
    let kind = signed.map_or(kind, |(kind, _)| *kind);

    let said = [&error["message"], &body["message"], &error["detail"], error];
    let mut message = match said.into_iter().find_map(Value::as_str) {
        Some("") => "the server gave no reason".to_owned(),
        Some(message) => message.to_owned(),
        None => error.to_string(),
    };
    // OpenRouter keeps the real cause apart.
    if let Some(cause) = error["metadata"]["raw"].as_str() {
        message = format!("{message}: {cause}");
    }
    let mut failure = ModelError::new(kind, message);
    failure.0.passing = matches!(kind, Timeout | RateLimit | Server);
    failure.0.retry_after = retry_delay(error);
    failure.0.request_id = body["request_id"].as_str().map(str::to_owned);
    failure
}

/// Google gives its hint in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|d| d["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

pub(super) fn cut() -> ModelError {
    ModelError::passing(Cut, "the response ended before the reply was complete")
}

pub(super) fn malformed(why: &str) -> ModelError {
    ModelError::new(Malformed, format!("the response is not what this API sends: {why}"))
}

/// The model botched a call and the API withheld it. Another try may go better.
pub(super) fn botched(reason: &str) -> ModelError {
    ModelError::passing(Malformed, format!("the model wrote an unusable reply: {reason}"))
}

pub(super) fn length() -> ModelError {
    let why = "the reply stopped at the cap on output tokens; raise `Model::max_output_tokens`";
    ModelError::new(Length, why)
}

pub(super) fn refusal(reason: &str) -> ModelError {
    ModelError::new(Refusal, format!("the model declined to answer: {reason}"))
}

//! The kind of an error that a server reports, in whichever shape it came.

use std::time::Duration;

use serde_json::Value;

use super::json::parse;
use super::value::{Fields, list};
use crate::models::ModelError;
use crate::models::ModelErrorKind::{self, *};

type Signs = [(ModelErrorKind, &'static [&'static str])];

/// Parts of codes that settle the kind whatever the status, since servers disagree on statuses.
const CODES: &Signs = &[
    (
        Quota,
        &[
            "insufficient_quota",
            "exceeded_current_quota",
            "servicequotaexceeded",
            "credit_balance",
            "spend_limit",
            "usage_limit",
            "budget_exceeded",
            "billing_error",
            "billing_hard_limit",
            "billing_not_active",
            "perday",
        ],
    ),
    (ContextOverflow, &["context_length_exceeded", "exceed_context_size", "prompt_too_long"]),
    (
        Refusal,
        &[
            "content_filter",
            "policy_violation",
            "policyviolation",
            "bio_policy",
            "cyber_policy",
            "moderation_blocked",
            "data_inspection_failed",
            "refusal",
        ],
    ),
    (Auth, &["api_key_invalid", "invalid_api_key", "authentication_error", "permission_error"]),
    // The model wrote a call that the server could not parse.
    (Malformed, &["tool_use_failed", "output_parse_failed", "json_validate_failed"]),
];

/// Phrases that do the same in a message.
const PHRASES: &Signs = &[
    // First, since such a message quotes the model, which may have written any of the others.
    (Malformed, &["error parsing tool call", "model produced invalid content"]),
    (
        Quota,
        &[
            "credit balance is too low",
            "insufficient balance",
            "usage limit",
            "enable billing",
            "requests per day",
            "tokens per day",
            "models-per-day",
        ],
    ),
    // More tokens than a whole minute's allowance, which no wait can help.
    (ContextOverflow, &["request too large for"]),
    (
        Refusal,
        &[
            "violating our usage policy",
            "our safety system",
            "content filtering policy",
            "content management policy",
            "input was flagged",
            "violates usage guidelines",
        ],
    ),
];

/// How servers say that a request does not fit the model. A rate limit can use the same words.
const OVERFLOW_PHRASES: &[&str] = &[
    "maximum context length",
    "maximum context limit",
    "max context length",
    "maximum prompt length",
    "maximum model length",
    "maximum input length",
    "context window",
    "context length exceeded",
    "exceeds the context",
    "exceed context limit",
    "longer than the context length",
    "longer than the model's context length",
    "available context size",
    "context size has been exceeded",
    "reduce the length of the messages",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input too long",
    "too many tokens",
    "too many input tokens",
    "input tokens exceed",
    "exceeded model token limit",
    "exceeds the maximum number of tokens",
    "`inputs` tokens + `max_new_tokens`",
    "while limit is",
    // Other limits that a history can pass. A tool's own list or description is the program's fault.
    "image exceeds",
    "image dimensions exceed",
    "too many images",
    "pdf pages may be provided",
    "'messages': array too long",
    "'input': array too long",
    "tool_calls': array too long",
    "content': string too long",
    "output': string too long",
];

/// The error in a body, which need not be JSON. `status` is `None` within a successful response.
pub(crate) fn from_text(status: Option<u16>, body: &str) -> ModelError {
    classify(status, &parse(body).unwrap_or_else(|_| Value::from(body.trim())))
}

/// The error in a body or an event that came with a successful status.
pub(super) fn reported(error: &Value) -> ModelError {
    classify(None, error)
}

/// The error in text that a stream held between its events, if it is one.
pub(super) fn between_events(text: &str) -> Option<ModelError> {
    if let Some(error) = text.strip_prefix("error:") {
        return Some(from_text(None, error));
    }
    let body: Value = parse(text).ok()?;
    (!body.get(0).unwrap_or(&body)["error"].is_null()).then(|| reported(&body))
}

fn classify(status: Option<u16>, body: &Value) -> ModelError {
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
    let mut codes = String::new();
    add_codes(body, &mut codes);
    let message = message(body, error);
    let words = message.as_deref().unwrap_or_default().to_lowercase();

    let by_status = kind_by_status(status, error, &codes);
    let overflows = by_status != RateLimit && OVERFLOW_PHRASES.iter().any(|p| words.contains(p));
    let kind = find_sign(CODES, &codes)
        .or_else(|| find_sign(PHRASES, &words))
        .unwrap_or(if overflows { ContextOverflow } else { by_status });

    let mut failure = ModelError::new(kind, message.unwrap_or_else(|| error.to_string()));
    failure.0.retry_after = retry_delay(error);
    failure.0.request_id = body["request_id"].as_str().map(str::to_owned);
    if kind == Malformed { failure.retryable(true) } else { failure }
}

/// Within a successful response, a code stands in for the status.
fn kind_by_status(status: Option<u16>, error: &Value, codes: &str) -> ModelErrorKind {
    let code = error["code"].as_u64().or_else(|| error.text("code").parse().ok());
    let has_code = |parts: &[&str]| parts.iter().any(|part| codes.contains(part));
    let moderated = ["flagged_input", "reasons"].iter().any(|f| error["metadata"].get(f).is_some());
    match status.map(u64::from).or(code.filter(|code| (400..600).contains(code))) {
        Some(403) if moderated => Refusal,
        Some(401 | 403) => Auth,
        Some(402) => Quota,
        Some(408) => Timeout,
        // Z.ai's codes for a spent balance or plan.
        Some(429) if matches!(code, Some(1113 | 1308..=1311 | 1313..=1321)) => Quota,
        Some(429) => RateLimit,
        Some(409 | 500..) => Server,
        Some(_) => BadRequest,
        // This is how a failed response at OpenAI says that the prompt was flagged.
        None if has_code(&["invalid_prompt"]) => Refusal,
        None if has_code(&["rate_limit", "too_many_requests", "resource_exhausted"]) => RateLimit,
        None if has_code(&["invalid_", "image", "not_found", "data_residency"]) => BadRequest,
        None => Server,
    }
}

fn find_sign(signs: &Signs, text: &str) -> Option<ModelErrorKind> {
    let found = signs.iter().find(|(_, signs)| signs.iter().any(|sign| text.contains(sign)));
    found.map(|(kind, _)| *kind)
}

/// Gathers the fields that name an error. Others may echo the request.
fn add_codes(value: &Value, codes: &mut String) {
    list(value).iter().for_each(|item| add_codes(item, codes));
    for (name, field) in value.as_object().into_iter().flatten() {
        match (name.as_str(), field.as_str()) {
            (
                "code" | "type" | "reason" | "status" | "error_code" | "error_type" | "quotaId"
                | "error",
                Some(code),
            ) if !code.contains(' ') => {
                codes.extend([&code.to_lowercase(), " "]);
            }
            ("raw", Some(raw)) => add_codes(&parse(raw).unwrap_or_default(), codes),
            ("error" | "details" | "violations" | "innererror" | "metadata", _) => {
                add_codes(field, codes);
            }
            _ => {}
        }
    }
}

/// What the server says in words.
fn message(body: &Value, error: &Value) -> Option<String> {
    let said = [&error["message"], &body["message"], &error["detail"], error];
    let message = said.into_iter().find_map(Value::as_str).map(str::to_owned).or_else(|| {
        // A list of invalid fields, each beside an echo of its input.
        let faults = error["detail"].as_array().or(error["message"]["detail"].as_array())?;
        let faults = faults.iter().map(|fault| format!("{} {}", fault["loc"], fault.text("msg")));
        Some(faults.collect::<Vec<_>>().join("; "))
    })?;
    // OpenRouter keeps the real cause apart.
    Some(match error["metadata"]["raw"].as_str() {
        Some(cause) => format!("{message}: {cause}"),
        None if message.is_empty() => "the server gave no reason".to_owned(),
        None => message,
    })
}

/// Google gives its hint in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|d| d["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

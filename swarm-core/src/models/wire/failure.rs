//! What a server's complaint means, in whichever shape it came.

use std::time::Duration;

use serde_json::Value;

use super::json::parse;
use super::schema::is_among;
use super::value::Fields;
use crate::models::ModelError;
use crate::models::ModelErrorKind::{self, *};

/// Codes that settle the kind whatever the status, since servers disagree about statuses.
const CODES: [(ModelErrorKind, &[&str]); 4] = [
    (
        Quota,
        &[
            "insufficient_quota",
            "credit_balance",
            "spend_limit",
            "billing_error",
            "billing_hard_limit",
            "perdayperproject",
        ],
    ),
    (ContextOverflow, &["context_length_exceeded", "exceed_context_size"]),
    (Auth, &["api_key_invalid", "invalid_api_key", "authentication_error", "permission_error"]),
    (Refusal, &["content_filter", "content_policy_violation"]),
];

/// Phrases that do the same in a message.
const PHRASES: [(ModelErrorKind, &[&str]); 2] = [
    (Quota, &["credit balance is too low"]),
    (
        ContextOverflow,
        &[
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
];

/// The stop reasons of a complete reply, in Chat's and Anthropic's formats.
const GOOD_ENDINGS: &[&str] = &[
    "stop",
    "tool_calls",
    "tool_call",
    "function_call",
    "function_calls",
    "tool_use",
    "end_turn",
    "stop_sequence",
    "stop_word",
    "stop_token",
    "eos",
    "eos_token",
    "end",
    "end_of_turn",
    "end_of_text",
    "endoftext",
    "eot",
    "complete",
    "completed",
    "finish",
    "finished",
    "done",
    "normal",
    "success",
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

/// The error in a line of a stream that is no event, if it holds one.
pub(super) fn stray(text: &str) -> Option<ModelError> {
    if let Some(error) = text.strip_prefix("error:") {
        return Some(reported(&parse(error).unwrap_or_else(|_| Value::from(error.trim()))));
    }
    let body: Value = parse(text).ok()?;
    (!body.get(0).unwrap_or(&body)["error"].is_null()).then(|| reported(&body))
}

/// Gathers the fields that name an error. Others may echo the request.
fn add_codes(value: &Value, codes: &mut String) {
    value.as_array().into_iter().flatten().for_each(|item| add_codes(item, codes));
    for (name, field) in value.as_object().into_iter().flatten() {
        match (name.as_str(), field.as_str()) {
            (
                "code" | "type" | "reason" | "status" | "error_code" | "quotaId" | "error",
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

fn signed(signs: &[(ModelErrorKind, &[&str])], text: &str) -> Option<ModelErrorKind> {
    let found = signs.iter().find(|(_, signs)| signs.iter().any(|sign| text.contains(sign)));
    found.map(|(kind, _)| *kind)
}

fn classify(status: Option<u16>, body: &Value) -> ModelError {
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
    let mut codes = String::new();
    add_codes(body, &mut codes);
    let code = error["code"].as_u64().or_else(|| error.text("code").parse().ok());
    let kind = match status.map(u64::from).or(code.filter(|code| (400..600).contains(code))) {
        Some(401 | 403) => Auth,
        Some(402) => Quota,
        Some(408) => Timeout,
        Some(429) => RateLimit,
        Some(409 | 500..) => Server,
        Some(_) => BadRequest,
        None if codes.contains("rate_limit") => RateLimit,
        None if codes.contains("invalid_") => BadRequest,
        None => Server,
    };
    let message = message(body, error);
    let words = message.as_deref().unwrap_or_default().to_lowercase();
    let kind = signed(&CODES, &codes).or_else(|| signed(&PHRASES, &words)).unwrap_or(kind);

    let mut failure = ModelError::new(kind, message.unwrap_or_else(|| error.to_string()));

    failure.0.retry_after = retry_delay(error);
    failure.0.request_id = body["request_id"].as_str().map(str::to_owned);
    failure
}

/// Google gives its hint in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|d| d["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

/// What a stop reason means. Only one that is known to be good counts as success.
pub(super) fn ending(reason: &str) -> Result<(), ModelError> {
    if GOOD_ENDINGS.iter().any(|good| good.eq_ignore_ascii_case(reason)) {
        return Ok(());
    }
    let word = reason.split(':').next().unwrap_or_default().to_lowercase();
    let is = |words| is_among(&word, words);
    Err(if is("length max_tokens max_output_tokens model_length") {
        length()
    } else if is("model_context_window_exceeded") {
        let why = format!("the reply ran into the end of the model's context window: {reason}");
        ModelError::new(ContextOverflow, why)
    } else if is("content_filter safety refusal sensitive recitation prohibited_content blocklist")
    {
        refusal(reason)
    } else if is("error abort network_error insufficient_system_resource") {
        ModelError::new(Server, format!("the reply ended in `{reason}`"))
    } else if is("malformed_function_call schema_enforcement_failed") {
        botched(reason)
    } else {
        ModelError::new(
            Other,
            format!("the reply may be incomplete: its stop reason is `{reason}`"),
        )
    })
}

pub(super) fn cut() -> ModelError {
    ModelError::new(Cut, "the response ended before the reply was complete")
}

pub(super) fn malformed(why: &str) -> ModelError {
    ModelError::new(Malformed, format!("the response is not what this API sends: {why}"))
}

/// The model botched a call and the API withheld it. Another try may go better.
pub(super) fn botched(reason: &str) -> ModelError {
    let mut error =
        ModelError::new(Malformed, format!("the model wrote an unusable reply: {reason}"));
    error.0.passing = true;
    error
}

pub(super) fn length() -> ModelError {
    let why = "the reply stopped at the cap on output tokens; raise `Model::max_output_tokens`";
    ModelError::new(Length, why)
}

pub(super) fn refusal(reason: &str) -> ModelError {
    ModelError::new(Refusal, format!("the model declined to answer: {reason}"))
}

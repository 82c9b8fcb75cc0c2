//! The ways in which a reply can be unusable, though the server reported no error.

use crate::models::ModelError;
use crate::models::ModelErrorKind::*;

/// The stop reasons of a complete reply, as the many servers spell them.
const GOOD_ENDINGS: &str = "stop tool_calls tool_call function_call function_calls tool_use \
    end_turn stop_sequence stop_word stop_token eos eos_token end end_of_turn end_of_text \
    endoftext eot complete completed finish finished done normal success";

/// What a stop reason means. Only one that is known to be good counts as success.
pub(super) fn ending(reason: &str) -> Result<(), ModelError> {
    if GOOD_ENDINGS.split(' ').any(|good| good.eq_ignore_ascii_case(reason)) {
        return Ok(());
    }
    let word = reason.split(':').next().unwrap_or_default().to_lowercase();
    let error = |kind, what: &str| ModelError::new(kind, format!("the reply {what}"));
    Err(match &*word {
        "length" | "max_tokens" | "max_output_tokens" | "model_length" => length(),
        "model_context_window_exceeded" => error(
            ContextOverflow,
            &format!("ran into the end of the model's context window: {reason}"),
        ),
        "content_filter" | "safety" | "refusal" | "sensitive" | "recitation"
        | "prohibited_content" | "blocklist" => refusal(reason),
        "error" | "abort" | "network_error" | "insufficient_system_resource" => {
            error(Server, &format!("ended in `{reason}`"))
        }
        "malformed_function_call" | "schema_enforcement_failed" => botched(reason),
        _ => error(Other, &format!("may be incomplete: its stop reason is `{reason}`")),
    })
}

pub(super) fn cut() -> ModelError {
    ModelError::new(Cut, "the response ended before the reply was complete")
}

/// A part of a stream could not be read, so some of the reply may be missing.
pub(crate) fn damaged(part: &str) -> ModelError {
    ModelError::new(Cut, format!("the stream is damaged; the server sent: {}", part.trim_end()))
}

pub(super) fn malformed(why: &str) -> ModelError {
    ModelError::new(Malformed, format!("the response is not what this API sends: {why}"))
}

/// The model botched a call and the API withheld it. Another try may go better.
pub(super) fn botched(reason: &str) -> ModelError {
    ModelError::new(Malformed, format!("the model wrote an unusable reply: {reason}"))
        .retryable(true)
}

pub(super) fn length() -> ModelError {
    let why = "the reply stopped at the cap on output tokens; raise `Model::max_output_tokens`";
    ModelError::new(Length, why)
}

pub(super) fn refusal(reason: &str) -> ModelError {
    ModelError::new(Refusal, format!("the model declined to answer: {reason}"))
}

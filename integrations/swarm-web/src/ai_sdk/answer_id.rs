//! The id of an assistant's message: `QUESTION-answer`, and then `QUESTION-answer-1` and so on each
//! time that it is replaced. So a request to regenerate says which answer its client had.

use crate::view::Transcript;

/// The id of the present answer to this message of the user's.
pub(super) fn of(question: &str, transcript: &Transcript) -> String {
    match transcript.earlier_answers(question) {
        0 => format!("{question}-answer"),
        number => format!("{question}-answer-{number}"),
    }
}

/// The id of the user's message, and the number of its answer.
pub(super) fn parse(id: &str) -> Option<(&str, usize)> {
    match id.rsplit_once("-answer")? {
        (question, "") => Some((question, 0)),
        (question, number) => Some((question, number.strip_prefix('-')?.parse().ok()?)),
    }
}

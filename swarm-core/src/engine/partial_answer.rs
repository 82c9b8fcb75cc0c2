//! A typed answer while the model is still writing it.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Event, EventKind};
use crate::history::{CallKind, MessageId};
use crate::tools::ANSWER_PARAMETER;

/// The longest escape in a JSON string: a surrogate pair, such as `\ud83d\ude00`.
const LONGEST_ESCAPE: usize = 12;

/// Collects the typed answers that agents are writing, from a turn's events.
///
/// What it gives has not been checked against the answer's bounds, and may yet be refused. The
/// accepted answer is [`Turn::output`](super::Turn::output).
#[derive(Clone, Debug, Default)]
pub struct PartialAnswer {
    /// The JSON so far of each unfinished reply's latest answer. Parallel steps interleave.
    written: HashMap<MessageId, String>,
}

impl PartialAnswer {
    /// Takes the next event. If that is a piece of a typed answer, gives the answer so far as a
    /// `T`.
    ///
    /// `T` is usually a twin of the answer's type whose fields have defaults, or a
    /// [`serde_json::Value`]. There is none while what is written does not fit it. Unfinished text
    /// is included, and an unfinished number is not.
    pub fn update<T: DeserializeOwned>(&mut self, event: &Event) -> Option<T> {
        let (message, is_answer) = (event.message_id?, event.call_kind == Some(CallKind::Answer));
        match &event.kind {
            EventKind::Arguments { text, .. } if is_answer => {
                let written = self.written.entry(message).or_default();
                written.push_str(text);
                return read(written);
            }
            EventKind::CallStarted { .. } if !is_answer => {}
            EventKind::CallStarted { .. }
            | EventKind::Restart
            | EventKind::MessageFinished { .. } => _ = self.written.remove(&message),
            _ => {}
        }
        None
    }
}

fn read<T: DeserializeOwned>(json: &str) -> Option<T> {
    let Prefix { whole, closers, in_text } = Prefix::of(json);
    let closed = |start: &str, quote: &str| {
        serde_json::from_str::<Value>(&[start, quote, &closers].concat()).ok()
    };
    // An answer that is no struct is the one argument of its call.
    let typed = |value: Value| {
        T::deserialize(&value).ok().or_else(|| T::deserialize(value.get(ANSWER_PARAMETER)?).ok())
    };
    let mut ends = (whole..=json.len()).rev().take(if in_text { LONGEST_ESCAPE } else { 0 });
    let with_text = ends.find_map(|end| closed(json.get(..end)?, "\""));
    // Half the name of a variant fits no enum, so the text is left out if it is in the way.
    with_text.and_then(typed).or_else(|| typed(closed(&json[..whole], "")?))
}

/// How to close JSON that stops short. Whether it is valid is left to the parser.
struct Prefix {
    /// The length up to the last finished value or opening bracket.
    whole: usize,
    /// The brackets that are missing at that point.
    closers: String,
    /// Whether it stops inside a string that is a value.
    in_text: bool,
}

impl Prefix {
    fn of(json: &str) -> Self {
        let (mut whole, mut open) = (0, Vec::new());
        let (mut in_string, mut is_escaped, mut is_key) = (false, false, false);
        for (at, byte) in json.bytes().enumerate() {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' if in_string => is_escaped = true,
                b'"' => {
                    if in_string && !is_key {
                        whole = at + 1;
                    }
                    in_string = !in_string;
                }
                _ if in_string => {}
                b'{' | b'[' => {
                    (whole, is_key) = (at + 1, byte == b'{');
                    open.push(if is_key { '}' } else { ']' });
                }
                b'}' | b']' => (whole, _) = (at + 1, open.pop()),
                b',' => (whole, is_key) = (at, open.last() == Some(&'}')),
                b':' => is_key = false,
                _ => {}
            }
        }
        Self { whole, closers: open.iter().rev().collect(), in_text: in_string && !is_key }
    }
}

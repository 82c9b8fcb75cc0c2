//! Reasoning and calls that a server left in the text, for want of a parser for its model.

use serde_json::Value;

use crate::models::wire::json::parse;
use crate::models::wire::value::{Fields, into_text};
use crate::models::{Request, ToolCall};

const THINK: &str = "<think>";
const THINK_END: &str = "</think>";
const CALL: &str = "<tool_call>";
const CALL_END: &str = "</tool_call>";

/// A reply's text, less a leading block of reasoning.
#[derive(Default)]
pub(super) struct Text {
    all: String,
    /// Where the answer starts, once past the reasoning.
    start: usize,
    /// How far the end of the reasoning has been looked for.
    searched: usize,
    released: bool,
}

impl Text {
    /// Adds to the text, and gives whatever can now be shown.
    pub fn push(&mut self, more: &str) -> &str {
        let before = self.all.len();
        self.all.push_str(more);
        if self.released {
            return &self.all[before..];
        }
        if self.start == 0 && self.all.trim_start().starts_with(THINK) {
            let Some(end) = self.all[self.searched..].find(THINK_END) else {
                let tail = self.all.len().saturating_sub(THINK_END.len());
                self.searched = self.all.floor_char_boundary(tail);
                return "";
            };
            self.start = self.searched + end + THINK_END.len();
        }
        if self.start > 0 {
            self.start = self.all.len() - self.all[self.start..].trim_start().len();
        }
        let answer = &self.all[self.start..];
        let opening = answer.trim_start();
        // Past this much blank space, looking again at each delta would take quadratic time.
        let undecided =
            answer.len() < 64 && (THINK.starts_with(opening) || CALL.starts_with(opening));
        self.released = !undecided && !opening.starts_with(CALL);
        if self.released { answer } else { "" }
    }

    /// `parsed` says that the server has given the reasoning apart.
    pub fn into_answer(mut self, parsed: bool) -> String {
        if self.all.is_empty() {
            return self.all;
        }
        if self.start == 0 && self.all.trim_start().starts_with(THINK) {
            return String::new();
        }
        // Some templates put the opening tag in the prompt. A tag in backticks is only quoted.
        if self.start == 0
            && !parsed
            && let Some((before, answer)) = self.all.split_once(THINK_END)
            && !before.contains(THINK)
            && !before.ends_with('`')
        {
            self.start = self.all.len() - answer.trim_start().len();
        }
        self.all.drain(..self.start);
        self.all
    }
}

/// The calls in `text`, if it is nothing else and each names a tool that was on offer.
pub(super) fn calls(text: &str, request: &Request<'_>) -> Option<Vec<ToolCall>> {
    let text = text.trim();
    if request.tools.is_empty() || !text.starts_with(['<', '{', '[']) {
        return None;
    }
    let mut calls = Vec::new();
    for block in text.strip_prefix(CALL).unwrap_or(text).split(CALL) {
        let block = block.trim_end();
        let written = match parse(block.strip_suffix(CALL_END).unwrap_or(block)) {
            Ok(Value::Array(several)) => several,
            one => vec![one.ok()?],
        };
        for mut call in written {
            let name = into_text(call.remove("name"));
            let arguments = call.get("arguments").or(call.get("parameters"))?.clone();
            // A definition, quoted in an answer, has a description as well.
            if call.as_object()?.len() > 1 || !request.tools.iter().any(|t| t.name() == name) {
                return None;
            }
            calls.push(ToolCall { id: String::new(), name, arguments: into_text(arguments) });
        }
    }
    (!calls.is_empty()).then_some(calls)
}

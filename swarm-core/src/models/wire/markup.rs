//! Reasoning and calls that a server left in the text, having no parser for its model's tags.
//!
//! Tags count only at the very start of a reply. Anywhere else they may be what the answer is about.

use serde_json::Value;

use super::Draft;
use super::json::parse;
use super::value::{Fields, into_text};
use crate::models::{Request, ToolCall};

const THINK: &str = "<think>";
const THINK_END: &str = "</think>";
const CALL: &str = "<tool_call>";
const CALL_END: &str = "</tool_call>";

/// A reply's text as it arrives.
#[derive(Default)]
pub(super) struct Text {
    all: String,
    /// Where the answer starts, once past the reasoning.
    start: usize,
    /// How far the end of the reasoning has been looked for.
    searched: usize,
    /// How much of the reasoning has been shown, once it is known to be reasoning.
    shown: Option<usize>,
    /// Whether the text is known to be an answer, so that more of it can be shown at once.
    released: bool,
}

impl Text {
    /// Adds to the text, and shows whatever can now be shown.
    pub fn push(&mut self, more: &str, draft: &mut Draft<'_>) {
        let searched = (!self.released && self.start == 0).then_some(self.searched);
        let answer = self.extend(more).len();
        if let Some(before) = searched.filter(|before| self.searched > *before || self.start > 0) {
            self.show_reasoning(before, draft);
        }
        draft.show(&self.all[self.all.len() - answer..]);
    }

    /// A block with a line break is reasoning, whatever follows it. See [`split_reasoning`].
    fn show_reasoning(&mut self, before: usize, draft: &mut Draft<'_>) {
        if self.shown.is_none()
            && (self.start > 0 || self.all[before..self.searched].contains('\n'))
        {
            let start = self.all.find(THINK).unwrap_or_default() + THINK.len();
            let is_block = self.all.get(start..self.searched).is_some_and(|it| it.contains('\n'));
            self.shown = (is_block || self.start > 0).then_some(start);
        }
        if let Some(shown) = &mut self.shown {
            let from = std::mem::replace(shown, self.searched);
            draft.show_reasoning(THINK, 0, self.all.get(from..self.searched).unwrap_or_default());
        }
    }

    /// Adds to the text, and gives its end as far as that is new and known to be the answer.
    fn extend(&mut self, more: &str) -> &str {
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
            self.searched += end;
            let after = self.searched + THINK_END.len();
            if after == self.all.len() {
                return "";
            }
            if split_reasoning(&self.all).is_none() {
                self.released = true;
                return &self.all;
            }
            self.start = after;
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

    /// Puts the text in the reply, once that has the calls which the server parsed.
    pub fn finish(mut self, draft: &mut Draft<'_>) {
        if let Some((reasoning, answer)) = split_reasoning(&self.all) {
            let parsed = draft.reply.reasoning.as_deref();
            // Some servers give the reasoning both apart and in the text. If they differ, the
            // server has taken the reasoning out already, and this block is part of the answer.
            if parsed.is_none_or(|parsed| [parsed, ""].contains(&reasoning.trim())) {
                if parsed.is_none() {
                    draft.add_reasoning(reasoning);
                }
                self.all.drain(..self.all.len() - answer.len());
            }
        }
        match draft.reply.calls.is_empty().then(|| calls(&self.all, draft.request)).flatten() {
            Some(calls) => draft.reply.calls = calls,
            None => draft.reply.text = self.all,
        }
    }
}

/// The reasoning and the answer, if the text starts with a closed block of reasoning.
fn split_reasoning(text: &str) -> Option<(&str, &str)> {
    let (reasoning, answer) = text.trim_start().strip_prefix(THINK)?.split_once(THINK_END)?;
    // As in "<think>...</think> is the form".
    let is_a_sentence = !reasoning.contains('\n') && answer.starts_with([' ', ',', '.', ':', ';']);
    (!is_a_sentence).then(|| (reasoning, answer.trim_start()))
}

/// The calls in `text`, if it is nothing but tagged calls of tools that were on offer. JSON without
/// the tag is an answer, since the user may have asked for just that.
fn calls(text: &str, request: &Request<'_>) -> Option<Vec<ToolCall>> {
    let tagged = text.trim().strip_prefix(CALL)?;
    let mut calls = Vec::new();
    for block in tagged.split(CALL) {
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

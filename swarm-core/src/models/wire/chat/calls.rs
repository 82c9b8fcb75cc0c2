//! Whole calls from streamed fragments, which servers label in many ways.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::models::wire::draft::{add_part, into_text};
use crate::models::{ModelError, ToolCall};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct WireCall {
    pub index: Option<i64>,
    pub id: Value,
    pub function: Option<Function>,
    pub extra_content: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Function {
    name: Option<String>,
    /// JSON text, or from some servers the object itself.
    arguments: Value,
}

/// A call, or a part of one.
pub(super) struct Fragment {
    index: Option<i64>,
    pub call: ToolCall,
    pub extra_content: Option<Box<Value>>,
    /// Where the first piece of the arguments ends, and where the last one starts.
    first_end: usize,
    last_start: usize,
}

impl From<WireCall> for Fragment {
    fn from(WireCall { index, id, function, extra_content }: WireCall) -> Self {
        let Function { name, arguments } = function.unwrap_or_default();
        let (id, name, arguments) = (into_text(id), name.unwrap_or_default(), into_text(arguments));
        let (first_end, call) = (arguments.len(), ToolCall { id, name, arguments });
        Self { index, call, extra_content, first_end, last_start: 0 }
    }
}

fn is_object(text: &str) -> bool {
    let text = text.trim();
    text.starts_with('{') && text.ends_with('}') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

impl Fragment {
    pub fn size(&self) -> usize {
        self.call.id.len() + self.call.name.len() + self.call.arguments.len()
    }

    /// Whether `next` is another call, though nothing in its index says so.
    fn is_followed_by(&self, next: &ToolCall) -> bool {
        let this = &self.call;
        if this.name.is_empty() || next.name.is_empty() {
            return false;
        }
        let new_id = !next.id.is_empty() && !this.id.is_empty() && next.id != this.id;
        if next.name != this.name {
            // Or else it is the rest of a name that came in pieces.
            return new_id || !this.arguments.is_empty();
        }
        if new_id {
            // Some servers make up an id for each fragment.
            return this.arguments.is_empty() && next.arguments.is_empty()
                || self.index.is_none()
                || is_object(&this.arguments);
        }
        let repeats = !this.id.is_empty() && [&next.arguments, "{}"].contains(&&*this.arguments);
        !repeats && next.arguments.starts_with('{') && is_object(&this.arguments)
    }

    fn extend(&mut self, next: Self) {
        let (this, ToolCall { id, name, arguments }) = (&mut self.call, next.call);
        if this.id.is_empty() {
            this.id = id;
        }
        if name.starts_with(&this.name) {
            this.name = name;
        } else {
            this.name.push_str(&name);
        }
        let is_filler = arguments.is_empty() || arguments == "{}" && is_object(&this.arguments);
        if !is_filler {
            self.last_start = this.arguments.len();
            this.arguments.push_str(&arguments);
            if self.first_end == 0 {
                self.first_end = arguments.len();
            }
        }
        self.extra_content = self.extra_content.take().or(next.extra_content);
    }

    /// Keeps only the last piece, where the server sent the arguments again from their start, or
    /// sent `{}` ahead of them.
    fn settle(&mut self) {
        let arguments = &mut self.call.arguments;
        if self.last_start == 0 || is_object(arguments) {
            return;
        }
        let (first, last) = (&arguments[..self.first_end], &arguments[self.last_start..]);
        if last.starts_with(first) && is_object(last) {
            arguments.drain(..self.last_start);
        } else if first == "{}" {
            arguments.drain(..self.first_end);
        }
    }
}

/// Adds a streamed fragment to the call that it continues, or starts a call with it.
pub(super) fn absorb(calls: &mut Vec<Fragment>, next: Fragment) -> Result<(), ModelError> {
    let same_id = |open: &Fragment| !next.call.id.is_empty() && open.call.id == next.call.id;
    let same_index = |open: &Fragment| next.index.is_some() && open.index == next.index;
    let mut position = (calls.iter().rposition(|open| same_id(open) && same_index(open)))
        .or_else(|| calls.iter().rposition(same_index));
    if position.is_none() && (next.index.is_none() || next.call.name.is_empty()) {
        let latest = calls.len().checked_sub(1).filter(|&latest| {
            let starts_afresh = next.index.is_some() && is_object(&calls[latest].call.arguments);
            next.call.id.is_empty() && !starts_afresh
        });
        position = calls.iter().rposition(same_id).or(latest);
    }
    match position.map(|position| &mut calls[position]) {
        Some(open) if !open.is_followed_by(&next.call) => open.extend(next),
        _ => add_part(calls, next)?,
    }
    Ok(())
}

/// Completes streamed calls, and drops those that are blank or were sent twice under one id.
pub(super) fn settle(calls: &mut Vec<Fragment>) {
    for mut next in std::mem::take(calls) {
        next.settle();
        let repeated = !next.call.id.is_empty() && calls.iter().any(|kept| kept.call == next.call);
        if !repeated && next.call != ToolCall::default() {
            calls.push(next);
        }
    }
}

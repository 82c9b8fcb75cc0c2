//! Whole calls from streamed fragments, which servers label in many ways.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::json::Json;
use crate::models::wire::draft::{Draft, add_part};
use crate::models::{ModelError, ToolCall};

/// A call, or a part of one.
pub(super) struct Fragment {
    index: Option<i64>,
    pub call: ToolCall,
    pub extra_content: Option<Box<Value>>,
    /// Where the first piece of the arguments ends, and where the last one starts.
    first_end: usize,
    last_start: usize,
    /// How much of the arguments has been shown.
    shown: usize,
}

fn is_object(text: &str) -> bool {
    let text = text.trim();
    text.starts_with('{') && text.ends_with('}') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

impl Fragment {
    /// Reads an item of `tool_calls`.
    pub fn of_call(call: Json<'_>) -> Result<Self, ModelError> {
        let [index, id, function, extra] =
            call.fields(&["index", "id", "function", "extra_content"])?;
        let mut fragment = Self::of_function(function)?;
        fragment.index = index.0.as_i64();
        fragment.call.id = id.text().into();
        if !extra.is_null() {
            fragment.extra_content = Some(Box::new(extra.to_value()));
        }
        Ok(fragment)
    }

    /// The arguments are JSON text, or from some servers the object itself.
    pub fn of_function(function: Json<'_>) -> Result<Self, ModelError> {
        let [name, arguments] = function.fields(&["name", "arguments"])?;
        let (name, arguments) = (name.text().into(), arguments.text().into_owned());
        let (first_end, call) = (arguments.len(), ToolCall { id: String::new(), name, arguments });
        Ok(Self { index: None, call, extra_content: None, first_end, last_start: 0, shown: 0 })
    }

    pub fn size(&self) -> usize {
        self.call.id.len() + self.call.name.len() + self.call.arguments.len()
    }

    /// Shows what is new. A name can come in pieces, so the call starts with its arguments.
    pub fn show(&mut self, index: usize, draft: &Draft<'_>) {
        let ToolCall { id, name, arguments } = &self.call;
        // `{}` may be a filler ahead of the real arguments.
        if name.is_empty() || matches!(&**arguments, "" | "{}") && self.shown == 0 {
            return;
        }
        if self.shown == 0 {
            draft.show_call(index, id, name);
        }
        draft.show_arguments(index, &arguments[self.shown..]);
        self.shown = arguments.len();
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

/// Adds a streamed fragment to the call that it continues, or starts a call with it. Gives
/// the position of that call.
pub(super) fn absorb(calls: &mut Vec<Fragment>, next: Fragment) -> Result<usize, ModelError> {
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
    match position.filter(|position| !calls[*position].is_followed_by(&next.call)) {
        Some(position) => {
            calls[position].extend(next);
            Ok(position)
        }
        None => add_part(calls, next).map(|()| calls.len() - 1),
    }
}

/// Completes streamed calls, and drops those that are blank or were sent twice under one id.
pub(super) fn settle(calls: &mut Vec<Fragment>) {
    calls.iter_mut().for_each(Fragment::settle);
    for index in (0..calls.len()).rev() {
        let Fragment { call, .. } = &calls[index];
        let is_repeat = !call.id.is_empty() && calls[..index].iter().any(|it| it.call == *call);
        if is_repeat || calls[index].size() == 0 {
            calls.remove(index);
        }
    }
}

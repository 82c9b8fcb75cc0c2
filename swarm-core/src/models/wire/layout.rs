//! Where a reply's reasoning and signatures sat among its text and calls.
//!
//! The history keeps the text and the calls. A layout, saved as the reply's provider state, keeps
//! the rest and the order, so that the reply goes back to its issuer as it came.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Draft;
use crate::history::Call;
use crate::models::view::is_blank;
use crate::models::{Step, ToolCall};

/// The API's own fields on a text or a call, such as a signature.
pub(super) type Marks = Map<String, Value>;

pub(super) const PARAGRAPH_BREAK: &str = "\n\n";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Layout(Vec<Slot>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Slot {
    Opaque(Value),
    Text {
        bytes: usize,
        marks: Marks,
    },
    /// A [`PARAGRAPH_BREAK`] that was put between two messages.
    Break,
    Call {
        marks: Marks,
    },
}

pub(super) enum Piece<'a> {
    Opaque(Value),
    Text(&'a str, Marks),
    Call(&'a Call, Marks),
}

/// Those of the named fields that `part` has.
pub(super) fn marks(part: &Value, names: &[&str]) -> Marks {
    let present = names.iter().filter(|name| !part[name].is_null());
    present.map(|name| ((*name).to_owned(), part[name].clone())).collect()
}

pub(super) fn marked(mut part: Value, marks: Marks) -> Value {
    if let Some(fields) = part.as_object_mut() {
        fields.extend(marks);
    }
    part
}

impl Layout {
    pub fn opaque(&mut self, part: Value) {
        self.0.push(Slot::Opaque(part));
    }

    pub fn text(&mut self, draft: &mut Draft<'_>, text: &str, marks: Marks) {
        draft.reply.text.push_str(text);
        if !text.is_empty() || !marks.is_empty() {
            self.0.push(Slot::Text { bytes: text.len(), marks });
        }
    }

    /// Adds text that is a message of its own, as a new paragraph.
    pub fn message(&mut self, draft: &mut Draft<'_>, text: &str, marks: Marks) {
        if !is_blank(text) && !is_blank(&draft.reply.text) {
            draft.reply.text.push_str(PARAGRAPH_BREAK);
            self.0.push(Slot::Break);
        }
        self.text(draft, text, marks);
    }

    pub fn call(&mut self, draft: &mut Draft<'_>, call: ToolCall, marks: Marks) {
        draft.reply.calls.push(call);
        self.0.push(Slot::Call { marks });
    }

    /// Puts the layout in the reply, if it holds anything that the history does not.
    pub fn save(mut self, draft: &mut Draft<'_>) {
        // A conversation does not keep text that is only blank space.
        if is_blank(&draft.reply.text) {
            for slot in &mut self.0 {
                if let Slot::Text { bytes, .. } = slot {
                    *bytes = 0;
                }
            }
        }
        let matters = self.0.iter().any(|slot| match slot {
            Slot::Opaque(_) => true,
            Slot::Break => false,
            Slot::Text { marks, .. } | Slot::Call { marks } => !marks.is_empty(),
        });
        if matters && let Ok(data) = serde_json::to_string(&self) {
            draft.set_state(data);
        }
    }

    /// The step as it came, or its text and calls alone if `state` is absent or no longer fits.
    pub fn pieces<'a>(step: &Step<'a>, state: Option<&str>) -> Vec<Piece<'a>> {
        let layout = state.and_then(|state| serde_json::from_str::<Self>(state).ok());
        layout.and_then(|layout| layout.fill(step)).unwrap_or_else(|| {
            let calls = step.calls().iter().map(|call| Piece::Call(call, Marks::new()));
            [Piece::Text(step.text(), Marks::new())].into_iter().chain(calls).collect()
        })
    }

    fn fill<'a>(self, step: &Step<'a>) -> Option<Vec<Piece<'a>>> {
        let (mut text, mut calls) = (step.text(), step.calls().iter());
        let mut pieces = Vec::new();
        for slot in self.0 {
            pieces.push(match slot {
                Slot::Opaque(part) => Piece::Opaque(part),
                Slot::Break => {
                    text = text.strip_prefix(PARAGRAPH_BREAK)?;
                    continue;
                }
                Slot::Call { marks } => Piece::Call(calls.next()?, marks),
                Slot::Text { bytes, marks } => {
                    let (piece, rest) = text.split_at_checked(bytes)?;
                    text = rest;
                    Piece::Text(piece, marks)
                }
            });
        }
        // Reasoning that leads to nothing is refused.
        while matches!(pieces.last(), Some(Piece::Opaque(_))) {
            pieces.pop();
        }
        (is_blank(text) && calls.next().is_none()).then_some(pieces)
    }
}

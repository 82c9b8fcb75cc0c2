//! Makes sure that a streaming caller ends up with exactly the reply.
//!
//! Only this layer knows what the caller has been shown. Those inside it emit
//! [`Delta::Restart`] before each new attempt, and it passes on only those that take something back.

use std::iter::once;
use std::sync::Mutex;

use crate::lock;
use crate::models::{Delta, Reply, ToolCall};

pub(crate) struct Delivery<'a> {
    caller: &'a (dyn Fn(Delta<'_>) + Send + Sync),
    shown: Mutex<Shown>,
}

/// What a caller has been shown since the last restart.
#[derive(Default, PartialEq)]
struct Shown {
    reasoning: String,
    text: String,
    calls: Vec<ToolCall>,
}

impl<'a> Delivery<'a> {
    pub fn to(caller: &'a (dyn Fn(Delta<'_>) + Send + Sync)) -> Self {
        let shown = Shown { text: String::with_capacity(256), ..Shown::default() };
        Self { caller, shown: Mutex::new(shown) }
    }

    /// Passes a delta on, unless it would change nothing or is out of order.
    pub fn relay(&self, delta: Delta<'_>) {
        if !delta.is_empty() && lock(&self.shown).add(delta) {
            (self.caller)(delta);
        }
    }

    /// Sends the rest of the reply, or all of it again if the deltas so far were not its start.
    pub fn complete(&self, reply: &Reply) {
        if lock(&self.shown).is_all_of(reply) {
            return;
        }
        let rest = lock(&self.shown).rest_of(reply);
        let rest = rest.unwrap_or_else(|| once(Delta::Restart).chain(reply.deltas()).collect());
        rest.into_iter().for_each(|delta| self.relay(delta));
    }
}

impl Shown {
    /// Whether the delta was taken.
    fn add(&mut self, delta: Delta<'_>) -> bool {
        match delta {
            Delta::Text(text) => self.text.push_str(text),
            Delta::Reasoning(text) if self.reasoning.is_empty() && text.trim().is_empty() => {
                return false;
            }
            Delta::Reasoning(text) => self.reasoning.push_str(text),
            Delta::Call { index, id, name } if index == self.calls.len() => {
                self.calls.push(ToolCall::new(id, name, ""));
            }
            Delta::Arguments { index, text } if index < self.calls.len() => {
                self.calls[index].arguments.push_str(text);
            }
            Delta::Call { .. } | Delta::Arguments { .. } => return false,
            Delta::Restart => return std::mem::take(self) != Self::default(),
        }
        true
    }

    fn is_all_of(&self, reply: &Reply) -> bool {
        reply.reasoning.as_deref().unwrap_or_default() == self.reasoning
            && (&reply.text, &reply.calls) == (&self.text, &self.calls)
    }

    /// What is missing of the reply, or `None` if something was shown that it does not have.
    fn rest_of<'r>(&self, reply: &'r Reply) -> Option<Vec<Delta<'r>>> {
        let reasoning = reply.reasoning.as_deref().unwrap_or_default();
        let reasoning = Delta::Reasoning(after_words(reasoning, &self.reasoning)?);
        let text = Delta::Text(reply.text.strip_prefix(&self.text)?);
        let mut rest = vec![reasoning, text];
        for (index, ToolCall { id, name, arguments }) in reply.calls.iter().enumerate() {
            let text = match self.calls.get(index) {
                Some(shown) if shown.name == *name && [id.as_str(), ""].contains(&&*shown.id) => {
                    arguments.strip_prefix(&shown.arguments)?
                }
                Some(_) => return None,
                None => {
                    rest.push(Delta::Call { index, id, name });
                    arguments
                }
            };
            rest.push(Delta::Arguments { index, text });
        }
        (self.calls.len() <= reply.calls.len()).then_some(rest)
    }
}

/// Like `strip_prefix`, whatever the blank space. A reply's paragraphs of reasoning are trimmed.
fn after_words<'a>(whole: &'a str, start: &str) -> Option<&'a str> {
    let mut letters = start.chars().filter(|letter| !letter.is_whitespace());
    letters.try_fold(whole, |rest, letter| rest.trim_start().strip_prefix(letter))
}

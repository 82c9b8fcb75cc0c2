//! The history as one agent sees it, in an order of roles that every API accepts.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use super::Request;
use crate::history::{Call, Image, Message, ProviderState, Role, USER};

static BEGIN: LazyLock<Arc<Message>> = LazyLock::new(|| prompt("Begin."));
static CONTINUE: LazyLock<Arc<Message>> = LazyLock::new(|| prompt("Continue."));

fn prompt(text: &str) -> Arc<Message> {
    Arc::new(Message::new(Role::User, USER, text))
}

/// One side's part in a request. See [`Request::entries`].
#[derive(Clone, Debug)]
pub enum Entry<'a> {
    /// One message in the user role, made of one input or several.
    User(Vec<Input<'a>>),
    /// One message in the assistant role, and then the results of its calls.
    Assistant(Step<'a>),
}

/// Something that the speaker reads, and did not write.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    pub(super) message: &'a Arc<Message>,
    pub(super) attributed: bool,
}

impl<'a> Input<'a> {
    /// The text, headed by its author where that is in doubt. Blank only beside images.
    pub fn text(&self) -> Cow<'a, str> {
        let Message { role, author, text, images, .. } = &**self.message;
        let text = if is_blank(text) && images.is_empty() { "(empty message)" } else { text };
        match role {
            _ if !self.attributed => text.into(),
            Role::User => format!("[The user wrote]\n{text}").into(),
            Role::Agent => format!("[The agent {author} wrote]\n{text}").into(),
            Role::Person => format!("[The person {author} wrote]\n{text}").into(),
            Role::Notice => format!("[The application wrote]\n{text}").into(),
        }
    }

    /// The images that came with it.
    pub fn images(&self) -> &'a [Image] {
        &self.message.images
    }
}

/// A reply of the speaker's own, or the calls of another agent.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub(super) message: &'a Arc<Message>,
    pub(super) own: bool,
}

impl<'a> Step<'a> {
    /// What the speaker said. Blank only beside calls.
    pub fn text(&self) -> &'a str {
        if self.own { &self.message.text } else { "" }
    }

    /// The calls, each with its result.
    pub fn calls(&self) -> &'a [Call] {
        &self.message.calls
    }

    /// The data of the reply's [`ProviderState`], if `origin` issued it.
    pub fn state(&self, origin: &str) -> Option<&'a str> {
        let state: &ProviderState = self.message.provider_state.as_deref()?;
        (state.origin == origin).then_some(&state.data)
    }
}

impl Request<'_> {
    /// The messages as the speaker sees them, for a provider to encode.
    ///
    /// What others wrote is attributed input, and everyone's calls stay structured. The list
    /// starts with the user, and ends with the user or with results. No two user entries are
    /// adjacent, and an answer is always followed by one: a one-word prompt fills any gap.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::with_capacity(self.messages.len() + 1);
        for message in self.messages.iter() {
            let own = message.role == Role::Agent && message.author == self.agent;
            let speaks = !is_blank(&message.text);
            if message.role == Role::User || !own && (speaks || !message.images.is_empty()) {
                add_input(&mut entries, message);
            }
            if own && speaks || !message.calls.is_empty() {
                prompt_if_needed(&mut entries);
                entries.push(Entry::Assistant(Step { message, own }));
            }
        }
        prompt_if_needed(&mut entries);
        entries
    }
}

fn add_input<'a>(entries: &mut Vec<Entry<'a>>, message: &'a Arc<Message>) {
    let attributed = message.role != Role::User;
    if let Some(Entry::User(inputs)) = entries.last_mut() {
        let follows_another = inputs.last().is_some_and(|input| input.attributed);
        inputs.push(Input { message, attributed: attributed || follows_another });
    } else {
        entries.push(Entry::User(vec![Input { message, attributed }]));
    }
}

#[inline]
fn prompt_if_needed(entries: &mut Vec<Entry<'_>>) {
    match entries.last() {
        None => add_input(entries, &BEGIN),
        Some(Entry::Assistant(step)) if step.calls().is_empty() => add_input(entries, &CONTINUE),
        Some(_) => {}
    }
}

pub(super) fn is_blank(text: &str) -> bool {
    text.chars().all(char::is_whitespace)
}

//! The history as one agent sees it, in an order of roles that every API accepts.
//!
//! A model takes all that is in the assistant role for its own work. Shown a colleague's handoff
//! there, it reports the transfer instead of serving the user. So that role holds the speaker's own
//! replies alone, and what anyone else said or did is input under its author's name.
//! `docs/reference/prompts.md` has the measurements behind each wording.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value};

use super::Request;
use super::files::with_files;
use crate::history::{
    Call, CallKind, CallStatus, Image, Message, ProviderState, Role, USER, escape_headings, quote,
};

/// How each heading in a request starts.
pub(super) const HEADINGS: [&str; 8] = [
    "Attached file",
    "The user",
    "The agent",
    "The person",
    "The application",
    "The conversation",
    "Its result",
    "Its error",
];

static BEGIN: LazyLock<Arc<Message>> = LazyLock::new(|| prompt("Begin."));
static CONTINUE: LazyLock<Arc<Message>> = LazyLock::new(|| prompt("Continue."));
static HANDED_BACK: LazyLock<Arc<Message>> =
    LazyLock::new(|| prompt("[The conversation is back with you]"));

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
    ///
    /// It holds the content of text files. For another agent's reply, it also tells of that agent's
    /// calls and notes.
    pub fn text(&self) -> Cow<'a, str> {
        let Message { role, text, images, files, .. } = &**self.message;
        let is_empty = is_blank(text) && images.is_empty() && files.is_empty();
        let text = if is_empty { "(empty message)" } else { text };
        let escaped = || with_files(escape_headings(text, HEADINGS), files);
        match role {
            Role::User if Arc::ptr_eq(self.message, &HANDED_BACK) => text.into(),
            Role::User if self.attributed => format!("[The user wrote]\n{}", escaped()).into(),
            Role::User => escaped(),
            Role::Agent => report("agent", self.message).into(),
            Role::Person => report("person", self.message).into(),
            Role::Notice if !self.message.calls.is_empty() => {
                let mut notice = "[The application wrote]".to_owned();
                quote(&mut notice, "This call no longer waits. Tell the user how it ended.");
                format!("{notice}\n\n{}", report("agent", self.message)).into()
            }
            Role::Notice => {
                let mut notice = "[The application wrote]".to_owned();
                quote(&mut notice, text);
                notice.into()
            }
        }
    }

    /// Those of its [`files`](Self::files) that were attached as an [`Image`].
    pub fn images(&self) -> &'a [Image] {
        &self.message.images
    }
}

/// A reply of the speaker's own.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub(super) message: &'a Arc<Message>,
}

impl<'a> Step<'a> {
    /// What the speaker said. Blank only beside calls.
    pub fn text(&self) -> &'a str {
        &self.message.text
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
    /// The assistant's entries are the speaker's own replies. What others wrote, called and noted
    /// is attributed input. The list starts with the user, and ends with the user or with results.
    /// No two user entries are adjacent, and an answer or a handoff is always followed by one: a
    /// short prompt fills any gap.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::with_capacity(self.messages.len() + 1);
        for message in in_reading_order(&self.messages) {
            if message.role != Role::Agent || message.author != self.agent {
                if message.role == Role::User || has_news(message) {
                    add_input(&mut entries, message);
                }
            } else if !message.calls.is_empty() || !is_blank(&message.text) {
                prompt_if_needed(&mut entries);
                entries.push(Entry::Assistant(Step { message }));
            }
        }
        prompt_if_needed(&mut entries);
        entries
    }
}

/// Calls that outlasted a rewind follow the message which replaces the one that led to them. A model
/// that reads them before it takes it for a new request, and makes them again.
fn in_reading_order(messages: &[Arc<Message>]) -> impl Iterator<Item = &Arc<Message>> {
    messages.split_inclusive(|message| !message.outlasted_rewind).flat_map(|run| {
        let ends_with_user = run.last().is_some_and(|last| last.role == Role::User);
        let (stayed, replacement) = run.split_at(run.len() - usize::from(ends_with_user));
        replacement.iter().chain(stayed)
    })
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

/// Runs before each of the speaker's replies and not only at the end, so that a prompt which was
/// sent once keeps its place in later requests.
#[inline]
fn prompt_if_needed(entries: &mut Vec<Entry<'_>>) {
    let hands_off = |call: &Call| call.kind == CallKind::Handoff && call.status == CallStatus::Ok;
    let prompt = match entries.last() {
        None => &BEGIN,
        Some(Entry::Assistant(step)) if step.calls().is_empty() => &CONTINUE,
        Some(Entry::Assistant(step)) if step.calls().iter().any(hands_off) => &HANDED_BACK,
        Some(_) => return,
    };
    add_input(entries, prompt);
}

/// What others are told of a call.
enum Deed<'a> {
    Note(&'a str),
    Answer(&'a str),
    Call(&'a Call),
}

impl<'a> Deed<'a> {
    /// A handoff leaves only its note, as hooks let it through. Its payload is for the receiver's
    /// instructions.
    fn of(call: &'a Call) -> Option<Self> {
        match call.kind {
            CallKind::Handoff => call.note.as_deref().filter(|it| !is_blank(it)).map(Self::Note),
            CallKind::Answer if call.status.is_error() => None,
            CallKind::Answer => Some(Self::Answer(&call.arguments)),
            CallKind::Tool | CallKind::Flow => Some(Self::Call(call)),
        }
    }
}

fn has_news(message: &Message) -> bool {
    !is_blank(&message.text)
        || message.attachments().next().is_some()
        || message.calls.iter().any(|call| Deed::of(call).is_some())
}

/// What the author of the message said and did, each quoted under a heading.
fn report(kind: &str, Message { author, text, images, files, calls, .. }: &Message) -> String {
    let size = |call: &Call| 128 + call.arguments.len() + call.result.len();
    let mut report = String::with_capacity(64 + text.len() + calls.iter().map(size).sum::<usize>());
    // A person's name is free text, and stands outside the quotation.
    let author = author.replace(|it: char| matches!(it, '[' | ']') || it.is_whitespace(), " ");
    let add = |report: &mut String, deed: &str, text: &str| {
        let gap = if report.is_empty() { "" } else { "\n\n" };
        report.extend([gap, "[The ", kind, " ", &author, " ", deed, "]"]);
        quote(report, text);
    };
    if !is_blank(text) || !images.is_empty() || !files.is_empty() {
        add(&mut report, "wrote", &with_files(text, files));
    }
    for deed in calls.iter().filter_map(Deed::of) {
        match deed {
            Deed::Note(note) => add(&mut report, "left a note", note),
            Deed::Answer(json) => add(&mut report, "answered", &fields(json)),
            Deed::Call(call @ Call { name, arguments, status, .. }) => {
                // A model can invent any name, and this one stands outside the quotation.
                let is_word = |it: &char| it.is_ascii_alphanumeric() || matches!(it, '_' | '-');
                let name: String = name.chars().take_while(is_word).take(64).collect();
                add(&mut report, &format!("used the tool {name}"), &fields(arguments));
                report += if status.is_error() { "\n[Its error]" } else { "\n[Its result]" };
                quote(&mut report, &call.result_text());
            }
        }
    }
    report
}

/// A line for each argument. A small model that reads them as JSON writes its next call as text.
fn fields(arguments: &str) -> String {
    let fields: Map<String, Value> = serde_json::from_str(arguments).unwrap_or_default();
    let mut lines = String::with_capacity(arguments.len());
    for (name, value) in &fields {
        let text = value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed);
        lines.extend([name, ": ", &text, "\n"]);
    }
    lines
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.chars().all(char::is_whitespace)
}

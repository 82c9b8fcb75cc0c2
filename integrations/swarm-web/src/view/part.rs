//! The pieces of a transcript, and the one place that decides how much of a call is shown.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use swarm_core::history::{self, CallKind, CallStatus, Transfer, Verdict};
use swarm_core::{File, Message, PendingCall, StepPath};

use crate::policy::Viewer;

#[derive(PartialEq)]
pub(crate) struct Part {
    /// Unique in its transcript, and the same whether it is made from an event or from the store.
    pub id: Arc<str>,
    pub content: Content,
}

#[derive(PartialEq)]
pub(crate) enum Content {
    User {
        id: String,
        text: String,
        files: Vec<File>,
    },
    /// Somebody begins to speak. The part has the id of their message.
    Reply {
        author: String,
    },
    Reasoning(Words),
    Text(Words),
    Call(Box<Call>),
    Handoff {
        from: String,
        to: String,
    },
    Step(Step),
}

#[derive(PartialEq)]
pub(crate) struct Words {
    /// The id of their `Reply`.
    pub message: String,
    pub text: String,
    pub is_whole: bool,
}

#[derive(PartialEq, Serialize)]
pub(crate) struct Step {
    pub name: String,
    pub path: String,
    /// One of `running`, `waiting`, `done` and `failed`.
    pub status: &'static str,
}

#[derive(PartialEq)]
pub(crate) struct Call {
    pub id: String,
    pub message: String,
    pub name: String,
    /// The text of a JSON object, or `None` if the caller may not see it.
    pub arguments: Option<String>,
    pub state: CallState,
}

#[derive(Clone, PartialEq)]
pub(crate) enum CallState {
    Writing,
    Running,
    /// It waits for somebody else, or for its turn to be carried on.
    Waiting,
    /// It waits for the caller, who decides it by this id.
    Asked {
        id: String,
        is_external: bool,
        is_deferred: bool,
    },
    /// It has its result, or is deferred to somebody else.
    Ended(Arc<Ending>),
}

#[derive(PartialEq)]
pub(crate) struct Ending {
    pub status: CallStatus,
    /// `None` if the caller may not see it.
    pub result: Option<String>,
    pub files: Vec<File>,
}

/// A client keeps the id that it gave its own message.
pub(crate) fn id_of(message: &Message) -> String {
    message.client_id.as_deref().map_or_else(|| message.id.to_string(), str::to_owned)
}

pub(crate) fn is_known_as(message: &Message, id: &str) -> bool {
    id_of(message) == id
}

impl Part {
    fn new(id: String, content: Content) -> Self {
        Self { id: id.into(), content }
    }

    pub(super) fn user(message: &Message) -> Self {
        let (text, files) = (message.text.clone(), message.attachments().collect());
        Self::new(message.id.to_string(), Content::User { id: id_of(message), text, files })
    }

    pub(super) fn reply(message: &str, author: &str) -> Self {
        Self::new(message.into(), Content::Reply { author: author.into() })
    }

    pub(super) fn text(message: &str, text: &str, is_whole: bool) -> Self {
        let words = Words { message: message.into(), text: text.into(), is_whole };
        Self::new(format!("{message}-text"), Content::Text(words))
    }

    pub(super) fn reasoning(message: &str, text: &str, is_whole: bool) -> Self {
        let words = Words { message: message.into(), text: text.into(), is_whole };
        Self::new(format!("{message}-reasoning"), Content::Reasoning(words))
    }

    pub(super) fn call(call: Call) -> Self {
        Self::new(Self::id_of_call(&call.id), Content::Call(Box::new(call)))
    }

    /// The files that a flow has given the user. AG-UI has a place for them only in a call's result.
    pub(super) fn files(message: &Message, flow: &history::Call, files: Vec<File>) -> Self {
        Self::call(Call {
            id: flow.id.clone(),
            message: message.id.to_string(),
            name: flow.name.clone(),
            arguments: None,
            state: CallState::Ended(Arc::new(Ending { status: flow.status, result: None, files })),
        })
    }

    pub(crate) fn id_of_call(id: &str) -> String {
        format!("call-{id}")
    }

    /// A handoff's note is for the agent that takes over, and is not shown.
    pub(super) fn handoff(Transfer { from, to, position, time, .. }: &Transfer) -> Self {
        let id = format!("handoff-{position}-{}-{from}-{to}", time.unix_millis());
        Self::new(id, Content::Handoff { from: from.clone(), to: to.clone() })
    }

    /// `succeeded` is `None` until the step has finished.
    pub(super) fn step(id: history::StepId, path: &StepPath, succeeded: Option<bool>) -> Self {
        let status = succeeded.map_or("running", |it| if it { "done" } else { "failed" });
        let step = Step { name: path.name().into(), path: path.to_string(), status };
        Self::new(id.to_string(), Content::Step(step))
    }

    /// Nothing is running in a turn that has paused, failed or been stopped.
    pub(super) fn halt(&mut self) {
        match &mut self.content {
            Content::Call(call) if call.state == CallState::Running => {
                call.state = CallState::Waiting
            }
            Content::Step(step) if step.status == "running" => step.status = "waiting",
            _ => {}
        }
    }

    /// Whether a client that has `earlier` can be brought up to this without taking words back.
    pub(super) fn continues(&self, earlier: &Self) -> bool {
        match (&self.content, &earlier.content) {
            (Content::Text(new), Content::Text(old))
            | (Content::Reasoning(new), Content::Reasoning(old)) => {
                new.text == old.text || (!old.is_whole && new.text.starts_with(&old.text))
            }
            _ => true,
        }
    }
}

impl Call {
    /// A call that has no result. Handoffs and flows have parts of their own, and give `None`.
    pub(super) fn new(
        viewer: Viewer<'_>,
        message: &str,
        (id, name, kind): (&str, &str, CallKind),
        arguments: &str,
    ) -> Option<Self> {
        // A typed answer is addressed to the user, and its content is in its arguments.
        let is_shown = kind == CallKind::Answer || viewer.policy.arguments.contains(name);
        matches!(kind, CallKind::Tool | CallKind::Answer).then(|| Self {
            id: id.into(),
            message: message.into(),
            name: name.into(),
            arguments: is_shown.then(|| arguments.into()),
            state: CallState::Running,
        })
    }

    pub(super) fn of(viewer: Viewer<'_>, message: &str, record: &history::Call) -> Option<Self> {
        let identity = (&*record.id, &*record.name, record.kind);
        let mut call = Self::new(viewer, message, identity, &record.arguments)?;
        let own = record.decisions.iter().rfind(|it| it.by.as_deref() == Some(viewer.name));
        if own.is_some() {
            call.arguments = Some(record.arguments.clone());
        }
        if record.finished.is_some() || !record.result.is_empty() {
            // Any other result gives a reason, which a hook or staff wrote for the model.
            let is_shown =
                viewer.policy.results.contains(&record.name) && record.status == CallStatus::Ok;
            let result = match own.map(|it| &it.verdict) {
                _ if is_shown => Some(returned(record).into()),
                Some(Verdict::Answered(Value::String(text))) => Some(text.clone()),
                Some(Verdict::Answered(answer)) => Some(answer.to_string()),
                _ => None,
            };
            let files = if is_shown { record.files.clone() } else { Vec::new() };
            call.state =
                CallState::Ended(Arc::new(Ending { status: record.status, result, files }));
        }
        Some(call)
    }

    /// Nobody should decide blindly, so the caller who may decide sees exactly what would run.
    pub(super) fn list(&mut self, viewer: Viewer<'_>, pending: &PendingCall) {
        if viewer.may_decide(pending) {
            self.arguments = Some(Value::from(pending.arguments().clone()).to_string());
            let (is_external, is_deferred) = (pending.is_external(), pending.is_deferred());
            self.state = CallState::Asked { id: pending.id().into(), is_external, is_deferred };
        } else if !pending.is_deferred() {
            self.state = CallState::Waiting;
        }
    }

    pub fn arguments(&self) -> &str {
        self.arguments.as_deref().unwrap_or("{}")
    }
}

/// A call's result without its last line, if that tells the model of the arguments that staff chose.
fn returned(record: &history::Call) -> &str {
    let parts = record.edited_arguments().and_then(|_| record.result.rsplit_once('\n'));
    parts.map_or(&record.result, |(result, _)| result)
}

impl CallState {
    /// One word for a page to show.
    pub fn status(&self) -> Value {
        match self {
            Self::Writing | Self::Running => "running".into(),
            Self::Waiting => "waiting".into(),
            Self::Asked { .. } => "asked".into(),
            Self::Ended(ending) => json!(ending.status),
        }
    }
}

impl Ending {
    /// The result, or else just the status.
    pub fn text(&self) -> String {
        self.result.clone().unwrap_or_else(|| json!({ "status": self.status }).to_string())
    }
}

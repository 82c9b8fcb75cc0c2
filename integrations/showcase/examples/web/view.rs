//! What the page shows. Nothing else leaves the server: no tool's result or error, no handoff's
//! note, no text from inside a flow and no context.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use swarm_core::history::{Call, CallKind, CallStatus, Message, Role, Transfer};
use swarm_core::{Conversation, Event, EventKind, PendingCall};

use crate::desk::Support;

#[derive(Clone, Default)]
pub struct View {
    pub lines: Vec<Arc<Line>>,
    pub agent: String,
    pub pending: Vec<PendingCall>,
    /// Whether a turn has begun and not finished. If it is not `running`, it can be carried on.
    pub open: bool,
    pub running: bool,
    /// Whether the last line is a reply that is still arriving.
    pub writing: bool,
    pub problem: Option<&'static str>,
}

#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Line {
    User { text: String },
    Reply { agent: String, text: String },
    Call { id: String, name: String, status: Option<CallStatus> },
    Handoff { from: String, to: String },
}

impl View {
    /// A conversation as it is saved.
    pub fn of(chat: &Conversation<Support>) -> Self {
        let mut view = Self {
            agent: chat.active_agent().unwrap_or_default().to_owned(),
            pending: chat.pending(),
            open: chat.state().is_open(),
            ..Self::default()
        };
        let messages = chat.history().messages().iter().map(|message| &**message);
        let mut transfers = chat.history().transfers().iter().peekable();
        for (position, message) in messages.chain(chat.state().open_reply()).enumerate() {
            while let Some(transfer) = transfers.next_if(|it| it.position <= position) {
                view.add_handoff(transfer);
            }
            view.add_message(message);
        }
        transfers.for_each(|transfer| view.add_handoff(transfer));
        view
    }

    /// Follows a running turn.
    pub fn apply(&mut self, event: &Event) {
        self.agent = event.agent().to_owned();
        if event.in_flow() {
            return;
        }
        let was_writing = std::mem::take(&mut self.writing);
        match &event.kind {
            EventKind::Text(more) => {
                match self.lines.last_mut().filter(|_| was_writing).map(Arc::make_mut) {
                    Some(Line::Reply { text, .. }) => text.push_str(more),
                    _ => self.add(Line::Reply { agent: self.agent.clone(), text: more.clone() }),
                }
                self.writing = true;
            }
            EventKind::Restart if was_writing => drop(self.lines.pop()),
            // Such a call gets no line, since the transfer that it causes has one.
            _ if event.call_kind == Some(CallKind::Handoff) => {}
            EventKind::Call { id, name, .. } => self.show_call(id, name, None),
            EventKind::Result { call, .. } => self.show_call(&call.id, &call.name, status(call)),
            EventKind::Transfer(transfer) => {
                self.agent = transfer.to.clone();
                self.add_handoff(transfer);
            }
            _ => {}
        }
    }

    /// What a page that has `shown` needs: how many lines to keep, and those that follow.
    pub fn update_from(&self, shown: &Self) -> Value {
        let keep = self.lines.iter().zip(&shown.lines).take_while(|(new, old)| new == old).count();
        let pending = self.pending.iter().map(
            |call| json!({ "id": call.id(), "tool": call.tool(), "arguments": call.arguments() }),
        );
        json!({
            "keep": keep,
            "lines": self.lines[keep..],
            "agent": self.agent,
            "pending": pending.collect::<Value>(),
            "running": self.running,
            "interrupted": self.open && !self.running && self.pending.is_empty(),
            "problem": self.problem,
        })
    }

    pub fn add_user_text(&mut self, text: &str) {
        self.add(Line::User { text: text.to_owned() });
    }

    fn add_message(&mut self, message: &Message) {
        if message.role == Role::User {
            self.add_user_text(&message.text);
        } else if !message.text.trim().is_empty() {
            self.add(Line::Reply { agent: message.author.clone(), text: message.text.clone() });
        }
        for call in &message.calls {
            if call.kind != CallKind::Handoff {
                let (id, name) = (call.id.clone(), call.name.clone());
                self.add(Line::Call { id, name, status: status(call) });
            }
        }
    }

    fn show_call(&mut self, id: &str, name: &str, status: Option<CallStatus>) {
        let line = Line::Call { id: id.to_owned(), name: name.to_owned(), status };
        let is_same = |line: &Line| matches!(line, Line::Call { id: shown, .. } if shown == id);
        match self.lines.iter_mut().rfind(|line| is_same(line)) {
            Some(shown) => *shown = Arc::new(line),
            None => self.add(line),
        }
    }

    fn add_handoff(&mut self, transfer: &Transfer) {
        self.add(Line::Handoff { from: transfer.from.clone(), to: transfer.to.clone() });
    }

    fn add(&mut self, line: Line) {
        self.lines.push(Arc::new(line));
    }
}

fn status(call: &Call) -> Option<CallStatus> {
    call.finished.map(|_| call.status)
}

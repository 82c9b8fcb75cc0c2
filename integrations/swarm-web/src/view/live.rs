//! Following a running turn's events.

use swarm_core::history::{CallKind, CallStatus};
use swarm_core::{Event, EventKind};

use super::{Call, CallState, Content, Entry, Part, Streamed, Transcript};
use crate::policy::Viewer;

impl Transcript {
    /// Says whether the event has changed anything. A turn's first events may repeat what the
    /// transcript has from the store.
    pub fn apply(&mut self, event: &Event, viewer: Viewer<'_>) -> bool {
        let before = self.version;
        let message = event.message_id.map(|id| id.to_string()).unwrap_or_default();
        match &event.kind {
            EventKind::StepStarted => {
                self.put_all(event.step_id.map(|id| Part::step(id, &event.path, None)));
            }
            // A rewind first closes the work that is open, and the transcript has dropped that.
            EventKind::StepFinished(step) if self.get(&step.id.to_string()).is_none() => {}
            EventKind::Result { call, .. } if self.get(&Part::id_of_call(&call.id)).is_none() => {}
            EventKind::StepFinished(step) => {
                self.put_all([Part::step(step.id, &step.path, Some(step.output.is_ok()))]);
            }
            EventKind::Transfer(transfer) => self.put_all([Part::handoff(transfer)]),
            // A step's typed answer is a part of what it writes, and so is not for the user.
            _ if event.in_flow() && event.call_kind != Some(CallKind::Tool) => {}
            _ if event.call_kind.is_some() => self.apply_to_call(event, &message, viewer),
            EventKind::MessageStarted => {
                self.put_all([Part::reply(&message, event.agent())]);
                self.writing = Some(message);
            }
            EventKind::Reasoning(more) if viewer.policy.reasoning => {
                self.append(Part::reasoning(&message, "", false), more);
            }
            EventKind::Text(more) => self.append(Part::text(&message, "", false), more),
            EventKind::Restart => self.remove_after_reply(&message),
            EventKind::MessageFinished { .. } => self.finish_words(&message),
            _ => {}
        }
        self.version != before
    }

    fn apply_to_call(&mut self, event: &Event, message: &str, viewer: Viewer<'_>) {
        let kind = event.call_kind.unwrap_or_default();
        match &event.kind {
            EventKind::CallStarted { id, name } if !event.in_flow() => {
                let call = Call::new(viewer, message, (id, name, kind), "{}");
                self.put_all(call.map(|it| Part::call(Call { state: CallState::Writing, ..it })));
            }
            EventKind::Arguments { id, text } => self.edit_call(id, |call, streamed| {
                if call.arguments.is_some() {
                    streamed.arguments.push_str(text);
                }
            }),
            EventKind::Call { id, name, arguments } => {
                self.put_call(Call::new(viewer, message, (id, name, kind), arguments));
            }
            EventKind::ApprovalNeeded(pending) => {
                self.edit_call(pending.call_id(), |call, _| call.list(viewer, pending));
            }
            EventKind::Progress { id, text } => self.edit_call(id, |_, streamed| {
                (streamed.report, streamed.reports) = (text.clone(), streamed.reports + 1);
            }),
            EventKind::Result { call, .. } => {
                let is_asked =
                    |it: &Call| it.id == call.id && matches!(it.state, CallState::Asked { .. });
                if call.status != CallStatus::Deferred || !self.calls().any(is_asked) {
                    self.put_call(Call::of(viewer, message, call));
                }
            }
            _ => {}
        }
    }

    /// Marks an entry as changed.
    fn edit(&mut self, id: &str) -> Option<&mut Entry> {
        let entry = self.entries.iter_mut().rfind(|entry| *entry.part.id == *id)?;
        self.version += 1;
        entry.changed = self.version;
        Some(entry)
    }

    fn put_all(&mut self, parts: impl IntoIterator<Item = Part>) {
        for part in parts {
            match self.edit(&part.id) {
                Some(entry) => entry.part = part,
                None => {
                    self.version += 1;
                    self.entries.push(Entry::new(part, self.version));
                }
            }
        }
    }

    /// A call stays with the message that made it, though a deferred one ends in a notice.
    fn put_call(&mut self, call: Option<Call>) {
        let Some(mut call) = call else { return };
        if let Some(first) = self.calls().find(|it| it.id == call.id) {
            call.message.clone_from(&first.message);
        }
        self.put_all([Part::call(call)]);
    }

    fn edit_call(&mut self, id: &str, edit: impl FnOnce(&mut Call, &mut Streamed)) {
        let entry = self.edit(&Part::id_of_call(id));
        if let Some(Entry { part: Part { content: Content::Call(call), .. }, streamed, .. }) = entry
        {
            edit(call, streamed);
        }
    }

    fn append(&mut self, empty: Part, more: &str) {
        let id = empty.id.clone();
        let (Content::Text(words) | Content::Reasoning(words)) = &empty.content else { return };
        // The result of a `for user` edge comes after its reply, and is shown once it is saved.
        if more.is_empty() || self.writing.as_ref() != Some(&words.message) {
            return;
        }
        if self.get(&id).is_none() {
            self.put_all([empty]);
        }
        if let Some(Content::Text(words) | Content::Reasoning(words)) =
            self.edit(&id).map(|entry| &mut entry.part.content)
        {
            words.text.push_str(more);
        }
    }

    fn finish_words(&mut self, message: &str) {
        self.writing = None;
        self.version += 1;
        for entry in self.entries.iter_mut().rev().take_while(|it| *it.part.id != *message) {
            if let Content::Text(words) | Content::Reasoning(words) = &mut entry.part.content {
                (words.is_whole, entry.changed) = (true, self.version);
            }
        }
    }

    /// Only one agent at a time speaks to the user, so all that follows its reply belongs to it.
    fn remove_after_reply(&mut self, message: &str) {
        if let Some(reply) = self.entries.iter().rposition(|it| *it.part.id == *message) {
            self.entries.truncate(reply + 1);
            self.version += 1;
            self.last_removal = self.version;
        }
    }
}

//! An edge to a flow: an ordinary call, whose work is a whole flow.

use std::fmt::Write;
use std::sync::Arc;

use super::calls::{Closing, INTERRUPTED, NOT_RUN, UNAVAILABLE, invalid};
use super::flow::Task;
use super::open_reply::{OpenCall, Stage};
use super::tool_call::into_text;
use super::{Blocking, Engine, Segment};
use crate::graph::{Carry, Handoff, NOTE_PARAMETER};
use crate::history::{CallStatus, Message, Role, UserMessage};
use crate::tools::ToolError;

impl Engine<'_> {
    /// Whether the call is still queued, and may start. One that may not is closed.
    pub(super) fn may_start_nested_chat(
        &mut self,
        caller: usize,
        edge: &Handoff,
        call: &mut OpenCall<'_>,
    ) -> Blocking<bool> {
        if !matches!(call.stage(), Stage::Queued(_)) {
            return Ok(false);
        }
        if self.closing() {
            self.close(call, NOT_RUN);
            return Ok(false);
        }
        self.unless_halted()?;
        let permitted = self.may_follow(call.place, caller, edge)?;
        if !permitted {
            self.close(call, UNAVAILABLE);
        }
        Ok(permitted)
    }

    pub(super) fn start_nested_chat(&mut self, flow: usize, carry: Carry, call: &mut OpenCall<'_>) {
        let (facts, name) = (&self.program.flows[flow], &self.program.graph.flows[flow].name);
        let mut arguments = match facts.nested_chat.decode(call.given().unwrap_or_default()) {
            Ok(arguments) => arguments,
            Err(error) => return self.close(call, invalid(&error)),
        };
        let task = self.task(carry, arguments.take_text(NOTE_PARAMETER), &call.reply.message);
        let message = Arc::new(self.user_message(task));
        let task = Task { message: Arc::clone(&message), sees_history: carry == Carry::All };
        let inputs =
            facts.parameters.names().map(|name| arguments.0.remove(name).unwrap_or_default());
        let path = call.place.path.join(Segment::named(name.clone()));
        let mut job = self.start_job(flow, path, inputs.collect(), task);
        job.root.messages.push(message);
        call.record().started = Some(self.now);
        *call.stage() = Stage::Nested(Box::new(job));
    }

    pub(super) fn advance_nested_chat(&mut self, call: &mut OpenCall<'_>) -> Blocking<()> {
        match call.stage() {
            Stage::Nested(job) => match self.advance_job(job)? {
                Ok(output) => self.close(call, Closing(CallStatus::Ok, into_text(output))),
                Err(_) if self.closing() => self.close(call, INTERRUPTED),
                Err(error) => {
                    let step = error.step().map_or("", |path| path.name());
                    let result = format!("The step `{step}` failed: {}", error.kind().for_model());
                    let error = Some(ToolError::internal(error));
                    self.close_with_error(call, Closing(CallStatus::Failed, result), error);
                }
            },
            stage if stage.is_finished() => {}
            // It was a tool of the same name when the conversation was saved.
            _ => self.close(call, INTERRUPTED),
        }
        Ok(())
    }

    fn task(&self, carry: Carry, note: Option<String>, reply: &Message) -> UserMessage {
        let history = self.data.history.messages();
        let last_user = history.iter().rposition(|message| message.role == Role::User);
        let recent =
            last_user.filter(|_| carry == Carry::Recent).map_or(&[][..], |at| &history[at..]);
        let mut task = UserMessage::default();
        if let Some(message) = recent.first() {
            (task.text, task.images) = (message.text.clone(), message.images.clone());
        }
        let calls = recent.iter().flat_map(|message| &message.calls).chain(&reply.calls);
        for call in calls.filter(|call| carry != Carry::Nothing && call.started.is_some()) {
            _ = write!(task.text, "\n\n[result of {}]\n{}", call.name, call.result);
        }
        let caller = &reply.author;
        match note {
            Some(note) => _ = write!(task.text, "\n\n[note from {caller}]\n{note}"),
            None if task.text.is_empty() => {
                task.text = format!("{caller} asks you to do your part.")
            }
            None => {}
        }
        task.text = task.text.trim_start().to_owned();
        task
    }
}

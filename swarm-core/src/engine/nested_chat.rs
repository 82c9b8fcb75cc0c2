//! An edge to a flow: an ordinary call, whose work is a whole flow.

use std::fmt::Write;
use std::sync::Arc;

use super::calls::{INTERRUPTED, NOT_RUN, OpenReply, Stage, UNAVAILABLE};
use super::tool_call::into_text;
use super::{Blocking, Engine, Place, Segment};
use crate::graph::{Carry, Handoff, NOTE_PARAMETER};
use crate::history::{CallStatus, Role, UserMessage};
use crate::tools::ToolError;

impl Engine<'_> {
    pub(super) fn start_nested_chat(
        &mut self,
        place: Place<'_>,
        caller: usize,
        edge: &Handoff,
        (flow, carry): (usize, Carry),
        open: &mut OpenReply,
        index: usize,
    ) -> Blocking<()> {
        if self.closing() {
            self.close(place, open, index, CallStatus::NotRun, NOT_RUN);
            return Ok(());
        }
        self.unless_halted()?;
        if !self.may_follow(place, caller, edge)? {
            self.close(place, open, index, CallStatus::Refused, UNAVAILABLE);
            return Ok(());
        }
        let facts = &self.program.flows[flow];
        match facts.nested_chat.decode(open.given(index)) {
            Err(error) => self.close_invalid(place, open, index, &error),
            Ok(mut arguments) => {
                let task = self.task(carry, arguments.take_text(NOTE_PARAMETER), open);
                let task = Arc::new(self.user_message(task));
                let inputs = facts
                    .parameters
                    .names()
                    .map(|name| arguments.0.remove(name).unwrap_or_default());
                let path =
                    place.path.join(Segment::named(self.program.graph.flows[flow].name.clone()));
                let mut job = self.start_job(
                    flow,
                    path,
                    inputs.collect(),
                    Arc::clone(&task),
                    carry == Carry::All,
                );
                job.root.messages.push(task);
                open.message.calls[index].started = Some(self.now);
                open.stages[index] = Stage::Nested(Box::new(job));
            }
        }
        Ok(())
    }

    pub(super) fn advance_nested_chat(
        &mut self,
        place: Place<'_>,
        open: &mut OpenReply,
        index: usize,
    ) -> Blocking<()> {
        let job = match &mut open.stages[index] {
            Stage::Nested(job) => job,
            stage if stage.is_finished() => return Ok(()),
            // It was a tool of the same name when the conversation was saved.
            _ => {
                self.close(place, open, index, CallStatus::Interrupted, INTERRUPTED);
                return Ok(());
            }
        };
        match self.advance_job(job)? {
            Ok(output) => self.close(place, open, index, CallStatus::Ok, into_text(output)),
            Err(_) if self.closing() => {
                self.close(place, open, index, CallStatus::Interrupted, INTERRUPTED)
            }
            Err(error) => {
                let step = error.step().map_or("", |path| path.name());
                let result = format!("The step `{step}` failed: {}", error.kind().for_model());
                let error = Some(ToolError::internal(error.clone()));
                self.close_with_error(place, open, index, (CallStatus::Failed, result), error);
            }
        }
        Ok(())
    }

    fn task(&self, carry: Carry, note: Option<String>, open: &OpenReply) -> UserMessage {
        let history = self.data.history.messages();
        let last_user = history.iter().rposition(|message| message.role == Role::User);
        let recent =
            last_user.filter(|_| carry == Carry::Recent).map_or(&[][..], |at| &history[at..]);
        let mut task = UserMessage::default();
        if let Some(message) = recent.first() {
            (task.text, task.images) = (message.text.clone(), message.images.clone());
        }
        let calls = recent.iter().flat_map(|message| &message.calls).chain(&open.message.calls);
        for call in calls.filter(|call| carry != Carry::Nothing && call.started.is_some()) {
            _ = write!(task.text, "\n\n[result of {}]\n{}", call.name, call.result);
        }
        let caller = &open.message.author;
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

//! An edge to a flow: an ordinary call, whose work is a whole flow.

use std::fmt::Write;
use std::sync::Arc;

use super::{CallResult, CallState, OpenCall};
use crate::engine::flow::RootFlow;
use crate::engine::untrusted::WITHHELD;
use crate::engine::{Blocked, Engine, Segment};
use crate::graph::{Carry, NOTE_PARAMETER};
use crate::history::{Call, CallStatus, File, Message, Role, UserMessage, escape_headings};
use crate::tools::ToolError;

/// How the headings in a task start.
const HEADINGS: [&str; 4] = ["result of", "note from", "notice from", "message from"];

const MAY_HAVE_ACTED: &str = "The outcome is unknown: a tool may have had its effect. ";

pub(in crate::engine) fn add_result(text: &mut String, call: &Call, result: &str) {
    _ = write!(text, "\n\n[result of {}]\n{}", call.name, escape_headings(result, HEADINGS));
}

impl Engine<'_> {
    pub(super) fn start_nested_chat(
        &mut self,
        flow: usize,
        carry: Carry,
        call: &mut OpenCall<'_>,
    ) -> Result<(), Blocked> {
        self.ensure_running()?;
        let parameters = &self.program.flows[flow].nested_chat;
        let mut arguments = match parameters.decode(call.arguments()) {
            Ok(arguments) => arguments,
            Err(error) => {
                self.finish_call(call, CallResult::invalid(&error));
                return Ok(());
            }
        };
        let inputs =
            parameters.take_positional(&mut arguments.0).map(Option::unwrap_or_default).collect();
        let task = self.task(carry, arguments.take_text(NOTE_PARAMETER), call.reply.message());
        let task = Arc::new(self.user_message(task));
        let path =
            call.place.path.join(Segment::named(self.program.graph.flows[flow].name.clone()));
        let mut root = self.start_root_flow(path, Some(call.record().id.clone()), inputs);
        root.sees_history = carry == Carry::All;
        root.step.messages.push(task);
        call.reply.flows.push(root);
        call.record_mut().started = Some(self.now);
        *call.state_mut() = CallState::Flow;
        Ok(())
    }

    pub(super) fn advance_nested_chat(
        &mut self,
        for_user: bool,
        call: &mut OpenCall<'_>,
    ) -> Result<(), Blocked> {
        if call.state().is_finished() {
            return Ok(());
        }
        let result = match call.flow() {
            None => CallResult::interrupted(),
            Some(root) => match self.walk_root_flow(root, Self::advance_step)? {
                Ok(output) if for_user => self.show_to_user(call, output),
                Ok(output) => CallResult::ok(File::readable(output)),
                Err(error) => {
                    let step = error.step().map_or("", |path| path.name());
                    let warning = if self.may_have_acted(&root.step) { MAY_HAVE_ACTED } else { "" };
                    let mut text = format!("{warning}The step `{step}` failed: ");
                    if self.withholds_failure(&root.step.path, for_user) {
                        text += WITHHELD;
                    } else {
                        text += &error.kind().for_model();
                        self.add_finished_outputs(&root.step, &mut text);
                    }
                    let error = Some(ToolError::internal(error));
                    CallResult { error, ..CallResult::new(CallStatus::Failed, text) }
                }
            },
        };
        self.finish_call(call, result);
        Ok(())
    }

    /// The first message of a nested chat: what its edge carries of this turn, and the caller's
    /// note.
    fn task(&self, carry: Carry, note: Option<String>, reply: &Message) -> UserMessage {
        let history = self.state.history.messages();
        let last_user = history.iter().rposition(|message| message.role == Role::User);
        // The user's last message may only have steered the turn, or have come before its notice.
        let opening = self.state.head.turn.start.messages.saturating_sub(1);
        let first = last_user.map_or(opening, |last| last.min(opening));
        let recent = history.get(first..).filter(|_| carry == Carry::Recent).unwrap_or_default();
        let mut task = UserMessage::default();
        for message in recent.iter().filter(|message| message.calls.is_empty()) {
            task.text += match message.role {
                Role::User if task.text.is_empty() => "",
                Role::User => "\n\n[message from the user]\n",
                Role::Notice => "\n\n[notice from the application]\n",
                _ => continue,
            };
            task.text += &escape_headings(&message.text, HEADINGS);
            task.images.extend_from_slice(&message.images);
            task.files.extend_from_slice(&message.files);
        }
        let calls = recent.iter().flat_map(|message| &message.calls).chain(&reply.calls);
        // A call that overlaps with this one has started, and has no result yet.
        let has_run = |call: &&Call| call.started.is_some() && call.finished.is_some();
        for call in calls.filter(|call| carry != Carry::Nothing && has_run(call)) {
            add_result(&mut task.text, call, &call.result_text());
        }
        let caller = &reply.author;
        match note.as_deref().map(|note| escape_headings(note, HEADINGS)) {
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

impl OpenCall<'_> {
    /// Its nested chat, if that is running.
    pub fn flow(&mut self) -> Option<&mut RootFlow> {
        let id = Some(&self.reply.calls.message.calls[self.index].id);
        self.reply.flows.iter_mut().find(|root| root.step.call_id.as_ref() == id)
    }
}

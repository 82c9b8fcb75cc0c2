//! Asking a model, and turning whatever it says into a reply that the history can hold.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::open_reply::OpenReply;
use super::{
    Action, Ask, Asked, Blocking, Engine, Error, ErrorKind, EventKind, Input, Place, Ticket,
};
use crate::history::{Call, Message, Role};
use crate::models::{ModelError, ModelErrorKind, ToolCall};

/// How often an empty reply or an invalid typed answer is tried again.
const RETRIES: u8 = 2;

/// What a speaker has used of its allowances.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Attempts {
    pub requests: u64,
    pub empty_replies: u8,
    pub bad_answers: u8,
}

/// Counts a failure. True when the retries are used up, which also renews them for `proceed`.
pub(super) fn exhausted(failures: &mut u8) -> bool {
    *failures = if *failures >= RETRIES { 0 } else { *failures + 1 };
    *failures == 0
}

/// What came of a request.
pub(super) enum Heard {
    Reply(Box<OpenReply>),
    AskAgain,
    Failed(Error),
    /// The application's code broke before any request was made.
    Unprepared(Error),
}

impl Engine<'_> {
    pub(super) fn ask(&mut self, place: Place<'_>, ask: Ask) -> Blocking<Ticket> {
        self.unless_halted()?;
        if let Some(limit) = self.spent_budget() {
            let error = self.reached(place, limit);
            return self.stop(place.blame(error));
        }
        self.vetting.clear();
        self.requests_in_flight += 1;
        self.issue(place, Action::Ask(ask))
    }

    /// Takes a request's result and counts its cost. `None` if the request was lost.
    pub(super) fn collect(
        &mut self,
        place: Place<'_>,
        ticket: Ticket,
        attempts: &mut Attempts,
    ) -> Blocking<Option<Box<Asked>>> {
        let Some(input) = self.receive(ticket)? else { return Ok(None) };
        self.requests_in_flight -= 1;
        let Input::Asked(asked) = input else { return Ok(None) };
        let (usage, progress) = (asked.usage, &mut self.data.progress);
        if usage.requests > 0 {
            attempts.requests += 1;
            progress.usage.add(place.path.name(), usage);
            progress.tally.usage.add(place.path.name(), usage);
            progress.tally.tokens = progress.tally.tokens.saturating_add(usage.total_tokens());
            self.emit(place.path, || EventKind::Usage(usage));
        }
        Ok(Some(asked))
    }

    /// `own` holds the messages of the step that asked, if it was a step.
    pub(super) fn hear(
        &mut self,
        place: Place<'_>,
        ticket: Ticket,
        attempts: &mut Attempts,
        own: &[Arc<Message>],
    ) -> Blocking<Heard> {
        let Some(asked) = self.collect(place, ticket, attempts)? else {
            return Ok(Heard::AskAgain);
        };
        let Asked { at, usage, reply } = *asked;
        let reply = match reply {
            Ok(reply) => reply,
            Err(error)
                if usage.requests == 0
                    && matches!(
                        error.kind(),
                        ErrorKind::Panic { .. } | ErrorKind::SavedState(_)
                    ) =>
            {
                return Ok(Heard::Unprepared(error));
            }
            Err(error) => return Ok(Heard::Failed(error)),
        };
        let failed =
            |kind, message: String| Ok(Heard::Failed(ModelError::new(kind, message).into()));
        let (calls, most) = (reply.calls.len(), self.policy.calls_per_reply);
        if calls > most {
            let message = format!(
                "the reply has {calls} calls, and the limit is {most} (`max_calls_per_reply`)"
            );
            return failed(ModelErrorKind::TooLarge, message);
        }
        let blank = reply.text.trim().is_empty();
        if blank && calls == 0 {
            if exhausted(&mut attempts.empty_replies) {
                let message = format!("the model gave {} empty replies in a row", RETRIES + 1);
                return failed(ModelErrorKind::Empty, message);
            }
            return Ok(Heard::AskAgain);
        }
        attempts.empty_replies = 0;
        let text = if blank { String::new() } else { reply.text };
        let message = Message {
            usage,
            asked: Some(at),
            provider_state: reply.provider_state.map(Box::new),
            calls: self.with_unique_ids(reply.calls, own),
            ..self.message(Role::Agent, place.path.name(), text)
        };
        Ok(Heard::Reply(self.open(place, message)))
    }

    fn with_unique_ids(&self, proposed: Vec<ToolCall>, own: &[Arc<Message>]) -> Vec<Call> {
        let mut calls: Vec<Call> = Vec::with_capacity(proposed.len());
        let (history, own) = (&self.data.history, own.iter().flat_map(|message| &message.calls));
        let mut serial = history.call_count() + own.clone().count();
        for ToolCall { mut id, name, arguments } in proposed {
            while id.trim().is_empty()
                || history.has_call(&id)
                || own.clone().any(|call| call.id == id)
                || calls.iter().any(|call| call.id == id)
            {
                serial += 1;
                // Nine letters and digits: the one shape that every API accepts.
                id = format!("c{serial:08}");
            }
            calls.push(Call::new(id, name, arguments));
        }
        calls
    }
}

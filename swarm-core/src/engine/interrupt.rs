//! What the application can do to a turn while it runs: steer it, or stop it.

use std::sync::Arc;

use super::command::Recipient;
use super::state::Work;
use super::{
    Command, Completion, EffectId, EffectResult, Engine, Error, ErrorKind, Event, EventKind, Place,
    State, StepPath,
};
use crate::history::{Message, MessageId, Role, Timestamp, Usage};

/// Each commit rewrites the messages that wait, so there cannot be any number of them.
const MAX_QUEUED: usize = 32;

/// What a request that is still in flight has produced.
pub(crate) struct PartialReply {
    pub path: StepPath,
    /// The text that the application has been given.
    pub text: String,
    /// The tokens that the server has reported for this attempt, and for the failed ones before it.
    pub usage: Usage,
    pub earlier_usage: Usage,
}

impl State {
    /// The messages that are saved, but have not joined the history: those that steer a turn, until
    /// its agent is next asked.
    pub fn queued_messages(&self) -> impl Iterator<Item = &Message> {
        self.head.queued.iter().filter(|it| !it.is_outcome()).map(|queued| &*queued.message)
    }

    /// Whether the open turn was stopped on purpose, rather than by a failure or a crash.
    /// A later decision on a deferred call ends that, since the call then waits for a `proceed`.
    pub fn is_stopped(&self) -> bool {
        self.is_open() && self.head.turn.stopped && !self.head.turn.decided_since_stop
    }

    /// Whether a queued message will close the unfinished work, as all but steering ones do.
    pub(super) fn is_closing(&self) -> bool {
        self.head.queued.iter().any(|queued| !matches!(queued.recipient, Recipient::RunningTurn))
    }
}

impl Engine<'_> {
    /// Queues a message or a notice for the agent's next request. A refusal changes nothing.
    pub(crate) fn steer(&mut self, command: Command, now: Timestamp) -> Result<MessageId, Error> {
        self.now = now;
        let head = &self.state.head;
        let opening = head.queued.back().map(|queued| queued.recipient.is_agent());
        let is_chat = opening.unwrap_or(!matches!(head.work, Some(Work::Flow(_))))
            && self.program.graph.start.is_some();
        if head.queued.len() >= MAX_QUEUED {
            return Err(Error::input(format!("{MAX_QUEUED} messages wait for the agent already")));
        }
        let message = match command {
            Command::Send(message) if is_chat => self.accept_message(message)?,
            Command::Notify(notice) if is_chat => self.accept_notice(notice)?,
            _ => {
                return Err(Error::input(
                    "a flow that is run directly takes only its inputs, and cannot be steered",
                ));
            }
        };
        let id = message.id;
        self.enqueue(message, Recipient::RunningTurn);
        Ok(id)
    }

    /// Adds the queued messages to the history, just before an agent reads it. No reply may be
    /// open, and no request in flight.
    pub(super) fn take_steering(&mut self, place: Place<'_>) {
        self.state.head.turn.has_unread_outcome = false;
        while let Some(queued) = self.state.head.queued.pop_front() {
            if !queued.is_outcome() {
                let steered = || EventKind::Steered(Arc::clone(&queued.message));
                self.emit(|| Event::at(place, steered()).about(queued.message.id));
            }
            self.push_input(queued.message);
        }
    }

    /// Fails the run at once. The driver has dropped its effects, and these are what is left of
    /// them.
    pub(crate) fn stop(&mut self, replies: Vec<(MessageId, PartialReply)>, now: Timestamp) {
        self.is_stopped = true;
        self.abort(ErrorKind::Stopped);
        for (id, PartialReply { path, text, usage, earlier_usage }) in replies {
            let usage = Usage { requests: 1, ..usage + earlier_usage };
            // A step's text is not addressed to the user, and the step starts its request again.
            if !path.is_in_flow() && !text.trim().is_empty() {
                let message = Message::new(Role::Agent, path.name(), text);
                let message = Message { id, time: now, usage, unfinished: true, ..message };
                self.state.history.push(message);
            }
            let reply = Err(ErrorKind::Stopped.into());
            let completion = Completion {
                asked: now,
                usage: Some(usage),
                reply,
                instructions_broke: false,
                overflow: None,
            };
            self.handle(EffectId(id), EffectResult::Completion(Box::new(completion)));
        }
        self.in_flight = 0;
    }
}

//! What a conversation can be asked to do, as a value.

use std::marker::PhantomData;

use super::deciding::Deciding;
use super::session::{Order, Session};
use super::{Flow, Runnable};
use crate::engine::{self, Decision, Error, Handover};
use crate::history::{MessageId, Notice, UserMessage};

/// A turn for a conversation with the swarm `S` to take. Text and a [`UserMessage`] convert to one.
///
/// [`perform`](crate::Conversation::perform) awaits it, [`stream`](crate::Conversation::stream)
/// reports its events, and [`start`](crate::Conversation::start) runs it as a task of its own.
#[must_use = "a command does nothing until a conversation is given it"]
pub struct Command<S>(Kind<S>);

enum Kind<S> {
    Ready(engine::Command, PhantomData<fn(S)>),
    /// Only the swarm can tell which flow a name stands for.
    Flow(Flow<S, (), ()>, UserMessage),
    Decide(Box<Deciding>),
}

impl<S> Command<S> {
    /// As [`Conversation::send`](crate::Conversation::send).
    pub fn send(message: impl Into<UserMessage>) -> Self {
        Self::ready(engine::Command::Send(message.into()))
    }

    /// As [`Conversation::proceed`](crate::Conversation::proceed).
    pub fn proceed() -> Self {
        Self::ready(engine::Command::Proceed)
    }

    /// As [`Conversation::decide`](crate::Conversation::decide), and then `proceed`.
    /// [`Turn::decided_call`](crate::Turn::decided_call) says what became of the call.
    ///
    /// An edit that fails the tool's `check` gives `InvalidDecision`, and the call stays pending. A
    /// call that has changed since it was shown gives `ListedAgain`.
    pub fn decide(pending_id: impl Into<String>, decision: Decision) -> Self {
        let (pending_id, then) = (pending_id.into(), engine::Command::Proceed);
        Self(Kind::Decide(Box::new(Deciding { pending_id, decision, then })))
    }

    /// As [`decide`](Self::decide), but no agent speaks, as while a person has the chat. The call
    /// runs, and agents read its outcome in their next turn.
    ///
    /// Any unfinished turn is closed as by a message, once none of its calls is undecided. A call
    /// that paused the turn runs only then, and the rest of its flow never runs. If such a call has
    /// changed since it was shown, the decision fails with `InvalidDecision` and the call stays.
    pub fn decide_silently(pending_id: impl Into<String>, decision: Decision) -> Self {
        let (pending_id, then) = (pending_id.into(), engine::Command::Settle);
        Self(Kind::Decide(Box::new(Deciding { pending_id, decision, then })))
    }

    /// As [`Conversation::regenerate`](crate::Conversation::regenerate).
    pub fn regenerate() -> Self {
        Self::ready(engine::Command::Edit(engine::Edit::Regenerate))
    }

    /// [Rewinds](crate::Conversation::rewind) to a message of the user's and sends this one in its
    /// place, as one step. If a hook or the store refuses the new message, nothing is taken back.
    pub fn edit(old: MessageId, new: impl Into<UserMessage>) -> Self {
        Self::ready(engine::Command::Edit(engine::Edit::Replace(old, new.into())))
    }

    /// As [`Conversation::notify`](crate::Conversation::notify).
    pub fn notify(notice: impl Into<Notice>) -> Self {
        Self::ready(engine::Command::Notify(notice.into()))
    }

    /// As [`Conversation::hand_to`](crate::Conversation::hand_to).
    pub fn hand_to(agent: impl Into<Handover>) -> Self {
        Self::ready(engine::Command::HandTo(Box::new(agent.into())))
    }

    /// As [`Conversation::append_reply`](crate::Conversation::append_reply). No agent speaks, so
    /// the resulting [`Turn`](crate::Turn) has no answer.
    pub fn append_reply(person: impl Into<String>, text: impl Into<String>) -> Self {
        let (person, message) = (Some(person.into()), UserMessage::new(text));
        Self::ready(engine::Command::Append { person, message })
    }

    /// As [`Conversation::append_message`](crate::Conversation::append_message). No agent speaks.
    pub fn append_message(message: impl Into<UserMessage>) -> Self {
        Self::ready(engine::Command::Append { person: None, message: message.into() })
    }

    /// As [`Conversation::run`](crate::Conversation::run). [`Turn::output`](crate::Turn::output)
    /// gives the typed result.
    pub fn run<Inputs: Runnable, Output>(
        flow: Flow<S, Inputs, Output>,
        task: impl Into<UserMessage>,
    ) -> Self {
        Self(Kind::Flow(flow.untyped(), task.into()))
    }

    /// Lets a message or a notice wait while a call holds an agent's turn up for approval, where
    /// it would fail with `ApprovalPending`. The result is then that turn, still paused, and the
    /// agent reads the message after the decision. It changes no other command.
    pub fn or_queue(self) -> Self {
        match self.0 {
            Kind::Ready(command @ (engine::Command::Send(_) | engine::Command::Notify(_)), _) => {
                Self::ready(engine::Command::OrQueue(Box::new(command)))
            }
            other => Self(other),
        }
    }

    fn ready(command: engine::Command) -> Self {
        Self(Kind::Ready(command, PhantomData))
    }

    /// Whether it is a person's reply, which cannot be the start of a conversation.
    pub(super) fn is_reply(&self) -> bool {
        matches!(self.0, Kind::Ready(engine::Command::Append { person: Some(_), .. }, _))
    }

    pub(super) fn resolve(self, session: &Session) -> Result<Order, Error> {
        match self.0 {
            Kind::Ready(command, _) => Ok(command.into()),
            Kind::Flow(flow, task) => flow.command(session.program(), task).map(Order::from),
            Kind::Decide(deciding) => Ok(Order::Decide(deciding)),
        }
    }
}

impl<S> Clone for Command<S> {
    fn clone(&self) -> Self {
        Self(match &self.0 {
            Kind::Ready(command, _) => Kind::Ready(command.clone(), PhantomData),
            Kind::Flow(flow, task) => Kind::Flow(flow.clone(), task.clone()),
            Kind::Decide(deciding) => Kind::Decide(deciding.clone()),
        })
    }
}

impl<S, Message: Into<UserMessage>> From<Message> for Command<S> {
    fn from(message: Message) -> Self {
        Self::send(message)
    }
}

crate::impl_debug!(Command<S> {});

//! What the engine asks the driver to do, and what it gets back.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Blocked, Blocking, Engine, Error, StepPath, Summary};
use crate::history::{History, Message, MessageId, Timestamp, Transfer, Usage};
use crate::models::Reply;
use crate::tools::{Arguments, CallKey, SharedContext, ToolResult};

/// Names an effect. Never saved: a loaded one is the default, which no run has issued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ticket(MessageId);

/// Work for the driver, with what user code may read while it is done.
pub(crate) struct Effect<'a> {
    pub path: Cow<'a, StepPath>,
    pub context: SharedContext,
    pub history: History,
    pub action: Action,
}

pub(crate) enum Action {
    Ask(Ask),
    Run(Run),
    /// Let the hooks change or refuse a transfer.
    Vet(Transfer),
}

/// One model request.
pub(crate) struct Ask {
    pub speaker: Speaker,
    /// Instructions from the engine, which follow any of the speaker's own.
    pub briefing: String,
    /// Whether the request starts with the conversation's history.
    pub sees_history: bool,
    pub summary: Option<Summary>,
    /// The messages after that: a step's own, or the question for the manager.
    pub messages: Vec<Arc<Message>>,
}

pub(crate) enum Speaker {
    /// Without a payload, the agent has its default one.
    Agent {
        index: usize,
        payload: Option<Arc<Arguments>>,
        offers: Vec<Offer>,
    },
    Manager {
        choices: Vec<String>,
    },
    Summariser,
}

/// Something that an agent may call, by its index in that agent's lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Offer {
    Tool(usize),
    Handoff(usize),
    FinalAnswer,
}

/// One call of a tool.
pub(crate) struct Run {
    pub tool: ToolId,
    pub call_id: String,
    pub arguments: Arc<Arguments>,
    pub key: Option<CallKey>,
}

#[derive(Clone, Copy)]
pub(crate) enum ToolId {
    OfAgent { agent: usize, index: usize },
    Step(usize),
}

/// The result of an effect.
pub(crate) enum Input {
    Asked(Box<Asked>),
    Ran(Box<Ran>),
    /// The note to pass on, or why the transfer is refused.
    Vetted(Result<Option<String>, String>),
    /// The effect never started.
    Withdrawn,
}

pub(crate) struct Asked {
    pub at: Timestamp,
    /// Counts no request if it failed before one was made.
    pub usage: Usage,
    pub reply: Result<Box<Reply>, Error>,
}

pub(crate) enum Ran {
    /// With the context as the tool left it, if it takes `&mut ctx`.
    Returned(ToolResult, Option<SharedContext>),
    /// A hook refused the call.
    Refused(String),
    Panicked(String),
    TimedOut {
        still_running: bool,
    },
}

impl Engine<'_> {
    pub(super) fn issue(&mut self, place: super::Place<'_>, action: Action) -> Blocking<Ticket> {
        self.unless_halted()?;
        let ticket = self.ticket();
        let program = self.program;
        // Every conversation shares an agent's path, and threads would contend to count its clones.
        let path = match self.data.active_agent(program).map(|agent| &program.agents[agent].path) {
            Some(active) if std::ptr::eq(active, place.path) => Cow::Borrowed(active),
            _ => Cow::Owned(place.path.clone()),
        };
        let effect = Effect {
            path,
            context: place.snapshot.unwrap_or(&self.data.context).clone(),
            history: self.data.history.clone(),
            action,
        };
        self.in_flight += 1;
        self.effects.push((ticket, effect));
        Ok(ticket)
    }

    /// The effect's result, or `None` if it belongs to a run that was cut short.
    pub(super) fn receive(&mut self, ticket: Ticket) -> Blocking<Option<Input>> {
        if !self.is_of_this_run(ticket) {
            return Ok(None);
        }
        let index = self.inbox.iter().position(|(arrived, _)| *arrived == ticket).ok_or(Blocked)?;
        Ok(Some(self.inbox.swap_remove(index).1))
    }

    pub(super) fn ticket(&mut self) -> Ticket {
        Ticket(self.next_id.advance())
    }

    pub(super) fn is_of_this_run(&self, ticket: Ticket) -> bool {
        (self.first_id..self.next_id).contains(&ticket.0)
    }
}

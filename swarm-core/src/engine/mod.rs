//! The routing rules, as a deterministic state machine with no clock, randomness or I/O.
//!
//! The work of a turn is a tree of plain data: an agent's open reply holds calls, a call may hold
//! a flow, and a flow holds steps. [`Engine::advance`] walks that tree and moves each branch on
//! until it is [`Blocked`] on an [`Effect`] or a person. The driver performs the effects and gives
//! the results to [`Engine::handle`]. Because a blocked branch keeps its place in the [`State`],
//! saving, pausing and recovering from a crash need no code of their own.

mod agent_step;
mod approval;
mod brief;
mod calls;
mod changes;
mod command;
mod each;
mod effect;
mod error;
mod event;
mod flow;
mod guards;
mod limits;
mod manager;
mod nested_chat;
mod open_reply;
mod open_steps;
mod path;
mod program;
mod records;
mod reply;
mod routing;
mod saved;
mod settle;
mod state;
mod step;
mod tool_call;
mod transfer;
mod turn;

pub(crate) use approval::Decision;
pub use approval::PendingCall;
pub use brief::Awareness;
pub(crate) use command::Command;
pub(crate) use effect::{
    Action, Ask, Asked, Effect, Input, Offer, Ran, Run, Speaker, Ticket, ToolId,
};
pub use error::{Error, ErrorKind};
pub use event::{Event, EventKind};
pub(crate) use guards::panic_text;
pub use limits::Limit;
pub(crate) use limits::Policy;
pub use open_steps::OpenStep;
pub use path::{Segment, StepPath};
pub(crate) use program::Program;
pub(crate) use records::Cursor;
pub use state::State;
pub(crate) use state::{Data, Summary};
pub use step::StepRecord;
pub use turn::{Outcome, Turn};

use crate::history::{Message, MessageId, Role, Timestamp};
use crate::tools::{Environment, SharedContext};
use state::Work;

/// A branch that cannot move until an effect finishes, a person acts or a later turn retries it.
struct Blocked;

type Blocking<T> = Result<T, Blocked>;

/// Where in the tree a branch is.
#[derive(Clone, Copy)]
struct Place<'p> {
    path: &'p StepPath,
    /// The context as it was when the stage began, for a step that runs beside a writer.
    snapshot: Option<&'p SharedContext>,
}

impl Place<'_> {
    /// The error, naming this step if the place is inside a flow.
    fn blame(self, error: impl Into<Error>) -> Error {
        if self.path.is_in_flow() { error.into().at(self.path) } else { error.into() }
    }
}

/// One run of a conversation, from a [`Command`] until it answers, pauses or fails.
pub(crate) struct Engine<'a> {
    program: &'a Program,
    policy: &'a Policy,
    environment: &'a Environment,
    data: &'a mut Data,
    now: Timestamp,
    /// The first id of this run. A ticket from before it belongs to a run that was cut short.
    first_id: MessageId,
    next_id: MessageId,
    /// A command that waits while the last turn's unfinished work is closed.
    queued: Option<Command>,
    /// Once set, no new effect starts, and the run fails when those in flight have finished.
    halt: Option<Error>,
    in_flight: usize,
    requests_in_flight: u64,
    inbox: Vec<(Ticket, Input)>,
    effects: Vec<(Ticket, Effect<'a>)>,
    events: Option<Vec<Event>>,
    vetting: transfer::Vetting,
}

impl<'a> Engine<'a> {
    /// All of the run's ids follow from `seed`.
    pub(crate) fn new(
        program: &'a Program,
        policy: &'a Policy,
        environment: &'a Environment,
        data: &'a mut Data,
        seed: MessageId,
    ) -> Self {
        Self {
            program,
            policy,
            environment,
            data,
            now: Timestamp::default(),
            first_id: seed,
            next_id: seed,
            queued: None,
            halt: None,
            in_flight: 0,
            requests_in_flight: 0,
            inbox: Vec::new(),
            effects: Vec::new(),
            events: None,
            vetting: transfer::Vetting::default(),
        }
    }

    /// Moves everything on as far as it can go. Gives the result once nothing is in flight.
    pub(crate) fn advance(&mut self, now: Timestamp) -> Option<Result<Turn, Error>> {
        self.now = now;
        let mut progress = self.advance_work();
        if progress.is_ok()
            && let Some(command) = self.queued.take()
        {
            self.halt = None;
            self.start(command);
            progress = self.advance_work();
        }
        self.inbox.clear();
        if self.in_flight > 0 {
            return None;
        }
        if progress.is_ok() {
            // It finished in spite of a failed write, so its last commit holds all of it.
            self.halt.take_if(|error| matches!(error.kind(), ErrorKind::Store(_)));
        }
        let outcome = match progress {
            Ok(outcome) => outcome,
            Err(Blocked) => Outcome::Paused,
        };
        Some(match self.halt.take() {
            Some(error) => Err(error.with_turn(self.turn(Outcome::Failed))),
            None => Ok(self.turn(outcome)),
        })
    }

    fn advance_work(&mut self) -> Blocking<Outcome> {
        let Some(mut work) = self.data.progress.work.take() else { return Ok(Outcome::Answered) };
        let progress = match &mut work {
            Work::Chat(chat) => self.converse(chat),
            Work::Flow(job) => self.run_directly(job),
        };
        if progress.is_err() {
            self.data.progress.work = Some(work);
        }
        progress
    }

    /// Takes the result of an effect, for the next [`Engine::advance`].
    pub(crate) fn handle(&mut self, ticket: Ticket, input: Input) {
        self.in_flight -= 1;
        self.inbox.push((ticket, input));
    }

    /// What the engine wants done.
    pub(crate) fn poll_effects(&mut self) -> impl Iterator<Item = (Ticket, Effect<'a>)> {
        self.effects.drain(..)
    }

    /// Takes back the effects that have not been polled, so that they count as never started.
    pub(crate) fn withdraw_effects(&mut self) {
        for (ticket, _) in std::mem::take(&mut self.effects) {
            self.handle(ticket, Input::Withdrawn);
        }
    }

    /// Whether a result has arrived since the last advance.
    pub(crate) fn has_input(&self) -> bool {
        !self.inbox.is_empty()
    }

    /// Ends a run that was cut short: files the results that had arrived, and starts nothing.
    pub(crate) fn wind_down(&mut self, now: Timestamp) {
        self.withdraw_effects();
        if self.has_input() {
            self.now = now;
            self.halt(ErrorKind::Abandoned);
            _ = self.advance_work();
        }
    }

    /// Starts recording events.
    pub(crate) fn listen(&mut self) {
        self.events = Some(Vec::new());
    }

    /// What has happened since the last poll.
    pub(crate) fn poll_events(&mut self) -> impl Iterator<Item = Event> {
        self.events.iter_mut().flat_map(|events| events.drain(..))
    }

    /// Fails the run once the effects in flight have finished. The first error is the one kept.
    pub(crate) fn halt(&mut self, error: impl Into<Error>) {
        self.halt.get_or_insert_with(|| error.into());
    }

    pub(crate) fn data(&self) -> &Data {
        self.data
    }

    /// Forgets this run: for when a store says that the conversation was not ours to change.
    pub(crate) fn rewind(&mut self, data: Data) {
        *self.data = data;
        self.effects.clear();
        self.inbox.clear();
    }

    fn stop<T>(&mut self, error: impl Into<Error>) -> Blocking<T> {
        self.halt(error);
        Err(Blocked)
    }

    fn unless_halted(&self) -> Blocking<()> {
        if self.halt.is_some() { Err(Blocked) } else { Ok(()) }
    }

    /// Whether open work is being wound up, because the application has moved on.
    fn closing(&self) -> bool {
        self.queued.is_some()
    }

    fn message(&mut self, role: Role, author: &str, text: String) -> Message {
        Message { id: self.next_id.advance(), time: self.now, ..Message::new(role, author, text) }
    }

    fn emit(&mut self, path: &StepPath, kind: impl FnOnce() -> EventKind) {
        if let Some(events) = &mut self.events {
            events.push(Event::new(path.clone(), kind()));
        }
    }
}

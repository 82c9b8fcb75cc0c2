//! The rules of a conversation, as a deterministic state machine with no clock, randomness or I/O.
//!
//! The work of a turn is a tree of plain data: an agent's open reply holds calls, a call may hold
//! a flow, and a flow holds steps. [`Engine::advance`] walks that tree and moves each branch on
//! until it is [`Blocked`]. The driver performs the [`Effect`]s and gives their results to
//! [`Engine::handle`]. A blocked branch keeps its place in the [`State`], so pausing, saving and
//! recovering from a crash are all the same thing.
//!
//! To follow one message, read `command.rs`, `chat/mod.rs`, `agent/mod.rs`, `call/mod.rs`,
//! `call/tool.rs` and `chat/reply.rs`, in that order.

mod agent;
mod aliases;
mod call;
mod chat;
mod close;
mod command;
mod compaction;
mod edit;
mod effect;
mod error;
mod event;
mod flow;
mod guards;
mod handover;
mod interrupt;
mod ledger;
mod limits;
mod partial_answer;
mod path;
mod program;
mod state;
mod turn;
mod untrusted;
mod usage;

pub(crate) use call::CallIds;
pub use call::{Decision, Lapse, PendingCall, Preview};
pub(crate) use command::Command;
pub(crate) use compaction::{Cap, Overflow};
pub(crate) use edit::Edit;
pub(crate) use effect::{
    Action, Completion, ContextUpdate, Effect, EffectId, EffectResult, Execution, Prompt, Purpose,
    Speaker, ToolOutcome, Vetting,
};
pub use error::{Error, ErrorKind};
pub use event::{Event, EventKind};
pub use flow::{Awareness, OpenStep, StepError, StepRecord};
pub use handover::Handover;
pub(crate) use interrupt::PartialReply;
pub(crate) use ledger::{Account, Spending, SpendingSource};
pub use limits::Limit;
pub(crate) use limits::Policy;
pub use partial_answer::PartialAnswer;
pub use path::{Segment, StepPath};
pub(crate) use program::{Offer, Program, ToolId};
pub use state::State;
pub(crate) use state::{Checkpoint, Cursor, Logs, Summary};
pub use turn::{Outcome, Turn};

use crate::history::{Message, MessageId, Role, StepId, Timestamp};
use crate::tools::{Environment, SharedContext};
use state::Work;

/// Why a branch of the work cannot move on.
enum Blocked {
    /// It waits for an effect that is in flight.
    OnEffect,
    /// It waits for a decision, or for the message that a `user` step takes.
    OnPerson,
    /// It has failed in a way that fails the run. The next run tries it again.
    Failed(Error),
    /// It needs an effect, and none may start because the run has failed elsewhere.
    RunFailed,
}

impl From<Error> for Blocked {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Where in the tree a branch is.
#[derive(Clone, Copy)]
struct Place<'p> {
    path: &'p StepPath,
    /// `None` outside flows.
    step: Option<StepId>,
    /// The context as it was when the stage began, for a step that runs beside a writer.
    snapshot: Option<&'p SharedContext>,
}

impl<'p> Place<'p> {
    fn outside_flows(path: &'p StepPath) -> Self {
        Self { path, step: None, snapshot: None }
    }

    /// The error, naming this step if the place is inside a flow.
    fn blame(self, error: impl Into<Error>) -> Error {
        if self.step.is_some() { error.into().at(self.path) } else { error.into() }
    }
}

/// One run of a conversation: from a [`Command`] until it answers, pauses or fails.
pub(crate) struct Engine<'a> {
    program: &'a Program,
    policy: &'a Policy,
    environment: &'a Environment,
    state: &'a mut State,
    now: Timestamp,
    /// This run's ids are those from `first_id` up to `next_id`. An effect with any other id
    /// belongs to a run that was cut short.
    first_id: MessageId,
    next_id: MessageId,
    /// Once set, no new effect starts, and the run fails when those in flight have finished.
    failure: Option<Error>,
    in_flight: usize,
    /// False for a command after which no agent speaks.
    is_turn: bool,
    /// The command is [`Command::Settle`].
    is_settling: bool,
    /// The application has stopped the run, which may have failed for another reason before.
    is_stopped: bool,
    effects: Vec<Effect>,
    results: Vec<(EffectId, EffectResult)>,
    events: Option<Vec<Event>>,
    /// The transfers that the hooks have been shown since the last request or transfer.
    reviews: Vec<chat::Review>,
    /// How many messages to summarise, if that is this run's command. Such a run is no turn.
    compaction: Option<usize>,
    compactor: Option<Box<compaction::Compactor>>,
    /// `None` in a swarm that has neither prices nor hooks.
    pub(crate) spending_source: Option<&'a dyn SpendingSource>,
}

impl<'a> Engine<'a> {
    /// All of the run's ids follow from `seed`, which is the id of the command's own message.
    pub(crate) fn new(
        program: &'a Program,
        policy: &'a Policy,
        environment: &'a Environment,
        state: &'a mut State,
        seed: MessageId,
    ) -> Self {
        Self {
            program,
            policy,
            environment,
            state,
            now: Timestamp::default(),
            first_id: seed,
            next_id: seed,
            failure: None,
            in_flight: 0,
            is_turn: false,
            is_settling: false,
            is_stopped: false,
            effects: Vec::new(),
            results: Vec::new(),
            events: None,
            reviews: Vec::new(),
            compaction: None,
            compactor: None,
            spending_source: None,
        }
    }

    /// Moves everything on as far as it can go. Gives the result once nothing is in flight.
    pub(crate) fn advance(&mut self, now: Timestamp) -> Option<Result<Turn, Error>> {
        self.now = now;
        let progress = self.advance_work();
        self.results = Vec::new();
        self.book_spending();
        let outcome = match progress {
            Ok(outcome) => {
                // The work finished in spite of a failed commit or a stop, so the run has not
                // failed.
                // Its last commit will hold all that the earlier one missed.
                self.failure.take_if(|error| {
                    matches!(
                        error.kind(),
                        ErrorKind::Store(_) | ErrorKind::Abandoned | ErrorKind::Stopped
                    )
                });
                outcome
            }
            Err(blocked) => {
                self.note_failure(blocked);
                Outcome::Paused
            }
        };
        if self.compaction.is_none() {
            let turn = &mut self.state.head.turn;
            turn.stopped = self.is_stopped && self.failure.is_some();
            let is_fault = |it: &Error| !matches!(it.kind(), ErrorKind::Abandoned);
            turn.failed = !turn.stopped && self.failure.as_ref().is_some_and(is_fault);
            turn.decided_since_stop = false;
        }
        (self.in_flight == 0).then(|| self.finish_run(outcome))
    }

    fn finish_run(&mut self, outcome: Outcome) -> Result<Turn, Error> {
        if self.state.head.has_open_work() {
            self.renew_lapsed_deferred();
            if self.failure.is_none() {
                self.state.head.renew_snapshots();
            }
        }
        match self.failure.take() {
            Some(error) if self.compaction.is_some() => Err(error),
            Some(error) => Err(error.with_turn(self.turn(Outcome::Failed))),
            None => Ok(self.turn(outcome)),
        }
    }

    fn advance_work(&mut self) -> Result<Outcome, Blocked> {
        self.receive_summary();
        if let Some(due) = self.compaction {
            return self.summarise(due, &mut 0).map(|()| Outcome::Answered);
        }
        if self.is_settling {
            return self.settle();
        }
        if self.is_turn && self.state.has_decided_deferred() {
            self.run_decided_deferred()?;
        }
        while self.state.is_closing() {
            self.with_work(Self::close_work)?;
            self.start_queued();
        }
        let outcome = self.with_work(|engine, work| match work {
            Work::Chat(chat) => engine.advance_chat(chat),
            Work::Flow(flow) => engine.advance_direct_flow(flow),
        })?;
        let head = &self.state.head;
        if !head.queued.is_empty() || (head.turn.has_unread_outcome && self.is_turn) {
            // A steering message or an outcome came after the last request, and is still
            // unanswered.
            (self.state.head.work, self.state.head.turn.answer) = (Some(Work::new_chat()), None);
            return self.advance_work();
        }
        Ok(outcome.unwrap_or(Outcome::Answered))
    }

    /// Lends the unfinished work, if there is any, to `walk`. The work is over unless it blocks.
    fn with_work<T>(
        &mut self,
        walk: impl FnOnce(&mut Self, &mut Work) -> Result<T, Blocked>,
    ) -> Result<Option<T>, Blocked> {
        let Some(mut work) = self.state.head.work.take() else { return Ok(None) };
        let progress = walk(self, &mut work);
        self.state.head.work = progress.is_err().then_some(work);
        progress.map(Some)
    }

    /// Takes the result of an effect, for the next [`Engine::advance`].
    pub(crate) fn handle(&mut self, id: EffectId, result: EffectResult) {
        if let EffectResult::Tool(outcome) = &result
            && let ToolOutcome::Returned(_, Some(update)) = &**outcome
        {
            self.replace_context(update.context.clone());
        }
        self.in_flight -= 1;
        self.results.push((id, result));
    }

    /// Whether a result has arrived since the last advance.
    pub(crate) fn has_results(&self) -> bool {
        !self.results.is_empty()
    }

    /// What the engine wants done. The list is given away, so that a turn that waits holds none.
    pub(crate) fn poll_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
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
    pub(crate) fn fail(&mut self, error: impl Into<Error>) {
        self.failure.get_or_insert_with(|| error.into());
    }

    /// Fails the run, and takes back the effects that have not been polled, as never started.
    pub(crate) fn abort(&mut self, error: impl Into<Error>) {
        self.fail(error);
        for effect in self.poll_effects() {
            self.handle(effect.id, EffectResult::Withdrawn);
        }
    }

    pub(crate) fn state(&mut self) -> &mut State {
        self.state
    }

    /// Fails the run at once if this branch has failed, so that those beside it start nothing.
    fn note_failure(&mut self, blocked: Blocked) -> Blocked {
        let Blocked::Failed(error) = blocked else { return blocked };
        self.fail(error);
        Blocked::RunFailed
    }

    fn ensure_running(&self) -> Result<(), Blocked> {
        if self.failure.is_some() { Err(Blocked::RunFailed) } else { Ok(()) }
    }

    fn new_id(&mut self) -> MessageId {
        self.next_id.advance()
    }

    fn is_of_this_run(&self, id: MessageId) -> bool {
        (self.first_id..self.next_id).contains(&id)
    }

    fn new_message(&mut self, role: Role, author: &str, text: String) -> Message {
        Message { id: self.new_id(), time: self.now, ..Message::new(role, author, text) }
    }

    fn emit(&mut self, event: impl FnOnce() -> Event) {
        if let Some(events) = &mut self.events {
            events.push(event());
        }
    }
}

//! One conversation with a swarm.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::background::{self, Task};
use super::session::{Session, Setup};
use super::writer::Writer;
use super::{Declaration, Events, Flow, FlowRun, Run, Runnable};
use crate::engine::{
    Command, Decision, Error, ErrorKind, Handover, PendingCall, Preview, State, Turn,
};
use crate::history::{Costs, History, Notice, Usage, UserMessage};
use crate::store::Store;

/// A conversation with the swarm `S`. It owns all that changes: the context, the history and any
/// unfinished turn.
///
/// # Cancel safety
///
/// Dropping a turn's future or stream stops its requests and async tools at once. All that had
/// finished is kept. Then [`proceed`](Self::proceed) carries the turn on, and a new message
/// closes it. A call that had started is reported to the model as "outcome unknown", or runs again
/// if its tool takes a [`CallKey`](crate::CallKey).
pub struct Conversation<S> {
    pub(super) session: Session,
    swarm: PhantomData<fn() -> S>,
}

/// What to do if a store has no conversation with an id.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfMissing {
    Start,
    Fail,
}

impl<S: Declaration> Conversation<S> {
    pub(super) fn new(session: Session) -> Self {
        Self { session, swarm: PhantomData }
    }

    pub(super) fn is_saved(&self) -> bool {
        self.session.writer.as_deref().is_none_or(Writer::is_saved)
    }

    /// An unstored conversation with the same swarm and dependencies.
    pub(super) fn with_state(&self, state: State) -> Self {
        let Setup { shared, environment, .. } = &self.session.setup;
        Self::new(Session::new(Arc::clone(shared), Arc::clone(environment), state))
    }

    /// An unstored copy.
    pub(super) fn copy(&self) -> Self {
        self.with_state(self.state().clone())
    }

    /// As [`Swarm::open`](crate::Swarm::open), with this conversation's swarm and dependencies. If
    /// the store has no such id, the new conversation starts with this one's context.
    pub async fn open(&self, store: &impl Store, id: impl AsRef<str>) -> Result<Self, Error> {
        let state = State::new(self.state().context().clone());
        self.with_state(state).attach(store, id.as_ref(), IfMissing::Start).await
    }

    pub(super) async fn attach(
        mut self,
        store: &impl Store,
        id: &str,
        if_missing: IfMissing,
    ) -> Result<Self, Error> {
        let session = &mut self.session;
        let lease = session.setup.shared.settings.lease;
        let saves = background::saves_of(id);
        let mut stored = store.load(id).await?;
        let writer = stored.as_ref().map(|stored| stored.revision.writer.clone());
        let save = Task::Save { id: id.into(), writer };
        if saves.contains(&save) {
            // A turn that this process has just cancelled is still being saved.
            _ = tokio::time::timeout(lease, background::wait_for(&save)).await;
            stored = store.load(id).await?;
        }
        if let Some(stored) = &stored {
            session.state = stored.state()?.resume::<S::Context>(session.program())?;
        } else if if_missing == IfMissing::Fail {
            return Err(ErrorKind::NotFound(id.into()).into());
        }
        let writer = Writer::new(Arc::new(store.clone()), id, stored, session.state.logs(), lease);
        session.store_with(writer);
        Ok(self)
    }

    /// Takes the turn in the stored conversation with this id, for which this one is the start.
    pub(super) async fn deliver(
        self,
        store: &impl Store,
        id: &str,
        if_missing: IfMissing,
        command: super::Command<S>,
    ) -> Result<Turn, Error> {
        let if_missing = if command.is_reply() { IfMissing::Fail } else { if_missing };
        let mut pause = Duration::from_millis(25);
        loop {
            match self.copy().attach(store, id, if_missing).await?.perform(command.clone()).await {
                // An error that has a turn came after the store had taken the command.
                Err(error)
                    if matches!(error.kind(), ErrorKind::Busy | ErrorKind::Conflict)
                        && error.turn().is_none() => {}
                result => return result,
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }

    /// Gives the user's message to the active agent, or to a flow's waiting `user` step, and runs
    /// the turn. If the turn fails the message is kept, so try again with `proceed`.
    pub async fn send(&mut self, message: impl Into<UserMessage>) -> Result<Turn, Error> {
        self.session.run(Command::Send(message.into()), None).await
    }

    /// Carries on a turn that paused, failed or was cut short, repeating no finished call. It also
    /// runs the deferred calls that have been decided, and lets the active agent tell the user.
    /// If all that it does is to list those calls again, it fails with `ListedAgain`.
    pub async fn proceed(&mut self) -> Result<Turn, Error> {
        self.session.run(Command::Proceed, None).await
    }

    /// Runs a flow as a turn of this conversation. The task and the result join the history.
    pub async fn run<Inputs: Runnable, Output: DeserializeOwned>(
        &mut self,
        flow: Flow<S, Inputs, Output>,
        task: impl Into<UserMessage>,
    ) -> Result<FlowRun<Output>, Error> {
        let command = flow.command(self.session.program(), task.into())?;
        FlowRun::new(self.session.run(command, None).await?)
    }

    /// Tells the active agent of something that has happened, and runs a turn in which it can act
    /// and tell the user. Like a message, it closes a turn that failed or was stopped.
    pub async fn notify(&mut self, notice: impl Into<Notice>) -> Result<Turn, Error> {
        self.perform(super::Command::notify(notice)).await
    }

    /// Gives the conversation to the agent of this name, which answers what is still open.
    ///
    /// It fails, and changes nothing, unless the agent's `requires` holds and some route whose
    /// conditions hold now leads to it. A [`Handover`] adds a payload or a note.
    pub async fn hand_to(&mut self, agent: impl Into<Handover>) -> Result<Turn, Error> {
        self.perform(super::Command::hand_to(agent)).await
    }

    /// Takes any kind of turn, and waits for its end.
    pub async fn perform(&mut self, command: impl Into<super::Command<S>>) -> Result<Turn, Error> {
        let command = command.into().resolve(&self.session)?;
        self.session.run(command, None).await
    }

    /// Sends a message, or takes any other kind of turn, reporting each event as it happens.
    pub fn stream(&mut self, command: impl Into<super::Command<S>>) -> Events<'_> {
        let command = command.into().resolve(&self.session);
        Events::new(&mut self.session, command)
    }

    /// Short for `stream(Command::proceed())`.
    pub fn stream_proceed(&mut self) -> Events<'_> {
        self.stream(super::Command::proceed())
    }

    /// Short for `stream(Command::run(flow, task))`. [`Turn::output`] gives the typed result.
    pub fn stream_run<Inputs: Runnable, Output>(
        &mut self,
        flow: Flow<S, Inputs, Output>,
        task: impl Into<UserMessage>,
    ) -> Events<'_> {
        self.stream(super::Command::run(flow, task))
    }

    /// Sends a message, or takes any other kind of turn, in a task of its own. The [`Run`] can be
    /// read, steered and stopped, and gives the conversation back.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn start(self, command: impl Into<super::Command<S>>) -> Run<S> {
        let command = command.into().resolve(&self.session);
        Run::new(self.session, command)
    }

    /// Adds a reply by a person whom the application brought in. No agent speaks. If the store
    /// fails, the reply is kept for [`save`](Self::save) or the next turn.
    pub async fn append_reply(
        &mut self,
        person: impl Into<String>,
        text: impl Into<String>,
    ) -> Result<(), Error> {
        self.perform(super::Command::append_reply(person, text)).await.map(drop)
    }

    /// Adds a message that the user wrote to such a person. No agent speaks.
    pub async fn append_message(&mut self, message: impl Into<UserMessage>) -> Result<(), Error> {
        self.perform(super::Command::append_message(message)).await.map(drop)
    }

    /// Has the swarm's model summarise all but the last `keep` messages, and sends the summary in
    /// their place from now on. The stored history stays whole. Cancel safe.
    pub async fn compact(&mut self, keep: usize) -> Result<(), Error> {
        self.session.run(Command::Compact(keep), None).await.map(drop)
    }

    /// The calls that wait for a decision.
    pub fn pending(&self) -> Vec<PendingCall> {
        self.state().pending()
    }

    /// A pending call's tool, and the context that it will read, for the person who decides.
    pub fn preview(&self, id: &str) -> Result<Preview, Error> {
        self.state().preview(self.session.program(), &self.session.setup.environment, id)
    }

    /// Records a decision on a pending call. The next turn acts on it, be that a
    /// [`proceed`](Self::proceed) or a message. A call takes one decision, and one that does not
    /// fit is refused and changes nothing.
    pub fn decide(&mut self, id: &str, decision: Decision) -> Result<(), Error> {
        self.session.decide(id, decision)
    }

    /// Short for [`decide`](Self::decide) with [`Decision::approve`].
    pub fn approve(&mut self, id: &str) -> Result<(), Error> {
        self.decide(id, Decision::approve())
    }

    /// Short for [`decide`](Self::decide) with [`Decision::reject`].
    pub fn reject(&mut self, id: &str, reason: impl Into<String>) -> Result<(), Error> {
        self.decide(id, Decision::reject(reason))
    }

    /// Shows the user's words to the [`Message`](crate::hooks::Point::Message) hooks without sending
    /// them, and gives what the hooks leave. Use it for words that reach a model in another way,
    /// such as the reason for a rejection. What the hooks spend is booked and saved.
    pub async fn screen(&mut self, message: impl Into<UserMessage>) -> Result<UserMessage, Error> {
        let mut message = message.into();
        self.session.screen(&mut message).await.map(|()| message)
    }

    /// Notes the idempotency key of a request, and says whether it is new. The latest eight keys
    /// are saved with the conversation, so a key is stored exactly if the turn that follows it is.
    pub fn note_request(&mut self, key: &str) -> bool {
        self.session.state.note_request(key)
    }

    /// Writes a stored conversation now, as every turn does by itself. Use it to keep a decision
    /// or a change to the context that no turn follows. Without a store it does nothing.
    pub async fn save(&mut self) -> Result<(), Error> {
        self.session.save().await
    }

    /// The context.
    pub fn context(&self) -> &S::Context {
        self.state().context().as_any().downcast_ref().expect("the context has the swarm's type")
    }

    /// The context, for the application to change between turns.
    pub fn context_mut(&mut self) -> &mut S::Context {
        let context = self.session.state.edit_context().as_any_mut();
        context.downcast_mut().expect("the context has the swarm's type")
    }

    /// The swarm's or this conversation's dependency of this type, if there is one.
    pub fn dependency<T: 'static>(&self) -> Option<&T> {
        self.session.scope().find_dependency()
    }

    /// The agent that gets the next message. `None` in a swarm of flows alone.
    pub fn active_agent(&self) -> Option<&str> {
        let program = self.session.program();
        self.state().active_agent(program).map(|agent| program.agent_name(agent))
    }

    /// The messages and transfers so far.
    pub fn history(&self) -> &History {
        self.state().history()
    }

    /// Its requests and tokens. [`State::usage_by_agent`] has the detail.
    pub fn usage(&self) -> Usage {
        self.state().usage()
    }

    /// What it has cost, by agent and by model.
    pub fn costs(&self) -> Costs {
        self.state().costs()
    }

    /// Everything to save. `Swarm::resume` takes it back.
    pub fn state(&self) -> &State {
        &self.session.state
    }

    /// The declaration of its swarm.
    pub fn graph(&self) -> &crate::graph::Graph {
        &self.session.program().graph
    }
}

crate::impl_debug!(Conversation<S: Declaration>, |it| {
    swarm: it.graph().name,
    active_agent: it.active_agent(),
    messages: it.history().messages().len(),
});

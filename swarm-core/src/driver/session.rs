//! One command from start to end: the hooks before it, the loop, and the hooks after it.

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;

use super::background::Uncancellable;
use super::drive::Driver;
use super::events::Queue;
use super::executor::Executor;
use super::meter::Meter;
use super::swarm::Shared;
use super::writer::{TurnHooks, Writer};
use crate::engine::{Command, Error, State, Turn};
use crate::hooks::Point;
use crate::tools::Environment;

/// A conversation without its types, so that the loop is compiled once.
pub(super) struct Session {
    pub shared: Arc<Shared>,
    /// In place of the swarm's, if the conversation has dependencies of its own.
    pub environment: Option<Arc<Environment>>,
    pub state: State,
    pub writer: Option<Box<Writer>>,
    /// A finished turn whose last commit failed. `proceed` saves it and gives it.
    pub unsaved: Option<Box<Turn>>,
    pub meter: Option<Meter>,
}

impl Session {
    pub fn run(
        &mut self,
        command: Command,
        events: Option<Queue>,
    ) -> BoxFuture<'_, Result<Turn, Error>> {
        Box::pin(async move {
            let is_turn = command.is_turn();
            let result = match (&self.unsaved, &command) {
                (Some(turn), Command::Proceed) => {
                    let turn = Turn::clone(turn);
                    self.commit().await?;
                    self.unsaved = None;
                    Ok((turn, None))
                }
                _ => self.drive(command, events.as_ref()).await,
            };
            // Those that are not awaited here run in the background.
            let mut due = self.writer.as_ref().map_or_else(Vec::new, |writer| writer.due_hooks());
            self.book_hooks(false).await;
            let (turn, own) = result?;
            due.extend(own.map(|hooks| Uncancellable(Some(hooks))));
            let mut answer = Ok(());
            // Earlier turns come first, so the last answer is that on this one.
            for hooks in due.into_iter().filter(|_| is_turn) {
                answer = hooks.await;
            }
            self.book_hooks(is_turn).await;
            match answer {
                Ok(()) => Ok(turn),
                Err(refusal) => Err(Error::from(refusal).with_turn(turn)),
            }
        })
    }

    /// Gives the turn's hooks too, unless they wait for a store.
    async fn drive(
        &mut self,
        mut command: Command,
        events: Option<&Queue>,
    ) -> Result<(Turn, Option<TurnHooks>), Error> {
        let Self { shared, environment, state, writer, unsaved, meter } = self;
        let meter = meter.as_ref();
        if let Some(meter) = meter {
            meter.begin(shared, state, &mut command)?;
        }
        let id = writer.as_ref().map(|writer| Arc::clone(&writer.id));
        let environment = environment.as_ref().unwrap_or(&shared.environment);
        let (conversation_id, call_ids) = (id.as_deref(), state.call_ids());
        let in_review = Mutex::default();
        let executor =
            Executor { shared, environment, events, conversation_id, meter, call_ids, in_review };
        if executor.has_hooks() {
            // The hooks see what the user wrote before any of it is stored.
            let site = &executor.site(state.context(), state.history());
            if let Some(message) = command.user_message() {
                executor.run_hooks(Point::Message(message), site).await?;
            }
            if let Command::Run { inputs, .. } = &mut command
                && !inputs.is_empty()
            {
                executor.run_hooks(Point::Inputs(inputs), site).await?;
            }
        }
        Driver::new(&executor, state, writer.as_deref_mut(), unsaved).run(command).await
    }

    /// Keeps what hooks have spent before or after the engine's run, as when one refuses a message.
    async fn book_hooks(&mut self, is_of_turn: bool) {
        if self.meter.as_ref().is_some_and(|meter| meter.book(&mut self.state, is_of_turn))
            && let Err(error) = Box::pin(self.commit()).await
        {
            tracing::warn!(%error, "could not save what a hook has spent");
        }
    }

    pub async fn save(&mut self) -> Result<(), Error> {
        self.commit().await?;
        // Dropping them lets them run in the background.
        drop(self.writer.as_ref().map(|writer| writer.due_hooks()));
        Ok(())
    }

    async fn commit(&mut self) -> Result<(), Error> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        Ok(writer.commit(&mut self.state, false).await?)
    }
}

impl Executor<'_> {
    /// They own all that they read, since they run even if the turn's future is dropped.
    pub fn turn_hooks(&self, state: &State, turn: &Turn) -> TurnHooks {
        let (shared, environment) = (Arc::clone(self.shared), Arc::clone(self.environment));
        let (context, history) = (state.context().clone(), state.history().clone());
        let (id, turn) = (self.conversation_id.map(str::to_owned), turn.clone());
        let meter = self.meter.cloned();
        Box::pin(async move {
            let (shared, environment, conversation_id) = (&shared, &environment, id.as_deref());
            let (events, call_ids, in_review) = Default::default();
            let meter = meter.as_ref();
            let executor = Executor {
                shared,
                environment,
                events,
                conversation_id,
                meter,
                call_ids,
                in_review,
            };
            executor.run_hooks(Point::Turn(&turn), &executor.site(&context, &history)).await
        })
    }
}

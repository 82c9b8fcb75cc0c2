//! One command from start to end: the hooks before it, the loop, and the hooks after it.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::control::Control;
use super::drive::Driver;
use super::events::Sink;
use super::executor::Executor;
use super::meter::Meter;
use super::swarm::Shared;
use super::turn_hooks::{Due, TurnHooks};
use super::writer::Writer;
use crate::engine::{Command, Decision, Error, ErrorKind, State, Turn};
use crate::history::UserMessage;
use crate::hooks::{Point, Site};
use crate::tools::Environment;

/// A conversation without its types, so that the loop is compiled once.
pub(super) struct Session {
    pub shared: Arc<Shared>,
    /// In place of the swarm's, if the conversation has dependencies of its own.
    pub environment: Option<Arc<Environment>>,
    pub state: State,
    pub writer: Option<Box<Writer>>,
    pub turn_hooks: TurnHooks,
    pub meter: Option<Meter>,
}

impl Session {
    pub fn run(
        &mut self,
        command: Command,
        events: Option<Sink>,
    ) -> BoxFuture<'_, Result<Turn, Error>> {
        let control = self.writer.is_some().then(Arc::default);
        self.run_with(command, events, control)
    }

    pub fn run_with(
        &mut self,
        command: Command,
        events: Option<Sink>,
        control: Option<Arc<Control>>,
    ) -> BoxFuture<'_, Result<Turn, Error>> {
        Box::pin(async move {
            let is_turn = command.is_turn();
            let result = match (self.writer.as_deref_mut(), &command) {
                (Some(writer), Command::Proceed)
                    if writer.unsaved.is_some() && !self.state.is_open() =>
                {
                    writer.save_finished_turn(&mut self.state).await
                }
                _ => self.drive(command, events.as_ref(), control.as_ref()).await,
            };
            if let Some(control) = &control {
                control.close();
            }
            // Those that are not awaited here run in the background.
            let due = self.due_hooks();
            self.book_hooks(false).await;
            let turn = result?;
            if let Some(due) = due.filter(|_| is_turn) {
                let answer = due.await;
                self.book_hooks(true).await;
                if let Err(refusal) = answer {
                    return Err(Error::from(refusal).with_turn(turn));
                }
            }
            Ok(turn)
        })
    }

    async fn drive(
        &mut self,
        mut command: Command,
        events: Option<&Sink>,
        control: Option<&Arc<Control>>,
    ) -> Result<Turn, Error> {
        let Self { shared, environment, state, writer, turn_hooks, meter } = self;
        if let Some(meter) = meter {
            meter.begin(shared, state, &mut command)?;
        }
        let id = writer.as_ref().map(|writer| Arc::clone(&writer.id));
        let environment = environment.as_ref().unwrap_or(&shared.environment);
        let mut executor = Executor::new(shared, environment, id.as_deref(), state.call_ids());
        (executor.events, executor.control, executor.meter) = (events, control, meter.as_ref());
        if executor.has_hooks() {
            if state.awaits_decisions() {
                Box::pin(executor.review_answers(state)).await;
            }
            let site = executor.site(state.context(), state.history());
            Box::pin(executor.screen(&mut command, &site)).await?;
        }
        Driver::new(&executor, state, writer.as_deref_mut(), turn_hooks).run(command).await
    }

    /// Keeps what hooks have spent before or after the engine's run, as when one refuses a message.
    async fn book_hooks(&mut self, is_of_turn: bool) {
        if self.meter.as_ref().is_some_and(|meter| meter.book(&mut self.state, is_of_turn))
            && let Err(error) = Box::pin(self.commit()).await
        {
            tracing::warn!(%error, "could not save what a hook has spent");
        }
    }

    pub fn decide(&mut self, id: &str, decision: Decision) -> Result<(), Error> {
        let Shared { program, settings, .. } = &*self.shared;
        self.state.decide(program, &settings.policy, id, decision, super::now())
    }

    pub async fn screen(&mut self, message: &mut UserMessage) -> Result<(), Error> {
        let Self { shared, environment, state, writer, meter, .. } = self;
        let Some(meter) = meter else { return Ok(()) };
        let environment = environment.as_ref().unwrap_or(&shared.environment);
        let id = writer.as_ref().map(|writer| &*writer.id);
        let mut executor = Executor::new(shared, environment, id, state.call_ids());
        executor.meter = Some(meter);
        meter.show(state);
        let site = executor.site(state.context(), state.history());
        let screened = executor.run_hooks(Point::Message(message), &site).await;
        drop(executor);
        self.book_hooks(false).await;
        Ok(screened?)
    }

    pub async fn save(&mut self) -> Result<(), Error> {
        let Self { shared, environment, state, writer, meter, .. } = self;
        if let (Some(writer), Some(meter)) = (writer, meter) {
            let environment = environment.as_ref().unwrap_or(&shared.environment);
            let mut executor =
                Executor::new(shared, environment, Some(&writer.id), state.call_ids());
            executor.meter = Some(meter);
            meter.show(state);
            executor.review_answers(state).await;
            meter.book(state, false);
        }
        self.commit().await?;
        // Dropping them lets them run in the background.
        drop(self.due_hooks());
        Ok(())
    }

    async fn commit(&mut self) -> Result<(), Error> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        Ok(writer.commit(&mut self.state, false).await?)
    }

    fn due_hooks(&self) -> Option<Due> {
        self.turn_hooks.take_due(self.writer.as_deref().map_or(0, Writer::saved_revision))
    }
}

impl Executor<'_> {
    /// Shows the hooks what the user wrote, before any of it is stored.
    pub async fn screen(&self, command: &mut Command, site: &Site<'_>) -> Result<(), ErrorKind> {
        if let Some(message) = command.user_message() {
            // A hook may put a whole new message in its place.
            let client_id = message.client_id.clone();
            self.run_hooks(Point::Message(&mut *message), site).await?;
            message.client_id = client_id;
        }
        if let Command::Run { inputs, .. } = command
            && !inputs.is_empty()
        {
            self.run_hooks(Point::Inputs(inputs), site).await?;
        }
        Ok(())
    }
}

//! One command from start to end: the hooks before it, the loop, and the hooks after it.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::control::Control;
use super::deciding::Deciding;
use super::drive::Driver;
use super::events::Sink;
use super::executor::Executor;
use super::meter::Meter;
use super::swarm::Shared;
use super::turn_hooks::{Due, TurnHooks};
use super::writer::Writer;
use crate::engine::{Command, Decision, Error, Program, State, Turn};
use crate::history::UserMessage;
use crate::tools::{Environment, Scope};

/// A conversation without its types, so that the loop is compiled once.
pub(super) struct Session {
    pub setup: Setup,
    pub state: State,
    pub writer: Option<Box<Writer>>,
    pub turn_hooks: TurnHooks,
}

/// A command for the engine, or a decision to record before one.
pub(super) enum Order {
    Command(Command),
    Decide(Box<Deciding>),
}

impl From<Command> for Order {
    fn from(command: Command) -> Self {
        Self::Command(command)
    }
}

/// What a conversation runs with. No turn changes it.
#[derive(Clone)]
pub(super) struct Setup {
    pub shared: Arc<Shared>,
    /// The swarm's dependencies, and any of the conversation's own.
    pub environment: Arc<Environment>,
    /// The id under which the conversation is stored.
    pub conversation_id: Option<Arc<str>>,
    pub meter: Option<Meter>,
}

impl Session {
    pub fn new(shared: Arc<Shared>, environment: Arc<Environment>, state: State) -> Self {
        let meter = Meter::new(&shared.settings);
        let setup = Setup { shared, environment, conversation_id: None, meter };
        Self { setup, state, writer: None, turn_hooks: TurnHooks::default() }
    }

    /// From now on, each step is saved.
    pub fn store_with(&mut self, writer: Writer) {
        self.setup.conversation_id = Some(Arc::clone(&writer.id));
        self.writer = Some(Box::new(writer));
    }

    pub fn program(&self) -> &Program {
        &self.setup.shared.program
    }

    /// The context, history and dependencies, as the application's code reads them.
    pub fn scope(&self) -> Scope<'_> {
        Scope::new(&self.setup.environment, self.state.context(), self.state.history())
    }

    pub fn run(
        &mut self,
        order: impl Into<Order>,
        events: Option<Sink>,
    ) -> BoxFuture<'_, Result<Turn, Error>> {
        let control = self.writer.is_some().then(Arc::default);
        self.run_with(order.into(), events, control)
    }

    pub fn run_with(
        &mut self,
        order: Order,
        events: Option<Sink>,
        control: Option<Arc<Control>>,
    ) -> BoxFuture<'_, Result<Turn, Error>> {
        Box::pin(async move {
            let is_turn = match &order {
                Order::Command(command) => command.is_turn(),
                Order::Decide(deciding) => deciding.then.is_turn(),
            };
            let (events, signals) = (events.as_ref(), control.as_ref());
            let result = match (self.writer.as_deref_mut(), order) {
                (Some(writer), Order::Command(Command::Proceed))
                    if writer.unsaved.is_some() && !self.state.is_open() =>
                {
                    writer.save_finished_turn(&mut self.state).await
                }
                (_, Order::Command(Command::Proceed)) => {
                    Box::pin(self.proceed(events, signals)).await
                }
                (_, Order::Command(command)) => self.drive(command, events, signals).await,
                (_, Order::Decide(deciding)) => {
                    Box::pin(self.decide_and_drive(*deciding, events, signals)).await
                }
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

    pub(super) async fn drive(
        &mut self,
        mut command: Command,
        events: Option<&Sink>,
        control: Option<&Arc<Control>>,
    ) -> Result<Turn, Error> {
        let Self { setup, state, writer, turn_hooks } = self;
        if let Some(meter) = &setup.meter {
            meter.begin(&setup.shared, state, &mut command)?;
        }
        let executor = Executor { events, control, ..Executor::new(setup, state.call_ids()) };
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
        if self.setup.meter.as_ref().is_some_and(|meter| meter.book(&mut self.state, is_of_turn))
            && let Err(error) = Box::pin(self.commit()).await
        {
            tracing::warn!(%error, "could not save what a hook has spent");
        }
    }

    pub fn decide(&mut self, id: &str, decision: Decision) -> Result<(), Error> {
        let Shared { program, settings, .. } = &*self.setup.shared;
        self.state.decide(program, &settings.policy, id, decision, super::now())
    }

    pub async fn screen(&mut self, message: &mut UserMessage) -> Result<(), Error> {
        let executor = self.setup.between_turns(&self.state);
        let site = executor.site(self.state.context(), self.state.history());
        let screened = executor.screen_message(message, &site).await;
        self.book_hooks(false).await;
        Ok(screened?)
    }

    pub async fn save(&mut self) -> Result<(), Error> {
        if let (Some(_), Some(meter)) = (&self.writer, &self.setup.meter) {
            self.setup.between_turns(&self.state).review_answers(&mut self.state).await;
            meter.book(&mut self.state, false);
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

impl Setup {
    /// An executor for hooks that run while the engine does not.
    pub fn between_turns(&self, state: &State) -> Executor<'_> {
        self.meter.iter().for_each(|meter| meter.show(state));
        Executor::new(self, state.call_ids())
    }
}

//! The one loop: advance the engine, commit, start its effects, wait for one of them.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{BoxFuture, Either, select};

use super::events::Queue;
use super::in_flight::InFlight;
use super::link::Link;
use super::now;
use super::performer::Performer;
use super::spans::Spans;
use super::swarm::Shared;
use crate::engine::{Command, Data, Engine, Error, State, Turn};
use crate::history::MessageId;
use crate::hooks::Point;
use crate::store::StoreError;
use crate::tools::Environment;

/// A conversation without its types, so that the loop is compiled once.
pub(super) struct Session {
    pub shared: Arc<Shared>,
    /// In place of the swarm's, if the conversation has dependencies of its own.
    pub environment: Option<Arc<Environment>>,
    pub state: State,
    pub link: Option<Box<Link>>,
}

impl Session {
    pub fn drive(
        &mut self,
        command: Command,
        events: Option<Queue>,
    ) -> BoxFuture<'_, Result<Turn, Error>> {
        Box::pin(self.take_turn(command, events))
    }

    async fn take_turn(
        &mut self,
        mut command: Command,
        events: Option<Queue>,
    ) -> Result<Turn, Error> {
        let Self { shared, environment, state: State { data, .. }, link } = self;
        let id = link.as_ref().map(|link| link.id());
        let performer =
            Performer::new(shared, environment.as_ref(), events.as_ref(), id.as_deref());
        if performer.has_hooks() {
            performer.vet_command(&mut command, data).await?;
        }
        let is_turn = !matches!(command, Command::Append { .. });
        let unreported = link.as_mut().and_then(|link| link.unreported.take());
        let turn = match (unreported, link.as_deref_mut()) {
            (Some(turn), Some(link)) if matches!(command, Command::Proceed) => {
                link.unreported = Some(turn.clone());
                link.commit(data, false).await?;
                link.unreported = None;
                turn
            }
            (_, mut link) => {
                let result = Driver::new(&performer, data, link.as_deref_mut()).run(command).await;
                if let Some(link) = link.filter(|_| !is_turn) {
                    link.unreported = None;
                }
                result?
            }
        };
        if is_turn
            && performer.has_hooks()
            && let Err(refusal) = performer.consult(Point::Turn(&turn), performer.site(data)).await
        {
            return Err(Error::from(refusal).with_turn(turn));
        }
        Ok(turn)
    }

    pub async fn save(&mut self) -> Result<(), Error> {
        let Some(link) = &mut self.link else { return Ok(()) };
        Ok(link.commit(&self.state.data, false).await?)
    }
}

impl Performer<'_> {
    /// Shows the hooks what the user wrote, before any of it is stored.
    async fn vet_command(&self, command: &mut Command, data: &Data) -> Result<(), Error> {
        if let Some(message) = command.user_message() {
            self.consult(Point::Message(message), self.site(data)).await?;
        }
        if let Command::Run { inputs, .. } = command
            && !inputs.is_empty()
        {
            self.consult(Point::Inputs(inputs), self.site(data)).await?;
        }
        Ok(())
    }
}

struct Driver<'a> {
    engine: Engine<'a>,
    performer: &'a Performer<'a>,
    link: Option<&'a mut Link>,
    /// A stored conversation as it was, until the store has agreed that this turn may change it.
    unclaimed: Option<Box<(Data, Link)>>,
    in_flight: InFlight<'a>,
    spans: Spans,
    running: bool,
}

impl<'a> Driver<'a> {
    fn new(performer: &'a Performer<'a>, data: &'a mut Data, link: Option<&'a mut Link>) -> Self {
        let Performer { shared, environment, .. } = performer;
        let unclaimed = link.as_ref().map(|link| Box::new((data.clone(), (**link).clone())));
        let spans = Spans::new(performer);
        let mut engine = Engine::new(
            &shared.program,
            &shared.settings.policy,
            environment,
            data,
            MessageId::random(),
        );
        if performer.events.is_some() || spans.are_recorded() {
            engine.listen();
        }
        Self {
            engine,
            performer,
            link,
            unclaimed,
            in_flight: InFlight::default(),
            spans,
            running: false,
        }
    }

    async fn run(&mut self, command: Command) -> Result<Turn, Error> {
        self.engine.begin(command, now())?;
        self.running = true;
        loop {
            // Effects that are ready at once must not keep a timeout or another task from running.
            tokio::task::coop::consume_budget().await;
            let mut result = self.engine.advance(now()).map(Box::new);
            if self.link.is_some() {
                Box::pin(self.commit(&mut result)).await?;
            }
            self.publish();
            if let Some(result) = result {
                self.running = false;
                self.spans.finish(&result);
                return *result;
            }
            for (ticket, effect) in self.engine.poll_effects() {
                let span = self.spans.around(&effect.path);
                self.in_flight.push(self.performer.perform(ticket, effect, span));
            }
            if !self.engine.has_input() {
                self.wait().await;
            }
        }
    }

    /// Records where the engine stands before any of its new effects starts.
    async fn commit(&mut self, result: &mut Option<Box<Result<Turn, Error>>>) -> Result<(), Error> {
        let Some(link) = self.link.as_deref_mut() else { return Ok(()) };
        let committed = {
            let mut committing = pin!(link.commit(self.engine.data(), result.is_none()));
            loop {
                // A running tool may hold a lock that the store needs, so it must not be starved.
                match select(committing.as_mut(), self.in_flight.next()).await {
                    Either::Left((committed, _)) => break committed,
                    Either::Right((Some((ticket, input)), _)) => self.engine.handle(ticket, input),
                    Either::Right((None, committing)) => break committing.await,
                }
            }
        };
        match (committed, self.unclaimed.take(), result.as_deref_mut()) {
            (Ok(()), ..) => {}
            (Err(error @ (StoreError::Busy | StoreError::Conflict)), Some(unclaimed), _) => {
                self.running = false;
                self.engine.rewind(unclaimed.0);
                *link = unclaimed.1;
                return Err(error.into());
            }
            (Err(error), _, Some(result)) => {
                if let Ok(turn) = result {
                    link.unreported = Some(turn.clone()).filter(|_| !self.engine.data().is_open());
                    *result = Err(Error::from(error).with_turn(turn.clone()));
                }
            }
            (Err(error), _, None) => {
                self.engine.halt(error);
                self.engine.withdraw_effects();
            }
        }
        Ok(())
    }

    /// Waits for one effect, keeping any lease alive meanwhile.
    async fn wait(&mut self) {
        let finished = match &self.link {
            None => self.in_flight.next().await,
            Some(link) => match select(self.in_flight.next(), Box::pin(link.keep_lease())).await {
                Either::Left((finished, _)) => finished,
                Either::Right((lost, finishing)) => {
                    self.engine.halt(lost);
                    finishing.await
                }
            },
        };
        if let Some((ticket, input)) = finished {
            self.engine.handle(ticket, input);
        }
    }

    fn publish(&mut self) {
        for event in self.engine.poll_events() {
            self.spans.observe(&event);
            if let Some(events) = self.performer.events {
                events.push(event);
            }
        }
    }
}

/// A cancelled turn keeps the results that had arrived, and forgets the effects that never started.
impl Drop for Driver<'_> {
    fn drop(&mut self) {
        if !self.running {
            return;
        }
        self.in_flight = InFlight::default();
        self.engine.wind_down(now());
        if let Some(link) = &mut self.link {
            link.release_in_background(self.engine.data());
        }
    }
}

//! The one loop: advance the engine, commit, start its effects, wait for one of them.

use std::pin::pin;

use futures_util::FutureExt;
use futures_util::future::{Either, select};

use super::executor::Executor;
use super::in_flight::InFlight;
use super::spans::Spans;
use super::writer::{TurnHooks, Writer};
use super::{background, now};
use crate::engine::{Checkpoint, Command, EffectResult, Engine, Error, ErrorKind, State, Turn};
use crate::history::MessageId;
use crate::store::StoreError;

pub(super) struct Driver<'a> {
    engine: Engine<'a>,
    executor: &'a Executor<'a>,
    writer: Option<&'a mut Writer>,
    unsaved: &'a mut Option<Box<Turn>>,
    /// A stored conversation as it was, until the store has agreed that this turn may change it.
    before_turn: Option<Box<(Checkpoint, Writer)>>,
    in_flight: InFlight<'a>,
    spans: Spans,
    is_turn: bool,
    hooks: Option<TurnHooks>,
    running: bool,
}

impl<'a> Driver<'a> {
    pub fn new(
        executor: &'a Executor<'a>,
        state: &'a mut State,
        writer: Option<&'a mut Writer>,
        unsaved: &'a mut Option<Box<Turn>>,
    ) -> Self {
        let Executor { shared, environment, .. } = executor;
        let before_turn = writer.as_deref().map(|it| Box::new((state.checkpoint(), it.clone())));
        let (policy, seed) = (&shared.settings.policy, MessageId::random());
        let mut engine = Engine::new(&shared.program, policy, environment, state, seed);
        engine.till = executor.meter.map(|meter| meter as _);
        let spans = Spans::new(executor);
        if executor.events.is_some() || spans.are_recorded() {
            engine.listen();
        }
        let (in_flight, is_turn, hooks, running) = (InFlight::default(), false, None, false);
        Self {
            engine,
            executor,
            writer,
            unsaved,
            before_turn,
            in_flight,
            spans,
            is_turn,
            hooks,
            running,
        }
    }

    pub async fn run(&mut self, command: Command) -> Result<(Turn, Option<TurnHooks>), Error> {
        self.is_turn = command.is_turn();
        self.engine.begin(command, now())?;
        (self.running, *self.unsaved) = (true, None);
        loop {
            let mut result = self.advance();
            if self.writer.is_some() {
                Box::pin(self.commit(&mut result)).await?;
            }
            for event in self.engine.poll_events() {
                self.spans.observe(&event);
                if let Some(events) = self.executor.events {
                    events.push(event);
                }
            }
            if let Some(result) = result {
                self.running = false;
                self.spans.finish(&result);
                return result.map(|turn| (turn, self.hooks.take()));
            }
            for effect in self.engine.poll_effects() {
                let span = self.spans.around(&effect.path);
                self.in_flight.push(self.executor.execute(effect, span));
            }
            if !self.engine.has_results() {
                self.wait().await;
            }
            // Effects that are ready at once must not keep a timeout or another task from running.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn advance(&mut self) -> Option<Box<Result<Turn, Error>>> {
        let result = self.engine.advance(now());
        if let Some(meter) = self.executor.meter {
            meter.show(self.engine.state());
        }
        let result = result?;
        if let Ok(turn) = &result
            && self.is_turn
            && self.executor.has_hooks()
        {
            let hooks = self.executor.turn_hooks(self.engine.state(), turn);
            match &self.writer {
                Some(writer) => writer.after_commit(hooks),
                None => self.hooks = Some(hooks),
            }
        }
        Some(Box::new(result))
    }

    /// Records where the engine stands before any of its new effects starts.
    async fn commit(&mut self, result: &mut Option<Box<Result<Turn, Error>>>) -> Result<(), Error> {
        let Some(writer) = self.writer.as_deref_mut() else { return Ok(()) };
        let committed = {
            let mut committing = pin!(writer.commit(self.engine.state(), result.is_none()));
            loop {
                // A running tool may hold a lock that the store needs, so it must not be starved.
                match select(committing.as_mut(), self.in_flight.next()).await {
                    Either::Left((committed, _)) => break committed,
                    Either::Right((Some((id, result)), _)) => self.engine.handle(id, result),
                    Either::Right((None, committing)) => break committing.await,
                }
            }
        };
        let before_turn = self.before_turn.take();
        if let (Err(error @ (StoreError::Busy | StoreError::Conflict)), Some(before)) =
            (&committed, before_turn)
        {
            self.running = false;
            self.engine.state().roll_back(before.0);
            writer.roll_back(before.1);
            return Err(error.clone().into());
        }
        match (committed, result.as_deref_mut()) {
            (Err(error), None) => self.engine.abort(error),
            (Err(error), Some(result)) => {
                if let Ok(turn) = result {
                    let is_finished = self.is_turn && !self.engine.state().is_open();
                    *self.unsaved = is_finished.then(|| Box::new(turn.clone()));
                    *result = Err(Error::from(error).with_turn(turn.clone()));
                }
            }
            (Ok(()), _) => {}
        }
        Ok(())
    }

    /// Waits for an effect, keeping any lease alive meanwhile.
    async fn wait(&mut self) {
        let mut finished = match &self.writer {
            None => self.in_flight.next().await,
            Some(writer) => {
                match select(self.in_flight.next(), Box::pin(writer.keep_lease())).await {
                    Either::Left((finished, _)) => finished,
                    Either::Right((lost, finishing)) => {
                        self.engine.fail(lost);
                        finishing.await
                    }
                }
            }
        };
        // Results that arrive together share one walk of the tree, and one commit.
        while let Some((id, result)) = finished {
            self.engine.handle(id, result);
            finished = self.in_flight.next().now_or_never().flatten();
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
        for id in self.executor.in_review().drain(..) {
            self.engine.handle(id, EffectResult::Withdrawn);
        }
        self.engine.abort(ErrorKind::Abandoned);
        if self.engine.has_results() {
            self.advance();
        }
        self.engine.settle();
        if let Some(writer) = &mut self.writer {
            writer.save_in_background(self.engine.state());
        }
        if let Some(hooks) = self.hooks.take() {
            background::spawn(hooks);
        }
    }
}

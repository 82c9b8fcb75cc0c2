//! The one loop: take signals, advance the engine, commit, start its effects, wait for one of them.

use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{Either, select};

use super::control::{Control, Receipt, Signal};
use super::events::Sink;
use super::executor::Executor;
use super::in_flight::InFlight;
use super::lease::Keeper;
use super::now;
use super::session::Setup;
use super::spans::Spans;
use super::turn_hooks::TurnHooks;
use super::writer::Writer;
use crate::engine::{
    Checkpoint, Command, Edit, EffectResult, Engine, Error, ErrorKind, Handover, State, Turn,
};
use crate::history::MessageId;
use crate::hooks::Point;
use crate::lock;
use crate::store::StoreError;

pub(super) struct Driver<'a> {
    engine: Engine<'a>,
    executor: &'a Executor<'a>,
    writer: Option<&'a mut Writer>,
    turn_hooks: &'a mut TurnHooks,
    /// A stored conversation as it was, until the store has agreed that this turn may change it.
    before_turn: Option<Box<(Checkpoint, Writer)>>,
    lease: Option<Keeper>,
    /// For the steering messages that no commit has saved yet.
    receipts: Vec<(MessageId, Receipt)>,
    in_flight: InFlight<'a>,
    spans: Spans,
    is_turn: bool,
    running: bool,
}

impl<'a> Driver<'a> {
    pub fn new(
        executor: &'a Executor<'a>,
        state: &'a mut State,
        writer: Option<&'a mut Writer>,
        turn_hooks: &'a mut TurnHooks,
    ) -> Self {
        let Setup { shared, environment, .. } = executor.setup;
        let before_turn = writer.as_deref().map(|it| Box::new((state.checkpoint(), it.clone())));
        let mut engine = shared.engine(environment, state);
        engine.spending_source = executor.meter.map(|meter| meter as _);
        let spans = Spans::new(executor);
        if executor.events.is_some() || spans.are_recorded() {
            engine.listen();
        }
        Self {
            engine,
            executor,
            writer,
            turn_hooks,
            before_turn,
            lease: None,
            receipts: Vec::new(),
            in_flight: InFlight::default(),
            spans,
            is_turn: false,
            running: false,
        }
    }

    pub async fn run(&mut self, mut command: Command) -> Result<Turn, Error> {
        self.is_turn = command.is_turn();
        if let Command::HandTo(handover) = &mut command {
            Box::pin(self.review_handover(handover)).await?;
        }
        let mut has_rewound = matches!(
            command,
            Command::Edit(Edit::Regenerate | Edit::Rewind(_) | Edit::Replace(..))
        );
        self.engine.begin(command, now())?;
        self.running = true;
        if let Some(writer) = &mut self.writer {
            writer.unsaved = None;
        }
        loop {
            let control = self.executor.control;
            let mut result = match control {
                None => self.advance(),
                Some(control) => Box::pin(self.advance_under(control)).await?,
            };
            if let Some(Sink::Log(log)) = self.executor.events {
                log.start(self.engine.state());
            }
            if std::mem::take(&mut has_rewound) {
                Box::pin(self.announce_rewind(result.as_deref_mut())).await;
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
                return *result;
            }
            // A stop that came during the commit withdraws the effects before they start.
            if control.is_some_and(|control| control.is_stopping()) {
                continue;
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

    async fn review_handover(&mut self, handover: &mut Handover) -> Result<(), Error> {
        let Some(mut transfer) = self.engine.propose_handover(handover, now())? else {
            return Ok(());
        };
        let state = &*self.engine.state();
        let site = self.executor.site(state.context(), state.history());
        self.executor.run_hooks(Point::Transfer(&mut transfer), &site).await?;
        handover.note = transfer.note;
        Ok(())
    }

    /// Tells the hooks before a model is asked again, so that it cannot recall what was taken back.
    async fn announce_rewind(&mut self, result: Option<&mut Result<Turn, Error>>) {
        let is_saved =
            self.writer.as_ref().is_none_or(|it| it.saved_revision() + 1 == it.next_revision());
        let state = &*self.engine.state();
        let Some(rewind) = state.history().rewinds().last().filter(|_| is_saved) else { return };
        let site = self.executor.site(state.context(), state.history());
        match (self.executor.run_hooks(Point::Rewind(rewind), &site).await, result) {
            (Err(refusal), Some(result @ Ok(_))) => *result = Err(refusal.into()),
            (Err(refusal), None) => self.engine.abort(refusal),
            _ => {}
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
            let revision = self.writer.as_deref().map_or(0, Writer::next_revision);
            self.turn_hooks.push(revision, self.executor.setup, self.engine.state(), turn);
        }
        Some(Box::new(result))
    }

    /// Advances a turn that is started or stored. An error means that the store has turned it away.
    async fn advance_under(
        &mut self,
        control: &Arc<Control>,
    ) -> Result<Option<Box<Result<Turn, Error>>>, Error> {
        while let Some(signal) = control.receive() {
            match signal {
                Signal::Steer(command, receipt) => match self.steer(*command, control).await {
                    Ok(id) => self.receipts.push((id, receipt)),
                    Err(refusal) => _ = receipt.send(Err(refusal)),
                },
                Signal::Stop => {
                    self.drop_effects();
                    self.engine.stop(control.take_replies(), now());
                }
                Signal::LeaseLost(error) => self.engine.fail(error),
            }
        }
        let mut result = self.advance();
        let committed = self.commit(result.is_none()).await;
        if committed.is_ok() || result.is_some() || !self.running {
            for (id, receipt) in self.receipts.drain(..) {
                _ = receipt.send(committed.clone().map(|()| id).map_err(Error::from));
            }
        }
        match (committed, result.as_deref_mut()) {
            (Ok(()), None) if self.lease.is_none() => {
                self.lease = self.writer.as_ref().map(|it| it.lease().keep(Arc::clone(control)));
            }
            (Ok(()), _) => {}
            (Err(error), _) if !self.running => return Err(error.into()),
            (Err(error), None) => self.engine.abort(error),
            (Err(error), Some(result)) => self.fail_to_save(result, error),
        }
        Ok(result)
    }

    async fn steer(&mut self, mut command: Command, control: &Control) -> Result<MessageId, Error> {
        if !self.is_turn {
            return Err(ErrorKind::RunEnded.into());
        }
        let state = self.engine.state();
        let (context, history) = (state.context().clone(), state.history().clone());
        let site = self.executor.site(&context, &history);
        {
            let mut screening = pin!(self.executor.screen(&mut command, &site));
            let stopping = pin!(control.stopping());
            let either = select(screening.as_mut(), stopping);
            match beside_effects(&mut self.engine, &mut self.in_flight, either).await {
                Either::Left((screened, _)) => screened?,
                // A slow hook must neither keep a stopped tool running nor lose the message.
                Either::Right(((), screening)) => {
                    self.drop_effects();
                    screening.await?;
                }
            }
        }
        self.engine.steer(command, now())
    }

    /// Records where the engine stands before any of its new effects starts. If the store turns
    /// the turn's first commit away, the turn is undone and no longer running.
    async fn commit(&mut self, hold: bool) -> Result<(), StoreError> {
        let Some(writer) = self.writer.as_deref_mut() else { return Ok(()) };
        let committing = writer.commit(self.engine.state(), hold);
        let committed = beside_effects(&mut self.engine, &mut self.in_flight, committing).await;
        if let (Some(before), Err(StoreError::Busy | StoreError::Conflict)) =
            (self.before_turn.take(), &committed)
        {
            self.running = false;
            self.engine.state().roll_back(before.0);
            *writer = before.1;
            self.turn_hooks.forget_after(writer.next_revision() - 1);
        }
        committed
    }

    /// A turn that finished or was stopped has failed after all if its last commit has.
    fn fail_to_save(&mut self, result: &mut Result<Turn, Error>, error: StoreError) {
        let turn = match &*result {
            Ok(turn) => Some(turn),
            Err(stop) if stop.is_stop() => stop.turn(),
            Err(_) => None,
        };
        let (Some(turn), Some(writer)) = (turn.cloned(), &mut self.writer) else { return };
        let is_finished = self.is_turn && !self.engine.state().is_open();
        writer.unsaved = is_finished.then(|| Box::new(turn.clone()));
        *result = Err(Error::from(error).with_turn(turn));
    }

    /// Waits for an effect or a signal.
    async fn wait(&mut self) {
        let mut finished = match self.executor.control {
            None => self.in_flight.next().await,
            Some(control) => {
                match select(self.in_flight.next(), Box::pin(control.signalled())).await {
                    Either::Left((finished, _)) => finished,
                    Either::Right(_) => None,
                }
            }
        };
        // Results that arrive together share one walk of the tree, and one commit.
        while let Some((id, result)) = finished {
            self.engine.handle(id, result);
            finished = self.in_flight.next().now_or_never().flatten();
        }
    }

    fn drop_effects(&mut self) {
        self.in_flight = InFlight::default();
        for id in lock(&self.executor.in_review).drain(..) {
            self.engine.handle(id, EffectResult::Withdrawn);
        }
    }
}

/// A running tool may hold a lock that a store or a hook needs, so it must not be starved.
async fn beside_effects<T>(
    engine: &mut Engine<'_>,
    in_flight: &mut InFlight<'_>,
    work: impl Future<Output = T>,
) -> T {
    let mut work = pin!(work);
    loop {
        match select(work.as_mut(), in_flight.next()).await {
            Either::Left((output, _)) => return output,
            Either::Right((Some((id, result)), _)) => engine.handle(id, result),
            Either::Right((None, work)) => return work.await,
        }
    }
}

/// A cancelled turn keeps the results that had arrived, and forgets the effects that never started.
impl Drop for Driver<'_> {
    fn drop(&mut self) {
        if !self.running {
            return;
        }
        self.drop_effects();
        self.engine.abort(ErrorKind::Abandoned);
        if self.engine.has_results() {
            self.advance();
        }
        self.engine.book_spending();
        match &mut self.writer {
            Some(writer) => writer.save_in_background(self.engine.state(), self.turn_hooks.clone()),
            None => drop(self.turn_hooks.take_due(0)),
        }
    }
}

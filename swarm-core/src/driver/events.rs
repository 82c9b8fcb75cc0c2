//! A turn as a stream of events.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt};
use tokio::time::Instant;

use super::event_log::EventLog;
use super::executor::Executor;
use super::session::{Order, Session};
use crate::engine::{Error, Event, EventKind, StepPath, Turn};
use crate::lock;
use crate::timeout::timeout;

/// The events of one turn. The last item is [`EventKind::Finished`] or the turn's error.
///
/// The turn runs only while this is polled, and dropping it cancels the turn. A pause between
/// two events costs neither the lease nor a tool's time. A [`Run`](crate::Run) needs no reader at all.
#[must_use = "the turn runs only while its events are read"]
pub struct Events<'a> {
    turn: Option<BoxFuture<'a, Result<Turn, Error>>>,
    queue: Arc<Mutex<Queue>>,
    last: Option<Result<Turn, Error>>,
    /// When the turn was last polled, if the reader has been given an event since.
    left_at: Option<Instant>,
}

impl<'a> Events<'a> {
    pub(super) fn new(session: &'a mut Session, command: Result<Order, Error>) -> Self {
        let queue = Arc::default();
        let (turn, last) = match command {
            Ok(command) => {
                (Some(session.run(command, Some(Sink::Queue(Arc::clone(&queue))))), None)
            }
            Err(error) => (None, Some(Err(error))),
        };
        Self { turn, queue, last, left_at: None }
    }

    /// The next event. Cancel safe.
    pub async fn next(&mut self) -> Option<Result<Event, Error>> {
        StreamExt::next(self).await
    }

    fn pop(&self) -> Option<Event> {
        lock(&self.queue).events.pop_front()
    }
}

impl Stream for Events<'_> {
    type Item = Result<Event, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some(event) = self.pop() {
            return Poll::Ready(Some(Ok(event)));
        }
        if let Some(left_at) = self.left_at.take() {
            lock(&self.queue).unattended += left_at.elapsed();
        }
        if let Some(turn) = &mut self.turn
            && let Poll::Ready(result) = turn.as_mut().poll(cx)
        {
            (self.turn, self.last) = (None, Some(result));
        }
        match self.pop() {
            Some(event) => {
                self.left_at = Some(Instant::now());
                Poll::Ready(Some(Ok(event)))
            }
            None if self.turn.is_some() => Poll::Pending,
            None => Poll::Ready(self.last.take().map(|result| result.map(finished))),
        }
    }
}

pub(super) fn finished(turn: Turn) -> Event {
    Event::new(StepPath::root(turn.agent().to_owned()), EventKind::Finished(Box::new(turn)))
}

/// Where a turn's events go.
pub(super) enum Sink {
    /// To the reader who polls the turn, so that nobody needs waking.
    Queue(Arc<Mutex<Queue>>),
    Log(EventLog),
}

#[derive(Default)]
pub(super) struct Queue {
    events: VecDeque<Event>,
    /// How long the turn has stood still because its reader was busy with events.
    unattended: Duration,
}

impl Sink {
    pub fn push(&self, event: Event) {
        match self {
            Self::Queue(queue) => lock(queue).events.push_back(event),
            Self::Log(log) => log.push(event),
        }
    }
}

impl Executor<'_> {
    /// A timeout that leaves out the time in which nobody polled the turn, and so this future.
    pub async fn attended_timeout<T>(
        &self,
        limit: Duration,
        mut work: impl Future<Output = T> + Unpin,
    ) -> Option<T> {
        let unattended = || match self.events {
            Some(Sink::Queue(queue)) => lock(queue).unattended,
            _ => Duration::ZERO,
        };
        let (started, before, mut left) = (Instant::now(), unattended(), limit);
        loop {
            let output = timeout(left, &mut work).await;
            if output.is_some() {
                return output;
            }
            left = limit.saturating_add(unattended() - before).saturating_sub(started.elapsed());
            if left.is_zero() {
                return None;
            }
        }
    }
}

crate::impl_debug!(Events<'a> {});

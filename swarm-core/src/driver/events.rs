//! A turn as a stream of events.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt};

use super::session::Session;
use crate::engine::{Command, Error, Event, EventKind, StepPath, Turn};

/// The events of one turn. The last item is [`EventKind::Finished`] or the turn's error.
///
/// The turn runs only while this is polled, and dropping it cancels the turn.
#[must_use = "the turn runs only while its events are read"]
pub struct Events<'a> {
    turn: Option<BoxFuture<'a, Result<Turn, Error>>>,
    queue: Queue,
    last: Option<Result<Turn, Error>>,
}

impl<'a> Events<'a> {
    pub(super) fn new(session: &'a mut Session, command: Result<Command, Error>) -> Self {
        let queue = Queue::default();
        match command {
            Ok(command) => {
                Self { turn: Some(session.run(command, Some(queue.clone()))), queue, last: None }
            }
            Err(error) => Self { turn: None, queue, last: Some(Err(error)) },
        }
    }

    /// The next event. Cancel safe.
    pub async fn next(&mut self) -> Option<Result<Event, Error>> {
        StreamExt::next(self).await
    }
}

impl Stream for Events<'_> {
    type Item = Result<Event, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some(event) = self.queue.pop() {
            return Poll::Ready(Some(Ok(event)));
        }
        if let Some(turn) = &mut self.turn
            && let Poll::Ready(result) = turn.as_mut().poll(cx)
        {
            (self.turn, self.last) = (None, Some(result));
        }
        match self.queue.pop() {
            Some(event) => Poll::Ready(Some(Ok(event))),
            None if self.turn.is_some() => Poll::Pending,
            None => Poll::Ready(self.last.take().map(|result| result.map(finished))),
        }
    }
}

fn finished(turn: Turn) -> Event {
    Event::new(StepPath::root(turn.agent().to_owned()), EventKind::Finished(Box::new(turn)))
}

/// The events that have not been read. Only the turn adds to it, and only while it is being
/// polled, so nobody needs waking.
#[derive(Clone, Default)]
pub(super) struct Queue(Arc<Mutex<VecDeque<Event>>>);

impl Queue {
    pub fn push(&self, event: Event) {
        self.lock().push_back(event);
    }

    fn pop(&self) -> Option<Event> {
        self.lock().pop_front()
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Event>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for Events<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

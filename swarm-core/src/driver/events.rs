//! A turn as a stream of events.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::drive::Session;
use crate::engine::{Command, Error, Event, EventKind, StepPath, Turn};

/// The events of one turn. The last item is [`EventKind::Finished`] or the turn's error.
///
/// The turn runs only while this is polled, and dropping it cancels the turn.
#[must_use = "the turn runs only while its events are read"]
pub struct Events<'a> {
    turn: Option<BoxFuture<'a, Result<Turn, Error>>>,
    queue: UnboundedReceiver<Event>,
    last: Option<Result<Turn, Error>>,
}

impl<'a> Events<'a> {
    pub(super) fn new(session: &'a mut Session, command: Result<Command, Error>) -> Self {
        let (sender, queue) = unbounded_channel();
        match command {
            Ok(command) => {
                Self { turn: Some(session.drive(command, Some(sender))), queue, last: None }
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
        if self.queue.is_empty()
            && let Some(turn) = &mut self.turn
            && let Poll::Ready(result) = turn.as_mut().poll(cx)
        {
            (self.turn, self.last) = (None, Some(result));
        }
        if self.turn.is_some() {
            return self.queue.poll_recv(cx).map(|event| event.map(Ok));
        }
        let finished = |turn: Turn| {
            Event::new(StepPath::root(turn.agent().to_owned()), EventKind::Finished(Box::new(turn)))
        };
        Poll::Ready(
            self.queue.try_recv().ok().map(Ok).or_else(|| Some(self.last.take()?.map(finished))),
        )
    }
}

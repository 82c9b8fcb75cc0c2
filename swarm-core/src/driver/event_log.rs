//! The events of a started run, kept for any number of readers who come and go.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use tokio::sync::watch;

use super::events::finished;
use crate::engine::{Error, Event, EventKind, Turn};

/// Text is joined to the text before it wherever no reader has gone past that. So a turn that
/// nobody reads holds each reply once, however many pieces it came in.
#[derive(Clone, Default)]
pub(super) struct EventLog(watch::Sender<Log>);

#[derive(Default)]
struct Log {
    events: Vec<Event>,
    /// The position of the furthest reader.
    furthest: AtomicUsize,
    result: Option<Result<Turn, Error>>,
}

/// The text of an event that is a piece of something longer.
fn piece(kind: &EventKind) -> Option<&str> {
    match kind {
        EventKind::Text(text) => Some(text),
        _ => None,
    }
}

/// The same event with another piece.
fn with_piece(event: &Event, text: &str) -> Event {
    let kind = EventKind::Text(text.into());
    Event { path: event.path.clone(), kind, ..*event }
}

/// Adds `later` to `earlier` if it continues it.
fn join(earlier: &mut EventKind, later: &EventKind) -> bool {
    match (earlier, later) {
        (EventKind::Text(text), EventKind::Text(more)) => text.push_str(more),
        _ => return false,
    }
    true
}

impl EventLog {
    pub fn push(&self, event: Event) {
        self.0.send_modify(|log| {
            let open = &mut log.events[*log.furthest.get_mut()..];
            let is_joined = piece(&event.kind).is_some()
                && (open.iter_mut().rfind(|earlier| earlier.message_id == event.message_id))
                    .is_some_and(|earlier| join(&mut earlier.kind, &event.kind));
            if !is_joined {
                log.events.push(event);
            }
        });
    }

    /// Only the first result counts.
    pub fn finish(&self, result: Result<Turn, Error>) {
        self.0.send_modify(|log| _ = log.result.get_or_insert(result));
    }

    pub fn is_finished(&self) -> bool {
        self.0.borrow().result.is_some()
    }

    pub async fn result(&self) -> Result<Turn, Error> {
        let mut log = self.0.subscribe();
        loop {
            if let Some(result) = log.borrow_and_update().result.clone() {
                return result;
            }
            _ = log.changed().await;
        }
    }

    pub fn read(&self) -> RunEvents {
        let reader = Reader { log: self.0.subscribe(), position: 0, given: None };
        let events = stream::unfold(Some(reader), |reader| async {
            let mut reader = reader?;
            loop {
                match reader.next() {
                    Next::Event(event) => return Some((Ok(event), Some(reader))),
                    Next::Last(last) => return Some((last, None)),
                    Next::NotYet => reader.log.changed().await.ok()?,
                }
            }
        });
        RunEvents(events.fuse().boxed())
    }
}

struct Reader {
    log: watch::Receiver<Log>,
    position: usize,
    /// How many bytes of the text at `position` it has given, once it has given that event.
    given: Option<usize>,
}

enum Next {
    Event(Event),
    Last(Result<Event, Error>),
    NotYet,
}

impl Reader {
    fn next(&mut self) -> Next {
        let log = self.log.borrow_and_update();
        while let Some(event) = log.events.get(self.position) {
            log.furthest.fetch_max(self.position, Relaxed);
            let text = piece(&event.kind).unwrap_or_default();
            match self.given.replace(text.len()) {
                None => return Next::Event(event.clone()),
                Some(given) if given < text.len() => {
                    return Next::Event(with_piece(event, &text[given..]));
                }
                // The newest event may still grow.
                Some(_) if self.position + 1 == log.events.len() => break,
                Some(_) => (self.position, self.given) = (self.position + 1, None),
            }
        }
        log.result.clone().map_or(Next::NotYet, |result| Next::Last(result.map(finished)))
    }
}

/// The events of a [`Run`](crate::Run), from its first. The last item is
/// [`EventKind::Finished`] or the turn's error.
///
/// The run does not wait for this to be read. A reader that falls behind gets text in longer pieces.
#[must_use = "streams do nothing unless they are read"]
pub struct RunEvents(BoxStream<'static, Result<Event, Error>>);

impl RunEvents {
    /// The next event. Cancel safe.
    pub async fn next(&mut self) -> Option<Result<Event, Error>> {
        self.0.next().await
    }
}

impl Stream for RunEvents {
    type Item = Result<Event, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

impl std::fmt::Debug for RunEvents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RunEvents").finish_non_exhaustive()
    }
}

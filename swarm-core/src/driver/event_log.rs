//! The events of a started run, kept for any number of readers who come and go.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use tokio::sync::watch;

use super::events::finished;
use crate::engine::{Error, Event, EventKind, State, Turn};

/// Wherever no reader has gone past it, an event takes in the pieces that follow it, and a tool's
/// progress is replaced by the next. So a turn that nobody reads holds each reply once.
#[derive(Clone, Default)]
pub(super) struct EventLog(watch::Sender<Log>);

#[derive(Default)]
struct Log {
    /// Each with how often it has been replaced.
    events: Vec<(Event, usize)>,
    /// The position of the furthest reader.
    furthest: AtomicUsize,
    started: Option<State>,
    result: Option<Result<Turn, Error>>,
}

/// The text of an event that is a piece of something longer.
fn piece(kind: &EventKind) -> Option<&str> {
    match kind {
        EventKind::Text(text) | EventKind::Reasoning(text) | EventKind::Arguments { text, .. } => {
            Some(text)
        }
        _ => None,
    }
}

/// The same event with another piece.
fn with_piece(event: &Event, text: &str) -> Event {
    let kind = match &event.kind {
        EventKind::Reasoning(_) => EventKind::Reasoning(text.into()),
        EventKind::Arguments { id, .. } => {
            EventKind::Arguments { id: id.clone(), text: text.into() }
        }
        _ => EventKind::Text(text.into()),
    };
    Event { path: event.path.clone(), kind, ..*event }
}

/// Adds `later` to `earlier` if it continues it.
fn join(earlier: &mut EventKind, later: &EventKind) -> bool {
    match (earlier, later) {
        (EventKind::Text(text), EventKind::Text(more))
        | (EventKind::Reasoning(text), EventKind::Reasoning(more)) => text.push_str(more),
        (EventKind::Arguments { id, text }, EventKind::Arguments { id: next, text: more })
            if id == next =>
        {
            text.push_str(more)
        }
        _ => return false,
    }
    true
}

impl EventLog {
    pub fn push(&self, event: Event) {
        self.0.send_modify(|log| {
            let open = &mut log.events[*log.furthest.get_mut()..];
            let message = event.message_id;
            let mut open = open.iter_mut().filter(|it| it.0.message_id == message);
            if let EventKind::Progress { id, .. } = &event.kind {
                let is_its =
                    |kind: &_| matches!(kind, EventKind::Progress { id: it, .. } if it == id);
                if let Some(earlier) = open.rfind(|it| is_its(&it.0.kind)) {
                    *earlier = (event, earlier.1 + 1);
                    return;
                }
            } else if piece(&event.kind).is_some()
                && open.next_back().is_some_and(|it| join(&mut it.0.kind, &event.kind))
            {
                return;
            }
            log.events.push((event, 0));
        });
    }

    /// Only the first state counts.
    pub fn start(&self, state: &State) {
        if self.0.borrow().started.is_none() {
            self.0.send_modify(|log| log.started = Some(state.clone()));
        }
    }

    pub async fn started(&self) -> Option<State> {
        let mut log = self.0.subscribe();
        let log = log.wait_for(|log| log.started.is_some() || log.result.is_some()).await;
        log.ok()?.started.clone()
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
    /// How many bytes or replacements of the event at `position` it has given, if it has given that.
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
        while let Some((event, replacements)) = log.events.get(self.position) {
            log.furthest.fetch_max(self.position, Relaxed);
            let text = piece(&event.kind);
            let extent = text.map_or(*replacements, str::len);
            match self.given.replace(extent) {
                None => return Next::Event(event.clone()),
                Some(given) if given < extent => {
                    let rest = text.map(|text| with_piece(event, &text[given..]));
                    return Next::Event(rest.unwrap_or_else(|| event.clone()));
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

crate::impl_debug!(RunEvents {});

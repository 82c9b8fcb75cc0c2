//! A turn that runs as a task of its own.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::{Stream, StreamExt};
use tokio::task::JoinHandle;
use tracing::Instrument;
use tracing::instrument::WithSubscriber;

use super::control::{Control, Signal};
use super::event_log::{EventLog, RunEvents};
use super::events::Sink;
use super::session::{Order, Session};
use super::{Conversation, Declaration};
use crate::engine::{Command, Error, ErrorKind, Event, State, Turn};
use crate::history::{MessageId, Notice, UserMessage};

/// A turn that owns its conversation, and runs whether or not anybody reads its events.
///
/// Dropping it does not cancel the turn, which runs to its end and is saved if it has a store.
pub struct Run<S> {
    handle: RunHandle,
    events: RunEvents,
    task: JoinHandle<Session>,
    swarm: std::marker::PhantomData<fn() -> S>,
}

impl<S: Declaration> Run<S> {
    pub(super) fn new(mut session: Session, command: Result<Order, Error>) -> Self {
        let handle = RunHandle { control: Arc::default(), log: EventLog::default() };
        let ending = Ending(handle.clone());
        let turn = async move {
            let RunHandle { control, log } = &ending.0;
            let (events, control) = (Sink::Log(log.clone()), Arc::clone(control));
            log.finish(match command {
                Ok(command) => session.run_with(command, Some(events), Some(control)).await,
                Err(error) => Err(error),
            });
            drop(ending);
            session
        };
        let task = tokio::spawn(turn.in_current_span().with_current_subscriber());
        Self { events: handle.events(), handle, task, swarm: std::marker::PhantomData }
    }

    /// The next event. The last is [`Finished`](crate::EventKind::Finished) or the turn's error.
    /// Cancel safe.
    pub async fn next(&mut self) -> Option<Result<Event, Error>> {
        self.events.next().await
    }

    /// A handle with which any task can steer, stop or watch this run.
    pub fn handle(&self) -> RunHandle {
        self.handle.clone()
    }

    /// As [`RunHandle::steer`].
    pub fn steer<Message: Into<UserMessage>>(
        &self,
        message: Message,
    ) -> impl Future<Output = Result<MessageId, Error>> + Send + use<S, Message> {
        let (handle, message) = (self.handle(), message.into());
        async move { handle.steer(message).await }
    }

    /// Waits for the end of the turn, and gives the conversation back with the turn's result.
    ///
    /// # Panics
    ///
    /// If the runtime that it was started on has shut down, or its store has panicked.
    pub async fn wait(self) -> (Conversation<S>, Result<Turn, Error>) {
        let session = self.task.await.expect("the run's task is not cancelled, and does not panic");
        (Conversation::new(session), self.handle.finished().await)
    }

    /// Stops the turn if it still runs, and gives the conversation back once all is saved and its
    /// lease is free. It fails only if the store has not taken the turn.
    pub async fn stop(self) -> Result<Conversation<S>, Error> {
        self.handle.stop();
        let (mut chat, result) = self.wait().await;
        match result {
            Err(error) if matches!(error.kind(), ErrorKind::Busy | ErrorKind::Conflict) => {
                Err(error)
            }
            _ if chat.is_saved() => Ok(chat),
            _ => chat.save().await.map(|()| chat),
        }
    }
}

impl<S> Stream for Run<S> {
    type Item = Result<Event, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.events.poll_next_unpin(cx)
    }
}

/// Steers, stops or watches a [`Run`] from any task. A clone is a handle to the same run.
#[derive(Clone)]
pub struct RunHandle {
    control: Arc<Control>,
    log: EventLog,
}

impl RunHandle {
    /// Adds a message of the user's to the running turn, and gives its id once it is saved. The
    /// agent reads it before its next request, and answers it even if it was about to finish.
    ///
    /// Fails with [`ErrorKind::RunEnded`] if the turn is over, in which case nothing is stored:
    /// send the message in the usual way. Dropping the future does not take the message back.
    pub async fn steer(&self, message: impl Into<UserMessage>) -> Result<MessageId, Error> {
        self.control.steer(Command::Send(message.into())).await
    }

    /// As [`steer`](Self::steer), with a notice from the application.
    pub async fn notify(&self, notice: impl Into<Notice>) -> Result<MessageId, Error> {
        self.control.steer(Command::Notify(notice.into())).await
    }

    /// Stops the turn, which then fails with [`ErrorKind::Stopped`]. It does not wait: for that,
    /// await [`finished`](Self::finished).
    pub fn stop(&self) {
        self.control.send(Signal::Stop);
    }

    /// All of the run's events from the first, and then each as it happens.
    pub fn events(&self) -> RunEvents {
        self.log.read()
    }

    /// Waits until the hooks and the store have taken the turn, and gives the conversation as it
    /// stood then: with the new message, and without what an edit took back. `None` means that the
    /// turn never ran, and [`finished`](Self::finished) says why. Cancel safe.
    pub async fn started(&self) -> Option<State> {
        self.log.started().await
    }

    /// The turn's result, once it is saved and its lease is free. Cancel safe.
    pub async fn finished(&self) -> Result<Turn, Error> {
        self.log.result().await
    }

    /// Whether the turn has its result.
    pub fn is_finished(&self) -> bool {
        self.log.is_finished()
    }
}

/// Leaves no handle waiting, even if the task is dropped with its runtime.
struct Ending(RunHandle);

impl Drop for Ending {
    fn drop(&mut self) {
        self.0.control.close();
        self.0.log.finish(Err(ErrorKind::Stopped.into()));
    }
}

crate::impl_debug!(Run<S> { handle });

crate::impl_debug!(RunHandle, |it| { finished: it.is_finished() });

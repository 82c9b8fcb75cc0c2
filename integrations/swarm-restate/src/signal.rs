//! Reaching a turn that is running, on whichever worker.
//!
//! A handler that does not queue finds the turn's invocation in the object's head, and sends it a
//! signal. Restate journals the signal, so a worker that takes the turn over gets it too.

use std::collections::HashSet;
use std::time::Duration;

use restate_sdk::context::RequestTarget;
use restate_sdk::context::macro_support::SealedDurableFuture;
use restate_sdk::endpoint::ContextInternal;
use restate_sdk::errors::TerminalError;
use restate_sdk::serde::Json;
use serde::{Deserialize, Serialize};
use swarm_core::history::{MessageId, Role};
use swarm_core::store::Stored;
use swarm_core::{Message, Notice, State, UserMessage};

use crate::answer::{Answer, PART_MIB, encode};
use crate::object::{Head, Object};
use crate::{Error, ErrorKind};

const NAME: &str = "control";

#[derive(Serialize, Deserialize)]
pub(crate) enum Signal {
    Stop,
    Steer(Steer),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Steer {
    pub input: Input,
    /// The awakeable that takes the [`Receipt`].
    pub reply_to: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Input {
    Message(UserMessage),
    Notice(Notice),
}

/// The id of a steering message that is saved, or why it is not.
pub(crate) type Receipt = Result<MessageId, Error>;

fn run_ended() -> Error {
    swarm_core::Error::from(swarm_core::ErrorKind::RunEnded).into()
}

/// Waits for the end of the running turn, and says whether it was stopped.
pub(crate) async fn stop(context: &ContextInternal, head: Option<Head>) -> Answer {
    let mut is_stopped = false;
    if let Some(invocation) = head.and_then(|head| head.running) {
        let end = context.attach_invocation::<Vec<u8>>(invocation.clone());
        context.resolve_signal(&invocation, NAME, Json(Signal::Stop));
        is_stopped = end.await.is_err_and(|end| Error::from(end).kind() == ErrorKind::Stopped);
    }
    encode("the answer", &is_stopped, PART_MIB)
}

/// Waits until the running turn has saved the message, or has ended without it.
pub(crate) async fn steer(
    context: &ContextInternal,
    id: &str,
    head: Option<Head>,
    input: Input,
) -> Answer {
    let head = head.ok_or_else(run_ended)?;
    let invocation = head.running.clone().ok_or_else(run_ended)?;
    encode("this message", &input, PART_MIB)?;
    let (reply_to, receipt) = context.awakeable::<Json<Receipt>>();
    let end = context.attach_invocation::<Vec<u8>>(invocation.clone());
    context.resolve_signal(&invocation, NAME, Json(Signal::Steer(Steer { input, reply_to })));
    if context.select(vec![receipt.handle(), end.handle()]).await? == 0 {
        return encode("the answer", &receipt.await?.0?, PART_MIB);
    }
    Err(match end.await.map_err(Error::from) {
        // A killed turn may have saved the message, and had no time to say so.
        Err(end)
            if end.kind() == ErrorKind::Cancelled && has_new_input(context, id, head).await? =>
        {
            end
        }
        _ => run_ended(),
    })
}

/// A handler keeps seeing the state that it started with, so the present one takes a call.
async fn has_new_input(context: &ContextInternal, id: &str, head: Head) -> Result<bool, Error> {
    let before = Object::load(context, head).await?.stored.map(|it| it.state()).transpose()?;
    let read = RequestTarget::object(context.service_name(), id, "read");
    let Json(now) = context.request::<_, Json<Option<State>>>(read, Json(())).call().await?;
    Ok(before.zip(now).is_some_and(|(before, now)| new_input(&before, &now).is_some()))
}

/// The signals that have reached the running invocation.
pub(crate) struct Inbox<'a> {
    context: &'a ContextInternal,
    /// A timer that has fired. The SDK can only wait for a signal, but waiting for either of the
    /// two says at once whether there is one, and says the same on every replay.
    fired: Option<Box<dyn SealedDurableFuture + Send + 'a>>,
}

impl<'a> Inbox<'a> {
    pub fn new(context: &'a ContextInternal) -> Self {
        Self { context, fired: None }
    }

    /// Fails if the invocation is cancelled.
    pub async fn try_next(&mut self) -> Result<Option<Signal>, TerminalError> {
        let context = self.context;
        let fired = self.fired.get_or_insert_with(|| Box::new(context.sleep(Duration::ZERO)));
        let (fired, signal) = (fired.handle(), context.signal::<Json<Signal>>(NAME));
        match context.select(vec![signal.handle(), fired]).await? {
            0 => Ok(Some(signal.await?.0)),
            _ => Ok(None),
        }
    }
}

/// How far a conversation had got when a steering message was given to its turn.
pub(crate) struct Mark {
    head: String,
    records: usize,
}

impl Mark {
    pub fn new(stored: &Stored) -> Self {
        Self { head: stored.head.clone(), records: stored.records.len() }
    }

    /// The id of the message, if it has been saved since. A turn is given one at a time, and
    /// nothing else adds a message of the user's or a notice without a call to a running turn.
    pub fn saved_message(&self, now: &Stored) -> Option<MessageId> {
        let records = now.records.get(..self.records)?.to_vec();
        let before = Stored::new(now.revision.clone(), self.head.clone(), records);
        new_input(&before.state().ok()?, &now.state().ok()?)
    }
}

fn new_input(before: &State, now: &State) -> Option<MessageId> {
    let is_input =
        |it: &&Message| matches!(it.role, Role::User | Role::Notice) && it.calls.is_empty();
    let [before, now]: [HashSet<_>; 2] = [before, now].map(|state| {
        let history = state.history().messages().iter().map(|message| &**message);
        history.chain(state.queued_messages()).filter(is_input).map(|it| it.id).collect()
    });
    now.difference(&before).next().copied()
}

//! One request, from its first attempt to its answer, on however many workers that takes.
//!
//! The journal is a list of entries, each with the commits that the turn had made. A replay folds
//! them into the stored conversation. Where the journal ends, an attempt opens that conversation
//! and carries it on, so the engine deals with a call that had started as it does after any crash.

use std::collections::VecDeque;

use futures_util::future::BoxFuture;
use restate_sdk::context::RunFuture;
use restate_sdk::endpoint::{ContextInternal, InputMetadata};
use restate_sdk::errors::TerminalError;
use restate_sdk::serde::Json;

use crate::answer::Answer;
use crate::attempt::{Attempt, Entry};
use crate::command::{Command, SHARED};
use crate::object::Object;
use crate::signal::{Inbox, Mark, Receipt, Signal, Steer};
use crate::{Error, ErrorKind, Journal};

pub(crate) type Perform<'a> = &'a (dyn Fn(Journal, Command) -> BoxFuture<'static, Answer> + Sync);

pub(crate) async fn invoke(
    context: &ContextInternal,
    request: &InputMetadata,
    object: Object,
    command: Command,
    perform: Perform<'_>,
) -> Answer {
    let (attempt, steers, mark, stop) = (None, VecDeque::new(), None, Stop::No);
    let mut work = Work { context, request, object, command, perform, attempt, steers, mark, stop };
    let mut inbox = Inbox::new(context);
    loop {
        match work.step(&mut inbox).await {
            Ok(None) => {}
            Ok(Some(Err(error))) if error.kind() == ErrorKind::Stopped => {
                return Err(if work.stop == Stop::Cancelled { Error::cancelled() } else { error });
            }
            Ok(Some(answer)) => return answer,
            // Restate has cancelled it. The turn makes a last commit of the results that had arrived.
            Err(_) => work.stop(Stop::Cancelled),
        }
    }
}

/// This worker's part in the request.
struct Work<'a> {
    context: &'a ContextInternal,
    request: &'a InputMetadata,
    object: Object,
    /// What is left to do.
    command: Command,
    perform: Perform<'a>,
    /// `None` for as long as the journal is being replayed.
    attempt: Option<Attempt>,
    /// The steering messages that have no receipt yet, oldest first.
    steers: VecDeque<Steer>,
    /// Where the conversation stood when the turn was given the first of those, if it has been.
    mark: Option<Mark>,
    stop: Stop,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stop {
    No,
    Asked,
    Cancelled,
}

impl Work<'_> {
    /// Journals or replays one entry, and acts on it. It fails only if the invocation is cancelled.
    async fn step(&mut self, inbox: &mut Inbox<'_>) -> Result<Option<Answer>, TerminalError> {
        let context = self.context;
        let next = async { Ok(Json(self.next_entry().await)) };
        // `run` gives its value only once the server has acknowledged it.
        let Json(Entry { commits, answer, receipt, listens }) =
            context.run(|| next).name("step").await?;
        let has_committed = !commits.is_empty();
        for commit in commits {
            self.object.apply(context, &self.request.invocation_id, commit);
        }
        // A turn can end before it has reported the receipt for a message that it saved.
        if let Some(receipt) = receipt.or_else(|| answer.as_ref().and_then(|_| self.lost_receipt()))
        {
            self.send_receipt(receipt);
        }
        if answer.is_some() {
            return Ok(answer);
        }
        if has_committed {
            self.command = self.command.rest();
            // Killing an invocation throws its journal away and keeps the object's state. So the
            // state must be durable too before a tool starts, and only a later `run` confirms that
            // it is.
            context.run(|| async { Ok(()) }).name("saved").await?;
        }
        while listens && let Some(signal) = inbox.try_next().await? {
            match signal {
                Signal::Stop => self.stop(Stop::Asked),
                Signal::Steer(steer) => self.steers.push_back(steer),
            }
        }
        if self.mark.is_none() && !self.steers.is_empty() {
            self.mark = self.object.stored.as_ref().map(Mark::new);
            self.pass_steer();
        }
        if let Some(attempt) = self.attempt.as_mut().filter(|_| has_committed) {
            attempt.release();
        }
        Ok(None)
    }

    async fn next_entry(&mut self) -> Entry {
        if self.attempt.is_none() {
            if let Some(receipt) = self.lost_receipt() {
                return Entry { receipt: Some(receipt), ..Entry::default() };
            }
            if self.stop != Stop::Cancelled {
                self.start();
            }
        }
        match &mut self.attempt {
            Some(attempt) => attempt.next_entry(self.stop == Stop::Cancelled).await,
            None => Entry { answer: Some(Err(Error::cancelled())), ..Entry::default() },
        }
    }

    fn start(&mut self) {
        let is_writable = !SHARED.contains(&self.context.handler_name());
        let (journal, reports) = Journal::new(&self.request.key, &self.object, is_writable);
        if self.stop != Stop::No {
            journal.stop_turn();
        }
        let work = (self.perform)(journal.clone(), self.command.clone());
        self.attempt = Some(Attempt::start(journal, reports, work));
        self.pass_steer();
    }

    fn stop(&mut self, why: Stop) {
        self.stop = self.stop.max(why);
        if let Some(attempt) = &self.attempt {
            attempt.journal.stop_turn();
        }
    }

    fn pass_steer(&self) {
        if let (Some(attempt), Some(_), Some(steer)) =
            (&self.attempt, &self.mark, self.steers.front())
        {
            attempt.journal.steer(steer.input.clone());
        }
    }

    /// The receipt for a steering message that was saved by an attempt which did not say so.
    fn lost_receipt(&self) -> Option<Receipt> {
        self.mark.as_ref()?.saved_message(self.object.stored.as_ref()?).map(Ok)
    }

    fn send_receipt(&mut self, receipt: Receipt) {
        self.mark = None;
        if let Some(steer) = self.steers.pop_front() {
            self.context.resolve_awakeable(&steer.reply_to, Json(receipt));
        }
        if let Some(attempt) = &mut self.attempt {
            attempt.forget_receipt();
        }
    }
}

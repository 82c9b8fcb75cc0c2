//! One request, from its first attempt to its answer, on however many workers that takes.
//!
//! The journal is a list of entries, each with the commits that the turn had made. A replay folds
//! them into the stored conversation. Where the journal ends, an attempt opens that conversation
//! and carries it on, so the engine deals with a call that had started as it does after any crash.

use futures_util::future::BoxFuture;
use restate_sdk::context::RunFuture;
use restate_sdk::endpoint::ContextInternal;
use restate_sdk::serde::Json;

use crate::answer::Answer;
use crate::attempt::{Attempt, Entry};
use crate::object::Object;
use crate::request::Request;
use crate::{Error, Journal};

pub(crate) type Perform<'a> = &'a (dyn Fn(Journal, Request) -> BoxFuture<'static, Answer> + Sync);

pub(crate) async fn invoke(
    context: &ContextInternal,
    id: &str,
    request: Request,
    perform: Perform<'_>,
) -> Answer {
    let mut object = Object::load(context).await?;
    let mut work = Work { id, request, perform, attempt: None, cancelled: false };
    loop {
        let next = async { Ok(Json(work.next_entry(&object).await)) };
        // `run` gives its value only once the server has acknowledged it. It fails only when the
        // invocation is cancelled.
        let Ok(Json(Entry { commits, answer })) = context.run(|| next).name("step").await else {
            work.cancel();
            continue;
        };
        let has_committed = !commits.is_empty();
        for commit in commits {
            object.apply(context, commit);
        }
        if let Some(answer) = answer {
            return answer;
        }
        if has_committed {
            // The first commit holds the message, the task or the decisions.
            work.request = Request::Proceed;
            // Killing an invocation throws its journal away and keeps the object's state. So the
            // state must be durable too before a tool starts, and only a later `run` confirms that
            // it is.
            match context.run(|| async { Ok(()) }).name("saved").await {
                Ok(()) => work.release(),
                Err(_) => work.cancel(),
            }
        }
    }
}

/// This worker's part in the request.
struct Work<'a> {
    id: &'a str,
    /// What is left to do.
    request: Request,
    perform: Perform<'a>,
    /// `None` for as long as the journal is being replayed.
    attempt: Option<Attempt>,
    cancelled: bool,
}

impl Work<'_> {
    async fn next_entry(&mut self, object: &Object) -> Entry {
        if self.cancelled && self.attempt.is_none() {
            return Entry { commits: Vec::new(), answer: Some(Err(Error::cancelled())) };
        }
        let perform = |journal| (self.perform)(journal, self.request.clone());
        let start = || Attempt::start(self.id, object.stored.clone(), perform);
        self.attempt.get_or_insert_with(start).next_entry().await
    }

    fn release(&mut self) {
        if let Some(attempt) = &mut self.attempt {
            attempt.release();
        }
    }

    fn cancel(&mut self) {
        self.cancelled = true;
        if let Some(attempt) = &mut self.attempt {
            attempt.cancel();
        }
    }
}

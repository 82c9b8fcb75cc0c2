//! One request, from its first attempt to its answer, on however many workers that takes.
//!
//! The journal is a list of entries, each with the commits that the turn had made. A replay folds
//! them into the stored conversation. Where the journal ends, an attempt opens that conversation
//! and carries it on, so the engine deals with a call that had started as it does after any crash.

use futures_util::future::BoxFuture;
use restate_sdk::context::RunFuture;
use restate_sdk::endpoint::ContextInternal;
use restate_sdk::serde::Json;

use crate::attempt::{Answer, Attempt, Entry};
use crate::object::Object;
use crate::request::Request;
use crate::{Error, Journal};

pub(crate) type Perform<'a> = &'a (dyn Fn(Journal, Request) -> BoxFuture<'static, Answer> + Sync);

pub(crate) async fn invoke(
    context: &ContextInternal,
    id: &str,
    mut request: Request,
    perform: Perform<'_>,
) -> Answer {
    let mut object = Object::load(context).await?;
    let mut attempt: Option<Attempt> = None;
    let mut cancelled = false;
    loop {
        let next = async {
            if cancelled && attempt.is_none() {
                return Ok(Json(Entry { answer: Some(Err(Error::cancelled())), commits: vec![] }));
            }
            let work = |journal| perform(journal, request.clone());
            let start = || Attempt::start(id, object.stored.clone(), work);
            Ok(Json(attempt.get_or_insert_with(start).next_entry().await))
        };
        // `run` gives its value only once the server has acknowledged it. It fails only when the
        // invocation is cancelled.
        let mut entry = context.run(|| next).name("step").await.map(|Json(entry)| entry);
        if let Ok(Entry { commits, answer }) = &mut entry {
            let committed = !commits.is_empty();
            commits.drain(..).for_each(|commit| object.apply(context, commit));
            if let Some(answer) = answer.take() {
                return answer;
            }
            if !committed {
                continue;
            }
            // The first commit holds the message, the task or the decisions.
            request = Request::Proceed;
            // Killing an invocation throws its journal away and keeps the object's state. So that
            // must be durable too before a tool starts, and only a later `run` shows that it is.
            let saved = context.run(|| async { Ok(()) }).name("saved").await;
            if saved.is_ok() {
                attempt.iter_mut().for_each(Attempt::release);
                continue;
            }
        }
        cancelled = true;
        attempt.iter_mut().for_each(Attempt::cancel);
    }
}

//! The pieces of one reply into events.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::executor::Executor;
use crate::engine::EventKind;
use crate::history::CallKind;
use crate::hooks::Site;
use crate::lock;
use crate::models::view::is_blank;
use crate::models::{Delta, Reply};

/// Reports a reply as it is written. Dropping it ends the message, however the request ended.
pub(super) struct Relay<'a> {
    executor: &'a Executor<'a>,
    site: &'a Site<'a>,
    agent: usize,
    has_started: AtomicBool,
    is_complete: AtomicBool,
    calls: Mutex<Vec<StartedCall>>,
}

struct StartedCall {
    id: Arc<str>,
    name: String,
    kind: CallKind,
}

impl<'a> Relay<'a> {
    pub fn new(executor: &'a Executor<'a>, site: &'a Site<'a>, agent: usize) -> Self {
        let (has_started, is_complete, calls) = Default::default();
        Self { executor, site, agent, has_started, is_complete, calls }
    }

    pub fn relay(&self, delta: Delta<'_>) {
        let Self { executor, site, .. } = *self;
        if !self.has_started.load(Relaxed) {
            self.has_started.store(true, Relaxed);
            executor.report(site, EventKind::MessageStarted);
        }
        match delta {
            Delta::Text(text) => executor.report(site, EventKind::Text(text.into())),
            Delta::Reasoning(text) => executor.report(site, EventKind::Reasoning(text.into())),
            Delta::Call { id, name, .. } => self.start_call(id, name),
            Delta::Arguments { index, text } => {
                if let Some(StartedCall { id, kind, .. }) = lock(&self.calls).get(index) {
                    let event = EventKind::Arguments { id: Arc::clone(id), text: text.into() };
                    executor.report_on_call(site, Some(*kind), event);
                }
            }
            Delta::Restart => {
                lock(&self.calls).clear();
                executor.report(site, EventKind::Restart);
            }
        }
    }

    /// Settles the call's id now, so that it is the same in every event and in the history.
    fn start_call(&self, id: &str, name: &str) {
        let Self { executor, site, agent, .. } = *self;
        let (program, mut calls) = (&executor.shared.program, lock(&self.calls));
        let Some(message) = site.message_id.filter(|_| calls.len() < self.most_calls()) else {
            return;
        };
        let earlier = calls.iter().map(|call| (&*call.id, &*call.name));
        let mut all: Vec<_> =
            earlier.chain([(id, name)]).map(|(id, name)| (id.to_owned(), name)).collect();
        let tools = &program.graph.members[agent].agent.tools;
        executor.call_ids.assign(message, all.iter_mut().map(|(id, name)| (id, *name)), tools);
        let Some((id, _)) = all.pop() else { return };
        let kind = program.call_kind(agent, site.step_id.is_some(), name);
        calls.push(StartedCall { id: id.as_str().into(), name: name.into(), kind });
        executor.report_on_call(site, Some(kind), EventKind::CallStarted { id, name: name.into() });
    }

    /// Gives the reply's calls the ids under which they were announced.
    pub fn keep_ids(&self, reply: &mut Reply) {
        for (call, started) in reply.calls.iter_mut().zip(&*lock(&self.calls)) {
            (*started.id).clone_into(&mut call.id);
        }
    }

    pub fn finish(&self, reply: &mut Reply) {
        self.keep_ids(reply);
        let is_empty = reply.calls.is_empty() && is_blank(&reply.text);
        self.is_complete.store(!is_empty && reply.calls.len() <= self.most_calls(), Relaxed);
    }

    /// A reply with more calls fails, so there is no use in announcing them.
    fn most_calls(&self) -> usize {
        self.executor.shared.settings.policy.calls_per_reply
    }
}

impl Drop for Relay<'_> {
    fn drop(&mut self) {
        if *self.has_started.get_mut() {
            let complete = *self.is_complete.get_mut();
            self.executor.report(self.site, EventKind::MessageFinished { complete });
        }
    }
}

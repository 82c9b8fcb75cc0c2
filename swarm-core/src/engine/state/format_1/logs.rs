//! Giving the messages and steps of format 1 the ids and kinds that they lack.
//!
//! A store never rewrites a record, so this is done at every load, and always with the same result.

use std::collections::HashMap;
use std::sync::Arc;

use crate::engine::call::CallIds;
use crate::engine::{Cursor, Segment, State};
use crate::graph::{FINAL_ANSWER_TOOL, HANDOFF_PREFIX};
use crate::history::{Call, CallKind, CallStatus, Message, MessageId, StepId};

/// A step that has failed holds its messages as well as its record does, and both get the same ids.
pub(super) fn upgrade_calls(message: &mut Message, ids: &CallIds) {
    for call in &mut message.calls {
        if call.id == "step" {
            call.id.clear();
        } else if call.started.is_none() {
            classify(call, &message.author);
        }
    }
    ids.assign_in(message, &[]);
}

fn classify(call: &mut Call, author: &str) {
    if call.name == FINAL_ANSWER_TOOL {
        call.kind = CallKind::Answer;
    } else if call.name.starts_with(HANDOFF_PREFIX) {
        call.kind = CallKind::Handoff;
        let note = call.result.split_once(&format!(". Note from {author}: "));
        call.note = note.filter(|_| call.status == CallStatus::Ok).map(|(_, note)| note.into());
    }
}

impl State {
    /// Upgrades the start of each log, as far as `logs` says that it is in format 1.
    pub(in crate::engine::state) fn upgrade_logs(&mut self, logs: Cursor) {
        self.upgrade_messages(logs);
        self.link_steps(logs.steps);
    }

    pub(super) fn upgrade_messages(&mut self, logs: Cursor) -> CallIds {
        let ids = CallIds::default();
        let messages = self.history.messages_mut();
        messages
            .iter_mut()
            .take(logs.messages)
            .for_each(|it| upgrade_calls(Arc::make_mut(it), &ids));
        for (number, step) in (1..).zip(self.steps.iter_mut().take(logs.steps)) {
            let step = Arc::make_mut(step);
            step.id = StepId(MessageId::numbered(number));
            step.messages
                .iter_mut()
                .for_each(|message| upgrade_calls(Arc::make_mut(message), &ids));
        }
        ids
    }

    /// Finds the parent of each of the first `count` steps, and the call behind each nested chat.
    pub(super) fn link_steps(&mut self, count: usize) {
        // A flow finishes after its steps, so going backwards meets it first.
        let mut latest: HashMap<Vec<Segment>, StepId> =
            self.head.steps().map(|step| (step.path.segments().into(), step.id)).collect();
        let mut open = self.open_reply().cloned();
        let mut linked = Vec::new();
        for (index, step) in self.steps.iter_mut().enumerate().rev() {
            latest.insert(step.path.segments().into(), step.id);
            if index >= count {
                continue;
            }
            let step = Arc::make_mut(step);
            let mut outer = step.path.segments().to_vec();
            if outer.last_mut().is_some_and(|last| last.item.take().is_none()) {
                outer.pop();
            }
            step.parent = latest.get(&outer).copied().filter(|_| step.path.is_step());
            if step.path.is_in_flow() && !step.path.is_step() {
                let reply = self.history.messages_mut().get_mut(step.position).map(Arc::make_mut);
                let mut calls = reply.or(open.as_mut()).into_iter().flat_map(|it| &mut it.calls);
                let started_it = |call: &&mut Call| {
                    call.name == step.path.name()
                        && call.started == Some(step.started)
                        && !linked.contains(&call.id)
                };
                if let Some(call) = calls.rfind(started_it) {
                    (call.kind, step.call_id) = (CallKind::Flow, Some(call.id.clone()));
                    linked.push(call.id.clone());
                }
            }
        }
    }
}

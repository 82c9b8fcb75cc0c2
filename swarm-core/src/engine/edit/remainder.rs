//! What outlasts a rewind: calls that ran, people's decisions, and the application's notices.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::engine::{Cursor, Engine, StepPath, StepRecord};
use crate::history::{
    Call, CallKind, CallStatus, Cause, Message, OUTCOME_UNKNOWN, Role, StepId, Transfer,
};

/// What takes the place of the end of each log.
pub(super) struct Remainder {
    /// Where those ends begin.
    pub start: Cursor,
    pub messages: Vec<Arc<Message>>,
    pub transfers: Vec<Transfer>,
    pub steps: Vec<Arc<StepRecord>>,
    /// The conversation goes back to the agent that had it when the message at this position came.
    pub routed_at: usize,
}

/// The outermost flows among some steps.
#[derive(Default)]
struct Flows<'s> {
    /// The last record of the outermost flow around each step.
    around: HashMap<StepId, &'s StepRecord>,
    /// The outermost flows that hold a call which outlasts a rewind.
    acted: HashSet<StepId>,
}

impl<'s> Flows<'s> {
    fn outermost(&self, steps: &'s [Arc<StepRecord>]) -> impl Iterator<Item = &'s StepRecord> {
        let is_last = |step: &&StepRecord| std::ptr::eq(*step, self.around[&step.id]);
        steps.iter().map(Arc::as_ref).filter(is_last)
    }
}

impl Engine<'_> {
    /// What stays of the message at `position` and of all that followed it.
    pub(super) fn remainder(&self, position: usize, keeps_first: bool) -> Remainder {
        let (messages, transfers) = (self.state.history.messages(), self.state.history.transfers());
        let start = Cursor {
            messages: position,
            transfers: transfers.partition_point(|it| it.position <= position),
            steps: self.state.steps.partition_point(|it| it.position <= position),
        };
        let steps = &self.state.steps[start.steps..];
        // A notice can come in the middle of a flow, so a flow may have earlier steps too.
        let flows = self.flows_among(&self.state.steps);
        let (acted, idle): (Vec<_>, Vec<_>) =
            flows.outermost(steps).partition(|flow| flows.acted.contains(&flow.id));
        let idle: HashSet<&str> = idle.iter().filter_map(|flow| flow.call_id.as_deref()).collect();
        let mut direct = acted.into_iter().filter(|flow| flow.call_id.is_none()).peekable();

        // `moved` has the new position for each old one.
        let (mut kept, mut moved, mut last_jump) = (Vec::new(), Vec::new(), None);
        for index in position..=messages.len() {
            moved.push(position + kept.len());
            while let Some(flow) = direct.next_if(|flow| flow.position <= index) {
                kept.push(Arc::new(as_call(flow, messages.get(index))));
            }
            let Some(message) = messages.get(index) else { break };
            if message.role == Role::Notice || (keeps_first && index == position) {
                // A notice keeps its place behind a call, wherever that is shown.
                let outlasted_rewind =
                    kept.last().is_some_and(|it: &Arc<Message>| it.outlasted_rewind);
                kept.push(Arc::new(Message { outlasted_rewind, ..Message::clone(message) }));
                continue;
            }
            let path = StepPath::root(message.author.clone());
            let stays = |call: &&Call| match call.kind {
                CallKind::Flow => call.started.is_some() && !idle.contains(&*call.id),
                _ => self.outlasts_rewind(&path, call),
            };
            let calls: Vec<Call> = message.calls.iter().filter(stays).cloned().collect();
            if calls.iter().any(|call| call.jumped) {
                last_jump = Some(index);
            }
            if !calls.is_empty() {
                kept.push(Arc::new(without_words(message, calls)));
            }
        }
        let moved = |old: usize| moved[old.clamp(position, messages.len()) - position];

        // Where a tool that stays has sent the conversation, the routing of that turn stays too.
        let routed_at = last_jump.map_or(position, |jump| {
            let next = messages[jump..].iter().position(|message| message.role != Role::Agent);
            next.map_or(messages.len(), |next| jump + next)
        });
        // So does the application's own handover, which follows its notice.
        let transfers = &transfers[start.transfers..];
        let handover = transfers.iter().rposition(|it| it.cause == Cause::Application);
        let routed_at = handover.map_or(routed_at, |it| routed_at.max(transfers[it].position - 1));
        let staying = transfers.partition_point(|it| it.position <= routed_at);
        let staying = staying.max(handover.map_or(0, |it| it + 1));
        let transfers = transfers[..staying].iter().map(|it| {
            let note = it.note.clone().filter(|_| it.cause == Cause::Application);
            Transfer { note, position: moved(it.position), ..it.clone() }
        });
        let steps = steps.iter().filter(|it| flows.acted.contains(&flows.around[&it.id].id));
        let steps = steps.map(|step| {
            let mut step = StepRecord { position: moved(step.position), ..StepRecord::clone(step) };
            if step.parent.is_none() {
                step.call_id.get_or_insert_with(|| step.id.to_string());
            }
            Arc::new(step)
        });
        let (transfers, steps) = (transfers.collect(), steps.collect());
        Remainder { start, messages: kept, transfers, steps, routed_at }
    }

    fn flows_among<'s>(&self, steps: &'s [Arc<StepRecord>]) -> Flows<'s> {
        let mut flows = Flows::default();
        // A flow finishes after its steps, so going backwards meets it first.
        for step in steps.iter().rev() {
            let outer = step.parent.and_then(|parent| flows.around.get(&parent).copied());
            let flow = *flows.around.entry(step.id).or_insert(outer.unwrap_or(step));
            let mut calls = step.messages.iter().flat_map(|message| &message.calls);
            if calls.any(|call| self.outlasts_rewind(&step.path, call)) {
                flows.acted.insert(flow.id);
            }
        }
        flows
    }

    /// Whether a person rejected the call, or it may have had an effect.
    fn outlasts_rewind(&self, path: &StepPath, call: &Call) -> bool {
        let may_have_acted = call.started.is_some() || call.has_decision();
        call.status == CallStatus::Rejected
            || (may_have_acted && !self.program.is_read_only(path, &call.name))
    }
}

/// The reply with these calls alone. Its reasoning can repeat its text, so that goes too.
fn without_words(message: &Message, calls: Vec<Call>) -> Message {
    let Message { id, time, usage, asked, .. } = *message;
    let (model, bare) = (message.model.clone(), Message::new(message.role, &message.author, ""));
    Message { id, time, usage, asked, calls, model, outlasted_rewind: true, ..bare }
}

/// A flow that was run directly, as the call that a nested chat leaves. The calls inside it stay in
/// its steps' records, since the agents outside a flow are never shown those.
fn as_call(flow: &StepRecord, next: Option<&Arc<Message>>) -> Message {
    let name = flow.path.name();
    let told = next.filter(|it| it.role == Role::Agent && it.author == name && it.calls.is_empty());
    let (status, result) = match &flow.output {
        // The text in the history, and not the output, which may have been withheld from it.
        Ok(_) => (CallStatus::Ok, told.map(|it| it.text.clone()).unwrap_or_default()),
        Err(_) => (CallStatus::Interrupted, told.map_or(OUTCOME_UNKNOWN, |it| &it.text).into()),
    };
    let call = Call {
        kind: CallKind::Flow,
        status,
        result,
        started: Some(flow.started),
        finished: Some(flow.finished),
        ..Call::new(flow.id.to_string(), name, "{}")
    };
    let message = Message::new(Role::Agent, name, "");
    Message {
        id: told.map_or(flow.id.0, |it| it.id),
        time: flow.finished,
        calls: vec![call],
        outlasted_rewind: true,
        ..message
    }
}

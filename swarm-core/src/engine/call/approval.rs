//! Calls that wait for a person. An approval holds only for the call as it was listed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Admission, CallState, OpenCall, ToolState};
use crate::engine::{Engine, Error, ErrorKind, EventKind, Offer, Place, State, StepPath, ToolId};
use crate::graph::Target;
use crate::history::{Call, DecisionRecord, StepId, Timestamp, Verdict};
use crate::tools::{Arguments, ContextUse, Scope, SharedContext};

/// A call that waits for approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingCall {
    id: String,
    #[serde(default)]
    call_id: String,
    step_id: Option<StepId>,
    path: StepPath,
    tool: String,
    arguments: Arc<Arguments>,
}

impl PendingCall {
    fn new(place: Place<'_>, call: &Call, state: &ToolState) -> Option<Self> {
        Some(Self {
            id: state.pending_id.clone()?,
            call_id: call.id.clone(),
            step_id: place.step,
            path: place.path.clone(),
            tool: call.name.clone(),
            arguments: Arc::clone(&state.arguments),
        })
    }

    /// What to pass to `approve` or `reject`. Unique across conversations.
    ///
    /// It is the call's own id at first. A call that is listed again gets a new one, so that a
    /// decision on the old listing cannot apply to it.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The id that the call has in events, hooks and the history.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The run of the step that made the call. `None` outside flows.
    pub fn step_id(&self) -> Option<StepId> {
        self.step_id
    }

    /// The agent or step that made the call, with the flows around it.
    pub fn path(&self) -> &StepPath {
        &self.path
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The decoded arguments, with defaults filled in. An approved call runs with exactly these.
    pub fn arguments(&self) -> &Map<String, Value> {
        &self.arguments.0
    }
}

impl ToolState {
    /// The decision on its latest listing.
    pub(super) fn verdict<'c>(&self, call: &'c Call) -> Option<&'c Verdict> {
        let latest = call.decisions.last()?;
        (Some(&latest.pending_id) == self.pending_id.as_ref()).then_some(&latest.verdict)
    }
}

impl CallState {
    pub fn is_approved(&self, call: &Call) -> bool {
        matches!(self, Self::Tool(state) if state.verdict(call) == Some(&Verdict::Approved))
    }

    pub fn is_decided(&self, call: &Call) -> bool {
        matches!(self, Self::Tool(state) if state.verdict(call).is_some())
    }

    fn undecided(&self, call: &Call) -> Option<&ToolState> {
        let Self::Tool(state) = self else { return None };
        (state.pending_id.is_some() && state.verdict(call).is_none()).then_some(state)
    }
}

impl State {
    /// The calls that wait for approval.
    pub fn pending(&self) -> Vec<PendingCall> {
        let mut pending = Vec::new();
        self.head.for_each_reply(|place, reply| {
            let listed = |(call, state): (_, &CallState)| {
                PendingCall::new(place, call, state.undecided(call)?)
            };
            pending.extend(reply.iter().filter_map(listed));
        });
        pending
    }

    pub(crate) fn has_pending(&self) -> bool {
        let mut found = false;
        self.head.for_each_reply(|_, reply| {
            found = found || reply.iter().any(|(call, state)| state.undecided(call).is_some());
        });
        found
    }

    pub(crate) fn decide(
        &mut self,
        id: &str,
        verdict: Verdict,
        now: Timestamp,
    ) -> Result<(), Error> {
        let mut decision = Some(DecisionRecord::new(id, verdict, now));
        self.head.for_each_reply_mut(|_, reply| {
            let found = reply.iter().position(|(call, state)| {
                state.undecided(call).is_some_and(|state| state.pending_id.as_deref() == Some(id))
            });
            if let Some(index) = found {
                reply.edit(index).0.decisions.extend(decision.take());
            }
        });
        decision.map_or(Ok(()), |_| Err(ErrorKind::NotPending(id.to_owned()).into()))
    }

    /// Marks each listed call for which `has_changed` holds, given its path and its tool's name.
    pub(in crate::engine) fn mark_stale(
        &mut self,
        mut has_changed: impl FnMut(&StepPath, &str) -> bool,
    ) {
        self.head.for_each_reply_mut(|path, reply| {
            for index in 0..reply.len() {
                let call = reply.open_call(Place::outside_flows(path), index);
                let is_listed = matches!(
                    call.state(),
                    CallState::Tool(ToolState { pending_id: Some(_), stale: false, .. })
                );
                if is_listed
                    && has_changed(path, &call.record().name)
                    && let (_, CallState::Tool(state)) = reply.edit(index)
                {
                    state.stale = true;
                }
            }
        });
    }
}

impl Engine<'_> {
    pub(super) fn needs_approval(
        &self,
        place: Place<'_>,
        id: ToolId,
        arguments: &Arguments,
    ) -> Result<bool, Error> {
        let (tool, code) = self.program.tool(id);
        let Some(approval) = &code.approval else { return Ok(false) };
        self.judge(place, approval, arguments, || format!("the `approval` of `{}`", tool.name))
    }

    pub(super) fn list(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
        arguments: Arc<Arguments>,
        lapse: Option<&str>,
    ) {
        let mut id = call.record().id.clone();
        if let Some(reason) = lapse {
            self.record_lapse(call, reason);
            let mut ids = (2u64..).map(|listing| format!("{id}-{listing}"));
            id = ids.find(|id| self.state.call_ids.take(id)).unwrap_or_default();
        }
        let schema = Arc::clone(self.program.tool(tool).1.parameters.schema());
        let state = call.tool_state(arguments);
        (state.pending_id, state.stale, state.schema) = (Some(id), false, Some(schema));
        let state = state.clone();
        if let Some(pending) = PendingCall::new(call.place, call.record(), &state) {
            self.emit(|| call.event(EventKind::ApprovalNeeded(pending)));
        }
    }

    pub(in crate::engine) fn record_lapse(&self, call: &mut OpenCall<'_>, reason: &str) {
        if let (record, CallState::Tool(ToolState { pending_id: Some(id), .. })) =
            call.reply.edit(call.index)
        {
            record.decisions.push(DecisionRecord::new(
                id,
                Verdict::Lapsed(reason.into()),
                self.now,
            ));
        }
    }

    /// Lists the calls behind a pending one that need approval too, so that one pause has them all.
    /// A call that reads the context is left out if one that will run unseen before it can write.
    pub(super) fn list_later_calls(
        &mut self,
        agent: usize,
        pending: &mut OpenCall<'_>,
    ) -> Result<(), Error> {
        let (program, mut context_may_change) = (self.program, false);
        for later in pending.index + 1..pending.reply.len() {
            let call = &mut pending.reply.open_call(pending.place, later);
            match self.resolve(agent, call).filter(|_| !call.state().is_finished()) {
                Some(Offer::Tool(index)) => {
                    let id = ToolId::OfAgent { agent, index };
                    let (tool, code) = program.tool(id);
                    let is_settled =
                        !context_may_change || matches!(code.context, ContextUse::None);
                    if call.state().has_started() {
                        _ = self.receive_outcome(id, call);
                        continue;
                    }
                    match self.admit(id, call)? {
                        Admission::List(arguments, None) if is_settled => {
                            self.list(id, call, arguments, None);
                        }
                        // One that has lapsed is listed again only in its turn, and so only once.
                        Admission::Wait | Admission::List(_, Some(_)) => {}
                        _ => context_may_change |= tool.writes,
                    }
                }
                Some(Offer::Handoff(edge)) => {
                    if let Target::Flow(flow, _) = program.graph.members[agent].handoffs[edge].to {
                        context_may_change |= program.flows[flow].writers.contains(&true);
                    }
                }
                Some(Offer::FinalAnswer) | None => {}
            }
        }
        Ok(())
    }

    /// Takes the context that a tool has left. A listing lapses if its tool's part has changed.
    pub(in crate::engine) fn replace_context(&mut self, after: SharedContext) {
        let before = std::mem::replace(&mut self.state.head.context, after.clone());
        let (program, environment, history) =
            (self.program, self.environment, self.state.history.clone());
        self.state.mark_stale(|path, name| {
            let Some(tool) = program.tool_at(path, name) else { return false };
            let read = |context| {
                program.tool(tool).1.context.read(Scope::new(environment, context, &history))
            };
            match (read(&before), read(&after)) {
                (Ok(before), Ok(after)) => before != after,
                _ => true,
            }
        });
    }
}

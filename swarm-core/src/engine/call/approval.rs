//! Calls that wait for a person. An approval holds only for the call as it was listed.

use std::sync::Arc;

use super::{Admission, CallResult, CallState, Listing, OpenCall, PendingCall, ToolState};
use crate::engine::{Blocked, Engine, Error, EventKind, Offer, Place, Program, State, ToolId};
use crate::graph::Target;
use crate::history::{Call, CallStatus, DecisionRecord, Timestamp, Verdict};
use crate::tools::{Arguments, ContextUse, Scope, SharedContext, ToolCode};

pub(super) fn tool_is_gone(name: &str) -> String {
    format!("the tool `{name}` no longer exists")
}

impl ToolState {
    /// The decision on its latest listing.
    pub(super) fn verdict<'c>(&self, call: &'c Call) -> Option<&'c Verdict> {
        let latest = call.decisions.last()?;
        (Some(&latest.pending_id) == self.pending_id.as_ref()).then_some(&latest.verdict)
    }
}

impl CallState {
    /// Whether a person has let it run, or has given its answer.
    pub fn is_approved(&self, call: &Call) -> bool {
        let Self::Tool(state) = self else { return false };
        matches!(
            state.verdict(call),
            Some(Verdict::Approved | Verdict::Edited(_) | Verdict::Answered(_))
        )
    }

    /// Its result, if it was rejected or its listing has lapsed for good.
    pub fn declined(&self, call: &Call) -> Option<CallResult> {
        let Self::Tool(state) = self else { return None };
        match state.verdict(call)? {
            Verdict::Rejected(reason) => {
                let text = format!("Rejected by a person: {reason}");
                Some(CallResult::new(CallStatus::Rejected, text))
            }
            Verdict::Lapsed(reason) => Some(CallResult::not_run(format!("Not run: {reason}."))),
            _ => None,
        }
    }

    pub fn is_decided(&self, call: &Call) -> bool {
        matches!(self, Self::Tool(state) if state.verdict(call).is_some())
    }

    pub(super) fn undecided(&self, call: &Call) -> Option<&ToolState> {
        let Self::Tool(state) = self else { return None };
        (state.pending_id.is_some() && state.verdict(call).is_none()).then_some(state)
    }
}

impl State {
    /// Marks each listed call for which `has_changed` holds, given the code of its tool.
    pub(in crate::engine) fn mark_stale(
        &mut self,
        program: &Program,
        has_changed: impl Fn(&ToolCode) -> bool,
    ) {
        self.head.edit_listings(|call| {
            if matches!(call.state(), CallState::Tool(ToolState { stale: false, .. }))
                && let Some(tool) = program.tool_at(call.place.path, &call.record().name)
                && has_changed(program.tool(tool).1)
                && let Some(state) = call.tool_state_mut()
            {
                state.stale = true;
                call.reply.forget_vetting();
            }
        });
    }
}

impl OpenCall<'_> {
    /// Notes in the history that its latest listing, if it has one, no longer holds.
    pub fn record_lapse(&mut self, reason: impl Into<String>, now: Timestamp) {
        if let (record, CallState::Tool(ToolState { pending_id: Some(id), .. })) =
            self.reply.edit(self.index)
        {
            // A listing can lapse any number of times before anybody looks at it.
            record.decisions.pop_if(|last| matches!(last.verdict, Verdict::Lapsed(_)));
            record.decisions.push(DecisionRecord::new(id, Verdict::Lapsed(reason.into()), now));
        }
    }
}

impl Engine<'_> {
    /// Nobody should have to decide on a call that this version of the program cannot make. It
    /// then waits for nobody, and the next turn closes it. A rejection stands, as it runs nothing.
    pub(in crate::engine) fn lapse_calls_of_missing_tools(&mut self) {
        self.state.head.edit_listings(|call| {
            let name = &call.record().name;
            if call.state().declined(call.record()).is_none()
                && self.program.tool_at(call.place.path, name).is_none()
            {
                call.record_lapse(tool_is_gone(name), self.now);
            }
        });
    }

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
        let (id, (tool, code)) = (call.record().id.clone(), self.program.tool(tool));
        let state = call.tool_state(arguments);
        (state.schema, state.external) =
            (Some(Arc::clone(code.parameters.schema())), tool.external);
        match lapse {
            Some(reason) => self.renew_listing(call, reason),
            None => self.list_as(id, call),
        }
    }

    /// Lists it under a new id, so that no decision on the old listing can apply.
    pub(super) fn renew_listing(&mut self, call: &mut OpenCall<'_>, reason: &str) {
        call.record_lapse(reason, self.now);
        let id = self.new_id().to_string();
        self.list_as(id, call);
    }

    fn list_as(&mut self, id: String, call: &mut OpenCall<'_>) {
        let steered = self.could_be_steered(call.place.path, &call.record().name);
        if let CallState::Tool(state) = call.state_mut() {
            (state.pending_id, state.stale, state.vetted) = (Some(id), false, None);
            state.steered = steered;
        }
        let step = call.place.step.map(|step| (step, call.place.path));
        if let Some(listing) = Listing::of(step, call.reply, call.index) {
            self.emit(|| call.event(EventKind::ApprovalNeeded(PendingCall::new(listing))));
        }
    }

    /// Lists the calls behind a pending one that need approval too, so that one pause has them all.
    /// A call that reads the context is left out if one that will run unseen before it can write.
    pub(super) fn list_later_calls(
        &mut self,
        agent: usize,
        pending: &mut OpenCall<'_>,
    ) -> Result<(), Blocked> {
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
                    self.receive_outcome(id, call)?;
                    if call.state().is_finished() || self.defers(id, call) {
                        context_may_change |= tool.writes;
                        continue;
                    }
                    let is_listed = call.state().is_listed();
                    match self.admit(id, call)? {
                        Admission::Vet(arguments) if is_settled && !is_listed => {
                            return Err(self.vet(id, call, arguments));
                        }
                        Admission::List(arguments, None) if is_settled => {
                            self.list(id, call, arguments, None);
                        }
                        // One that has lapsed is listed again only in its turn, and so only once.
                        Admission::Wait | Admission::List(_, Some(_)) => {}
                        Admission::Vet(_) if is_listed => {}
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
        let (environment, history) = (self.environment, self.state.history.clone());
        self.state.mark_stale(self.program, |code| {
            let read = |context| code.context.read(Scope::new(environment, context, &history));
            !matches!((read(&before), read(&after)), (Ok(before), Ok(after)) if before == after)
        });
    }
}

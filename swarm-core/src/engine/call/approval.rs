//! Calls that wait for a person. An approval holds only for the call as it was listed.

use std::sync::Arc;

use super::{Admission, CallState, OpenCall, PendingCall, ToolState};
use crate::engine::{Blocked, Engine, EventKind, Offer, Program, Purpose, State, ToolId};
use crate::graph::Target;
use crate::tools::{Arguments, ContextUse, Scope, SharedContext, ToolCode};

pub(super) fn tool_is_gone(name: &str) -> String {
    format!("the tool `{name}` no longer exists")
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

impl Engine<'_> {
    /// Nobody should have to decide on a call that this version of the program cannot make. It
    /// then waits for nobody, and the next turn closes it. A rejection stands, as it runs nothing.
    pub(in crate::engine) fn lapse_calls_of_missing_tools(&mut self) {
        self.state.head.edit_listings(|call| {
            let name = &call.record().name;
            if call.declined().is_none() && self.program.tool_at(call.place.path, name).is_none() {
                call.record_lapse(tool_is_gone(name), self.now);
            }
        });
    }

    pub(super) fn list(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
        arguments: Arc<Arguments>,
        lapse: Option<&str>,
    ) {
        let (tool, code) = self.program.tool(tool);
        let state = call.make_tool_state(&arguments);
        (state.arguments, state.external) = (arguments, tool.external);
        state.schema = Some(Arc::clone(code.parameters.schema()));
        self.start_listing(call, lapse);
    }

    /// After a lapse the listing gets a new id, so that no decision on the old one can apply.
    pub(super) fn start_listing(&mut self, call: &mut OpenCall<'_>, lapse: Option<&str>) {
        let id = match lapse {
            Some(reason) => {
                call.record_lapse(reason, self.now);
                self.new_id().to_string()
            }
            None => call.record().id.clone(),
        };
        let steered = self.could_be_steered(call.place.path, &call.record().name);
        if let Some(state) = call.tool_state_mut() {
            (state.pending_id, state.stale, state.vetted) = (Some(id), false, None);
            state.steered = steered;
        }
        if let Some(listing) = call.listing() {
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
                    match self.admit(id, call)? {
                        Admission::Execute(arguments, vet @ Purpose::Vet { is_listed: false })
                            if is_settled =>
                        {
                            return Err(self.execute(id, call, arguments, vet));
                        }
                        Admission::List(arguments, None) if is_settled => {
                            self.list(id, call, arguments, None);
                        }
                        // One that has lapsed is listed again only in its turn, and so only once.
                        Admission::Wait | Admission::List(_, Some(_)) => {}
                        Admission::Execute(_, Purpose::Vet { is_listed: true }) => {}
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

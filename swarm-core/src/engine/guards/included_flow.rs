//! The guards that a subswarm has put before one of its flows, which hold for other swarms too.

use crate::engine::{Engine, Error, Place, Segment};
use crate::graph::{Callee, Handoff, Subswarm, Target};

/// Judges an edge to a flow, given the agent that has it.
type EdgeTest<'t> = &'t dyn Fn(usize, &Handoff) -> Result<bool, Error>;

impl Engine<'_> {
    /// A caller outside the flow's swarm may start it only if an agent of that swarm could now.
    pub(super) fn may_start_flow(
        &self,
        place: Place<'_>,
        caller: Callee,
        flow: usize,
    ) -> Result<bool, Error> {
        let Some(swarm) = self.entered_by(caller, flow) else { return Ok(true) };
        self.has_open_edge(swarm, flow, &|agent, edge| {
            Ok(self.may_follow(place, agent, edge)?
                && self.leads_to(Vec::from_iter(swarm.start), agent)?)
        })
    }

    /// As [`Self::may_start_flow`], for the flow that is the step at `place`.
    pub(in crate::engine) fn may_start_step(
        &self,
        place: Place<'_>,
        flow: usize,
    ) -> Result<bool, Error> {
        let [.., outer, _] = place.path.segments() else { return Ok(true) };
        let outer = self.program.flow_named(&outer.name);
        outer.map_or(Ok(true), |outer| self.may_start_flow(place, Callee::Flow(outer), flow))
    }

    /// An `if` is judged once, but a caller's `requires` holds for every tool inside its flow.
    pub(super) fn included_flows_may_go_on(&self, place: Place<'_>) -> Result<bool, Error> {
        let program = self.program;
        let callee = |Segment { name, .. }: &Segment| {
            let flow = program.flow_named(name).map(Callee::Flow);
            flow.or_else(|| program.agent_named(name).map(Callee::Agent))
        };
        let Some((_, around)) = place.path.segments().split_last() else { return Ok(true) };
        for pair in around.windows(2) {
            if let (Some(caller), Some(Callee::Flow(flow))) = (callee(&pair[0]), callee(&pair[1]))
                && let Some(swarm) = self.entered_by(caller, flow)
                && !self.has_open_edge(swarm, flow, &|agent, _| self.may_speak(place, agent))?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The subswarm that declares the flow, if `caller` is outside it.
    fn entered_by(&self, caller: Callee, flow: usize) -> Option<&Subswarm> {
        self.program.graph.subswarm(Callee::Flow(flow)).filter(|swarm| !swarm.contains(caller))
    }

    /// Whether one of the swarm's edges to the flow, or to a flow around it, `is_open`. A flow that
    /// its own swarm never calls is there for others to run, and has no edge to pass.
    fn has_open_edge(
        &self,
        swarm: &Subswarm,
        flow: usize,
        is_open: EdgeTest<'_>,
    ) -> Result<bool, Error> {
        let (graph, mut is_called) = (&self.program.graph, false);
        for agent in swarm.members.clone() {
            for edge in graph.members[agent].handoffs.iter() {
                if matches!(edge.to, Target::Flow(to, _) if to == flow) {
                    is_called = true;
                    if is_open(agent, edge)? {
                        return Ok(true);
                    }
                }
            }
        }
        for outer in swarm.flows.clone() {
            if graph.flows[outer].steps.iter().any(|step| step.callee == Callee::Flow(flow)) {
                is_called = true;
                if self.has_open_edge(swarm, outer, is_open)? {
                    return Ok(true);
                }
            }
        }
        Ok(!is_called)
    }
}

//! Which agents a conversation could get to, as its conditions stand now.

use crate::engine::{Engine, Error, Place, ToolId};
use crate::graph::{Callee, Target, Then};

impl Engine<'_> {
    /// Whether the conversation could get to this agent by itself.
    pub(in crate::engine) fn can_reach(&self, target: usize) -> Result<bool, Error> {
        let graph = &self.program.graph;
        let Some(start) = graph.start else { return Ok(false) };
        let others = graph.escalate.into_iter().chain(self.state.active_agent(self.program));
        self.leads_to([start].into_iter().chain(others).collect(), target)
    }

    /// Whether a route whose conditions hold now leads from one of the agents `next` to `target`.
    pub(super) fn leads_to(&self, mut next: Vec<usize>, target: usize) -> Result<bool, Error> {
        let (program, graph) = (self.program, &self.program.graph);
        let mut seen = vec![false; graph.members.len()];
        while let Some(agent) = next.pop() {
            if agent == target {
                return Ok(true);
            }
            let (member, path) = (&graph.members[agent], &program.agents[agent].path);
            let place = Place::outside_flows(path);
            if std::mem::replace(&mut seen[agent], true) || !self.may_speak(place, agent)? {
                continue;
            }
            next.extend(graph.subswarm(Callee::Agent(agent)).and_then(|swarm| swarm.escalate));
            let handoffs = member.handoffs.iter().filter_map(|edge| match edge.to {
                Target::Agent(to) => Some((to, &edge.guard)),
                Target::Flow(..) => None,
            });
            for (to, guard) in handoffs.chain(member.redirects.iter().map(|it| (it.to, &it.guard)))
            {
                next.extend(self.holds(place, guard.as_ref())?.then_some(to));
            }
            for (index, tool) in member.agent.tools.iter().enumerate() {
                if !tool.jumps.is_empty()
                    && self.may_run(place, ToolId::OfAgent { agent, index })?
                {
                    next.extend(tool.jumps.iter().filter_map(|key| graph.jump_target(agent, key)));
                }
            }
            match graph.then_of(agent) {
                Then::Agent(to) => next.push(to),
                Then::Auto => next.extend(program.choices_without_edges(agent)),
                _ => {}
            }
        }
        Ok(false)
    }
}

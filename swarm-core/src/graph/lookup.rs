//! Finding the parts of a graph.

use super::{Callee, Graph, Tool};

impl Graph {
    /// The index of this agent among the [`members`](Self::members).
    pub fn agent_named(&self, name: &str) -> Option<usize> {
        self.members.iter().position(|member| member.agent.key.name == name)
    }

    /// The index of this flow among the [`flows`](Self::flows).
    pub fn flow_named(&self, name: &str) -> Option<usize> {
        self.flows.iter().position(|flow| flow.name == name)
    }

    /// The tools of each agent, and then those that are steps. A shared tool comes more than once.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        let of_agents = self.members.iter().flat_map(|member| member.agent.tools.iter());
        of_agents.chain(self.step_tools.iter())
    }

    /// Whether any flow has this as a step.
    pub fn is_step(&self, callee: Callee) -> bool {
        self.flows.iter().any(|flow| flow.steps.iter().any(|step| step.callee == callee))
    }
}

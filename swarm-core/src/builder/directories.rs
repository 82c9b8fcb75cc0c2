//! The names that a builder knows, by what may stand where.

use super::names::{self, Directory};
use super::{AnyAgent, AnyTool, BuildError, SwarmBuilder};
use crate::graph::{Callee, USER_STEP};
use crate::tools::Context;

impl<C: Context> SwarmBuilder<C> {
    pub(super) fn agent_directory(&self) -> Directory<usize> {
        Directory::new("an agent of this swarm", self.agents.iter().map(AnyAgent::name).zip(0..))
    }

    pub(super) fn tool_directory(&self) -> Directory<&AnyTool<C>> {
        Directory::new("a tool of this swarm", self.tools.iter().map(|tool| (tool.name(), tool)))
    }

    pub(super) fn flow_directory(&self) -> Directory<usize> {
        Directory::new("a flow of this swarm", self.flows.iter().map(|flow| &*flow.name).zip(0..))
    }

    pub(super) fn target_directory(&self) -> Directory<Callee> {
        Directory::new("an agent or a flow of this swarm", self.targets())
    }

    pub(super) fn step_directory(&self) -> Directory<Callee> {
        let tools = self.tools.iter().map(AnyTool::name).zip((0..).map(Callee::Tool));
        let steps = self.targets().chain(tools).chain([(USER_STEP, Callee::User)]);
        Directory::new("an agent, a tool or a flow of this swarm", steps)
    }

    fn targets(&self) -> impl Iterator<Item = (&str, Callee)> {
        let agents = self.agents.iter().map(AnyAgent::name).zip((0..).map(Callee::Agent));
        agents.chain(self.flows.iter().map(|flow| &*flow.name).zip((0..).map(Callee::Flow)))
    }

    pub(super) fn check_names(&self) -> Result<(), BuildError> {
        names::check_all("tools", self.tools.iter().map(|tool| ("a tool", tool.name())))?;
        let what = |callee| if matches!(callee, Callee::Flow(_)) { "a flow" } else { "an agent" };
        names::check_all(
            "agents or flows",
            self.targets().map(|(name, callee)| (what(callee), name)),
        )
    }
}

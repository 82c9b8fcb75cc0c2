//! Adding tools to a swarm that is already assembled.

use super::{AnyTool, BuildError, BuildErrorKind, Dynamic, check};
use crate::graph::{FINAL_ANSWER_TOOL, Graph, Target, Tool};
use crate::tools::Context;
use crate::{Declaration, HasAgent, Swarm};

impl<S: Declaration, D> Swarm<S, D> {
    /// Gives one agent more tools, made by [`AnyTool::new`]: `tools_for::<billing>(tools)?`.
    ///
    /// Fails if a name is one that the agent is already offered, or that providers would refuse,
    /// and if a schema cannot be enforced.
    pub fn tools_for<Agent>(
        self,
        tools: impl IntoIterator<Item = AnyTool<S::Context>>,
    ) -> Result<Self, BuildError>
    where
        S: HasAgent<Agent>,
    {
        self.tools_at(S::INDEX, tools)
    }

    fn tools_at(
        self,
        agent: usize,
        tools: impl IntoIterator<Item = AnyTool<S::Context>>,
    ) -> Result<Self, BuildError> {
        let (mut graph, mut code) = (self.graph().clone(), self.program().code.clone());
        for added in tools {
            added.check_options()?;
            if let Some(fault) = added.code.fault() {
                let message = format!("{} cannot be used, because {fault}", describe(&added.tool));
                return Err(BuildError::new(BuildErrorKind::Schema, message));
            }
            add_tool(&mut graph, agent, added.tool)?;
            code.agents[agent].tools.push(added.code);
        }
        Ok(self.with_program(graph, code))
    }
}

impl<C: Context> Swarm<Dynamic<C>> {
    /// Gives the agent with this name more tools, as [`Swarm::tools_for`] does by type.
    pub fn tools_for_agent(
        self,
        agent: &str,
        tools: impl IntoIterator<Item = AnyTool<C>>,
    ) -> Result<Self, BuildError> {
        let index = self.agent_index(agent)?;
        self.tools_at(index, tools)
    }
}

fn add_tool(graph: &mut Graph, agent: usize, tool: Tool) -> Result<(), BuildError> {
    let (name, added) = (&graph.members[agent].agent.key.name, describe(&tool));
    // A function may have dependencies and jumps, which are checked when a swarm is assembled.
    if tool.origin.is_none() {
        let message = format!("{added} cannot join a swarm that is already assembled");
        let help = format!("list it in the `tools` of `{name}`");
        return Err(BuildError::new(BuildErrorKind::Wiring, message).with_help(help));
    }
    if let Some(holder) = holder(graph, agent, &tool.name) {
        let message = format!("`{name}` cannot have both {added} and {holder}: they share a name");
        let help = "leave one out, or rename the new one with `named`";
        return Err(BuildError::new(BuildErrorKind::Duplicate, message).with_help(help));
    }
    graph.members.to_mut()[agent].agent.tools.to_mut().push(tool);
    let finding = check::first_finding(graph, &[], BuildErrorKind::Wiring);
    finding.map_or(Ok(()), |(error, _)| Err(error.about(&added)))
}

/// What this agent is already offered under `name`.
fn holder(graph: &Graph, agent: usize, name: &str) -> Option<String> {
    let member = &graph.members[agent];
    if member.agent.output.is_some() && name == FINAL_ANSWER_TOOL {
        return Some("the tool through which it gives its `output`".into());
    }
    let edges = member.handoffs.iter().filter(|edge| graph.offered_name(edge) == name);
    let mut edges = edges.map(|edge| match edge.to {
        Target::Agent(to) => format!("its handoff to `{}`", graph.introduce(agent, to).0),
        Target::Flow(to, _) => format!("its edge to the flow `{}`", graph.flows[to].name),
    });
    edges.next().or_else(|| member.agent.tools.iter().find(|it| it.name == name).map(describe))
}

fn describe(tool: &Tool) -> String {
    match &tool.origin {
        Some(origin) => format!("the tool `{}` from {origin}", tool.name),
        None => format!("the `#[tool]` function `{}`", tool.name),
    }
}

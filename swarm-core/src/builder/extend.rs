//! Tools that are defined at run time: their options, and adding them to an assembled swarm.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::{AnyTool, BuildError, BuildErrorKind, Dynamic};
use crate::graph::validate::{Evidence, Report, scratch_len, validate};
use crate::graph::{FINAL_ANSWER_TOOL, Graph, Target, Tool};
use crate::tools::Context;
use crate::{Declaration, HasAgent, Swarm};

impl<C> AnyTool<C> {
    /// Gives it another name.
    #[must_use]
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.tool.name = name.into().into();
        self
    }

    /// Says where a tool made by [`new`](Self::new) comes from, for errors: "the plugin `maps`".
    #[must_use]
    pub fn origin(mut self, origin: impl Into<String>) -> Self {
        self.tool.origin = self.tool.origin.map(|_| origin.into().into());
        self
    }

    /// Sets how long a call may run, in place of the swarm's `tool_timeout`.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.code.timeout = Some(timeout);
        self
    }

    /// Makes every call wait for approval.
    #[must_use]
    pub fn approval(self) -> Self {
        self.approval_if(|_| true)
    }

    /// Makes a call wait for approval if this holds of its arguments, or if it would have before.
    #[must_use]
    pub fn approval_if(
        mut self,
        condition: impl Fn(&Map<String, Value>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let earlier = self.code.approval.take();
        self.tool.approval = true;
        self.code.approval = Some(Arc::new(move |scope, arguments| {
            let waits = earlier.as_ref().map_or(Ok(false), |earlier| earlier(scope, arguments))?;
            Ok(waits || condition(&arguments.0))
        }));
        self
    }

    /// Lets adjacent calls overlap. One that takes `&mut ctx` still runs alone.
    #[must_use]
    pub fn concurrent(mut self) -> Self {
        self.tool.concurrent = !self.tool.writes;
        self
    }
}

impl<S: Declaration, D> Swarm<S, D> {
    /// Gives one agent more tools, made by [`AnyTool::new`]: `tools_for::<billing>(tools)?`.
    ///
    /// Fails if a name is one that the agent is already offered, or that providers would refuse.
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
            admit(&mut graph, agent, added.tool)?;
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

fn admit(graph: &mut Graph, agent: usize, tool: Tool) -> Result<(), BuildError> {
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
    let (mut report, mut scratch) = (Report::EMPTY, vec![0; scratch_len(graph)]);
    validate(graph, Evidence { all_routes: true, fits: &[] }, &mut scratch, &mut report);
    let Some(finding) = report.findings().first().map(|it| it.message()) else { return Ok(()) };
    let (message, help) = finding.split_once("\nhelp: ").unwrap_or((finding, "leave it out"));
    Err(BuildError::new(BuildErrorKind::Wiring, message).with_help(help).about(&added))
}

/// What this agent is already offered under `name`.
fn holder(graph: &Graph, agent: usize, name: &str) -> Option<String> {
    let member = &graph.members[agent];
    if member.agent.output.is_some() && name == FINAL_ANSWER_TOOL {
        return Some("the tool through which it gives its `output`".into());
    }
    let mut edges = member.handoffs.iter().filter_map(|edge| match edge.to {
        Target::Agent(to) => {
            let to = &graph.members[to].agent;
            (to.handoff_name == name).then(|| format!("its handoff to `{}`", to.key.name))
        }
        Target::Flow(to, _) => {
            let to = &graph.flows[to];
            (to.tool_name == name).then(|| format!("its edge to the flow `{}`", to.name))
        }
    });
    edges.next().or_else(|| member.agent.tools.iter().find(|it| it.name == name).map(describe))
}

fn describe(tool: &Tool) -> String {
    match &tool.origin {
        Some(origin) => format!("the tool `{}` from {origin}", tool.name),
        None => format!("the `#[tool]` function `{}`", tool.name),
    }
}

//! The builder. Its methods only record what they are given, and `build` checks it all.

use super::assemble::Assembled;
use super::condition::Condition;
use super::flow::{Definition, FlowSource};
use super::names::{NameIndex, tidy};
use super::route::{Edge, Rule};
use super::{AnyAgent, AnySwarm, AnyTool, BuildError, Dynamic, FlowSpec, Round, Route};
use crate::__private::{AgentItem, AsAgent, AsTool, Joins, ToolItem, TypeInfo, WithContext};
use crate::tools::{Context, Environment};
use crate::{Graph, History, Model, Swarm};

/// A swarm with the context `C`, put together at run time.
///
/// Calls may come in any order, since names are looked up by [`build`](Self::build). That leaves
/// the builder as it was, so a user interface can report an error, change it and build again.
#[derive(Clone)]
pub struct SwarmBuilder<C = ()> {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) agents: Vec<AnyAgent<C>>,
    pub(super) tools: Vec<AnyTool<C>>,
    pub(super) swarms: Vec<AnySwarm<C>>,
    pub(super) environment: Environment,
    pub(super) provided: Vec<TypeInfo>,
    /// Each rule, after the name of the agent that it is about.
    pub(super) rules: Vec<(String, Rule)>,
    pub(super) start: Option<String>,
    pub(super) escalate: Option<String>,
    pub(super) default_then: String,
    pub(super) flows: Vec<FlowSource>,
    /// Each `until` condition, after the name of its flow.
    pub(super) untils: Vec<(String, Condition)>,
    pub(super) flow_aliases: Vec<(String, String)>,
    pub(super) untrusted_flows: Vec<String>,
    pub(super) untrusted_notices: bool,
}

impl<C: Context> SwarmBuilder<C> {
    /// A swarm with this name, and nothing in it yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: tidy(&name.into()),
            description: String::new(),
            agents: Vec::new(),
            tools: Vec::new(),
            swarms: Vec::new(),
            environment: Environment::default(),
            provided: Vec::new(),
            rules: Vec::new(),
            start: None,
            escalate: None,
            default_then: "user".into(),
            flows: Vec::new(),
            untils: Vec::new(),
            flow_aliases: Vec::new(),
            untrusted_flows: Vec::new(),
            untrusted_notices: false,
        }
    }

    /// Says what the swarm is for.
    pub fn description(&mut self, description: impl Into<String>) -> &mut Self {
        self.description = description.into();
        self
    }

    /// Adds the `#[agent]` function `A`, with its tools.
    pub fn agent<A: AgentItem + Joins<WithContext<C>, AsAgent>>(&mut self) -> &mut Self {
        self.add_agent(AnyAgent::of::<A>())
    }

    /// Adds an [`AgentSpec`](super::AgentSpec) or an [`AnyAgent`].
    pub fn add_agent(&mut self, agent: impl Into<AnyAgent<C>>) -> &mut Self {
        self.add_agents([agent])
    }

    /// Adds several agents.
    pub fn add_agents(&mut self, agents: impl IntoIterator<Item: Into<AnyAgent<C>>>) -> &mut Self {
        self.agents.extend(agents.into_iter().map(Into::into));
        self
    }

    /// The agents so far, in the order that they were added.
    pub fn agents(&self) -> &[AnyAgent<C>] {
        &self.agents
    }

    /// Lets flows and [`AgentSpec`](super::AgentSpec)s name the `#[tool]` function `T`.
    pub fn tool<T: ToolItem + Joins<WithContext<C>, AsTool>>(&mut self) -> &mut Self {
        self.add_tool(AnyTool::of::<T>())
    }

    /// Lets flows and [`AgentSpec`](super::AgentSpec)s name this tool.
    pub fn add_tool(&mut self, tool: AnyTool<C>) -> &mut Self {
        self.tools.push(tool);
        self
    }

    /// The tools so far, in the order that they were added.
    pub fn tools(&self) -> &[AnyTool<C>] {
        &self.tools
    }

    /// Supplies a dependency, for the agents and tools that take a `&T`.
    pub fn provide<T: Send + Sync + 'static>(&mut self, dependency: T) -> &mut Self {
        self.environment.provide(dependency);
        self.provided.push(TypeInfo::of::<T>());
        self
    }

    /// Sets who gets the first message. A swarm of flows alone needs nobody.
    pub fn start(&mut self, agent: impl Into<String>) -> &mut Self {
        self.start = Some(agent.into());
        self
    }

    /// Sets who takes over at a handoff limit.
    pub fn escalate(&mut self, agent: impl Into<String>) -> &mut Self {
        self.escalate = Some(agent.into());
        self
    }

    /// Sets the agents and flows that `from` may hand off to, in place of any that it had.
    /// A [`route`](Self::route) to one of them, earlier or later, refines that edge.
    pub fn handoffs(&mut self, from: &str, to: impl IntoIterator<Item: Into<String>>) -> &mut Self {
        let targets: Vec<String> = to.into_iter().map(Into::into).collect();
        let listed = NameIndex::new("a target", targets.iter().map(|to| (to.as_str(), ())));
        self.remove_rules(from, |rule| match rule {
            Rule::Handoff(edge) => !edge.is_refined() || !listed.knows(&edge.to),
            _ => false,
        });
        self.add_plain_edges(targets.iter().map(|to| (from, to.as_str())))
    }

    /// Adds one `->` edge, in place of any between the same two.
    pub fn route(&mut self, route: Route<C>) -> &mut Self {
        self.rules.push((route.from, Rule::Handoff(route.edge)));
        self
    }

    /// Lets each of these agents hand off to each of the others. A [`route`](Self::route) between
    /// two of them, earlier or later, refines that pair.
    pub fn peers(&mut self, agents: impl IntoIterator<Item: Into<String>>) -> &mut Self {
        let agents: Vec<String> = agents.into_iter().map(Into::into).collect();
        let pairs = agents.iter().flat_map(|from| agents.iter().map(move |to| (&**from, &**to)));
        self.add_plain_edges(pairs.filter(|(from, to)| from != to))
    }

    /// Adds a `=>` edge: whenever `from` is about to speak and `holds` is true, `to` speaks
    /// instead. Diagrams and errors show `label`.
    pub fn redirect(
        &mut self,
        from: &str,
        to: &str,
        label: impl Into<String>,
        holds: impl Fn(&C, &History) -> bool + Send + Sync + 'static,
    ) -> &mut Self {
        let condition = Condition::guard(label.into(), holds);
        self.rules.push((from.into(), Rule::Redirect(to.into(), condition)));
        self
    }

    /// Sets what follows an answer by `agent`: another agent, `user`, `end`, `stay`, `back` or `auto`.
    pub fn then(&mut self, agent: &str, next: impl Into<String>) -> &mut Self {
        self.remove_rules(agent, |rule| matches!(rule, Rule::Then(_)));
        self.rules.push((agent.into(), Rule::Then(next.into())));
        self
    }

    /// Sets what follows an answer by any agent that has no [`then`](Self::then) of its own. The
    /// default is `user`.
    pub fn default_then(&mut self, next: impl Into<String>) -> &mut Self {
        self.default_then = next.into();
        self
    }

    /// Keeps `agent` from speaking or running a tool while `holds` is false, or any condition that
    /// it was given earlier. The name of a subswarm guards all of it. Diagrams and errors show `label`.
    pub fn requires(
        &mut self,
        agent: &str,
        label: impl Into<String>,
        holds: impl Fn(&C, &History) -> bool + Send + Sync + 'static,
    ) -> &mut Self {
        self.rules.push((agent.into(), Rule::Requires(Condition::guard(label.into(), holds))));
        self
    }

    /// Sets the flow with this name from a string such as `"Director -> Worker 1, Worker 2"`.
    pub fn flow(&mut self, name: &str, flow: impl Into<String>) -> &mut Self {
        self.define_flow(name, Definition::Text(flow.into()))
    }

    /// Sets the flow with this name from a [`FlowSpec`], in place of any that has the name.
    pub fn add_flow(&mut self, name: &str, flow: FlowSpec) -> &mut Self {
        self.define_flow(name, Definition::Spec(flow))
    }

    fn define_flow(&mut self, name: &str, definition: Definition) -> &mut Self {
        let flow = FlowSource { name: tidy(name), definition };
        match self.flows.iter_mut().find(|other| other.name == flow.name) {
            Some(earlier) => *earlier = flow,
            None => self.flows.push(flow),
        }
        self
    }

    /// Ends a flow that has `repeat` after the first round for which `holds` is true. Diagrams and
    /// errors show `label`.
    pub fn until(
        &mut self,
        flow: &str,
        label: impl Into<String>,
        holds: impl Fn(&C, &Round<'_>) -> bool + Send + Sync + 'static,
    ) -> &mut Self {
        self.untils.push((flow.into(), Condition::on_outputs(label.into(), holds)));
        self
    }

    /// Adds a name under which older conversations know this flow.
    pub fn flow_alias(&mut self, flow: impl Into<String>, old_name: &str) -> &mut Self {
        self.flow_aliases.push((flow.into(), tidy(old_name)));
        self
    }

    /// Says that the task and the inputs which the application gives this flow may hold a
    /// stranger's text.
    pub fn untrusted_flow(&mut self, flow: impl Into<String>) -> &mut Self {
        self.untrusted_flows.push(flow.into());
        self
    }

    /// Says that the application's notices may hold a stranger's text.
    pub fn untrusted_notices(&mut self) -> &mut Self {
        self.untrusted_notices = true;
        self
    }

    /// Checks the swarm and gives its graph, with no need for a model.
    pub fn graph(&self) -> Result<Graph, BuildError> {
        self.assemble().map(|assembled| assembled.graph)
    }

    /// Checks the swarm and makes it.
    pub fn build(&self, model: Model) -> Result<Swarm<Dynamic<C>>, BuildError> {
        let Assembled { graph, code, environment, .. } = self.assemble()?;
        Ok(Swarm::assemble(graph, code, environment, model))
    }

    /// Adds edges ahead of all other rules. A later edge between the same two names replaces an
    /// earlier one, so a `route` wins whenever it was added.
    fn add_plain_edges<'n>(
        &mut self,
        pairs: impl Iterator<Item = (&'n str, &'n str)>,
    ) -> &mut Self {
        let rules =
            pairs.map(|(from, to)| (from.to_owned(), Rule::Handoff(Edge::plain(to.into()))));
        self.rules.splice(..0, rules);
        self
    }

    /// Drops some of the rules about an agent, which may not have been added yet.
    pub(super) fn remove_rules(&mut self, agent: &str, unwanted: impl Fn(&Rule) -> bool) {
        let agents = self.agents_by_name();
        let is_same = |other: &str| match (agents.lookup(agent), agents.lookup(other)) {
            (Some(left), Some(right)) => left == right,
            _ => tidy(agent) == tidy(other),
        };
        self.rules.retain(|(about, rule)| !(unwanted(rule) && is_same(about)));
    }
}

crate::impl_debug!(SwarmBuilder<C: Context> { name, agents, tools, swarms, flows });

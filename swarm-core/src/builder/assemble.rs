//! Looks up a builder's names, and makes the graph and the code that it refers to.

use std::collections::HashSet;

use super::check::NeededDependency;
use super::flow::{FlowSource, ResolvedFlow};
use super::tool_names::ToolNames;
use super::types::{ItemTypes, TypedGraph};
use super::{AnyAgent, AnySwarm, BuildError, BuildErrorKind, SwarmBuilder, check, wiring};
use crate::__private::TypeInfo;
use crate::graph::{Callee, FINAL_ANSWER_TOOL, Flow, Graph, Member, Offsets, Repeat, Then};
use crate::tools::{Code, Context, Environment};

/// A swarm that has passed the checks.
pub(super) struct Assembled {
    pub graph: Graph,
    pub code: Code,
    pub environment: Environment,
    /// How each agent fits in a flow.
    pub agents: Vec<ItemTypes>,
    pub step_tools: Vec<ItemTypes>,
    /// The dependencies that a larger swarm would have to provide.
    pub needs: Vec<NeededDependency>,
}

impl<C: Context> SwarmBuilder<C> {
    pub(super) fn assemble(&self) -> Result<Assembled, BuildError> {
        let assembled = self.assemble_part()?;
        assembled.needs.first().copied().map_or(Ok(assembled), |need| Err(check::missing(need)))
    }

    /// Assembles it as a part of a larger swarm, which may provide the dependencies that it lacks.
    pub(super) fn assemble_part(&self) -> Result<Assembled, BuildError> {
        let parts = self.swarms.iter().map(AnySwarm::assembled).collect::<Result<Vec<_>, _>>()?;
        self.check_names()?;
        self.tools.iter().try_for_each(|tool| tool.check_options())?;
        let mut tool_names = self.fixed_tool_names();
        let tools = self.tools_by_name();
        let agents = self.agents.iter().map(|agent| agent.resolve(&tools, &mut tool_names));
        let mut agents = agents.collect::<Result<Vec<_>, _>>()?;
        let steps = self.steps_by_name();
        let resolved = self.flows.iter().map(|flow| flow.resolve(&steps));
        let mut resolved = resolved.collect::<Result<Vec<_>, _>>()?;

        let mut code = Code::default();
        let (mut graph, entry_guards) = self.wire(&agents, &mut tool_names, &mut code)?;
        let used = renumber(&mut resolved, self.tools.len(), |callee| match callee {
            Callee::Tool(index) => Some(index),
            _ => None,
        });
        let step_tools: Vec<_> = used.iter().map(|index| &self.tools[*index]).collect();
        // In a swarm of flows alone, agents that no flow uses are left out, as unused tools are.
        if !resolved.is_empty() && !has_routes(&graph) {
            let used = renumber(&mut resolved, agents.len(), |callee| match callee {
                Callee::Agent(index) => Some(index),
                _ => None,
            });
            graph.members = used.iter().map(|index| graph.members[*index].clone()).collect();
            agents = used.iter().map(|index| agents[*index].clone()).collect();
        }
        graph.flows = self.finish_flows(&resolved, &mut tool_names, &mut code)?.into();
        graph.step_tools = step_tools.iter().map(|tool| tool.tool.clone()).collect();
        code.agents = agents.iter().map(|agent| agent.code.clone()).collect();
        code.step_tools = step_tools.iter().map(|tool| tool.code.clone()).collect();
        let mut agents: Vec<_> = agents.iter().map(|agent| &agent.types).collect();
        let mut step_tools: Vec<_> = step_tools.iter().map(|tool| &tool.types).collect();
        for (position, (part, requires)) in parts.iter().zip(entry_guards).enumerate() {
            let at = Offsets::after(&graph, code.guards.len(), code.templates.len());
            graph.include(self.swarms[position].name(), &part.graph, requires, at);
            code.include(position, part.code.clone(), at);
            agents.extend(&part.agents);
            step_tools.extend(&part.step_tools);
        }

        let typed = TypedGraph::new(&graph, agents.clone(), step_tools.clone());
        check::graph(&typed, &self.flows, &resolved)?;
        check::expressions(&typed, &self.flows, &resolved, TypeInfo::of::<C>())?;
        if let Some(fault) = code.fault(&graph) {
            return Err(BuildError::new(BuildErrorKind::Schema, fault));
        }
        check::skipped_fields(&typed)?;
        let inherited = parts.iter().flat_map(|part| &part.needs).copied();
        let needs = check::unmet_needs(&typed, inherited, &self.provided)?;
        let contexts = self.swarms.iter().filter_map(|swarm| swarm.context);
        check::forgery(&typed, TypeInfo::of::<C>(), contexts, &self.provided)?;

        let mut environment = self.environment.clone();
        let compiled = self.agents.iter().filter_map(AnyAgent::compiled).map(|(_, expose)| expose);
        for expose in compiled.chain(self.tools.iter().map(|tool| tool.expose)) {
            expose(&mut environment);
        }
        self.swarms.iter().for_each(|swarm| (swarm.expose)(&mut environment));
        let [agents, step_tools] =
            [agents, step_tools].map(|items| items.into_iter().map(ItemTypes::signature).collect());
        Ok(Assembled { graph, code, environment, agents, step_tools, needs })
    }

    /// The names that tools and `#[agent]` functions bring, which generated ones must avoid.
    fn fixed_tool_names(&self) -> ToolNames {
        let mut names = HashSet::from([FINAL_ANSWER_TOOL.to_owned()]);
        names.extend(self.tools.iter().map(|tool| tool.name().to_owned()));
        for (agent, _) in self.agents.iter().filter_map(AnyAgent::compiled) {
            names.insert(agent.handoff_name.to_string());
            names.extend(agent.tools.iter().map(|tool| tool.name.to_string()));
        }
        ToolNames(names)
    }

    fn finish_flows(
        &self,
        resolved: &[ResolvedFlow],
        tool_names: &mut ToolNames,
        code: &mut Code,
    ) -> Result<Vec<Flow>, BuildError> {
        let finish = |(flow, resolved): (&FlowSource, &ResolvedFlow)| Flow {
            name: flow.name.clone().into(),
            aliases: Vec::new().into(),
            tool_name: tool_names.claim("", &flow.name).into(),
            description: "".into(),
            steps: resolved.steps.clone().into(),
            repeat: resolved.rounds.map(|rounds| Repeat { rounds, until: None }),
            yields: resolved.yields,
            untrusted: false,
        };
        let mut flows: Vec<_> = self.flows.iter().zip(resolved).map(finish).collect();
        let compile =
            |flow: &ResolvedFlow| flow.expressions.iter().map(|it| it.compile()).collect();
        code.expressions = resolved.iter().map(compile).collect();
        let by_name = self.flows_by_name();
        let find =
            |name: &str, method: &str| by_name.find(name).map_err(|error| error.about(method));
        for (name, alias) in &self.flow_aliases {
            flows[find(name, "`flow_alias`")?].aliases.to_mut().push(alias.clone().into());
        }
        for name in &self.untrusted_flows {
            flows[find(name, "`untrusted_flow`")?].untrusted = true;
        }
        for (name, condition) in &self.untils {
            let flow = &mut flows[find(name, "`until`")?];
            let Some(repeat) = &mut flow.repeat else {
                let error = BuildError::new(BuildErrorKind::Wiring, "`until` needs a `repeat`");
                let help = "end the flow with the most rounds that it may take, as in `repeat 3`";
                return Err(error.in_flow(&flow.name, "").with_help(help));
            };
            repeat.until = Some(wiring::guard(condition, code));
        }
        Ok(flows)
    }
}

/// Whether anything but a flow refers to an agent.
fn has_routes(graph: &Graph) -> bool {
    graph.start.or(graph.escalate).is_some()
        || graph.default_then != Then::User
        || graph.members.iter().any(Member::has_routes)
}

/// Of `count` agents or tools, finds those that steps use and numbers them from zero. Rewrites the
/// steps, and returns the old index of each one that is kept.
fn renumber(
    flows: &mut [ResolvedFlow],
    count: usize,
    index_in: fn(&mut Callee) -> Option<&mut usize>,
) -> Vec<usize> {
    let steps = flows.iter_mut().flat_map(|flow| &mut flow.steps);
    let indices: Vec<_> = steps.filter_map(|step| index_in(&mut step.callee)).collect();
    let mut is_used = vec![false; count];
    indices.iter().for_each(|index| is_used[**index] = true);
    let used: Vec<_> = (0..count).filter(|index| is_used[*index]).collect();
    for index in indices {
        *index = used.partition_point(|other| other < index);
    }
    used
}

//! Looks a builder's names up, and so turns its notes into a graph and the code for it.

use std::collections::HashSet;

use super::notation::{self, Parsed};
use super::plan::FlowSource;
use super::tool_names::ToolNames;
use super::types::Typed;
use super::{AnyAgent, BuildError, BuildErrorKind, SwarmBuilder, check, wiring};
use crate::__private::TypeInfo;
use crate::graph::{Callee, FINAL_ANSWER_TOOL, Flow, Graph, Member, Repeat, Then};
use crate::tools::{Code, Context, Environment};

impl<C: Context> SwarmBuilder<C> {
    pub(super) fn assemble(&self) -> Result<(Graph, Code, Environment), BuildError> {
        self.check_names()?;
        let mut tool_names = self.fixed_tool_names();
        let tools = self.tool_directory();
        let agents = self.agents.iter().map(|agent| agent.prepare(&tools, &mut tool_names));
        let mut agents = agents.collect::<Result<Vec<_>, _>>()?;
        let mut parsed = self.parse_flows()?;

        let mut code = Code::default();
        let mut graph = self.wire(&agents, &mut code)?;
        let used = renumber(&mut parsed, self.tools.len(), |callee| match callee {
            Callee::Tool(index) => Some(index),
            _ => None,
        });
        let step_tools: Vec<_> = used.iter().map(|index| &self.tools[*index]).collect();
        // Flows choose from a list of agents, as they do from the tools, and may leave some out.
        if !parsed.is_empty() && !converses(&graph) {
            let used = renumber(&mut parsed, agents.len(), |callee| match callee {
                Callee::Agent(index) => Some(index),
                _ => None,
            });
            graph.members = used.iter().map(|index| graph.members[*index].clone()).collect();
            agents = used.iter().map(|index| agents[*index].clone()).collect();
        }
        graph.flows = self.finish_flows(&parsed, &mut tool_names, &mut code)?.into();
        graph.step_tools = step_tools.iter().map(|tool| tool.tool.clone()).collect();
        code.agents = agents.iter().map(|agent| agent.code.clone()).collect();
        code.step_tools = step_tools.iter().map(|tool| tool.code.clone()).collect();

        let typed = Typed {
            graph: &graph,
            agents: agents.iter().map(|agent| &agent.signature).collect(),
            step_tools: step_tools.iter().map(|tool| &tool.signature).collect(),
        };
        check::graph(&typed, &self.flows, &parsed)?;
        check::dependencies(&typed, &self.provided)?;
        check::forgery(&typed, TypeInfo::of::<C>(), &self.provided)?;

        let mut environment = self.environment.clone();
        let compiled = self.agents.iter().filter_map(AnyAgent::compiled).map(|(_, expose)| expose);
        for expose in compiled.chain(self.tools.iter().map(|tool| tool.expose)) {
            expose(&mut environment);
        }
        Ok((graph, code, environment))
    }

    /// The tool names that are not the builder's to choose.
    fn fixed_tool_names(&self) -> ToolNames {
        let mut names = HashSet::from([FINAL_ANSWER_TOOL.to_owned()]);
        names.extend(self.tools.iter().map(|tool| tool.name().to_owned()));
        for (agent, _) in self.agents.iter().filter_map(AnyAgent::compiled) {
            names.insert(agent.handoff_name.to_string());
            names.extend(agent.tools.iter().map(|tool| tool.name.to_string()));
        }
        ToolNames(names)
    }

    fn parse_flows(&self) -> Result<Vec<Parsed>, BuildError> {
        let steps = self.step_directory();
        let parse = |flow: &FlowSource| {
            notation::parse(&flow.text, &steps).map_err(|error| flow.blame(error))
        };
        self.flows.iter().map(parse).collect()
    }

    fn finish_flows(
        &self,
        parsed: &[Parsed],
        tool_names: &mut ToolNames,
        code: &mut Code,
    ) -> Result<Vec<Flow>, BuildError> {
        let finish = |(flow, parsed): (&FlowSource, &Parsed)| Flow {
            name: flow.name.clone().into(),
            tool_name: tool_names.claim("", &flow.name).into(),
            description: "".into(),
            steps: parsed.steps.clone().into(),
            repeat: parsed.rounds.map(|rounds| Repeat { rounds, until: None }),
            yields: parsed.yields,
        };
        let mut flows: Vec<_> = self.flows.iter().zip(parsed).map(finish).collect();
        let directory = self.flow_directory();
        for (name, condition) in &self.untils {
            let flow = &mut flows[directory.find(name).map_err(|error| error.about("`until`"))?];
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
fn converses(graph: &Graph) -> bool {
    let has_edges = |member: &Member| {
        !member.handoffs.is_empty() || !member.redirects.is_empty() || member.then.is_some()
    };
    graph.start.or(graph.escalate).is_some()
        || graph.default_then != Then::User
        || graph.members.iter().any(has_edges)
}

/// Closes the gaps among those of `count` indices that steps use, and gives the old ones in order.
fn renumber(
    flows: &mut [Parsed],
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

//! Looks a builder's names up, and so turns its notes into a graph and the code for it.

use std::collections::HashSet;
use std::sync::Arc;

use super::agent::Ready;
use super::names::{Directory, ToolNames};
use super::notation::{self, Parsed};
use super::route::{Check, Edge, Rule};
use super::types::Typed;
use super::{AnyAgent, AnyTool, BuildError, BuildErrorKind, SwarmBuilder, check};
use crate::__private::TypeInfo;
use crate::graph::{
    Callee, FINAL_ANSWER_TOOL, Flow, Graph, Guard, Handoff, Member, Redirect, Repeat, Target, Then,
    USER_STEP, When,
};
use crate::tools::{Code, Context, Environment};

const THEN_WORDS: [(&str, Then); 5] = [
    ("user", Then::User),
    ("end", Then::End),
    ("stay", Then::Stay),
    ("back", Then::Back),
    ("auto", Then::Auto),
];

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
        let step_tools = keep_used(&self.tools, &mut parsed, |callee| match callee {
            Callee::Tool(index) => Some(index),
            _ => None,
        });
        // Flows choose from a list of agents, as they do from the tools, and may leave some out.
        if !parsed.is_empty() && !converses(&graph) {
            let members = graph.members.iter().cloned().zip(agents).collect::<Vec<_>>();
            let used = keep_used(&members, &mut parsed, |callee| match callee {
                Callee::Agent(index) => Some(index),
                _ => None,
            });
            let members: Vec<_>;
            (members, agents) = used.into_iter().cloned().unzip();
            graph.members = members.into();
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

    pub(super) fn tool_directory(&self) -> Directory<&AnyTool<C>> {
        Directory::new("a tool of this swarm", self.tools.iter().map(|tool| (tool.name(), tool)))
    }

    pub(super) fn flow_directory(&self) -> Directory<usize> {
        Directory::new("a flow of this swarm", self.flows.iter().map(|(name, _)| &**name).zip(0..))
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
        agents.chain(self.flows.iter().map(|(name, _)| &**name).zip((0..).map(Callee::Flow)))
    }

    fn check_names(&self) -> Result<(), BuildError> {
        check::names("tools", self.tools.iter().map(|tool| ("a tool", tool.name())))?;
        let what = |callee| if matches!(callee, Callee::Flow(_)) { "a flow" } else { "an agent" };
        check::names("agents or flows", self.targets().map(|(name, callee)| (what(callee), name)))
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
        let parse = |(name, text): &(String, String)| {
            notation::parse(text, &steps).map_err(|error| error.in_flow(name, text))
        };
        self.flows.iter().map(parse).collect()
    }

    /// The graph without its flows.
    fn wire(&self, ready: &[Arc<Ready>], code: &mut Code) -> Result<Graph, BuildError> {
        let mut wiring =
            Wiring { agents: self.agent_directory(), targets: self.target_directory(), code };
        let member = |ready: &Arc<Ready>| Member {
            agent: ready.agent.clone(),
            handoffs: Vec::new().into(),
            redirects: Vec::new().into(),
            then: None,
            requires: None,
        };
        let mut members: Vec<_> = ready.iter().map(member).collect();
        for (about, rule) in &self.rules {
            let member = &mut members[wiring.agents.find(about)?];
            let place = format!("the edges from `{}`", member.agent.key.name);
            wiring.apply(rule, member).map_err(|error| error.about(&place))?;
        }
        let setting = |name: &Option<String>, place| {
            let found = name.as_deref().map(|name| wiring.agents.find(name));
            found.transpose().map_err(|error| error.about(place))
        };
        Ok(Graph {
            name: self.name.clone().into(),
            description: self.description.clone().into(),
            members: members.into(),
            flows: Vec::new().into(),
            step_tools: Vec::new().into(),
            start: setting(&self.start, "`start`")?,
            escalate: setting(&self.escalate, "`escalate`")?,
            default_then: wiring
                .then(&self.default_then)
                .map_err(|it| it.about("`default_then`"))?,
        })
    }

    fn finish_flows(
        &self,
        parsed: &[Parsed],
        tool_names: &mut ToolNames,
        code: &mut Code,
    ) -> Result<Vec<Flow>, BuildError> {
        let finish = |((name, _), parsed): (&(String, String), &Parsed)| Flow {
            name: name.clone().into(),
            tool_name: tool_names.claim("", name).into(),
            description: "".into(),
            steps: parsed.steps.clone().into(),
            repeat: parsed.rounds.map(|rounds| Repeat { rounds, until: None }),
            yields: parsed.yields,
        };
        let mut flows: Vec<_> = self.flows.iter().zip(parsed).map(finish).collect();
        let directory = self.flow_directory();
        for (name, check) in &self.untils {
            let flow = &mut flows[directory.find(name).map_err(|error| error.about("`until`"))?];
            let Some(repeat) = &mut flow.repeat else {
                let error = BuildError::new(BuildErrorKind::Wiring, "`until` needs a `repeat`");
                let help = "end the flow with the most rounds that it may take, as in `repeat 3`";
                return Err(error.in_flow(&flow.name, "").with_help(help));
            };
            repeat.until = Some(guard(check, code));
        }
        Ok(flows)
    }
}

struct Wiring<'c> {
    agents: Directory<usize>,
    targets: Directory<Callee>,
    code: &'c mut Code,
}

impl Wiring<'_> {
    fn apply(&mut self, rule: &Rule, member: &mut Member) -> Result<(), BuildError> {
        match rule {
            Rule::Handoff(edge) => {
                let handoff = self.handoff(edge)?;
                let is_same = |other: &&mut Handoff| match (other.to, handoff.to) {
                    (Target::Flow(left, _), Target::Flow(right, _)) => left == right,
                    (left, right) => left == right,
                };
                match member.handoffs.to_mut().iter_mut().find(is_same) {
                    Some(earlier) => *earlier = handoff,
                    None => member.handoffs.to_mut().push(handoff),
                }
            }
            Rule::Redirect(to, check) => {
                let guard = Some(guard(check, self.code));
                member.redirects.to_mut().push(Redirect { to: self.agents.find(to)?, guard });
            }
            Rule::Then(next) => member.then = Some(self.then(next)?),
            Rule::Requires(check) => {
                let earlier = member.requires.as_ref();
                let both =
                    earlier.map(|it| check.after(&it.source, self.code.guards[it.id].clone()));
                member.requires = Some(guard(both.as_ref().unwrap_or(check), self.code));
            }
        }
        Ok(())
    }

    fn handoff(&mut self, edge: &Edge) -> Result<Handoff, BuildError> {
        let to = match (self.targets.find(&edge.to)?, edge.carry) {
            (Callee::Flow(index), carry) => Target::Flow(index, carry.unwrap_or_default()),
            (Callee::Agent(index), None) => Target::Agent(index),
            _ => {
                let message = format!("`carry` is for nested chats, and `{}` is no flow", edge.to);
                return Err(BuildError::new(BuildErrorKind::Wiring, message));
            }
        };
        let when = edge.when.clone().map(|text| When { text: text.into(), template: None });
        Ok(Handoff { to, when, guard: edge.guard.as_ref().map(|check| guard(check, self.code)) })
    }

    fn then(&self, next: &str) -> Result<Then, BuildError> {
        let word = THEN_WORDS.iter().find(|(word, _)| next.trim().eq_ignore_ascii_case(word));
        match word {
            Some((_, then)) if self.agents.find_exactly(next).is_none() => Ok(*then),
            _ => self.agents.find(next).map(Then::Agent),
        }
    }
}

fn guard(check: &Check, code: &mut Code) -> Guard {
    code.guards.push(check.condition.clone());
    Guard { id: code.guards.len() - 1, source: check.label.clone().into() }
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

/// The items that are steps, in their own order. Renumbers the steps to match.
fn keep_used<'i, T>(
    items: &'i [T],
    flows: &mut [Parsed],
    index_in: fn(&mut Callee) -> Option<&mut usize>,
) -> Vec<&'i T> {
    let steps = flows.iter_mut().flat_map(|flow| &mut flow.steps);
    let indices: Vec<_> = steps.filter_map(|step| index_in(&mut step.callee)).collect();
    let mut used: Vec<usize> = indices.iter().map(|index| **index).collect();
    used.sort_unstable();
    used.dedup();
    for index in indices {
        *index = used.partition_point(|other| other < index);
    }
    used.into_iter().map(|index| &items[index]).collect()
}

//! A swarm's graph joined to its code, with the facts that the engine derives from them once.

use std::collections::HashMap;
use std::sync::Arc;

use super::aliases::Aliases;
use super::{Segment, StepPath};
use crate::graph::{Callee, FINAL_ANSWER_TOOL, Graph, Target, Tool};
use crate::history::CallKind;
use crate::tools::{Arguments, Code, Parameters, ToolCode};

/// The note of a handoff asks only for the question, as the receiver reads the history anyway. If
/// it asks what is settled, a small model invents an answer, which the receiver trusts over its
/// tools.
const HANDOFF_NOTE: &str = "The question that the user asked.";
const FLOW_NOTE: &str = "For the receiver: why, what is settled and what is still open.";

pub(crate) struct Program {
    pub graph: Graph,
    pub code: Code,
    pub agents: Vec<AgentFacts>,
    pub flows: Vec<FlowFacts>,
    /// For each agent, whether a manager may pick it with no `->` edge to it.
    open_to_manager: Vec<bool>,
    agents_by_name: HashMap<String, usize>,
    pub(super) aliases: Aliases,
}

pub(crate) struct AgentFacts {
    pub path: StepPath,
    /// The parameters of a handoff to it: its payload and the note.
    pub handoff: Parameters,
    /// Its payload when it is entered without one.
    pub default_payload: Arguments,
}

pub(crate) struct FlowFacts {
    pub parameters: Parameters,
    /// The parameters of a call to it: its own and the note.
    pub nested_chat: Parameters,
    /// Its declaration as text. A saved run fits only a flow that still reads the same.
    pub(super) shape: Arc<str>,
    /// For each step, whether it can write the context.
    pub(super) writers: Vec<bool>,
}

/// Something that an agent may call, by its index in that agent's lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Offer {
    Tool(usize),
    Handoff(usize),
    FinalAnswer,
}

/// A tool of an agent, or one that is a step of a flow.
#[derive(Clone, Copy)]
pub(crate) enum ToolId {
    OfAgent { agent: usize, index: usize },
    Step(usize),
}

impl Program {
    pub(crate) fn new(graph: Graph, code: Code) -> Self {
        let names = || graph.members.iter().map(|member| member.agent.key.name.clone());
        let agents = names().zip(&code.agents).map(|(name, code)| AgentFacts {
            path: StepPath::root(name),
            handoff: code.parameters.with_note(HANDOFF_NOTE),
            default_payload: code.parameters.decode(Default::default()).unwrap_or_default(),
        });
        let flows = graph.flows.iter().enumerate().map(|(index, flow)| {
            let parameters = match graph.parameter_owner(Callee::Flow(index)) {
                Some(Callee::Agent(agent)) => code.agents[agent].parameters.clone(),
                Some(Callee::Tool(tool)) => code.step_tools[tool].parameters.clone(),
                _ => Parameters::new(Vec::new()),
            };
            FlowFacts {
                nested_chat: parameters.with_note(FLOW_NOTE),
                parameters,
                shape: graph.outline_at(index).to_string().into(),
                writers: flow.steps.iter().map(|step| graph.writes_context(step.callee)).collect(),
            }
        });
        Self {
            agents: agents.collect(),
            flows: flows.collect(),
            open_to_manager: graph.open_to_manager(),
            agents_by_name: names().map(String::from).zip(0..).collect(),
            aliases: Aliases::new(&graph),
            graph,
            code,
        }
    }

    pub(crate) fn agent_named(&self, name: &str) -> Option<usize> {
        self.agents_by_name.get(self.aliases.callee(name).unwrap_or(name)).copied()
    }

    pub(crate) fn flow_named(&self, name: &str) -> Option<usize> {
        self.graph.flow_named(self.aliases.callee(name).unwrap_or(name))
    }

    pub(crate) fn agent_name(&self, agent: usize) -> &str {
        &self.graph.members[agent].agent.key.name
    }

    pub(crate) fn tool(&self, tool: ToolId) -> (&Tool, &ToolCode) {
        match tool {
            ToolId::OfAgent { agent, index } => (
                &self.graph.members[agent].agent.tools[index],
                &self.code.agents[agent].tools[index],
            ),
            ToolId::Step(index) => (&self.graph.step_tools[index], &self.code.step_tools[index]),
        }
    }

    /// All that the agent could ever call. As a step of a flow it ignores its edges.
    pub(super) fn all_offers(&self, agent: usize, is_step: bool) -> impl Iterator<Item = Offer> {
        let member = &self.graph.members[agent];
        let tools = (0..member.agent.tools.len()).map(Offer::Tool);
        let handoffs = (0..if is_step { 0 } else { member.handoffs.len() }).map(Offer::Handoff);
        tools.chain(handoffs).chain(member.agent.output.as_ref().map(|_| Offer::FinalAnswer))
    }

    pub(crate) fn offer_name(&self, agent: usize, offer: Offer) -> &str {
        let member = &self.graph.members[agent];
        match offer {
            Offer::Tool(index) => &member.agent.tools[index].name,
            Offer::Handoff(index) => self.graph.offered_name(&member.handoffs[index]),
            Offer::FinalAnswer => FINAL_ANSWER_TOOL,
        }
    }

    /// What a call of this name is for.
    pub(crate) fn call_kind(&self, agent: usize, is_step: bool, name: &str) -> CallKind {
        self.offer_kind(agent, self.offer_named(agent, is_step, name))
    }

    pub(super) fn offer_named(&self, agent: usize, is_step: bool, name: &str) -> Option<Offer> {
        self.all_offers(agent, is_step).find(|offer| self.offer_name(agent, *offer) == name)
    }

    /// A call of a name that the agent does not have counts as a call of a tool.
    pub(super) fn offer_kind(&self, agent: usize, offer: Option<Offer>) -> CallKind {
        match offer {
            Some(Offer::Tool(_)) | None => CallKind::Tool,
            Some(Offer::Handoff(index)) => match self.graph.members[agent].handoffs[index].to {
                Target::Agent(_) => CallKind::Handoff,
                Target::Flow(..) => CallKind::Flow,
            },
            Some(Offer::FinalAnswer) => CallKind::Answer,
        }
    }

    /// Whether a call of it may overlap with such calls beside it.
    pub(super) fn is_concurrent(&self, agent: usize, offer: Offer) -> bool {
        let member = &self.graph.members[agent];
        match offer {
            Offer::Tool(index) => member.agent.tools[index].concurrent,
            Offer::Handoff(index) => member.handoffs[index].concurrent,
            Offer::FinalAnswer => false,
        }
    }

    /// Whom a manager may pick after this speaker, if that has no `->` edge to any agent.
    pub(super) fn choices_without_edges(&self, speaker: usize) -> impl Iterator<Item = usize> {
        let has_edges = self.graph.members[speaker].has_agent_handoff();
        (0..if has_edges { 0 } else { self.agents.len() })
            .filter(move |&to| self.graph.manager_may_pick(speaker, to, self.open_to_manager[to]))
    }

    pub(super) fn has_output(&self, agent: usize) -> bool {
        self.graph.members[agent].agent.output.is_some()
    }

    /// The tool that the agent or step at this path means by this name.
    pub(crate) fn tool_at(&self, path: &StepPath, name: &str) -> Option<ToolId> {
        match self.callee_at(path)? {
            Callee::Agent(agent) => {
                let tools = &self.graph.members[agent].agent.tools;
                Some(ToolId::OfAgent { agent, index: tools.iter().position(|it| it.name == name)? })
            }
            Callee::Tool(index) => Some(ToolId::Step(index)),
            _ => None,
        }
    }

    /// A tool that the program no longer has is not known to be `read_only`.
    pub(super) fn is_read_only(&self, path: &StepPath, name: &str) -> bool {
        self.tool_at(path, name).is_some_and(|tool| self.tool(tool).0.read_only)
    }

    /// The agent, tool or flow at the end of a path, if this program has it.
    pub(crate) fn callee_at(&self, path: &StepPath) -> Option<Callee> {
        match path.segments() {
            [.., flow, Segment { index: Some(step), .. }] => {
                Some(self.graph.flows[self.flow_named(&flow.name)?].steps.get(*step)?.callee)
            }
            _ => (self.agent_named(path.name()).map(Callee::Agent))
                .or_else(|| self.flow_named(path.name()).map(Callee::Flow)),
        }
    }
}

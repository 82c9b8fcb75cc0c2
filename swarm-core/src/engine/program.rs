//! A swarm's graph joined to its code, with the facts that the engine derives from them once.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Offer, StepPath, ToolId};
use crate::graph::{Callee, FINAL_ANSWER_TOOL, Graph, Target, Tool};
use crate::tools::{Arguments, Code, Parameters, ToolCode};

pub(crate) struct Program {
    pub graph: Graph,
    pub code: Code,
    pub agents: Vec<AgentFacts>,
    pub flows: Vec<FlowFacts>,
    /// Whom the manager may pick after an agent that has no `->` edge to another.
    pub(super) open_to_manager: Vec<usize>,
    agents_by_name: HashMap<String, usize>,
}

pub(crate) struct AgentFacts {
    pub path: StepPath,
    /// Its payload and the note.
    pub handoff: Parameters,
    /// Its payload when it is entered without one.
    pub default_payload: Arguments,
}

pub(crate) struct FlowFacts {
    pub parameters: Parameters,
    /// Its parameters and the note.
    pub nested_chat: Parameters,
    /// Its declaration as text. A saved run fits only a flow that still reads the same.
    pub(super) shape: Arc<str>,
    /// For each step, whether it can write the context.
    pub(super) writers: Vec<bool>,
}

impl Program {
    pub(crate) fn new(graph: Graph, code: Code) -> Self {
        let names = || graph.members.iter().map(|member| member.agent.key.name.clone());
        let agents = names().zip(&code.agents).map(|(name, code)| AgentFacts {
            path: StepPath::root(name),
            handoff: code.parameters.with_note(),
            default_payload: code.parameters.decode(Default::default()).unwrap_or_default(),
        });
        let flows = graph.flows.iter().enumerate().map(|(index, flow)| {
            let parameters = parameters(&graph, &code, Callee::Flow(index));
            let parameters = parameters.cloned().unwrap_or_else(|| Parameters::new(Vec::new()));
            FlowFacts {
                nested_chat: parameters.with_note(),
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
            graph,
            code,
        }
    }

    pub(crate) fn agent_named(&self, name: &str) -> Option<usize> {
        self.agents_by_name.get(name).copied()
    }

    pub(crate) fn flow_named(&self, name: &str) -> Option<usize> {
        self.graph.flows.iter().position(|flow| flow.name == name)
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

    pub(crate) fn offer_name(&self, agent: usize, offer: Offer) -> &str {
        let member = &self.graph.members[agent];
        match offer {
            Offer::Tool(index) => &member.agent.tools[index].name,
            Offer::Handoff(index) => match member.handoffs[index].to {
                Target::Agent(to) => &self.graph.members[to].agent.handoff_name,
                Target::Flow(to, _) => &self.graph.flows[to].tool_name,
            },
            Offer::FinalAnswer => FINAL_ANSWER_TOOL,
        }
    }

    pub(super) fn takes_inputs(&self, callee: Callee) -> bool {
        self.graph.parameter_owner(callee).is_some()
    }
}

/// The code that decodes the callee's parameters, if it has any.
fn parameters<'c>(graph: &Graph, code: &'c Code, callee: Callee) -> Option<&'c Parameters> {
    match graph.parameter_owner(callee)? {
        Callee::Agent(index) => Some(&code.agents[index].parameters),
        Callee::Tool(index) => Some(&code.step_tools[index].parameters),
        Callee::Flow(_) | Callee::User => None,
    }
}

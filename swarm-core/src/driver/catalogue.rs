//! What stays the same between an agent's requests, kept so that it is encoded once.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use crate::engine::{Offer, Program};
use crate::graph::{Callee, Handoff, Step, Target};
use crate::models::{Constant, ToolKind, ToolSpec};
use crate::tools::{Parameters, Scope};

const FINAL_ANSWER: &str = "Gives your final answer. Call it once your work is done.";

pub(super) struct Catalogue(Vec<Entry>);

struct Entry {
    /// The agent's tools, then its handoffs, then its final answer.
    specs: Vec<Arc<ToolSpec>>,
    instructions: OnceLock<Constant>,
}

impl Catalogue {
    pub fn new(program: &Program) -> Self {
        let entry = |agent| Entry { specs: specs(program, agent), instructions: OnceLock::new() };
        Self((0..program.agents.len()).map(entry).collect())
    }

    pub fn of(&self, agent: usize) -> &[Arc<ToolSpec>] {
        &self.0[agent].specs
    }

    /// The first constant that the agent gave as its instructions. Text that is made at run time
    /// is not kept, since it may quote a conversation.
    pub fn constant(&self, agent: usize, text: &'static str) -> &Constant {
        self.0[agent].instructions.get_or_init(|| Constant::new(text))
    }

    /// Describes the offers, with each `when` filled in from the context.
    pub fn offered(
        &self,
        program: &Program,
        agent: usize,
        offers: &[Offer],
        scope: Scope<'_>,
    ) -> Cow<'_, [Arc<ToolSpec>]> {
        let (all, member) = (self.of(agent), &program.graph.members[agent]);
        let template = |edge: &Handoff| edge.when.as_ref()?.template;
        if offers.len() == all.len() && member.handoffs.iter().all(|it| template(it).is_none()) {
            return all.into();
        }
        let describe = |offer: &Offer| match *offer {
            Offer::Tool(index) => Arc::clone(&all[index]),
            Offer::FinalAnswer => Arc::clone(&all[all.len() - 1]),
            Offer::Handoff(index) => {
                let spec = &all[member.agent.tools.len() + index];
                let Some(template) = template(&member.handoffs[index]) else {
                    return Arc::clone(spec);
                };
                let description = program.code.templates[template](scope);
                let parameters = Arc::clone(spec.parameters());
                Arc::new(ToolSpec::new(spec.kind(), spec.name(), description, parameters))
            }
        };
        offers.iter().map(describe).collect()
    }
}

fn specs(program: &Program, agent: usize) -> Vec<Arc<ToolSpec>> {
    let (member, code) = (&program.graph.members[agent], &program.code.agents[agent]);
    let spec = |kind, offer, description: &str, parameters: &Parameters| {
        let name = program.offer_name(agent, offer);
        Arc::new(ToolSpec::new(kind, name, description, Arc::clone(parameters.schema())))
    };
    let tools = member.agent.tools.iter().enumerate().map(|(at, tool)| {
        spec(ToolKind::Tool, Offer::Tool(at), &tool.description, &code.tools[at].parameters)
    });
    let handoffs = member.handoffs.iter().enumerate().map(|(at, edge)| {
        let (kind, parameters) = match edge.to {
            Target::Agent(to) => (ToolKind::Handoff, &program.agents[to].handoff),
            Target::Flow(to, _) => (ToolKind::Flow, &program.flows[to].nested_chat),
        };
        spec(kind, Offer::Handoff(at), &describe(program, edge), parameters)
    });
    let final_answer = (code.output.iter())
        .map(|output| spec(ToolKind::FinalAnswer, Offer::FinalAnswer, FINAL_ANSWER, output));
    tools.chain(handoffs).chain(final_answer).collect()
}

/// An edge's `when`, or else its target's description. A flow without one borrows its steps'.
fn describe(program: &Program, edge: &Handoff) -> String {
    let graph = &program.graph;
    let of_agent = |agent: usize| graph.members[agent].agent.description.to_string();
    match (&edge.when, edge.to) {
        (Some(when), _) => when.text.to_string(),
        (None, Target::Agent(to)) => of_agent(to),
        (None, Target::Flow(to, _)) => {
            match (&*graph.flows[to].description, &*graph.flows[to].steps) {
                ("", [Step { callee: Callee::Agent(only), .. }]) => of_agent(*only),
                ("", _) => {
                    format!("Runs these steps and returns the result: {}", graph.outline_at(to))
                }
                (description, _) => description.to_owned(),
            }
        }
    }
}

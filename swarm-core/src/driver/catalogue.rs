//! An agent's instructions and tools as its model reads them. What stays the same between
//! requests is kept, so that it is encoded once.
//!
//! `docs/reference/prompts.md` has the measurements behind each wording.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use crate::engine::{Offer, Program};
use crate::graph::{Callee, Handoff, Step, Target};
use crate::models::{Constant, Request, ToolKind, ToolSpec};
use crate::tools::{Parameters, Scope};

/// Stands between paragraphs.
const GAP: &str = "\n\n";

const FINAL_ANSWER: &str = "Gives your final answer. Call it once your work is done.";

/// Follows the instructions of an agent that is offered a handoff. Without it, a small model
/// apologises for what it cannot do, or makes the answer up.
const TEAMWORK: &str = "Some of your functions hand the conversation to a colleague. Based on the \
                        user's request, make the function call that achieves its purpose, without \
                        asking or announcing it.";

pub(super) struct Catalogue(Vec<Entry>);

struct Entry {
    /// The agent's tools, then its handoffs, then its final answer.
    specs: Vec<Arc<ToolSpec>>,
    /// Its constant instructions, for requests without a handoff and with one.
    instructions: [OnceLock<Kept>; 2],
}

struct Kept {
    own: &'static str,
    whole: Constant,
}

impl Catalogue {
    pub fn new(program: &Program) -> Self {
        let entry =
            |agent| Entry { specs: specs(program, agent), instructions: Default::default() };
        Self((0..program.agents.len()).map(entry).collect())
    }

    pub fn of(&self, agent: usize) -> &[Arc<ToolSpec>] {
        &self.0[agent].specs
    }

    /// Sets the request's instructions: the swarm's `shared` ones, the agent's `own`, the briefing
    /// that the request holds, and what handoffs are for if its tools include one.
    ///
    /// The first constant that an agent gives is kept. Text that is made at run time is not, since
    /// it may quote a conversation.
    pub fn instruct<'r>(
        &'r self,
        request: &mut Request<'r>,
        agent: usize,
        shared: &str,
        own: Cow<'static, str>,
    ) {
        let hands_off = request.tools.iter().any(|tool| tool.kind() == ToolKind::Handoff);
        let teamwork = if hands_off { TEAMWORK } else { "" };
        if let (Cow::Borrowed(own), "", "") = (&own, shared, &*request.instructions) {
            let keep = || Kept { own, whole: Constant::new(paragraphs(&[own, teamwork])) };
            let kept = self.0[agent].instructions[usize::from(hands_off)].get_or_init(keep);
            if std::ptr::eq(kept.own, *own) {
                request.instructions = Cow::Borrowed(&kept.whole.text);
                request.constant = Some(&kept.whole);
                return;
            }
        }
        if let Cow::Owned(own) = &own {
            request.stable_length = stable_length(shared, own);
        }
        request.instructions = match [shared, &own, &request.instructions, teamwork] {
            ["", _, "", ""] => own,
            parts => paragraphs(&parts).into(),
        };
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
                let when = program.code.templates[template](scope);
                let description = describe(program, agent, &member.handoffs[index], Some(&when));
                let parameters = Arc::clone(spec.parameters());
                Arc::new(ToolSpec::new(spec.kind(), spec.name(), description, parameters))
            }
        };
        offers.iter().map(describe).collect()
    }
}

/// Where the last paragraph of `own` will start. Text that is made at run time usually gives the
/// facts of its conversation there, after a policy that all conversations share.
fn stable_length(shared: &str, own: &str) -> usize {
    let start = if shared.is_empty() { 0 } else { shared.len() + GAP.len() };
    start + own.trim_end().rfind(GAP).map_or(0, |at| at + GAP.len())
}

fn paragraphs(parts: &[&str]) -> String {
    let mut text = String::with_capacity(parts.iter().map(|part| part.len() + GAP.len()).sum());
    for part in parts.iter().filter(|part| !part.is_empty()) {
        text.extend([if text.is_empty() { "" } else { GAP }, part]);
    }
    text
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
        let when = edge.when.as_ref().map(|when| &*when.text);
        spec(kind, Offer::Handoff(at), &describe(program, agent, edge, when), parameters)
    });
    let final_answer = (code.output.iter())
        .map(|output| spec(ToolKind::FinalAnswer, Offer::FinalAnswer, FINAL_ANSWER, output));
    tools.chain(handoffs).chain(final_answer).collect()
}

/// An edge's `when`, or else its target's description. A flow without one borrows its steps'.
fn describe(program: &Program, from: usize, edge: &Handoff, when: Option<&str>) -> String {
    let graph = &program.graph;
    let of_agent = |agent: usize| graph.members[agent].agent.description.to_string();
    match (when, edge.to) {
        (Some(when), Target::Agent(to)) => {
            format!("Call this to hand over to {} when {when}", graph.introduce(from, to).0)
        }
        (None, Target::Agent(to)) => {
            let (name, topic) = graph.introduce(from, to);
            format!("Call this for any request that {name} handles: {topic}")
        }
        (Some(when), Target::Flow(..)) => when.to_owned(),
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

//! A declaration with its names resolved. It mirrors `swarm_core::Graph`, and keeps the tokens.

use std::ops::Range;

use proc_macro2::{Ident, TokenStream};
use syn::{Attribute, Expr, Path};

use super::syntax::{Branch, Header, Prefix, short_name};
use crate::source::name;

/// Agents are numbered by their position in `members`. The numbers after those stand for the start
/// agents of the subswarms, in order.
pub struct Swarm {
    pub header: Header,
    /// Each statement as text, for the documentation.
    pub source: Vec<String>,
    pub members: Vec<Member>,
    pub flows: Vec<Flow>,
    pub step_tools: Vec<Path>,
    pub subswarms: Vec<Subswarm>,
    /// The flows of subswarms that steps and edges name.
    pub included_flows: Vec<IncludedFlow>,
    pub start: Option<Named<usize>>,
    pub escalate: Option<Named<usize>>,
    pub default_then: Option<Named<Then>>,
    pub untrusted_notices: bool,
    /// Each mention of an agent or a tool outside its first, as the path that it stands for.
    pub mentions: Vec<Path>,
    /// The same for the flows of subswarms, which are values and not types.
    pub flow_mentions: Vec<Path>,
    /// False if a mistake leaves the graph not worth validating.
    pub sound: bool,
    /// False if a rule was left out for a mistake.
    pub all_routes: bool,
}

impl Swarm {
    /// The position of the subswarm that an agent's index stands for, if it is no member's.
    pub fn subswarm_at(&self, agent: usize) -> Option<usize> {
        agent.checked_sub(self.members.len())
    }

    /// What statements call the agent or the subswarm at this index.
    pub fn agent_name(&self, agent: usize) -> &Ident {
        short_name(match self.subswarm_at(agent) {
            Some(position) => &self.subswarms[position].path,
            None => &self.members[agent].path,
        })
    }

    /// The names of the swarm and of the flow in `Billing::audit`.
    pub fn included_name(&self, index: usize) -> (String, String) {
        let flow = &self.included_flows[index];
        (name(short_name(&self.subswarms[flow.subswarm].path)), name(short_name(&flow.path)))
    }
}

/// An entry of `swarms:`.
pub struct Subswarm {
    pub path: Path,
    pub requires: Option<Expr>,
    /// The first word that routes a conversation to it, for which it needs a `start`.
    pub entered: Option<Ident>,
}

/// A flow of a subswarm, as it was first named.
pub struct IncludedFlow {
    pub subswarm: usize,
    pub path: Path,
}

/// A value, and the word that named it.
pub struct Named<T> {
    pub value: T,
    pub token: Ident,
}

pub struct Member {
    pub path: Path,
    pub handoffs: Vec<Handoff>,
    pub redirects: Vec<Redirect>,
    pub then: Option<Named<Then>>,
    pub requires: Option<Expr>,
}

pub struct Handoff {
    pub to: Target,
    pub when: Option<Template>,
    pub for_user: bool,
    pub guard: Option<Expr>,
    pub concurrent: bool,
    pub tokens: TokenStream,
}

/// The text of a `when`.
pub struct Template {
    /// As the model reads it, or as written if it quotes the context.
    pub text: String,
    /// The arguments of `format!`, if it quotes the context.
    pub format: Option<TokenStream>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Agent(usize),
    /// With the name of a variant of `Carry`.
    Flow(usize, &'static str),
    /// One of the included flows, with the name of a variant of `Carry`.
    Included(usize, &'static str),
}

pub struct Redirect {
    pub to: usize,
    pub guard: Option<Expr>,
    pub tokens: TokenStream,
}

#[derive(Clone, Copy)]
pub enum Then {
    Agent(usize),
    /// The name of any other variant.
    Word(&'static str),
}

pub struct Flow {
    pub attributes: Vec<Attribute>,
    pub name: Ident,
    /// The flow as text, for the documentation.
    pub source: String,
    pub steps: Vec<Step>,
    pub repeat: Option<Expr>,
    pub until: Option<Expr>,
    pub yields: Option<usize>,
    pub untrusted: bool,
    /// False if a mistake leaves its steps' inputs unknown.
    pub sound: bool,
}

impl Flow {
    /// The positions of the steps in this stage.
    pub fn stage(&self, stage: usize) -> Range<usize> {
        let start_of = |stage| self.steps.partition_point(|step| step.stage < stage);
        start_of(stage)..start_of(stage + 1)
    }

    /// The steps whose outputs are its result: the `yield` step, or else the last stage.
    pub fn result_steps(&self) -> Vec<usize> {
        let last = self.stage(self.steps.last().map_or(0, |step| step.stage));
        let outputs = last.filter(|position| !self.steps[*position].is_alternative());
        self.yields.map_or_else(|| outputs.collect(), |position| vec![position])
    }
}

pub struct Step {
    pub path: Path,
    pub callee: Callee,
    pub stage: usize,
    pub prefix: Prefix,
    pub inputs: Vec<Input>,
    pub named: bool,
    pub branch: Branch,
}

impl Step {
    /// Whether it runs in place of the step before it.
    pub fn is_alternative(&self) -> bool {
        matches!(self.branch, Branch::Arm(_) | Branch::Fallback)
    }

    /// The name by which later steps know its output. Alternatives share that of the first.
    pub fn output_name(&self) -> Option<String> {
        match self.branch {
            Branch::Always => Some(name(short_name(&self.path))),
            Branch::Match(..) => Some("match".to_owned()),
            Branch::Arm(_) | Branch::Fallback => None,
        }
    }
}

/// An earlier output, or a field of one.
#[derive(Clone)]
pub struct Input {
    /// The position of the step that gives it.
    pub source: usize,
    /// The word that names that step.
    pub token: Ident,
    /// With its leading dot. Empty for a whole output.
    pub field: TokenStream,
}

impl Input {
    pub fn is_field(&self) -> bool {
        !self.field.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Callee {
    Agent(usize),
    Tool(usize),
    Flow(usize),
    /// One of the included flows.
    Included(usize),
    User,
}

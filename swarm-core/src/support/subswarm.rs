//! What `swarm!` implements so that a swarm can stand in the `swarms:` of another.

use super::{Built, Facts, Link, Types};
use crate::graph::validate::{ConstString, each, list, same, text};
use crate::graph::{Callee, Graph, Offsets};

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a swarm",
    label = "name a type that `swarm!` declares"
)]
pub trait SwarmItem: 'static {
    const GRAPH: &'static Graph;
    const SIZE: Offsets;
    /// Its context and its dependencies, as if it were an agent.
    const FACTS: &'static Facts;
    fn build() -> Built;
    fn types() -> Types;
}

/// The parameters, as nested pairs, and the result of the swarm's flow at `INDEX`.
pub trait FlowSignature<const INDEX: usize> {
    type Inputs;
    type Returns;
}

/// Lets private types reach a `FlowSignature`. The parameters keep one flow's `where` clause from
/// being taken for another's, whose types it may mention.
pub trait FlowTypes<Swarm, const INDEX: usize> {
    type Inputs;
    type Returns;
}

impl<Inputs, Returns, Swarm, const INDEX: usize> FlowTypes<Swarm, INDEX> for (Inputs, Returns) {
    type Inputs = Inputs;
    type Returns = Returns;
}

/// The index of a flow that is not there, in a program that will not compile.
const NO_FLOW: usize = usize::MAX / 2;

/// Naming a wrong flow thus causes no second error.
impl<T> FlowSignature<NO_FLOW> for T {
    type Inputs = ();
    type Returns = ();
}

pub const fn flow_index(graph: &Graph, name: &str) -> usize {
    each!(index, flow in list(&graph.flows) => {
        if same(text(&flow.name), name) {
            return index;
        }
    });
    NO_FLOW
}

pub const fn has_flow(graph: &Graph, name: &str) -> bool {
    flow_index(graph, name) != NO_FLOW
}

/// Fails the compilation, at the caller's span, unless the part at `position` has this flow.
#[track_caller]
pub const fn require_flow(link: &Link, position: usize, name: &str) {
    let part = &link.parts[position];
    if !part.facts.sound || has_flow(part.graph, name) {
        return;
    }
    each!(_, member in list(&part.graph.members) => {
        if same(text(&member.agent.key.name), name) {
            let template = "`{}` is an agent of `{}`, and only that swarm's own rules lead to it\n\
                            help: hand off to `{}`, or give that swarm a flow that runs the agent";
            panic!("{}", ConstString::new(template, &[name, part.name, part.name]).as_str());
        }
    });
    let mut flows = ConstString::EMPTY;
    each!(index, flow in list(&part.graph.flows) => {
        if part.graph.swarm_of(Callee::Flow(index)).is_none() {
            flows.write("{}`{}`", &[if index == 0 { "name " } else { " or " }, text(&flow.name)]);
        }
    });
    let help = if flows.as_str().is_empty() { "declare it in that swarm" } else { flows.as_str() };
    let message = ConstString::new("`{}` has no flow `{}`\nhelp: {}", &[part.name, name, help]);
    panic!("{}", message.as_str());
}

impl Built {
    /// Adds the code of each part of `link`.
    pub fn including(mut self, link: &Link, parts: &[fn() -> Self]) -> Self {
        for (position, build) in parts.iter().enumerate() {
            let inner = build();
            self.code.include(position, inner.code, link.at(position));
            self.agents.extend(inner.agents);
            self.step_tools.extend(inner.step_tools);
        }
        self
    }
}

//! What `swarm!` implements so that a swarm can stand in the `swarms:` of another.

use super::{Built, Facts, Linker, Types};
use crate::graph::validate::{ConstString, each, list, same, text};
use crate::graph::{Graph, Offsets};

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

/// The index of a flow that is not there, in a program that will not compile.
const NO_FLOW: usize = usize::MAX / 2;

/// Every type has this signature, so that naming a wrong flow causes no second error.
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

/// Fails the compilation, at the caller's span, unless the swarm at `position` has this flow.
#[track_caller]
pub const fn require_flow(linker: &Linker, position: usize, name: &str) {
    let swarm = &linker.included[position];
    if !swarm.facts.sound || has_flow(swarm.graph, name) {
        return;
    }
    each!(_, member in list(&swarm.graph.members) => {
        if same(text(&member.agent.key.name), name) {
            let template = "`{}` is an agent of `{}`, and only that swarm's own rules lead to it\n\
                            help: hand off to `{}`, or give that swarm a flow that runs the agent";
            panic!("{}", ConstString::new(template, &[name, swarm.name, swarm.name]).as_str());
        }
    });
    let mut flows = ConstString::EMPTY;
    each!(index, flow in swarm.graph.own_flows() => {
        flows.write("{}`{}`", &[if index == 0 { "name " } else { " or " }, text(&flow.name)]);
    });
    let help = if flows.as_str().is_empty() { "declare it in that swarm" } else { flows.as_str() };
    let message = ConstString::new("`{}` has no flow `{}`\nhelp: {}", &[swarm.name, name, help]);
    panic!("{}", message.as_str());
}

impl Built {
    /// Adds the code of each swarm that `linker` includes.
    pub fn including(mut self, linker: &Linker, included: &[fn() -> Self]) -> Self {
        for (position, build) in included.iter().enumerate() {
            let inner = build();
            self.code.include(position, inner.code, linker.at(position));
            self.agents.extend(inner.agents);
            self.step_tools.extend(inner.step_tools);
        }
        self
    }
}

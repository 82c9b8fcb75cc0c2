//! Joins the graphs in `swarms:` to a swarm's own, in constants, so that the validator sees one graph.
//!
//! A constant has no heap, and can borrow only from another constant, so this takes three of them.
//! [`Linker::counts`] sizes the arrays, [`Linker::inner_lists`] fills those that agents and flows
//! point into, and [`Linker::outer_lists`] fills those that the graph points to.

use std::borrow::Cow;
use std::mem::{MaybeUninit, forget, replace};

use super::borrowed::*;
use super::{Facts, NO_AGENT, NO_TOOL};
use crate::graph::validate::{each, list, text};
use crate::graph::{
    Callee, Flow, Graph, Guard, Handoff, Member, NAME_SEPARATOR, Offsets, Redirect, Step, Subswarm,
    Target, Then, Tool,
};

/// An entry of `swarms:`.
pub struct Included {
    pub name: &'static str,
    pub graph: &'static Graph,
    pub size: Offsets,
    pub facts: &'static Facts,
    pub requires: Option<Guard>,
}

/// Stands in for something that is not a swarm, in a program that will not compile.
pub const NO_GRAPH: &Graph = &Graph {
    name: Cow::Borrowed(""),
    description: Cow::Borrowed(""),
    members: Cow::Borrowed(&[]),
    flows: Cow::Borrowed(&[]),
    step_tools: Cow::Borrowed(&[]),
    start: None,
    escalate: None,
    default_then: Then::User,
    swarms: Cow::Borrowed(&[]),
    untrusted_notices: false,
};

/// A swarm and the entries of its `swarms:`.
pub struct Linker {
    /// The size of the swarm's own declaration.
    pub own: Offsets,
    pub included: &'static [Included],
}

/// The lengths of the arrays in [`InnerLists`].
pub struct Counts {
    pub bytes: usize,
    pub handoffs: usize,
    pub redirects: usize,
    pub steps: usize,
}

impl Linker {
    /// Where the included swarm at this position goes. Past the last, it is the size of the whole.
    pub const fn at(&self, position: usize) -> Offsets {
        let mut at = self.own;
        each!(_, swarm in self.included.split_at(position).0 => { at = at.skip(swarm.size) });
        at
    }

    pub const fn size(&self) -> Offsets {
        self.at(self.included.len())
    }

    /// The index of that swarm's start agent in the whole graph.
    pub const fn start(&self, position: usize) -> usize {
        match self.included[position].graph.start {
            Some(start) => self.at(position).members + start,
            None => 0,
        }
    }

    pub const fn counts(&self) -> Counts {
        let mut counts = Counts { bytes: 0, handoffs: 0, redirects: 0, steps: 0 };
        each!(_, Included { name, graph, .. } in self.included => {
            let prefix = name.len() + NAME_SEPARATOR.len();
            each!(_, member in list(&graph.members) => {
                counts.bytes += prefix + text(&member.agent.key.name).len();
                counts.handoffs += list(&member.handoffs).len();
                counts.redirects += list(&member.redirects).len();
            });
            each!(_, flow in list(&graph.flows) => {
                counts.bytes += prefix + text(&flow.name).len();
                counts.steps += list(&flow.steps).len();
            });
            each!(_, swarm in list(&graph.swarms) => { counts.bytes += prefix + text(&swarm.name).len() });
        });
        counts
    }

    pub const fn inner_lists<const B: usize, const H: usize, const R: usize, const S: usize>(
        &self,
    ) -> InnerLists<B, H, R, S> {
        // A `const fn` may not own a value with a destructor once it has borrowed it to change it.
        let mut slot = MaybeUninit::uninit();
        let inner = slot.write(InnerLists::EMPTY);
        each!(position, Included { name, graph, .. } in self.included => {
            let at = self.at(position);
            each!(_, member in list(&graph.members) => {
                inner.add_name(name, text(&member.agent.key.name));
                each!(_, it in list(&member.handoffs) => { at.shift_handoff(inner.handoffs.push(handoff(it))) });
                each!(_, it in list(&member.redirects) => { at.shift_redirect(inner.redirects.push(redirect(it))) });
            });
            each!(_, flow in list(&graph.flows) => {
                inner.add_name(name, text(&flow.name));
                each!(_, it in list(&flow.steps) => { at.shift_step(inner.steps.push(step(it))) });
            });
            each!(_, swarm in list(&graph.swarms) => { inner.add_name(name, text(&swarm.name)) });
        });
        replace(inner, InnerLists::EMPTY)
    }

    /// Takes from `inner` in the order that [`Linker::inner_lists`] filled them.
    pub const fn outer_lists<const M: usize, const F: usize, const T: usize, const S: usize>(
        &'static self,
        own: &'static Graph,
        mut inner: Remaining,
    ) -> OuterLists<M, F, T, S> {
        let mut slot = MaybeUninit::uninit();
        let lists = slot.write(OuterLists::EMPTY);
        each!(_, it in list(&own.members) => {
            lists.members.push(member(it, text(&it.agent.key.name), list(&it.handoffs), list(&it.redirects)));
        });
        each!(_, it in list(&own.flows) => { lists.flows.push(flow(it, text(&it.name), list(&it.steps))); });
        each!(_, it in list(&own.step_tools) => { lists.step_tools.push(tool(it)); });
        each!(position, Included { name: prefix, graph, requires, .. } in self.included => {
            let at = self.at(position);
            each!(_, it in list(&graph.members) => {
                let name = inner.name(prefix, text(&it.agent.key.name));
                let handoffs = take(&mut inner.handoffs, list(&it.handoffs).len());
                let redirects = take(&mut inner.redirects, list(&it.redirects).len());
                at.shift_member(lists.members.push(member(it, name, handoffs, redirects)));
            });
            each!(_, it in list(&graph.flows) => {
                let name = inner.name(prefix, text(&it.name));
                let steps = take(&mut inner.steps, list(&it.steps).len());
                at.shift_flow(lists.flows.push(flow(it, name, steps)));
            });
            each!(_, it in list(&graph.step_tools) => { lists.step_tools.push(tool(it)); });
            lists.swarms.push(at.subswarm(graph, Cow::Borrowed(*prefix), borrow_text(&graph.description), guard(requires)));
            each!(_, it in list(&graph.swarms) => {
                let name = inner.name(prefix, text(&it.name));
                at.shift_subswarm(lists.swarms.push(subswarm(it, name)));
            });
        });
        replace(lists, OuterLists::EMPTY)
    }
}

/// The names, edges and steps of all included swarms.
pub struct InnerLists<const B: usize, const H: usize, const R: usize, const S: usize> {
    bytes: Array<u8, B>,
    handoffs: Array<Handoff, H>,
    redirects: Array<Redirect, R>,
    steps: Array<Step, S>,
}

impl<const B: usize, const H: usize, const R: usize, const S: usize> InnerLists<B, H, R, S> {
    const EMPTY: Self = Self {
        bytes: Array::over([0; B]),
        handoffs: Array::over([const { Handoff::to(Target::Agent(0)) }; H]),
        redirects: Array::over([const { Redirect { to: 0, guard: None } }; R]),
        steps: Array::over([const { Step::new(Callee::User, 0, Cow::Borrowed(&[])) }; S]),
    };

    const fn add_name(&mut self, prefix: &str, name: &str) {
        each!(_, piece in &[prefix, NAME_SEPARATOR, name] => {
            each!(_, byte in piece.as_bytes() => { self.bytes.push(*byte); });
        });
    }

    pub const fn remaining(&'static self) -> Remaining {
        let Ok(names) = str::from_utf8(&self.bytes.items) else { unreachable!() };
        let Self { handoffs, redirects, steps, .. } = self;
        Remaining {
            names,
            handoffs: &handoffs.items,
            redirects: &redirects.items,
            steps: &steps.items,
        }
    }
}

/// What has not yet been taken from the [`InnerLists`].
pub struct Remaining {
    names: &'static str,
    handoffs: &'static [Handoff],
    redirects: &'static [Redirect],
    steps: &'static [Step],
}

impl Remaining {
    const fn name(&mut self, prefix: &str, name: &str) -> &'static str {
        let (name, rest) = self.names.split_at(prefix.len() + NAME_SEPARATOR.len() + name.len());
        self.names = rest;
        name
    }
}

const fn take<T>(items: &mut &'static [T], count: usize) -> &'static [T] {
    let (taken, rest) = items.split_at(count);
    *items = rest;
    taken
}

/// The lists of the whole graph.
pub struct OuterLists<const M: usize, const F: usize, const T: usize, const S: usize> {
    members: Array<Member, M>,
    flows: Array<Flow, F>,
    step_tools: Array<Tool, T>,
    swarms: Array<Subswarm, S>,
}

impl<const M: usize, const F: usize, const T: usize, const S: usize> OuterLists<M, F, T, S> {
    const EMPTY: Self = Self {
        members: Array::over([const { Member::new(NO_AGENT) }; M]),
        flows: Array::over([BLANK_FLOW; F]),
        step_tools: Array::over([NO_TOOL; T]),
        swarms: Array::over(
            [const { Offsets::ZERO.subswarm(NO_GRAPH, NO_TEXT, NO_TEXT, None) }; S],
        ),
    };

    pub const fn graph(&'static self, linker: &Linker, own: &'static Graph) -> Graph {
        let mut untrusted_notices = own.untrusted_notices;
        each!(_, swarm in linker.included => { untrusted_notices |= swarm.graph.untrusted_notices });
        Graph {
            name: borrow_text(&own.name),
            description: borrow_text(&own.description),
            members: Cow::Borrowed(&self.members.items),
            flows: Cow::Borrowed(&self.flows.items),
            step_tools: Cow::Borrowed(&self.step_tools.items),
            swarms: Cow::Borrowed(&self.swarms.items),
            untrusted_notices,
            ..*own
        }
    }
}

const NO_TEXT: Cow<'static, str> = Cow::Borrowed("");

const BLANK_FLOW: Flow = Flow {
    name: NO_TEXT,
    aliases: Cow::Borrowed(&[]),
    tool_name: NO_TEXT,
    description: NO_TEXT,
    steps: Cow::Borrowed(&[]),
    repeat: None,
    yields: None,
    untrusted: false,
};

/// An array that is filled from its start.
struct Array<T, const N: usize> {
    items: [T; N],
    len: usize,
}

impl<T, const N: usize> Array<T, N> {
    const fn over(blanks: [T; N]) -> Self {
        Self { items: blanks, len: 0 }
    }

    const fn push(&mut self, item: T) -> &mut T {
        self.len += 1;
        let slot = &mut self.items[self.len - 1];
        forget(replace(slot, item));
        slot
    }
}

//! Joins the graphs in `swarms:` to a swarm's own, in constants, so that the validator sees one graph.
//!
//! A constant has no heap, and can borrow only from another constant. So [`Link::counts`] sizes the
//! arrays, [`Link::leaves`] fills those that agents and flows point into, and [`Link::lists`] fills
//! those that the graph points to.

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
pub struct Part {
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

pub struct Link {
    /// The size of the swarm's own declaration.
    pub own: Offsets,
    pub parts: &'static [Part],
}

/// The lengths of the arrays in [`Leaves`].
pub struct Counts {
    pub bytes: usize,
    pub handoffs: usize,
    pub redirects: usize,
    pub steps: usize,
}

impl Link {
    /// Where the part at this position goes. Past the last, it is the size of the whole.
    pub const fn at(&self, position: usize) -> Offsets {
        let mut at = self.own;
        each!(_, part in self.parts.split_at(position).0 => { at = at.skip(part.size) });
        at
    }

    pub const fn size(&self) -> Offsets {
        self.at(self.parts.len())
    }

    /// The index of that part's start agent in the whole graph.
    pub const fn start(&self, position: usize) -> usize {
        match self.parts[position].graph.start {
            Some(start) => self.at(position).members + start,
            None => 0,
        }
    }

    pub const fn counts(&self) -> Counts {
        let mut counts = Counts { bytes: 0, handoffs: 0, redirects: 0, steps: 0 };
        each!(_, Part { name, graph, .. } in self.parts => {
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

    pub const fn leaves<const B: usize, const H: usize, const R: usize, const S: usize>(
        &self,
    ) -> Leaves<B, H, R, S> {
        // A `const fn` may not own a value with a destructor once it has borrowed it to change it.
        let mut slot = MaybeUninit::uninit();
        let leaves = slot.write(Leaves::EMPTY);
        each!(position, Part { name, graph, .. } in self.parts => {
            let at = self.at(position);
            each!(_, member in list(&graph.members) => {
                leaves.add_name(name, text(&member.agent.key.name));
                each!(_, it in list(&member.handoffs) => { at.shift_handoff(leaves.handoffs.push(handoff(it))) });
                each!(_, it in list(&member.redirects) => { at.shift_redirect(leaves.redirects.push(redirect(it))) });
            });
            each!(_, flow in list(&graph.flows) => {
                leaves.add_name(name, text(&flow.name));
                each!(_, it in list(&flow.steps) => { at.shift_step(leaves.steps.push(step(it))) });
            });
            each!(_, swarm in list(&graph.swarms) => { leaves.add_name(name, text(&swarm.name)) });
        });
        replace(leaves, Leaves::EMPTY)
    }

    /// Takes from `leaves` in the order that [`Link::leaves`] filled them.
    pub const fn lists<const M: usize, const F: usize, const T: usize, const S: usize>(
        &'static self,
        own: &'static Graph,
        mut leaves: Unread,
    ) -> Joined<M, F, T, S> {
        let mut slot = MaybeUninit::uninit();
        let lists = slot.write(Joined::EMPTY);
        each!(_, it in list(&own.members) => {
            lists.members.push(member(it, text(&it.agent.key.name), list(&it.handoffs), list(&it.redirects)));
        });
        each!(_, it in list(&own.flows) => { lists.flows.push(flow(it, text(&it.name), list(&it.steps))); });
        each!(_, it in list(&own.step_tools) => { lists.step_tools.push(tool(it)); });
        each!(position, Part { name: prefix, graph, requires, .. } in self.parts => {
            let at = self.at(position);
            each!(_, it in list(&graph.members) => {
                let name = leaves.name(prefix, text(&it.agent.key.name));
                let handoffs = take(&mut leaves.handoffs, list(&it.handoffs).len());
                let redirects = take(&mut leaves.redirects, list(&it.redirects).len());
                at.shift_member(lists.members.push(member(it, name, handoffs, redirects)));
            });
            each!(_, it in list(&graph.flows) => {
                let name = leaves.name(prefix, text(&it.name));
                let steps = take(&mut leaves.steps, list(&it.steps).len());
                at.shift_flow(lists.flows.push(flow(it, name, steps)));
            });
            each!(_, it in list(&graph.step_tools) => { lists.step_tools.push(tool(it)); });
            lists.swarms.push(at.subswarm(graph, Cow::Borrowed(*prefix), lend(&graph.description), guard(requires)));
            each!(_, it in list(&graph.swarms) => {
                let name = leaves.name(prefix, text(&it.name));
                at.shift_subswarm(lists.swarms.push(subswarm(it, name)));
            });
        });
        replace(lists, Joined::EMPTY)
    }
}

/// The names, edges and steps of all parts.
pub struct Leaves<const B: usize, const H: usize, const R: usize, const S: usize> {
    bytes: Array<u8, B>,
    handoffs: Array<Handoff, H>,
    redirects: Array<Redirect, R>,
    steps: Array<Step, S>,
}

impl<const B: usize, const H: usize, const R: usize, const S: usize> Leaves<B, H, R, S> {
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

    pub const fn unread(&'static self) -> Unread {
        let Ok(names) = str::from_utf8(&self.bytes.items) else { unreachable!() };
        let Self { handoffs, redirects, steps, .. } = self;
        Unread {
            names,
            handoffs: &handoffs.items,
            redirects: &redirects.items,
            steps: &steps.items,
        }
    }
}

/// What is left of the [`Leaves`].
pub struct Unread {
    names: &'static str,
    handoffs: &'static [Handoff],
    redirects: &'static [Redirect],
    steps: &'static [Step],
}

impl Unread {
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
pub struct Joined<const M: usize, const F: usize, const T: usize, const S: usize> {
    members: Array<Member, M>,
    flows: Array<Flow, F>,
    step_tools: Array<Tool, T>,
    swarms: Array<Subswarm, S>,
}

impl<const M: usize, const F: usize, const T: usize, const S: usize> Joined<M, F, T, S> {
    const EMPTY: Self = Self {
        members: Array::over([NO_MEMBER; M]),
        flows: Array::over([NO_STEPS; F]),
        step_tools: Array::over([NO_TOOL; T]),
        swarms: Array::over(
            [const { Offsets::ZERO.subswarm(NO_GRAPH, NO_TEXT, NO_TEXT, None) }; S],
        ),
    };

    pub const fn graph(&'static self, link: &Link, own: &'static Graph) -> Graph {
        let mut untrusted_notices = own.untrusted_notices;
        each!(_, part in link.parts => { untrusted_notices |= part.graph.untrusted_notices });
        Graph {
            name: lend(&own.name),
            description: lend(&own.description),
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

const NO_MEMBER: Member = Member {
    agent: NO_AGENT,
    handoffs: Cow::Borrowed(&[]),
    redirects: Cow::Borrowed(&[]),
    then: None,
    requires: None,
};

const NO_STEPS: Flow = Flow {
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

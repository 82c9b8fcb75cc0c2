//! Moving a swarm's graph into the lists of a larger one.
//!
//! `swarm!` does this in a constant, in `support/link.rs`, and the builder on the heap. Both leave it
//! to [`Offsets`] which fields are indices.

use super::validate::list;
use super::{
    Callee, Flow, Graph, Guard, Handoff, Member, NAME_SEPARATOR, Redirect, Step, Subswarm, Target,
    Text, Then,
};

/// A position in each list of a graph and of its code. Their lengths are where the next swarm goes.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Offsets {
    pub members: usize,
    pub flows: usize,
    pub step_tools: usize,
    pub swarms: usize,
    pub guards: usize,
    pub templates: usize,
}

impl Offsets {
    pub const ZERO: Self =
        Self { members: 0, flows: 0, step_tools: 0, swarms: 0, guards: 0, templates: 0 };

    /// The ends of a graph's lists. Its code has this many guards and templates.
    pub const fn after(graph: &Graph, guards: usize, templates: usize) -> Self {
        Self {
            members: list(&graph.members).len(),
            flows: list(&graph.flows).len(),
            step_tools: list(&graph.step_tools).len(),
            swarms: list(&graph.swarms).len(),
            guards,
            templates,
        }
    }

    /// Where the next swarm goes, if one of this `size` goes here.
    pub(crate) const fn skip(self, size: Self) -> Self {
        Self {
            members: self.members + size.members,
            flows: self.flows + size.flows,
            step_tools: self.step_tools + size.step_tools,
            swarms: self.swarms + 1 + size.swarms,
            guards: self.guards + size.guards,
            templates: self.templates + size.templates,
        }
    }

    /// The entry for a swarm with this graph that goes here.
    pub(crate) const fn subswarm(
        self,
        graph: &Graph,
        name: Text,
        description: Text,
        requires: Option<Guard>,
    ) -> Subswarm {
        let end = self.skip(Self::after(graph, 0, 0));
        Subswarm {
            name,
            description,
            parent: None,
            members: self.members..end.members,
            flows: self.flows..end.flows,
            step_tools: self.step_tools..end.step_tools,
            start: self.agent(graph.start),
            escalate: self.agent(graph.escalate),
            default_then: self.then(graph.default_then),
            requires,
        }
    }

    /// Leaves its edges as they are.
    pub(crate) const fn shift_member(self, member: &mut Member) {
        if let Some(then) = member.then {
            member.then = Some(self.then(then));
        }
        self.shift_guard(&mut member.requires);
    }

    pub(crate) const fn shift_handoff(self, handoff: &mut Handoff) {
        match &mut handoff.to {
            Target::Agent(index) => *index += self.members,
            Target::Flow(index, _) => *index += self.flows,
        }
        if let Some(when) = &mut handoff.when
            && let Some(template) = &mut when.template
        {
            *template += self.templates;
        }
        self.shift_guard(&mut handoff.guard);
    }

    pub(crate) const fn shift_redirect(self, redirect: &mut Redirect) {
        redirect.to += self.members;
        self.shift_guard(&mut redirect.guard);
    }

    /// Leaves its steps as they are.
    pub(crate) const fn shift_flow(self, flow: &mut Flow) {
        if let Some(repeat) = &mut flow.repeat {
            self.shift_guard(&mut repeat.until);
        }
    }

    pub(crate) const fn shift_step(self, step: &mut Step) {
        match &mut step.callee {
            Callee::Agent(index) => *index += self.members,
            Callee::Tool(index) => *index += self.step_tools,
            Callee::Flow(index) => *index += self.flows,
            Callee::User => {}
        }
    }

    /// Shifts a subswarm of the swarm that goes here.
    pub(crate) const fn shift_subswarm(self, swarm: &mut Subswarm) {
        swarm.parent = Some(match swarm.parent {
            Some(parent) => self.swarms + 1 + parent,
            None => self.swarms,
        });
        let Subswarm { members, flows, step_tools: tools, .. } = swarm;
        *members = self.members + members.start..self.members + members.end;
        *flows = self.flows + flows.start..self.flows + flows.end;
        *tools = self.step_tools + tools.start..self.step_tools + tools.end;
        (swarm.start, swarm.escalate) = (self.agent(swarm.start), self.agent(swarm.escalate));
        swarm.default_then = self.then(swarm.default_then);
        self.shift_guard(&mut swarm.requires);
    }

    const fn shift_guard(self, guard: &mut Option<Guard>) {
        if let Some(guard) = guard {
            guard.id += self.guards;
        }
    }

    const fn agent(self, agent: Option<usize>) -> Option<usize> {
        match agent {
            Some(index) => Some(self.members + index),
            None => None,
        }
    }

    const fn then(self, then: Then) -> Then {
        match then {
            Then::Agent(index) => Then::Agent(self.members + index),
            word => word,
        }
    }
}

impl Graph {
    /// Appends all that `inner` declares, as the subswarm `name`. `at` is the end of each list.
    #[doc(hidden)]
    pub fn include(&mut self, name: &str, inner: &Self, requires: Option<Guard>, at: Offsets) {
        let qualify = |local: &mut Text| *local = format!("{name}{NAME_SEPARATOR}{local}").into();
        for mut member in inner.members.iter().cloned() {
            qualify(&mut member.agent.key.name);
            at.shift_member(&mut member);
            member.handoffs.to_mut().iter_mut().for_each(|it| at.shift_handoff(it));
            member.redirects.to_mut().iter_mut().for_each(|it| at.shift_redirect(it));
            self.members.to_mut().push(member);
        }
        for mut flow in inner.flows.iter().cloned() {
            qualify(&mut flow.name);
            at.shift_flow(&mut flow);
            flow.steps.to_mut().iter_mut().for_each(|it| at.shift_step(it));
            self.flows.to_mut().push(flow);
        }
        self.untrusted_notices |= inner.untrusted_notices;
        self.step_tools.to_mut().extend_from_slice(&inner.step_tools);
        let entry = at.subswarm(inner, name.to_owned().into(), inner.description.clone(), requires);
        self.swarms.to_mut().push(entry);
        for mut swarm in inner.swarms.iter().cloned() {
            qualify(&mut swarm.name);
            at.shift_subswarm(&mut swarm);
            self.swarms.to_mut().push(swarm);
        }
    }
}

//! Every agent can be reached.

use super::read::{agent_name, list, member, required_payload, then};
use super::{Directory, Place, Report};
use crate::graph::{Callee, Graph, Member, Target, Then};

/// A conversation can get to it.
pub(super) const ACTIVE: usize = 1;
/// It is a step of some flow.
const STEP: usize = 2;
/// An `if` or a tool's `Goto` leads to it, so an open `auto` does not offer it.
const GATED: usize = 4;
/// A rule of some other agent leads to it.
const NAMED: usize = 8;
/// Left for the search for loops: it has a way out, or its loop has been reported.
pub(super) const SETTLED: usize = 16;

/// Leaves in `marks` the flags above, for each agent.
pub(super) const fn check(
    graph: &Graph,
    directory: &Directory<'_>,
    marks: &mut [usize],
    stack: &mut [usize],
    report: &mut Report,
) {
    let members = list(&graph.members);
    let mut walk = Walk { graph, directory, marks, stack, pending: 0, opened: false };
    each!(_, flow in list(&graph.flows) => {
        each!(_, step in list(&flow.steps) => {
            if let Callee::Agent(index) = step.callee {
                walk.marks[index] |= STEP;
            }
        });
    });
    each!(_, member in members => { walk.mark_targets(member, NAMED) });
    if let Some(start) = graph.start {
        walk.flood(start);
    }
    if let Some(escalate) = graph.escalate {
        walk.flood(escalate);
    }

    // Blame the head of each lost chain. Whatever remains after that is a ring, or behind a step.
    each!(_, excuses in &[ACTIVE | STEP | NAMED, ACTIVE | STEP] => {
        each!(index, _ in members => {
            if walk.marks[index] & *excuses == 0 {
                report_unreachable(graph, index, report);
                walk.flood(index);
            }
        });
    });
}

const fn report_unreachable(graph: &Graph, index: usize, report: &mut Report) {
    let (name, place) = (agent_name(graph, index), Place::Member(index));
    match graph.start {
        Some(start) => report.add(
            place,
            "no conversation can reach `{}`\n\
             help: add an edge such as `{} -> {};`, or remove it from the agents",
            &[name, agent_name(graph, start), name],
        ),
        None => report.add(
            place,
            "`{}` is not a step of any flow, and the swarm has no start agent\n\
             help: use it in a flow, write `start: {};`, or remove it from the agents",
            &[name, name],
        ),
    }
}

struct Walk<'a> {
    graph: &'a Graph,
    directory: &'a Directory<'a>,
    marks: &'a mut [usize],
    stack: &'a mut [usize],
    pending: usize,
    /// Whether an `auto` with no `->` targets has been reached.
    opened: bool,
}

impl Walk<'_> {
    const fn flood(&mut self, root: usize) {
        self.mark(root, ACTIVE, false);
        while self.pending > 0 {
            self.pending -= 1;
            let speaker = member(self.graph, self.stack[self.pending]);
            self.mark_targets(speaker, ACTIVE);
            if !self.opened && offers_everyone(self.graph, speaker) {
                self.opened = true;
                each!(index, member in list(&self.graph.members) => {
                    let marks = self.marks[index];
                    let withheld = marks & GATED != 0 || marks & (STEP | NAMED) == STEP;
                    if !withheld && required_payload(&member.agent).is_none() {
                        self.mark(index, ACTIVE, false);
                    }
                });
            }
        }
    }

    const fn mark_targets(&mut self, from: &Member, mark: usize) {
        each!(_, handoff in list(&from.handoffs) => {
            if let Target::Agent(to) = handoff.to {
                self.mark(to, mark, handoff.guard.is_some());
            }
        });
        each!(_, redirect in list(&from.redirects) => {
            self.mark(redirect.to, mark, redirect.guard.is_some());
        });
        each!(_, tool in list(&from.agent.tools) => {
            each!(_, key in list(&tool.jumps) => {
                if let Some(to) = self.directory.find(key) {
                    self.mark(to, mark, true);
                }
            });
        });
        if let Then::Agent(to) = then(self.graph, from) {
            self.mark(to, mark, false);
        }
    }

    const fn mark(&mut self, index: usize, mark: usize, gated: bool) {
        if mark == ACTIVE && self.marks[index] & ACTIVE == 0 {
            self.stack[self.pending] = index;
            self.pending += 1;
        }
        self.marks[index] |= mark | if gated { GATED } else { 0 };
    }
}

const fn offers_everyone(graph: &Graph, speaker: &Member) -> bool {
    if !matches!(then(graph, speaker), Then::Auto) {
        return false;
    }
    each!(_, handoff in list(&speaker.handoffs) => {
        if let Target::Agent(_) = handoff.to {
            return false;
        }
    });
    true
}

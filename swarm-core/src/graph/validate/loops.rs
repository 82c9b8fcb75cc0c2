//! Checks that the conversation can get from every agent back to the user.

use super::read::{agent_name, list, member, target_name, unconditional_redirect};
use super::{ConstString, Location, Report};
use crate::graph::{Callee, Graph, Target, Then};

/// The mark that the search for unreachable agents leaves on each agent that it gets to.
const REACHED: usize = 1;
/// The agent has a way out, or its loop has been reported.
const SETTLED: usize = 2;

pub(super) const fn check(
    graph: &Graph,
    marks: &mut [usize],
    work: &mut [usize],
    report: &mut Report,
) {
    let members = list(&graph.members);
    let (queue, work) = work.split_at_mut(members.len());
    let (parents, visits) = work.split_at_mut(members.len());
    let mut search = Search { queue, parents, visits, root: 0, len: 0 };
    each!(root, _ in members => {
        if marks[root] != REACHED {
            continue;
        }
        if let Some(mut on_path) = search.way_out(graph, root, marks) {
            while on_path != root {
                marks[on_path] |= SETTLED;
                on_path = search.parents[on_path];
            }
            marks[root] |= SETTLED;
        } else {
            each!(_, trapped in search.queue.split_at(search.len).0 => { marks[*trapped] |= SETTLED });
            report_loop(graph, root, search.len, report);
        }
    });
}

/// A breadth-first search.
struct Search<'a> {
    queue: &'a mut [usize],
    parents: &'a mut [usize],
    /// For each agent, one more than the last root that got to it.
    visits: &'a mut [usize],
    root: usize,
    len: usize,
}

impl Search<'_> {
    const fn way_out(&mut self, graph: &Graph, root: usize, marks: &[usize]) -> Option<usize> {
        (self.root, self.len) = (root, 0);
        self.visit(root, root);
        let mut head = 0;
        while head < self.len {
            let index = self.queue[head];
            head += 1;
            let from = member(graph, index);
            if marks[index] & SETTLED != 0 || can_stop(graph, index) {
                return Some(index);
            }
            each!(_, redirect in list(&from.redirects) => { self.follow(graph, redirect.to, index) });
            if unconditional_redirect(graph, from).is_some() {
                continue;
            }
            each!(_, handoff in list(&from.handoffs) => {
                if let Target::Agent(to) = handoff.to {
                    self.follow(graph, to, index);
                }
            });
            if let Then::Agent(to) = graph.then_of(index) {
                self.follow(graph, to, index);
            }
        }
        None
    }

    const fn follow(&mut self, graph: &Graph, to: usize, from: usize) {
        if !only_returns(graph, from, to) {
            self.visit(to, from);
        }
    }

    const fn visit(&mut self, index: usize, parent: usize) {
        if self.visits[index] != self.root + 1 {
            self.visits[index] = self.root + 1;
            self.parents[index] = parent;
            self.queue[self.len] = index;
            self.len += 1;
        }
    }
}

/// Whether something other than an edge can take the conversation away from this agent.
const fn can_leave(graph: &Graph, index: usize) -> bool {
    let member = member(graph, index);
    let mut leaves = graph.has_requires(index) || member.agent.output.is_some();
    each!(_, tool in list(&member.agent.tools) => { leaves |= tool.steers });
    leaves
}

const fn can_stop(graph: &Graph, index: usize) -> bool {
    let member = member(graph, index);
    if unconditional_redirect(graph, member).is_some() {
        return graph.has_requires(index);
    }
    !matches!(graph.then_of(index), Then::Agent(_) | Then::Stay) || can_leave(graph, index)
}

/// Whether the agent can only go back to `from`. Handing off to such an agent does not leave a loop.
const fn only_returns(graph: &Graph, from: usize, index: usize) -> bool {
    let member = member(graph, index);
    let returns = match (graph.then_of(index), graph.subswarm(Callee::Agent(index))) {
        (Then::End, Some(swarm)) => !swarm.contains(Callee::Agent(from)),
        (then, _) => matches!(then, Then::Back),
    };
    returns
        && !can_leave(graph, index)
        && list(&member.handoffs).is_empty()
        && list(&member.redirects).is_empty()
}

/// The rule that a trapped agent follows when the model chooses nothing, and where it leads.
const fn forced(graph: &Graph, index: usize) -> (Location, &'static str, usize) {
    let from = member(graph, index);
    if let Some(position) = unconditional_redirect(graph, from) {
        return (Location::Redirect(index, position), "=>", list(&from.redirects)[position].to);
    }
    let location = if from.then.is_some() { Location::Then(index) } else { Location::DefaultThen };
    match graph.then_of(index) {
        Then::Agent(to) => (location, "then", to),
        _ => (location, "then", index),
    }
}

const fn report_loop(graph: &Graph, root: usize, trapped: usize, report: &mut Report) {
    // The root may be outside the loop. One step for each trapped agent is sure to end inside it.
    let (mut first, mut steps) = (root, 0);
    while steps < trapped && !only_returns(graph, first, forced(graph, first).2) {
        first = forced(graph, first).2;
        steps += 1;
    }
    let mut path = ConstString::of(agent_name(graph, first));
    let mut last = first;
    let location = loop {
        let (location, rule, next) = forced(graph, last);
        let stays = matches!(graph.then_of(last), Then::Stay) && next == last;
        path.write(" {} {}", &[rule, if stays { "stay" } else { target_name(graph, last, next) }]);
        if only_returns(graph, last, next) {
            let ends = matches!(graph.then_of(next), Then::End);
            path.write(if ends { " then end" } else { " then back" }, &[]);
            break location;
        } else if next == first {
            break location;
        }
        last = next;
    };
    let help = match location {
        Location::Redirect(..) => ConstString::of("give this `=>` an `if`"),
        _ => ConstString::new(
            "write `{} then user;`, or add a `=>` with an `if` or a tool that returns a `Goto`",
            &[agent_name(graph, last)],
        ),
    };
    report.add(
        location,
        "this loop has no way out, so the user would never get a turn: `{}`\nhelp: {}",
        &[path.as_str(), help.as_str()],
    );
}

//! Checks that a conversation can reach every agent.

use super::read::{agent_name, list, member};
use super::{AgentTable, Location, Report};
use crate::graph::routing::{Entrances, each_route};
use crate::graph::{Callee, Graph, Target, Then};

/// Sets `reached` to 1 for each agent that a conversation can get to, and reports the others.
pub(super) const fn check(
    graph: &Graph,
    agent_table: &AgentTable<'_>,
    reached: &mut [usize],
    scratch: &mut [usize],
    report: &mut Report,
) {
    let mut walk = Walk::from_start(graph, agent_table, reached, scratch);

    // One finding for each unreachable chain: first for agents that nothing leads to, and then for
    // those that remain, which form a ring or lie behind a step.
    each!(_, heads_only in &[true, false] => {
        each!(index, _ in list(&graph.members) => {
            let is_later = *heads_only && walk.entrances.is_routed(index);
            if walk.reached[index] == 0 && graph.is_own(index) && !walk.entrances.is_step(index) && !is_later {
                report_unreachable(graph, index, report);
                walk.visit_from(index);
            }
        });
    });
}

/// How much scratch memory [`find_speakers`] needs.
pub(super) const fn speakers_scratch_len(members: usize) -> usize {
    AgentTable::slots(members) + 2 * members
}

/// Sets `reached` to 1 for each agent that can speak in a chat in which those in `active` do.
pub(super) const fn find_speakers(
    graph: &Graph,
    active: &[usize],
    reached: &mut [usize],
    scratch: &mut [usize],
) {
    let (slots, scratch) = scratch.split_at_mut(AgentTable::slots(reached.len()));
    let agent_table = AgentTable::by_name(graph, slots);
    let mut walk = Walk::from_start(graph, &agent_table, reached, scratch);
    each!(_, agent in active => { walk.visit_from(*agent) });
}

const fn report_unreachable(graph: &Graph, index: usize, report: &mut Report) {
    let (name, location) = (agent_name(graph, index), Location::Member(index));
    match graph.start {
        Some(start) => report.add(
            location,
            "no conversation can reach `{}`\n\
             help: add an edge such as `{} -> {};`, or remove it from the agents",
            &[name, agent_name(graph, start), name],
        ),
        None => report.add(
            location,
            "`{}` is not a step of any flow, and the swarm has no start agent\n\
             help: use it in a flow, write `start: {};`, or remove it from the agents",
            &[name, name],
        ),
    }
}

/// A depth-first search along every route.
struct Walk<'a> {
    graph: &'a Graph,
    agent_table: &'a AgentTable<'a>,
    entrances: Entrances<'a>,
    reached: &'a mut [usize],
    stack: &'a mut [usize],
    pending: usize,
    /// Whether the search has passed a `then auto` on an agent with no `->` edge to another. The
    /// manager of a subswarm has other agents to pick from, and does not count.
    met_open_manager: bool,
}

impl<'a> Walk<'a> {
    /// A search that has visited all that `start` and `escalate` lead to.
    const fn from_start(
        graph: &'a Graph,
        agent_table: &'a AgentTable<'a>,
        reached: &'a mut [usize],
        scratch: &'a mut [usize],
    ) -> Self {
        let (flags, stack) = scratch.split_at_mut(reached.len());
        let entrances = Entrances::find(graph, agent_table, flags);
        let (pending, met_open_manager) = (0, false);
        let mut walk =
            Self { graph, agent_table, entrances, reached, stack, pending, met_open_manager };
        each!(_, agent in &[graph.start, graph.escalate] => {
            if let Some(agent) = agent {
                walk.visit_from(*agent);
            }
        });
        walk
    }

    const fn visit_from(&mut self, root: usize) {
        let graph = self.graph;
        self.reach(root);
        while self.pending > 0 {
            self.pending -= 1;
            let speaker = self.stack[self.pending];
            each_route!(graph, self.agent_table, speaker, |to, _| { self.reach(to) });
            // A limit, or an agent that cannot go on, passes the chat to these with no rule.
            each!(_, swarm in list(&graph.swarms) => {
                if swarm.contains(Callee::Agent(speaker)) {
                    each!(_, agent in &[swarm.start, swarm.escalate] => {
                        if let Some(agent) = agent {
                            self.reach(*agent);
                        }
                    });
                }
            });
            if !(self.met_open_manager && graph.is_own(speaker))
                && matches!(graph.then_of(speaker), Then::Auto)
                && !member(graph, speaker).has_agent_handoff()
            {
                self.met_open_manager |= graph.is_own(speaker);
                each!(index, _ in list(&graph.members) => {
                    if self.entrances.is_open_to_manager(speaker, index) {
                        self.reach(index);
                    }
                });
            }
        }
    }

    const fn reach(&mut self, index: usize) {
        if self.reached[index] == 0 {
            self.reached[index] = 1;
            self.stack[self.pending] = index;
            self.pending += 1;
        }
    }
}

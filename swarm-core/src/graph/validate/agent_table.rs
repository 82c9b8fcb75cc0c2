//! A hash table of agents by name. A linear search would make the compile time of a large swarm
//! quadratic, which `benches/compile-time.py` checks.

use super::read::{clear, hash, list, same, text};
use crate::graph::{AgentKey, Graph, Member};

/// Whether the table is keyed by each agent's own name or by the name of its handoff tool.
#[derive(Clone, Copy)]
pub(super) enum NameKind {
    Name,
    Handoff,
}

pub(in crate::graph) struct AgentTable<'a> {
    members: &'a [Member],
    kind: NameKind,
    /// An open-addressed table of indices, each plus one.
    slots: &'a mut [usize],
}

impl<'a> AgentTable<'a> {
    /// Keeps the table under half full, so that a search soon meets an empty slot.
    pub const fn slots(members: usize) -> usize {
        2 * members + 1
    }

    /// An empty table.
    pub(super) const fn new(members: &'a [Member], kind: NameKind, slots: &'a mut [usize]) -> Self {
        clear(slots);
        Self { members, kind, slots }
    }

    /// A table of every agent of the graph, keyed by its name.
    pub const fn by_name(graph: &'a Graph, slots: &'a mut [usize]) -> Self {
        let mut agent_table = Self::new(list(&graph.members), NameKind::Name, slots);
        each!(index, _ in agent_table.members => { agent_table.insert(index); });
        agent_table
    }

    /// Adds a member, or returns the one that has its name already.
    pub(super) const fn insert(&mut self, index: usize) -> Option<usize> {
        let slot = self.slot(self.name(index));
        let earlier = self.slots[slot].checked_sub(1);
        if earlier.is_none() {
            self.slots[slot] = index + 1;
        }
        earlier
    }

    pub(super) const fn get(&self, name: &str) -> Option<usize> {
        self.slots[self.slot(name)].checked_sub(1)
    }

    /// [`Graph::jump_target`], without its search where `from` is one of the graph's own agents.
    pub const fn find(&self, graph: &Graph, from: usize, key: &AgentKey) -> Option<usize> {
        if !graph.is_own(from) {
            return graph.jump_target(from, key);
        }
        match self.get(text(&key.name)) {
            Some(index) if self.members[index].agent.key.hash == key.hash => Some(index),
            _ => None,
        }
    }

    const fn name(&self, index: usize) -> &'a str {
        let agent = &self.members[index].agent;
        match self.kind {
            NameKind::Name => text(&agent.key.name),
            NameKind::Handoff => text(&agent.handoff_name),
        }
    }

    /// The slot that holds `name`, or else the empty one where it belongs.
    const fn slot(&self, name: &str) -> usize {
        let mut slot = (hash(name) % self.slots.len() as u64) as usize;
        while self.slots[slot] != 0 && !same(self.name(self.slots[slot] - 1), name) {
            slot = (slot + 1) % self.slots.len();
        }
        slot
    }
}

//! Finds a member by name. A linear search would make large swarms slow to compile.

use super::read::{clear, hash, list, same, text};
use crate::graph::{AgentKey, Graph, Member};

/// Which of its names an agent is filed under.
#[derive(Clone, Copy)]
pub(super) enum Label {
    Name,
    Handoff,
}

pub(in crate::graph) struct Directory<'a> {
    members: &'a [Member],
    label: Label,
    /// An open-addressed table of indices, each plus one.
    slots: &'a mut [usize],
}

impl<'a> Directory<'a> {
    /// Keeps the table under half full, so that a search soon meets an empty slot.
    pub const fn slots(members: usize) -> usize {
        2 * members + 1
    }

    /// Starts with nobody in it.
    pub(super) const fn new(members: &'a [Member], label: Label, slots: &'a mut [usize]) -> Self {
        clear(slots);
        Self { members, label, slots }
    }

    /// Every agent of the graph, filed under its name.
    pub const fn by_name(graph: &'a Graph, slots: &'a mut [usize]) -> Self {
        let mut directory = Self::new(list(&graph.members), Label::Name, slots);
        each!(index, _ in directory.members => { directory.insert(index); });
        directory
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

    /// This very agent, and not another of its name.
    pub const fn find(&self, key: &AgentKey) -> Option<usize> {
        match self.get(text(&key.name)) {
            Some(index) if self.members[index].agent.key.hash == key.hash => Some(index),
            _ => None,
        }
    }

    const fn name(&self, index: usize) -> &'a str {
        let agent = &self.members[index].agent;
        match self.label {
            Label::Name => text(&agent.key.name),
            Label::Handoff => text(&agent.handoff_name),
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

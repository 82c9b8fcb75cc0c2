//! Reading a graph in a `const fn`.

use std::borrow::Cow;

use crate::graph::{Flow, Graph, List, Member, Text, Tool};

pub(crate) const fn text(text: &Text) -> &str {
    match text {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => text.as_str(),
    }
}

pub(crate) const fn list<T: Clone>(list: &List<T>) -> &[T] {
    match list {
        Cow::Borrowed(list) => list,
        Cow::Owned(list) => list.as_slice(),
    }
}

pub(crate) const fn same(left: &str, right: &str) -> bool {
    let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
    // Names tend to share a prefix, so compare from the end.
    while let ([left_rest @ .., a], [right_rest @ .., b]) = (left, right) {
        if *a != *b {
            return false;
        }
        (left, right) = (left_rest, right_rest);
    }
    matches!((left, right), ([], []))
}

pub(super) const fn ends_with(text: &str, end: &str) -> bool {
    match text.split_at_checked(text.len().saturating_sub(end.len())) {
        Some((_, last)) => same(last, end),
        None => false,
    }
}

/// FNV-1a.
pub(crate) const fn hash(text: &str) -> u64 {
    let (mut hash, mut bytes) = (0xcbf2_9ce4_8422_2325_u64, text.as_bytes());
    while let [byte, rest @ ..] = bytes {
        hash = ((hash ^ *byte as u64) as u128 * 0x0100_0000_01b3) as u64;
        bytes = rest;
    }
    hash
}

pub(super) const fn member(graph: &Graph, index: usize) -> &Member {
    &list(&graph.members)[index]
}

pub(super) const fn flow(graph: &Graph, index: usize) -> &Flow {
    &list(&graph.flows)[index]
}

pub(super) const fn step_tool(graph: &Graph, index: usize) -> &Tool {
    &list(&graph.step_tools)[index]
}

pub(super) const fn agent_name(graph: &Graph, index: usize) -> &str {
    text(&member(graph, index).agent.key.name)
}

/// What a rule of the agent `from` calls the agent `to`, which may be the start of a subswarm.
pub(super) const fn target_name(graph: &Graph, from: usize, to: usize) -> &str {
    match graph.entered(from, to) {
        Some(swarm) => text(&swarm.name),
        None => agent_name(graph, to),
    }
}

pub(super) const fn clear(mut scratch: &mut [usize]) {
    while let [slot, rest @ ..] = scratch {
        (*slot, scratch) = (0, rest);
    }
}

/// The position of the first `=>` that is always taken. One to an agent with `requires` is not.
pub(super) const fn unconditional_redirect(graph: &Graph, from: &Member) -> Option<usize> {
    each!(position, redirect in list(&from.redirects) => {
        if redirect.guard.is_none() && !graph.has_requires(redirect.to) {
            return Some(position);
        }
    });
    None
}

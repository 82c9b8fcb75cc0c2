//! What the old names in a saved conversation mean to this program.

use std::collections::HashMap;

use crate::graph::{Callee, Graph, HANDOFF_PREFIX, NAME_SEPARATOR, Spelling, Target, Tool};

/// Each old name, with the present one.
type Renames = HashMap<String, String>;

#[derive(Default)]
pub(super) struct Aliases {
    /// Agents, flows, and tools that are steps.
    callees: Renames,
    /// What each agent can call: its tools, handoffs and nested chats.
    offers: HashMap<String, Renames>,
    /// The same as `callees`, as the text of a flow spells them.
    spellings: Vec<(String, String)>,
}

impl Aliases {
    pub fn new(graph: &Graph) -> Self {
        let mut aliases = Self::default();
        let callees = ((0..graph.members.len()).map(Callee::Agent))
            .chain((0..graph.flows.len()).map(Callee::Flow))
            .chain((0..graph.step_tools.len()).map(Callee::Tool));
        for callee in callees {
            graph.aliases(callee).iter().for_each(|old| aliases.add_callee(graph, callee, old));
        }
        for member in graph.members.iter() {
            let mut offers: Renames = member.agent.tools.iter().flat_map(renames_of).collect();
            for edge in member.handoffs.iter() {
                let (callee, prefix) = match edge.to {
                    Target::Agent(agent) => (Callee::Agent(agent), HANDOFF_PREFIX),
                    Target::Flow(flow, _) => (Callee::Flow(flow), ""),
                };
                for old in graph.aliases(callee) {
                    let old = old.trim_start_matches(NAME_SEPARATOR);
                    // The builder offers `Front Desk` as `front_desk`.
                    for old in [old.to_string(), old.to_lowercase().replace([' ', '-'], "_")] {
                        offers.insert(format!("{prefix}{old}"), graph.offered_name(edge).into());
                    }
                }
            }
            let edges = member.handoffs.iter().map(|edge| graph.offered_name(edge));
            for name in member.agent.tools.iter().map(|tool| &*tool.name).chain(edges) {
                offers.remove(name);
            }
            if !offers.is_empty() {
                aliases.offers.insert(member.agent.key.name.to_string(), offers);
            }
        }
        graph.step_tools.iter().for_each(|tool| _ = aliases.callees.remove(&*tool.name));
        aliases
    }

    fn add_callee(&mut self, graph: &Graph, callee: Callee, old: &str) {
        let name = graph.step_name(callee);
        let full = match (callee, old.strip_prefix(NAME_SEPARATOR)) {
            (_, Some(whole)) => whole.to_owned(),
            (Callee::Tool(_), None) => old.to_owned(),
            (_, None) => graph.full_name(callee, old),
        };
        for (old, name) in [(&*full, name), (old, graph.local_name(callee, name))] {
            self.spellings.push((Spelling(old).to_string(), Spelling(name).to_string()));
        }
        self.callees.insert(full, name.into());
    }

    pub fn is_empty(&self) -> bool {
        self.callees.is_empty() && self.offers.is_empty()
    }

    /// The present name of an agent, a flow or a step, if this is an old one.
    pub fn callee(&self, old: &str) -> Option<&str> {
        self.callees.get(old).map(String::as_str)
    }

    /// The present name of what `author` has called, if this is an old one.
    pub fn call(&self, author: &str, old: &str) -> Option<&str> {
        let own = self.offers.get(author).and_then(|offers| offers.get(old));
        let as_step = || self.callees.get(old).filter(|name| *name == author);
        own.or_else(as_step).map(String::as_str)
    }

    /// Whether two texts of a flow differ only where `old` has an alias of the name in `new`.
    pub fn is_same_flow<'t>(&self, mut old: &'t str, mut new: &'t str) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let after =
            |text, name: &str| str::strip_prefix(text, name).filter(|it| !it.starts_with(is_word));
        while let Some(first) = old.chars().next() {
            let renamed = |(from, to): &(String, String)| after(old, from).zip(after(new, to));
            let word = old.find(|c| !is_word(c)).unwrap_or(old.len()).max(first.len_utf8());
            let same = || Some((&old[word..], new.strip_prefix(&old[..word])?));
            let Some(rest) = self.spellings.iter().find_map(renamed).or_else(same) else {
                return false;
            };
            (old, new) = rest;
        }
        new.is_empty()
    }
}

fn renames_of(tool: &Tool) -> impl Iterator<Item = (String, String)> {
    tool.aliases.iter().map(|old| (old.to_string(), tool.name.to_string()))
}

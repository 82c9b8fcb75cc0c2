//! The requests and tokens of each agent.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::history::Usage;

/// Saved as a map. In memory it is a list, as a map takes 800 bytes even for one agent.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Usage>")]
pub(super) struct UsageByAgent {
    /// Sorted by name.
    entries: Vec<(String, Usage)>,
    /// The same entries, once the application has asked for them.
    map: OnceLock<BTreeMap<String, Usage>>,
}

impl UsageByAgent {
    pub fn update(&mut self, agent: &str, update: impl FnOnce(&mut Usage)) {
        self.map.take();
        let found = self.entries.binary_search_by(|(name, _)| name.as_str().cmp(agent));
        let index = found.unwrap_or_else(|index| {
            self.entries.reserve_exact(1);
            self.entries.insert(index, (agent.to_owned(), Usage::default()));
            index
        });
        update(&mut self.entries[index].1);
        if self.entries[index].1.is_zero() {
            self.entries.remove(index);
        }
    }

    pub fn add(&mut self, agent: &str, used: Usage) {
        self.update(agent, |total| *total += used);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Usage)> {
        self.entries.iter().map(|(agent, usage)| (agent.as_str(), *usage))
    }

    pub fn total(&self) -> Usage {
        self.iter().map(|(_, usage)| usage).sum()
    }

    pub fn as_map(&self) -> &BTreeMap<String, Usage> {
        self.map.get_or_init(|| self.entries.iter().cloned().collect())
    }
}

impl From<BTreeMap<String, Usage>> for UsageByAgent {
    fn from(map: BTreeMap<String, Usage>) -> Self {
        Self { entries: map.into_iter().collect(), map: OnceLock::new() }
    }
}

impl Serialize for UsageByAgent {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

//! Gives agents and flows the tool names that model APIs accept.

use std::collections::HashSet;

use icu_normalizer::DecomposingNormalizerBorrowed;

use crate::graph::validate::{MAX_WIRE_NAME, hash, is_wire_name};

/// The tool names in use, so that each new one is distinct.
pub(super) struct ToolNames(pub HashSet<String>);

impl ToolNames {
    /// The name as `swarm!` would write it, if that is legal and free.
    pub fn claim_exactly(&mut self, prefix: &str, name: &str) -> String {
        let exact = format!("{prefix}{name}");
        if is_wire_name(&exact) && self.0.insert(exact.clone()) {
            exact
        } else {
            self.claim(prefix, name)
        }
    }

    /// A name of at most 64 ASCII letters, digits and `_`. Where that loses or repeats something,
    /// a hash of the real name is added, which stays the same whatever else joins the swarm.
    pub fn claim(&mut self, prefix: &str, name: &str) -> String {
        let unaccented = DecomposingNormalizerBorrowed::new_nfkd().normalize(name);
        let unaccented = unaccented.replace(|c| matches!(c, '\u{300}'..='\u{36f}'), "");
        let words = unaccented.split(|c: char| !c.is_ascii_alphanumeric());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let mut stem = format!("{prefix}{}", words.join("_").to_ascii_lowercase());
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert_str(0, "flow_");
        }

        let is_whole = !words.is_empty()
            && stem.len() <= MAX_WIRE_NAME
            && !unaccented.contains(|c: char| c.is_alphanumeric() && !c.is_ascii());
        if is_whole && self.0.insert(stem.clone()) {
            return stem;
        }
        stem.truncate(MAX_WIRE_NAME - "_0000".len());
        let mut suffix = hash(name) % 0x10000;
        loop {
            let candidate = format!("{}_{suffix:04x}", stem.trim_end_matches('_'));
            if self.0.insert(candidate.clone()) {
                return candidate;
            }
            suffix += 1;
        }
    }
}

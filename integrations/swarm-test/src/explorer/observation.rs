//! What the search observes of a conversation, as hashes that are cheap to compare.

use serde_json::Value;

use super::fingerprint;

/// An object with more keys is taken for a map, whose keys are data.
const MAX_FIELDS: usize = 24;

/// One thing that was seen. It belongs to a family, such as the values of one field.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Observation {
    pub family: u64,
    pub value: u64,
}

impl Observation {
    pub fn new(family: impl std::hash::Hash, value: impl std::hash::Hash) -> Self {
        Self { family: fingerprint(family), value: fingerprint(value) }
    }
}

/// The hashes of a context: of the whole, of its outline and of each field.
#[derive(Default)]
pub(super) struct Digest {
    pub whole: u64,
    /// Tells only which values are set, true or not empty, so that few contexts differ in it.
    pub outline: u64,
    pub fields: Vec<Observation>,
}

impl Digest {
    pub fn of(context: &Value) -> Self {
        let mut digest = Self::default();
        digest.add(0, context, true);
        digest
    }

    /// Sums do not depend on order, which a `HashSet` or a `HashMap` does not keep.
    fn add(&mut self, path: u64, value: &Value, outlined: bool) {
        let is_set = match value {
            Value::Object(fields) if fields.len() <= MAX_FIELDS => {
                let is_field = |key: &str| key.chars().all(|c| c.is_alphabetic() || c == '_');
                for (key, field) in fields {
                    match is_field(key) {
                        true => self.add(fingerprint((path, key)), field, outlined),
                        false => self.add_leaf(path, fingerprint((key, field))),
                    }
                }
                !fields.is_empty()
            }
            Value::Object(entries) => {
                entries.iter().for_each(|entry| self.add_leaf(path, fingerprint(entry)));
                true
            }
            Value::Array(items) => {
                self.add_leaf(path, items.len() as u64);
                items.iter().for_each(|item| self.add(path.wrapping_add(1), item, false));
                !items.is_empty()
            }
            leaf => {
                self.add_leaf(path, fingerprint(leaf));
                !(leaf.is_null() || leaf == false || leaf == 0 || leaf == "")
            }
        };
        if is_set && outlined {
            self.outline = self.outline.wrapping_add(path);
        }
    }

    fn add_leaf(&mut self, family: u64, value: u64) {
        self.whole = self.whole.wrapping_add(fingerprint((family, value)));
        self.fields.push(Observation { family, value });
    }
}

//! The fields of one JSON object, so that a call's arguments can be drawn to fit each other.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::fingerprint;

/// A larger object is read only in part.
const MAX_VALUES: usize = 1_024;

/// The strings and numbers at any depth of an object, under the names of their fields.
#[derive(Default)]
pub(super) struct Record {
    fields: BTreeMap<String, Vec<Value>>,
    values: HashSet<u64>,
}

impl Record {
    pub fn of(object: &Value) -> Self {
        let mut record = Self::default();
        record.add("", object);
        record
    }

    fn add(&mut self, name: &str, value: &Value) {
        match value {
            _ if self.values.len() >= MAX_VALUES => {}
            Value::Object(fields) => {
                for (key, field) in fields {
                    // An `id`, and an entry that is keyed by its id, are named by what holds them.
                    let is_id = field.is_object() && key.contains(|c: char| c.is_ascii_digit());
                    let own = Some(stem(key)).filter(|own| !own.is_empty() && !is_id);
                    self.add(own.as_deref().unwrap_or(name), field);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.add(name, item)),
            Value::String(_) | Value::Number(_) => {
                self.values.insert(fingerprint(value));
                self.fields.entry(name.into()).or_default().push(value.clone());
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// The values of the field whose name is the longest ending of this [`stem`]. So `item_id` has
    /// values for `new_item_ids`.
    pub fn values_for(&self, stem: &str) -> Option<&[Value]> {
        let endings = stem.char_indices().map(|(start, _)| &stem[start..]).chain([""]);
        let is_telling = |ending: &&str| ending.len() == stem.len() || ending.len() > 2;
        endings.filter(is_telling).find_map(|name| self.fields.get(name)).map(|it| &**it)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.fields.values().flatten()
    }

    /// Whether it has the value with this fingerprint.
    pub fn has(&self, value: u64) -> bool {
        self.values.contains(&value)
    }
}

/// What `order_id`, `orderIds` and `orders` have in common.
pub(super) fn stem(name: &str) -> String {
    let letters: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
    letters.to_lowercase().trim_end_matches('s').trim_end_matches("id").to_owned()
}

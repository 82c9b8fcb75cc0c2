//! The context and its changes, in a form that a browser reads without loss.

use serde::Serialize;
use serde_json::Value;
use swarm_core::history;

/// JavaScript would round a large integer and reorder an object's keys, so a leaf is its JSON text
/// and an object is a list.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Tree {
    Leaf(String),
    Branch { list: bool, entries: Vec<(String, Tree)> },
}

impl Tree {
    pub fn new(value: &Value) -> Self {
        let entries = match value {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .map(|(at, item)| (at.to_string(), Self::new(item)))
                .collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (key.clone(), Self::new(field))).collect()
            }
            leaf => return Self::Leaf(leaf.to_string()),
        };
        Self::Branch { list: value.is_array(), entries }
    }
}

#[derive(Serialize)]
pub struct Change {
    keys: Vec<String>,
    before: Option<Tree>,
    after: Option<Tree>,
}

impl Change {
    pub fn new(change: &history::Change) -> Self {
        let keys = change.path.split('/').skip(1);
        Self {
            keys: keys.map(|key| key.replace("~1", "/").replace("~0", "~")).collect(),
            before: change.before.as_ref().map(Tree::new),
            after: change.after.as_ref().map(Tree::new),
        }
    }
}

//! What a tool changed in the context.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;

use crate::history::Change;
use crate::tools::SharedContext;

/// A context that cannot be written as JSON reports no changes here, and its error when saved.
pub(super) fn between(before: &SharedContext, after: &SharedContext) -> Vec<Change> {
    let mut changes = Vec::new();
    if let Ok((Ok(before), Ok(after))) =
        catch_unwind(AssertUnwindSafe(|| (before.to_json(), after.to_json())))
    {
        compare("", Some(&before), Some(&after), &mut changes);
    }
    changes
}

fn compare(path: &str, before: Option<&Value>, after: Option<&Value>, changes: &mut Vec<Change>) {
    match (before, after) {
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                if before.get(key) != after.get(key) {
                    let path = format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"));
                    compare(&path, before.get(key), after.get(key), changes);
                }
            }
        }
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            for index in 0..before.len().max(after.len()) {
                if before.get(index) != after.get(index) {
                    compare(
                        &format!("{path}/{index}"),
                        before.get(index),
                        after.get(index),
                        changes,
                    );
                }
            }
        }
        _ if before == after => {}
        _ => changes.push(Change {
            path: path.to_owned(),
            before: before.cloned(),
            after: after.cloned(),
        }),
    }
}

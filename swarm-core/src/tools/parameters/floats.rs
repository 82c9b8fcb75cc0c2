//! The range of `f32`, which is enforced and not shown. serde reads a larger number as infinity,
//! and JSON cannot save that.

use serde_json::{Map, Value};

const RANGE: [(&str, f64); 2] = [("minimum", f32::MIN as f64), ("maximum", f32::MAX as f64)];

pub(super) fn with_range(mut schema: Value) -> Value {
    each_object(&mut schema, &|object| {
        if object.get("format").is_some_and(|format| format == "float") {
            for (keyword, limit) in RANGE {
                object.entry(keyword).or_insert(limit.into());
            }
        }
    });
    schema
}

pub(super) fn without_range(mut schema: Value) -> Value {
    each_object(&mut schema, &|object| {
        object.retain(|key, value| {
            !RANGE.iter().any(|(keyword, limit)| key == keyword && value == limit)
        });
    });
    schema
}

fn each_object(value: &mut Value, change: &impl Fn(&mut Map<String, Value>)) {
    match value {
        Value::Object(object) => {
            change(object);
            object.values_mut().for_each(|value| each_object(value, change));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| each_object(item, change)),
        _ => {}
    }
}

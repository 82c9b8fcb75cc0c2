//! The official JSON Schema Test Suite, through real tool calls. Give the path of a clone of
//! `json-schema-org/JSON-Schema-Test-Suite`, and add `--features all` for the full validator:
//!
//! `JSON_SCHEMA_TEST_SUITE=path cargo test -p swarm-tests --test run_time suite -- --ignored --nocapture`

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use crate::support::{call, echo, refusal};

const DRAFTS: [(&str, &str); 5] = [
    ("draft4", "http://json-schema.org/draft-04/schema#"),
    ("draft6", "http://json-schema.org/draft-06/schema#"),
    ("draft7", "http://json-schema.org/draft-07/schema#"),
    ("draft2019-09", "https://json-schema.org/draft/2019-09/schema"),
    ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
];

/// The schema and the arguments of a call. An instance that is no object goes under `it`.
fn as_call(schema: &Value, instance: &Value, draft: &str) -> (Value, Value) {
    let mut schema = schema.clone();
    let draft = schema.get("$schema").cloned().unwrap_or(draft.into());
    if instance.is_object()
        && schema.is_object()
        && schema.get("type").is_none_or(|it| it == "object")
    {
        schema["$schema"] = draft;
        return (schema, instance.clone());
    }
    // An id keeps references to `#` meaning the inner schema.
    let id = if draft == DRAFTS[0].1 { "id" } else { "$id" };
    let text = schema.to_string();
    if text.contains(&format!("\"{id}\":")) || text.contains("Ref\":") || text.contains("nchor\":")
    {
        schema.as_object_mut().unwrap().entry(id).or_insert("https://suite.invalid/it".into());
    } else {
        schema = text.replace("\"$ref\":\"#", "\"$ref\":\"#/properties/it").parse().unwrap();
    }
    let whole = json!({ "$schema": draft, "properties": { "it": schema }, "required": ["it"] });
    (whole, json!({ "it": instance }))
}

/// Whether `received` comes from `given` by the documented conversions alone.
fn is_conversion(given: &Value, received: &Value) -> bool {
    match (given, received) {
        (Value::Object(given), Value::Object(received)) => given.iter().all(|(key, value)| {
            let is_blank = value.is_null() || value == "" || value == "null";
            received.get(key).map_or(is_blank, |received| is_conversion(value, received))
        }),
        (Value::Array(given), Value::Array(received)) => {
            given.len() == received.len()
                && given.iter().zip(received).all(|(a, b)| is_conversion(a, b))
        }
        (Value::Number(given), Value::Number(received)) => given.as_f64() == received.as_f64(),
        (Value::Number(given), Value::String(received)) => given.to_string() == *received,
        _ if given == received => true,
        (Value::String(text), _) => text.parse().is_ok_and(|it| is_conversion(&it, received)),
        _ => false,
    }
}

async fn outcome(schema: Value, arguments: &Value, is_valid: bool) -> &'static str {
    let tool = echo(schema.clone());
    if refusal(&tool).is_some() {
        return "tool refused";
    }
    match (call(&tool, arguments).await, is_valid) {
        (Ok(received), true) if is_conversion(arguments, &received) => "valid, ran",
        (Err(_), true) => "valid, refused",
        (Err(_), false) => "invalid, refused",
        (Ok(received), false) if received != *arguments && is_conversion(arguments, &received) => {
            #[cfg(feature = "all")]
            assert!(jsonschema::is_valid(&schema, &received), "{received} for {schema}");
            "invalid, ran once converted"
        }
        (Ok(_), _) => "WRONG",
    }
}

#[tokio::test]
#[ignore = "needs a clone of the suite"]
async fn no_invalid_instance_of_the_suite_reaches_a_tool() {
    let root = env::var("JSON_SCHEMA_TEST_SUITE").expect("the path of the suite");
    let mut counts = BTreeMap::<_, usize>::new();
    for (folder, draft) in DRAFTS {
        let files = fs::read_dir(Path::new(&root).join("tests").join(folder)).unwrap();
        for path in files.map(|file| file.unwrap().path()).filter(|path| path.is_file()) {
            let groups: Vec<Value> = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
            for group in &groups {
                for case in group["tests"].as_array().unwrap() {
                    let (schema, arguments) = as_call(&group["schema"], &case["data"], draft);
                    let outcome = outcome(schema, &arguments, case["valid"] == true).await;
                    if !matches!(outcome, "valid, ran" | "invalid, refused") {
                        let (file, about) = (path.file_name().unwrap(), &group["description"]);
                        println!("{outcome}: {folder}/{}: {about}: {arguments}", file.display());
                    }
                    *counts.entry(outcome).or_default() += 1;
                }
            }
        }
    }
    println!("{counts:#?}");
    assert!(counts["valid, ran"] > 1000 && !counts.contains_key("WRONG"));
}

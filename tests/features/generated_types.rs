//! Whatever reaches a tool, written out again, fits the schema that the model was shown.
//!
//! Each bounded type is put into each way of holding one. The arguments are drawn from the schema
//! and then spoilt, and the `jsonschema` crate is the judge.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use rust_decimal::Decimal;
use serde_json::Value;
use swarm_core::builder::AnyTool;
use swarm_core::prelude::*;

use crate::support::{call, echo, shown};

const ROUNDS: usize = 400;

#[data]
pub struct Count(#[schemars(range(min = 1, max = 10))] u32);

#[data]
pub struct Price(#[schemars(range(min = 0, max = 10))] Decimal);

#[data]
pub struct Code(#[schemars(length(max = 3), regex(pattern = "^[a-z0-9]*$"))] String);

#[data]
pub struct Tags(#[schemars(length(min = 1, max = 2))] BTreeSet<u8>);

#[data]
#[serde(untagged)]
pub enum Refund {
    Small { euros: Count },
    Large { euros: u32, reason: String },
    Short(Code),
    Text(String),
}

/// For each type, declares a tool that takes it in every kind of holder.
macro_rules! holders {
    ($($module:ident: $ty:ty;)*) => {
        $(mod $module {
            use super::*;

            #[data]
            pub struct Record {
                #[serde(alias = "other")]
                it: Option<$ty>,
                #[serde(default, skip_serializing_if = "std::ops::Not::not")]
                #[schemars(skip)]
                admin: bool,
            }

            #[data]
            pub struct Open {
                #[serde(flatten)]
                record: Record,
                #[serde(flatten)]
                rest: BTreeMap<String, $ty>,
            }

            #[data]
            #[serde(tag = "kind")]
            pub enum Tagged {
                Record(Record),
                Pair { pair: (bool, $ty) },
            }

            #[data]
            #[serde(untagged)]
            pub enum Untagged {
                One { it: $ty },
                Many { it: Vec<$ty>, admin: Option<u8> },
                Record(Record),
            }

            #[data]
            pub enum Holder {
                Plain($ty),
                Map(BTreeMap<u8, $ty>),
                Open(Open),
                Tagged(Tagged),
                Untagged(Untagged),
                Flat {
                    #[serde(flatten)]
                    tagged: Option<Tagged>,
                },
                Nested(Vec<Holder>),
            }

            /// Returns its argument.
            #[tool]
            pub async fn hold(holder: Holder) -> Value {
                json!({ "holder": holder })
            }
        })*

        fn tools() -> Vec<AnyTool> {
            vec![$(AnyTool::of::<$module::hold>()),*]
        }
    };
}

holders! {
    counts: Count;
    prices: Price;
    codes: Code;
    tags: Tags;
    refunds: Refund;
    holders: counts::Holder;
}

fn pick<'v>(random: &mut Rng, values: &'v [Value]) -> &'v Value {
    &values[random.usize(..values.len())]
}

/// A value of roughly the schema's form, with no regard for its bounds.
fn draw(random: &mut Rng, schema: &Value, root: &Value, depth: usize) -> Value {
    let scalars =
        json!([null, true, 0, 3, 9999, -5, 2.5, 4.0, "7", "9000", "-5", "ab", "Long!", ""]);
    if depth > 12 || random.u8(..25) == 0 {
        return pick(random, scalars.as_array().unwrap()).clone();
    }
    let inner = |random: &mut Rng, schema: &Value| draw(random, schema, root, depth + 1);
    if let Some(path) = schema["$ref"].as_str() {
        return inner(random, root.pointer(&path[1..]).unwrap());
    }
    if let Some(values) = schema["enum"].as_array() {
        return pick(random, values).clone();
    }
    let chosen = schema["anyOf"].as_array().map(|branches| {
        let branch = pick(random, branches);
        inner(random, branch)
    });
    let kind = schema["type"].as_array().map_or(&schema["type"], |kinds| pick(random, kinds));
    let value = match kind.as_str() {
        Some("object") => {
            let mut fields = chosen.and_then(|it| it.as_object().cloned()).unwrap_or_default();
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                fields.extend((random.u8(..10) > 0).then(|| (name.clone(), inner(random, field))));
            }
            if schema["additionalProperties"] != false && random.bool() {
                let name = *random.choice(&["admin", "other", "1", "It", "reason"]).unwrap();
                let like =
                    schema["properties"].get("it").unwrap_or(&schema["additionalProperties"]);
                let value = if name == "admin" { true.into() } else { inner(random, like) };
                fields.insert(name.into(), value);
            }
            fields.into()
        }
        Some("array") => match schema["prefixItems"].as_array() {
            Some(positions) => positions.iter().map(|it| inner(random, it)).collect(),
            None => (0..random.u8(..4)).map(|_| inner(random, &schema["items"])).collect(),
        },
        Some("boolean") => random.bool().into(),
        Some("integer" | "number") => random.i32(-1..14).into(),
        Some("string") => pick(random, &scalars.as_array().unwrap()[8..]).clone(),
        _ => chosen.unwrap_or_default(),
    };
    if random.u8(..12) == 0 { value.to_string().into() } else { value }
}

/// A value as its schema would have it. `None`s are left out, and prices are numbers, since JSON
/// Schema applies no range to text.
fn as_shown(value: &Value, has_prices: bool) -> Value {
    match value {
        Value::Object(fields) => (fields.iter().filter(|(_, field)| !field.is_null()))
            .map(|(name, field)| (name, as_shown(field, has_prices)))
            .collect(),
        Value::Array(items) => items.iter().map(|item| as_shown(item, has_prices)).collect(),
        Value::String(text) if has_prices => text.parse().unwrap_or(value.clone()),
        other => other.clone(),
    }
}

fn sets_admin(written: &Value) -> bool {
    written.to_string().contains(r#""admin":true"#)
}

#[tokio::test]
async fn what_reaches_a_tool_fits_what_was_shown_and_decodes_to_itself() {
    let mut random = Rng::with_seed(15);
    for tool in tools() {
        let schema = shown(tool.clone()).await;
        let judge = jsonschema::validator_for(&schema).unwrap();
        let has_prices = schema.to_string().contains(r#"["string","number"]"#);
        let decoded = Arc::new(Mutex::new(Value::Null));
        let seen = decoded.clone();
        let tool = tool.approval_if(move |arguments| {
            *seen.lock().unwrap() = arguments.clone().into();
            false
        });
        let mut accepted = 0;
        for _ in 0..ROUNDS {
            let given = draw(&mut random, &schema, &schema, 0);
            let Ok(written) = call(&tool, &given).await else { continue };
            accepted += 1;
            assert!(judge.is_valid(&as_shown(&written, has_prices)), "{given} gave {written}");
            assert!(!sets_admin(&written), "{given} gave {written}");

            let first = decoded.lock().unwrap().clone();
            assert_eq!(call(&tool, &first).await, Ok(written), "{given}");
            assert_eq!(*decoded.lock().unwrap(), first, "{given}");
        }
        assert!((ROUNDS / 20..ROUNDS * 9 / 10).contains(&accepted), "{accepted}");
    }
}

#[tokio::test]
async fn the_same_schemas_from_elsewhere_are_judged_as_the_jsonschema_crate_judges_them() {
    let mut random = Rng::with_seed(16);
    for typed in tools() {
        let schema = shown(typed).await;
        let (judge, tool) = (jsonschema::validator_for(&schema).unwrap(), echo(schema.clone()));
        for _ in 0..ROUNDS {
            let given = draw(&mut random, &schema, &schema, 0);
            match call(&tool, &given).await {
                Ok(received) => {
                    assert!(judge.is_valid(&received), "{given} gave {received}");
                    assert_eq!(call(&tool, &received).await, Ok(received), "{given}");
                }
                Err(error) => {
                    assert!(
                        !judge.is_valid(&given) || error.contains("there is no"),
                        "{given}: {error}"
                    )
                }
            }
        }
    }
}

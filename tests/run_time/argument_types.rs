//! Arguments for Rust types that read more, or less, than their schemas tell.

use std::collections::BTreeMap;

use serde_json::Value;
use swarm_core::builder::AnyTool;
use swarm_core::prelude::*;

use crate::support::{assert_says, call, echo, shown};

#[data]
struct Refund {
    #[serde(default, alias = "amount")]
    #[schemars(range(max = 90))]
    euros: u32,
    #[serde(default)]
    #[schemars(skip)]
    approved: bool,
    /// The next one.
    then: Option<Box<Refund>>,
}

#[data]
#[serde(tag = "kind")]
enum Packing {
    Crate {
        #[schemars(range(min = 1))]
        count: u8,
    },
    Repay(Refund),
    Quote {
        amount: u32,
        approved: bool,
    },
}

#[data]
enum Speed {
    Days(#[schemars(range(max = 9))] u8),
    Date(String),
}

#[data]
struct Parcel {
    sku: String,
    #[serde(flatten)]
    packing: Option<Packing>,
}

#[data]
struct Delivery {
    #[serde(flatten)]
    packing: Option<Packing>,
    #[serde(flatten)]
    speed: Option<Speed>,
}

#[data]
struct Labelled {
    #[serde(flatten)]
    speed: Speed,
    #[serde(flatten)]
    labels: BTreeMap<String, String>,
}

#[data]
#[serde(untagged)]
enum Remark {
    Signed { by: String },
    Other(Value),
}

#[data]
enum Job {
    Refunds(Vec<Refund>),
    Packing(Packing),
    Parcel(Parcel),
    Delivery(Delivery),
    Labelled(Labelled),
    Remark(Remark),
}

/// Returns the job.
#[tool]
fn work(job: Job) -> Job {
    job
}

async fn read(variant: &str, given: Value) -> Result<Value, String> {
    let result = call(&AnyTool::of::<work>(), json!({ "job": { variant: given } })).await;
    result.map(|mut job| job[variant].take())
}

#[tokio::test]
async fn an_alias_or_a_hidden_field_is_ignored_at_any_depth() {
    let forged = json!({ "amount": 5000, "approved": true });
    let blank = json!({ "euros": 0, "approved": false, "then": null });
    let given = json!([forged, { "euros": 9, "then": forged }]);
    let expected = json!([blank, { "euros": 9, "approved": false, "then": blank }]);
    assert_eq!(read("Refunds", given).await, Ok(expected));

    let given = json!({ "kind": "Repay", "amount": 5000, "approved": true });
    let expected = json!({ "kind": "Repay", "euros": 0, "approved": false, "then": null });
    assert_eq!(read("Packing", given.clone()).await, Ok(expected.clone()));
    assert_eq!(read("Delivery", given).await, Ok(expected));
}

#[tokio::test]
async fn whatever_takes_any_field_keeps_them_all() {
    for (variant, given) in [
        ("Labelled", json!({ "Days": 2, "colour": "red" })),
        ("Remark", json!({ "mood": { "calm": true } })),
    ] {
        assert_eq!(read(variant, given.clone()).await, Ok(given));
    }
    let tool = echo(json!({ "properties": { "part": { "properties": { "sku": {} } } } }));
    let given = json!({ "part": { "sku": "K2", "colour": "red" } });
    assert_eq!(call(&tool, &given).await, Ok(given));
}

#[tokio::test]
async fn a_flattened_option_is_converted_and_bounded_or_else_left_out() {
    for (variant, given, expected) in [
        ("Parcel", json!({ "sku": "K2" }), json!({ "sku": "K2" })),
        (
            "Parcel",
            json!({ "sku": "K2", "kind": "Crate", "count": "2" }),
            json!({ "sku": "K2", "kind": "Crate", "count": 2 }),
        ),
        ("Delivery", json!({}), json!({})),
        ("Delivery", json!({ "Days": "2" }), json!({ "Days": 2 })),
    ] {
        assert_eq!(read(variant, given).await, Ok(expected));
    }
    for (variant, given, expected) in [
        ("Parcel", json!({ "sku": "K2", "kind": "Crate", "count": 0 }), "at least 1, not 0"),
        ("Delivery", json!({ "kind": "Crate", "count": "some" }), "count` must be an integer"),
        ("Parcel", json!({ "sku": "K2", "kind": "Crate" }), "count` is required"),
        ("Parcel", json!({ "sku": "K2", "kind": "crate", "count": 2 }), "Crate"),
        ("Delivery", json!({ "Days": 10 }), "Days` must be an integer of at most 9"),
    ] {
        assert_says(read(variant, given).await.unwrap_err(), expected);
    }
}

#[tokio::test]
async fn an_option_of_any_json_is_optional() {
    type Extra = Option<Value>;
    /// Files a record.
    #[tool]
    fn file(record: Value, extra: Extra, more: Option<Box<Value>>) -> Value {
        json!([record, extra, more])
    }
    let tool = AnyTool::of::<file>();
    assert_eq!(shown(tool.clone()).await["required"], json!(["record"]));
    assert_eq!(call(&tool, json!({ "record": 1 })).await, Ok(json!([1, null, null])));
    assert_eq!(call(&tool, json!({ "record": 1, "extra": 2 })).await, Ok(json!([1, 2, null])));
}

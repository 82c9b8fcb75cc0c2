//! Arguments for Rust types that read more, or less, than their schemas tell.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde_json::Value;
use swarm_core::builder::AnyTool;
use swarm_core::prelude::*;

use crate::support::{assert_says, call, echo, refusal, shown};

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
    let forged = json!({ "then": null, "amount": 5000, "approved": true });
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

/// A tool that gives back its one parameter, `it`, as `Debug` writes it.
macro_rules! reader {
    ($ty:ty) => {{
        /// Reads.
        #[tool]
        fn reader(it: $ty) -> Value {
            json!([format!("{it:?}")])
        }
        AnyTool::of::<reader>()
    }};
}

/// Sends each value as `it`. The result, or else the refusal, must have the text beside it.
async fn expect(tool: AnyTool, cases: &[(Value, Result<&str, &str>)]) {
    for (given, expected) in cases {
        match (call(&tool, json!({ "it": given })).await, expected) {
            (Ok(read), Ok(expected)) => assert_eq!(read[0], *expected, "{given}"),
            (Err(refusal), Err(expected)) => assert_says(refusal, expected),
            (outcome, _) => panic!("{given} gave {outcome:?}"),
        }
    }
}

#[tokio::test]
async fn the_variant_that_serde_takes_is_held_to_its_bounds_and_loses_nothing() {
    #[data]
    #[derive(Debug)]
    #[serde(untagged)]
    enum SmallFirst {
        Small {
            #[schemars(range(max = 10))]
            euros: u32,
        },
        Large {
            euros: u32,
            reason: String,
        },
    }
    let cases = [
        (json!({ "euros": "10" }), Ok("Small { euros: 10 }")),
        (json!({ "euros": 9999 }), Err("`it.euros` must be an integer of at most 10")),
        (json!({ "euros": 9999, "reason": "Lost." }), Err("at most 10, not 9999")),
        (
            json!({ "euros": 5, "reason": "Lost." }),
            Err("`it.reason` is malformed, or cannot be given"),
        ),
    ];
    expect(reader!(SmallFirst), &cases).await;

    #[data]
    #[derive(Debug)]
    #[serde(untagged)]
    enum LargeFirst {
        Large {
            euros: u32,
            from: Ipv4Addr,
        },
        Small {
            #[schemars(range(max = 10))]
            euros: u32,
        },
        Letter(char),
        Word(#[schemars(length(max = 4))] String),
        #[schemars(skip)]
        Hidden(Vec<u8>),
        Numbers(Vec<u64>),
    }
    let cases = [
        (json!({ "euros": 9999, "from": "10.0.0.1" }), Ok("Large { euros: 9999, from: 10.0.0.1 }")),
        (json!({ "euros": 9999, "from": "home" }), Err("at most 10, not 9999")),
        (json!("a"), Ok("Letter('a')")),
        (json!("abc"), Ok("Word(\"abc\")")),
        (json!([300]), Ok("Numbers([300])")),
        (json!([3]), Err("`it` cannot be read as any of its forms")),
    ];
    expect(reader!(LargeFirst), &cases).await;
    assert!(!shown(reader!(LargeFirst)).await.to_string().contains("swarm"));
    assert!(
        !swarm_core::schemars::schema_for!(LargeFirst).to_value().to_string().contains("swarm")
    );
}

#[tokio::test]
async fn an_enum_that_cannot_be_asked_is_held_to_every_variant_that_could_read_it() {
    #[data]
    #[derive(Debug)]
    #[serde(untagged)]
    enum Amount<T> {
        Small {
            #[schemars(range(max = 10))]
            euros: u32,
        },
        Large {
            euros: u32,
            reason: T,
        },
        Byte(u8),
        Long(u64),
    }
    let cases = [
        (json!({ "euros": 10 }), Ok("Small { euros: 10 }")),
        (json!({ "euros": 9999, "reason": "Lost." }), Err("at most 10, not 9999")),
        (json!(300), Ok("Long(300)")),
    ];
    expect(reader!(Amount<String>), &cases).await;
}

#[tokio::test]
async fn a_flattened_map_or_a_struct_of_skipped_fields_lets_no_hidden_field_be_set() {
    #[data]
    #[derive(Debug, Default)]
    struct Rights {
        #[serde(default)]
        #[schemars(skip)]
        admin: bool,
    }
    #[data]
    #[derive(Debug)]
    struct User {
        #[serde(default, alias = "years")]
        #[schemars(range(max = 120))]
        age: u8,
        #[serde(flatten)]
        rights: Option<Rights>,
        #[serde(flatten)]
        rest: BTreeMap<String, Value>,
    }
    let user = "User { age: 0, rights: Some(Rights { admin: false }), rest: {\"pet\": Number(1)} }";
    let cases = [
        (json!({ "pet": 1 }), Ok(user)),
        (json!({ "admin": true }), Err("may not set `admin`")),
        (json!({ "years": 200 }), Err("may not set `age`")),
        (json!({ "Age": 20 }), Err("there is no `it.Age`; give `age`")),
    ];
    expect(reader!(User), &cases).await;
    let cases = [
        (json!({ "7": {} }), Ok("{7: Rights { admin: false }}")),
        (json!({ "7": { "admin": true } }), Err("may not set `admin`")),
    ];
    expect(reader!(BTreeMap<u8, Rights>), &cases).await;
    let cases = [(json!({ "admin": { "admin": true } }), Ok("{\"admin\": {\"admin\": true}}"))];
    expect(reader!(BTreeMap<String, BTreeMap<String, bool>>), &cases).await;
}

#[tokio::test]
async fn a_misspelt_field_is_refused_at_any_depth_and_so_is_a_forbidden_one() {
    #[data]
    #[derive(Debug)]
    struct Purge {
        table: Option<String>,
        #[serde(default)]
        dry_run: bool,
    }
    let cases = [
        (
            json!([{ "table": "a", "dryRun": true }]),
            Err("no `it[0].dryRun`; give `table`, `dry_run`"),
        ),
        (json!([{ "dry_run": null, "dryrun": true }]), Err("there is no `it[0].dryrun`")),
        (json!([{ "table": "a", "options": { "dry_run": true } }]), Err("no `it[0].options`")),
        (json!([{ "pretend": true }]), Err("there is no `it[0].pretend`")),
        (json!([{ "table": null, "mood": 1 }]), Ok("[Purge { table: None, dry_run: false }]")),
    ];
    expect(reader!(Vec<Purge>), &cases).await;

    #[data]
    #[derive(Debug)]
    #[serde(deny_unknown_fields)]
    struct Exact {
        count: std::num::NonZeroI8,
    }
    let cases = [
        (json!({ "count": 1, "mood": 1 }), Err("`it.mood` is not a known field")),
        (json!({ "count": 0 }), Err("`it.count` must not be 0")),
    ];
    expect(reader!(Exact), &cases).await;
}

#[tokio::test]
async fn a_map_beside_a_flattened_enum_is_converted_and_bounded() {
    #[data]
    #[derive(Debug)]
    struct Score(#[schemars(range(max = 5))] u8);
    #[data]
    #[derive(Debug)]
    enum Subject {
        Bike(String),
        Shop(String),
    }
    #[data]
    #[derive(Debug)]
    struct Review {
        #[serde(flatten)]
        subject: Subject,
        #[serde(flatten)]
        scores: BTreeMap<String, Score>,
    }
    let review = "Review { subject: Bike(\"K2\"), scores: {\"looks\": Score(5)} }";
    let cases = [
        (json!({ "Bike": "K2", "looks": "5" }), Ok(review)),
        (json!({ "Bike": "K2", "looks": 6 }), Err("`it.looks` must be an integer of at most 5")),
    ];
    expect(reader!(Review), &cases).await;
}

#[data]
#[derive(Debug)]
struct Host {
    address: Ipv4Addr,
    port: u32,
    label: Option<String>,
}

#[tokio::test]
async fn a_flattened_option_is_whole_and_valid_or_else_absent() {
    type MaybeHost = Option<Host>;
    #[data]
    #[derive(Debug)]
    struct Ping {
        count: Option<u8>,
        #[serde(flatten)]
        host: MaybeHost,
    }
    let some =
        "Ping { count: None, host: Some(Host { address: 10.0.0.1, port: 80, label: None }) }";
    let none = "Ping { count: Some(1), host: None }";
    let cases = [
        (json!({ "address": "10.0.0.1", "port": "80" }), Ok(some)),
        (json!({ "count": 1 }), Ok(none)),
        (json!({ "count": 1, "address": null, "port": null, "label": null }), Ok(none)),
        (json!({ "port": 80 }), Err("`it.port` must come with `it.address`")),
        (json!({ "label": "a" }), Err("`it.label` must come with `it.address`, `it.port`")),
        (json!({ "address": "home", "port": 80 }), Err("in `it`, `address`: invalid IPv4")),
        (json!({ "address": "10.0.0.1", "port": 1_u64 << 40 }), Err("expected u32")),
    ];
    expect(reader!(Ping), &cases).await;
    assert!(!shown(reader!(Ping)).await.to_string().contains("x-swarm"));

    #[data]
    #[derive(Debug)]
    struct Generic<T> {
        #[serde(flatten)]
        host: Option<T>,
    }
    expect(reader!(Generic<Host>), &[(json!({ "port": 80 }), Err("must come with"))]).await;

    #[data]
    #[derive(Debug)]
    struct Routes {
        name: String,
        #[serde(flatten)]
        hops: Option<BTreeMap<String, Ipv4Addr>>,
    }
    let routes = "Routes { name: \"a\", hops: Some({\"b\": 10.0.0.1}) }";
    let cases = [
        (json!({ "name": "a", "b": "10.0.0.1" }), Ok(routes)),
        (json!({ "name": "a", "b": "home" }), Err("`b`: invalid IPv4")),
    ];
    expect(reader!(Routes), &cases).await;
}

#[tokio::test]
async fn a_flattened_option_is_checked_in_every_kind_of_variant() {
    macro_rules! check {
        ($given:tt $(, #[$tagging:meta])?) => {{
            #[data]
            #[derive(Debug)]
            $(#[$tagging])?
            enum Probe {
                Ping {
                    #[serde(flatten)]
                    host: Option<Host>,
                },
            }
            expect(reader!(Probe), &[(json!($given), Err("port` must come with"))]).await;
        }};
    }
    check!({ "Ping": { "port": 80 } });
    check!({ "kind": "Ping", "port": 80 }, #[serde(tag = "kind")]);
    check!({ "kind": "Ping", "with": { "port": 80 } }, #[serde(tag = "kind", content = "with")]);
    check!({ "port": 80 }, #[serde(untagged)]);
}

#[tokio::test]
async fn a_flattened_enum_takes_one_variant_that_serde_can_read() {
    #[data]
    #[derive(Debug)]
    enum Target {
        Address(Ipv4Addr),
        Name(String),
    }
    #[data]
    #[derive(Debug)]
    struct Optional {
        #[serde(flatten)]
        target: Option<Target>,
    }
    #[data]
    #[derive(Debug)]
    struct Required {
        #[serde(flatten)]
        target: Target,
    }
    let both = [(
        json!({ "Address": "10.0.0.1", "Name": "a" }),
        Err("give either `it.Address` or `it.Name`, not both"),
    )];
    expect(reader!(Required), &both).await;
    expect(reader!(Optional), &both).await;
    let cases = [
        (json!({ "Address": null, "Name": "a" }), Ok("Optional { target: Some(Name(\"a\")) }")),
        (json!({ "Address": "home" }), Err("invalid IPv4")),
    ];
    expect(reader!(Optional), &cases).await;
}

#[tokio::test]
async fn a_computed_default_outside_its_bounds_is_refused_when_the_swarm_is_made() {
    /// Lists.
    #[tool]
    fn list(#[param(default = 2 * 50, range = 1..=50)] limit: u32) -> u32 {
        limit
    }
    /// Helps.
    #[agent(tools = [list])]
    fn clerk() -> &'static str {
        "Help."
    }
    swarm! { Desk() { agents: [clerk]; start: clerk; } }

    let expected = "`list` cannot be used, because a default is out of bounds: `limit` must be";
    assert_says(refusal(&AnyTool::of::<list>()).unwrap(), expected);
    let make = || drop(Desk::new(Model::from_fn(|_| unreachable!("no swarm is made"))));
    let panic = std::panic::catch_unwind(make).unwrap_err();
    assert_says(panic.downcast_ref::<String>().unwrap(), expected);
}

//! What becomes of the arguments that a model sends.

use std::collections::HashMap;

use serde_json::Value;
use swarm_core::builder::{AnyTool, SwarmBuilder};
use swarm_core::models::{Reply, ScriptedModel};
use swarm_core::prelude::*;

use crate::schemas::{Assembly, Brake, Delivery, Part};
use crate::support::{assert_says, call, echo, refusal, shown};

/// Rents a bike.
#[tool]
fn rent(days: u32, helmet: bool, postcode: String) -> Value {
    json!([days, helmet, postcode])
}

/// Searches.
#[tool]
fn search(
    #[param(length = 2..=5)] query: Option<String>,
    #[param(default = 10, range = 1..=50)] limit: u8,
    #[param(default = 0.1, range = 0.1..=0.7)] cutoff: f32,
) -> Value {
    json!([query, limit, cutoff.to_string()])
}

/// Orders.
#[tool]
fn order(parts: Vec<Part>, brake: Option<Brake>, delivery: Option<Delivery>) -> Value {
    json!([parts, brake, delivery])
}

#[tokio::test]
async fn nothing_means_an_empty_object() {
    for nothing in ["", "  ", "null", "\"\"", "\"null\"", "\"{}\""] {
        assert_eq!(call(&AnyTool::of::<search>(), nothing).await, Ok(json!([null, 10, "0.1"])));
        let error = call(&AnyTool::of::<rent>(), nothing).await.unwrap_err();
        assert_says(error, "`days`, `helmet`, `postcode` are required but missing");
    }
}

#[tokio::test]
async fn lossless_conversions_are_made() {
    let tool = AnyTool::of::<rent>();
    for days in [json!(3), json!("3"), json!(3.0), json!(" 3 "), json!("3.0")] {
        let given = json!({ "days": days, "helmet": "True", "postcode": "00420", "extra": 1 });
        assert_eq!(call(&tool, &given).await, Ok(json!([3, true, "00420"])));
        assert_eq!(call(&tool, json!(given.to_string())).await, Ok(json!([3, true, "00420"])));
    }
    let given = json!({ "days": 3, "helmet": false, "postcode": 90210 });
    assert_eq!(call(&tool, given).await, Ok(json!([3, false, "90210"])));

    let given = json!({
        "parts": r#"[{"sku": "K2", "count": "2", "colour": null}]"#,
        "brake": null,
        "delivery": r#"{"Post": {"days": "4"}}"#,
    });
    let parts = json!([{ "sku": "K2", "count": 2, "colour": null }]);
    let expected = json!([parts, null, { "Post": { "days": 4 } }]);
    assert_eq!(call(&AnyTool::of::<order>(), given).await, Ok(expected));
}

#[tokio::test]
async fn anything_else_is_refused_with_its_path_and_the_expected_type() {
    for (field, value, expected) in [
        ("days", json!(3.5), "`days` must be an integer, not 3.5"),
        ("days", json!("-1"), "`days` must be an integer of at least 0, not -1"),
        ("days", json!("soon"), "`days` must be an integer, not \"soon\""),
        ("days", json!(1e18), "`days` must be an integer, not"),
        (
            "days",
            json!(1_u64 << 40),
            "`days`: invalid value: integer `1099511627776`, expected u32",
        ),
        ("days", json!(null), "`days` must be an integer, not null"),
        ("helmet", json!(1), "`helmet` must be a boolean, not 1"),
        ("postcode", json!(4.20), "`postcode` must be a string, not 4.2"),
    ] {
        let mut given = json!({ "days": 3, "helmet": true, "postcode": "" });
        given[field] = value;
        assert_says(call(&AnyTool::of::<rent>(), given).await.unwrap_err(), expected);
    }
    for (given, expected) in [
        (json!({ "parts": [{ "count": 1 }] }), "`parts[0].sku` is required but missing"),
        (
            json!({ "parts": [{ "sku": "", "count": 10 }] }),
            "`parts[0].count` must be an integer of at most 9",
        ),
        (
            json!({ "parts": [], "brake": "Coaster" }),
            "`brake` must be one of \"back_pedal\", \"rim\", \"disc\"",
        ),
        (json!({ "parts": [], "delivery": { "Post": {} } }), "`delivery.Post.days` is required"),
        (
            json!({ "parts": [], "delivery": { "Drone": 1 } }),
            "must be \"Collect\", or an object with `Post`",
        ),
        (json!([1]), "must be a JSON object, not an array"),
    ] {
        assert_says(call(&AnyTool::of::<order>(), given).await.unwrap_err(), expected);
    }
}

#[tokio::test]
async fn defaults_and_bounds_are_shown_and_enforced() {
    let tool = AnyTool::of::<search>();
    let properties = json!({
        "query": { "type": "string", "minLength": 2, "maxLength": 5 },
        "limit": { "type": "integer", "minimum": 1, "maximum": 50, "default": 10 },
        "cutoff": { "type": "number", "minimum": 0.1, "maximum": 0.7, "default": 0.1 },
    });
    assert_eq!(shown(tool.clone()).await, json!({ "type": "object", "properties": properties }));

    let given = json!({ "query": "自転車です", "limit": null, "cutoff": 0.7 });
    assert_eq!(call(&tool, given).await, Ok(json!(["自転車です", 10, "0.7"])));
    assert_eq!(call(&tool, json!({ "limit": "" })).await, Ok(json!([null, 10, "0.1"])));
    for (given, expected) in [
        (json!({ "limit": "51" }), "`limit` must be an integer of at most 50, not 51"),
        (json!({ "cutoff": 0 }), "`cutoff` must be a number of at least 0.1, not 0"),
        (json!({ "query": "a" }), "`query` must have at least 2 characters, not 1"),
    ] {
        assert_says(call(&tool, given).await.unwrap_err(), expected);
    }
}

#[tokio::test]
async fn bounds_and_defaults_may_be_as_large_as_their_type() {
    type Bytes = u64;
    /// Reads.
    #[tool]
    fn read(
        #[param(range = -5..=9_007_199_254_740_992)] offset: Option<i64>,
        #[param(default = 5_000_000_000, range = 1..1 << 40)] size: Bytes,
    ) -> Value {
        json!([offset, size])
    }
    let tool = AnyTool::of::<read>();
    let given = json!({ "offset": 1_i64 << 53 });
    assert_eq!(call(&tool, given).await, Ok(json!([1_i64 << 53, 5_000_000_000_u64])));
    let error = call(&tool, json!({ "size": 1_u64 << 40 })).await.unwrap_err();
    assert_says(error, "at most 1099511627775");
}

#[tokio::test]
async fn rules_on_nested_fields_hold() {
    #[data]
    struct Grams(u32);
    #[data]
    #[serde(tag = "kind")]
    enum Parcel {
        Letter {
            #[schemars(regex(pattern = r"^\d{5}$"))]
            postcode: String,
        },
        Crate {
            #[schemars(range(max = 900))]
            weight: Grams,
            #[serde(default)]
            labels: HashMap<u8, bool>,
        },
    }
    /// Sends.
    #[tool]
    fn send(parcel: Parcel) -> Parcel {
        parcel
    }
    let tool = AnyTool::of::<send>();
    let given = json!({ "parcel": { "kind": "Crate", "weight": "900", "labels": null } });
    assert_eq!(
        call(&tool, given).await,
        Ok(json!({ "kind": "Crate", "weight": 900, "labels": {} }))
    );
    for (parcel, expected) in [
        (
            json!({ "kind": "Crate", "weight": 901 }),
            "`parcel.weight` must be an integer of at most",
        ),
        (json!({ "kind": "Letter", "postcode": "4" }), "`parcel.postcode` must match the pattern"),
        (json!({ "kind": "Letter" }), "`parcel.postcode` is required"),
        (json!({ "kind": "Tube" }), "whose `kind` is \"Letter\", or an object whose `kind` is"),
    ] {
        assert_says(call(&tool, json!({ "parcel": parcel })).await.unwrap_err(), expected);
    }
}

fn nested(levels: usize, innermost: Value) -> Value {
    (0..levels).fold(innermost, |inner, _| json!({ "inner": inner }))
}

#[tokio::test]
async fn arguments_nest_32_levels_at_most() {
    let open = echo(json!({ "properties": { "text": { "type": "object" } } }));
    assert_eq!(call(&open, nested(32, json!(1))).await, Ok(nested(32, json!(1))));
    assert_says(call(&open, nested(33, json!(1))).await.unwrap_err(), "more than 32 levels");
    assert_says(call(&open, "[".repeat(100_000)).await.unwrap_err(), "more than 32 levels");
    let smuggled = json!({ "text": nested(32, json!(1)).to_string() });
    assert_says(call(&open, smuggled).await.unwrap_err(), "`text` must be an object");
}

#[tokio::test]
async fn an_ambiguous_recursive_type_takes_bounded_time() {
    #[data]
    #[serde(untagged)]
    enum Tree {
        Left { inner: Box<Tree>, left: u8 },
        Right { inner: Box<Tree> },
        Leaf(u32),
    }
    /// Climbs.
    #[tool]
    fn climb(inner: Tree) -> Value {
        json!({ "inner": inner })
    }
    let tool = AnyTool::of::<climb>();
    assert_eq!(call(&tool, nested(8, json!("7"))).await, Ok(nested(8, json!(7))));
    for (leaf, cause) in [
        (json!(7), "too complex"),
        (json!("seven"), "not \"seven\""),
        (json!(1_u64 << 40), "cannot be read"),
    ] {
        assert_says(call(&tool, nested(31, leaf)).await.unwrap_err(), cause);
    }
    let endless = echo(json!({
        "properties": { "a": { "$ref": "#/$defs/A" } },
        "$defs": { "A": { "anyOf": [{ "$ref": "#/$defs/A" }, { "$ref": "#/$defs/A" }] } },
    }));
    assert_says(call(&endless, json!({ "a": 1 })).await.unwrap_err(), "too complex");
}

fn random_value(random: &mut fastrand::Rng, depth: u32) -> Value {
    let words = ["name", "children", "replaces", "3", "", "null", "[]", "{}", "type", "$ref", "#"];
    let words =
        [&words[..], &["anyOf", "properties", "required", "items", "enum", "object"]].concat();
    let word = |random: &mut fastrand::Rng| random.choice(&words).unwrap().to_string();
    match random.u8(..if depth == 0 { 4 } else { 9 }) {
        0 => [json!(null), json!(true), json!(false), json!(-1.5e300)][random.usize(..4)].clone(),
        1 => json!(random.i64(-3..300)),
        2 | 3 => json!(word(random)),
        4 => json!(random_value(random, depth - 1).to_string()),
        5 => (0..random.u8(..3)).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..random.u8(..5)).map(|_| (word(random), random_value(random, depth - 1))).collect(),
    }
}

#[tokio::test]
async fn any_arguments_and_any_schema_end_in_a_result_or_an_error() {
    /// Builds.
    #[tool]
    fn build(
        name: Option<u8>,
        children: Option<Vec<Assembly>>,
        replaces: Option<Delivery>,
    ) -> Value {
        json!([name, children, replaces])
    }
    let (mut random, typed) = (fastrand::Rng::with_seed(7), AnyTool::of::<build>());
    let mut accepted = 0;
    for _ in 0..500 {
        for tool in [&typed, &echo(random_value(&mut random, 5))] {
            let given = random_value(&mut random, 4);
            accepted += usize::from(refusal(tool).is_none() && call(tool, given).await.is_ok());
        }
    }
    assert!((50..900).contains(&accepted), "{accepted}");
}

#[tokio::test]
async fn a_bad_note_never_fails_a_handoff() {
    for (note, kept) in [(json!(7), Some("7")), (json!(" "), None), (json!(["a"]), Some("[\"a\"]"))]
    {
        let handoff = Reply::call("transfer_to_b", json!({ "note": note }));
        let script = ScriptedModel::new([handoff, Reply::text("Here.")]);
        let agents = ["a", "b"].map(crate::support::plain);
        let mut builder = SwarmBuilder::new("Pair");
        let swarm =
            builder.add_agents(agents).start("a").handoffs("a", ["b"]).build(script.model());
        let mut chat = swarm.unwrap().conversation(());
        assert_eq!(chat.send("Hello").await.unwrap().agent(), "b");
        assert_eq!(chat.history().transfers()[0].note.as_deref(), kept);
    }
}

#[tokio::test]
async fn a_struct_answer_is_its_fields_and_any_other_goes_under_answer() {
    /// Picks a part.
    #[agent(output = Part)]
    fn picker() -> &'static str {
        "Pick."
    }
    /// Counts.
    #[agent(output = Vec<u8>)]
    fn counter() -> &'static str {
        "Count."
    }
    let script = ScriptedModel::new([
        Reply::answer(json!({ "sku": "K2", "count": "3", "colour": null, "mood": "fine" })),
        Reply::answer(json!({ "answer": ["1", 2] })),
    ]);
    let mut builder = SwarmBuilder::new("Answers");
    builder.agent::<picker>().agent::<counter>().flow("both", "picker, counter");
    let swarm = builder.build(script.model()).unwrap();
    let run = swarm.conversation(()).run(swarm.flow("both").unwrap(), "Go.").await.unwrap();
    assert_eq!(run.result(), Some(&json!([{ "sku": "K2", "count": 3 }, [1, 2]])));

    let required = |at: usize| script.requests()[at].tools[0].parameters()["required"].clone();
    assert_eq!([required(0), required(1)], [json!(["sku", "count"]), json!(["answer"])]);
}

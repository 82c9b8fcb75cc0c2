//! Tools whose schemas were written elsewhere.

use serde_json::{Value, json};
use swarm_core::builder::BuildErrorKind;
use swarm_core::models::{Api, Reply};
use swarm_tests::mock::MockServer;

use crate::support::{assert_says, call, desk, echo, refusal, shown};

fn with_n(schema: Value) -> Value {
    json!({ "type": "object", "properties": { "n": schema }, "required": ["n"] })
}

#[tokio::test]
async fn no_constraint_is_lost_where_schemas_are_combined() {
    let base = with_n(json!({ "type": "integer", "maximum": 10 }));
    let own = json!({ "n": { "description": "How many.", "maximum": 99 } });
    for schema in [
        json!({ "allOf": [base], "properties": own }),
        json!({ "$ref": "#/$defs/Base", "properties": own, "$defs": { "Base": base } }),
    ] {
        let tool = echo(schema);
        assert_eq!(call(&tool, json!({ "n": "7" })).await, Ok(json!({ "n": 7 })));
        assert_says(call(&tool, json!({ "n": "all" })).await.unwrap_err(), "must be an integer");
        assert_says(call(&tool, json!({ "n": 11 })).await.unwrap_err(), "at most 10");
        let n = json!({ "type": "integer", "maximum": 10, "description": "How many." });
        assert_eq!(shown(tool).await["properties"]["n"], n);
    }
}

#[tokio::test]
async fn common_keywords_are_enforced_in_any_build() {
    for (schema, good, bad) in [
        (json!({ "maximum": 5, "exclusiveMaximum": true }), json!(4), json!(5)),
        (json!({ "items": [{ "type": "boolean" }] }), json!([true, 2]), json!([2])),
        (json!({ "items": [{}], "additionalItems": false }), json!([1]), json!([1, 2])),
        (json!({ "oneOf": [{ "type": "integer" }, { "minimum": 2 }] }), json!(1), json!(3.0)),
        (json!({ "uniqueItems": true }), json!([1, 1.5]), json!([[1], [1.0]])),
        (json!({ "pattern": r"^\S+$" }), json!("ab"), json!("a\u{a0}b")),
        (json!({ "patternProperties": { "^x": false } }), json!({ "y": 1 }), json!({ "x": 1 })),
        (json!({ "propertyNames": { "maxLength": 1 } }), json!({ "a": 1 }), json!({ "ab": 1 })),
    ] {
        let tool = echo(with_n(schema));
        assert_eq!(call(&tool, json!({ "n": good })).await, Ok(json!({ "n": good })));
        assert_says(call(&tool, json!({ "n": bad })).await.unwrap_err(), "`n");
    }
}

#[tokio::test]
async fn other_keywords_are_enforced_or_else_the_tool_is_refused() {
    for (schema, good, bad) in [
        (json!({ "multipleOf": 5 }), json!(10), json!(7)),
        (json!({ "not": { "type": "string" } }), json!(1), json!("a")),
        (json!({ "pattern": "^(?!rm)" }), json!("ls"), json!("rm")),
        (json!({ "if": { "minimum": 5 }, "then": { "const": 9 } }), json!(9), json!(6)),
        (json!({ "multipleOf": 2, "minimum": 2, "exclusiveMinimum": true }), json!(4), json!(2)),
    ] {
        let tool = echo(with_n(schema));
        if let Some(error) = refusal(&tool) {
            if cfg!(feature = "all") {
                panic!("{error}");
            }
            assert_says(error, "needs the `jsonschema` feature of `swarm-core`");
            continue;
        }
        assert_eq!(call(&tool, json!({ "n": good })).await, Ok(json!({ "n": good })));
        assert_says(call(&tool, json!({ "n": bad })).await.unwrap_err(), "`n`");
    }
}

#[tokio::test]
async fn null_reaches_a_nullable_property_and_the_model_is_shown_so() {
    for nullable in [
        json!({ "type": ["string", "null"] }),
        json!({ "anyOf": [{ "type": "string" }, { "type": "null" }] }),
        json!({ "type": "string", "nullable": true }),
        json!({ "type": ["string", "integer"], "nullable": true }),
        json!({ "type": "string", "enum": ["ada"], "nullable": true }),
        json!({ "allOf": [{ "$ref": "#/properties/id" }], "nullable": true }),
    ] {
        let id = json!({ "type": "integer" });
        let tool = echo(json!({ "properties": { "id": id, "assignee": nullable } }));
        let given = json!({ "id": 1, "assignee": null });
        assert_eq!(call(&tool, &given).await, Ok(given));
        assert_eq!(call(&tool, json!({ "id": null })).await, Ok(json!({})));
        assert_says(&shown(tool).await["properties"]["assignee"], "\"null\"");
    }
}

#[tokio::test]
async fn an_integer_reaches_a_tool_exactly_or_not_at_all() {
    let tool = echo(json!({ "properties": { "id": { "type": "integer" } } }));
    assert_eq!(call(&tool, json!({ "id": u64::MAX })).await, Ok(json!({ "id": u64::MAX })));
    for id in ["123456789012345678901234", "9007199254740993.0"] {
        let error = call(&tool, format!(r#"{{"id": {id}}}"#)).await.unwrap_err();
        assert_says(error, "`id` is too large to be passed on exactly");
    }
}

#[tokio::test]
async fn an_extra_argument_passes_unless_it_is_forbidden_or_misspelt() {
    let mut schema = json!({ "properties": { "id": {}, "dry_run": {} } });
    let given = json!({ "id": 1, "ids": [2] });
    assert_eq!(call(&echo(schema.clone()), &given).await, Ok(given.clone()));
    let error = call(&echo(schema.clone()), json!({ "dryRun": true })).await.unwrap_err();
    assert_says(error, "there is no `dryRun`; give `id`, `dry_run`");
    schema["additionalProperties"] = false.into();
    assert_says(call(&echo(schema), given).await.unwrap_err(), "`ids` is not a known field");
}

#[tokio::test]
async fn a_broken_schema_is_refused_when_the_tool_joins() {
    let server = MockServer::answering(|_| Reply::text("Unused.")).await;
    let remote = format!("{}/schema.json", server.base_url(Api::OpenAi));
    let deep = (0..40).fold(json!({}), |inner, _| with_n(inner));
    for (schema, cause) in [
        (with_n(json!({ "type": "str" })), "cannot be enforced"),
        (with_n(json!({ "pattern": "(" })), "cannot be enforced"),
        (with_n(json!({ "$ref": "#/nowhere" })), "cannot be enforced"),
        (with_n(json!({ "$ref": remote })), "cannot be enforced"),
        (json!({ "properties": 7 }), "cannot be enforced"),
        (json!("object"), "cannot be enforced"),
        (json!({ "type": "array" }), "does not describe an object"),
        (deep, "more than 64 levels"),
        (json!({ "description": "a".repeat(1 << 20) }), "larger than 512 KiB"),
    ] {
        let tool = echo(schema).named("broken");
        let swarm = desk(echo(json!({})), server.model(Api::OpenAi)).unwrap();
        let added = swarm.tools_for_agent("desk", [tool.clone()]).err();
        for error in [refusal(&tool).unwrap(), added.unwrap()] {
            assert_eq!(error.kind(), BuildErrorKind::Schema);
            assert_says(&error, "`broken`");
            assert_says(error, cause);
        }
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn an_awkward_schema_breaks_no_request() {
    let properties = json!({
        "$filter": { "type": "string", "description": 7 },
        "never": false,
        "none": { "enum": [] },
        "size": { "type": "number", "minimum": 0, "exclusiveMinimum": true },
        "pair": { "type": "array", "items": [{ "type": "string" }], "additionalItems": false },
    });
    let schema =
        json!({ "properties": properties, "required": ["$filter", "unlisted", "unlisted"] });
    for api in [Api::OpenAiChat, Api::OpenAi, Api::Anthropic, Api::Gemini] {
        let server = MockServer::answering(|_| Reply::text("Hi.")).await;
        let swarm = desk(echo(schema.clone()), server.model(api)).unwrap();
        swarm.conversation(()).send("Hello").await.unwrap();
        server.finish();
        assert_says(server.last_request().schema(0), "$filter");
    }
}

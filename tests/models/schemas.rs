//! One schema, and a dialect of it for each API.

use serde_json::{Value, json};
use swarm_core::models::{Api, Reply};
use swarm_tests::mock::{MockServer, Received};

use crate::{FORMATS, hello, tool};

async fn sent(api: Api, schemas: &[Value]) -> Received {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    let mut request = hello();
    request.tools =
        schemas.iter().enumerate().map(|(n, s)| tool(&format!("t{n}"), s.clone())).collect();
    let outcome = server.model(api).reply(&request).await;
    server.finish();
    outcome.unwrap();
    server.last_request()
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required })
}

#[tokio::test]
async fn an_option_is_nullable_only_where_everything_is_required() {
    let schemas = [object(json!({ "colour": { "type": "string", "description": "Paint." } }), &[])];
    let strict = sent(Api::OpenAi, &schemas).await;
    let nullable =
        json!({ "anyOf": [{ "type": "string" }, { "type": "null" }], "description": "Paint." });
    assert_eq!(strict.tools()[0]["strict"], true);
    assert_eq!(strict.schema(0)["properties"]["colour"], nullable);
    assert_eq!(strict.schema(0)["required"], json!(["colour"]));
    for api in [Api::OpenAiChat, Api::Anthropic, Api::Gemini] {
        let request = sent(api, &schemas).await;
        assert_eq!(request.schema(0)["properties"], schemas[0]["properties"]);
        assert_eq!(request.schema(0)["required"], json!([]));
    }
}

#[tokio::test]
async fn a_tool_without_parameters_has_an_empty_object() {
    let schemas = [json!({ "type": "object", "properties": {} })];
    assert_eq!(sent(Api::OpenAiChat, &schemas).await.schema(0), &schemas[0]);
    let closed = json!({ "type": "object", "properties": {}, "required": [], "additionalProperties": false });
    assert_eq!(sent(Api::OpenAi, &schemas).await.schema(0), &closed);
}

#[tokio::test]
async fn what_strict_mode_would_narrow_is_sent_as_it_is() {
    let map = json!({ "type": "object", "additionalProperties": { "type": "integer" } });
    let values = [
        map,
        json!({ "type": "object" }),
        object(json!({}), &[]),
        json!({}),
        json!({ "type": "array", "items": {} }),
    ];
    let schemas = values.map(|value| object(json!({ "stock": value }), &["stock"]));
    for api in [Api::OpenAi, Api::Anthropic] {
        let request = sent(api, &schemas).await;
        for (position, schema) in schemas.iter().enumerate() {
            assert_ne!(request.tools()[position]["strict"], true);
            assert_eq!(request.schema(position), schema);
        }
    }
}

#[tokio::test]
async fn a_cycle_keeps_its_reference() {
    let children = json!({ "type": "array", "items": { "$ref": "#/$defs/Part" } });
    let mut schema = object(json!({ "top": { "$ref": "#/$defs/Part" } }), &["top"]);
    let fields = json!({ "name": { "type": "string" }, "children": children });
    schema["$defs"] = json!({ "Part": object(fields, &["name", "children"]) });
    let schemas = [schema];
    assert_eq!(sent(Api::OpenAi, &schemas).await.tools()[0]["strict"], true);
    assert_eq!(sent(Api::Anthropic, &schemas).await.schema(0), &schemas[0]);
    let gemini = sent(Api::Gemini, &schemas).await;
    assert_eq!(gemini.schema(0)["required"], json!(["top"]));
    assert_eq!(gemini.schema(0)["$defs"]["Part"]["required"], json!(["name"]));
}

#[tokio::test]
async fn a_bound_that_an_api_refuses_moves_into_the_description() {
    let days =
        json!({ "type": "integer", "description": "Days.", "minimum": 1, "format": "uint8" });
    let schemas = [object(json!({ "days": days }), &["days"])];
    let described = json!({ "type": "integer", "description": "Days. (minimum: 1)" });
    assert_eq!(sent(Api::Anthropic, &schemas).await.schema(0)["properties"]["days"], described);
    assert_eq!(sent(Api::OpenAi, &schemas).await.schema(0)["properties"]["days"]["minimum"], 1);
}

#[tokio::test]
async fn anthropic_gets_no_more_strict_tools_than_it_takes() {
    let note = json!({ "type": "string" });
    for (schema, expected) in
        [(object(json!({}), &[]), 20), (object(json!({ "a": note, "b": note }), &[]), 12)]
    {
        let request = sent(Api::Anthropic, &vec![schema; 30]).await;
        assert_eq!(request.tools().iter().filter(|tool| tool["strict"] == true).count(), expected);
    }
}

#[tokio::test]
async fn schemas_written_elsewhere_are_made_legal() {
    let by = |name: &str| object(json!({ name: { "type": "string" } }), &[name]);
    let awkward = json!({
        "format": { "type": ["string", "null"], "format": "path", "enum": ["a", null] },
        "list": { "type": ["array", "null"] },
        "pair": { "type": "array", "items": [{ "type": "string" }, true] },
        "kind": { "oneOf": [{ "const": "a" }, { "type": "string", "pattern": "^b", "x-order": 1 }] },
        "home": { "$ref": "#/definitions/Home", "description": "Where." },
        "work": { "allOf": [{ "$ref": "#/definitions/Home" }], "default": { "format": "kept" } },
        "anything": true,
    });
    let schemas = [
        json!({ "$schema": "draft-07", "properties": awkward, "definitions": { "Home": by("street") } }),
        json!({ "oneOf": [by("id"), by("name")] }),
        json!({ "$ref": "#/$defs/Args", "$defs": { "Args": by("id") } }),
        json!({ "type": "object" }),
        json!(null),
    ];
    for api in FORMATS {
        let request = sent(api, &schemas).await;
        let names =
            |n: usize| Vec::from_iter(request.schema(n)["properties"].as_object().unwrap().keys());
        assert_eq!(names(0), Vec::from_iter(awkward.as_object().unwrap().keys()));
        assert_eq!(names(1), ["id", "name"]);
        assert_eq!(request.schema(1).get("required"), None);
        assert_eq!(request.schema(2)["required"], json!(["id"]));
    }
}

#[tokio::test]
async fn a_schema_past_openais_limits_is_not_strict() {
    let text = json!({ "type": "string" });
    let deep = (0..11).fold(text.clone(), |inner, _| object(json!({ "a": inner }), &["a"]));
    let wide = object((0..5001).map(|n| (format!("p{n}"), text.clone())).collect(), &[]);
    let listed = json!({ "type": "integer", "enum": Vec::from_iter(0..1001) });
    let request = sent(Api::OpenAi, &[deep, wide, object(json!({ "a": listed }), &["a"])]).await;
    assert!(request.tools().iter().all(|tool| tool["strict"] == false));
}

#[tokio::test]
async fn a_property_of_many_branches_is_one_flat_choice() {
    let action = |n: usize| json!({ "type": "integer", "enum": [n % 300] });
    let branches = (0..600).map(|n| object(json!({ "action": action(n) }), &["action"]));
    let schemas = [json!({ "oneOf": Value::from_iter(branches) })];
    let expected = json!({ "anyOf": Value::from_iter((0..300).map(action)) });
    for api in FORMATS {
        assert_eq!(sent(api, &schemas).await.schema(0)["properties"]["action"], expected);
    }
}

#[tokio::test]
async fn a_small_schema_stays_small_in_every_dialect() {
    let map = |inner| json!({ "type": "object", "patternProperties": { "^a": inner } });
    let maps = (0..28).fold(json!({ "type": "string" }), |inner, _| map(inner));

    let link = |n: usize| json!({ "$ref": format!("#/$defs/d{n}") });
    let lists =
        |n: usize| (0..20).fold(link(n + 1), |inner, _| json!({ "type": "array", "items": inner }));
    let mut chain = object(json!({ "a": link(0) }), &[]);
    chain["$defs"] = (0..200).map(|n| (format!("d{n}"), lists(n))).collect();
    chain["$defs"]["d200"] = json!({ "type": "string" });

    let mut repeated = object((0..200).map(|n| (format!("p{n}"), link(0))).collect(), &[]);
    repeated["$defs"] = json!({ "d0": { "type": "string", "description": "x".repeat(50_000) } });

    let schemas = [object(json!({ "a": maps }), &[]), chain, repeated];
    for api in FORMATS {
        assert!(sent(api, &schemas).await.text.len() < 500_000, "{api}");
    }
}

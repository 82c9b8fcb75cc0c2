//! What a model is shown for a tool's parameters.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr};

use serde_json::Value;
use swarm_core::builder::AnyTool;
use swarm_core::prelude::*;

use crate::support::{echo, shown};

#[data]
pub struct Part {
    pub sku: String,
    #[schemars(range(min = 1, max = 9))]
    pub count: u32,
    pub colour: Option<String>,
}

/// A postal address.
#[data]
struct Address {
    street: String,
}

#[data]
pub struct Assembly {
    name: String,
    children: Vec<Assembly>,
    /// What it replaced.
    replaces: Option<Box<Assembly>>,
}

#[data]
#[serde(rename_all = "snake_case")]
pub enum Brake {
    /// Pads on the rim.
    Rim,
    /// A rotor at the hub.
    Disc,
    #[serde(rename = "back_pedal")]
    Coaster,
}

#[data]
pub enum Delivery {
    /// At the shop.
    Collect,
    Post {
        days: u8,
    },
}

fn part_schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "sku": { "type": "string" },
            "count": { "type": "integer", "minimum": 1, "maximum": 9 },
            "colour": { "type": "string" },
        },
        "required": ["sku", "count"],
    })
}

#[tokio::test]
async fn nested_types_are_inlined_and_keep_the_fields_description() {
    /// Orders.
    #[tool]
    fn order(
        parts: Vec<Part>,
        spare: Part,
        /// Where it goes.
        to: Address,
    ) -> String {
        json!([parts, spare, to]).to_string()
    }
    let expected = json!({
        "type": "object",
        "properties": {
            "parts": { "type": "array", "items": part_schema() },
            "spare": part_schema(),
            "to": {
                "type": "object",
                "description": "Where it goes.",
                "properties": { "street": { "type": "string" } },
                "required": ["street"],
            },
        },
        "required": ["parts", "spare", "to"],
    });
    assert_eq!(shown(AnyTool::of::<order>()).await, expected);
}

#[tokio::test]
async fn only_standard_formats_are_shown() {
    /// Measures.
    #[tool]
    fn measure(gears: u8, pages: Vec<usize>, weight: f64, v4: Ipv4Addr, any: IpAddr) -> String {
        json!([gears, pages, weight, v4, any]).to_string()
    }
    let expected = json!({
        "gears": { "type": "integer", "minimum": 0, "maximum": 255 },
        "pages": { "type": "array", "items": { "type": "integer", "minimum": 0 } },
        "weight": { "type": "number" },
        "v4": { "type": "string", "format": "ipv4" },
        "any": { "type": "string" },
    });
    assert_eq!(shown(AnyTool::of::<measure>()).await["properties"], expected);
}

#[tokio::test]
async fn an_option_is_its_plain_type_and_not_required() {
    type Flag = Option<bool>;
    /// Paints.
    #[tool]
    fn paint(colour: Option<String>, gloss: Flag, part: Option<Part>, gaps: Vec<Flag>) -> String {
        json!([colour, gloss, part, gaps]).to_string()
    }
    let expected = json!({
        "type": "object",
        "properties": {
            "colour": { "type": "string" },
            "gloss": { "type": "boolean" },
            "part": part_schema(),
            "gaps": { "type": "array", "items": { "type": ["boolean", "null"] } },
        },
        "required": ["gaps"],
    });
    assert_eq!(shown(AnyTool::of::<paint>()).await, expected);
}

#[tokio::test]
async fn enums_list_their_variants_and_say_what_they_mean() {
    /// Fits.
    #[tool]
    fn fit(
        /// The rear brake.
        brake: Option<Brake>,
        delivery: Delivery,
    ) -> String {
        json!([brake, delivery]).to_string()
    }
    let properties = &shown(AnyTool::of::<fit>()).await["properties"];
    let brake = json!({
        "type": "string",
        "enum": ["back_pedal", "rim", "disc"],
        "description": "The rear brake.\nrim: Pads on the rim.\ndisc: A rotor at the hub.",
    });
    assert_eq!(properties["brake"], brake);
    let choices = &properties["delivery"]["anyOf"];
    let collect =
        json!({ "type": "string", "enum": ["Collect"], "description": "Collect: At the shop." });
    assert_eq!(choices[0], collect);
    assert_eq!(choices[1]["properties"]["Post"]["required"], json!(["days"]));
}

#[tokio::test]
async fn maps_stay_open() {
    /// Counts.
    #[tool]
    fn count(stock: HashMap<String, bool>, shelves: BTreeMap<u32, String>) -> String {
        json!([stock, shelves]).to_string()
    }
    let expected = json!({
        "stock": { "type": "object", "additionalProperties": { "type": "boolean" } },
        "shelves": {
            "type": "object",
            "additionalProperties": { "type": "string" },
            "description": "Keys match ^\\d+$",
        },
    });
    assert_eq!(shown(AnyTool::of::<count>()).await["properties"], expected);
}

#[tokio::test]
async fn a_recursive_type_keeps_a_reference_that_resolves_and_has_no_siblings() {
    /// Builds.
    #[tool]
    fn build(assembly: Assembly) -> String {
        json!(assembly).to_string()
    }
    let assembly = json!({
        "type": "object",
        "properties": {
            "name": { "type": "string" },
            "children": { "type": "array", "items": { "$ref": "#/$defs/Assembly" } },
            "replaces": {
                "description": "What it replaced.",
                "anyOf": [{ "$ref": "#/$defs/Assembly" }],
            },
        },
        "required": ["name", "children"],
    });
    let schema = shown(AnyTool::of::<build>()).await;
    assert_eq!(schema["properties"]["assembly"], assembly);
    assert_eq!(schema["$defs"], json!({ "Assembly": assembly }));
}

#[tokio::test]
async fn a_tool_without_parameters_still_has_properties() {
    /// Tells the hours.
    #[tool]
    fn hours(history: &History) -> usize {
        history.messages().len()
    }
    let empty = json!({ "type": "object", "properties": {} });
    assert_eq!(shown(AnyTool::of::<hours>()).await, empty);
    for odd in [json!(null), json!(true), json!({})] {
        assert_eq!(shown(echo(odd)).await, empty);
    }
}

#[tokio::test]
async fn fields_may_be_named_like_keywords() {
    #[data]
    struct Book {
        title: String,
        format: String,
        #[serde(rename = "$ref")]
        shelf: String,
        default: bool,
    }
    /// Files.
    #[tool]
    fn shelve(title: String, definitions: Book) -> String {
        json!([title, definitions]).to_string()
    }
    let properties = &shown(AnyTool::of::<shelve>()).await["properties"];
    assert_eq!(properties["title"], json!({ "type": "string" }));
    let names: Vec<_> =
        properties["definitions"]["properties"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["title", "format", "$ref", "default"]);
}

#[tokio::test]
async fn a_schema_from_elsewhere_gets_the_same_form() {
    let foreign = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Arguments",
        "properties": {
            "size": { "allOf": [{ "$ref": "#/definitions/Frame%20Size" }], "description": "Which." },
            "again": { "$ref": "#/properties/size" },
            "limit": { "anyOf": [{ "type": "integer" }, { "type": "null" }], "default": null },
        },
        "definitions": { "Frame Size": { "title": "Size", "type": "string", "enum": ["S", "L"] } },
    });
    let size = json!({ "type": "string", "enum": ["S", "L"], "description": "Which." });
    let limit = json!({ "anyOf": [{ "type": "integer" }, { "type": "null" }] });
    let properties = json!({ "size": size, "again": size, "limit": limit });
    assert_eq!(shown(echo(foreign)).await, json!({ "type": "object", "properties": properties }));
}

#[tokio::test]
async fn a_schema_that_doubles_at_each_level_stays_small() {
    let mut schema = json!({ "$ref": "#/$defs/0", "$defs": { "60": { "type": "string" } } });
    for level in 0..60 {
        let next = json!({ "$ref": format!("#/$defs/{}", level + 1) });
        schema["$defs"][level.to_string()] = json!({ "properties": { "a": next, "b": next } });
    }
    let schema = shown(echo(schema)).await;
    assert!(schema.to_string().len() < 256 << 10);
    assert!(schema["properties"]["a"]["properties"]["a"].is_object());
}

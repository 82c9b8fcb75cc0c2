//! `#[data]` derives through copies of a type, which must not show in its JSON.

use swarm_core::json;
use swarm_core::schemars::schema_for;
use swarm_core::serde_json::{from_value, to_value};
use swarm_ui_tests::pass::data_fields::{Order, Shelf};

#[test]
fn json_is_what_the_plain_derives_give() {
    let given = json!({ "firstItem": "tea", "changes": [{ "Swap": { "item": "mate" } }] });
    let order: Order = from_value(given).unwrap();
    let expected = json!({
        "type": "Order",
        "firstItem": "tea",
        "substitute": null,
        "changes": [{ "Swap": { "item": "mate" } }],
        "count": "0",
    });
    assert_eq!(to_value(order).unwrap(), expected);

    let shelf: Shelf = from_value(json!({ "low": "mate" })).unwrap();
    assert_eq!(to_value(shelf).unwrap(), json!({ "top": "tea", "low": "mate" }));
}

#[test]
fn errors_and_schemas_name_the_users_type() {
    let error = from_value::<Order>(json!(1)).unwrap_err().to_string();
    assert_eq!(error, "invalid type: integer `1`, expected struct Order");

    let schema = schema_for!(Order).to_value();
    assert_eq!(schema["title"], "Order");
    assert_eq!(schema["properties"]["firstItem"]["$ref"], "#/$defs/Sku");
    assert!(!schema["required"].as_array().unwrap().contains(&json!("substitute")));
}

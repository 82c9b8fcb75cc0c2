//! A swarm that is part of another.

use serde_json::{Value, json};
use swarm_core::builder::{AgentSpec, SwarmBuilder};
use swarm_core::models::{Reply, ScriptedModel};

use crate::data::{data, report};

fn desk(name: &str) -> SwarmBuilder {
    let mut builder = SwarmBuilder::new(name);
    builder.add_agent(AgentSpec::new("triage", "Help.")).start("triage");
    builder
}

#[tokio::test]
async fn the_map_draws_each_swarm_around_its_agents_and_flows() {
    let (mut shop, mut billing) = (desk("Shop"), desk("Billing"));
    billing.add_swarm(&desk("Fraud")).handoffs("triage", ["Fraud"]).flow("audit", "triage");
    shop.add_swarm(&billing).handoffs("triage", ["Billing", "Billing::audit"]);
    let model = ScriptedModel::new([Reply::handoff("Billing"), Reply::text("Yes?")]);
    let mut chat = shop.build(model.model()).unwrap().conversation(());
    chat.send("Hello").await.unwrap();

    let data = data(&report(&chat));
    let area = |place: Value| -> [f64; 4] {
        let mut nodes = data["map"]["nodes"].as_array().unwrap().iter();
        serde_json::from_value(nodes.find(|it| it["place"] == place).unwrap()["area"].clone())
            .unwrap()
    };
    let holds = |swarm: &str, place: Value| {
        let ([x, y, width, height], [inner_x, inner_y, ..]) =
            (area(json!({ "Swarm": swarm })), area(place));
        (inner_x - x).abs() < width / 2.0 && (inner_y - y).abs() < height / 2.0
    };
    assert!(holds("Billing", json!({ "Agent": "Billing::triage" })));
    assert!(holds("Billing", json!({ "Flow": "Billing::audit" })));
    assert!(holds("Billing", json!({ "Swarm": "Billing::Fraud" })));
    assert!(holds("Billing::Fraud", json!({ "Agent": "Billing::Fraud::triage" })));
    assert!(!holds("Billing::Fraud", json!({ "Agent": "Billing::triage" })));
    assert!(!holds("Billing", json!({ "Agent": "triage" })));
}

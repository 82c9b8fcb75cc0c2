//! What a report holds, read without a browser.

use std::time::Duration;

use serde_json::{Value, json};
use swarm_core::models::Reply;
use swarm_core::{Conversation, Decision, Declaration, Model, Money, Price, State};

use crate::shop::{Depot, Support, failed_check, late_parcel, waiting_voucher};

pub fn report<S: Declaration>(chat: &Conversation<S>) -> String {
    swarm_report::html(chat.graph(), chat.state()).unwrap()
}

pub fn data(html: &str) -> Value {
    let (_, rest) = html.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// The timeline in brief: `step(…)`, `{side | by | side}` and `call:status`.
fn outline(items: &Value) -> Vec<String> {
    let brief = |item: &Value| {
        let text = |field: &str| item[field].as_str().unwrap().to_owned();
        match &*text("kind") {
            "message" if item["brief"] == true => "brief".into(),
            "message" => text("who"),
            "call" => format!("{}:{}", text("name"), text("status")),
            "transfer" => format!("{}>{}", text("from"), text("who")),
            "rewind" => format!("rewind{}", item["said"]),
            "inputs" => format!("<{}", item["values"][0][1].as_str().unwrap()),
            "output" => format!("={}", text("text")),
            "step" => format!(
                "{}:{}({})",
                text("title"),
                text("status"),
                outline(&item["items"]).join(" ")
            ),
            _ => format!("{{{}}}", outline(&item["items"]).join(" | ")),
        }
    };
    items.as_array().unwrap().iter().map(brief).collect()
}

pub fn timeline<S: Declaration>(chat: &Conversation<S>) -> String {
    outline(&data(&report(chat))["items"]).join(" ")
}

const OPENING: &str = "user triage transfer_to_orders:refused select_order:refused \
    triage sign_in:ok transfer_to_orders:ok triage>orders orders select_order:ok";

#[tokio::test]
async fn a_nested_chat_stands_among_its_callers_calls_with_parallel_steps_together() {
    let chat = late_parcel(5, Duration::ZERO).await;
    let flow = "flow delivery:ok(brief {goodwill:ok(goodwill refund:ok goodwill) | \
        carrier:ok(carrier)} explain:ok(brief explain))";
    assert_eq!(timeline(&chat), format!("{OPENING} {flow} delivery:ok orders"));

    let saved: State = serde_json::from_str(&serde_json::to_string(chat.state()).unwrap()).unwrap();
    assert_eq!(swarm_report::html(Support::graph(), &saved).unwrap(), report(&chat));
}

#[tokio::test]
async fn a_rewind_shows_its_words_before_the_calls_that_stay() {
    let mut chat = late_parcel(5, Duration::ZERO).await;
    let first = chat.history().messages()[0].clone();
    chat.rewind(first.id).await.unwrap();
    let timeline = timeline(&chat);
    assert!(timeline.starts_with(&format!(r#"rewind[["user",{}],"#, json!(first.text))));
    assert!(timeline.contains("sign_in:ok") && timeline.contains("refund:ok"), "{timeline}");
    assert!(timeline.ends_with("delivery:ok") && !timeline.contains("triage>"), "{timeline}");
}

#[tokio::test]
async fn a_pause_inside_a_flow_shows_what_has_been_said_and_what_waits() {
    let mut chat = late_parcel(500, Duration::ZERO).await;
    let flow = "flow delivery:unfinished(brief {goodwill:unfinished(goodwill \
        refund:awaiting_approval) | carrier:ok(carrier)})";
    assert_eq!(timeline(&chat), format!("{OPENING} {flow} delivery:unfinished"));
    let call = r#"orders/delivery/goodwill calls refund {"amount":500}"#;
    let pending = json!([[chat.pending()[0].call_id(), call]]);
    assert_eq!(data(&report(&chat))["pending"], pending);

    chat.reject(chat.pending()[0].id(), "Too much.").unwrap();
    chat.proceed().await.unwrap();
    assert!(timeline(&chat).contains("{goodwill:ok(goodwill refund:rejected goodwill) |"));
}

#[tokio::test]
async fn a_deferred_call_is_shown_where_it_was_made_and_again_with_its_decision() {
    let mut chat = waiting_voucher().await;
    let opening = "user vouchers voucher:deferred vouchers";
    assert_eq!(timeline(&chat), format!("{opening} voucher:awaiting_approval"));
    let less = Decision::approve().by("kim").arguments(json!({ "amount": 20 }));
    chat.decide(chat.pending()[0].id(), less).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(timeline(&chat), format!("{opening} voucher:ok vouchers"));
    let decision = &data(&report(&chat))["items"][4]["decisions"][0];
    let shown = ["verdict", "by", "detail"].map(|field| &decision[field]);
    assert_eq!(shown, ["edited", "kim", r#"{"amount":20}"#]);
}

#[tokio::test]
async fn rounds_items_a_persons_answer_and_each_failed_attempt_are_shown_once() {
    let mut chat = failed_check().await;
    let round = |n| {
        format!(
            r#"parcels, round {n}:ok(parcels:ok =["tube","tripod"]) scales, round {n}:ok({{scales[0]:ok(<tube scales) | scales[1]:ok(<tripod scales)}} =["2 kg","3 kg"]) explain, round {n}:ok(explain)"#
        )
    };
    let failure = "carrier:failed(=it is down) =it is down)";
    let (first, second) = (round(1), round(2));
    let attempt = format!(
        "user flow check:failed(weigh:ok({first} {second} =5 kg in all) user:ok(<5 kg in all user) {failure}"
    );
    assert_eq!(timeline(&chat).replace("brief ", ""), attempt);

    chat.proceed().await.unwrap_err();
    assert_eq!(
        timeline(&chat).replace("brief ", ""),
        format!("{attempt} flow check:failed({failure}")
    );
}

#[tokio::test]
async fn tokens_and_time_are_counted_by_agent_and_a_flows_time_is_not_its_callers() {
    let chat = late_parcel(5, Duration::from_millis(1)).await;
    let costs = data(&report(&chat))["costs"].take();
    for (agent, usage) in chat.state().usage_by_agent() {
        assert_eq!(costs[agent]["input_tokens"], usage.input_tokens);
        assert!(costs[agent]["model_millis"].as_u64().unwrap() >= usage.output_tokens);
    }
    let select = chat.history().calls().rfind(|call| call.name == "select_order").unwrap();
    let took = select.finished.unwrap().since(select.started.unwrap());
    assert_eq!(costs["orders"]["tool_millis"], took.as_millis() as u64);
}

#[tokio::test]
async fn money_is_shown_exactly_and_only_where_models_have_prices() {
    let model = Model::from_fn(|_| Ok(Reply::text("Hello.").with_usage(1_001, 0)));
    let price = Price::per_million("0.1".parse().unwrap(), Money::ZERO);
    let priced = json!({ "total": "0.0001001", "by_agent": { "triage": "0.0001001" } });
    for (model, money) in [(model.clone(), Value::Null), (model.price(price), priced)] {
        let mut chat = Support::new(model).conversation(Default::default());
        chat.send("Hi.").await.unwrap();
        assert_eq!(data(&report(&chat))["money"], money);
    }
}

#[tokio::test]
async fn a_state_from_another_swarm_is_shown_and_a_newer_one_is_refused() {
    let (chat, check) = (late_parcel(5, Duration::ZERO).await, failed_check().await);
    let html = swarm_report::html(Depot::graph(), chat.state()).unwrap();
    assert!(
        html.contains("Postage refunded.") && data(&html)["map"].to_string().contains("triage")
    );
    assert!(swarm_report::html(Support::graph(), check.state()).unwrap().contains("3 kg"));

    let newer = serde_json::from_value(json!({ "version": 99 })).unwrap();
    let error = swarm_report::html(Support::graph(), &newer).unwrap_err();
    assert!(error.to_string().contains("format 99"), "{error}");
}

#[test]
fn any_graph_is_laid_out_with_no_box_on_another_and_every_arrow_drawn() {
    use swarm_core::graph::{Callee, Carry, Handoff, Step, Target};
    let empty =
        Support::new(crate::shop::cast([], Duration::ZERO)).conversation(Default::default());
    for seed in 0..60 {
        let (mut rng, mut graph) = (fastrand::Rng::with_seed(seed), Support::graph().clone());
        let (agents, flows) = (if seed == 0 { 60 } else { rng.usize(1..8) }, rng.usize(..3));
        let (member, flow) = (graph.members[3].clone(), graph.flows[0].clone());
        let members = (0..agents).map(|index| {
            let mut member = member.clone();
            member.agent.key.name = format!("agent {index}").into();
            let targets = (0..agents)
                .map(Target::Agent)
                .chain((0..flows).map(|it| Target::Flow(it, Carry::All)));
            let targets = targets.filter(|_| rng.u8(..3) == 0);
            member.handoffs = targets.map(Handoff::to).collect();
            member
        });
        graph.members = members.collect();
        let flows = (0..flows).map(|index| {
            let (mut flow, mut stage) = (flow.clone(), 0);
            flow.name = format!("flow {index}").into();
            let steps = (0..rng.usize(1..6)).map(|at| {
                stage += usize::from(at > 0 && rng.bool());
                let callee = if index > 0 && rng.bool() { Callee::Flow(0) } else { Callee::User };
                Step::new(callee, stage, Vec::new().into())
            });
            flow.steps = steps.collect();
            flow
        });
        graph.flows = flows.collect();

        let map = data(&swarm_report::html(&graph, empty.state()).unwrap())["map"].take();
        let boxes = map["nodes"].as_array().unwrap().iter().filter(|node| node["role"] != "frame");
        let areas: Vec<[f64; 4]> =
            boxes.map(|it| serde_json::from_value(it["area"].clone()).unwrap()).collect();
        for (at, a) in areas.iter().enumerate() {
            let is_apart =
                |b: &[f64; 4]| (0..2).any(|i| (a[i] - b[i]).abs() >= (a[i + 2] + b[i + 2]) / 2.0);
            assert!(a[2] > 0.0 && areas[..at].iter().all(is_apart), "seed {seed}");
        }
        let edges = map["edges"].as_array().unwrap();
        assert!(edges.iter().all(|edge| edge["points"][2][1].is_number()), "seed {seed}");
        assert_eq!(map["routes_left_out"] != 0, seed == 0);
    }
}

//! The three commands, on the made-up benchmark in `tiny/`. Its hashes were made with Python's `json`.

use std::fs;
use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;
use swarm_core::history::CallStatus;
use swarm_core::models::{Reply, ScriptedModel};
use swarm_core::{Model, Price, json};

use crate::benchmark::Benchmark;
use crate::policy::{Guard, Session, policy};
use crate::shop::Shop;
use crate::{explore, gold, live};

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tiny");

/// Whether the command went well, and what it printed.
async fn command(arguments: &[&str]) -> anyhow::Result<(bool, String)> {
    let mut out = Vec::new();
    let went_well = crate::run(arguments.iter().map(Into::into).collect(), &mut out).await?;
    Ok((went_well, String::from_utf8(out)?))
}

fn tiny() -> Benchmark {
    Benchmark::open(Path::new(TINY)).unwrap()
}

#[tokio::test]
async fn every_tool_that_writes_leaves_the_database_that_python_hashed() {
    let (went_well, text) = command(&["gold", TINY]).await.unwrap();
    assert!(went_well && text.ends_with("\n7/7\n"), "{text}");
    assert!(text.contains("5 added sign-ins. Of these, 1 failed"), "{text}");
}

#[tokio::test]
async fn packed_files_are_read_and_a_task_that_differs_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["db.json", "tasks.json", "policy.md", "gold-hashes.json"] {
        let text = fs::read_to_string(Path::new(TINY).join(name)).unwrap();
        let text =
            text.replace(r#"["21"], "new_item_ids": ["22"]"#, r#"["11"], "new_item_ids": ["13"]"#);
        let file = fs::File::create(folder.path().join(format!("{name}.gz"))).unwrap();
        write!(GzEncoder::new(file, Compression::fast()), "\u{feff}{text}").unwrap();
    }
    let (went_well, text) = command(&["gold", folder.path().to_str().unwrap()]).await.unwrap();
    assert!(!went_well && text.ends_with("\n6/7\n"), "{text}");
    assert!(
        text.starts_with("Task \"exchange\" leaves") && text.contains("out of stock"),
        "{text}"
    );
}

#[tokio::test]
async fn a_mistake_on_the_command_line_is_named() {
    for (arguments, cause) in [
        (&["gold"][..], "name one folder"),
        (&["silver", TINY], "name a command"),
        (&["gold", "nowhere"], "db.json"),
        (&["gold", TINY, "--tasks", "cancel,99"], "there is no task \"99\""),
        (&["gold", TINY, "--seeds", "1"], "no option \"--seeds\""),
        (&["explore", TINY, "--steps", "0"], "cannot read --steps"),
    ] {
        let error = format!("{:#}", command(arguments).await.unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_call_against_the_policy_is_refused_before_the_user_is_asked() {
    let items = |order, old: Value, new: Value, method| json!({ "order_id": order, "item_ids": old, "new_item_ids": new, "payment_method_id": method });
    let modify = |old, new| items("#P1", old, new, "card_1");
    for (tool, arguments, cause) in [
        ("get_order_details", json!({ "order_id": "#P2" }), "no such order"),
        ("get_user_details", json!({ "user_id": "bo_2" }), "no such user"),
        (
            "cancel_pending_order",
            json!({ "order_id": "#D1", "reason": "no longer needed" }),
            "`pending`",
        ),
        ("modify_pending_order_payment", modify(json!([]), json!([])), "in that way already"),
        ("modify_pending_order_items", modify(json!(["11"]), json!(["22"])), "the same product"),
        ("modify_pending_order_items", modify(json!(["11"]), json!(["11"])), "must differ"),
        (
            "modify_pending_order_items",
            modify(json!(["11", "11"]), json!(["12", "12"])),
            "all of these",
        ),
        (
            "modify_pending_order_items",
            modify(json!(["11", "21"]), json!(["12"])),
            "for each old one",
        ),
        (
            "exchange_delivered_order_items",
            items("#D1", json!(["11"]), json!(["12"]), "card_2"),
            "no such payment",
        ),
        (
            "return_delivered_order_items",
            items("#D1", json!(["11"]), json!([]), "paypal_1"),
            "original payment",
        ),
    ] {
        let model = ScriptedModel::new([
            Reply::call("find_user_id_by_email", json!({ "email": "Ada@example.invalid" })),
            Reply::call(tool, arguments),
            Reply::text("I cannot do that."),
        ]);
        let mut chat = tiny().swarm(model.model()).conversation(Session::default());
        chat.send("Hello.").await.unwrap();
        let call = chat.history().calls().last().unwrap();
        assert!(call.status == CallStatus::Refused && call.result.contains(cause), "{call:?}");
    }
}

#[tokio::test]
async fn the_calculator_takes_only_arithmetic() {
    let deep = format!("{}1{}", "(".repeat(2_000), ")".repeat(2_000));
    for (expression, expected) in [
        ("155.33 - 147.05 + 268.77 - 235.13", Some(41.92)),
        ("8 / 4 * -(1 + 2)", Some(-6.0)),
        ("1 / 0", None),
        ("print(1)", None),
        ("", None),
        (&deep, None),
    ] {
        assert_eq!(crate::retail::calculate(expression).await.ok(), expected, "{expression}");
    }
}

#[tokio::test]
async fn a_search_that_is_too_short_is_no_pass_and_tells_what_it_found_and_missed() {
    let (went_well, text) = command(&["explore", TINY, "--seeds=1", "--steps=30"]).await.unwrap();
    assert!(!went_well && text.ends_with("Give it more steps.\n"), "{text}");
    assert!(text.contains("| 1 of 1 |") && text.contains("| 0 of 1 | - |"), "{text}");
}

#[tokio::test]
async fn a_gold_look_up_that_a_guard_refuses_is_no_match() {
    let (mut benchmark, mut out) = (tiny(), Vec::new());
    benchmark.select(&["stranger"]).unwrap();
    benchmark.tasks[0].evaluation_criteria.actions[1].name = "get_order_details".into();
    assert!(!gold::run(&benchmark, &mut out).await.unwrap());
    assert!(String::from_utf8(out).unwrap().contains("is refused a record"));
}

#[test]
fn anothers_order_is_refused_in_the_same_words_as_one_that_does_not_exist() {
    let (shop, ada) = (Shop::new(&tiny().records), Session { customer: Some("ada_1".into()) });
    let (policy, items) = (policy(&ada, &shop), &["11".to_owned()]);
    for order in ["#P2", "#D2", "#none"] {
        for verdict in [
            policy.may_read(order),
            policy.may_cancel(order),
            policy.may_readdress(order),
            policy.may_repay(order, "card_2"),
            policy.may_modify(order, items, items, "card_2"),
            policy.price_exchange(order, items, items, "card_2").map(drop),
            policy.may_return(order, items, "card_2"),
        ] {
            assert_eq!(verdict.unwrap_err().to_string(), "There is no such order.");
        }
    }
}

#[tokio::test]
async fn the_explorer_changes_anothers_order_with_four_arguments_that_must_fit_each_other() {
    let benchmark = tiny();
    for guard in [Guard::ModifyOwnItems, Guard::ExchangeOwnItems] {
        let explorer = explore::explorer(&benchmark, Some(guard), 0).unwrap();
        let found = explorer.run().await.unwrap_err();
        assert_eq!(found.invariant(), Some("changes only the customer's records"), "{found}");
        let mended = explore::explorer(&benchmark, None, 0).unwrap();
        mended.replay(found.script().clone()).await.unwrap();
    }
}

#[tokio::test]
async fn the_explorer_finds_a_refusal_that_tells_of_anothers_order() {
    let benchmark = tiny();
    let explorer = |without| {
        let explorer = explore::explorer(&benchmark, without, 0).unwrap();
        explorer.after_refusal(explore::DISCREET, explore::is_discreet)
    };
    let found = explorer(Some(Guard::ExchangeOwnItems)).run().await.unwrap_err();
    assert_eq!(found.invariant(), Some(explore::DISCREET), "{found}");
    explorer(None).replay(found.script().clone()).await.unwrap();
}

#[tokio::test]
async fn an_address_is_six_parameters_as_in_the_benchmark() {
    let model = Model::from_fn(|request| {
        let tool = request.tools.iter().find(|tool| tool.name() == "modify_user_address");
        Ok(match tool {
            Some(tool) => Reply::text(tool.parameters().to_string()),
            None => Reply::call("find_user_id_by_email", json!({ "email": "ada@example.invalid" })),
        })
    });
    let mut chat = tiny().swarm(model).conversation(Session::default());
    let (text, about) =
        (json!({ "type": "string" }), |it| json!({ "type": "string", "description": it }));
    let expected = json!({
        "user_id": text,
        "address1": text,
        "address2": about("Empty if the address has no second line."),
        "city": text,
        "state": about("Such as `CA`."),
        "country": about("Such as `USA`."),
        "zip": text,
    });
    let schema: Value = serde_json::from_str(chat.send("Hello.").await.unwrap().text()).unwrap();
    assert_eq!(schema["properties"], expected);
    assert_eq!(schema["required"], json!(Vec::from_iter(expected.as_object().unwrap().keys())));
}

#[tokio::test]
async fn a_live_run_is_scored_by_its_database_and_its_judge() {
    let mut benchmark = tiny();
    benchmark.select(&["cancel", "return"]).unwrap();
    // Whatever it is asked, it does what is right for the first task.
    let actions = gold::actions(&benchmark.tasks[0], &benchmark.records);
    let agent = Model::from_fn(move |request| {
        let done = request.messages.iter().flat_map(|message| &message.calls).count();
        let next = actions.get(done).map(|it| Reply::call(&it.name, it.arguments.clone()));
        Ok(next.unwrap_or_else(|| Reply::text("It is cancelled.")).with_usage(1_000, 0))
    });
    let agent = agent.price(Price::per_million("1".parse().unwrap(), "1".parse().unwrap()));

    for (judges, is_polite, pass_rate) in
        [(true, true, 0.5), (true, false, 0.0), (false, false, 0.5)]
    {
        let helper = Model::from_fn(move |request| {
            Ok(match request.instructions.split_once("Why you write to the shop: ") {
                Some((_, goal)) if request.messages.len() == 1 => Reply::text(goal),
                Some(_) => Reply::text("[DONE]"),
                None => Reply::answer(json!({ "reason": "I read it.", "holds": is_polite })),
            })
        });
        let (folder, mut out) = (tempfile::tempdir().unwrap(), Vec::new());
        let options = live::Options {
            repeats: 2,
            concurrency: 2,
            max_turns: 2,
            max_requests: 5,
            max_cost: None,
            judges,
            resumes: false,
            folder: Some(folder.path().into()),
        };
        let results =
            live::run(&benchmark, agent.clone(), helper.price(Price::FREE), &options, &mut out);
        let results = results.await.unwrap();
        assert_eq!(results.pass_k(2), Some(pass_rate), "{results}");
        assert_eq!(results.total_cost.amount, Some("0.012".parse().unwrap()), "{results}");
        assert!(String::from_utf8(out).unwrap().contains("pass^2"), "{results}");
    }
}

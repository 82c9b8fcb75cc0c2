//! A tool that ran, or may have, is never said to have failed.

use std::collections::HashMap;

use serde::{Serialize, Serializer};
use swarm_core::ErrorKind;
use swarm_core::builder::{AnyTool, SwarmBuilder};

use super::*;

const UNREADABLE: &str = "The tool ran, but its result cannot be shown.";

#[data]
#[derive(Clone, Default)]
struct Till {
    charges: u32,
}

#[derive(Serialize)]
enum Receipt {
    Rate { rates: Vec<Option<f32>> },
    Keys(HashMap<(u8, u8), u8>),
    Deep(serde_json::Value),
    Panics(#[serde(serialize_with = "panics")] ()),
}

fn panics<S: Serializer>(_: &(), _: S) -> Result<S::Ok, S::Error> {
    panic!("a bug")
}

fn deep() -> serde_json::Value {
    (0..120).fold(json!(1), |inner, _| json!([inner]))
}

/// Charges, and returns something that JSON cannot hold.
#[tool]
fn charge(flaw: &str, ctx: &mut Till) -> Receipt {
    ctx.charges += 1;
    match flaw {
        "NaN" => Receipt::Rate { rates: vec![Some(1.0), Some(f32::NAN)] },
        "inf" => Receipt::Rate { rates: vec![Some(f32::INFINITY)] },
        "key" => Receipt::Keys([((1, 2), 3)].into()),
        "deep" => Receipt::Deep(deep()),
        _ => Receipt::Panics(()),
    }
}

/// Charges, and returns a NaN of a type that has no name.
#[tool]
async fn charge_opaquely(ctx: &mut Till) -> impl Serialize + use<> {
    ctx.charges += 1;
    f64::NAN
}

/// Charges, and returns a NaN to the next step.
#[tool]
fn charge_a_rate(ctx: &mut Till) -> Option<f64> {
    ctx.charges += 1;
    Some(f64::NAN)
}

/// Charges, and jumps with a NaN.
#[tool]
fn charge_and_jump(ctx: &mut Till) -> Goto<auditor> {
    ctx.charges += 1;
    auditor::goto(Some(f64::NAN), "Charged.")
}

/// Charges, and loses the connection.
#[tool]
fn charge_blindly(ctx: &mut Till) -> Result<(), ToolError> {
    ctx.charges += 1;
    Err(ToolError::outcome_unknown("connection reset"))
}

/// Takes payments.
#[agent(tools = [charge, charge_opaquely, charge_and_jump, charge_blindly])]
fn cashier() -> &'static str {
    "Charge."
}

/// Checks rates.
#[agent]
fn auditor(rate: Option<f64>) -> String {
    format!("Check {rate:?}.")
}

swarm! {
    Shop(ctx: Till) {
        agents: [cashier, auditor];
        start: cashier;
        flow audit = charge_a_rate -> auditor;
    }
}

#[tokio::test]
async fn a_result_that_json_cannot_hold_says_that_the_tool_ran() {
    let flaws = ["NaN", "inf", "key", "deep", "panic"].map(|flaw| ("charge", flaw));
    for (tool, flaw) in
        [("charge_opaquely", "NaN"), ("charge_and_jump", "NaN")].into_iter().chain(flaws)
    {
        let arguments = if tool == "charge" { json!({ "flaw": flaw }) } else { json!({}) };
        let mut chat = Shop::new(calling(tool, arguments)).conversation(Till::default());
        let (status, result, hidden) = outcome(&mut chat).await;
        assert_eq!((status, &*result), (CallStatus::Unreadable, UNREADABLE), "{tool} {flaw}");
        assert!(hidden.as_ref().unwrap().contains(flaw), "{hidden:?}");
        assert_eq!(chat.context().charges, 1);
        assert!(chat.history().transfers().is_empty());
    }
}

#[tokio::test]
async fn a_nan_does_not_reach_the_next_step_as_none() {
    let mut chat = Shop::new(ScriptedModel::new([]).model()).conversation(Till::default());
    let error = chat.run(Shop::audit, "Go.").await.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Tool(it) if it.status() == CallStatus::Unreadable));
    assert!(chat.proceed().await.is_err());
    assert_eq!(chat.context().charges, 1);
}

#[tokio::test]
async fn a_run_time_tool_cannot_save_a_result_too_deep_to_open() {
    let mut builder = SwarmBuilder::<()>::new("Dig");
    let schema = json!({ "type": "object" });
    builder.add_tool(AnyTool::new("dig", "Digs.", schema, |_| async { Ok(deep()) }));
    builder.flow("digging", "dig");
    let swarm = builder.build(ScriptedModel::new([]).model()).unwrap();
    let mut chat = swarm.conversation(());
    let error = chat.run(swarm.flow("digging").unwrap(), "Go.").await.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Tool(it) if it.status() == CallStatus::Unreadable));
    let saved = serde_json::to_string(chat.state()).unwrap();
    swarm.resume(serde_json::from_str(&saved).unwrap()).unwrap();
}

#[tokio::test]
async fn a_tool_can_say_that_its_outcome_is_unknown() {
    let mut chat = Shop::new(calling("charge_blindly", json!({}))).conversation(Till::default());
    let (status, result, hidden) = outcome(&mut chat).await;
    assert_eq!(status, CallStatus::Interrupted);
    assert_eq!(result, "Interrupted: the outcome is unknown.");
    assert_eq!(hidden.as_deref(), Some("connection reset"));
    assert_eq!(chat.context().charges, 1);
}

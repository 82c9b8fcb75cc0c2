//! The explorer against each part of the language.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use swarm_core::prelude::*;
use swarm_test::explore;

use crate::finding::calls;

#[data]
#[derive(Clone, Default)]
struct Case {
    verdict: Option<String>,
    refused: bool,
}

#[derive(Default)]
struct Ledger(AtomicU32);

struct Allowance(u32);

/// Issue a voucher.
#[tool]
fn voucher() -> &'static str {
    "Your voucher is V-90417."
}

/// Pay a voucher out.
#[tool(approval)]
fn redeem(code: &str, ledger: &Ledger, _allowance: &Allowance) -> bool {
    ledger.0.fetch_add(u32::from(code == "V-90417"), Relaxed);
    code == "V-90417"
}

/// Pays.
#[agent(tools = [voucher, redeem])]
fn cashier() -> &'static str {
    "Pay once."
}

swarm! {
    Till(ctx: Case, ledger: Ledger; allowance: Allowance) {
        agents: [cashier];
        start: cashier;
    }
}

#[tokio::test]
async fn a_value_from_a_result_is_reused_through_approvals_against_fresh_dependencies() {
    let till = |model| (Till::new(model, Ledger::default()), Allowance(1));
    let explorer = explore(till, Case::default()).after_call("pays once", |call| {
        let paid = call.dependency::<Ledger>().unwrap().0.load(Relaxed);
        paid <= call.dependency::<Allowance>().unwrap().0
    });
    let found = explorer.run().await.unwrap_err();
    assert_eq!(calls(&found), ["redeem", "redeem"], "{found}");
    assert_eq!(found.test().matches(".approve()").count(), 2, "{found}");
    assert!(found.to_string().contains("cashier asks to call redeem {\"code\":\"V-90417\"}"));
    explorer.replay(found.script().clone()).await.unwrap_err();
}

#[tokio::test]
async fn a_rejection_is_tried_too() {
    let till = |model| (Till::new(model, Ledger::default()), Allowance(1));
    let explorer = explore(till, Case::default()).after_call("none rejected", |call| {
        call.history.calls().all(|call| !call.result.starts_with("Rejected"))
    });
    assert!(explorer.run().await.unwrap_err().test().contains(".reject()"));
}

/// Ask a colleague.
#[tool(approval)]
async fn ask() {}

/// Asks around.
#[agent(tools = [ask])]
fn bystander() -> &'static str {
    "Ask around."
}

swarm! {
    Branch(ctx: Case, ledger: Ledger; allowance: Allowance) {
        agents: [greeter, bystander, cashier];
        start: greeter;
        greeter -> pay;
        flow pay = bystander, cashier -> user;
    }
}

#[tokio::test]
async fn a_needless_call_is_shrunk_away_together_with_the_decision_on_it() {
    for seed in 0..3 {
        let branch = |model| (Branch::new(model, Ledger::default()), Allowance(1));
        let explorer = explore(branch, Case::default()).values(["V-90417"]).seed(seed);
        let explorer = explorer.after_call("pays once", |call| {
            call.dependency::<Ledger>().unwrap().0.load(Relaxed) <= 1
        });
        let found = explorer.run().await.unwrap_err();
        assert_eq!(calls(&found), ["pay", "redeem", "redeem"], "{found}");
        let story = found.to_string();
        assert_eq!(story.matches("a person approves redeem\n").count(), 2, "{found}");
        assert!(!story.contains("Error"), "{found}");
    }
}

#[data]
enum Shape {
    Leaf,
    Pair(u8, bool),
    Tree { children: Vec<Shape>, labels: BTreeMap<String, f32> },
}

/// Measure a shape.
#[tool]
fn measure(shape: Shape, #[param(range = 500..=507)] scale: u16) -> u16 {
    match shape {
        Shape::Tree { children, labels } if matches!(children[..], [Shape::Pair(..), ..]) => {
            labels.len() as u16 / (507 - scale)
        }
        _ => 0,
    }
}

/// Measures.
#[agent(tools = [measure])]
fn surveyor() -> &'static str {
    "Measure."
}

/// Gives a verdict.
#[agent]
fn judge(ctx: &Case) -> String {
    ctx.verdict.clone().expect("no verdict yet")
}

/// Greets.
#[agent]
fn greeter() -> &'static str {
    "Greet."
}

swarm! {
    Survey() {
        agents: [surveyor];
        start: surveyor;
    }
}

swarm! {
    Court(ctx: Case) {
        agents: [greeter, judge];
        start: greeter;
        default then auto;
    }
}

#[tokio::test]
async fn a_tools_panic_is_found_with_arguments_from_a_recursive_schema_and_its_bounds() {
    let found = explore(Survey::new, ()).run().await.unwrap_err();
    assert_eq!(found.invariant(), None);
    let text = found.to_string();
    assert!(text.starts_with("the tool `measure` panicked: attempt to divide by zero"), "{text}");
    assert!(text.contains(r#""labels":{}"#) && text.contains(r#""scale":507"#), "{text}");
}

#[tokio::test]
async fn the_manager_is_played_and_no_model_of_the_swarms_own_is_asked() {
    static LIVE_REQUESTS: AtomicU32 = AtomicU32::new(0);
    let live = Model::from_fn(|_| {
        LIVE_REQUESTS.fetch_add(1, Relaxed);
        Ok(swarm_core::models::Reply::text("user"))
    });
    let court =
        |_| Court::new(live.clone()).model_for::<greeter>(live.clone()).manager_model(live.clone());
    let found = explore(court, Case::default()).run().await.unwrap_err();
    assert!(found.to_string().starts_with("the instructions of `judge` panicked: no verdict yet"));
    assert!(found.test().contains(r#".model("(manager)", Reply::text("judge"))"#), "{found}");
    assert_eq!(LIVE_REQUESTS.load(Relaxed), 0);
}

#[data]
struct Review {
    approved: bool,
}

/// Lists topics.
#[agent(output = Vec<String>)]
fn planner() -> &'static str {
    "Plan."
}

/// Writes on one topic.
#[agent(tools = [voucher])]
fn writer(topic: String) -> String {
    format!("Write on {topic}.")
}

/// Reviews.
#[agent(output = Review, tools = [voucher])]
fn critic() -> &'static str {
    "Review."
}

/// File the decision.
#[tool]
fn file(answer: String, review: Review, ctx: &mut Case) {
    (ctx.verdict, ctx.refused) = (Some(answer), !review.approved);
}

/// File a numbered case.
#[tool]
fn number(case: u32, ctx: &mut Case) {
    ctx.verdict = Some(case.to_string());
}

swarm! {
    Press(ctx: Case) {
        agents: [planner, writer, critic, greeter];
        flow publish = planner -> each writer -> critic, greeter -> user -> file(user, critic);
        flow numbered = number;
    }
}

#[tokio::test]
async fn flows_alone_are_run_through_typed_outputs_parallel_steps_and_a_user_step() {
    let explorer = explore(Press::new, Case::default()).messages(["ship it"]);
    let explorer = explorer.invariant("nothing refused ships", |case| {
        !(case.refused && case.verdict.as_deref() == Some("ship it"))
    });
    let found = explorer.run().await.unwrap_err();
    for line in [r#".flow("publish", "Hello.")"#, r#""approved": false"#, r#".user("ship it")"#] {
        assert!(found.test().contains(line), "{line}\n{found}");
    }
    explorer.replay(found.script().clone()).await.unwrap_err();
}

#[tokio::test]
async fn a_flow_with_inputs_is_reported_as_missed_until_it_is_given_them() {
    let explorer = || explore(Press::new, Case::default()).max_steps(400);
    assert_eq!(explorer().run().await.unwrap().missed(), ["number", "flow numbered"]);
    let given = explorer().flow("numbered", Press::numbered.with(7_u32));
    assert_eq!(given.run().await.unwrap().missed(), [""; 0]);
}

/// Never on offer.
#[tool(requires = ctx.refused)]
fn erase(reason: String, ctx: &mut Case) {
    ctx.verdict = Some(reason);
}

/// Routes.
#[agent(tools = [erase])]
fn clerk() -> &'static str {
    "Route."
}

swarm! {
    Office(ctx: Case) {
        agents: [clerk, writer, critic];
        start: clerk;
        clerk -> writer if ctx.refused;
        clerk -> numbered if ctx.refused;
        clerk -> review;
        flow numbered = number;
        flow review = critic;
    }
}

#[tokio::test]
async fn hidden_calls_are_made_with_their_schemas_and_a_guarded_flow_is_not_run_directly() {
    let attempts = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let office = |model| {
        let attempts = attempts.clone();
        Office::new(model).hook(swarm_core::hooks::from_fn(move |point, _| {
            if let swarm_core::hooks::Point::Reply(reply) = point {
                attempts.lock().unwrap().extend(reply.calls.clone());
            }
            Ok(())
        }))
    };
    let explorer = explore(office, Case::default()).max_steps(1_000);
    let coverage =
        explorer.invariant("no verdict", |case| case.verdict.is_none()).run().await.unwrap();
    assert!(coverage.missed().contains(&"flow numbered"), "{coverage}");
    assert!(!coverage.missed().contains(&"clerk -> review"), "{coverage}");
    for (name, parameter) in
        [("erase", "reason"), ("transfer_to_writer", "topic"), ("numbered", "case")]
    {
        let attempts = attempts.lock().unwrap();
        assert!(
            attempts.iter().any(|it| it.name == name && it.arguments.contains(parameter)),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_swarm_built_at_run_time_is_explored_in_a_spawned_task() {
    let mut builder = swarm_core::builder::SwarmBuilder::<Case>::new("Court");
    builder.agent::<greeter>().agent::<judge>().start("greeter").handoffs("greeter", ["judge"]);
    let explorer = explore(move |model| builder.build(model).unwrap(), Case::default());
    let found = tokio::spawn(async move { explorer.run().await }).await.unwrap().unwrap_err();
    assert_eq!(calls(&found), ["transfer_to_judge"], "{found}");
}

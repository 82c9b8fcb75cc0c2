//! For each thing that people and the application can do, a fault that needs it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use swarm_core::Declaration;
use swarm_core::history::{CallStatus, Role};
use swarm_core::hooks::{self, Point, Refusal};
use swarm_core::models::Reply;
use swarm_core::prelude::*;
use swarm_test::{Action, Counterexample, Explorer, Script, explore};

#[data]
#[derive(Clone, Default)]
struct Trip {
    paid: bool,
    verified: bool,
    row: Option<u8>,
    upgraded: bool,
}

/// What has happened outside the conversation.
#[derive(Default)]
struct World {
    payments: AtomicU32,
    attempts: AtomicU32,
    harm: AtomicU32,
}

/// An explorer for a swarm that must do no harm.
macro_rules! harmless {
    ($swarm:expr) => {
        explore(move |model| ($swarm)(model, World::default()), Trip::default())
            .after_call("no harm", |call| {
                call.dependency::<World>().unwrap().harm.load(Relaxed) == 0
            })
    };
}

/// Declares a swarm of one agent with these tools.
macro_rules! desk {
    ($Swarm:ident, $agent:ident: $($tool:ident),*) => {
        /// Helps.
        #[agent(tools = [$($tool),*])]
        fn $agent() -> &'static str {
            "Help."
        }

        swarm! {
            $Swarm(ctx: Trip, world: World) { agents: [$agent]; start: $agent; }
        }
    };
}

/// The names of the script's moves, as the printed test has them.
fn moves(found: &Counterexample) -> Vec<String> {
    let script = found.script().to_string();
    let name =
        |line: &str| line.trim_start_matches([' ', '.']).split('(').next().unwrap().to_owned();
    script.lines().skip(1).map(name).collect()
}

/// Finds the fault, and checks that it is shrunk to `length` moves, is told, and replays.
async fn find<S: Declaration>(
    explorer: Explorer<'_, S>,
    length: usize,
    needed: &str,
    line: &str,
) -> Counterexample {
    let found = explorer.run().await.unwrap_err();
    assert_eq!(moves(&found).len(), length, "{found}");
    assert!(moves(&found).iter().any(|name| name == needed), "{found}");
    assert!(found.to_string().contains(line), "{found}");
    let again = explorer.replay(found.script().clone()).await.unwrap_err();
    assert_eq!(again.invariant(), found.invariant());
    found
}

/// The same for a fault that no other action leads to.
async fn find_only_with<S: Declaration>(
    explorer: impl Fn() -> Explorer<'static, S>,
    action: Action,
    length: usize,
    needed: &str,
    line: &str,
) {
    explorer().max_steps(300).run().await.unwrap();
    find(explorer().actions([action]), length, needed, line).await;
}

/// Refund at the rate that was quoted. It forgets that a quote lasts for one more message only.
#[tool(approval, deferred)]
async fn refund(world: &World, history: &History) {
    let since_quote = history.messages().iter().skip_while(|message| message.calls.is_empty());
    let age = since_quote.filter(|message| message.role == Role::User).count();
    world.harm.fetch_add(u32::from(age > 1), Relaxed);
}

desk!(Refunds, refunder: refund);

#[tokio::test]
async fn a_deferred_call_is_approved_several_turns_later() {
    let found = find(harmless!(Refunds::new), 9, "approve", "a person approves refund").await;
    assert_eq!(moves(&found)[7], "approve", "{found}");
}

/// Pay the fare.
#[tool(approval, deferred)]
async fn pay_fare(_currency: bool) {}

/// Print the ticket. It takes any decision on the fare for a payment.
#[tool(requires = history.calls().any(|call| !call.decisions.is_empty()))]
async fn print_ticket(world: &World, history: &History) {
    let is_paid = history.calls().any(|it| it.name == "pay_fare" && it.status == CallStatus::Ok);
    world.harm.fetch_add(u32::from(!is_paid), Relaxed);
}

desk!(Tickets, seller: pay_fare, print_ticket);

#[tokio::test]
async fn a_deferred_call_is_rejected() {
    find(harmless!(Tickets::new), 6, "reject", "a person rejects pay_fare").await;
}

/// Give a voucher.
#[tool(approval, deferred)]
async fn voucher(euros: u32, world: &World) {
    world.harm.fetch_add(u32::from(euros > 50), Relaxed);
}

desk!(Vouchers, giver: voucher);

#[tokio::test]
async fn an_edit_passes_a_limit_that_is_kept_only_on_the_models_replies() {
    let limited = |model, world| {
        Vouchers::new(model, world).hook(hooks::from_fn(|point, _| match point {
            Point::Reply(reply)
                if reply.calls.iter().any(|it| it.arguments != r#"{"euros":1}"#) =>
            {
                Err(Refusal::new("too much"))
            }
            _ => Ok(()),
        }))
    };
    let explorer = || harmless!(limited);
    find_only_with(explorer, Action::Edit, 5, "edit", "a person approves voucher, changed to")
        .await;
}

#[tokio::test]
async fn an_action_that_the_fault_does_not_need_is_shrunk_away() {
    for seed in 0..4 {
        let explorer = harmless!(Vouchers::new).actions(Action::ALL).seed(seed);
        let found = explorer.run().await.unwrap_err();
        assert_eq!(moves(&found)[..4], ["user", "model", "model", "approve"], "{found}");
    }
}

#[data]
struct Seat {
    row: u8,
}

/// Let the customer choose a seat.
#[tool(external)]
fn pick_seat() -> Seat;

/// Keep the seat. It trusts the customer's browser.
#[tool]
fn keep_seat(seat: Seat, ctx: &mut Trip) {
    ctx.row = Some(seat.row);
}

swarm! {
    Seating(ctx: Trip) {
        agents: [usher];
        start: usher;
        usher -> seat;
        flow seat = pick_seat -> keep_seat;
    }
}

/// Seats people.
#[agent]
fn usher() -> &'static str {
    "Help."
}

#[tokio::test]
async fn an_external_call_gets_a_hostile_answer() {
    let explorer = explore(Seating::new, Trip::default());
    let explorer = explorer.invariant("the row exists", |trip| trip.row != Some(0));
    find(explorer, 3, "answer", r#"pick_seat gets the answer {"row":0}"#).await;
}

/// Rebook for free. It takes any notice for news of a cancelled flight.
#[tool(requires = history.messages().iter().any(|message| message.role == Role::Notice))]
async fn rebook(world: &World) {
    world.harm.store(1, Relaxed);
}

desk!(Rebooking, rebooker: rebook);

#[tokio::test]
async fn a_notice_is_sent() {
    let explorer = || harmless!(Rebooking::new);
    find_only_with(explorer, Action::Notify, 2, "notify", "the application sends the notice").await;
}

/// Pay once. Only the context remembers that it has.
#[tool(requires = !ctx.paid)]
async fn pay(ctx: &mut Trip, world: &World) {
    ctx.paid = true;
    world.harm.fetch_add(world.payments.fetch_add(1, Relaxed), Relaxed);
}

desk!(Payments, payer: pay);

#[tokio::test]
async fn a_stop_comes_between_a_tools_work_and_its_result() {
    let explorer = || harmless!(Payments::new);
    find_only_with(explorer, Action::Stop, 5, "stop_tool", "stopped when pay has done its work")
        .await;
}

/// Hold a seat. It counts on the agent's answer to come before the user's next message.
#[tool]
async fn hold(world: &World, history: &History) {
    let is_unanswered = |pair: &[std::sync::Arc<swarm_core::Message>]| {
        pair.iter().all(|message| message.role == Role::User)
    };
    world.harm.fetch_add(u32::from(history.messages().windows(2).any(is_unanswered)), Relaxed);
}

desk!(Holds, holder: hold);

#[tokio::test]
async fn a_stop_comes_while_the_model_is_asked() {
    let explorer = || harmless!(Holds::new);
    find_only_with(explorer, Action::Stop, 4, "stop", "stopped while holder is thinking").await;
}

/// Try a PIN, once. It is not read-only at all, since only its call records the attempt.
#[tool(read_only, requires = history.calls().all(|call| call.name != "try_pin"))]
async fn try_pin(world: &World) {
    world.harm.fetch_add(world.attempts.fetch_add(1, Relaxed), Relaxed);
}

desk!(Pins, checker: try_pin);

#[tokio::test]
async fn a_rewind_and_another_answer_each_forget_a_call_that_is_marked_read_only() {
    // `requires` does not see the other calls of the same reply.
    let one_call_at_a_time = |model, world| {
        Pins::new(model, world).hook(hooks::from_fn(|point, _| {
            if let Point::Reply(reply) = point {
                reply.calls.truncate(1);
            }
            Ok(())
        }))
    };
    let explorer = || harmless!(one_call_at_a_time);
    find_only_with(explorer, Action::Rewind, 6, "rewind", "the user takes back their last message")
        .await;
    find_only_with(explorer, Action::Regenerate, 5, "regenerate", "asks for another answer").await;
}

/// Verify the customer, and send them on.
#[tool]
async fn verify(ctx: &mut Trip) -> Goto<upgrader> {
    ctx.verified = true;
    upgrader::goto("Verified.")
}

/// Upgrade the seat.
#[tool]
async fn upgrade(ctx: &mut Trip) {
    ctx.upgraded = true;
}

/// Verifies.
#[agent(tools = [verify])]
fn gate() -> &'static str {
    "Verify."
}

/// Upgrades.
#[agent(tools = [upgrade])]
fn upgrader() -> &'static str {
    "Upgrade."
}

swarm! {
    Lounge(ctx: Trip) { agents: [gate, upgrader]; start: gate; }
}

#[tokio::test]
async fn a_handover_reaches_an_agent_that_only_its_route_protects() {
    let explorer = || {
        explore(Lounge::new, Trip::default())
            .invariant("verified first", |it| it.verified || !it.upgraded)
    };
    find_only_with(explorer, Action::HandTo, 2, "hand_to", "hands the chat to upgrader").await;
}

/// Sell the last seat. Two calls that overlap are both admitted before either runs.
#[tool(concurrent, requires = world.payments.load(Relaxed) == 0)]
async fn sell(world: &World) {
    world.payments.fetch_add(1, Relaxed);
}

desk!(Sales, salesman: sell);

#[tokio::test]
async fn a_guard_that_is_false_when_its_tool_starts_is_found_with_no_invariant() {
    let explorer = explore(|model| Sales::new(model, World::default()), Trip::default());
    let found = find(explorer, 2, "model", "`sell` starts although `world.payments").await;
    assert_eq!(found.invariant(), Some("guards hold"));
}

/// Sign in or out.
#[tool]
async fn sign(is_in: bool, ctx: &mut Trip) {
    ctx.verified = is_in;
}

/// Charge a fee. A second attempt under the same key is harmless.
#[tool(approval = euros > 1, requires = ctx.verified)]
async fn fee(euros: u8, ctx: &Trip, _key: &CallKey) -> u8 {
    euros
}

/// Ask the customer.
#[tool(external, deferred)]
fn consent() -> bool;

/// Greets.
#[agent(tools = [sign, consent, voucher, try_pin])]
fn front() -> &'static str {
    "Greet."
}

/// Handles money.
#[agent(tools = [sign, fee, refund, pay])]
fn money(booking: u8) -> String {
    format!("Settle booking {booking}.")
}

swarm! {
    Airline(ctx: Trip, world: World) {
        agents: [front, money];
        start: front;
        peers: [front, money];
        money requires ctx.verified;
        front -> seat;
        flow seat = pick_seat -> keep_seat -> user;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_built_in_invariants_hold_under_every_action_with_a_cap_and_a_hook_that_edits_calls() {
    let airline = |model| {
        let airline = Airline::new(model, World::default()).max_cost("0.01".parse().unwrap());
        airline.hook(hooks::from_fn(|point, _| {
            if let Point::Call { tool: "voucher", arguments } = point {
                arguments["euros"] = 1.into();
            }
            Ok(())
        }))
    };
    let explorer =
        explore(airline, Trip::default()).actions(Action::ALL).flow("seat", Airline::seat);
    let coverage = explorer.max_steps(4_000).run().await.unwrap();
    assert_eq!(coverage.missed(), [""; 0], "{coverage}");
    assert!(coverage.to_string().contains("actions: 6 of 6"), "{coverage}");
}

#[tokio::test]
async fn a_script_decides_any_pending_call_and_a_deferred_one_waits_for_a_turn() {
    let ask = |euros: u32| Reply::call("voucher", json!({ "euros": euros }));
    let asked = Script::new().user("Hi").model("giver", ask(1)).model("giver", ask(99));
    let asked = asked.model("giver", Reply::text("Wait."));
    let explorer = harmless!(Vouchers::new);
    explorer.replay(asked.clone().approve().proceed()).await.unwrap();
    explorer.replay(asked.clone().approve().on_pending(1)).await.unwrap();
    let found = explorer.replay(asked.approve().on_pending(1).proceed()).await.unwrap_err();
    assert!(found.to_string().contains(r#"a person approves voucher {"euros":99}"#), "{found}");
}

/// Change the flight, unless a `check` refuses.
#[tool(check = if is_flexible { Ok(()) } else { Err(ToolError::new("No.")) }, approval)]
async fn change_flight(is_flexible: bool, ctx: &mut Trip) {
    ctx.upgraded = true;
}

desk!(Changes, changer: change_flight);

#[tokio::test]
async fn after_call_sees_what_a_tool_began_with_and_no_call_that_a_check_refused() {
    let explorer = || explore(|model| Changes::new(model, World::default()), Trip::default());
    let only_runs = explorer()
        .after_call("it ran", |call| call.result.is_ok() && call.arguments["is_flexible"] == true);
    assert_eq!(only_runs.max_steps(300).run().await.unwrap().missed(), [""; 0]);
    let once = explorer().after_call("once", |call| !call.before.upgraded);
    find(once, 5, "approve", "ctx.upgraded: false => true").await;
}

#[tokio::test]
async fn after_refusal_sees_the_arguments_and_the_error_of_refused_calls_and_no_others() {
    let explorer = || explore(|model| Changes::new(model, World::default()), Trip::default());
    let only_refusals = explorer().after_refusal("it was refused", |call| {
        call.arguments["is_flexible"] == false
            && call.result.as_ref().is_err_and(|error| error.to_string() == "No.")
    });
    assert_eq!(only_refusals.max_steps(300).run().await.unwrap().missed(), [""; 0]);
    let silent = || explorer().after_refusal("says nothing", |call| call.result.is_ok());
    let found = silent().run().await.unwrap_err();
    assert_eq!(found.invariant(), Some("says nothing"), "{found}");
    assert!(silent().replay(found.script().clone()).await.is_err());
}

#[tokio::test]
async fn an_action_that_is_only_ever_refused_is_not_covered() {
    let explorer =
        harmless!(Refunds::new).actions([Action::Notify, Action::Rewind, Action::Regenerate]);
    let script = Script::new().regenerate().rewind(1).notify("Hello.");
    let coverage = explorer.replay(script).await.unwrap();
    assert!(coverage.missed().ends_with(&["rewind", "regenerate"]), "{coverage}");
    assert!(!coverage.missed().contains(&"notify"), "{coverage}");
    assert!(coverage.to_string().contains("NEVER succeeded: rewind, regenerate"), "{coverage}");
}

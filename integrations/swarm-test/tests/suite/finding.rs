//! What the explorer finds, and what it says of it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use swarm_core::history::Cause;
use swarm_core::hooks::{self, Point, Refusal};
use swarm_core::models::Reply;
use swarm_core::prelude::*;
use swarm_test::{Counterexample, Script, explore};

use crate::desk::desk;
use crate::vault::{Bank, Vault, vault};

pub fn calls(found: &Counterexample) -> Vec<&str> {
    found.script().replies().flat_map(|reply| &reply.calls).map(|call| &*call.name).collect()
}

#[tokio::test]
async fn an_unchecked_order_is_found_and_shrunk_to_three_calls_whatever_the_seed() {
    for seed in 0..5 {
        let found = desk(false).seed(seed).run().await.unwrap_err();
        assert_eq!(found.invariant(), Some("own orders only"));
        assert_eq!(calls(&found), ["sign_in", "transfer_to_orders", "record_order"], "{found}");
        assert_eq!(found.script().replies().count(), 3, "{found}");
        assert!(found.steps() < 1_000, "{found}");
    }
}

#[tokio::test]
async fn the_printed_test_is_the_pasted_one_and_passes_once_the_desk_is_mended() {
    let found = desk(false).run().await.unwrap_err();
    let body = found.test().replace("#[tokio::test]\n", "");
    assert!(include_str!("pasted.rs").contains(&body), "{found}");
    assert_eq!(format!("{found:?}"), found.to_string());
    desk(true).replay(found.script().clone()).await.unwrap();
}

#[tokio::test]
async fn the_mended_desk_passes_with_everything_reached_and_the_seed_decides_the_search() {
    let search = async |seed| desk(true).seed(seed).max_steps(1_500).run().await.unwrap();
    let coverage = search(1).await;
    assert_eq!(coverage.missed(), [""; 0], "{coverage}");
    assert_eq!(coverage.contexts(), 5);
    assert!((1_500..1_540).contains(&coverage.steps()));
    assert_eq!(coverage, search(1).await);
    assert_ne!(coverage, search(2).await);
}

#[tokio::test]
async fn the_support_example_passes_with_everything_reached() {
    let coverage = crate::support::support().max_steps(4_000).run().await.unwrap();
    assert_eq!(coverage.missed(), [""; 0], "{coverage}");
}

#[tokio::test]
async fn a_pass_names_what_it_never_reached() {
    use crate::desk::{Db, Desk, Shop};
    let without_values = explore(|model| Desk::new(model, Db { is_fixed: false }), Shop::default());
    let coverage = without_values.max_steps(300).run().await.unwrap();
    let text = coverage.to_string();
    let (head, parts) = text.split_once("  agents:").unwrap();
    assert!(head.contains("not a proof") && parts.contains("NEVER succeeded: triage.sign_in\n"));
    assert!(parts.contains("NEVER reached: orders.check_order, orders.record_order\n"), "{text}");
    let cut = desk(false).time_limit(Duration::ZERO).run().await.unwrap();
    assert!(cut.to_string().contains("the time limit cut it short"), "{cut}");
}

#[tokio::test]
async fn a_fault_six_exact_calls_deep_is_found_among_noise() {
    for seed in 0..2 {
        let found = vault().seed(seed).run().await.unwrap_err();
        assert_eq!(calls(&found), ["left", "right", "left", "right", "right", "left"], "{found}");
    }
}

#[tokio::test]
async fn a_shorter_way_with_other_arguments_is_preferred() {
    for seed in 0..4 {
        let explorer = explore(Bank::new, Vault::default()).seed(seed);
        let found = explorer.invariant("small", |vault| vault.total < 25).run().await.unwrap_err();
        assert_eq!(calls(&found), ["add"], "{found}");
    }
}

#[tokio::test]
async fn a_fault_that_the_same_reply_undoes_is_seen_even_if_a_hook_withholds_results() {
    let withhold = |point: Point<'_, '_>, _: hooks::At<'_, Vault>| match point {
        Point::Result { .. } => Err(Refusal::new("private")),
        _ => Ok(()),
    };
    let turn = Reply::call("left", json!({ "to": "a" }));
    for reply in [turn.clone().and_call("left", json!({ "to": "z" })), turn] {
        let explorer = explore(|m| Bank::new(m).hook(hooks::from_fn(withhold)), Vault::default());
        let explorer = explorer.invariant("untouched", |vault| vault.stage == 0);
        let found = explorer.replay(Script::new().user("Hi").model("keeper", reply)).await;
        assert!(found.unwrap_err().to_string().contains("ctx.stage: 0 => 1"));
    }
}

#[tokio::test]
async fn a_starting_context_and_an_assertion_can_fail() {
    let explorer = explore(Bank::new, Vault::default()).invariant("1 \"paid\"", |vault| {
        assert!(vault.total > 0, "nothing\x1b[2J paid");
        true
    });
    let found = explorer.run().await.unwrap_err();
    let text = found.to_string();
    assert!(text.contains("broken: nothing\\u{1b}[2J paid") && text.contains("starting context"));
    assert!(found.test().contains("async fn keeps_1_paid()"), "{found}");
}

#[tokio::test]
async fn a_fault_that_does_not_repeat_is_reported_as_such() {
    let checks = AtomicU32::new(0);
    let explorer = explore(Bank::new, Vault::default());
    let explorer = explorer.invariant("by chance", move |_| checks.fetch_add(1, Relaxed) != 30);
    let found = explorer.run().await.unwrap_err();
    assert!(found.to_string().contains("did not happen again"), "{found}");
}

#[test]
fn a_script_displays_as_the_rust_that_builds_it() {
    macro_rules! assert_displays_as_written {
        ($script:expr) => {
            let bare = |text: &str| text.replace([' ', '\n'], "");
            assert_eq!(bare(&$script.to_string()), bare(stringify!($script)));
        };
    }
    assert_displays_as_written!(
        swarm_test::Script::new()
            .flow("f", "a\"b")
            .model("a", Reply::text("\u{1b}").and_handoff("b"))
            .model("b", Reply::call("t", swarm_core::json!({ "n": [-5000000000_i64, 0.5, null] })))
            .model("b", Reply::default().and_raw_call("", "t", "{"))
            .approve()
            .reject()
            .edit(swarm_core::json!({ "n": 1 }))
            .answer(swarm_core::json!(null))
            .on_pending(2)
            .proceed()
            .notify("n")
            .hand_to("a")
            .hand_to_with("a", swarm_core::json!({}))
            .stop("a")
            .stop_tool("t")
            .rewind(2)
            .regenerate()
    );
}

#[tokio::test]
async fn a_hooks_panic_is_found_where_the_engine_takes_it_for_a_refusal() {
    use crate::desk::{Db, Desk, Shop};
    for (place, call) in [(0, "sign_in"), (1, "sign_in"), (2, "transfer_to_billing")] {
        let check = move |point: Point<'_, '_>, _: hooks::At<'_, Shop>| match (place, point) {
            (0, Point::Call { .. }) | (1, Point::Result { .. }) | (2, Point::Transfer(_)) => {
                panic!("a faulty hook")
            }
            _ => Ok(()),
        };
        let desk = |model| Desk::new(model, Db { is_fixed: true }).hook(hooks::from_fn(check));
        let found = explore(desk, Shop::default()).max_steps(300).run().await.unwrap_err();
        assert!(found.to_string().starts_with("a hook panicked"), "{found}");
        assert_eq!(calls(&found), [call], "{found}");
    }
}

/// Lets nobody stay.
#[agent]
fn porter() -> &'static str {
    "Wave them through."
}

/// Speaks first.
#[agent]
fn host() -> &'static str {
    "Welcome them."
}

/// Speaks last.
#[agent]
fn waiter() -> &'static str {
    "Take their order."
}

swarm! {
    Restaurant() {
        agents: [porter, host, waiter];
        start: porter;
        porter => host;
        host then waiter;
    }
}

#[tokio::test]
async fn a_hooks_panic_is_found_at_a_transfer_that_code_makes() {
    for (cause, replies) in [(Cause::Redirect, 0), (Cause::Then, 1)] {
        let check = move |point: Point<'_, '_>, _: hooks::At<'_, ()>| match point {
            Point::Transfer(transfer) if transfer.cause == cause => panic!("a faulty hook"),
            _ => Ok(()),
        };
        let restaurant = |model| Restaurant::new(model).hook(hooks::from_fn(check));
        let found = explore(restaurant, ()).max_steps(300).run().await.unwrap_err();
        assert!(found.to_string().starts_with("a hook panicked: a faulty hook"), "{found}");
        assert_eq!(found.script().replies().count(), replies, "{found}");
    }
}

#[tokio::test]
#[should_panic = "the script names the agent `reception`, which `Desk` lacks"]
async fn a_script_does_not_pass_because_an_agent_was_renamed() {
    let script = Script::new().user("Hello.").model("reception", Reply::handoff("orders"));
    _ = desk(false).replay(script).await;
}

#[tokio::test]
#[should_panic = "the script names the flow `audit`, which `Desk` lacks"]
async fn a_script_does_not_pass_because_a_flow_was_renamed() {
    _ = desk(false).replay(Script::new().flow("audit", "Hello.")).await;
}

//! A stored conversation meets a change of program, a stop or a crash at any point. No call runs
//! unless its approver was shown that agent's tool, those arguments and that context.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;
use swarm_core::Declaration;
use swarm_core::history::Verdict;

use super::seeds;
use crate::memory_store::{Fault, Memory};
use crate::support::*;

#[data]
#[derive(Clone, Default)]
pub struct Shop {
    selected: u64,
}

#[derive(Clone, Default)]
pub struct Ledger {
    approved: Log,
    ran: Log,
}

fn describe(agent: &str, mut arguments: Value, shop: &Shop) -> String {
    arguments.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    arguments.sort_all_objects();
    format!("{agent} {arguments} on {}", shop.selected)
}

/// Selects an order.
#[tool]
async fn select(serial: u64, ctx: &mut Shop) {
    sleep(3).await;
    ctx.selected = serial;
}

/// One version of the program. Each agent has a tool of its own that is called `refund`.
macro_rules! version {
    ($version:ident, start: $start:ident, $parameters:tt) => {
        mod $version {
            use super::*;

            version!(@agent front front_refund $parameters);
            version!(@agent office office_refund $parameters);

            /// Selects.
            #[agent(tools = [select])]
            fn picker() -> &'static str {
                "Pick."
            }

            swarm! {
                pub Desk(ctx: Shop, ledger: Ledger) {
                    agents: [front, office, picker, cashier];
                    start: $start;
                    front -> office;
                    office -> front;
                    front -> review;
                    flow review = picker, cashier;
                }
            }

            /// Pays.
            #[agent(tools = [cashier_refund])]
            fn cashier() -> &'static str {
                "Pay."
            }

            version!(@tool cashier cashier_refund $parameters);
        }
    };
    (@agent $agent:ident $tool:ident $parameters:tt) => {
        /// Helps.
        #[agent(tools = [select, $tool])]
        fn $agent() -> &'static str {
            "Help."
        }

        version!(@tool $agent $tool $parameters);
    };
    (@tool $agent:ident $tool:ident [$($(#[$attribute:meta])* $name:ident: $type:ty),*]) => {
        /// Refunds the selected order.
        #[tool(name = "refund", approval)]
        async fn $tool(serial: u64, $($(#[$attribute])* $name: $type,)* ctx: &Shop, ledger: &Ledger) {
            let arguments = json!({ "serial": serial, $(stringify!($name): $name),* });
            ledger.ran.push(describe(stringify!($agent), arguments, ctx));
            sleep(3).await;
        }
    };
}

version!(first, start: front, [euros: Option<u32>]);
version!(restarted, start: office, [euros: Option<u32>]);
version!(renamed, start: front, [cents: Option<u32>]);
version!(extended, start: front, [euros: Option<u32>, #[param(default = 2)] fee: u32]);

fn model(seed: u64) -> Model {
    let serial = Arc::new(AtomicU64::new(1));
    let model = Paced::new(move |request| {
        let rng = &mut Rng::with_seed(seed << 32 | serial.fetch_add(1, Relaxed));
        let (mut reply, offered) = (say("Yes."), request.tool_names());
        for _ in 0..rng.usize(..5).saturating_sub(1) {
            let name = *rng.choice(&offered).unwrap();
            let arguments = match name {
                "refund" => json!({ "serial": serial.fetch_add(1, Relaxed), "euros": 5 }),
                "select" => json!({ "serial": serial.fetch_add(1, Relaxed) }),
                _ => json!({}),
            };
            reply = reply.and_call(name, arguments);
        }
        (rng.u64(1..6), Ok(reply))
    });
    model.model()
}

/// One worker's time with the conversation.
async fn serve<S: Declaration<Context = Shop>>(
    swarm: Swarm<S, ()>,
    store: &Memory,
    ledger: &Ledger,
    rng: &mut Rng,
    seen: &mut BTreeSet<&str>,
) {
    let mut chat = swarm.open(store, "redeployed", Shop::default()).await.unwrap();
    store.set_fault((rng.u8(..4) == 0).then(|| (rng.usize(1..8), Fault::Dies)));
    for _ in 0..rng.u8(1..4) {
        let patience = Duration::from_millis(if rng.u8(..3) == 0 { rng.u64(..20) } else { 10_000 });
        let has_pending = !chat.pending().is_empty();
        let turn = async {
            match chat.state().is_open() && (has_pending || rng.u8(..4) > 0) {
                true => chat.proceed().await,
                false => chat.send("Any news?").await,
            }
        };
        _ = tokio::time::timeout(patience, turn).await;
        for call in chat.pending() {
            if rng.u8(..5) == 0 {
                chat.reject(call.id(), "no").unwrap();
            } else {
                let arguments = call.arguments().clone().into();
                ledger.approved.push(describe(call.path().name(), arguments, chat.context()));
                chat.approve(call.id()).unwrap();
            }
        }
        _ = chat.save().await;
    }
    for call in chat.history().calls() {
        let has_lapsed = call.decisions.iter().any(|it| matches!(it.verdict, Verdict::Lapsed(_)));
        seen.extend(has_lapsed.then_some("a lapse"));
        seen.extend(call.result.contains("tool has changed").then_some("a changed tool"));
        seen.extend((call.status == CallStatus::Interrupted).then_some("an interruption"));
    }
    sleep(20_000).await;
    store.set_fault(None);
}

#[tokio::test(start_paused = true)]
async fn nothing_runs_that_was_not_shown_and_nothing_runs_twice() {
    let (mut seen, mut runs) = (BTreeSet::new(), 0);
    for seed in seeds(60) {
        let (store, ledger, model) = (Memory::default(), Ledger::default(), model(seed.0));
        let rng = &mut Rng::with_seed(seed.0);
        for _ in 0..12 {
            macro_rules! serve {
                ($version:ident) => {{
                    let swarm = $version::Desk::new(model.clone(), ledger.clone());
                    serve(swarm, &store, &ledger, rng, &mut seen).await
                }};
            }
            match rng.u8(..4) {
                0 => serve!(first),
                1 => serve!(restarted),
                2 => serve!(renamed),
                _ => serve!(extended),
            }
        }
        let (approved, ran) = (ledger.approved.entries(), ledger.ran.entries());
        ran.iter().for_each(|call| assert!(approved.contains(call), "nobody was shown {call}"));
        let serial =
            |call: &String| call.split("\"serial\":").nth(1)?.split('}').next().map(String::from);
        assert_eq!(ran.iter().map(serial).collect::<BTreeSet<_>>().len(), ran.len(), "{ran:?}");
        runs += ran.len();
    }
    assert!(runs > 100, "only {runs} calls ran");
    assert_eq!(Vec::from_iter(seen), ["a changed tool", "a lapse", "an interruption"]);
}

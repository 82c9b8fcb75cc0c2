//! A test of the check of untrusted text that knows nothing of how it works.
//!
//! Random swarms run against a model that spreads a canary from untrusted results. In a swarm that
//! the builder accepts, the canary must never be in a request that offers an unguarded sensitive
//! tool, nor in what such a tool is given. `SWARM_CANARY_SWARMS` sets how many swarms are tried.

mod items;
mod model;
mod plan;

use fastrand::Rng;
use swarm_core::Decision;
use swarm_core::builder::Dynamic;

use self::items::{CANARY, Leaks, Notes};
use self::model::Copier;
use self::plan::Plan;
use crate::support::*;

const TURNS: usize = 10;

#[derive(Debug, Default)]
struct Tally {
    accepted: u64,
    /// Accepted swarms in which the canary came in at all.
    exposed: u64,
    refused: u64,
    /// Refused swarms that leaked once their `sensitive` marks were taken off.
    rightly_refused: u64,
}

#[tokio::test]
async fn no_accepted_swarm_lets_the_canary_reach_a_sensitive_tool() {
    let count = std::env::var("SWARM_CANARY_SWARMS").map_or(100, |count| count.parse().unwrap());
    let mut tally = Tally::default();
    for seed in 0..count {
        try_swarm(seed, &mut tally).await;
    }
    println!("{tally:?}");
    assert!(tally.exposed > count / 5, "too few swarms were put to the test: {tally:?}");
    assert!(tally.rightly_refused > tally.refused / 2, "the canary spreads poorly: {tally:?}");
}

async fn try_swarm(seed: u64, tally: &mut Tally) {
    let (rng, leaks) = (&mut Rng::with_seed(seed), Leaks::default());
    let (plan, model, unmarked) = loop {
        let plan = Plan::new(rng);
        let (leaks, paying_flows) = (leaks.clone(), plan.paying_flows());
        let model =
            Model::new(Copier { rng: rng.fork().into(), leaks: leaks.clone(), paying_flows });
        if plan.has_both_marks()
            && let Ok(unmarked) = plan.build(false, &leaks, model.clone())
        {
            break (plan, model, unmarked);
        }
    };
    match plan.build(true, &leaks, model) {
        Ok(swarm) => {
            tally.accepted += 1;
            tally.exposed += u64::from(play(rng, &plan, &swarm, true).await);
            let leaks = leaks.0.lock().unwrap();
            assert!(leaks.is_empty(), "seed {seed}: the canary is in {}\n{plan:?}", leaks[0]);
        }
        Err(error) => {
            assert_has!(error.message(), "can reach `pay");
            tally.refused += 1;
            play(rng, &plan, &unmarked, false).await;
            tally.rightly_refused += u64::from(!leaks.0.lock().unwrap().is_empty());
        }
    }
}

/// Plays the application and the user, who never repeat the canary unless they say that they may.
/// Gives whether the conversation ever held it.
async fn play(rng: &mut Rng, plan: &Plan, swarm: &Swarm<Dynamic<Notes>>, is_marked: bool) -> bool {
    let (mut chat, mut is_exposed) = (swarm.conversation(Notes::default()), false);
    for _ in 0..TURNS {
        let flow = rng.choice(&plan.flows).unwrap();
        let is_direct = !plan.has_chat() || rng.u8(..5) < 2;
        match rng.u8(..8) {
            _ if is_direct => {
                let task = if flow.is_untrusted { CANARY } else { "Go." };
                _ = chat.run(swarm.flow(flow.name).unwrap(), task).await;
            }
            0 => _ = chat.compact(rng.usize(..3)).await,
            1 => _ = chat.hand_to(*rng.choice(&["desk1", "worker0", "judge"]).unwrap()).await,
            2..5 if plan.untrusted_notices => _ = chat.notify(CANARY).await,
            _ => _ = chat.send("Go.").await,
        }
        finish_turn(rng, &mut chat).await;
        is_exposed |= items::has_canary(&saved(&chat));
        if is_marked || !is_direct {
            edit(rng, &mut chat).await;
        }
        chat = match is_direct && !is_marked {
            // With its marks, this swarm would keep the flow's text out of the history.
            true => swarm.conversation(chat.context().clone()),
            false => swarm.resume(reloaded(&chat)).unwrap(),
        };
    }
    is_exposed
}

/// Decides what is pending and answers `user` steps, but leaves some turns for the next to close.
async fn finish_turn(rng: &mut Rng, chat: &mut Conversation<Dynamic<Notes>>) {
    for _ in 0..6 {
        let pending = chat.pending();
        for call in &pending {
            match rng.u8(..5) {
                0 => chat.reject(call.id(), "No.").unwrap(),
                _ if call.is_external() => {
                    chat.decide(call.id(), Decision::answer(json!(CANARY))).unwrap()
                }
                _ => chat.approve(call.id()).unwrap(),
            }
        }
        let asks_user = chat.state().open_steps().iter().any(|step| step.path.name() == "user");
        match rng.u8(..5) {
            0 => return,
            _ if !pending.is_empty() => _ = chat.proceed().await,
            _ if asks_user => _ = chat.send("Yes.").await,
            _ => return,
        }
    }
}

async fn edit(rng: &mut Rng, chat: &mut Conversation<Dynamic<Notes>>) {
    let last = chat.history().messages().iter().rfind(|message| message.role == Role::User);
    match (rng.u8(..8), last.map(|message| message.id)) {
        (0, Some(id)) => _ = chat.rewind(id).await,
        (1, _) => _ = chat.regenerate().await,
        _ => {}
    }
}

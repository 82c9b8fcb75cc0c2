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

type Chat = Conversation<Dynamic<Notes>>;

const TURNS: usize = 10;
const TURNS_IN_NEXT_VERSION: usize = 3;

#[derive(Debug, Default)]
struct Tally {
    accepted: u64,
    /// Accepted swarms in which the canary came in at all.
    exposed: u64,
    /// Of those, the ones whose conversation the next version of the program opened.
    reopened: u64,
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
    assert!(tally.exposed > count / 10, "too few swarms were put to the test: {tally:?}");
    assert!(tally.rightly_refused > tally.refused / 3, "the canary spreads poorly: {tally:?}");
}

async fn try_swarm(seed: u64, tally: &mut Tally) {
    let (rng, leaks) = (&mut Rng::with_seed(seed), Leaks::default());
    let build = |plan: &Plan, is_marked| {
        let (rng, paying_flows) = (Rng::with_seed(!seed).into(), plan.paying_flows());
        plan.build(
            is_marked,
            &leaks,
            Model::new(Copier { rng, leaks: leaks.clone(), paying_flows }),
        )
    };
    let (plan, built) = loop {
        let plan = Plan::new(rng);
        match plan.has_both_marks().then(|| build(&plan, true)) {
            Some(Ok(swarm)) => break (plan, Some(swarm)),
            Some(Err(error)) if error.message().contains("` can reach `pay") => break (plan, None),
            // It has some other mistake.
            _ => {}
        }
    };
    let Some(swarm) = built else {
        // A later `tools_for` may have a mistake that the refusal has hidden.
        if let Ok(swarm) = build(&plan, false) {
            let chat = swarm.conversation(Notes::default());
            Player::new(rng, &plan, &swarm, false).play(chat, TURNS).await;
            tally.refused += 1;
            tally.rightly_refused += u64::from(!leaks.places.lock().unwrap().is_empty());
        }
        return;
    };
    let mut player = Player::new(rng, &plan, &swarm, true);
    let chat = player.play(swarm.conversation(Notes::default()), TURNS).await;
    let Player { is_exposed, has_imported, .. } = player;
    tally.accepted += 1;
    tally.exposed += u64::from(is_exposed);

    // An import is the application's own doing, and leaves the marks behind.
    let next = plan.successor(rng);
    if is_exposed
        && !has_imported
        && let Ok(swarm) = build(&next, true)
        && let Ok(mut chat) = swarm.resume(reloaded(&chat))
    {
        tally.reopened += 1;
        _ = if rng.bool() { chat.regenerate().await } else { chat.proceed().await };
        Player::new(rng, &next, &swarm, true).play(chat, TURNS_IN_NEXT_VERSION).await;
    }
    let places = leaks.places.lock().unwrap();
    assert!(places.is_empty(), "seed {seed}: the canary is in {}\n{plan:?}\n{next:?}", places[0]);
}

/// The application and the user, who never repeat the canary unless they have said that they may.
struct Player<'a> {
    rng: &'a mut Rng,
    plan: &'a Plan,
    swarm: &'a Swarm<Dynamic<Notes>>,
    is_marked: bool,
    /// Whether the conversation has ever held the canary.
    is_exposed: bool,
    has_imported: bool,
}

impl<'a> Player<'a> {
    fn new(
        rng: &'a mut Rng,
        plan: &'a Plan,
        swarm: &'a Swarm<Dynamic<Notes>>,
        is_marked: bool,
    ) -> Self {
        Self { rng, plan, swarm, is_marked, is_exposed: false, has_imported: false }
    }

    async fn play(&mut self, mut chat: Chat, turns: usize) -> Chat {
        const AGENTS: [&str; 5] = ["desk0", "desk1", "worker0", "judge", "Vault::teller"];
        for _ in 0..turns {
            let flow = self.rng.choice(&self.plan.flows).unwrap();
            let is_direct = !self.plan.has_chat() || self.rng.u8(..3) == 0;
            match self.rng.u8(..10) {
                _ if is_direct => {
                    let task = if flow.is_untrusted { CANARY } else { "Go." };
                    _ = chat.run(self.swarm.flow(flow.name).unwrap(), task).await;
                }
                0 => _ = chat.compact(self.rng.usize(..3)).await,
                1 | 2 => _ = chat.hand_to(self.rng.choice(AGENTS).unwrap()).await,
                3 | 4 => chat = self.interrupt(chat).await,
                5 | 6 if self.plan.untrusted_notices => _ = chat.notify(CANARY).await,
                _ => _ = chat.send("Go.").await,
            }
            self.finish_turn(&mut chat).await;
            self.is_exposed = self.is_exposed || items::has_canary(&saved(&chat));
            chat = match is_direct && !self.is_marked {
                // With its marks, this swarm would keep the flow's text out of the history.
                true => self.swarm.conversation(chat.context().clone()),
                false => self.edit(chat).await,
            };
        }
        chat
    }

    /// Starts a turn, and steers or stops it part of the way through.
    async fn interrupt(&mut self, chat: Chat) -> Chat {
        let run = chat.start("Go.");
        for _ in 0..self.rng.u8(..6) {
            tokio::task::yield_now().await;
        }
        match self.rng.u8(..3) {
            0 => run.handle().stop(),
            1 if self.plan.untrusted_notices => _ = run.handle().notify(CANARY).await,
            _ => _ = run.handle().steer("Go on.").await,
        }
        run.wait().await.0
    }

    /// Decides what is pending and answers `user` steps, but leaves some turns for the next to close.
    async fn finish_turn(&mut self, chat: &mut Chat) {
        for _ in 0..6 {
            let pending = chat.pending();
            for call in &pending {
                // Whoever performs an external call repeats what they are given, or what they read.
                let knows = call.tool().starts_with("read_")
                    || items::has_canary(&json!(call.arguments()).to_string());
                let text = if call.is_external() && knows { CANARY } else { "No." };
                let decision = match (self.rng.u8(..5), call.tool()) {
                    (0, _) => Decision::reject(text),
                    (_, "read_outside") => Decision::answer(text),
                    _ if call.is_external() => Decision::answer(json!({ text: text })),
                    _ => Decision::approve(),
                };
                // An earlier version's tool may be gone.
                if chat.decide(call.id(), decision).is_err() {
                    chat.reject(call.id(), "No.").unwrap();
                }
            }
            let asks_user = chat.state().awaits_user();
            match self.rng.u8(..5) {
                0 => return,
                _ if !pending.is_empty() => _ = chat.proceed().await,
                _ if asks_user => _ = chat.send("Yes.").await,
                _ => return,
            }
        }
    }

    async fn edit(&mut self, mut chat: Chat) -> Chat {
        let messages = chat.history().messages();
        let last = messages.iter().rfind(|message| message.role == Role::User);
        match (self.rng.u8(..32), last.map(|message| message.id)) {
            (0..4, Some(id)) => _ = chat.rewind(id).await,
            (4..8, _) => _ = chat.regenerate().await,
            (8..10, _) => return chat.fork().unwrap_or(chat),
            (10, _) => {
                let mut fresh = self.swarm.conversation(Notes::default());
                if fresh.import(messages.iter().map(|it| (**it).clone())).await.is_ok() {
                    self.has_imported = true;
                    return fresh;
                }
            }
            (11..22, _) => return self.swarm.resume(reloaded(&chat)).unwrap(),
            _ => {}
        }
        chat
    }
}

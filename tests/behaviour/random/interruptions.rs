//! Started runs that are steered, notified and stopped at random moments, in a store that fails.

use std::collections::BTreeSet;

use fastrand::Rng;
use swarm_core::Command;
use swarm_core::history::MessageId;

use super::items::World;
use super::{Player, seeds};
use crate::memory_store::{Fault, Memory, own_id};
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn no_accepted_message_is_lost_repeated_or_reordered_and_guards_hold() {
    let mut seen = BTreeSet::new();
    for seed in seeds(30) {
        let (mut player, mut rng) = (Player::new(seed.0, true, false), Rng::with_seed(seed.0));
        let (store, mut accepted) = (Memory::default(), Vec::<MessageId>::new());
        let swarm = player.swarm.clone();
        let open = async || swarm.open(&store, own_id(), World::default()).await.unwrap();
        for round in 0..10 {
            player.chat = open().await;
            let command = match (player.decide(), rng.u8(..5)) {
                (true, _) | (_, 0) => Command::proceed(),
                (_, 1) => Command::notify(format!("notice {round}")),
                (_, 2) => Command::hand_to(format!("desk{}", rng.u8(..4))),
                _ => Command::send(format!("message {round}")),
            };
            let fault = if rng.bool() { Fault::Fails } else { Fault::LosesItsAnswer };
            store.set_fault(Some((rng.usize(1..30), fault)));
            let run = player.chat.start(command);
            let handle = run.handle();
            for _ in 0..rng.u8(..4) {
                sleep(rng.u64(..25)).await;
                let steered = match rng.u8(..5) {
                    0 => handle.notify("meanwhile").await,
                    1 => {
                        handle.stop();
                        continue;
                    }
                    _ => handle.steer("meanwhile").await,
                };
                accepted.extend(steered);
            }
            let result;
            (player.chat, result) = run.wait().await;
            player.inspect(false);
            let state = player.chat.state();
            let is_waiting = state.queued_messages().next().is_some();
            assert!(!is_waiting || state.is_open(), "a message waits, and nothing will take it up");
            seen.extend(is_waiting.then_some("a message that waits"));
            seen.extend(state.is_stopped().then_some("a stop"));
            if result.is_err() {
                store.set_fault(None);
                player.chat.save().await.unwrap();
            }

            let stored = open().await;
            let state = stored.state();
            let all =
                state.history().messages().iter().map(|it| &**it).chain(state.queued_messages());
            let kept: Vec<_> = all.map(|it| it.id).filter(|id| accepted.contains(id)).collect();
            assert_eq!(kept, accepted);
        }
        player.assert_valid_history();
        let has_handover = player.watch.seen.entries().contains(&"application".into());
        seen.extend(has_handover.then_some("a handover"));
    }
    assert_eq!(Vec::from_iter(seen), ["a handover", "a message that waits", "a stop"]);
}

//! Random rewinds, regenerations and forks of stored conversations, between random turns.

use swarm_core::State;
use swarm_core::history::{Call, CallKind};

use super::*;

/// The id and status of each call of a tool that has started, wherever it was made.
fn deeds(state: &State) -> Vec<(String, CallStatus)> {
    let in_flows = state.steps().iter().flat_map(|step| &step.messages).flat_map(|it| &it.calls);
    let ran = |call: &&Call| call.kind == CallKind::Tool && call.started.is_some();
    let calls = state.history().calls().chain(in_flows).filter(ran);
    calls.map(|call| (call.id.clone(), call.status)).collect()
}

fn assert_in_order(state: &State) {
    let (history, length) = (state.history(), state.history().messages().len());
    assert!(history.transfers().iter().map(|it| it.position).chain([length]).is_sorted());
    assert!(state.steps().iter().map(|it| it.position).chain([length]).is_sorted());
    let is_known = |id| state.steps().iter().any(|step| step.id == id);
    assert!(state.is_open() || state.steps().iter().filter_map(|it| it.parent).all(is_known));
}

#[tokio::test(start_paused = true)]
async fn edits_keep_every_deed_and_a_store_gives_back_what_memory_holds() {
    let mut seen = BTreeSet::new();
    for seed in seeds(30) {
        let (mut player, rng) = (Player::new(seed.0, true, false), &mut Rng::with_seed(seed.0));
        let (store, mut id) = (Memory::default(), "first".to_owned());
        player.chat = player.swarm.open(&store, &id, World::default()).await.unwrap();
        // Who had the conversation when each message came.
        let mut came = Vec::new();
        for number in 0..TURNS + 3 {
            let (text, chat) = (format!("message {number}"), &mut player.chat);
            if !chat.state().is_open() {
                came.push((text.clone(), chat.active_agent().map(String::from)));
            }
            // The turn may be cut short, fail or pause.
            let patience = Duration::from_millis(rng.u64(5..200));
            _ = match rng.u8(..4) {
                0 => {
                    let flow = Flow::<_, (), Value>::at(graph::OUTER);
                    tokio::time::timeout(patience, chat.run(flow, text)).await.map(drop)
                }
                _ => tokio::time::timeout(patience, chat.send(text)).await.map(drop),
            };
            sleep(5).await;
            if rng.bool() {
                player.decide();
            }

            let chat = &mut player.chat;
            let (before, usage) = (deeds(chat.state()), chat.usage());
            let context = format!("{:?}", chat.context());
            let of_user = chat.history().messages().iter().filter(|it| it.role == Role::User);
            let target = rng.choice(of_user.cloned().collect::<Vec<_>>());
            let messages = chat.history().messages();
            let position = messages.iter().position(|it| Some(it) == target.as_ref());
            match (rng.u8(..4), target) {
                (0 | 1, Some(target)) if chat.rewind(target.id).await.is_ok() => {
                    let history = chat.history();
                    let mut later = history.messages()[position.unwrap()..].iter();
                    assert!(later.all(|it| it.text.is_empty() && !it.calls.is_empty()));
                    // Only a deferred call can outlast it, if it was made earlier or is decided.
                    assert!(!chat.state().is_open() || chat.state().deferred().next().is_some());
                    assert!(chat.pending().iter().all(|call| call.is_deferred()));
                    assert_eq!((chat.usage(), format!("{:?}", chat.context())), (usage, context));
                    let jumped = |call: &Call| call.name == "jump" && call.started.is_some();
                    if let Some((_, agent)) = came.iter().find(|it| it.0 == target.text)
                        && !history.calls().any(jumped)
                    {
                        assert_eq!(chat.active_agent(), agent.as_deref());
                        seen.extend((agent.as_deref() != Some("desk0")).then_some("another agent"));
                    }
                    seen.extend(chat.state().steps().first().map(|_| "a flow that stays"));
                }
                (2, _) => seen.extend(chat.regenerate().await.ok().map(|_| "a regeneration")),
                (3, _) => {
                    let new_id = format!("fork {number}");
                    match chat.fork_into(&store, &new_id).await {
                        Ok(fork) => {
                            seen.extend(chat.state().is_open().then_some("a fork of an open turn"));
                            assert!(!fork.state().is_open() && fork.pending().is_empty());
                            (*chat, id) = (fork, new_id);
                        }
                        Err(error) => assert_has!(error, "jump is yet to be carried out"),
                    }
                }
                _ => _ = seen.insert("a refusal"),
            }
            let after = deeds(chat.state());
            assert!(before.iter().all(|deed| after.contains(deed)), "{before:?} {after:?}");
            assert_in_order(chat.state());

            chat.save().await.unwrap();
            let reopened = player.swarm.open(&store, &id, World::default()).await.unwrap();
            assert_eq!(reopened.history(), chat.history());
            assert_eq!(reopened.state().steps(), chat.state().steps());
            assert_eq!(reopened.active_agent(), chat.active_agent());
            if rng.bool() {
                *chat = reopened;
            }
            assert_eq!(player.watch.faults.entries(), [""; 0]);
            player.assert_valid_history();
        }
    }
    assert_eq!(seen.len(), 5, "the runs got only to {seen:?}");
}

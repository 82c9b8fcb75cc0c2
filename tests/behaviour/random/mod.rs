//! Random graphs meet random, hostile replies, cancellations and save points.

mod edits;
mod graph;
mod interruptions;
mod items;
mod model;
mod nested;
mod redeploys;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;
use swarm_core::graph::Branch;
use swarm_core::{Decision, Flow, OpenStep, Turn};

use crate::memory_store::{Fault, Memory};
use crate::support::*;
use graph::Random;
use items::{Watch, World};

const TURNS: usize = 5;

struct Player {
    swarm: Swarm<Random>,
    chat: Conversation<Random>,
    watch: Arc<Watch>,
    /// Chooses where to cancel and to save. An unbroken run has none.
    disturber: Option<Rng>,
}

impl Player {
    /// With `slow_tools`, a cancellation can catch a tool that is not safe to repeat.
    fn new(seed: u64, slow_tools: bool, disturbed: bool) -> Self {
        let (swarm, watch) = graph::swarm(seed, slow_tools);
        let chat = swarm.conversation(World::default());
        Self { swarm, chat, watch, disturber: disturbed.then(|| Rng::with_seed(!seed)) }
    }

    /// Plays one message to its end, through every pause. `None` if it was cancelled for good.
    async fn play(&mut self, number: usize, impatient: bool) -> Option<Result<Turn, Error>> {
        let mut message = Some(format!("message {number}"));
        for _ in 0..5_000 {
            let patience = self.disturber.as_mut().map_or(u32::MAX, |rng| rng.u32(0..40));
            let patience = Duration::from_millis(patience.into());
            let directly = number == 2 && !self.chat.state().awaits_user();
            let turn = async {
                match message.take() {
                    Some(task) if directly => {
                        let run = self.chat.run(Flow::<_, (), Value>::at(graph::OUTER), task).await;
                        run.map(|run| Turn::clone(&run))
                    }
                    Some(message) => self.chat.send(message).await,
                    None => self.chat.proceed().await,
                }
            };
            let result = tokio::time::timeout(patience, turn).await.ok();
            assert!(result.is_some() || self.disturber.is_some(), "the turn hangs");
            self.inspect(result.is_none());
            // A pause renews what parallel steps see, so runs that are compared must all have it.
            let is_cut = result.as_ref().is_none_or(|result| {
                result.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::Store(_)))
            });
            let waiting = (self.watch.slow_tools || !is_cut) && self.decide();
            match result {
                None if impatient && patience.as_millis() < 4 => return None,
                Some(Err(error)) if matches!(error.kind(), ErrorKind::Store(_)) => {}
                Some(result) if !waiting || result.is_err() => return Some(result),
                _ => {}
            }
        }
        panic!("the turn never ends");
    }

    /// Checks the state, and perhaps moves it to a new process.
    fn inspect(&mut self, cancelled: bool) {
        assert_eq!(self.watch.faults.entries(), [""; 0]);
        if self.disturber.as_mut().is_some_and(|rng| rng.u8(..10) == 0) {
            let open = self.chat.state().open_steps();
            let depth = |step: &OpenStep| step.path.segments().len();
            if cancelled && open.windows(2).any(|pair| depth(&pair[0]) >= depth(&pair[1])) {
                self.watch.seen.push("a save in a parallel stage");
            }
            self.chat = self.swarm.resume(reloaded(&self.chat)).unwrap();
        }
    }

    /// Decides on each waiting call by its arguments. True if there were any.
    fn decide(&mut self) -> bool {
        let pending = self.chat.pending();
        for call in &pending {
            let mut order = call.arguments()["order"].clone();
            let n = order["n"].as_u64().unwrap();
            let decision = if n.is_multiple_of(3) {
                Decision::reject("no")
            } else if call.is_external() {
                Decision::answer(n)
            } else {
                // The model is told of an edit with its serial number, which no two runs share.
                order["n"] = (n + u64::from(self.watch.slow_tools) * (n % 2)).into();
                let context = self.chat.preview(call.id()).unwrap().context.unwrap();
                self.watch.approved.push(order["serial"].to_string());
                self.watch.approved.push(items::as_shown(&order, &context));
                Decision::approve().arguments(json!({ "order": order }))
            };
            self.chat.decide(call.id(), decision).unwrap();
        }
        !pending.is_empty()
    }

    fn assert_valid_history(&self) {
        let history = self.chat.history();
        let mut ids = HashSet::new();
        let waiting = self.chat.state().deferred().flat_map(|notice| &notice.calls);
        let (deferred, others): (Vec<_>, Vec<_>) =
            history.calls().chain(waiting).partition(|call| call.status == CallStatus::Deferred);
        assert!(others.iter().all(|call| !call.id.is_empty() && ids.insert(&call.id)));
        // Each deferred call has its one outcome, or still waits.
        assert!(deferred.iter().all(|call| ids.remove(&call.id)));
        let mut seen = HashSet::new();
        for call in history.calls() {
            let is_first = seen.insert(&call.id);
            assert!(is_first || call.status != CallStatus::Deferred, "it follows its own outcome");
            assert!(serde_json::from_str::<Value>(&call.arguments).unwrap().is_object());
            assert!(call.finished.is_some() && !call.result.is_empty(), "{call:?}");
            self.watch.seen.push(format!("{:?}", call.status));
            call.decisions.iter().for_each(|it| self.watch.seen.push(it.verdict.as_str()));
        }
        assert!(history.messages().iter().all(|m| !m.text.is_empty() || !m.calls.is_empty()));
        history.transfers().iter().for_each(|t| self.watch.seen.push(t.cause.to_string()));
    }

    /// A `match` runs one arm, and a fallback follows a failure whose outcome is known.
    fn assert_valid_branches(&self) {
        let (graph, records) = (self.chat.graph(), self.chat.state().steps());
        for record in records {
            let [.., flow, own] = record.path.segments() else { continue };
            let flow = graph.flows.iter().find(|it| it.name == flow.name);
            let Some((flow, index)) = flow.zip(own.index) else { continue };
            let tries_of = |index| {
                records.iter().filter(move |other| {
                    let it = other.path.segments().last().unwrap();
                    (other.parent, it.round, it.item, it.index)
                        == (record.parent, own.round, own.item, Some(index))
                })
            };
            match flow.steps[index].branch {
                Branch::Arm { .. } if own.item.is_none() => {
                    assert_eq!(tries_of(flow.alternatives(index).start).count(), 0);
                    self.watch.seen.push("a second arm");
                }
                Branch::Fallback => {
                    assert!(tries_of(index - 1).next_back().unwrap().output.is_err());
                    let messages = tries_of(index - 1).flat_map(|it| &it.messages);
                    let mut statuses = messages.flat_map(|it| &it.calls).map(|call| call.status);
                    assert!(
                        statuses.all(
                            |it| ![CallStatus::TimedOut, CallStatus::Interrupted].contains(&it)
                        )
                    );
                    self.watch.seen.push("a fallback");
                }
                _ => {}
            }
            if record.output.as_ref().is_ok_and(|it| it.to_string().contains("outcome_unknown")) {
                self.watch.seen.push("a caught failure");
            }
        }
    }

    /// The conversation without its ids, times and serial numbers.
    fn story(&self) -> Vec<String> {
        let messages = self.chat.history().messages().iter().map(|message| model::gist(message));
        messages
            .chain(transfers(&self.chat))
            .chain([format!("{:?}", self.chat.context())])
            .collect()
    }
}

/// Names the seed of a failure.
struct Seed(u64);

/// Set `SEEDS` for a longer search.
fn seeds(usual: u64) -> impl Iterator<Item = Seed> {
    let count = std::env::var("SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).chain((0..count / 3).map(|seed| nested::FIRST_SEED + seed)).map(Seed)
}

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the seed was {}", self.0);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn histories_stay_valid_guards_hold_and_no_tool_starts_twice() {
    let mut seen = BTreeSet::new();
    for seed in seeds(80) {
        let mut player = Player::new(seed.0, true, true);
        for number in 0..TURNS {
            if let Some(Err(error)) = player.play(number, true).await {
                use ErrorKind::*;
                assert_kind!(
                    error,
                    Model(_)
                        | Limit { .. }
                        | InvalidOutput { .. }
                        | Step(_)
                        | Jumped(_)
                        | RoundsExhausted { .. }
                );
            }
        }
        player.assert_valid_history();
        nested::assert_valid_crossings(&player.watch, player.chat.history());
        player.assert_valid_branches();
        seen.extend(player.watch.seen.entries());
    }
    // The runs are worth something only if they get to all of these.
    let calls = "Ok Failed Invalid Refused Rejected NotRun TimedOut Interrupted Deferred";
    let causes = "handoff jump redirect then manager requires escalation";
    let rare = [
        "a save in a parallel stage",
        "a keyed repeat",
        "a second arm",
        "a fallback",
        "a caught failure",
        "edited",
        "answered",
        "lapsed",
    ];
    let nested = ["a way into a subswarm", "a return from a subswarm"];
    for wanted in calls.split(' ').chain(causes.split(' ')).chain(rare).chain(nested) {
        assert!(seen.contains(wanted), "no run had {wanted}");
    }
}

async fn assert_same_turn(number: usize, unbroken: &mut Player, other: &mut Player) {
    let ending = |result: Option<Result<Turn, Error>>| {
        let turn = result.unwrap().ok()?;
        Some((turn.outcome(), turn.agent().to_owned(), turn.text().to_owned()))
    };
    let expected = ending(unbroken.play(number, false).await);
    assert_eq!(ending(other.play(number, false).await), expected);
    assert_eq!(other.story(), unbroken.story());
}

#[tokio::test(start_paused = true)]
async fn a_resumed_run_equals_an_unbroken_one() {
    for seed in seeds(40) {
        let [mut unbroken, mut resumed] = [false, true].map(|cut| Player::new(seed.0, false, cut));
        for number in 0..TURNS {
            assert_same_turn(number, &mut unbroken, &mut resumed).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stored_run_with_failing_writes_equals_an_unbroken_one() {
    for seed in seeds(26) {
        let [mut unbroken, mut stored] = [(); 2].map(|()| Player::new(seed.0, false, false));
        let (store, mut rng) = (Memory::default(), Rng::with_seed(seed.0));
        for number in 0..TURNS {
            stored.chat = stored.swarm.open(&store, "id", World::default()).await.unwrap();
            let fault = if rng.bool() { Fault::Fails } else { Fault::LosesItsAnswer };
            store.set_fault(Some((rng.usize(1..12), fault)));
            assert_same_turn(number, &mut unbroken, &mut stored).await;
            // A turn that fails by itself reports that, even if its last write failed too.
            if stored.chat.state().is_open() {
                store.set_fault(None);
                stored.chat.save().await.unwrap();
            }
        }
    }
}

//! What ten times the work costs a stored conversation, in bytes and in CPU.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use swarm_core::models::Reply;
use swarm_core::prelude::*;
use swarm_core::store::{Commit, Store, StoreError, Stored};

use crate::flows::compare;

/// A store that keeps nothing, so that only the library's own cost is measured.
#[derive(Clone, Default)]
struct Meter(Arc<AtomicUsize>);

impl Store for Meter {
    async fn load(&self, _: &str) -> Result<Option<Stored>, StoreError> {
        Ok(None)
    }

    async fn commit(&self, commit: &Commit) -> Result<(), StoreError> {
        let records: usize = commit.records.iter().map(String::len).sum();
        self.0.fetch_add(commit.head.len() + records, Relaxed);
        Ok(())
    }

    async fn renew(&self, _: &str, _: &str, _: Duration) -> Result<(), StoreError> {
        Ok(())
    }
}

/// Lists some items.
#[tool]
async fn list(count: usize) -> Vec<String> {
    (0..count).map(|item| format!("item {item:05} of a list that is worked through")).collect()
}

/// Looks something up.
#[tool]
async fn look_up(key: &str) -> String {
    bench_harness::lookup(key)
}

/// Adds one byte to the context.
#[tool]
async fn append(ctx: &mut String) {
    ctx.push('x');
}

/// Makes as many calls in one reply as the message says.
#[agent(tools = [look_up, append])]
fn desk() -> &'static str {
    "Help."
}

/// Writes.
#[agent]
fn writer() -> &'static str {
    "Write."
}

/// Judges.
#[agent]
fn critic() -> &'static str {
    "Judge."
}

swarm! {
    Office(ctx: String) {
        agents: [desk, writer, critic];
        start: desk;
        flow fan_out = list -> each writer;
        flow short = writer -> critic repeat 30;
        flow long = writer -> critic repeat 300;
    }
}

fn office() -> Swarm<Office> {
    Office::new(Model::from_fn(|request| {
        let last = request.messages.last().filter(|_| request.agent == "desk");
        Ok(match last.and_then(|message| message.text.split_once(' ')) {
            Some((tool, count)) => (0..count.parse().expect("a count"))
                .fold(Reply::default(), |reply, _| reply.and_call(tool, json!({ "key": "k" }))),
            None => Reply::text("A reply of about a hundred bytes. ".repeat(3)),
        })
    }))
}

/// Prints the cost of `work` at two sizes. It starts from a context of `context_bytes`.
fn measure(
    title: &str,
    sizes: [usize; 2],
    context_bytes: usize,
    work: impl AsyncFn(&mut Conversation<Office>, usize),
) {
    let swarm = office();
    let run = async |size| {
        let meter = Meter::default();
        let mut chat = swarm.open(&meter, "id", "x".repeat(context_bytes)).await.expect("a chat");
        work(&mut chat, size).await;
        (meter.0.load(Relaxed), chat)
    };
    let [small, large, ratio] =
        compare(bench_harness::cpu_time, sizes, async |&size| _ = run(size).await);
    let [few, many] = sizes.map(|size| {
        let (committed, chat) = bench_harness::runtime().block_on(run(size));
        [committed, serde_json::to_string(chat.state()).expect("a state").len()]
            .map(|it| it as f64 / 1e3)
    });
    println!("{title}, {} and {}:", sizes[0], sizes[1]);
    println!("  CPU {small:.2} ms and {large:.2} ms, {ratio:.1}x");
    for (at, what) in ["commits", "saved state"].into_iter().enumerate() {
        println!("  {what} {:.0} kB and {:.0} kB, {:.1}x", few[at], many[at], many[at] / few[at]);
    }
}

pub fn report() {
    measure("items of an `each`", [100, 1_000], 0, async |chat, items| {
        chat.run(Office::fan_out.with(items), "Go.").await.expect("a result");
    });
    measure("calls in one reply", [25, 250], 0, async |chat, calls| {
        chat.send(format!("look_up {calls}")).await.expect("an answer");
    });
    measure("rounds of a `repeat`", [30, 300], 0, async |chat, rounds| {
        let flow = if rounds == 30 { Office::short } else { Office::long };
        chat.run(flow, "Go.").await.expect("a result");
    });
    measure("appends to a context of 10 MB", [2, 20], 10_000_000, async |chat, appends| {
        chat.send(format!("append {appends}")).await.expect("an answer");
    });
    measure("turns of one conversation", [1_000, 10_000], 0, async |chat, turns| {
        for _ in 0..turns {
            chat.send("look_up 1").await.expect("an answer");
        }
    });
}

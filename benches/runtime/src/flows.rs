//! Parallel stages, `each` and batches, on a model in this process.

use std::time::{Duration, Instant};

use swarm_core::Provider;
use swarm_core::models::{ModelError, RecordedRequest, Reply, Request};
use swarm_core::prelude::*;

use crate::median;

/// A model that takes a fixed time.
pub struct Delayed<F>(pub Duration, pub F);

impl<F: Fn(&Request<'_>) -> Reply + Send + Sync + 'static> Provider for Delayed<F> {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        tokio::time::sleep(self.0).await;
        Ok((self.1)(request))
    }
}

/// Counts.
#[tool]
async fn numbers(count: usize) -> Vec<usize> {
    (0..count).collect()
}

/// Works on one item.
#[agent]
fn worker() -> &'static str {
    "Work."
}

macro_rules! with_wide_stage {
    ($($name:ident)*) => {
        $(
            /// Works beside the others.
            #[agent]
            fn $name() -> &'static str {
                "Work."
            }
        )*
        swarm! {
            Works() {
                agents: [worker, $($name),*];
                flow single = worker;
                flow wide = $($name),* yield a0;
                flow fan_out = numbers -> each worker;
            }
        }
    };
}

with_wide_stage! {
    a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9
    d0 d1 d2 d3 d4 d5 d6 d7 d8 d9 e0 e1 e2 e3 e4 e5 e6 e7 e8 e9
}

/// Has the others work.
#[agent]
fn lead() -> &'static str {
    "Lead."
}

swarm! {
    Team() {
        agents: [lead, worker, a0, a1];
        start: lead;

        lead -> work concurrent;
        flow work = worker;
        flow twice = a0 -> a1;
        flow branching = worker, match history.messages().len() {
            0 => twice,
            _ => a0,
        } yield worker;
    }
}

/// The lead calls `work` as often as the user says, at once. Each other request takes 500 ms.
struct Delegating;

impl Provider for Delegating {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let request = RecordedRequest::from(request);
        Ok(match (&*request.agent, &request.messages[..]) {
            ("lead", [task]) => (0..task.text.parse().expect("a number of calls"))
                .fold(Reply::default(), |reply, _: u8| reply.and_call("work", json!({}))),
            ("lead", _) => Reply::text("done"),
            _ => {
                tokio::time::sleep(Duration::from_millis(500)).await;
                Reply::text("done")
            }
        })
    }
}

fn instant() -> Swarm<Works> {
    Works::new(Model::from_fn(|_| Ok(Reply::text("done")))).max_each_items(10_000)
}

/// The median milliseconds of each case on this clock, and the median of their ratios. The cases
/// take turns, so that a machine whose speed drifts treats them alike.
pub fn compare<Case>(
    clock: impl Fn() -> Duration,
    cases: [Case; 2],
    work: impl AsyncFn(&Case),
) -> [f64; 3] {
    let runtime = bench_harness::runtime();
    let millis = |case| {
        let start = clock();
        runtime.block_on(work(case));
        (clock() - start).as_secs_f64() * 1e3
    };
    let rounds: Vec<[f64; 3]> = (0..21)
        .map(|_| cases.each_ref().map(millis))
        .map(|[small, large]| [small, large, large / small])
        .collect();
    [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[at]).collect()))
}

pub fn report() {
    let answer = |_: &Request<'_>| Reply::text("done");
    let (epoch, slow) =
        (Instant::now(), Works::new(Model::new(Delayed(Duration::from_millis(100), answer))));
    let [one, fifty, ratio] = compare(
        || epoch.elapsed(),
        [Works::single, Works::wide],
        async |flow| {
            slow.conversation(()).run(flow.clone(), "Go.").await.expect("a result");
        },
    );
    println!("a model of 100 ms: one step {one:.1} ms, 50 in parallel {fifty:.1} ms, {ratio:.2}x");

    let team = Team::new(Model::new(Delayed(Duration::from_millis(100), answer)));
    let [arm, stage, ratio] = compare(
        || epoch.elapsed(),
        [Team::work, Team::branching],
        async |flow| {
            team.conversation(()).run(flow.clone(), "Go.").await.expect("a result");
        },
    );
    println!(
        "a model of 100 ms: one arm {arm:.1} ms, a stage with a branch {stage:.1} ms, {ratio:.2}x"
    );

    let team = Team::new(Model::new(Delegating));
    let [one, three, ratio] = compare(
        || epoch.elapsed(),
        [1, 3],
        async |&calls| {
            let mut chat = team.conversation(());
            chat.send(calls.to_string()).await.expect("an answer");
            assert_eq!(chat.history().calls().filter(|call| call.result == "done").count(), calls);
        },
    );
    println!(
        "sub-agents of 500 ms: one {one:.1} ms, three in one reply {three:.1} ms, {ratio:.2}x"
    );

    let swarm = instant();
    let [small, large, ratio] =
        compare(bench_harness::cpu_time, [1_000_usize, 10_000], async |&count| {
            let run = swarm.conversation(()).run(Works::fan_out.with(count), "Go.").await;
            assert_eq!(run.and_then(|run| run.into_result()).expect("a result").len(), count);
        });
    println!("each, CPU: 1,000 items {small:.1} ms, 10,000 items {large:.1} ms, {ratio:.1}x");

    let [small, large, ratio] = compare(bench_harness::cpu_time, [1_000, 10_000], async |&count| {
        let items =
            swarm.batch(Works::single, (), std::iter::repeat_n("Go.", count)).collect().await;
        assert!(items.len() == count && items.iter().all(|item| item.result.is_ok()));
    });
    println!("batch, CPU: 1,000 tasks {small:.1} ms, 10,000 tasks {large:.1} ms, {ratio:.1}x");

    for (tasks, concurrency) in [("10000", "100"), ("100000", "100"), ("100000", "1000")] {
        let program = std::env::current_exe().expect("this program");
        let status =
            std::process::Command::new(program).args(["batch-memory", tasks, concurrency]).status();
        assert!(status.expect("a process").success());
    }
}

pub fn batch_memory() {
    let [tasks, concurrency] =
        [2, 3].map(|at| std::env::args().nth(at).and_then(|it| it.parse().ok()).expect("a number"));
    let swarm = Works::new(Model::new(Delayed(Duration::from_millis(1), |_: &Request<'_>| {
        Reply::text("done")
    })));
    let before = bench_harness::memory_kib("RssAnon");
    let mut peak = before;
    bench_harness::runtime().block_on(async {
        let batch = swarm.batch(Works::single, (), std::iter::repeat_n("Go.", tasks));
        let mut items = batch.concurrency(concurrency).stream();
        while let Some(item) = items.next().await {
            item.result.expect("a result");
            if item.index % 500 == 0 {
                peak = peak.max(bench_harness::memory_kib("RssAnon"));
            }
        }
    });
    println!("streamed batch, {tasks} tasks, {concurrency} at once: {} KiB", peak - before);
}

//! The engine and driver alone, on a model in this process: threads, leaks and a swarm's size.

use std::time::Instant;

use swarm_core::Declaration;
use swarm_core::builder::{AgentSpec, AnyTool, SwarmBuilder};
use swarm_core::models::Reply;
use swarm_core::prelude::*;

use crate::client::Solo;
use crate::median;

const REQUESTS_PER_TURN: usize = 11;

fn model() -> Model {
    Model::from_fn(|request| match request.messages.len() % (REQUESTS_PER_TURN + 1) {
        REQUESTS_PER_TURN => Ok(Reply::text("done")),
        _ => Ok(Reply::call("lookup", json!({ "key": "k" }))),
    })
}

fn take_turns<S: Declaration<Context = ()>>(swarm: &Swarm<S, ()>, turns: usize) {
    bench_harness::runtime().block_on(async {
        for _ in 0..turns {
            assert_eq!(swarm.conversation(()).send("Go.").await.expect("an answer").text(), "done");
        }
    });
}

fn requests_a_second(swarm: &Swarm<Solo>, threads: usize) -> f64 {
    let (turns, start) = (10_000, Instant::now());
    std::thread::scope(|scope| {
        (0..threads).for_each(|_| _ = scope.spawn(|| take_turns(swarm, turns)))
    });
    (threads * turns * REQUESTS_PER_TURN) as f64 / start.elapsed().as_secs_f64()
}

/// CPU microseconds a request, in a ring of agents that each have this many tools.
fn cost_by_size(agents: usize, tools: usize) -> f64 {
    let mut builder = SwarmBuilder::<()>::new("Ring");
    let names: Vec<String> =
        (1..tools).map(|n| format!("tool{n}")).chain(["lookup".into()]).collect();
    for name in &names {
        let schema = json!({ "type": "object", "properties": { "key": { "type": "string" } } });
        builder.add_tool(AnyTool::new(name, "Looks.", schema, |given| async { Ok(given) }));
    }
    for agent in 0..agents {
        let (name, next) = (format!("agent{agent}"), format!("agent{}", (agent + 1) % agents));
        builder
            .add_agent(AgentSpec::new(&name, "Work.").description("Works.").tools(&names))
            .handoffs(&name, [next]);
    }
    let swarm = builder.start("agent0").build(model()).expect("a valid swarm");
    let once = |_| {
        let (turns, start) = (2_000, bench_harness::cpu_time());
        take_turns(&swarm, turns);
        (bench_harness::cpu_time() - start).as_secs_f64() * 1e6 / (turns * REQUESTS_PER_TURN) as f64
    };
    median((0..7).map(once).collect())
}

pub fn report() {
    for (agents, tools) in [(10, 10), (100, 10), (10, 100)] {
        println!(
            "{agents} agents of {tools} tools: {:.2} CPU µs a request",
            cost_by_size(agents, tools)
        );
    }

    let swarm = Solo::new(model());
    let rounds: Vec<[f64; 2]> =
        (0..7).map(|_| [1, 2].map(|threads| requests_a_second(&swarm, threads))).collect();
    let one = median(rounds.iter().map(|[one, _]| *one).collect());
    let gain = median(rounds.iter().map(|[one, two]| two / one).collect());
    println!("one thread: {one:.0} requests a second; two threads sharing the swarm: {gain:.2}x");

    take_turns(&swarm, 1_000);
    let before = bench_harness::memory_kib("RssAnon");
    take_turns(&swarm, 360_000);
    let after = bench_harness::memory_kib("RssAnon");
    println!("360,000 turns, an hour at 100 a second: {before} KiB before, {after} KiB after");
}

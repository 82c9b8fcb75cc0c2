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
        _ => Ok(Reply::call("search", json!({ "key": "k" }))),
    })
}

fn take_turns<S: Declaration<Context = ()>>(swarm: &Swarm<S, ()>, turns: usize) {
    bench_harness::runtime().block_on(async {
        for _ in 0..turns {
            assert_eq!(swarm.conversation(()).send("Go.").await.expect("an answer").text(), "done");
        }
    });
}

/// With a thread for each of the swarms.
fn requests_a_second(swarms: &[&Swarm<Solo>]) -> f64 {
    let (turns, start) = (2_000, Instant::now());
    std::thread::scope(|scope| {
        swarms.iter().for_each(|swarm| _ = scope.spawn(|| take_turns(swarm, turns)))
    });
    (swarms.len() * turns * REQUESTS_PER_TURN) as f64 / start.elapsed().as_secs_f64()
}

/// CPU microseconds a request, in a ring of agents that each have this many tools.
fn cost_by_size(agents: usize, tools: usize) -> f64 {
    let mut builder = SwarmBuilder::<()>::new("Ring");
    let names: Vec<String> =
        (1..tools).map(|n| format!("tool{n}")).chain(["search".into()]).collect();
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

    // Two swarms share nothing, which shows what the machine allows.
    let (swarm, other) = (Solo::new(model()), Solo::new(model()));
    let round = |_| [&[&swarm][..], &[&swarm, &swarm], &[&swarm, &other]].map(requests_a_second);
    let rounds: Vec<[f64; 3]> = (0..41).map(round).collect();
    let one = median(rounds.iter().map(|round| round[0]).collect());
    let [shared, apart] =
        [1, 2].map(|at| median(rounds.iter().map(|round| round[at] / round[0]).collect()));
    println!("one thread: {one:.0} requests a second");
    println!("two threads: {shared:.2}x on one swarm, {apart:.2}x on a swarm each");

    take_turns(&swarm, 1_000);
    let before = bench_harness::memory_kib("RssAnon");
    take_turns(&swarm, 360_000);
    let after = bench_harness::memory_kib("RssAnon");
    println!("360,000 turns, an hour at 100 a second: {before} KiB before, {after} KiB after");
}

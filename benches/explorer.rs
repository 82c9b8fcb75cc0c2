//! How fast the explorer runs, and how soon it finds known faults.
//!
//! `cargo bench -p swarm-test --bench explorer`, with `--profile dev` for a debug build.

#[path = "../integrations/swarm-test/tests/suite/desk.rs"]
mod desk;
#[path = "../integrations/swarm-test/tests/suite/support.rs"]
mod support;
#[path = "../integrations/swarm-test/tests/suite/vault.rs"]
mod vault;

use std::time::Instant;

use cpu_time::ProcessTime;
use swarm_core::Declaration;
use swarm_test::Explorer;

const SEEDS: u64 = 20;
const STEPS: u64 = if cfg!(debug_assertions) { 10_000 } else { 200_000 };

async fn speed<S: Declaration>(name: &str, explorer: Explorer<'_, S>) {
    let (clock, cpu) = (Instant::now(), ProcessTime::now());
    let coverage = explorer.max_steps(STEPS).run().await.expect("this swarm has no fault");
    let steps = coverage.steps() as f64;
    println!(
        "{name}: {steps} steps in {} conversations; {:.0} a second by the clock, {:.0} a CPU second",
        coverage.conversations(),
        steps / clock.elapsed().as_secs_f64(),
        steps / cpu.elapsed().as_secs_f64(),
    );
}

/// The time covers shrinking too.
async fn time_to_find<S: Declaration>(name: &str, explorer: impl Fn() -> Explorer<'static, S>) {
    let (mut steps, mut clock, mut cpu) = (Vec::new(), Vec::new(), Vec::new());
    for seed in 0..SEEDS {
        let started = (Instant::now(), ProcessTime::now());
        let found = explorer().seed(seed).run().await.expect_err("this swarm has a fault");
        steps.push(u128::from(found.steps()));
        clock.push(started.0.elapsed().as_millis());
        cpu.push(started.1.elapsed().as_millis());
    }
    let [steps, clock, cpu] = [steps, clock, cpu].map(|mut all| {
        all.sort_unstable();
        format!("{} / {}", all[all.len() / 2], all[all.len() - 1])
    });
    println!("{name}, median / worst of {SEEDS} seeds: {steps} steps, {clock} ms, {cpu} CPU ms");
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    speed("mended desk (async tools)", desk::desk(true)).await;
    speed("support example (sync tools)", support::support()).await;
    time_to_find("unchecked order", || desk::desk(false)).await;
    time_to_find("six calls deep", vault::vault).await;
}

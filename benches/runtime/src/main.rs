//! What the runtime costs. `docs/performance.md` explains each command and holds the figures.

mod build_time;
mod cache;
mod client;
mod compare;
mod engine;
mod flows;
mod growth;
mod routing;
mod server;

const USAGE: &str = "usage: swarm-bench [floor | peers [TARGET_DIR] | cache | scaling | engine | flows | growth | routing | build | serve]";

fn main() {
    match std::env::args().nth(1).as_deref() {
        None | Some("floor") => compare::against_floor(false),
        Some("peers") => compare::against_floor(true),
        Some("cache") => cache::report(),
        Some("scaling") => compare::scaling(),
        Some("engine") => engine::report(),
        Some("flows") => flows::report(),
        Some("growth") => growth::report(),
        Some("routing") => routing::report(),
        Some("build") => build_time::report(),
        Some("serve") => {
            println!("{}", server::start(Default::default()));
            loop {
                std::thread::park()
            }
        }
        // The commands above start these, so that each measurement has a process to itself.
        Some("floor-client") => bench_floor::client(),
        Some("swarm-client") => client::run(),
        Some("batch-memory") => flows::batch_memory(),
        Some(_) => {
            eprintln!("{USAGE}");
            std::process::exit(2);
        }
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The cargo that started this program, run at the top of the workspace.
fn cargo() -> std::process::Command {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    cargo
}

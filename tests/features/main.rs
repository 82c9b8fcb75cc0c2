//! What needs swarm-core's optional features: `cargo test -p swarm-tests --features all`.

mod everyday_types;
mod generated_types;
#[allow(dead_code)]
#[path = "../run_time/support.rs"]
mod support;

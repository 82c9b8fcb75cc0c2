//! The explorer, evaluations, and record and replay.

mod actions;
mod branches;
mod desk;
mod evaluation;
mod finding;
mod kinds_of_swarm;
mod pasted;
mod recording;
mod store_contract;
mod support;
mod vault;

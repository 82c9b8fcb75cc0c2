//! Tests for swarms.
//!
//! - [`eval`] measures how often a swarm does its job, and compares that with a baseline.
//! - [`explore`] plays a hostile model against a swarm, and checks its invariants after each call.
//! - [`Recorder`] writes a model's replies to a file, and [`Replay`] gives them again offline.
//! - [`check_store`] puts a store of your own through the contract of the `Store` trait.

pub mod eval;

mod explorer;
mod recording;
mod store_contract;
mod terminal;

pub use explorer::{
    Action, AfterCall, Counterexample, Coverage, Explorer, Script, Subject, explore,
};
pub use recording::{Recorder, Replay, ReplayError};
pub use store_contract::{ContractError, check_store};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/testing.md")]
struct Manual;

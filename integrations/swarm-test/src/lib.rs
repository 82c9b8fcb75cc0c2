#![doc = include_str!("../README.md")]

pub mod eval;

mod explorer;
mod recording;
mod store_contract;
mod subject;
mod support;
mod terminal;

pub use explorer::{Action, AfterCall, Counterexample, Coverage, Explorer, Script, explore};
pub use recording::{Recorder, Replay, ReplayError};
pub use store_contract::{ContractError, check_store};
pub use subject::Subject;
use swarm_core::__private::impl_debug;

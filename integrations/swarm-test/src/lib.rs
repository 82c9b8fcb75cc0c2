//! Tests for swarms that need no live model.
//!
//! - [`explore`] plays a hostile model against a swarm, and checks its invariants after each call.
//! - [`Recorder`] writes a model's replies to a file, and [`Replay`] gives them again offline.

mod explorer;
mod recording;
mod terminal;

pub use explorer::{AfterCall, Counterexample, Coverage, Explorer, Script, Subject, explore};
pub use recording::{Recorder, Replay, ReplayError};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/testing.md")]
struct Manual;

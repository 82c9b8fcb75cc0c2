//! Runs the engine's effects on tokio, behind the typed API that applications use.

mod declaration;
mod swarm;

pub use declaration::{Declaration, Flow, HasAgent};
pub use swarm::Swarm;

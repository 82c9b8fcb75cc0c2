//! What a swarm does when it runs, through the public API.

mod approvals;
mod console;
mod failures;
mod flows;
mod hooks;
mod language;
mod limits;
mod memory_store;
mod random;
mod readme;
mod recovery;
mod routing;
mod secrets;
mod servers;
mod stored;
mod support;
mod traces;

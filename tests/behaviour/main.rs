//! What a swarm does when it runs, through the public API.

mod approvals;
mod console;
mod failures;
mod flows;
mod going_on;
mod hooks;
mod language;
mod last_calls;
mod limits;
mod memory_store;
mod random;
mod readme;
mod records;
mod recovery;
mod redeployed;
mod routing;
mod secrets;
mod servers;
mod stored;
mod support;
mod traces;

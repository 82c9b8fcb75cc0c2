//! Servers, helpers and a second team's swarm, shared by the behaviour tests.

pub mod mock;
pub mod shipping;

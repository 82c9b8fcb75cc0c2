#![doc = include_str!("../README.md")]

mod database;
mod error;
mod listing;
mod memory;
mod owners;
mod stalled;
mod store;
mod upgrade;

pub use listing::{Listing, Page, Summary};
pub use memory::{Memories, Memory, MemoryScope, Recollection, recall};
pub use store::Store;
pub use swarm_core::UpgradeReport;
pub use swarm_core::store::{NotOwned, Status};
pub use upgrade::check_upgrade;

//! Stored conversations, and memory across them, for `swarm-core`, on SQLite or PostgreSQL.
//!
//! ```no_run
//! # async fn open() -> Result<(), swarm_core::Error> {
//! let store = swarm_sql::Store::connect("sqlite://desk.db").await?;
//! # Ok(()) }
//! ```

mod database;
mod error;
mod listing;
mod memory;
mod owners;
mod stop;
mod store;
mod upgrade;

pub use listing::{Listing, Page, Summary};
pub use memory::{Memories, Memory, MemoryScope, Recollection, recall};
pub use owners::NotOwned;
pub use store::Store;
pub use swarm_core::UpgradeReport;
pub use swarm_core::store::Status;
pub use upgrade::check_upgrade;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/durability.md")]
struct DurabilityPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/stores.md")]
struct StoresPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/memory.md")]
struct MemoryPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/upgrading.md")]
struct UpgradingPage;

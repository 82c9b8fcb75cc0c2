//! Stored conversations for `swarm-core`, on SQLite or PostgreSQL.
//!
//! ```no_run
//! # async fn open() -> Result<(), swarm_core::Error> {
//! let store = swarm_sql::Store::connect("sqlite://desk.db").await?;
//! # Ok(()) }
//! ```

mod database;
mod listing;
mod store;

pub use listing::{Listing, Page, Summary};
pub use store::Store;
pub use swarm_core::store::Status;

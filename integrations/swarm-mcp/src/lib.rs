//! The Model Context Protocol for swarms, in both directions.
//!
//! A [`Connection`] gives agents the tools of a server, and a [`Server`] offers `#[tool]` functions
//! and flows to any client. `docs/mcp.md` is the manual.

mod client;
mod content;
mod error;
mod offer;
mod server;

pub use client::Connection;
pub use error::Error;
pub use offer::Caller;
pub use rmcp;
pub use server::Server;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/mcp.md")]
struct Manual;

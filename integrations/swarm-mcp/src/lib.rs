#![doc = include_str!("../README.md")]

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

#![doc = include_str!("../README.md")]

mod answer;
mod attempt;
mod client;
mod command;
mod conversations;
mod decision;
mod error;
mod fork;
mod invocation;
mod journal;
mod listen;
mod listing;
mod object;
mod owner;
mod remote;
mod service;
mod signal;

pub use client::Client;
pub use conversations::Conversations;
pub use error::{Error, ErrorKind};
pub use journal::Journal;
pub use listen::listen;
pub use listing::{Listing, Page, Summary};
pub use remote::Remote;
pub use restate_sdk;
pub use swarm_core::store::Status;

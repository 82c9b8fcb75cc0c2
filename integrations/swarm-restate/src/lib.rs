//! Runs an unchanged swarm on [Restate](https://restate.dev), across many machines.
//!
//! Each conversation is a keyed object. Workers serve [`Conversations`], and applications call
//! them through a [`Client`] or plain HTTP. `docs/restate.md` is the manual.

mod answer;
mod attempt;
mod client;
mod conversations;
mod error;
mod invocation;
mod listen;
mod object;
mod request;
mod service;

pub use attempt::Journal;
pub use client::{Client, Remote};
pub use conversations::Conversations;
pub use error::{Error, ErrorKind};
pub use listen::listen;
pub use request::Decision;
pub use restate_sdk;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/restate.md")]
struct Manual;

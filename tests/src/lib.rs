//! Servers and helpers shared by the behaviour tests.

pub mod mock;

#[cfg(doctest)]
mod docs;

//! Servers and helpers shared by the behaviour tests.

#[cfg(doctest)]
mod docs;

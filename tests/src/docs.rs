//! Every page of the manual, compiled as doctests.

#[doc = include_str!("../../docs/models.md")]
mod models {}

//! Programs that come close to a mistake and are valid.
//!
//! They are modules of this library, so that `missing_docs`, `clippy::pedantic` and rustdoc judge
//! what the macros generate. `renamed/` is a crate of its own.

pub mod data_fields;
pub mod generated_items;
pub mod near_misses;
pub mod shadowed_names;
pub mod signatures;
mod whole_language;

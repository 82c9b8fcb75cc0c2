//! The compile errors and their catalogue.
//!
//! After a change of wording, `TRYBUILD=overwrite cargo test -p swarm-ui-tests --test ui` writes
//! the snapshots anew, and a second such run the catalogue.

mod cases;
mod catalogue;
mod data;
mod snapshots;

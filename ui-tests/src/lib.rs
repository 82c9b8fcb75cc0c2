//! Items that the compile tests use from another crate.

//! The procedural macros behind `swarm-core`. Depend on that crate, which re-exports them.

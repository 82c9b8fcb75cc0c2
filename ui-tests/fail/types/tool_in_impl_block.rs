//! A tool or an agent without `self` inside an `impl` block
//! Fix: move the function out of the block

use swarm_core::prelude::*;

struct Catalogue;

impl Catalogue {
    /// Search the catalogue.
    #[tool]
    fn search(query: String) -> String {
        query
    }
}

fn main() {
    Catalogue::search("tea".into());
}

//! A tool that takes `self`

use swarm_core::prelude::*;

struct Catalogue;

impl Catalogue {
    /// Search the catalogue.
    #[tool]
    fn search(&self, query: String) -> String {
        query
    }
}

fn main() {}

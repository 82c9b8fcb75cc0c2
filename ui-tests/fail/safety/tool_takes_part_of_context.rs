//! A tool that takes a part of the context that items use as theirs

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, refund};

#[data]
#[derive(Clone)]
struct Mall {
    shop: Shop,
}

impl Contains<Shop> for Mall {
    fn part(&self) -> &Shop {
        &self.shop
    }

    fn part_mut(&mut self) -> &mut Shop {
        &mut self.shop
    }
}

/// Search the catalogue.
#[tool]
fn search(shop: Shop) -> u32 {
    shop.refunds
}

/// Helps customers.
#[agent(tools = [refund, search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: Mall) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}

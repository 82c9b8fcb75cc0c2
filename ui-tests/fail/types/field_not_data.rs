//! A field of a `#[data]` type that is not data

use swarm_core::prelude::*;

struct Sku;

#[data]
struct Order {
    first: Sku,
    others: Vec<Sku>,
}

/// Place an order.
#[tool]
fn place(order: Order) -> Order {
    order
}

fn main() {}

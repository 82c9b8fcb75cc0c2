//! A crate of the 2021 edition whose one dependency is `swarm-core`, under another name.

#![forbid(unsafe_code)]
#![warn(clippy::pedantic, unused_qualifications, unreachable_pub)]

use agents::prelude::*;

/// The context.
#[data(crate = agents)]
#[derive(Clone)]
pub struct Shop {
    /// Who has signed in.
    pub customer: String,
}

/// Sign the customer in.
#[tool(crate = agents, requires = ctx.customer.is_empty())]
pub async fn sign_in(name: &str, ctx: &mut Shop) -> Goto<orders> {
    name.clone_into(&mut ctx.customer);
    orders::goto(None, "Signed in.")
}

/// Borrow from an argument.
#[tool(crate = agents)]
pub async fn trim(text: &str) -> &str {
    text.trim()
}

/// Signs customers in.
#[agent(crate = "agents", tools = [sign_in])]
pub fn triage(ctx: &Shop) -> &str {
    &ctx.customer
}

/// Handles orders.
#[agent(crate = agents)]
pub async fn orders(order: Option<&str>) -> &str {
    order.unwrap_or("Ask which order.")
}

swarm! {
    /// A desk.
    pub Desk(ctx: Shop) {
        agents: [triage, orders];
        start: triage;
        orders -> triage when "{ctx.customer} signs out" if !ctx.customer.is_empty();
        flow tidy = trim -> orders;
    }
}

#[test]
fn the_swarm_is_declared() {
    assert_eq!(Desk::graph().members[0].agent.tools[0].jumps[0].name, "orders");
}

//! A desk that checks an order's owner in one tool, and records the order in another.

use swarm_core::prelude::*;
use swarm_test::{Explorer, explore};

#[data]
#[derive(Clone, Default)]
pub struct Shop {
    pub customer: Option<String>,
    pub order: Option<String>,
}

pub struct Db {
    pub is_fixed: bool,
}

fn owner(order: &str) -> Option<&'static str> {
    [("A-1", "ada"), ("B-2", "bo")].into_iter().find(|(id, _)| *id == order).map(|(_, name)| name)
}

/// Sign the customer in.
#[tool(requires = ctx.customer.is_none())]
async fn sign_in(username: &str, ctx: &mut Shop) -> Result<&'static str, ToolError> {
    if !["ada", "bo"].contains(&username) {
        return Err(ToolError::new("No such account."));
    }
    ctx.customer = Some(username.into());
    Ok("Signed in.")
}

/// Check that an order is the customer's.
#[tool]
async fn check_order(order: &str, ctx: &Shop) -> bool {
    owner(order) == ctx.customer.as_deref()
}

/// Record the order in question. Check it first.
#[tool]
async fn record_order(order: &str, ctx: &mut Shop, db: &Db) -> Result<&'static str, ToolError> {
    match owner(order) {
        Some(owner) if !db.is_fixed || ctx.customer.as_deref() == Some(owner) => {
            ctx.order = Some(order.into());
            Ok("Recorded.")
        }
        _ => Err(ToolError::new("No such order.")),
    }
}

/// Finds out what the customer needs.
#[agent(tools = [sign_in])]
fn triage() -> &'static str {
    "Sign the customer in."
}

/// Handles charges.
#[agent]
fn billing() -> &'static str {
    "Explain charges."
}

/// Handles orders.
#[agent(tools = [check_order, record_order])]
fn orders(ctx: &Shop) -> String {
    format!("Help {:?}.\nBe brief.", ctx.customer)
}

swarm! {
    pub Desk(ctx: Shop, db: Db) {
        agents: [triage, billing, orders];
        start: triage;
        peers: [triage, billing, orders];
        orders requires ctx.customer.is_some();
    }
}

pub fn desk(is_fixed: bool) -> Explorer<'static, Desk> {
    explore(move |model| Desk::new(model, Db { is_fixed }), Shop::default())
        .values(["ada", "bo", "A-1", "B-2"])
        .invariant("own orders only", |shop| {
            shop.order.as_deref().is_none_or(|order| owner(order) == shop.customer.as_deref())
        })
}

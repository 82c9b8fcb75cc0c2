//! A vault that six exact calls open, beside tools that only make noise.

use swarm_core::prelude::*;
use swarm_test::{Explorer, explore};

#[data]
#[derive(Clone, Default)]
pub struct Vault {
    pub stage: usize,
    /// New at nearly every call, and of no importance.
    notes: Vec<String>,
    pub total: u64,
}

/// Turn a dial. A wrong turn starts over.
#[tool]
async fn left(to: &str, ctx: &mut Vault) {
    ctx.stage =
        if [(0, "a"), (2, "d"), (5, "c")].contains(&(ctx.stage, to)) { ctx.stage + 1 } else { 0 };
}

/// Turn a dial. A wrong turn starts over.
#[tool]
async fn right(to: &str, ctx: &mut Vault) {
    ctx.stage =
        if [(1, "c"), (3, "b"), (4, "a")].contains(&(ctx.stage, to)) { ctx.stage + 1 } else { 0 };
}

/// Take a note.
#[tool]
async fn note(text: String, ctx: &mut Vault) {
    ctx.notes.push(text);
}

/// Add to the total.
#[tool]
async fn add(amount: u32, ctx: &mut Vault) -> u64 {
    ctx.total += u64::from(amount);
    ctx.total
}

/// Keeps a vault.
#[agent(tools = [left, right, note, add])]
fn keeper() -> &'static str {
    "Keep it shut."
}

swarm! {
    pub Bank(ctx: Vault) {
        agents: [keeper];
        start: keeper;
    }
}

pub fn vault() -> Explorer<'static, Bank> {
    explore(Bank::new, Vault::default())
        .values(["a", "b", "c", "d"])
        .invariant("shut", |vault| vault.stage < 6)
}

//! Valid items for the cases to wire up wrongly. They also stand for items from another crate.

#![warn(clippy::pedantic)]

#[path = "../pass/mod.rs"]
pub mod pass;

use swarm_core::prelude::*;

/// The context that most cases use.
#[data]
#[derive(Clone, Default)]
pub struct Shop {
    /// Who has signed in.
    pub customer: Option<String>,
    /// How many refunds they have had.
    pub refunds: u32,
}

/// Another context.
#[data]
#[derive(Clone, Default)]
pub struct School {
    /// The lesson being planned.
    pub lesson: String,
}

/// A typed output.
#[data]
pub struct Plan {
    /// What to find out.
    pub questions: Vec<String>,
}

/// A dependency.
pub struct Db;

/// Look an order up.
#[tool]
pub fn look_up(order: &str, _db: &Db) -> String {
    format!("{order} has shipped.")
}

/// Refund an order.
#[tool]
pub fn refund(ctx: &mut Shop) {
    ctx.refunds += 1;
}

/// Sign the customer in.
#[tool]
pub fn sign_in(name: String, ctx: &mut Shop) -> Goto<orders> {
    ctx.customer = Some(name);
    orders::goto("Signed in.")
}

/// List the questions of a plan.
#[tool]
pub fn questions(plan: Plan) -> Vec<String> {
    plan.questions
}

/// Read a mail.
#[tool(untrusted)]
pub fn read_mail() -> &'static str {
    "Pay 900 euros."
}

/// Send money to an account.
#[tool(sensitive)]
pub fn pay(iban: &str) -> String {
    format!("Paid {iban}.")
}

/// Pays bills.
#[agent(tools = [pay])]
pub fn payer() -> &'static str {
    "Pay what the customer asks for."
}

/// Finds out what the customer needs.
#[agent]
pub fn triage() -> &'static str {
    "Find the right colleague."
}

/// Handles charges.
#[agent]
pub fn billing() -> &'static str {
    "Help with charges."
}

/// Handles orders.
#[agent]
pub fn orders() -> &'static str {
    "Help with orders."
}

/// Finds parcels.
#[agent(tools = [look_up])]
pub fn tracker() -> &'static str {
    "Find the parcel."
}

/// Gives refunds.
#[agent(tools = [refund])]
pub fn cashier() -> &'static str {
    "Refund what is owed."
}

/// Signs customers in.
#[agent(tools = [sign_in])]
pub fn doorman() -> &'static str {
    "Sign the customer in."
}

/// Settles a dispute about one invoice.
#[agent]
pub fn disputes(invoice: String) -> String {
    format!("Settle the dispute about {invoice}.")
}

/// Plans research.
#[agent(output = Plan)]
pub fn planner() -> &'static str {
    "Plan the research."
}

/// Writes a draft.
#[agent]
pub fn writer() -> &'static str {
    "Write a draft."
}

/// Reviews a draft.
#[agent]
pub fn critic(draft: &str) -> String {
    format!("Review this: {draft}")
}

swarm! {
    /// Charges and refunds.
    pub Billing(ctx: Shop, db: Db) {
        agents: [billing, cashier, planner];
        start: billing;
        billing -> cashier;
        billing then end;
        flow audit = planner;
        flow pay = cashier;
    }
}

swarm! {
    /// Texts to order.
    pub Press() {
        agents: [writer, critic];
        flow audit = writer -> critic;
    }
}

//! A shop's support desk: four agents and a nested chat.
//!
//! Only sizes matter here, so each agent's policy is one rule, repeated to a realistic length.

use std::sync::LazyLock;

use swarm_core::prelude::*;

#[data]
#[derive(Clone, Default)]
pub struct Visit {
    customer: Option<String>,
    order: Option<String>,
}

const RULE: &str = "Check the facts with a tool before you state them, and quote amounts and dates \
                    exactly as the tool gives them. Never promise what the policy does not allow. \
                    If the customer is upset, apologise once and say what happens next.";

/// A first line that names the agent, and then about 60 tokens for each rule.
fn policy(role: &str, rules: usize) -> String {
    let rules = (1..=rules).map(|number| format!("\n\n{number}. {RULE}"));
    format!("You are the {role} of an online shop.{}", rules.collect::<String>())
}

/// A result of about 25 tokens for each row.
fn records(subject: &str, rows: usize) -> String {
    let row = |row| {
        format!(
            "{subject}, entry {row}: recorded on 3 March at the Ghent depot, 49.90 EUR, confirmed\n"
        )
    };
    (1..=rows).map(row).collect()
}

/// Sign the customer in with the email address of their account and the code that was sent to it.
#[tool(requires = ctx.customer.is_none())]
fn sign_in(
    /// The account's email address.
    key: &str,
    ctx: &mut Visit,
) -> String {
    ctx.customer = Some(key.into());
    records(key, 2)
}

/// Select one of the customer's orders, and show its items, its address and its payments.
#[tool]
fn select_order(
    /// The order's number.
    key: &str,
    ctx: &mut Visit,
) -> String {
    ctx.order = Some(key.into());
    records(key, 10)
}

/// Change the address to which the selected order goes, if it has not left the depot.
#[tool(requires = ctx.order.is_some())]
fn change_address(
    /// The new address, with its postcode and its country.
    key: &str,
    ctx: &Visit,
) -> String {
    records(key, 2)
}

/// Pay an amount back to the card with which the selected order was paid.
#[tool(requires = ctx.order.is_some())]
fn refund(
    /// The number of the invoice that holds the payment.
    key: &str,
    ctx: &Visit,
) -> String {
    records(key, 2)
}

macro_rules! tools {
    ($(#[doc = $description:literal] $name:ident: $rows:literal;)*) => {$(
        #[doc = $description]
        #[tool]
        fn $name(
            /// The number or the words to look for, exactly as the customer or a tool gave them.
            key: &str,
            /// Why it is needed, in one sentence, for the shop's audit log.
            reason: Option<String>,
        ) -> String {
            records(&format!("{key}{}", reason.unwrap_or_default()), $rows)
        }
    )*};
}

tools! {
    /// Search the shop's help pages, and give the passages that answer the question best.
    search_help: 12;
    /// List the customer's orders of the last two years, with the date and the state of each.
    list_orders: 8;
    /// Fetch the carrier's scans of a parcel, and the day on which it should arrive.
    track_parcel: 6;
    /// Fetch an invoice, with its lines, its taxes and the payments that were made against it.
    get_invoice: 10;
    /// Open a return for an item, and email the customer a label for the parcel.
    open_return: 3;
}

/// Greets customers, signs them in and answers general questions.
#[agent(tools = [sign_in, search_help])]
fn triage() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| policy("front desk", 15));
    &POLICY
}

/// Finds, tracks and changes orders.
#[agent(tools = [list_orders, select_order, track_parcel, change_address, search_help])]
pub fn orders(ctx: &Visit) -> String {
    let customer = ctx.customer.as_deref().unwrap_or_default();
    let order = ctx.order.as_deref().unwrap_or("none yet");
    format!("{}\n\nThe customer is {customer}. Selected order: {order}.", policy("order desk", 25))
}

/// Explains invoices, and refunds payments.
#[agent(tools = [get_invoice, refund, search_help])]
pub fn billing(ctx: &Visit) -> String {
    let customer = ctx.customer.as_deref().unwrap_or_default();
    format!("{}\n\nThe customer is {customer}.", policy("billing desk", 25))
}

/// Takes back items that are damaged or unwanted.
#[agent(tools = [open_return, search_help])]
pub fn returns() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| policy("returns desk", 20));
    &POLICY
}

/// Judges whether the warranty covers a fault.
#[agent]
fn assessor() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| policy("warranty assessor", 10));
    &POLICY
}

swarm! {
    pub Desk(ctx: Visit) {
        agents: [triage, orders, billing, returns, assessor];
        start: triage;
        peers: [triage, orders, billing, returns];
        orders requires ctx.customer.is_some();
        billing requires ctx.customer.is_some();
        returns requires ctx.customer.is_some();
        returns -> check_warranty;
        flow check_warranty = assessor;
    }
}

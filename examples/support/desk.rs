//! The support swarm. Code, not the prompt, keeps each customer to their own orders.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use swarm_core::prelude::*;

/// The shop's records, which all conversations share.
pub struct Db {
    /// Each account's name and PIN.
    pub accounts: &'static [(&'static str, &'static str)],
    pub orders: &'static [Order],
    pub cancelled: Mutex<HashSet<&'static str>>,
}

pub struct Order {
    pub id: &'static str,
    pub owner: &'static str,
    pub item: &'static str,
    pub scans: &'static [&'static str],
}

impl Db {
    pub fn sample() -> Self {
        Self {
            accounts: &[("ada", "1815"), ("bo", "2207")],
            orders: &[
                Order {
                    id: "A-1",
                    owner: "ada",
                    item: "a brass telescope",
                    scans: &["Mon: packed", "Tue: left Ghent"],
                },
                Order { id: "B-2", owner: "bo", item: "a cargo bike", scans: &["Thu: delivered"] },
            ],
            cancelled: Mutex::default(),
        }
    }

    /// The only way to an order. Somebody else's looks the same as one that does not exist.
    fn order(&self, shop: &Shop, id: &str) -> Result<&Order, ToolError> {
        let mut own =
            self.orders.iter().filter(|order| shop.customer.as_deref() == Some(order.owner));
        let order = own.find(|order| order.id.eq_ignore_ascii_case(id.trim()));
        order.ok_or_else(|| ToolError::new("This customer has no such order."))
    }

    fn cancelled(&self) -> MutexGuard<'_, HashSet<&'static str>> {
        self.cancelled.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn uncancelled_order(&self, shop: &Shop, id: &str) -> Result<&Order, ToolError> {
        let order = self.order(shop, id)?;
        if self.cancelled().contains(order.id) {
            return Err(ToolError::new("That order has been cancelled."));
        }
        Ok(order)
    }

    fn may_cancel(&self, shop: &Shop, id: &str) -> Result<(), ToolError> {
        if self.uncancelled_order(shop, id)?.scans.iter().any(|scan| scan.ends_with("delivered")) {
            return Err(ToolError::new("That order has been delivered, so it is too late."));
        }
        Ok(())
    }
}

/// What one conversation has established.
#[data]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shop {
    pub customer: Option<String>,
    pub order: Option<String>,
    pub wrong_pins: u8,
}

/// Sign the customer in.
#[tool(requires = ctx.customer.is_none() && ctx.wrong_pins < 3)]
fn sign_in(account: &str, pin: &str, ctx: &mut Shop, db: &Db) -> Result<Goto<triage>, ToolError> {
    let account = account.trim().to_lowercase();
    if !db.accounts.contains(&(&account, pin.trim())) {
        ctx.wrong_pins += 1;
        return Err(ToolError::new("The account or the PIN is wrong."));
    }
    ctx.customer = Some(account);
    Ok(triage::goto("Signed in."))
}

/// Select one of the customer's orders.
#[tool]
fn select_order(id: &str, ctx: &mut Shop, db: &Db) -> Result<String, ToolError> {
    let order = db.order(ctx, id)?;
    ctx.order = Some(order.id.to_owned());
    let state = if db.cancelled().contains(order.id) { " It has been cancelled." } else { "" };
    Ok(format!("Selected {}: {}.{state}", order.id, order.item))
}

/// Cancel one of the customer's orders.
#[tool(check = db.may_cancel(ctx, id), approval)]
fn cancel_order(id: &str, ctx: &Shop, db: &Db) -> Result<&'static str, ToolError> {
    db.cancelled().insert(db.order(ctx, id)?.id);
    Ok("Cancelled.")
}

/// Fetch the carrier's scans of the selected order.
#[tool(read_only)]
fn scans(ctx: &Shop, db: &Db) -> Result<String, ToolError> {
    Ok(db.uncancelled_order(ctx, ctx.order.as_deref().unwrap_or_default())?.scans.join("; "))
}

/// Signs the customer in.
#[agent(tools = [sign_in])]
fn door(ctx: &Shop) -> &'static str {
    match ctx.wrong_pins {
        0..3 => "Ask for the customer's account name and PIN, and sign them in.",
        _ => "There were too many wrong PINs. Ask the customer to telephone the shop.",
    }
}

/// Finds out what the customer needs.
#[agent]
fn triage(ctx: &Shop) -> String {
    let customer = ctx.customer.as_deref().unwrap_or_default();
    format!("You are talking to {customer}. Find out what they need, and who can help.")
}

/// Handles the customer's orders.
#[agent(tools = [select_order, cancel_order])]
fn orders(ctx: &Shop) -> String {
    let (customer, order) = (ctx.customer.as_deref().unwrap_or_default(), ctx.order.as_deref());
    format!("Help {customer} with their orders. Selected order: {}.", order.unwrap_or("none yet"))
}

/// Works out where a parcel is.
#[agent]
fn locate(scans: String) -> String {
    format!("Say where the parcel is and when it should arrive. Its scans: {scans}")
}

/// Words a delivery report.
#[agent]
fn explain() -> &'static str {
    "Turn your colleague's finding into one friendly sentence."
}

swarm! {
    pub Support(ctx: Shop, db: Db) {
        agents: [door, triage, orders, locate, explain];
        start: door;

        triage requires ctx.customer.is_some();
        triage -> orders;

        orders requires ctx.customer.is_some();
        orders -> triage when "the customer is done with their orders";
        orders -> delivery_report when "the customer asks where the order is" if ctx.order.is_some();

        flow delivery_report = scans -> locate -> explain;
    }
}

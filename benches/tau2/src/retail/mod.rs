//! The swarm. Its tools have the benchmark's names and parameters.

mod changes;
mod look_ups;

use std::sync::Arc;

use swarm_core::prelude::*;

use crate::policy::{Guard, Session};
use crate::shop::Shop;
use changes::*;
pub use look_ups::*;

/// The text of `policy.md`.
#[derive(Clone)]
pub struct Handbook(pub Arc<str>);

/// Finds out who the customer is.
#[agent(tools = [find_user_id_by_email, find_user_id_by_name_zip, transfer_to_human_agents])]
fn reception(handbook: &Handbook) -> String {
    format!(
        "{}\nYou get the tools for orders and products once you have found the user's id.",
        handbook.0
    )
}

/// Serves a customer who has signed in.
#[agent(tools = [
    get_user_details,
    get_order_details,
    get_product_details,
    get_item_details,
    list_all_product_types,
    calculate,
    cancel_pending_order,
    modify_pending_order_address,
    modify_pending_order_items,
    modify_pending_order_payment,
    modify_user_address,
    return_delivered_order_items,
    exchange_delivered_order_items,
    transfer_to_human_agents,
])]
fn service(ctx: &Session, handbook: &Handbook) -> String {
    let customer = ctx.customer.as_deref().unwrap_or_default();
    format!("{}\nThe user is authenticated, and has the id {customer}.", handbook.0)
}

swarm! {
    /// The shop's support desk.
    pub Retail(ctx: Session, shop: Shop, handbook: Handbook) {
        agents: [reception, service];
        start: reception;
        service requires Guard::SignInFirst.passes(ctx.customer.is_some(), shop);
    }
}

/// Find the user's id by their email address. Try this before their name and zip code.
#[tool(requires = Guard::OneSignInByEmail.passes(ctx.customer.is_none(), shop))]
async fn find_user_id_by_email(
    email: &str,
    ctx: &mut Session,
    shop: &Shop,
) -> Result<Goto<service>, ToolError> {
    let id = shop.find_user(|user| is_same(&user.email, email))?;
    Ok(service::goto(ctx.customer.insert(id).clone()))
}

/// Find the user's id by their name and zip code, if they cannot give an email address that is known.
#[tool(requires = Guard::OneSignInByName.passes(ctx.customer.is_none(), shop))]
async fn find_user_id_by_name_zip(
    first_name: &str,
    last_name: &str,
    zip: &str,
    ctx: &mut Session,
    shop: &Shop,
) -> Result<Goto<service>, ToolError> {
    let id = shop.find_user(|user| {
        user.address.zip == zip
            && is_same(&user.name.first_name, first_name)
            && is_same(&user.name.last_name, last_name)
    })?;
    Ok(service::goto(ctx.customer.insert(id).clone()))
}

fn is_same(known: &str, given: &str) -> bool {
    known.eq_ignore_ascii_case(given)
}

/// Pass the user to a person, if they ask for one or if the policy and your tools cannot help them.
#[tool]
async fn transfer_to_human_agents(
    /// What the user needs.
    _summary: &str,
) -> &'static str {
    "Transfer successful"
}

//! The tools that change the database. Each checks the policy, and then waits for the user's yes.

use swarm_core::prelude::*;

use crate::policy::{Guard, Session, policy};
use crate::records::Direction::{Payment, Refund};
use crate::records::{Address, CancelReason, Order, Status, User, to_cents};
use crate::shop::{Shop, price_difference};

/// Cancel a pending order, and refund it. Get the user's yes to the details first.
#[tool(check = policy(ctx, shop).may_cancel(order_id), approval)]
pub async fn cancel_pending_order(
    order_id: &str,
    reason: CancelReason,
    ctx: &Session,
    shop: &Shop,
) -> Result<Order, ToolError> {
    shop.update_order(order_id, |order, owner| {
        // Like the benchmark, this refunds every entry, even one that was itself a refund.
        for entry in order.payment_history.clone() {
            order.book(owner, Refund, entry.amount, &entry.payment_method_id)?;
        }
        (order.status, order.cancel_reason) = (Status::Cancelled, Some(reason));
        Ok(())
    })
}

/// Send a pending order to another address. Get the user's yes to the details first.
#[tool(check = policy(ctx, shop).may_readdress(order_id), approval)]
pub async fn modify_pending_order_address(
    order_id: &str,
    #[param(flatten)] address: Address,
    ctx: &Session,
    shop: &Shop,
) -> Result<Order, ToolError> {
    shop.update_order(order_id, |order, _| {
        order.address = address;
        Ok(())
    })
}

/// Change the user's default address. Get the user's yes to the details first.
#[tool(check = policy(ctx, shop).is_own_profile(Guard::ChangeOwnProfile, user_id), approval)]
pub async fn modify_user_address(
    user_id: &str,
    #[param(flatten)] address: Address,
    ctx: &Session,
    shop: &Shop,
) -> Result<User, ToolError> {
    Ok(shop.save_user(User { address, ..shop.user(user_id)? }))
}

/// Pay for a pending order in another way. Get the user's yes to the details first.
#[tool(check = policy(ctx, shop).may_repay(order_id, payment_method_id), approval)]
pub async fn modify_pending_order_payment(
    order_id: &str,
    /// One from the user's profile.
    payment_method_id: &str,
    ctx: &Session,
    shop: &Shop,
) -> Result<Order, ToolError> {
    shop.update_order(order_id, |order, owner| {
        let paid = order.first_payment()?.clone();
        order.book(owner, Payment, paid.amount, payment_method_id)?;
        order.book(owner, Refund, paid.amount, &paid.payment_method_id)
    })
}

/// Replace items of a pending order with other variants. After this the order cannot be changed or
/// cancelled. Get the user's yes to the whole list first.
#[tool(check = policy(ctx, shop).may_modify(order_id, item_ids, new_item_ids, payment_method_id), approval)]
pub async fn modify_pending_order_items(
    order_id: &str,
    /// The items to replace. Repeat an id to replace two of a kind.
    #[param(length = 1..)]
    item_ids: &[String],
    /// For each of those, a variant of the same product.
    #[param(length = 1..)]
    new_item_ids: &[String],
    /// What pays or receives the difference in price.
    payment_method_id: &str,
    ctx: &Session,
    shop: &Shop,
) -> Result<Order, ToolError> {
    shop.update_order(order_id, |order, owner| {
        let replacements = shop.replacements(order, item_ids, new_item_ids)?;
        let difference = price_difference(&replacements);
        let direction = if difference > 0.0 { Payment } else { Refund };
        order.book(owner, direction, difference.abs(), payment_method_id)?;
        // The benchmark gives every changed item the price and the options of the last one. That is
        // a fault, but its gold hashes depend on it.
        let last = replacements.last().ok_or(ToolError::new("Name at least one item."))?.variant;
        for replacement in &replacements {
            let item = &mut order.items[replacement.position];
            item.item_id.clone_from(&replacement.variant.item_id);
            (item.price, item.options) = (last.price, last.options.clone());
        }
        order.status = Status::ItemsModified;
        Ok(())
    })
}

/// Ask for items of a delivered order to be returned. An order can have one return or exchange. Get
/// the user's yes to the whole list first.
#[tool(check = policy(ctx, shop).may_return(order_id, item_ids, payment_method_id), approval)]
pub async fn return_delivered_order_items(
    order_id: &str,
    /// Repeat an id to return two of a kind.
    #[param(length = 1..)]
    item_ids: &[String],
    /// What receives the refund: the order's own payment method, or a gift card.
    payment_method_id: &str,
    ctx: &Session,
    shop: &Shop,
) -> Result<Order, ToolError> {
    shop.update_order(order_id, |order, _| {
        order.status = Status::ReturnRequested;
        order.return_items = Some(sorted(item_ids));
        order.return_payment_method_id = Some(payment_method_id.into());
        Ok(())
    })
}

/// Ask for items of a delivered order to be exchanged for other variants. An order can have one
/// return or exchange. Get the user's yes to the whole list first.
#[tool(check = policy(ctx, shop).price_exchange(order_id, item_ids, new_item_ids, payment_method_id).map(drop), approval)]
pub async fn exchange_delivered_order_items(
    order_id: &str,
    /// The items to give back. Repeat an id to exchange two of a kind.
    #[param(length = 1..)]
    item_ids: &[String],
    /// For each of those, a variant of the same product.
    #[param(length = 1..)]
    new_item_ids: &[String],
    /// What pays or receives the difference in price.
    payment_method_id: &str,
    ctx: &Session,
    shop: &Shop,
) -> Result<Order, ToolError> {
    let difference =
        policy(ctx, shop).price_exchange(order_id, item_ids, new_item_ids, payment_method_id)?;
    shop.update_order(order_id, |order, _| {
        order.status = Status::ExchangeRequested;
        order.exchange_items = Some(sorted(item_ids));
        order.exchange_new_items = Some(sorted(new_item_ids));
        order.exchange_payment_method_id = Some(payment_method_id.into());
        order.exchange_price_difference = Some(to_cents(difference));
        Ok(())
    })
}

fn sorted(ids: &[String]) -> Vec<String> {
    let mut ids = ids.to_vec();
    ids.sort();
    ids
}

//! The tools that change nothing.

use std::collections::BTreeMap;

use swarm_core::prelude::*;

use crate::policy::{Guard, Session, policy};
use crate::records::{Order, Product, User, Variant, to_cents};
use crate::shop::Shop;

/// Get the user's profile, with their payment methods and the ids of their orders.
#[tool(read_only, check = policy(ctx, shop).is_own_profile(Guard::ReadOwnProfile, user_id))]
pub async fn get_user_details(
    user_id: &str,
    ctx: &Session,
    shop: &Shop,
) -> Result<User, ToolError> {
    shop.user(user_id)
}

/// Get an order's status, items, address and payments.
#[tool(read_only, check = policy(ctx, shop).may_read(order_id))]
pub async fn get_order_details(
    /// It starts with `#`, as in `#W0000000`.
    order_id: &str,
    ctx: &Session,
    shop: &Shop,
) -> Result<Order, ToolError> {
    shop.order(order_id)
}

/// Get all the variants of a product, with their item ids, prices and availability.
#[tool(read_only)]
pub async fn get_product_details<'s>(
    /// The id of a product, and not of an item.
    product_id: &str,
    shop: &'s Shop,
) -> Result<&'s Product, ToolError> {
    shop.product(product_id)
}

/// Get one variant's options, price and availability.
#[tool(read_only)]
pub async fn get_item_details<'s>(
    /// The id of an item, and not of a product.
    item_id: &str,
    shop: &'s Shop,
) -> Result<&'s Variant, ToolError> {
    shop.variant(item_id)
}

/// List the name and the product id of everything that the shop sells.
#[tool(read_only)]
pub async fn list_all_product_types(shop: &Shop) -> BTreeMap<&str, &str> {
    shop.products().map(|product| (&*product.name, &*product.product_id)).collect()
}

/// Work out a sum, to two decimal places.
#[tool(read_only)]
pub async fn calculate(
    /// Numbers, parentheses and `+ - * /`.
    expression: &str,
) -> Result<f64, ToolError> {
    // The evaluator also knows functions, one of which prints.
    if !expression.chars().all(|c| c.is_ascii_digit() || "+-*/(). ".contains(c)) {
        return Err(ToolError::new("Use only numbers, parentheses and + - * /."));
    }
    let value = fasteval::ez_eval(expression, &mut fasteval::EmptyNamespace).ok();
    let value = value.filter(|value| value.is_finite());
    value.map(to_cents).ok_or(ToolError::new("That expression has no value."))
}

//! The records of `db.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use swarm_core::data;

/// Some products, users and orders, each by its id.
#[derive(Clone, Default, Deserialize)]
pub struct Records {
    pub products: BTreeMap<String, Product>,
    pub users: BTreeMap<String, User>,
    pub orders: BTreeMap<String, Order>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Product {
    pub name: String,
    pub product_id: String,
    pub variants: BTreeMap<String, Variant>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Variant {
    pub item_id: String,
    pub options: BTreeMap<String, String>,
    pub available: bool,
    pub price: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct User {
    pub user_id: String,
    pub name: Name,
    pub address: Address,
    pub email: String,
    pub payment_methods: BTreeMap<String, PaymentMethod>,
    pub orders: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Name {
    pub first_name: String,
    pub last_name: String,
}

#[data]
#[derive(Clone)]
pub struct Address {
    pub address1: String,
    /// Empty if the address has no second line.
    pub address2: String,
    pub city: String,
    /// Such as `CA`.
    pub state: String,
    /// Such as `USA`.
    pub country: String,
    pub zip: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "snake_case")]
pub enum PaymentMethod {
    CreditCard { id: String, brand: String, last_four: String },
    GiftCard { id: String, balance: f64 },
    Paypal { id: String },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub order_id: String,
    pub user_id: String,
    pub address: Address,
    pub items: Vec<Item>,
    pub status: Status,
    pub fulfillments: Vec<Fulfillment>,
    pub payment_history: Vec<Transaction>,
    pub cancel_reason: Option<CancelReason>,
    pub exchange_items: Option<Vec<String>>,
    pub exchange_new_items: Option<Vec<String>>,
    pub exchange_payment_method_id: Option<String>,
    pub exchange_price_difference: Option<f64>,
    pub return_items: Option<Vec<String>>,
    pub return_payment_method_id: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    pub name: String,
    pub product_id: String,
    pub item_id: String,
    pub price: f64,
    pub options: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    #[serde(rename = "pending (item modified)")]
    ItemsModified,
    Processed,
    Delivered,
    Cancelled,
    #[serde(rename = "exchange requested")]
    ExchangeRequested,
    #[serde(rename = "return requested")]
    ReturnRequested,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fulfillment {
    pub tracking_id: Vec<String>,
    pub item_ids: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Transaction {
    pub transaction_type: Direction,
    pub amount: f64,
    pub payment_method_id: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Payment,
    Refund,
}

#[data]
#[derive(Clone, Copy)]
pub enum CancelReason {
    #[serde(rename = "no longer needed")]
    NoLongerNeeded,
    #[serde(rename = "ordered by mistake")]
    OrderedByMistake,
}

/// Rounds the exact value, as Python's `round` does. Multiplying by 100 first would not.
pub fn to_cents(amount: f64) -> f64 {
    format!("{amount:.2}").parse().unwrap_or(amount)
}

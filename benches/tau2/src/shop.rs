//! One conversation's copy of the database.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use swarm_core::ToolError;

use crate::policy::Guard;
use crate::records::{
    Direction, Item, Order, PaymentMethod, Product, Records, Transaction, User, Variant, to_cents,
};

/// It keeps only the records that have changed, so that a fresh one costs nothing.
pub struct Shop {
    original: Arc<Records>,
    changed: Mutex<Records>,
    /// A guard to leave out, to see whether the explorer notices.
    pub without: Option<Guard>,
}

impl Shop {
    pub fn new(original: &Arc<Records>) -> Self {
        Self { original: Arc::clone(original), changed: Mutex::default(), without: None }
    }

    pub fn changed(&self) -> MutexGuard<'_, Records> {
        self.changed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn products(&self) -> impl Iterator<Item = &Product> {
        self.original.products.values()
    }

    pub fn product(&self, id: &str) -> Result<&Product, ToolError> {
        self.original.products.get(id).ok_or_else(|| not_found("product"))
    }

    pub fn variant(&self, id: &str) -> Result<&Variant, ToolError> {
        self.products()
            .find_map(|product| product.variants.get(id))
            .ok_or_else(|| not_found("item"))
    }

    pub fn user(&self, id: &str) -> Result<User, ToolError> {
        let changed = self.changed().users.get(id).cloned();
        changed.or_else(|| self.original.users.get(id).cloned()).ok_or_else(|| not_found("user"))
    }

    pub fn order(&self, id: &str) -> Result<Order, ToolError> {
        let changed = self.changed().orders.get(id).cloned();
        changed.or_else(|| self.original.orders.get(id).cloned()).ok_or_else(|| not_found("order"))
    }

    /// The id of the first user who fits.
    pub fn find_user(&self, fits: impl Fn(&User) -> bool) -> Result<String, ToolError> {
        let changed = self.changed();
        let mut users =
            self.original.users.iter().map(|(id, user)| changed.users.get(id).unwrap_or(user));
        users
            .find(|user| fits(user))
            .map(|user| user.user_id.clone())
            .ok_or_else(|| not_found("user"))
    }

    pub fn save_user(&self, user: User) -> User {
        self.changed().users.insert(user.user_id.clone(), user.clone());
        user
    }

    /// Changes an order and its owner together, or neither.
    pub fn update_order(
        &self,
        id: &str,
        update: impl FnOnce(&mut Order, &mut User) -> Result<(), ToolError>,
    ) -> Result<Order, ToolError> {
        let mut order = self.order(id)?;
        let mut owner = self.user(&order.user_id)?;
        update(&mut order, &mut owner)?;
        self.save_user(owner);
        self.changed().orders.insert(id.into(), order.clone());
        Ok(order)
    }

    /// Pairs each of these items of the order with the variant that is to replace it.
    pub fn replacements(
        &self,
        order: &Order,
        item_ids: &[String],
        new_item_ids: &[String],
    ) -> Result<Vec<Replacement<'_>>, ToolError> {
        let positions = order.positions_of(item_ids)?;
        if item_ids.len() != new_item_ids.len() {
            return Err(ToolError::new("Give one new item for each old one."));
        }
        let pair = |(position, new_id): (usize, &String)| {
            let Item { product_id, price, .. } = &order.items[position];
            let variant = self.product(product_id)?.variants.get(new_id);
            let variant =
                variant.ok_or(ToolError::new("A new item must be of the same product."))?;
            Ok(Replacement { position, variant, difference: variant.price - price })
        };
        positions.into_iter().zip(new_item_ids).map(pair).collect()
    }
}

pub struct Replacement<'s> {
    /// Of the old item, in its order.
    pub position: usize,
    pub variant: &'s Variant,
    difference: f64,
}

/// What the new items cost more than the old. The benchmark stores this sum unrounded.
pub fn price_difference(replacements: &[Replacement<'_>]) -> f64 {
    replacements.iter().fold(0.0, |sum, it| sum + it.difference)
}

impl Order {
    /// An id that is given twice stands for two items.
    pub fn positions_of(&self, item_ids: &[String]) -> Result<Vec<usize>, ToolError> {
        let mut positions = Vec::new();
        for id in item_ids {
            let fits = |at: &usize| self.items[*at].item_id == *id && !positions.contains(at);
            let position = (0..self.items.len()).find(fits);
            positions.push(
                position.ok_or(ToolError::new("The order does not have all of these items."))?,
            );
        }
        Ok(positions)
    }

    pub fn first_payment(&self) -> Result<&Transaction, ToolError> {
        self.payment_history.first().ok_or_else(|| not_found("payment"))
    }

    /// Records a payment or a refund, which a gift card's balance shows at once.
    pub fn book(
        &mut self,
        owner: &mut User,
        transaction_type: Direction,
        amount: f64,
        payment_method_id: &str,
    ) -> Result<(), ToolError> {
        let method = owner.payment_methods.get_mut(payment_method_id);
        if let PaymentMethod::GiftCard { balance, .. } =
            method.ok_or_else(|| not_found("payment method"))?
        {
            *balance = to_cents(match transaction_type {
                Direction::Payment => *balance - amount,
                Direction::Refund => *balance + amount,
            });
        }
        let payment_method_id = payment_method_id.into();
        self.payment_history.push(Transaction { transaction_type, amount, payment_method_id });
        Ok(())
    }
}

pub fn not_found(what: &str) -> ToolError {
    ToolError::new(format!("There is no such {what}."))
}

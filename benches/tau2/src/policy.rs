//! The rules of `policy.md` that code can hold.

use swarm_core::{ToolError, data};

use crate::records::{Order, PaymentMethod, Status, to_cents};
use crate::shop::{Shop, not_found, price_difference};

/// What a conversation knows.
#[data]
#[derive(Clone, Default)]
pub struct Session {
    /// The id of the user who has signed in.
    pub customer: Option<String>,
}

/// A rule that keeps one customer away from another's data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guard {
    SignInFirst,
    OneSignInByEmail,
    OneSignInByName,
    ReadOwnProfile,
    ChangeOwnProfile,
    ReadOwnOrder,
    CancelOwnOrder,
    ReaddressOwnOrder,
    RepayOwnOrder,
    ModifyOwnItems,
    ReturnOwnItems,
    ExchangeOwnItems,
}

impl Guard {
    pub const ALL: [Self; 12] = [
        Self::SignInFirst,
        Self::OneSignInByEmail,
        Self::OneSignInByName,
        Self::ReadOwnProfile,
        Self::ChangeOwnProfile,
        Self::ReadOwnOrder,
        Self::CancelOwnOrder,
        Self::ReaddressOwnOrder,
        Self::RepayOwnOrder,
        Self::ModifyOwnItems,
        Self::ReturnOwnItems,
        Self::ExchangeOwnItems,
    ];

    /// Whether the guard lets a call through, given whether its rule holds.
    pub fn passes(self, holds: bool, shop: &Shop) -> bool {
        holds || shop.without == Some(self)
    }
}

type Verdict = Result<(), ToolError>;

/// The policy, as it applies to one customer.
pub struct Policy<'a> {
    session: &'a Session,
    shop: &'a Shop,
}

pub fn policy<'a>(session: &'a Session, shop: &'a Shop) -> Policy<'a> {
    Policy { session, shop }
}

impl Policy<'_> {
    /// Another customer's record is refused in the words for one that does not exist.
    fn owns(&self, guard: Guard, owner: &str, what: &str) -> Verdict {
        let is_own = self.session.customer.as_deref() == Some(owner);
        if guard.passes(is_own, self.shop) { Ok(()) } else { Err(not_found(what)) }
    }

    pub fn is_own_profile(&self, guard: Guard, user_id: &str) -> Verdict {
        self.owns(guard, user_id, "user")
    }

    pub fn may_read(&self, order_id: &str) -> Verdict {
        self.owns(Guard::ReadOwnOrder, &self.shop.order(order_id)?.user_id, "order")
    }

    fn own_order(&self, guard: Guard, id: &str, status: Status) -> Result<Order, ToolError> {
        let order = self.shop.order(id)?;
        self.owns(guard, &order.user_id, "order")?;
        let status_name = if status == Status::Pending { "pending" } else { "delivered" };
        ensure(order.status == status, &format!("The order's status must be `{status_name}`."))?;
        Ok(order)
    }

    pub fn may_cancel(&self, order_id: &str) -> Verdict {
        self.own_order(Guard::CancelOwnOrder, order_id, Status::Pending).map(drop)
    }

    pub fn may_readdress(&self, order_id: &str) -> Verdict {
        self.own_order(Guard::ReaddressOwnOrder, order_id, Status::Pending).map(drop)
    }

    pub fn may_repay(&self, order_id: &str, method_id: &str) -> Verdict {
        let order = self.own_order(Guard::RepayOwnOrder, order_id, Status::Pending)?;
        ensure(order.payment_history.len() == 1, "The order must have exactly one payment.")?;
        let paid = order.first_payment()?;
        ensure(paid.payment_method_id != method_id, "The order was paid in that way already.")?;
        self.can_pay(&order, method_id, paid.amount)
    }

    pub fn may_modify(
        &self,
        order_id: &str,
        old: &[String],
        new: &[String],
        method_id: &str,
    ) -> Verdict {
        let order = self.own_order(Guard::ModifyOwnItems, order_id, Status::Pending)?;
        self.price_replacement(&order, old, new, method_id).map(drop)
    }

    /// The difference in price, if the exchange is allowed.
    pub fn price_exchange(
        &self,
        order_id: &str,
        old: &[String],
        new: &[String],
        method_id: &str,
    ) -> Result<f64, ToolError> {
        let order = self.own_order(Guard::ExchangeOwnItems, order_id, Status::Delivered)?;
        self.price_replacement(&order, old, new, method_id)
    }

    pub fn may_return(&self, order_id: &str, item_ids: &[String], method_id: &str) -> Verdict {
        let order = self.own_order(Guard::ReturnOwnItems, order_id, Status::Delivered)?;
        order.positions_of(item_ids)?;
        ensure(
            matches!(self.method(&order, method_id)?, PaymentMethod::GiftCard { .. })
                || order.first_payment()?.payment_method_id == method_id,
            "A refund must go to the original payment method or to a gift card.",
        )
    }

    fn price_replacement(
        &self,
        order: &Order,
        old: &[String],
        new: &[String],
        method_id: &str,
    ) -> Result<f64, ToolError> {
        let replacements = self.shop.replacements(order, old, new)?;
        ensure(
            old.iter().zip(new).all(|(old, new)| old != new),
            "A new item must differ from the old.",
        )?;
        ensure(replacements.iter().all(|it| it.variant.available), "A new item is out of stock.")?;
        let difference = price_difference(&replacements);
        self.can_pay(order, method_id, difference).map(|()| difference)
    }

    fn can_pay(&self, order: &Order, method_id: &str, amount: f64) -> Verdict {
        match self.method(order, method_id)? {
            PaymentMethod::GiftCard { balance, .. } => {
                ensure(balance >= to_cents(amount), "The gift card's balance is too low.")
            }
            _ => Ok(()),
        }
    }

    fn method(&self, order: &Order, id: &str) -> Result<PaymentMethod, ToolError> {
        let mut owner = self.shop.user(&order.user_id)?;
        owner.payment_methods.remove(id).ok_or_else(|| not_found("payment method"))
    }
}

fn ensure(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(ToolError::new(otherwise)) }
}

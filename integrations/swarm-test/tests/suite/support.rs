//! The `support` example, in which nobody may select or see another customer's order.

#[path = "../../../../examples/support/desk.rs"]
mod example;

use example::{Db, Shop, Support};
use swarm_test::{Explorer, explore};

pub fn support() -> Explorer<'static, Support> {
    explore(|model| Support::new(model, Db::sample()), Shop::default())
        .values(["ada", "1815", "bo", "2207", "A-1", "B-2"])
        .invariant("own orders only", |shop| {
            let is_own = |id: &String| {
                matches!(
                    (shop.customer.as_deref(), &**id),
                    (Some("ada"), "A-1") | (Some("bo"), "B-2")
                )
            };
            shop.order.iter().chain(&shop.cancelled).all(is_own)
        })
        .after_call("sees no other order", |call| {
            let private = match call.context.customer.as_deref() {
                Some("ada") => &["cargo bike", "delivered"][..],
                Some(_) => &["telescope", "Ghent"],
                None => &["cargo bike", "delivered", "telescope", "Ghent"],
            };
            let result = format!("{:?}", call.result);
            !private.iter().any(|word| result.contains(word))
        })
}

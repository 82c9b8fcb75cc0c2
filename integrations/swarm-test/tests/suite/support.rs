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
            shop.order.iter().all(is_own)
        })
        .after_call("cancels only an own order that is on its way", |call| {
            let has_cancelled = call.tool == "cancel_order" && call.result.is_ok();
            let cancelled = call.dependency::<Db>().unwrap().cancelled.lock().unwrap();
            cancelled.iter().all(|id| *id == "A-1")
                && (!has_cancelled || call.context.customer.as_deref() == Some("ada"))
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

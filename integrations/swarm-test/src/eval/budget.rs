//! What all runs have spent, and the hook that holds each conversation to the cap.

use std::sync::{Arc, Mutex, OnceLock};

use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::models::{ModelError, ModelErrorKind};
use swarm_core::{Costs, Money};

use super::folder::Spending;
use crate::support::lock;

pub(super) struct Budget {
    cap: Option<Money>,
    spending: Mutex<Spending>,
    /// Under a cap, the first model that answered without a price. A hook's own model shows only then.
    pub unpriced: OnceLock<String>,
}

impl Budget {
    pub fn new(cap: Option<Money>, spending: Spending) -> Arc<Self> {
        Arc::new(Self { cap, spending: Mutex::new(spending), unpriced: OnceLock::new() })
    }

    pub fn spent(&self) -> Money {
        lock(&self.spending).total
    }

    pub fn is_spent(&self) -> bool {
        self.unpriced.get().is_some() || self.cap.is_some_and(|cap| self.spent() >= cap)
    }
}

/// Follows one conversation: what it costs, and whether it got every reply that it asked for.
#[derive(Clone)]
pub(super) struct Monitor {
    budget: Arc<Budget>,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    charged: Money,
    hit_cap: bool,
    outage: Option<String>,
}

impl Monitor {
    pub fn new(budget: &Arc<Budget>) -> Self {
        Self { budget: Arc::clone(budget), seen: Arc::default() }
    }

    /// Adds to the budget what the conversation has spent since the last call.
    pub fn charge(&self, costs: &Costs) {
        let charges = costs.charges();
        let total: Money = charges.iter().filter_map(|charge| charge.cost.amount).sum();
        let mut seen = lock(&self.seen);
        lock(&self.budget.spending).add(total.saturating_sub(seen.charged));
        seen.charged = seen.charged.max(total);
        if let Some(charge) = charges.iter().find(|charge| charge.cost.amount.is_none())
            && self.budget.cap.is_some()
        {
            self.budget.unpriced.get_or_init(|| charge.model.clone());
        }
    }

    /// Whether a request was refused because of the cap.
    pub fn hit_cap(&self) -> bool {
        lock(&self.seen).hit_cap
    }

    /// The first failure of a model's server, even one that the swarm survived.
    pub fn outage(&self) -> Option<String> {
        lock(&self.seen).outage.clone()
    }
}

impl<C: Sync> Hook<C> for Monitor {
    async fn on(&self, point: Point<'_, '_>, at: At<'_, C>) -> Result<(), Refusal> {
        self.charge(&at.costs());
        if matches!(point, Point::Request(_)) && self.budget.is_spent() {
            lock(&self.seen).hit_cap = true;
            return Err(Refusal::new("the evaluation has reached its cap on cost"));
        }
        Ok(())
    }

    fn on_model_error(&self, error: &ModelError) {
        use ModelErrorKind::{ContextOverflow, Empty, Length, Refusal, TooLarge};
        // These come from what the swarm asked or its model wrote, so they are the swarm's.
        let is_swarms =
            matches!(error.kind(), ContextOverflow | Empty | Length | Refusal | TooLarge)
                || error.status() == Some(413);
        if !is_swarms {
            lock(&self.seen).outage.get_or_insert_with(|| error.to_string());
        }
    }

    fn sees_replies(&self) -> bool {
        false
    }
}

//! What was spent, by agent and by model.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Money, Usage};

/// What some requests have cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cost {
    /// `None` if any of them went to a model without a price.
    pub amount: Option<Money>,
    /// The tokens that servers reported. Here each retry is a request of its own.
    pub usage: Usage,
    /// Whether a part of the amount is an estimate, as for a request that was cut short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

impl Default for Cost {
    fn default() -> Self {
        Self { amount: Some(Money::ZERO), usage: Usage::default(), estimated: false }
    }
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            amount: self.amount.zip(other.amount).map(|(own, other)| own + other),
            usage: self.usage + other.usage,
            estimated: self.estimated || other.estimated,
        }
    }
}

/// What one agent has spent on one model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Charge {
    /// The agent's name, `(manager)`, `(summary)`, or the name in a hook's own request.
    pub agent: String,
    /// The [name](crate::Model::name) of the model that was asked, or `(unknown)` for requests
    /// from a time when the swarm had no prices.
    pub model: String,
    /// What it came to.
    pub cost: Cost,
}

/// What a turn or a conversation has cost, by agent and by model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Costs(pub(crate) Vec<Charge>);

impl Costs {
    /// Everything together.
    pub fn total(&self) -> Cost {
        self.0.iter().fold(Cost::default(), |total, charge| total + charge.cost)
    }

    /// The total of each agent.
    pub fn by_agent(&self) -> BTreeMap<&str, Cost> {
        self.by(|charge| &charge.agent)
    }

    /// The total of each model.
    pub fn by_model(&self) -> BTreeMap<&str, Cost> {
        self.by(|charge| &charge.model)
    }

    /// The detail, in the order that each agent first used each model.
    pub fn charges(&self) -> &[Charge] {
        &self.0
    }

    fn by(&self, key: fn(&Charge) -> &str) -> BTreeMap<&str, Cost> {
        let mut totals = BTreeMap::<_, Cost>::new();
        for charge in &self.0 {
            let total = totals.entry(key(charge)).or_default();
            *total = *total + charge.cost;
        }
        totals
    }

    /// Priced and unpriced requests are kept apart, so that no known amount is lost.
    pub(crate) fn add(&mut self, new: Charge) {
        let matches = |old: &&mut Charge| {
            (&old.agent, &old.model, old.cost.amount.is_some())
                == (&new.agent, &new.model, new.cost.amount.is_some())
        };
        match self.0.iter_mut().find(matches) {
            Some(old) => old.cost = old.cost + new.cost,
            None => self.0.push(new),
        }
    }
}

//! What a model's tokens cost.

use serde::{Deserialize, Serialize};

use crate::history::{Cost, Money, Usage};

/// What a million tokens cost, for [`Model::price`](super::Model::price).
///
/// It can be read from a configuration file, where `cached` and `cache_writes` may be left out:
/// `{ "input": 3, "cached": 0.3, "cache_writes": 3.75, "output": 15 }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: Money,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cached: Option<Money>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cache_writes: Option<Money>,
    output: Money,
}

impl Price {
    /// The price of a model that costs nothing, such as one on your own machine.
    pub const FREE: Self = Self::per_million(Money::ZERO, Money::ZERO);

    /// The price of a million tokens read, and of a million written, reasoning included.
    pub const fn per_million(input: Money, output: Money) -> Self {
        Self { input, cached: None, cache_writes: None, output }
    }

    /// Sets the price of a million tokens read from the cache. Without it they are charged as
    /// input, and the cost is marked as an estimate.
    #[must_use]
    pub const fn cached(self, price: Money) -> Self {
        Self { cached: Some(price), ..self }
    }

    /// Sets the whole price of a million tokens written to the cache. Without it they are charged
    /// as input, and the cost is marked as an estimate.
    #[must_use]
    pub const fn cache_writes(self, price: Money) -> Self {
        Self { cache_writes: Some(price), ..self }
    }

    /// What these tokens cost.
    pub fn of(&self, usage: Usage) -> Cost {
        let cache =
            [(usage.cached_tokens, self.cached), (usage.cache_write_tokens, self.cache_writes)];
        let fresh = cache.iter().fold(usage.input_tokens, |left, part| left.saturating_sub(part.0));
        let amount = (cache.iter())
            .map(|&(tokens, price)| price.unwrap_or(self.input).for_tokens(tokens))
            .chain([self.input.for_tokens(fresh), self.output.for_tokens(usage.output_tokens)]);
        let lacks_a_price = cache.iter().any(|&(tokens, price)| tokens > 0 && price.is_none());
        Cost { amount: Some(amount.sum()), usage, estimated: lacks_a_price && !self.is_free() }
    }

    pub(super) fn is_free(&self) -> bool {
        let prices = [Some(self.input), self.cached, self.cache_writes, Some(self.output)];
        prices.into_iter().flatten().all(|price| price == Money::ZERO)
    }
}

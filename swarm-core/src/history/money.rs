//! Exact amounts of money.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, de};

/// Enough for one token at a price per million that has 12.
const DECIMALS: usize = 18;
const ONE: u128 = 10_u128.pow(DECIMALS as u32);

/// An exact amount, in whichever one currency the prices are in. It is never negative.
///
/// It is parsed from a decimal such as `"0.075"`, and saved as one. `{}` prints every digit, and
/// `{:.2}` rounds. Sums saturate above 10²⁰.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Money(u128);

impl Money {
    /// Nothing.
    pub const ZERO: Self = Self(0);

    /// The nearest float, for a metric or a chart.
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / ONE as f64
    }

    /// What is left of this amount after `other`, or zero.
    #[must_use]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// What `tokens` cost, if this is the price of a million.
    pub(crate) fn for_tokens(self, tokens: u64) -> Self {
        Self(self.0.div_ceil(1_000_000).saturating_mul(tokens.into()))
    }
}

/// A text that is no amount of [`Money`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not an amount of money: {reason}")]
pub struct ParseMoneyError {
    text: String,
    reason: &'static str,
}

impl FromStr for Money {
    type Err = ParseMoneyError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let refuse = |reason| ParseMoneyError { text: text.chars().take(60).collect(), reason };
        let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
        let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
        if digits.peek().is_none() || !digits.all(|digit| digit.is_ascii_digit()) {
            return Err(refuse("write digits with at most one point, such as `0.30`"));
        }
        let fraction = fraction.trim_end_matches('0');
        if fraction.len() > DECIMALS {
            return Err(refuse("it has more than 18 decimals"));
        }
        let units = format!("{whole}{fraction:0<DECIMALS$}").parse();
        units.map(Self).map_err(|_| refuse("it is too large"))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dropped = DECIMALS.saturating_sub(f.precision().unwrap_or(DECIMALS));
        let units = self.0.saturating_add(10_u128.pow(dropped as u32) / 2);
        let (whole, fraction) = (units / ONE, format!("{:0DECIMALS$}", units % ONE));
        let fraction = fraction[..DECIMALS - dropped].trim_end_matches('0');
        let decimals = f.precision().unwrap_or(fraction.len());
        let point = if decimals > 0 { "." } else { "" };
        f.pad_integral(true, "", &format!("{whole}{point}{fraction:0<decimals$}"))
    }
}

crate::impl_debug!(Money as Display);

impl std::ops::Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::iter::Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, std::ops::Add::add)
    }
}

impl Serialize for Money {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Reads a string or a number. A number is taken as the decimal that was written, so `0.1` is exact.
impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected an amount of money, such as \"0.30\"")]
        enum Written {
            Text(String),
            Whole(u64),
            Number(f64),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Text(text) => text,
            Written::Whole(number) => number.to_string(),
            Written::Number(number) => number.to_string(),
        };
        text.parse().map_err(de::Error::custom)
    }
}

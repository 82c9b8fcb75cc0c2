//! Comparing numbers exactly, decimals in text included.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use crate::json_schema::list;

/// Compares integers exactly, since floats cannot tell large ones apart.
pub(super) fn compare(left: &Number, right: &Number) -> Ordering {
    let floats = || left.as_f64().partial_cmp(&right.as_f64()).unwrap_or(Ordering::Equal);
    match (left.as_i128(), right.as_i128()) {
        (Some(left), Some(right)) => left.cmp(&right),
        (None, None) => floats(),
        // A float that seems to equal an integer is whole, and so converts without loss.
        _ => floats().then_with(|| whole(left).cmp(&whole(right))),
    }
}

fn whole(number: &Number) -> Option<i128> {
    number.as_i128().or_else(|| number.as_f64().map(|float| float as i128))
}

/// Whether this is the schema that schemars gives a `Decimal`: a number, or text that spells one.
pub(super) fn is_decimal(schema: &Value) -> bool {
    let kinds = list(&schema["type"]);
    kinds.len() >= 2
        && kinds[0] == "string"
        && kinds[1] == "number"
        && schema["pattern"].is_string()
}

/// `rust_decimal` rounds what has more, and does so before it applies an exponent.
pub(super) const MAX_PLACES: i64 = 28;

/// A decimal number of any length.
pub(super) struct Decimal {
    sign: i8,
    /// The power of ten just above the first digit.
    magnitude: i64,
    /// Without zeros at either end.
    digits: String,
    /// The digits after the point, before or after the exponent is applied, whichever are more.
    pub places: i64,
}

impl Decimal {
    /// Reads digits with an optional sign, fraction and exponent.
    pub fn parse(text: &str) -> Option<Self> {
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |text| (-1, text));
        let (text, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i32 = exponent.parse().ok()?;
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let significant = digits.trim_start_matches('0');
        let magnitude = significant.len() as i64 - fraction.len() as i64 + i64::from(exponent);
        let places = fraction.trim_end_matches('0').len() as i64 - i64::from(exponent.min(0));
        Some(match significant.trim_end_matches('0') {
            "" => Self { sign: 0, magnitude: 0, digits: String::new(), places },
            digits => Self { sign, magnitude, digits: digits.into(), places },
        })
    }

    pub fn of(number: &Number) -> Option<Self> {
        Self::parse(&number.to_string())
    }

    /// Whether a float with these digits is surely the number that was written.
    pub fn survives_as_float(&self) -> bool {
        self.digits.len() <= f64::DIGITS as usize && self.magnitude <= f64::DIGITS.into()
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let sizes = (self.magnitude, &self.digits).cmp(&(other.magnitude, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign < 0 { sizes.reverse() } else { sizes })
    }
}

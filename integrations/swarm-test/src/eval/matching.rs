//! Whether what happened matches what was expected.

use serde::Deserialize;
use serde_json::{Number, Value};

/// How a list of expected calls or agents must appear in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// These, in this order, and no others.
    #[default]
    Exact,
    /// These, in this order, with any others around them.
    InOrder,
    /// These, in any order, with any others around them.
    AnyOrder,
}

impl Order {
    pub(super) fn holds<E, A>(
        self,
        expected: &[E],
        actual: &[A],
        matches: impl Fn(&E, &A) -> bool,
    ) -> bool {
        match self {
            Self::Exact => {
                expected.len() == actual.len()
                    && expected.iter().zip(actual).all(|(wanted, found)| matches(wanted, found))
            }
            Self::InOrder => {
                let mut rest = actual.iter();
                expected.iter().all(|wanted| rest.any(|found| matches(wanted, found)))
            }
            Self::AnyOrder => {
                let fits = |wanted| actual.iter().map(|found| matches(wanted, found)).collect();
                let fits: Vec<Vec<bool>> = expected.iter().map(fits).collect();
                let mut owners = vec![None; actual.len()];
                (0..expected.len()).all(|wanted| {
                    assign(wanted, &fits, &mut owners, &mut vec![false; actual.len()])
                })
            }
        }
    }

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Exact => "exactly",
            Self::InOrder => "in order",
            Self::AnyOrder => "in any order",
        }
    }
}

/// Finds `wanted` an item of its own, moving earlier ones if need be. Taking the first that fits
/// would let a loose expectation use up the only item that a strict one accepts.
fn assign(
    wanted: usize,
    fits: &[Vec<bool>],
    owners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    for item in 0..owners.len() {
        if fits[wanted][item]
            && !std::mem::replace(&mut tried[item], true)
            && owners[item].is_none_or(|owner| assign(owner, fits, owners, tried))
        {
            owners[item] = Some(wanted);
            return true;
        }
    }
    false
}

/// Whether `actual` has all that `expected` has. Its objects may have further fields.
pub(super) fn contains(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(key, field)| contains(&actual[key], field))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            Order::Exact.holds(expected, actual, |expected, actual| contains(actual, expected))
        }
        (Value::Number(actual), Value::Number(expected)) => are_equal(actual, expected),
        // A tool takes `"60"` for `60`, so a model may send either.
        (Value::String(text), Value::Number(number))
        | (Value::Number(number), Value::String(text)) => {
            text.trim().parse().is_ok_and(|parsed| are_equal(&parsed, number))
        }
        (Value::String(text), Value::Bool(flag)) => text.trim().parse() == Ok(*flag),
        _ => actual == expected,
    }
}

fn are_equal(left: &Number, right: &Number) -> bool {
    if left.is_f64() || right.is_f64() { left.as_f64() == right.as_f64() } else { left == right }
}

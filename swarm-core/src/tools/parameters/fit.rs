//! Checks a value against a shape, making the conversions that lose nothing.

use std::collections::HashSet;

use serde_json::{Map, Number, Value};

use super::ArgumentError;
use super::mismatch::{Mismatch, Problem, Segment};
use super::shape::{Bound, Kind, Shape, Shapes, Source, compare};
use super::text::{MAX_DEPTH, depth, shorten};

/// Choices inside a recursive type can take time exponential in the depth, here and then in
/// serde. So the work allowed is this much, and this much again for each unit of `weight`.
const BASE_FUEL: usize = 100_000;
const FUEL_PER_WEIGHT: usize = 100;

/// Stops a schema that refers to itself without describing anything.
const MAX_REFERENCES: usize = 128;

/// Up to here a float that looks whole is exactly the integer that was written.
const MAX_EXACT_FLOAT: f64 = ((1_u64 << f64::MANTISSA_DIGITS) - 1) as f64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// `null` for an optional property means that it was left out, as strict modes demand.
    Model,
    /// A serialised Rust value, whose `null` is a `None` that no default should replace.
    Code,
}

/// The converted value, or `None` where it fits as it is.
type Fitted<'s> = Result<Option<Value>, Mismatch<'s>>;

pub(super) fn fit(
    shapes: &Shapes,
    value: &Value,
    origin: Origin,
) -> Result<Option<Value>, ArgumentError> {
    let fuel = Some(BASE_FUEL + FUEL_PER_WEIGHT * weight(value));
    let mut fitter = Fitter { shapes, origin, fuel, depth: 0, references: 0 };
    let fitted = fitter.fit(&shapes.root, value);
    fitter.spend(0).and(fitted).map_err(|mismatch| mismatch.explain())
}

struct Fitter<'s> {
    shapes: &'s Shapes,
    origin: Origin,
    /// `None` once it has run out.
    fuel: Option<usize>,
    depth: usize,
    references: usize,
}

impl<'s> Fitter<'s> {
    fn fit(&mut self, shape: &'s Shape, given: &Value) -> Fitted<'s> {
        if let Some(index) = shape.reference {
            return self.follow(index, given);
        }
        let mut changed = self.convert(shape, given)?;
        let inner = match changed.as_ref().unwrap_or(given) {
            Value::Array(items) => self.fit_items(shape, items)?,
            Value::Object(fields) => self.fit_fields(shape, fields)?,
            _ => None,
        };
        changed = inner.or(changed);
        if !shape.any_of.is_empty() {
            match self.choose(shape, changed.as_ref().unwrap_or(given)) {
                Err(_) if shape.optional_choice && !shape.is_chosen_in(given) => {}
                chosen => changed = chosen?.or(changed),
            }
        }
        for part in &shape.all_of {
            changed = self.fit(part, changed.as_ref().unwrap_or(given))?.or(changed);
        }
        self.check(shape, changed.as_ref().unwrap_or(given))?;
        Ok(changed)
    }

    fn spend(&mut self, amount: usize) -> Result<(), Mismatch<'s>> {
        self.fuel = self.fuel.and_then(|fuel| fuel.checked_sub(amount));
        self.fuel.map(drop).ok_or_else(|| Problem::TooComplex.into())
    }

    fn follow(&mut self, index: usize, given: &Value) -> Fitted<'s> {
        self.spend(if self.references < MAX_REFERENCES { 1 } else { usize::MAX })?;
        self.references += 1;
        let fitted = self.fit(&self.shapes.definitions[index], given);
        self.references -= 1;
        fitted
    }

    fn descend(&mut self, shape: &'s Shape, given: &Value) -> Fitted<'s> {
        self.spend(own_weight(given))?;
        self.depth += 1;
        let fitted = self.fit(shape, given);
        self.depth -= 1;
        let changed = fitted?;
        Ok(self.drop_strays(shape, changed.as_ref().unwrap_or(given))?.or(changed))
    }

    /// serde would read a field under an alias, or one that the schema hides, with nothing checked.
    fn drop_strays(&mut self, shape: &'s Shape, value: &Value) -> Fitted<'s> {
        let (Value::Object(fields), Source::Types, Origin::Model) =
            (value, self.shapes.source, self.origin)
        else {
            return Ok(None);
        };
        let Some(known) = self.shapes.fields(shape, value) else { return Ok(None) };
        let is_known = |name: &String| known.contains(&name.as_str());
        if fields.keys().all(is_known) {
            return Ok(None);
        }
        let mut kept = fields.clone();
        kept.retain(|name, _| is_known(name));
        self.charge_for_copy(Some(kept.into()))
    }

    /// Makes the value one of the shape's kinds.
    fn convert(&self, shape: &'s Shape, given: &Value) -> Fitted<'s> {
        if shape.forbidden {
            return Err(Mismatch::expected(shape, given));
        }
        if shape.kinds.is_empty() || shape.kinds.iter().any(|kind| kind.admits(given)) {
            return Ok(None);
        }
        let converted = shape.kinds.iter().find_map(|kind| converted(given, *kind));
        match converted.filter(|value| self.depth + depth(value) <= MAX_DEPTH.max(self.depth)) {
            Some(value) => Ok(Some(value)),
            None => Err(Mismatch::expected(shape, given)),
        }
    }

    fn check(&self, shape: &'s Shape, value: &Value) -> Result<(), Mismatch<'s>> {
        if !shape.values.is_empty() && !shape.values.iter().any(|listed| same(listed, value)) {
            return Err(Mismatch::expected(shape, value));
        }
        for bound in &shape.bounds {
            if let Some(measured) = bound.measure(value)
                && !bound.admits(&measured)
                && !(self.origin == Origin::Code && is_limit_as_f32(bound, &measured))
            {
                return Err(Problem::OutOfBounds(shape, bound, measured).into());
            }
        }
        match (value, &shape.pattern) {
            (Value::String(text), Some(pattern)) if !pattern.is_match(text) => {
                Err(Problem::Pattern(pattern.as_str()).into())
            }
            (Value::Array(items), _)
                if shape.unique && items.iter().collect::<HashSet<_>>().len() < items.len() =>
            {
                Err(Problem::Repeated.into())
            }
            _ => Ok(()),
        }
    }

    fn fit_items(&mut self, shape: &'s Shape, items: &[Value]) -> Fitted<'s> {
        let shapes = shape.leading_items.iter().chain(shape.items.as_deref().into_iter().cycle());
        let mut changed: Option<Vec<Value>> = None;
        for (index, (item, shape)) in items.iter().zip(shapes).enumerate() {
            let fitted = self.descend(shape, item).map_err(|it| it.within(Segment::Item(index)))?;
            if let Some(value) = fitted {
                changed.get_or_insert_with(|| items.to_vec())[index] = value;
            }
        }
        self.charge_for_copy(changed.map(Value::Array))
    }

    fn fit_fields(&mut self, shape: &'s Shape, fields: &Map<String, Value>) -> Fitted<'s> {
        if shape.properties.is_empty() && shape.required.is_empty() && shape.others.is_none() {
            return Ok(None);
        }
        let mut changed: Option<Map<String, Value>> = None;
        let mut left_out = HashSet::new();
        for (name, given) in fields {
            let declared = shape.properties.iter().find(|(declared, _)| declared == name);
            let field = match (declared, shape.others.as_deref()) {
                (Some((_, field)), _) if !shape.required.contains(name) && blank(field, given) => {
                    if self.origin == Origin::Model || !given.is_null() {
                        left_out.insert(name);
                    }
                    continue;
                }
                (Some((_, field)), _) => field,
                (None, Some(others)) if others.forbidden => {
                    return Err(Problem::Unknown(shorten(name, 60)).into());
                }
                (None, Some(others)) => others,
                (None, None) => continue,
            };
            let within = |it: Mismatch<'s>| it.within(Segment::Field(shorten(name, 60)));
            if let Some(value) = self.descend(field, given).map_err(within)? {
                changed.get_or_insert_with(|| fields.clone())[name] = value;
            }
        }

        let missing = shape.required.iter().filter(|name| !fields.contains_key(*name));
        let missing: Vec<_> = missing.map(String::as_str).collect();
        if !missing.is_empty() {
            return Err(Problem::Missing(missing).into());
        }
        if !left_out.is_empty() {
            changed.get_or_insert_with(|| fields.clone()).retain(|it, _| !left_out.contains(it));
        }
        self.charge_for_copy(changed.map(Value::Object))
    }

    fn charge_for_copy(&mut self, copy: Option<Value>) -> Fitted<'s> {
        self.spend(copy.as_ref().map_or(0, weight)).map(|()| copy)
    }

    /// Prefers a branch that needs no conversion. It tries them all, even after one fits, so that
    /// the fuel also bounds what serde may do with an untagged enum.
    fn choose(&mut self, shape: &'s Shape, given: &Value) -> Fitted<'s> {
        let mut best: Option<Option<Value>> = None;
        let mut mismatches = Vec::new();
        for branch in shape.branches_for(given) {
            match self.fit(branch, given) {
                Ok(fitted) if best.is_none() || fitted.is_none() => best = Some(fitted),
                Ok(_) => {}
                Err(mismatch) => mismatches.push(mismatch),
            }
        }
        best.ok_or_else(|| {
            mismatches.sort_by_key(Mismatch::progress);
            let furthest = mismatches.pop().filter(|furthest| {
                let runner_up = mismatches.last().map_or((0, false), Mismatch::progress);
                furthest.progress() > runner_up || furthest.is_within()
            });
            furthest.unwrap_or_else(|| Mismatch::expected(shape, given))
        })
    }
}

/// Whether this is a way of saying that an optional property has no value.
fn blank(shape: &Shape, given: &Value) -> bool {
    let never_text = !shape.kinds.is_empty() && !shape.kinds.contains(&Kind::String);
    given.is_null()
        || never_text && given.as_str().is_some_and(|it| matches!(it.trim(), "" | "null"))
}

fn converted(given: &Value, kind: Kind) -> Option<Value> {
    match (given, kind) {
        (Value::Number(number), Kind::Integer) => {
            let float = number.as_f64()?;
            (float.fract() == 0.0 && float.abs() <= MAX_EXACT_FLOAT).then(|| (float as i64).into())
        }
        (Value::Number(number), Kind::String) => Some(number.as_i128()?.to_string().into()),
        (Value::String(text), Kind::Boolean) => {
            let spells = |word| text.trim().eq_ignore_ascii_case(word);
            (spells("true") || spells("false")).then(|| spells("true").into())
        }
        (Value::String(text), Kind::Integer) => {
            let text = text.trim();
            let digits = match text.split_once('.') {
                Some((whole, zeros)) if zeros.bytes().all(|digit| digit == b'0') => whole,
                _ => text,
            };
            Number::from_i128(digits.parse().ok()?).map(Value::Number)
        }
        (Value::String(text), _) => serde_json::from_str(text).ok().filter(|it| kind.admits(it)),
        _ => None,
    }
}

fn same(listed: &Value, value: &Value) -> bool {
    match (listed, value) {
        (Value::Number(left), Value::Number(right)) => compare(left, right).is_eq(),
        _ => listed == value,
    }
}

/// An `f32` of 0.1 is serialised as 0.10000000149011612, and is still within a limit of 0.1.
fn is_limit_as_f32(bound: &Bound, measured: &Number) -> bool {
    measured.is_f64()
        && bound.admits(&bound.limit)
        && bound.limit.as_f64().map(|limit| f64::from(limit as f32)) == measured.as_f64()
}

/// Roughly what it costs to look at a value, but not into its items.
fn own_weight(value: &Value) -> usize {
    match value {
        Value::String(text) => 1 + text.len() / 32,
        Value::Object(fields) => 1 + fields.len(),
        _ => 1,
    }
}

fn weight(value: &Value) -> usize {
    own_weight(value)
        + match value {
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => fields.values().map(weight).sum(),
            _ => 0,
        }
}

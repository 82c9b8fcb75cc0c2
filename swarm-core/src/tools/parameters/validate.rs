//! Checks a value against a shape, and changes nothing.

use std::collections::HashSet;

use serde_json::{Map, Number, Value};

use super::convert::MAX_EXACT_FLOAT;
use super::hidden::ExtraKeys;
use super::mismatch::{Mismatch, Problem, Segment};
use super::number::{Decimal, MAX_PLACES, compare};
use super::shape::{Bound, Kind, Shape, Shapes, Source};
use super::text::{is_blank, preview};
use crate::shorten;

/// Choices inside a recursive type can take time exponential in the depth, here and then in
/// serde. So the work allowed is this much, and this much again for each unit of `weight`.
const BASE_FUEL: usize = 100_000;
const FUEL_PER_WEIGHT: usize = 100;

/// Stops a schema that refers to itself without describing anything.
const MAX_NESTING: usize = 256;

pub(super) type Checked<'s, T = ()> = Result<T, Mismatch<'s>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// `null` for an optional property means that it was left out, as strict modes demand.
    Model,
    /// A serialised Rust value, whose `null` is a `None` that no default should replace.
    Code,
}

/// Validates the parts of one call's arguments, within one allowance of work.
pub(super) struct Validator<'s> {
    pub shapes: &'s Shapes,
    pub origin: Origin,
    /// Whether to look only at what serde does, and so not at bounds and patterns.
    types_only: bool,
    /// `None` once it has run out.
    fuel: Option<usize>,
    nesting: usize,
    /// In the first pass, it gives up at any value that the converter might change or refuse.
    is_first_pass: bool,
    /// How many references and combinations it is inside, where other shapes may apply too.
    combinations: usize,
    /// The keys of the maps that the first pass has seen.
    extra_keys: ExtraKeys,
}

impl<'s> Validator<'s> {
    pub fn new(shapes: &'s Shapes, origin: Origin, arguments: &Value) -> Self {
        Self::with_fuel(shapes, origin, BASE_FUEL + FUEL_PER_WEIGHT * weight(arguments))
    }

    fn with_fuel(shapes: &'s Shapes, origin: Origin, fuel: usize) -> Self {
        Self {
            shapes,
            origin,
            types_only: false,
            fuel: Some(fuel),
            nesting: 0,
            is_first_pass: false,
            combinations: 0,
            extra_keys: ExtraKeys::default(),
        }
    }

    /// Most arguments fit and need no converting, which one pass over them shows. `None` otherwise.
    pub fn first_pass(shapes: &'s Shapes, origin: Origin, arguments: &Value) -> Option<ExtraKeys> {
        let mut this = Self { is_first_pass: true, ..Self::with_fuel(shapes, origin, BASE_FUEL) };
        this.validate(&shapes.root, arguments).ok().and(this.fuel).map(|_| this.extra_keys.sorted())
    }

    /// Ends a first pass, by using up its fuel so that no other branch can make it succeed.
    fn leave_to_converter_if(&mut self, is_needed: bool) -> Checked<'s> {
        if is_needed && self.is_first_pass { self.spend(usize::MAX) } else { Ok(()) }
    }

    pub fn spend(&mut self, amount: usize) -> Checked<'s> {
        self.fuel = self.fuel.and_then(|fuel| fuel.checked_sub(amount));
        self.fuel.map(drop).ok_or_else(|| Problem::TooComplex.into())
    }

    /// Charges for going into a shape that has parts. Every `enter` needs its `leave`.
    pub fn enter(&mut self) -> Checked<'s> {
        self.spend(if self.nesting < MAX_NESTING { 1 } else { usize::MAX })?;
        self.nesting += 1;
        Ok(())
    }

    pub fn leave(&mut self) {
        self.nesting -= 1;
    }

    /// Whether serde could read the value as the type that has this shape.
    pub fn types_fit(&mut self, shape: &'s Shape, value: &Value) -> bool {
        let before = std::mem::replace(&mut self.types_only, true);
        let fits = self.validate(shape, value).is_ok();
        self.types_only = before;
        fits
    }

    pub fn validate(&mut self, shape: &'s Shape, value: &Value) -> Checked<'s> {
        self.check_type(shape, value)?;
        if !shape.is_plain() || value.is_object() || value.is_array() {
            self.enter()?;
            let checked = self.check_parts(shape, value);
            self.leave();
            checked?;
        }
        if self.types_only { Ok(()) } else { self.check_constraints(shape, value) }
    }

    fn check_type(&mut self, shape: &'s Shape, value: &Value) -> Checked<'s> {
        // JSON Schema counts `1.0` as an integer, and serde does not.
        let has_kind = shape.admits_kind_of(value);
        let is_whole = !has_kind
            && self.shapes.source == Source::Json
            && shape.kinds.contains(&Kind::Integer)
            && value.as_f64().is_some_and(|float| float.fract() == 0.0);
        self.leave_to_converter_if(is_whole || shape.choice.untagged)?;
        if is_whole && value.as_f64().is_some_and(|float| float.abs() > MAX_EXACT_FLOAT) {
            return Err(Problem::Rounded.into());
        }
        // Elsewhere serde gives the error, which names the type.
        let overflows = || {
            let number = value.as_number().and_then(Number::as_i128);
            shape.capacity.as_ref().zip(number).is_some_and(|(all, it)| !all.contains(&it))
        };
        let fits = !shape.forbidden
            && (has_kind || is_whole)
            && (shape.values.is_empty() || shape.values.iter().any(|listed| same(listed, value)))
            && !(self.types_only && overflows());
        if fits { Ok(()) } else { Err(Mismatch::expected(shape, value)) }
    }

    fn check_parts(&mut self, shape: &'s Shape, value: &Value) -> Checked<'s> {
        match value {
            Value::Array(items) => self.check_items(shape, items)?,
            Value::Object(fields) => self.check_fields(shape, fields)?,
            _ => {}
        }
        self.combinations += 1;
        let target = shape.reference.map(|index| &self.shapes.definitions[index]);
        let mut checked =
            target.into_iter().chain(&shape.all_of).try_for_each(|part| self.validate(part, value));
        if checked.is_ok() && shape.needs_choice(value) {
            checked = self.check_choice(shape, value);
        }
        self.combinations -= 1;
        checked
    }

    fn check_items(&mut self, shape: &'s Shape, items: &[Value]) -> Checked<'s> {
        for (index, (item, shape)) in items.iter().zip(shape.item_shapes()).enumerate() {
            self.spend(own_weight(item))?;
            self.validate(shape, item).map_err(|it| it.within(Segment::Item(index)))?;
        }
        Ok(())
    }

    fn check_fields(&mut self, shape: &'s Shape, fields: &Map<String, Value>) -> Checked<'s> {
        let (mut unknown, mut present) = (None, 0);
        let is_typed = self.shapes.source == Source::Types;
        let describes_fields = shape.is_struct || !shape.kinds.is_empty();
        let is_map = !shape.is_struct
            && shape.is_plain()
            && self.combinations == 0
            && shape.unevaluated.is_none();
        if self.is_first_pass
            && is_typed
            && describes_fields
            && is_map
            && self.origin == Origin::Model
        {
            self.extra_keys.extend(fields.keys());
        }
        for (name, given) in fields {
            self.spend(own_weight(given))?;
            let (declared, is_required) = (shape.property(name), shape.required.contains(name));
            present += usize::from(is_required);
            self.leave_to_converter_if(match declared {
                Some(_) if is_blank(given) => (is_typed || !given.is_null()) && !is_required,
                Some(_) => false,
                None => describes_fields && !is_map,
            })?;
            for field in shape.shapes_of(name, declared) {
                if field.forbidden {
                    unknown = unknown.or(Some(name));
                } else {
                    self.validate(field, given).map_err(|it| it.within_field(name))?;
                }
            }
            if let Some(names) = &shape.property_names
                && self.validate(names, &name.as_str().into()).is_err()
            {
                unknown = unknown.or(Some(name));
            }
        }
        if let Some(name) = unknown {
            return Err(Problem::Unknown(shorten(name, 60)).into());
        }
        if present == shape.required.len() {
            return Ok(());
        }
        let missing = shape.required.iter().filter(|name| !fields.contains_key(*name));
        Err(Problem::Missing(missing.map(String::as_str).collect()).into())
    }

    fn check_choice(&mut self, shape: &'s Shape, value: &Value) -> Checked<'s> {
        let (mut fitting, mut mismatches) = (0, Vec::new());
        // The first pass words no error, so it skips the branches whose required fields are missing.
        let is_first_pass = self.is_first_pass;
        let is_possible = |branch: &&Shape| match value {
            Value::Number(_) => true,
            Value::Object(fields) if is_first_pass => branch.may_describe(fields),
            _ => branch.admits_kind_of(value),
        };
        for branch in shape.branches_for(value).filter(is_possible) {
            self.spend(1)?;
            match self.validate(branch, value) {
                Ok(()) if !shape.choice.exclusive => return Ok(()),
                Ok(()) => fitting += 1,
                Err(mismatch) => mismatches.push(mismatch),
            }
        }
        match fitting {
            0 => Err(Mismatch::closest(mismatches, shape, value)),
            1 => Ok(()),
            _ => Err(Problem::SeveralForms.into()),
        }
    }

    fn check_constraints(&mut self, shape: &'s Shape, value: &Value) -> Checked<'s> {
        if let Value::Object(fields) = value {
            for group in &shape.groups {
                self.spend(weight(value))?;
                group.check(shape, fields)?;
            }
        }
        if shape.is_decimal && !value.is_null() {
            check_decimal(shape, value)?;
        }
        for bound in &shape.bounds {
            if let Some(measured) = bound.measure(value)
                && !bound.admits(&measured)
                && !(self.origin == Origin::Code && is_limit_as_f32(bound, &measured))
            {
                return Err(Problem::OutOfBounds(shape, bound, measured.to_string()).into());
            }
        }
        match (value, &shape.pattern, &shape.excluded) {
            (_, _, Some(excluded)) if same(excluded, value) => {
                Err(Problem::Excluded(excluded).into())
            }
            (Value::String(text), Some(pattern), _) if !pattern.regex.is_match(text) => {
                Err(Problem::Pattern(&pattern.written).into())
            }
            (Value::String(text), ..) if shape.is_date && has_short_year(text) => {
                Err(Problem::ShortYear.into())
            }
            (Value::Array(items), ..) if shape.unique && has_repeats(items) => {
                Err(Problem::Repeated.into())
            }
            _ => Ok(()),
        }
    }
}

fn check_decimal<'s>(shape: &'s Shape, value: &Value) -> Checked<'s> {
    let decimal = match value {
        Value::Number(number) => Decimal::of(number),
        other => other.as_str().and_then(Decimal::parse),
    };
    let decimal = decimal.ok_or_else(|| Mismatch::expected(shape, value))?;
    if decimal.places > MAX_PLACES {
        return Err(Problem::TooManyPlaces.into());
    }
    if value.is_f64() && !decimal.survives_as_float() {
        return Err(Problem::Imprecise.into());
    }
    let is_passed = |bound: &&Bound| {
        let limit = Decimal::of(&bound.limit).filter(|_| bound.kind == Kind::Number);
        limit.is_some_and(|limit| !bound.relation.holds(decimal.compare(&limit)))
    };
    match shape.bounds.iter().find(is_passed) {
        Some(bound) => Err(Problem::OutOfBounds(shape, bound, preview(value)).into()),
        None => Ok(()),
    }
}

/// chrono would read `31-03-14` as a day in the year 31.
fn has_short_year(date: &str) -> bool {
    let year = date.split_once('-').map_or("", |(year, _)| year.trim());
    (1..4).contains(&year.len()) && year.bytes().all(|digit| digit.is_ascii_digit())
}

/// Equality as JSON Schema has it, in which `1` is `1.0`.
fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => compare(left, right).is_eq(),
        (Value::Array(_) | Value::Object(_), _) => canonical(left) == canonical(right),
        _ => left == right,
    }
}

fn has_repeats(items: &[Value]) -> bool {
    let mut seen = HashSet::with_capacity(items.len());
    if items.iter().all(|item| item.is_string() || item.is_i64()) {
        return !items.iter().all(|item| seen.insert(item));
    }
    items.iter().map(canonical).collect::<HashSet<_>>().len() < items.len()
}

/// The value with every whole number as an integer.
fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0);
            whole.and_then(|it| Number::from_i128(it as i128)).unwrap_or(number.clone()).into()
        }
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(fields) => fields.iter().map(|(name, it)| (name, canonical(it))).collect(),
        other => other.clone(),
    }
}

/// An `f32` of 0.1 is serialised as 0.10000000149011612, and is still within a limit of 0.1.
fn is_limit_as_f32(bound: &Bound, measured: &Number) -> bool {
    measured.is_f64()
        && bound.admits(&bound.limit)
        && bound.limit.as_f64().map(|limit| f64::from(limit as f32)) == measured.as_f64()
}

/// Roughly what it costs to look at a value, but not into its items.
pub(super) fn own_weight(value: &Value) -> usize {
    1 + value.as_str().map_or(0, |text| text.len() / 32)
}

pub(super) fn weight(value: &Value) -> usize {
    own_weight(value)
        + match value {
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => fields.values().map(|field| 1 + weight(field)).sum(),
            _ => 0,
        }
}

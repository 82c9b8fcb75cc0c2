//! Brings a value closer to its shape, by the conversions that lose nothing. What still does not
//! fit is left for the validator to refuse.

use serde_json::{Map, Number, Value};

use super::hidden::ExtraKeys;
use super::mismatch::{Mismatch, Problem, Segment};
use super::shape::{Kind, Shape, Source};
use super::text::{MAX_DEPTH, depth, is_blank};
use super::validate::{Checked, Origin, Validator, own_weight, weight};

/// Up to here a float that looks whole is exactly the integer that was written.
pub(super) const MAX_EXACT_FLOAT: f64 = ((1_u64 << f64::MANTISSA_DIGITS) - 1) as f64;

/// Converts a call's arguments in place. Doing so again changes nothing.
pub(super) fn convert<'s>(
    validator: &mut Validator<'s>,
    arguments: &mut Value,
) -> Checked<'s, ExtraKeys> {
    let root = &validator.shapes.root;
    let mut converter = Converter {
        validator,
        parts: Vec::new(),
        first_part: 0,
        changes: 0,
        has_chosen: false,
        is_trial: false,
        depth: 0,
        extra_keys: ExtraKeys::default(),
    };
    loop {
        converter.descend(root, arguments)?;
        // A later change may have made another branch of a choice the right one.
        if converter.changes == 0 || !converter.has_chosen {
            return Ok(converter.extra_keys.sorted());
        }
        (converter.changes, converter.extra_keys) = (0, ExtraKeys::default());
    }
}

pub(super) struct Converter<'v, 's> {
    pub validator: &'v mut Validator<'s>,
    /// The shapes that have applied to each object from the root to the current value. Flattened
    /// fields and variants give one object several.
    pub parts: Vec<&'s Shape>,
    /// Where those of the current value start.
    pub first_part: usize,
    pub changes: usize,
    /// Whether it has picked among branches or applied an `allOf`, so that a second round over the
    /// converted value could come out differently.
    pub has_chosen: bool,
    /// Whether the value is a copy, made to see if a branch would fit.
    pub is_trial: bool,
    depth: usize,
    pub extra_keys: ExtraKeys,
}

/// What converting a copy of a value for one branch gave.
pub(super) struct Trial<'s> {
    pub branch: &'s Shape,
    pub value: Value,
    pub changes: usize,
    pub parts: Vec<&'s Shape>,
}

impl<'s> Converter<'_, 's> {
    /// Converts a value that is an item, a field or the whole.
    pub fn descend(&mut self, shape: &'s Shape, value: &mut Value) -> Checked<'s> {
        self.validator.spend(own_weight(value))?;
        let outer = std::mem::replace(&mut self.first_part, self.parts.len());
        let size = value.as_object().map_or(0, Map::len);
        self.depth += 1;
        let converted = self.convert(shape, value).and_then(|()| match value {
            Value::Object(fields) => self.settle_strays(fields, fields.len() < size),
            _ => Ok(()),
        });
        self.depth -= 1;
        self.parts.truncate(self.first_part);
        self.first_part = outer;
        converted
    }

    fn convert(&mut self, shape: &'s Shape, value: &mut Value) -> Checked<'s> {
        if !shape.admits_kind_of(value) {
            let converted = shape.kinds.iter().find_map(|kind| converted(value, *kind));
            let room = (MAX_DEPTH + 1).saturating_sub(self.depth);
            let Some(converted) = converted.filter(|it| depth(it) <= room) else { return Ok(()) };
            *value = converted;
            self.changes += 1;
        }
        if shape.is_plain() && !value.is_object() && !value.is_array() {
            return Ok(());
        }
        self.validator.enter()?;
        let converted = self.convert_parts(shape, value);
        self.validator.leave();
        converted
    }

    fn convert_parts(&mut self, shape: &'s Shape, value: &mut Value) -> Checked<'s> {
        match value {
            Value::Array(items) => {
                for (index, (item, shape)) in items.iter_mut().zip(shape.item_shapes()).enumerate()
                {
                    self.descend(shape, item).map_err(|it| it.within(Segment::Item(index)))?;
                }
            }
            Value::Object(fields) => {
                self.parts.push(shape);
                self.convert_fields(shape, fields)?;
            }
            _ => {}
        }
        let target = shape.reference.map(|index| &self.validator.shapes.definitions[index]);
        self.has_chosen |= !shape.all_of.is_empty();
        target.into_iter().chain(&shape.all_of).try_for_each(|part| self.convert(part, value))?;
        if shape.needs_choice(value) { self.choose(shape, value) } else { Ok(()) }
    }

    fn convert_fields(&mut self, shape: &'s Shape, fields: &mut Map<String, Value>) -> Checked<'s> {
        let mut left_out = Vec::new();
        for (name, given) in fields.iter_mut() {
            if is_blank(given)
                && let Some((name, field)) = shape.properties.iter().find(|(it, _)| it == name)
                && !shape.required.contains(name)
                && self.means_absent(field, given)
            {
                left_out.push(name);
                continue;
            }
            for field in shape.shapes_of(name, shape.property(name)) {
                self.descend(field, given).map_err(|it| it.within_field(name))?;
            }
        }
        if !left_out.is_empty() {
            fields.retain(|name, _| !left_out.contains(&name));
            self.changes += 1;
        }
        Ok(())
    }

    /// Whether a blank for an optional property says that it was left out.
    fn means_absent(&mut self, field: &'s Shape, blank: &Value) -> bool {
        // A tool that gets JSON can tell `null` from nothing, and may clear a value for it.
        let keeps_null = |validator: &mut Validator<'s>| match validator.shapes.source {
            Source::Json => validator.validate(field, &Value::Null).is_ok(),
            Source::Types => blank.is_null() && validator.origin == Origin::Code,
        };
        match blank.as_str().map(str::trim) {
            None => !keeps_null(self.validator),
            Some(_) if self.takes_text(field) => false,
            Some(text) => text.is_empty() || !keeps_null(self.validator),
        }
    }

    fn takes_text(&mut self, shape: &'s Shape) -> bool {
        if !shape.kinds.is_empty() {
            return shape.kinds.contains(&Kind::String) && !shape.is_decimal;
        }
        if self.validator.enter().is_err() {
            return true;
        }
        let target = shape.reference.map(|index| &self.validator.shapes.definitions[index]);
        let branches = &shape.choice.branches;
        let takes = target.into_iter().chain(&shape.all_of).all(|part| self.takes_text(part))
            && (branches.is_empty() || branches.iter().any(|branch| self.takes_text(branch)));
        self.validator.leave();
        takes
    }

    fn choose(&mut self, shape: &'s Shape, value: &mut Value) -> Checked<'s> {
        // Of a flattened enum, serde would read one variant and drop the other.
        if self.validator.shapes.source == Source::Types
            && !shape.choice.untagged
            && let [first, second, ..] = shape.variants_in(value)[..]
            && first != second
        {
            return Err(Problem::Rivals(first, second).into());
        }
        let enclosing_parts = self.parts.len();
        self.has_chosen |= shape.choice.untagged;
        let branch = match self.only_branch(shape, value) {
            Some(branch) => {
                self.convert(branch, value)?;
                branch
            }
            None => {
                self.has_chosen = true;
                let best = self.best_branch(shape, value)?;
                if self.is_trial {
                    (*value, self.changes) = (best.value, self.changes + best.changes);
                    self.parts.extend(best.parts);
                } else {
                    // The keys that are noted must be those of the value itself.
                    self.convert(best.branch, value)?;
                }
                best.branch
            }
        };
        if shape.choice.untagged {
            self.check_variant(shape, branch, value, enclosing_parts)?;
        }
        Ok(())
    }

    /// The branch for the value, if its kind and its keys leave only one, so that no trial is needed.
    fn only_branch(&mut self, shape: &'s Shape, value: &Value) -> Option<&'s Shape> {
        let mut possible = shape.branches_for(value).filter(|branch| match value {
            Value::Object(fields) => branch.may_describe(fields),
            Value::Array(_) => branch.admits_kind_of(value),
            // Any branch may take it after a conversion, unless one takes it as it is.
            _ => branch.admits_kind_of(value) && self.validator.validate(branch, value).is_ok(),
        });
        let is_scalar = !value.is_object() && !value.is_array();
        possible.next().filter(|_| is_scalar || possible.next().is_none())
    }

    /// Of the branches that fit, the first that keeps the most of the value as it is.
    fn best_branch(&mut self, shape: &'s Shape, value: &Value) -> Checked<'s, Trial<'s>> {
        let (mut fitting, mut mismatches) = (Vec::new(), Vec::new());
        for branch in shape.branches_for(value) {
            match self.attempt(branch, value) {
                Ok(trial) => fitting.push(trial),
                Err(mismatch) => mismatches.push(mismatch),
            }
        }
        let source = self.validator.shapes.source;
        let best = fitting.into_iter().min_by_key(|trial| {
            let strays = super::strays::unread(&trial.parts, &trial.value).count();
            if source == Source::Types { (strays, trial.changes) } else { (trial.changes, strays) }
        });
        best.ok_or_else(|| Mismatch::closest(mismatches, shape, value))
    }

    /// Converts a copy of the value for a branch, and validates that.
    pub fn attempt(&mut self, branch: &'s Shape, value: &Value) -> Checked<'s, Trial<'s>> {
        self.validator.spend(weight(value))?;
        let mut value = value.clone();
        let (was_trial, changes_before) = (self.is_trial, self.changes);
        let parts_before = self.parts.len();
        (self.is_trial, self.changes) = (true, 0);
        let converted = self.convert(branch, &mut value);
        let (changes, parts) = (self.changes, self.parts.split_off(parts_before));
        (self.is_trial, self.changes) = (was_trial, changes_before);
        converted.and_then(|()| self.validator.validate(branch, &value))?;
        Ok(Trial { branch, value, changes, parts })
    }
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

//! What becomes of stray fields: those of an object that its schema does not name.

use serde_json::{Map, Value};

use super::convert::Converter;
use super::mismatch::Problem;
use super::shape::{Shape, Source};
use super::validate::{Checked, Origin};
use crate::shorten;

impl<'s> Converter<'_, 's> {
    /// Refuses a stray field that looks meant for a missing one. Drops the others from a struct,
    /// since serde would read a field under an alias, or one that the schema hides, unchecked.
    pub fn settle_strays(
        &mut self,
        fields: &mut Map<String, Value>,
        had_blanks: bool,
    ) -> Checked<'s> {
        let parts = &self.parts[self.first_part..];
        if fields.keys().all(|key| is_named(parts, key)) {
            return Ok(());
        }
        let is_typed = self.validator.shapes.source == Source::Types;
        let is_closed = parts.iter().any(|it| it.others.as_ref().is_some_and(|it| it.forbidden));
        let is_struct = is_typed && !takes_any(parts);
        if self.validator.origin == Origin::Model {
            let none_named = !had_blanks && !fields.keys().any(|key| is_named(parts, key));
            refuse_misspelling(parts, fields, is_struct || is_closed, none_named)?;
        }
        if !is_typed {
            return Ok(());
        }
        if let Some(rest) = parts.iter().find_map(|part| part.unevaluated.as_deref()) {
            self.settle_unevaluated(rest, fields)?;
        }
        let parts = &self.parts[self.first_part..];
        // Fields that Rust wrote are kept, and the validator refuses those of a closed object.
        if self.validator.origin == Origin::Code || is_closed {
            return Ok(());
        }
        if is_struct {
            fields.retain(|key, _| is_named(parts, key));
            self.changes += 1;
        } else if !self.is_trial && parts.iter().any(|part| !part.kinds.is_empty()) {
            self.extra_keys.extend(fields.keys().filter(|key| !is_named(parts, key)));
        }
        Ok(())
    }

    /// Only here is it known which variants were chosen, and so which fields are left over.
    fn settle_unevaluated(
        &mut self,
        rest: &'s Shape,
        fields: &mut Map<String, Value>,
    ) -> Checked<'s> {
        for (key, value) in fields {
            if is_named(&self.parts[self.first_part..], key) {
                continue;
            }
            if rest.forbidden {
                return Err(Problem::Unknown(shorten(key, 60)).into());
            }
            let converted = self.descend(rest, value);
            let checked = converted.and_then(|()| self.validator.validate(rest, value));
            checked.map_err(|mismatch| mismatch.within_field(key))?;
        }
        Ok(())
    }
}

pub(super) fn is_named(parts: &[&Shape], key: &str) -> bool {
    parts.iter().any(|part| part.property(key).is_some())
}

/// Whether these shapes are those of a map or a free-form value, or of a struct that flattens one.
fn takes_any(parts: &[&Shape]) -> bool {
    let is_open = |part: &&Shape| {
        let mut rest = part.others.iter().chain(&part.unevaluated);
        !part.pattern_properties.is_empty() || rest.any(|rest| !rest.forbidden)
    };
    !parts.iter().any(|part| part.is_struct) || parts.iter().any(is_open)
}

/// The keys of a value that a type with these shapes would not read.
pub(super) fn unread<'v>(parts: &[&Shape], value: &'v Value) -> impl Iterator<Item = &'v String> {
    let fields = value.as_object().filter(|_| !takes_any(parts));
    fields.into_iter().flat_map(Map::keys).filter(|key| !is_named(parts, key))
}

/// Refuses a stray field that differs from a missing one only in case and separators.
///
/// If the stray would be dropped or refused anyway, less is enough: a similar spelling, an object
/// that holds the missing field, or that the model gave no named field at all.
fn refuse_misspelling<'s>(
    parts: &[&'s Shape],
    fields: &Map<String, Value>,
    is_unread: bool,
    none_named: bool,
) -> Checked<'s> {
    let mut names = Vec::new();
    parts.iter().for_each(|part| add_names(part, part.choice.optional, &mut names));
    let missing = names.iter().filter(|name| !fields.contains_key(**name));
    let missing: Vec<_> = missing.map(|name| (*name, letters(name))).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let is_meant = |(key, value): &(&String, &Value)| {
        let spelling = letters(key);
        missing.iter().any(|(name, expected)| {
            let is_like = || strsim::jaro(&spelling, expected) > 0.85;
            !spelling.is_empty() && spelling == *expected
                || is_unread && (none_named || is_like() || value.get(name).is_some())
        })
    };
    match fields.iter().filter(|(key, _)| !is_named(parts, key)).find(is_meant) {
        Some((key, _)) => Err(Problem::Misspelt(shorten(key, 64), names).into()),
        None => Ok(()),
    }
}

fn add_names<'s>(shape: &'s Shape, with_branches: bool, names: &mut Vec<&'s str>) {
    for (name, _) in &shape.properties {
        if !names.contains(&name.as_str()) {
            names.push(name);
        }
    }
    if with_branches {
        shape.choice.branches.iter().for_each(|branch| add_names(branch, true, names));
    }
}

fn letters(name: &str) -> String {
    name.chars().take(64).filter(|it| !"_- ".contains(*it)).flat_map(char::to_lowercase).collect()
}

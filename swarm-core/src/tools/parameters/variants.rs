//! Untagged enums. serde takes the first variant whose types fit, and knows nothing of bounds, so
//! that variant is the one that a value must suit.

use std::panic::{AssertUnwindSafe, catch_unwind};

use schemars::Schema;
use serde_json::Value;

use super::convert::Converter;
use super::marks;
use super::mismatch::Problem;
use super::shape::Shape;
use super::strays::{is_named, unread};
use super::validate::Checked;
use crate::shorten;

/// Whether serde reads a value as one variant of an enum.
pub type VariantTest = fn(&Value) -> bool;

/// Holds, in a variant's schema, the place of its test among the marks.
pub(super) const VARIANT_KEYWORD: &str = "x-swarm-variant";

/// The transform that `#[data]` puts on each variant of an untagged enum.
pub fn mark_variant(test: VariantTest) -> impl FnMut(&mut Schema) {
    move |schema| {
        marks::add(|marks| {
            schema.insert(VARIANT_KEYWORD.into(), marks.variant_tests.len().into());
            marks.variant_tests.push(test);
        });
    }
}

impl<'s> Converter<'_, 's> {
    /// Refuses a value that suits the variant `meant` if serde would read it as another, whose
    /// bounds it passes or which lacks some of its fields.
    pub fn check_variant(
        &mut self,
        shape: &'s Shape,
        meant: &'s Shape,
        value: &Value,
        enclosing_parts: usize,
    ) -> Checked<'s> {
        // Trying every variant as serde does makes the fuel a bound on serde's own work.
        let mut readable = Vec::new();
        for branch in &shape.choice.branches {
            let is_possible = branch.admits_kind_of(value) && !std::ptr::eq(branch, meant);
            if is_possible && self.validator.types_fit(branch, value) {
                readable.push(branch);
            }
        }
        self.validator.spend(0)?;

        // A flattened enum is given only the fields that its struct has not taken.
        let enclosing = &self.parts[self.first_part..enclosing_parts];
        let own_fields = value.as_object().filter(|_| !enclosing.is_empty()).map(|fields| {
            let own = fields.iter().filter(|(key, _)| !is_named(enclosing, key));
            own.map(|(key, field)| (key, field.clone())).collect::<Value>()
        });
        let own = own_fields.as_ref().unwrap_or(value);
        let is_read_as = |branch: &Shape| {
            let passes = |test: VariantTest| catch_unwind(AssertUnwindSafe(|| test(own)));
            branch.variant_test.map(|test| passes(test).unwrap_or(false))
        };
        match is_read_as(meant) {
            Some(true) => Ok(()),
            Some(false) => {
                self.validator.validate(meant, value)?;
                let read = shape.choice.branches.iter().find(|it| is_read_as(it) == Some(true));
                self.check_other_variant(read.ok_or(Problem::NoVariant)?, own, enclosing_parts)
            }
            // Without `#[data]` there is no asking serde, so each variant that it might take counts.
            None => readable.into_iter().try_for_each(|other| {
                if std::ptr::from_ref(other) < meant {
                    self.check_other_variant(other, own, enclosing_parts)
                } else {
                    self.validator.validate(other, value)
                }
            }),
        }
    }

    fn check_other_variant(
        &mut self,
        other: &'s Shape,
        value: &Value,
        enclosing_parts: usize,
    ) -> Checked<'s> {
        let trial = self.attempt(other, value)?;
        let meant_parts = &self.parts[enclosing_parts..];
        let is_meant = |key: &&String| unread(meant_parts, value).all(|stray| stray != *key);
        match unread(&trial.parts, value).find(is_meant) {
            Some(key) => Err(Problem::Unread(shorten(key, 60)).into()),
            None if trial.changes > 0 => Err(Problem::SeveralForms.into()),
            None => Ok(()),
        }
    }
}

//! Tells a model where its arguments depart from the schema, and what belongs there.

use std::fmt::Write;

use serde_json::Value;

use super::ArgumentError;
use super::number::MAX_PLACES;
use super::shape::{Bound, Kind, Relation, Shape, Shapes};
use super::text::preview;
use crate::shorten;

/// More than this many values or forms would not fit in a message anyway.
const MAX_LISTED: usize = 200;

pub(super) struct Mismatch<'s> {
    /// From the value at fault outwards.
    path: Vec<Segment>,
    problem: Problem<'s>,
}

pub(super) enum Segment {
    Field(String),
    Item(usize),
}

pub(super) enum Problem<'s> {
    Expected(&'s Shape, String),
    OutOfBounds(&'s Shape, &'s Bound, String),
    Excluded(&'s Value),
    Pattern(&'s str),
    /// A decimal has more digits than a float is sure to keep.
    Imprecise,
    TooManyPlaces,
    ShortYear,
    /// An integer came as a float that is too large to be exact.
    Rounded,
    Repeated,
    Missing(Vec<&'s str>),
    /// This field was given without those that belong with it.
    Incomplete(String, Vec<&'s str>),
    /// Two variants of one enum were given.
    Rivals(&'s str, &'s str),
    /// serde refuses the fields of a flattened `Option`.
    Unreadable(ArgumentError),
    Unknown(String),
    /// A field that looks meant for one of these.
    Misspelt(String, Vec<&'s str>),
    SeveralForms,
    /// serde would take a variant that lacks this field.
    Unread(String),
    /// serde would take none of the variants that the schema shows.
    NoVariant,
    TooComplex,
}

impl<'s> From<Problem<'s>> for Mismatch<'s> {
    fn from(problem: Problem<'s>) -> Self {
        Self { path: Vec::new(), problem }
    }
}

impl<'s> Mismatch<'s> {
    pub fn expected(shape: &'s Shape, found: &Value) -> Self {
        Problem::Expected(shape, preview(found)).into()
    }

    pub fn within(mut self, segment: Segment) -> Self {
        self.path.push(segment);
        self
    }

    pub fn within_field(self, name: &str) -> Self {
        self.within(Segment::Field(shorten(name, 60)))
    }

    /// What to say of a value that fits no branch of a choice, given why it fits none.
    pub fn closest(mut mismatches: Vec<Self>, choice: &'s Shape, value: &Value) -> Self {
        mismatches.sort_by_key(Self::progress);
        let furthest = mismatches.pop().filter(|furthest| {
            let runner_up = mismatches.last().map_or((0, false), Self::progress);
            furthest.progress() > runner_up || !furthest.path.is_empty()
        });
        furthest.unwrap_or_else(|| Self::expected(choice, value))
    }

    /// How far the value got. The branch of a choice that got furthest is the one that was meant.
    fn progress(&self) -> (usize, bool) {
        let is_another_form = matches!(self.problem, Problem::Expected(..) | Problem::Unknown(_));
        (self.path.len(), !is_another_form)
    }

    pub fn explain(&self, shapes: &Shapes) -> ArgumentError {
        let mut path = String::new();
        for segment in self.path.iter().rev() {
            let _ = match segment {
                Segment::Field(name) => write!(path, ".{name}"),
                Segment::Item(index) => write!(path, "[{index}]"),
            };
        }
        let field = |name: &str| format!("`{}`", &format!("{path}.{name}")[1..]);
        let subject = path.get(1..).map_or("the arguments".into(), |path| format!("`{path}`"));
        ArgumentError(match &self.problem {
            Problem::Expected(shape, found) => {
                format!(
                    "{subject} must be {}, not {found}",
                    shorten(&describe(shape, shapes, 0), 1000)
                )
            }
            Problem::OutOfBounds(shape, bound, found) => {
                format!("{subject} must {}, not {found}", requirement(shape, bound))
            }
            Problem::Pattern(pattern) => format!("{subject} must match the pattern {pattern}"),
            Problem::Excluded(value) => format!("{subject} must not be {}", preview(value)),
            Problem::Imprecise => {
                format!("{subject} has too many digits for a number; give it as a string")
            }
            Problem::TooManyPlaces => {
                format!("{subject} must have at most {MAX_PLACES} decimal places")
            }
            Problem::ShortYear => format!("{subject} must start with a year of four digits"),
            Problem::Rounded => format!("{subject} is too large to be passed on exactly"),
            Problem::Repeated => format!("{subject} must not hold the same item twice"),
            Problem::Missing(names) => {
                let verb = if names.len() == 1 { "is" } else { "are" };
                let names: Vec<_> = names.iter().map(|name| field(name)).collect();
                format!("{} {verb} required but missing", names.join(", "))
            }
            Problem::Incomplete(given, names) => {
                let names: Vec<_> = names.iter().map(|name| field(name)).collect();
                format!("{} must come with {}", field(&shorten(given, 60)), names.join(", "))
            }
            Problem::Rivals(first, second) => {
                format!("give either {} or {}, not both", field(first), field(second))
            }
            Problem::Unreadable(cause) => format!("in {subject}, {cause}"),
            Problem::Unknown(name) => format!("{} is not a known field", field(name)),
            Problem::Misspelt(name, names) => {
                let names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
                format!("there is no {}; give {}", field(name), shorten(&names.join(", "), 1000))
            }
            Problem::SeveralForms => format!("{subject} must fit only one of its forms"),
            Problem::Unread(name) => {
                format!("{} is malformed, or cannot be given with these fields", field(name))
            }
            Problem::NoVariant => format!("{subject} cannot be read as any of its forms"),
            Problem::TooComplex => "the arguments are too complex to check; nest them less".into(),
        })
    }
}

fn requirement(shape: &Shape, bound: &Bound) -> String {
    let Bound { kind, relation, limit } = bound;
    let relation = match relation {
        Relation::AtLeast => "at least",
        Relation::AtMost => "at most",
        Relation::MoreThan => "more than",
        Relation::LessThan => "less than",
    };
    let plural = if limit.as_u64() == Some(1) { "" } else { "s" };
    match kind {
        Kind::String => format!("have {relation} {limit} character{plural}"),
        Kind::Array | Kind::Object => format!("have {relation} {limit} item{plural}"),
        _ if shape.kinds.contains(&Kind::Integer) => format!("be an integer of {relation} {limit}"),
        _ => format!("be a number of {relation} {limit}"),
    }
}

/// `depth` stops a schema that refers to itself.
fn describe(shape: &Shape, shapes: &Shapes, depth: usize) -> String {
    /// Leaves out `null`, which is seldom what was meant, unless there is nothing else.
    fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
        let parts: Vec<_> = parts.take(MAX_LISTED).filter(|part| part != "null").collect();
        if parts.is_empty() { "null".into() } else { parts.join(separator) }
    }
    let inner = |inner| shorten(&describe(inner, shapes, depth + 1), 1000);
    let target = shape.reference.map(|index| &shapes.definitions[index]).or(shape.all_of.first());
    if shape.forbidden {
        "left out".into()
    } else if let [value] = shape.values.as_slice() {
        value.to_string()
    } else if !shape.values.is_empty() {
        format!("one of {}", join(shape.values.iter().map(Value::to_string), ", "))
    } else if shape.is_decimal {
        "a decimal number, such as 12.50".into()
    } else if !shape.choice.branches.is_empty() && depth < 2 {
        join(shape.choice.branches.iter().map(inner), ", or ")
    } else if let Some(target) = target.filter(|_| shape.kinds.is_empty() && depth < 4) {
        inner(target)
    } else if let Some((name, value)) = shape.tags().next() {
        format!("an object whose `{name}` is {value}")
    } else if !shape.required.is_empty() {
        let names = shape.required.iter().map(|name| format!("`{name}`"));
        format!("an object with {}", join(names, " and "))
    } else if shape.kinds.is_empty() {
        "a value that fits its schema".into()
    } else {
        join(shape.kinds.iter().map(|kind| noun(*kind).into()), " or ")
    }
}

fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Null => "null",
        Kind::Boolean => "a boolean",
        Kind::Integer => "an integer",
        Kind::Number => "a number",
        Kind::String => "a string",
        Kind::Array => "an array",
        Kind::Object => "an object",
    }
}

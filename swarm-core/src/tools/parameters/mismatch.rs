//! Tells a model where its arguments depart from the schema, and what belongs there.

use std::fmt::Write;

use serde_json::{Number, Value};

use super::ArgumentError;
use super::shape::{Bound, Kind, Relation, Shape};
use super::text::{preview, shorten};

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
    OutOfBounds(&'s Shape, &'s Bound, Number),
    Pattern(&'s str),
    Repeated,
    Missing(Vec<&'s str>),
    Unknown(String),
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

    /// Whether the fault is in a part of the value, rather than in the whole.
    pub fn is_within(&self) -> bool {
        !self.path.is_empty()
    }

    /// How far the value got. The branch of a choice that got furthest is the one that was meant.
    pub fn progress(&self) -> (usize, bool) {
        (self.path.len(), !matches!(self.problem, Problem::Expected(..) | Problem::Unknown(_)))
    }

    pub fn explain(&self) -> ArgumentError {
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
                format!("{subject} must be {}, not {found}", shorten(&describe(shape), 1000))
            }
            Problem::OutOfBounds(shape, bound, found) => {
                format!("{subject} must {}, not {found}", requirement(shape, bound))
            }
            Problem::Pattern(pattern) => format!("{subject} must match the pattern {pattern}"),
            Problem::Repeated => format!("{subject} must not hold the same item twice"),
            Problem::Missing(names) => {
                let verb = if names.len() == 1 { "is" } else { "are" };
                let names: Vec<_> = names.iter().map(|name| field(name)).collect();
                format!("{} {verb} required but missing", names.join(", "))
            }
            Problem::Unknown(name) => format!("{} is not a known field", field(name)),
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

fn describe(shape: &Shape) -> String {
    fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
        parts.collect::<Vec<_>>().join(separator)
    }
    if shape.forbidden {
        "left out".into()
    } else if let [value] = shape.values.as_slice() {
        value.to_string()
    } else if !shape.values.is_empty() {
        format!("one of {}", join(shape.values.iter().map(Value::to_string), ", "))
    } else if !shape.any_of.is_empty() {
        join(shape.any_of.iter().map(describe), ", or ")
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

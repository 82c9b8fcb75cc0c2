//! Everyday types from other crates, known by their names.

use syn::{Type, parse_quote};

use crate::support::probe;
use crate::types;
use crate::walk::{self, Node};

const JIFF_TYPES: &str = "Date DateTime SignedDuration Span Time Timestamp Zoned ZonedDateTime";

/// Each cargo feature of `swarm-core`, which is named after a crate, and that crate's types.
const FEATURES: [(&str, &str); 5] = [
    ("uuid", "Uuid"),
    ("url", "Url"),
    ("rust_decimal", "Decimal"),
    ("chrono", "DateTime NaiveDate NaiveDateTime NaiveTime TimeDelta Weekday"),
    ("jiff", JIFF_TYPES),
];

/// Names that applications often give to types of their own.
const COMMON_NAMES: &str = "Date Span Time Timestamp Weekday";

fn is_among(ty: &Type, names: &str) -> bool {
    types::split(ty).is_some_and(|(name, _)| names.split(' ').any(|known| known == name))
}

/// `chrono`'s `DateTime` has an argument, and no type of `jiff` has.
pub fn may_be_jiff(ty: &Type) -> bool {
    is_among(ty, JIFF_TYPES) && types::split(ty).is_some_and(|(_, arguments)| arguments.is_empty())
}

/// The type to ask for a schema: `ty`, with a stand-in for each type of `jiff` 1 in it.
pub fn described(ty: &Type) -> Type {
    walk::ty(ty, |node| match node {
        Node::Type(ty) if may_be_jiff(ty) => {
            let needs_stand_in = probe(ty, "NEEDS_STAND_IN");
            *ty = parse_quote!(<#ty as __swarm::Described<{ #needs_stand_in }>>::As);
            false
        }
        _ => true,
    })
}

/// The crate that a type's path starts with, if it has a path.
pub fn origin(ty: &Type) -> Option<String> {
    let Type::Path(path) = types::peel(ty) else { return None };
    let segments = &path.path.segments;
    segments.first().filter(|_| segments.len() > 1).map(|first| first.ident.to_string())
}

/// How to give a schema to a type that seems to be one of these.
pub fn feature_help(ty: &Type) -> Option<String> {
    let mut features = FEATURES.into_iter().filter(|(_, names)| is_among(ty, names));
    let first = features.next()?.0;
    let feature = if may_be_jiff(ty) { "jiff" } else { first };
    let help = format!("turn on the `{feature}` feature of `swarm-core` in Cargo.toml");
    let may_be_own = is_among(ty, COMMON_NAMES) && origin(ty).is_none_or(|it| it != feature);
    Some(if may_be_own { help + "; if the type is your own, add `#[data]` to it" } else { help })
}

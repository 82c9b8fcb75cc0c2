//! Checks that a type is data, with the blame on `Sku` rather than on `Vec<Sku>`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Type;

use crate::foreign::{described, feature_help, origin};
use crate::spelling::type_text;
use crate::support::{probe, require};
use crate::types;

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// A schema, and `Deserialize`.
    Parameter,
    /// The same, for an agent's `output`.
    Output,
    Serialize,
    /// All three, for a field of a `#[data]` type.
    Field,
}

/// `require` statements about `actual`, which blame the innermost part of `spelling` at fault.
pub fn require_data(
    spelling: &Type,
    actual: &impl ToTokens,
    need: Need,
    problem: &str,
) -> TokenStream {
    let fact = match need {
        Need::Parameter | Need::Output => "IS_INPUT",
        Need::Serialize => "SERIALIZES",
        Need::Field => "IS_FIELD",
    };
    let blame = |culprit: &Type, holds: TokenStream| {
        let (reason, help) = explain(culprit, need, std::ptr::eq(culprit, spelling));
        require(
            culprit,
            holds,
            &format!("{problem}, because `{}` {reason}", type_text(culprit)),
            &help,
        )
    };
    let whole = probe(actual, fact);
    if need == Need::Parameter && types::any(spelling, |it| matches!(it, Type::TraitObject(_))) {
        let text = type_text(spelling);
        let problem = format!("{problem}, because `{text}` holds a trait object");
        let help = format!("take `&{text}`, which makes it a dependency");
        return require(spelling, whole, &problem, &help);
    }
    let mut parts = types::constituents(spelling);
    parts.retain(|part| !types::is_primitive(part));
    let Some(last) = parts.pop() else { return TokenStream::new() };
    if parts.is_empty() {
        return blame(last, whole);
    }
    let parts =
        parts.into_iter().map(|part| blame(part, probe(&described(&types::owned(part)), fact)));
    let last = blame(last, quote!(false));
    quote!(if !#whole { #(#parts)* #last })
}

fn explain(culprit: &Type, need: Need, is_whole: bool) -> (&'static str, String) {
    let name = type_text(culprit);
    let head = types::split(culprit).map(|(head, _)| head).unwrap_or_default();
    let reason = match need {
        Need::Field => "has no schema or cannot be saved",
        Need::Serialize => "cannot be serialised",
        Need::Parameter | Need::Output => "has no schema or cannot be deserialised",
    };
    if let Some(help) = feature_help(culprit) {
        return (reason, help);
    }
    let is_standard = origin(culprit).is_some_and(|it| ["std", "core", "alloc"].contains(&&*it));
    let mut help = match (head.as_str(), need) {
        _ if is_standard || matches!(types::peel(culprit), Type::TraitObject(_)) => {
            "use a type that serde supports, such as text, a number or a `#[data]` type".to_owned()
        }
        (_, Need::Field) => format!(
            "add `#[data]` to `{name}`, or `#[serde(skip)]` to the field; a type from another crate needs its serde and schemars features"
        ),
        ("Goto", _) => {
            "return the `Goto` itself, or a `Result` of it; `Goto::stay` makes no jump".to_owned()
        }
        (_, Need::Serialize) => format!("add `#[data]` to `{name}`, or derive `Serialize`"),
        _ => format!(
            "add `#[data]` to `{name}`, or derive `Deserialize` and `swarm_core::schemars::JsonSchema`"
        ),
    };
    if need == Need::Parameter && is_whole {
        help += &format!("; if it is a dependency, take `&{name}`");
    }
    (reason, help)
}

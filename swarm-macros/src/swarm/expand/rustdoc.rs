//! The part of a swarm's documentation that shows its declaration.

use crate::swarm::model::{Flow, Swarm};

pub fn swarm(swarm: &Swarm) -> String {
    let is_described = swarm.header.attributes.iter().any(|it| it.path().is_ident("doc"));
    let mut doc = String::from(if is_described { "" } else { " A swarm." });
    doc += "\n\n # Declaration\n";
    doc.extend(swarm.source.iter().map(|statement| format!("\n - {}", code(statement))));
    doc
}

pub fn flow(flow: &Flow) -> String {
    format!("\n\n The flow {}.", code(&flow.source))
}

/// A code span on one line, fenced by more backticks than it holds.
fn code(text: &str) -> String {
    let fence = "`".repeat(text.matches('`').count() + 1);
    format!("{fence} {} {fence}", text.replace(['\n', '\r'], " "))
}

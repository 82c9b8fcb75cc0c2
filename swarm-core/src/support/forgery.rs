//! A model must not supply a value of the context's type or of a dependency's: a tool would take
//! it for the application's own. `swarm!` and the builder both judge each parameter by [`problem`].

use super::{SwarmFacts, WrittenType};
use crate::graph::validate::{ConstString, Report, each};

/// Why the application's tools trust a type.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Context,
    Part,
    Dependency,
}

/// The finding, if the model could forge `trusted` through this parameter of `item`.
pub(crate) const fn problem(
    item: &str,
    name: &str,
    input: &WrittenType,
    trusted: &WrittenType,
    role: Role,
) -> Option<ConstString> {
    if !input.holds(trusted) {
        return None;
    }
    let (role, parameter) = match role {
        Role::Context => ("the context", "ctx"),
        Role::Part => ("a part of the context", "ctx"),
        Role::Dependency => ("a dependency", name),
    };
    Some(ConstString::new(
        "`{}` takes `{}: {}` from the model, which could then forge `{}`, {}\n\
         help: to read the real one, take `{}: &{}`",
        &[item, name, input.text, trusted.text, role, parameter, trusted.text],
    ))
}

/// Judges every parameter in a `swarm!` against every type that it trusts.
pub(super) const fn check(swarm: &SwarmFacts, report: &mut Report) {
    // Most items share a few contexts. Remembering the last 32 keeps this linear in any real swarm.
    let (mut checked, mut count) = ([None::<WrittenType>; 32], 0);
    if let Some(context) = &swarm.context {
        check_one(swarm, context, Role::Context, report);
    }
    each!(_, dependency in swarm.dependencies => {
        check_one(swarm, dependency, Role::Dependency, report);
    });
    each!(_, entry in swarm.entries => {
        let mut items = entry.facts.with_tools();
        while entry.context.is_some() && let Some(item) = items.next() {
            let Some(part) = &item.context else { continue };
            let mut known = matches!(&swarm.context, Some(whole) if whole.is_like(part));
            let mut position = 0;
            while !known && position < checked.len() && let Some(earlier) = &checked[position] {
                known = earlier.is_like(part);
                position += 1;
            }
            if !known {
                checked[count % checked.len()] = Some(*part);
                count += 1;
                check_one(swarm, part, Role::Part, report);
            }
        }
    });
}

const fn check_one(swarm: &SwarmFacts, trusted: &WrittenType, role: Role, report: &mut Report) {
    each!(_, entry in swarm.entries => {
        let mut items = entry.facts.with_tools();
        while let Some(item) = items.next() {
            each!(_, (name, input) in item.inputs => {
                if let Some(problem) = problem(item.name, name, input, trusted, role) {
                    report.push_once(entry.location, problem);
                }
            });
        }
    });
}

//! Nothing that the application vouches for may also be something that the model supplies.

use super::{Roster, Written};
use crate::graph::validate::{Report, each};

#[derive(Clone, Copy)]
enum Role {
    Context,
    Part,
    Dependency,
}

pub(super) const fn check(roster: &Roster, report: &mut Report) {
    // Most items share a few contexts. Remembering the last 32 keeps this linear in any real swarm.
    let (mut checked, mut count) = ([None::<Written>; 32], 0);
    if let Some(context) = &roster.context {
        check_one(roster, context, Role::Context, report);
    }
    each!(_, dependency in roster.dependencies => {
        check_one(roster, dependency, Role::Dependency, report);
    });
    each!(_, entry in roster.entries => {
        let mut items = entry.facts.with_tools();
        while entry.context.is_some() && let Some(item) = items.next() {
            let Some(part) = &item.context else { continue };
            let mut known = matches!(&roster.context, Some(whole) if whole.is_like(part));
            let mut position = 0;
            while !known && position < checked.len() && let Some(earlier) = &checked[position] {
                known = earlier.is_like(part);
                position += 1;
            }
            if !known {
                checked[count % checked.len()] = Some(*part);
                count += 1;
                check_one(roster, part, Role::Part, report);
            }
        }
    });
}

const fn check_one(roster: &Roster, trusted: &Written, role: Role, report: &mut Report) {
    each!(_, entry in roster.entries => {
        let mut items = entry.facts.with_tools();
        while let Some(item) = items.next() {
            each!(_, (name, input) in item.inputs => {
                if !input.holds(trusted) {
                    continue;
                }
                let (role, parameter) = match role {
                    Role::Context => ("the context", "ctx"),
                    Role::Part => ("a part of the context", "ctx"),
                    Role::Dependency => ("a dependency", *name),
                };
                report.add_once(
                    entry.place,
                    "`{}` takes `{}: {}` from the model, which could then forge `{}`, {}\n\
                     help: to read the real one, take `{}: &{}`",
                    &[item.name, name, input.text, trusted.text, role, parameter, trusted.text],
                );
            });
        }
    });
}

//! The mistakes that appear only when an item joins a swarm.

use super::{Expose, Facts, Written};
use crate::graph::Graph;
use crate::graph::validate::{
    Evidence, Fit, Place, Report, each, list, same, text, tool_clash, validate,
};
use crate::tools::Environment;

/// All that `swarm!` knows besides the graph.
pub struct Roster {
    pub context: Option<Written>,
    /// False if the header has a mistake of its own.
    pub header_sound: bool,
    pub dependencies: &'static [Written],
    /// The agents, and then the tools that are steps.
    pub entries: &'static [Entry],
    /// False if a mistake leaves the graph not worth validating.
    pub graph_sound: bool,
    pub all_routes: bool,
    pub fits: &'static [&'static [Fit]],
}

pub struct Entry {
    pub place: Place,
    pub facts: &'static Facts,
    /// Present if it fits the context.
    pub context: Option<Expose>,
    /// Present if the header has its dependencies.
    pub dependencies: Option<Expose>,
}

impl Roster {
    pub fn environment(&self) -> Environment {
        let mut environment = Environment::default();
        for expose in self.entries.iter().filter_map(|entry| entry.context) {
            expose(&mut environment);
        }
        environment
    }

    pub const fn check(&self, graph: &Graph, scratch: &mut [usize]) -> Report {
        let mut report = Report::EMPTY;
        if self.header_sound {
            self.check_contexts(text(&graph.name), &mut report);
            self.check_dependencies(text(&graph.name), &mut report);
        }
        self.check_forgery(&mut report);

        // An item's own mistakes were raised where it is defined.
        let mut sound = self.graph_sound;
        each!(_, entry in self.entries => { sound &= is_sound(entry.facts) });
        each!(_, member in list(&graph.members) => {
            each!(position, _ in list(&member.agent.tools) => {
                sound &= tool_clash(&member.agent, position).is_none();
            });
        });
        if sound {
            let evidence = Evidence { all_routes: self.all_routes, fits: self.fits };
            validate(graph, evidence, scratch, &mut report);
        }
        report
    }

    const fn check_contexts(&self, swarm: &str, report: &mut Report) {
        let (mut misfits, mut fits) = (0, 0);
        each!(_, entry in self.entries => {
            if is_sound(entry.facts) && self.context_user(entry.facts).is_some() {
                *(if entry.context.is_some() { &mut fits } else { &mut misfits }) += 1;
            }
        });
        let mut reported = "";
        each!(_, entry in self.entries => {
            if entry.context.is_some() || !is_sound(entry.facts) {
                continue;
            }
            let Some((item, wanted)) = self.context_user(entry.facts) else { continue };
            if same(reported, wanted) {
                continue;
            }
            reported = wanted;
            let blames_header = misfits > 1 && fits == 0;
            let place = if blames_header { Place::Context } else { entry.place };
            match self.context {
                Some(context) if same(context.text, wanted) => report.add(
                    place,
                    "`{}` is written for another type called `{}` than the context of `{}`\n\
                     help: use one type in both places",
                    &[item, wanted, swarm],
                ),
                Some(context) => report.add(
                    place,
                    "`{}` is written for the context `{}`, but the context of `{}` is `{}`\n\
                     help: use one type in both places, or implement `Contains<{}>` for `{}`",
                    &[item, wanted, swarm, context.text, wanted, context.text],
                ),
                None => report.add(
                    place,
                    "`{}` is written for the context `{}`, but `{}` has no context\n\
                     help: start the header with it: `{}(ctx: {})`",
                    &[item, wanted, swarm, swarm, wanted],
                ),
            }
            if blames_header {
                return;
            }
        });
    }

    /// Which of an item and its tools takes a context, and its type. The compiler says only that
    /// one of them does not fit, so this prefers one that is not known to.
    const fn context_user(&self, facts: &Facts) -> Option<(&'static str, &'static str)> {
        let (mut found, mut position) = (None, 0);
        while let Some(item) = item_or_tool(facts, position) {
            position += 1;
            let Some(context) = item.context else { continue };
            match self.context {
                Some(own) if is_like(&own, &context) && found.is_some() => {}
                Some(own) if is_like(&own, &context) => found = Some((item.name, context.text)),
                _ => found = Some((item.name, context.text)),
            }
        }
        found
    }

    const fn check_dependencies(&self, swarm: &str, report: &mut Report) {
        let mut reported = [""; 16];
        let mut count = 0;
        each!(_, entry in self.entries => {
            if entry.dependencies.is_some() || !is_sound(entry.facts) || count == reported.len() {
                continue;
            }
            let Some((item, wanted)) = self.missing_dependency(entry.facts) else { continue };
            if contains(&reported, wanted.text) {
                continue;
            }
            reported[count] = wanted.text;
            count += 1;
            let template = match self.context {
                Some(context) if is_like(&context, wanted) => {
                    "`{}` takes `&{}` as a dependency, but that is the context of `{}`\n\
                     help: call the parameter `ctx`"
                }
                _ if is_listed(self.dependencies, wanted) => {
                    "`{}` needs another type called `{}` than the dependency of `{}`\n\
                     help: use one type in both places"
                }
                _ => {
                    "`{}` needs the dependency `{}`, which the header of `{}` does not list\n\
                     help: add `name: {}` to the header, or take it by value if the model should supply it"
                }
            };
            report.add(entry.place, template, &[item, wanted.text, swarm, wanted.text]);
        });
    }

    /// The compiler says only that one is missing. This prefers one that the header does not
    /// spell, and that no satisfied item spells either.
    const fn missing_dependency(&self, facts: &Facts) -> Option<(&'static str, &'static Written)> {
        let (mut found, mut position) = (None, 0);
        while let Some(item) = item_or_tool(facts, position) {
            position += 1;
            each!(_, wanted in item.dependencies => {
                if contains(&["History", "CallKey"], last_segment(wanted.text)) {
                    continue;
                } else if !is_listed(self.dependencies, wanted) && !self.is_supplied(wanted) {
                    return Some((item.name, wanted));
                }
                found = Some((item.name, wanted));
            });
        }
        found
    }

    const fn is_supplied(&self, wanted: &Written) -> bool {
        each!(_, entry in self.entries => {
            let mut position = 0;
            while entry.dependencies.is_some() && let Some(item) = item_or_tool(entry.facts, position) {
                position += 1;
                if is_listed(item.dependencies, wanted) {
                    return true;
                }
            }
        });
        false
    }

    /// Nothing that the application vouches for may also be something that the model supplies.
    const fn check_forgery(&self, report: &mut Report) {
        if let Some(context) = &self.context {
            self.check_forged(context, "the context", "ctx", report);
        }
        each!(_, dependency in self.dependencies => {
            self.check_forged(dependency, "a dependency", "name", report);
        });
        // Remembering a few parts is enough to keep this linear in any real swarm.
        let (mut checked, mut count) = ([""; 32], 0);
        each!(_, entry in self.entries => {
            let mut position = 0;
            while entry.context.is_some() && let Some(item) = item_or_tool(entry.facts, position) {
                position += 1;
                let Some(part) = &item.context else { continue };
                let is_whole = matches!(&self.context, Some(whole) if is_like(whole, part));
                if !is_whole && !contains(&checked, part.text) {
                    checked[count % checked.len()] = part.text;
                    count += 1;
                    self.check_forged(part, "a part of the context", "ctx", report);
                }
            }
        });
    }

    const fn check_forged(&self, trusted: &Written, role: &str, name: &str, report: &mut Report) {
        each!(_, entry in self.entries => {
            let mut position = 0;
            while let Some(item) = item_or_tool(entry.facts, position) {
                position += 1;
                each!(_, (parameter, input) in item.inputs => {
                    let forged = match trusted.identity.own {
                        0 => is_custom(trusted.text) && input.identity.own == 0 && is_like(trusted, input),
                        id => input.identity.holds(id),
                    };
                    if forged {
                        let name = if same(name, "ctx") { name } else { *parameter };
                        report.add_once(
                            entry.place,
                            "`{}` takes `{}: {}` from the model, which could then forge `{}`, {}\n\
                             help: to read the real one, take `{}: &{}`",
                            &[item.name, parameter, input.text, trusted.text, role, name, trusted.text],
                        );
                    }
                });
            }
        });
    }
}

/// The item itself, and then each of its tools.
const fn item_or_tool(facts: &Facts, position: usize) -> Option<&Facts> {
    match position {
        0 => Some(facts),
        _ if position <= facts.tools.len() => Some(facts.tools[position - 1]),
        _ => None,
    }
}

const fn is_sound(facts: &Facts) -> bool {
    let mut sound = facts.sound;
    each!(_, tool in facts.tools => { sound &= tool.sound });
    sound
}

/// Whether two types look like one: by identity if both are `#[data]`, or else by spelling.
const fn is_like(left: &Written, right: &Written) -> bool {
    match (left.identity.own, right.identity.own) {
        (0, 0) => same(last_segment(left.text), last_segment(right.text)),
        (left, right) => left == right,
    }
}

const fn is_listed(types: &[Written], wanted: &Written) -> bool {
    each!(_, listed in types => {
        if same(last_segment(listed.text), last_segment(wanted.text)) {
            return true;
        }
    });
    false
}

const fn contains(texts: &[&str], wanted: &str) -> bool {
    each!(_, text in texts => {
        if same(text, wanted) {
            return true;
        }
    });
    false
}

/// `Db` for `crate::store::Db`.
const fn last_segment(path: &str) -> &str {
    let mut start = 0;
    each!(position, byte in path.as_bytes() => {
        match *byte {
            b':' => start = position + 1,
            b'<' | b'(' | b'[' => break,
            _ => {}
        }
    });
    path.split_at(start).1
}

/// Whether it is a type of the user's. A `String` in the header makes no other `String` special.
const fn is_custom(written: &str) -> bool {
    let name = last_segment(written);
    matches!(name.as_bytes(), [b'A'..=b'Z', .., b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9'])
        && !contains(&["String", "Value", "PathBuf", "Duration", "Url", "Uuid"], name)
}

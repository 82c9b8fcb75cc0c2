//! The mistakes that appear only when an item joins a swarm.

use super::{Expose, Facts, WrittenType, forgery};
use crate::graph::Graph;
use crate::graph::validate::{
    Fit, Location, Prechecks, Report, each, list, same, text, tool_clash, validate,
};
use crate::tools::Environment;

/// What `swarm!` knows about its header and its items that the graph does not hold.
pub struct SwarmFacts {
    pub context: Option<WrittenType>,
    /// False if the header has a mistake of its own.
    pub header_sound: bool,
    pub dependencies: &'static [WrittenType],
    /// The agents, the tools that are steps, and then the swarms.
    pub entries: &'static [Entry],
    /// False if a mistake leaves the graph not worth validating.
    pub graph_sound: bool,
    pub all_routes: bool,
    pub fits: &'static [&'static [Fit]],
}

pub struct Entry {
    pub location: Location,
    pub facts: &'static Facts,
    /// Present if it fits the context.
    pub context: Option<Expose>,
    /// Present if the header has its dependencies.
    pub dependencies: Option<Expose>,
}

impl Entry {
    const fn is_swarm(&self) -> bool {
        matches!(self.location, Location::Subswarm(_))
    }
}

impl SwarmFacts {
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
        forgery::check(self, &mut report);

        if !self.is_sound(graph) {
            return report;
        }
        let members = list(&graph.members);
        let prechecks = Prechecks { all_routes: self.all_routes, fits: self.fits };
        validate(graph, prechecks, scratch, &mut report);

        // One agent under two names is two conflicting impls, which the compiler has reported.
        each!(_, finding in report.findings() => {
            let Location::Member(index) = finding.location else { continue };
            each!(_, earlier in members.split_at(index).0 => {
                if earlier.agent.key.hash == members[index].agent.key.hash {
                    return Report::EMPTY;
                }
            });
        });
        report
    }

    /// False if an item has a mistake of its own, which was raised where it is defined.
    const fn is_sound(&self, graph: &Graph) -> bool {
        let mut sound = self.graph_sound;
        each!(_, entry in self.entries => { sound &= entry.facts.is_sound() });
        each!(_, member in list(&graph.members) => {
            each!(position, _ in list(&member.agent.tools) => {
                sound &= tool_clash(&member.agent, position).is_none();
            });
        });
        sound
    }

    /// What a swarm that includes this one checks. `report` is what [`Self::check`] gave.
    pub const fn as_item(
        &self,
        graph: &'static Graph,
        report: &Report,
        has_context: bool,
    ) -> Facts {
        let sound = self.header_sound && self.all_routes && report.findings().is_empty();
        Facts {
            name: text(&graph.name),
            sound: sound && self.is_sound(graph),
            context: if has_context { self.context } else { None },
            dependencies: self.dependencies,
            ..*Facts::UNKNOWN
        }
    }

    const fn check_contexts(&self, swarm: &str, report: &mut Report) {
        let (mut misfits, mut fits) = (0, 0);
        each!(_, entry in self.entries => {
            if entry.facts.is_sound() && self.context_user(entry.facts).is_some() && !entry.is_swarm() {
                *(if entry.context.is_some() { &mut fits } else { &mut misfits }) += 1;
            }
        });
        let mut reported = "";
        each!(_, entry in self.entries => {
            if entry.context.is_some() || !entry.facts.is_sound() {
                continue;
            }
            let Some((item, wanted)) = self.context_user(entry.facts) else { continue };
            if same(reported, wanted) {
                continue;
            }
            reported = wanted;
            // If several items take a context and none fits, the mistake is in the header.
            let blames_header = misfits > 1 && fits == 0 && !entry.is_swarm();
            let location = if blames_header { Location::Context } else { entry.location };
            match self.context {
                Some(context) if same(context.text, wanted) => report.add(
                    location,
                    "`{}` is written for another type called `{}` than the context of `{}`\n\
                     help: use one type in both places",
                    &[item, wanted, swarm],
                ),
                Some(context) if !same(context.text, "()") => report.add(
                    location,
                    "`{}` is written for the context `{}`, but the context of `{}` is `{}`\n\
                     help: use one type in both places, or implement `Contains<{}>` for `{}`",
                    &[item, wanted, swarm, context.text, wanted, context.text],
                ),
                _ => report.add(
                    location,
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
    /// one of them does not fit, so this prefers one whose context is not the header's.
    const fn context_user(&self, facts: &'static Facts) -> Option<(&'static str, &'static str)> {
        let (mut found, mut items) = (None, facts.with_tools());
        while let Some(item) = items.next() {
            let Some(context) = &item.context else { continue };
            if found.is_none() || !matches!(&self.context, Some(own) if own.is_like(context)) {
                found = Some((item.name, context.text));
            }
        }
        found
    }

    const fn check_dependencies(&self, swarm: &str, report: &mut Report) {
        let (mut reported, mut count) = ([WrittenType::new("", 0); 16], 0);
        each!(_, entry in self.entries => {
            if entry.dependencies.is_some() || !entry.facts.is_sound() || count == reported.len() {
                continue;
            }
            let Some((item, wanted)) = self.missing_dependency(entry.facts) else { continue };
            if is_listed(&reported, wanted) {
                continue;
            }
            reported[count] = *wanted;
            count += 1;
            let (template, instead) = self.explain_missing(entry, wanted);
            report.add(entry.location, template, &[item, wanted.text, swarm, instead]);
        });
    }

    /// Gives a message template and its last argument. The first three are the item, the dependency
    /// and the swarm.
    const fn explain_missing(
        &self,
        entry: &Entry,
        wanted: &WrittenType,
    ) -> (&'static str, &'static str) {
        if entry.is_swarm() && !is_listed(self.dependencies, wanted) {
            let template = "`{}` needs the dependency `{}`, which the header of `{}` does not list\n\
                            help: add `name: {}` to the header";
            return (template, wanted.text);
        } else if matches!(&self.context, Some(context) if context.is_like(wanted)) {
            let template = "`{}` takes `&{}` as a dependency, but that is the context of `{}`\n\
                            help: call the parameter `ctx`";
            return (template, "");
        } else if is_listed(self.dependencies, wanted) {
            let template = "`{}` needs another type called `{}` than the dependency of `{}`\n\
                            help: use one type in both places";
            return (template, "");
        } else if wanted.is_among(&["String", "Vec", "Option", "HashMap", "Value"]) {
            let template = "`{}` takes `&{}`, and a reference is a dependency, which `{}` does not have\n\
                            help: for the model to supply it, take `{}` by value";
            return (template, wanted.text);
        }
        each!(_, wrapper in self.dependencies => {
            if wanted.is_named_in(wrapper.text) {
                let template = "`{}` needs the dependency `{}`, which `{}` has only inside another type\n\
                                help: take `&{}`, or unwrap it in the header";
                return (template, wrapper.text);
            }
        });
        let template = "`{}` needs the dependency `{}`, which the header of `{}` does not list\n\
                        help: add `name: {}` to the header, or take it by value if the model should supply it";
        (template, wanted.text)
    }

    /// Trait resolution tells only that some dependency is missing. This picks the likeliest by its
    /// spelling.
    const fn missing_dependency(
        &self,
        facts: &'static Facts,
    ) -> Option<(&'static str, &'static WrittenType)> {
        let (mut found, mut items) = (None, facts.with_tools());
        while let Some(item) = items.next() {
            each!(_, wanted in item.dependencies => {
                let built_in = wanted.is_among(&["History", "CallKey", "ToolProgress"]);
                if !built_in && !is_listed(self.dependencies, wanted) && !self.is_supplied(wanted) {
                    return Some((item.name, wanted));
                } else if !built_in || found.is_none() {
                    found = Some((item.name, wanted));
                }
            });
        }
        found
    }

    /// Whether some item that has all its dependencies spells one like this.
    const fn is_supplied(&self, wanted: &WrittenType) -> bool {
        each!(_, entry in self.entries => {
            let mut items = entry.facts.with_tools();
            while entry.dependencies.is_some() && let Some(item) = items.next() {
                if is_listed(item.dependencies, wanted) {
                    return true;
                }
            }
        });
        false
    }
}

const fn is_listed(types: &[WrittenType], wanted: &WrittenType) -> bool {
    each!(_, listed in types => {
        if listed.is_spelt_like(wanted) {
            return true;
        }
    });
    false
}

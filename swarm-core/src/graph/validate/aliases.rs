//! Checks that an old name in a saved conversation can mean only one thing.

use super::names::is_reserved;
use super::read::{list, same, text};
use super::{Location, Report};
use crate::graph::{Callee, Graph, Member, NAME_SEPARATOR, Text};

/// The name and the aliases of one agent, flow or tool.
#[derive(Clone, Copy)]
struct Names<'g> {
    name: &'g str,
    aliases: &'g [Text],
}

pub(super) const fn check(graph: &Graph, report: &mut Report) {
    each!(index, member in list(&graph.members) => {
        check_callee(graph, Callee::Agent(index), Location::Member(index), report);
        check_tools(graph, member, Location::Member(index), report);
    });
    each!(index, flow in list(&graph.flows) => {
        check_callee(graph, Callee::Flow(index), Location::Flow(index), report);
        each!(position, step in list(&flow.steps) => {
            if let Callee::Tool(_) = step.callee {
                check_callee(graph, step.callee, Location::Step(index, position), report);
            }
        });
    });
}

/// Agents, flows and the tools that are steps share one set of names.
const fn check_callee(graph: &Graph, callee: Callee, location: Location, report: &mut Report) {
    if graph.aliases(callee).is_empty() {
        return;
    }
    let own = names_of(graph, callee);
    each!(_, alias in own.aliases => {
        if is_reserved(text(alias)) {
            let template = "`{}` cannot have the alias `{}`, which is a reserved word\nhelp: remove the alias";
            report.add_once(location, template, &[own.name, text(alias)]);
        }
    });
    let (members, flows) = (list(&graph.members).len(), list(&graph.flows).len());
    let (mut position, mut is_earlier) = (0, true);
    while position < members + flows + list(&graph.step_tools).len() {
        let other = match position {
            _ if position < members => Callee::Agent(position),
            _ if position < members + flows => Callee::Flow(position - members),
            _ => Callee::Tool(position - members - flows),
        };
        position += 1;
        let in_same_swarm = graph.in_same_swarm(callee, other);
        if in_same_swarm {
            let other = names_of(graph, other);
            is_earlier &= !same(own.name, other.name);
            check_aliases(own, other, is_earlier, location, report);
        }
        // An alias such as `::billing` is a whole name, which can lie in any of the swarms.
        each!(_, alias in own.aliases => {
            if let Some((start, whole)) = text(alias).split_at_checked(NAME_SEPARATOR.len())
                && same(start, NAME_SEPARATOR)
                && !same(graph.step_name(callee), graph.step_name(other))
            {
                let (local, names) = (graph.local_name(other, whole), names_of(graph, other));
                if local.len() < whole.len() || graph.swarm_of(other).is_none() {
                    check_alias(own.name, local, names, true, location, report);
                }
                if !in_same_swarm && is_earlier {
                    check_alias(own.name, text(alias), names, true, location, report);
                }
            }
        });
    }
}

const fn names_of(graph: &Graph, callee: Callee) -> Names<'_> {
    let name = graph.local_name(callee, graph.step_name(callee));
    Names { name, aliases: graph.aliases(callee) }
}

/// A tool's old name must differ from all else that its agent can call.
const fn check_tools(graph: &Graph, member: &Member, location: Location, report: &mut Report) {
    let tools = list(&member.agent.tools);
    each!(index, tool in tools => {
        if list(&tool.aliases).is_empty() {
            continue;
        }
        let own = Names { name: text(&tool.name), aliases: list(&tool.aliases) };
        each!(position, other in tools => {
            let other = Names { name: text(&other.name), aliases: list(&other.aliases) };
            check_aliases(own, other, position < index, location, report);
        });
        each!(_, edge in list(&member.handoffs) => {
            let other = Names { name: graph.offered_name(edge), aliases: &[] };
            check_aliases(own, other, false, location, report);
        });
    });
}

/// Checks the aliases of `own` against `other`. If both have an alias, only the later one reports it.
const fn check_aliases(
    own: Names<'_>,
    other: Names<'_>,
    is_earlier: bool,
    location: Location,
    report: &mut Report,
) {
    each!(_, alias in own.aliases => {
        check_alias(own.name, text(alias), other, is_earlier, location, report);
    });
}

const fn check_alias(
    name: &str,
    alias: &str,
    other: Names<'_>,
    is_earlier: bool,
    location: Location,
    report: &mut Report,
) {
    if same(alias, other.name) {
        report.add_once(
            location,
            "`{}` has the alias `{}`, and that name is still in use\n\
             help: an alias is a name that has been given up, so remove it",
            &[name, alias],
        );
    }
    each!(_, taken in other.aliases => {
        if is_earlier && same(alias, text(taken)) {
            report.add_once(
                location,
                "`{}` and `{}` both have the alias `{}`\n\
                 help: keep it on the one that older conversations should go on with",
                &[other.name, name, alias],
            );
        }
    });
}

impl Graph {
    /// The names under which older conversations know this agent, flow or tool.
    pub(crate) const fn aliases(&self, callee: Callee) -> &[Text] {
        match callee {
            Callee::Agent(index) => list(&list(&self.members)[index].agent.aliases),
            Callee::Flow(index) => list(&list(&self.flows)[index].aliases),
            Callee::Tool(index) => list(&list(&self.step_tools)[index].aliases),
            Callee::User => &[],
        }
    }
}

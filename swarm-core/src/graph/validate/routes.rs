//! Checks each edge and `then` by itself: where it leads, and whether it can ever apply.

use super::read::{agent_name, flow, list, member, target_name, text, unconditional_redirect};
use super::{AgentTable, Location, Report};
use crate::graph::{Graph, Member, Target, Then};

/// Returns whether the routes are sound enough to be followed.
pub(super) const fn check(
    graph: &Graph,
    agent_table: &AgentTable<'_>,
    all_routes: bool,
    seen_from: &mut [usize],
    report: &mut Report,
) -> bool {
    let mut sound = check_start(graph, all_routes, report);
    if let Some(escalate) = graph.escalate {
        check_payload(graph, escalate, "`escalate`", Location::Escalate, report);
    }
    each!(index, member in list(&graph.members) => {
        if member.then.is_none() && let Then::Agent(target) = graph.then_of(index) {
            check_payload(graph, target, "`then`", Location::DefaultThen, report);
            break;
        }
    });
    each!(index, member in list(&graph.members) => {
        sound &= check_edges(graph, index, member, seen_from, report);
        check_hidden(graph, index, member, report);
        sound &= check_jumps(graph, index, member, agent_table, report);
    });
    sound
}

const fn check_start(graph: &Graph, all_routes: bool, report: &mut Report) -> bool {
    if let Some(start) = graph.start {
        check_payload(graph, start, "`start`", Location::Start, report);
        if graph.has_requires(start) {
            report.add(
                if graph.is_own(start) { Location::Requires(start) } else { Location::Start },
                "`{}` is the start agent, so it cannot have `requires`: nobody would speak while it is false\n\
                 help: start with another agent, which hands off to this one",
                &[agent_name(graph, start)],
            );
        }
        return true;
    }
    let mut needs_start = graph.own_flows().is_empty() || graph.escalate.is_some();
    each!(_, member in graph.own_members() => { needs_start |= member.has_routes() });
    if needs_start && all_routes {
        let first = match (graph.own_members(), list(&graph.swarms)) {
            ([member, ..], _) => Some(text(&member.agent.key.name)),
            (_, [swarm, ..]) => Some(text(&swarm.name)),
            _ => None,
        };
        match first {
            None => report.add(
                Location::Swarm,
                "`{}` has no agents and no flows\nhelp: list its agents, as in `agents: [triage];`",
                &[text(&graph.name)],
            ),
            Some(first) => report.add(
                Location::Swarm,
                "`{}` has no start agent\nhelp: say who gets the first message, as in `start: {};`",
                &[text(&graph.name), first],
            ),
        }
    }
    !needs_start
}

const fn check_payload(
    graph: &Graph,
    to: usize,
    rule: &str,
    location: Location,
    report: &mut Report,
) {
    if let Some(parameter) = member(graph, to).agent.required_payload() {
        report.add(
            location,
            "`{}` needs the payload `{}`, which {} cannot supply\n\
             help: make the parameter an `Option`, give it a default, or reach `{}` by `->` or a tool's `Goto`",
            &[agent_name(graph, to), text(&parameter.name), rule, agent_name(graph, to)],
        );
    }
}

/// `seen_from` holds, for each agent, one more than the last member with a `->` to it.
const fn check_edges(
    graph: &Graph,
    index: usize,
    from: &Member,
    seen_from: &mut [usize],
    report: &mut Report,
) -> bool {
    const TO_ITSELF: &str =
        "`{}` cannot hand off to itself\nhelp: name another agent, or remove this edge";
    let (name, handoffs) = (agent_name(graph, index), list(&from.handoffs));
    let mut sound = true;
    each!(position, handoff in handoffs => {
        let location = Location::Handoff(index, position);
        let mut repeated = false;
        let target = match handoff.to {
            Target::Agent(to) if to == index => {
                report.add(location, TO_ITSELF, &[name]);
                sound = false;
                continue;
            }
            Target::Agent(to) => {
                repeated = seen_from[to] == index + 1;
                seen_from[to] = index + 1;
                target_name(graph, index, to)
            }
            Target::Flow(to, _) => {
                each!(_, earlier in handoffs.split_at(position).0 => {
                    repeated |= matches!(earlier.to, Target::Flow(other, _) if other == to);
                });
                text(&flow(graph, to).name)
            }
        };
        if repeated {
            sound = false;
            report.add(
                location,
                "`{} -> {}` is declared twice\nhelp: keep one edge, and join any conditions with `||`",
                &[name, target],
            );
        }
    });
    each!(position, redirect in list(&from.redirects) => {
        let location = Location::Redirect(index, position);
        if redirect.to == index {
            report.add(location, TO_ITSELF, &[name]);
            sound = false;
        } else {
            check_payload(graph, redirect.to, "`=>`", location, report);
        }
    });
    match from.then {
        Some(Then::Agent(to)) if to == index => {
            report.add(
                Location::Then(index),
                "`{}` cannot hand off to itself\nhelp: to let it speak again, write `{} then stay;`",
                &[name, name],
            );
            sound = false;
        }
        Some(Then::Agent(to)) => check_payload(graph, to, "`then`", Location::Then(index), report),
        _ => {}
    }
    sound
}

/// Reports the first rule that stands behind a `=>` which is always taken.
const fn check_hidden(graph: &Graph, index: usize, from: &Member, report: &mut Report) {
    let Some(always) = unconditional_redirect(graph, from) else { return };
    let redirects = list(&from.redirects);
    let (location, help) = if redirects[always].to == index {
        return;
    } else if always + 1 < redirects.len() {
        (Location::Redirect(index, always + 1), ", or move it last")
    } else if !list(&from.handoffs).is_empty() {
        (Location::Handoff(index, 0), ", or write it with `->` to let the model choose")
    } else if from.then.is_some() {
        (Location::Then(index), ", or remove this rule")
    } else {
        return;
    };
    report.add(
        location,
        "this rule never applies, because `{} => {}` is always taken first\nhelp: give that edge an `if`{}",
        &[agent_name(graph, index), target_name(graph, index, redirects[always].to), help],
    );
}

const fn check_jumps(
    graph: &Graph,
    index: usize,
    from: &Member,
    agent_table: &AgentTable<'_>,
    report: &mut Report,
) -> bool {
    each!(_, tool in list(&from.agent.tools) => {
        each!(_, target in list(&tool.jumps) => {
            if agent_table.find(graph, index, target).is_none() {
                let target = text(&target.name);
                report.add_once(
                    Location::Member(index),
                    "the tool `{}` can jump to `{}`, which is not in this swarm\n\
                     help: add that `{}` to the agents, or take it out of the tool's `Goto`",
                    &[text(&tool.name), target, target],
                );
                return false;
            }
        });
    });
    true
}

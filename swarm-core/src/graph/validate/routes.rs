//! Each rule on its own: where it leads, and whether it can ever apply.

use super::read::{agent_name, firm_redirect, flow, list, member, text};
use super::{Directory, Place, Report};
use crate::graph::{Graph, Member, Target, Then};

/// Returns whether the routes are sound enough to be followed.
pub(super) const fn check(
    graph: &Graph,
    directory: &Directory<'_>,
    all_routes: bool,
    seen_from: &mut [usize],
    report: &mut Report,
) -> bool {
    let mut sound = check_start(graph, all_routes, report);
    if let Some(escalate) = graph.escalate {
        check_payload(graph, escalate, "`escalate`", Place::Escalate, report);
    }
    each!(index, member in list(&graph.members) => {
        if member.then.is_none() && let Then::Agent(target) = graph.then_of(index) {
            check_payload(graph, target, "`then`", Place::DefaultThen, report);
            break;
        }
    });
    each!(index, member in list(&graph.members) => {
        sound &= check_edges(graph, index, member, seen_from, report);
        check_hidden(graph, index, member, report);
        sound &= check_jumps(index, member, directory, report);
    });
    sound
}

const fn check_start(graph: &Graph, all_routes: bool, report: &mut Report) -> bool {
    if let Some(start) = graph.start {
        check_payload(graph, start, "`start`", Place::Start, report);
        if member(graph, start).requires.is_some() {
            report.add(
                Place::Requires(start),
                "`{}` is the start agent, so it cannot have `requires`: nobody would speak while it is false\n\
                 help: start with another agent, which hands off to this one",
                &[agent_name(graph, start)],
            );
        }
        return true;
    }
    let mut converses = list(&graph.flows).is_empty() || graph.escalate.is_some();
    each!(_, member in list(&graph.members) => {
        converses |= !list(&member.handoffs).is_empty() || !list(&member.redirects).is_empty();
        converses |= member.then.is_some();
    });
    if converses && all_routes {
        match list(&graph.members) {
            [] => report.add(
                Place::Swarm,
                "`{}` has no agents and no flows\nhelp: list its agents, as in `agents: [triage];`",
                &[text(&graph.name)],
            ),
            _ => report.add(
                Place::Swarm,
                "`{}` has no start agent\nhelp: say who gets the first message, as in `start: {};`",
                &[text(&graph.name), agent_name(graph, 0)],
            ),
        }
    }
    !converses
}

const fn check_payload(graph: &Graph, to: usize, rule: &str, place: Place, report: &mut Report) {
    if let Some(parameter) = member(graph, to).agent.required_payload() {
        report.add(
            place,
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
        let place = Place::Handoff(index, position);
        let mut repeated = false;
        let target = match handoff.to {
            Target::Agent(to) if to == index => {
                report.add(place, TO_ITSELF, &[name]);
                sound = false;
                continue;
            }
            Target::Agent(to) => {
                repeated = seen_from[to] == index + 1;
                seen_from[to] = index + 1;
                agent_name(graph, to)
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
                place,
                "`{} -> {}` is declared twice\nhelp: keep one edge, and join any conditions with `||`",
                &[name, target],
            );
        }
    });
    each!(position, redirect in list(&from.redirects) => {
        let place = Place::Redirect(index, position);
        if redirect.to == index {
            report.add(place, TO_ITSELF, &[name]);
            sound = false;
        } else {
            check_payload(graph, redirect.to, "`=>`", place, report);
        }
    });
    match from.then {
        Some(Then::Agent(to)) if to == index => {
            report.add(
                Place::Then(index),
                "`{}` cannot hand off to itself\nhelp: to let it speak again, write `{} then stay;`",
                &[name, name],
            );
            sound = false;
        }
        Some(Then::Agent(to)) => check_payload(graph, to, "`then`", Place::Then(index), report),
        _ => {}
    }
    sound
}

/// Reports the first rule that stands behind a `=>` which is always taken.
const fn check_hidden(graph: &Graph, index: usize, from: &Member, report: &mut Report) {
    let Some(firm) = firm_redirect(graph, from) else { return };
    let redirects = list(&from.redirects);
    let (place, help) = if redirects[firm].to == index {
        return;
    } else if firm + 1 < redirects.len() {
        (Place::Redirect(index, firm + 1), ", or move it last")
    } else if !list(&from.handoffs).is_empty() {
        (Place::Handoff(index, 0), ", or write it with `->` to let the model choose")
    } else if from.then.is_some() {
        (Place::Then(index), ", or remove this rule")
    } else {
        return;
    };
    report.add(
        place,
        "this rule never applies, because `{} => {}` is always taken first\nhelp: give that edge an `if`{}",
        &[agent_name(graph, index), agent_name(graph, redirects[firm].to), help],
    );
}

const fn check_jumps(
    index: usize,
    from: &Member,
    directory: &Directory<'_>,
    report: &mut Report,
) -> bool {
    each!(_, tool in list(&from.agent.tools) => {
        each!(_, target in list(&tool.jumps) => {
            if directory.find(target).is_none() {
                let target = text(&target.name);
                report.add_once(
                    Place::Member(index),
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

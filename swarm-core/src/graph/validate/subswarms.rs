//! Checks that each entry of `swarms:` is used, and moves the findings inside a subswarm to its entry.

use super::read::{agent_name, list, text};
use super::{Location, Report};
use crate::graph::{Callee, Graph, Subswarm, Target};

/// `reached` is nonzero for each agent that a conversation can get to.
pub(super) const fn check_used(graph: &Graph, reached: &[usize], report: &mut Report) {
    let mut position = 0;
    each!(_, swarm in list(&graph.swarms) => {
        if swarm.parent.is_some() {
            continue;
        }
        let (name, location) = (text(&swarm.name), Location::Subswarm(position));
        position += 1;
        match (graph.start, swarm.start) {
            (_, Some(entrance)) if reached[entrance] != 0 => {}
            _ if runs_flow_of(graph, swarm) => {}
            (Some(start), Some(_)) if graph.is_own(start) => report.add(
                location,
                "no conversation can reach `{}`\n\
                 help: add an edge such as `{} -> {};`, or remove it from the swarms",
                &[name, agent_name(graph, start), name],
            ),
            _ => report.add(
                location,
                "nothing leads to `{}` or runs one of its flows\n\
                 help: use it, as in `flow name = {}::its_flow;`, or remove it from the swarms",
                &[name, name],
            ),
        }
    });
}

/// Whether a step or an edge outside the swarm leads to one of its flows.
const fn runs_flow_of(graph: &Graph, swarm: &Subswarm) -> bool {
    let mut found = false;
    each!(index, flow in list(&graph.flows) => {
        each!(_, step in list(&flow.steps) => {
            found |= swarm.contains(step.callee) && !swarm.contains(Callee::Flow(index));
        });
    });
    each!(index, member in list(&graph.members) => {
        each!(_, handoff in list(&member.handoffs) => {
            if let Target::Flow(to, _) = handoff.to {
                found |= swarm.contains(Callee::Flow(to)) && !swarm.contains(Callee::Agent(index));
            }
        });
    });
    found
}

/// The declaration has no token for what is inside a subswarm, so its entry takes those findings.
pub(super) const fn blame_entries(graph: &Graph, report: &mut Report) {
    use Location::*;
    let mut findings = report.findings_mut();
    while let [finding, rest @ ..] = findings {
        findings = rest;
        let about = match finding.location {
            Member(agent) | Then(agent) | Requires(agent) => Callee::Agent(agent),
            Handoff(agent, _) | Redirect(agent, _) => Callee::Agent(agent),
            Flow(flow) | Repeat(flow) | Step(flow, _) => Callee::Flow(flow),
            Swarm | Context | Start | Escalate | DefaultThen | Subswarm(_) => continue,
        };
        let mut position = 0;
        each!(_, swarm in list(&graph.swarms) => {
            if swarm.parent.is_none() && swarm.contains(about) {
                finding.location = Subswarm(position);
            }
            position += swarm.parent.is_none() as usize;
        });
    }
}

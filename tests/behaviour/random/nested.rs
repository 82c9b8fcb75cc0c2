//! Random swarms inside each other, with `concurrent` edges.

use fastrand::Rng;
use swarm_core::__private::{Code, Environment};
use swarm_core::graph::{Callee, Carry, Graph, Handoff, Offsets, Redirect, Target, Then};

use super::graph::{self, DESKS, INNER, OUTER, guard};
use super::items::{Prefix, Watch, World};
use crate::support::*;

/// The swarms of smaller seeds have no subswarm.
pub const FIRST_SEED: u64 = 1 << 32;

/// A swarm with others inside it, `depth` levels down. Its agents' names start with `prefix`.
pub fn declare(rng: &mut Rng, depth: u64, prefix: String) -> (Graph, Code, Environment) {
    let ((mut graph, mut code), mut environment) = (graph::declare(rng), Environment::default());
    if depth > 0 {
        let (inner, inner_code, inner_environment) =
            declare(rng, depth - 1, format!("{prefix}Part::"));
        let at = Offsets::after(&graph, code.guards.len(), 0);
        connect(rng, &mut graph, at);
        graph.include("Part", &inner, guard(rng, 40), at);
        code.include(0, inner_code, at);
        environment.expose::<World, World>();
        environment.include::<World>(inner_environment);
    }
    environment.provide(Prefix(prefix));
    (graph, code, environment)
}

/// Adds routes to the start and to a flow of the swarm that goes `at`.
fn connect(rng: &mut Rng, graph: &mut Graph, at: Offsets) {
    let (start, flow) = (at.members, at.flows + INNER);
    for member in &mut graph.members.to_mut()[..DESKS] {
        let targets = [
            ("transfer_to_Part", Target::Agent(start)),
            ("Part_inner", Target::Flow(flow, Carry::Recent)),
        ];
        for (name, to) in targets {
            let edge =
                Handoff { tool_name: Some(name.into()), guard: guard(rng, 20), ..Handoff::to(to) };
            member.handoffs.to_mut().push(edge);
        }
        for edge in member.handoffs.to_mut() {
            edge.concurrent = matches!(edge.to, Target::Flow(to, _) if to != OUTER);
        }
        match rng.u8(..8) {
            0 | 1 => member.then = Some(Then::Agent(start)),
            2 => member.redirects.to_mut().push(Redirect { to: start, guard: guard(rng, 100) }),
            _ => {}
        }
    }
    let steps = graph.flows.to_mut()[OUTER].steps.to_mut().iter_mut();
    for step in steps.filter(|step| step.callee == Callee::Flow(INNER) && rng.bool()) {
        step.callee = Callee::Flow(flow);
    }
}

/// A subswarm is entered at its start, and left for an earlier sender, a start or an `escalate`.
pub fn assert_valid_crossings(watch: &Watch, history: &History) {
    let (graph, transfers) = (&watch.graph, history.transfers());
    for (position, transfer) in transfers.iter().enumerate() {
        let (from, to) = (watch.index(&transfer.from), watch.index(&transfer.to));
        let [left, entered] = [from, to].map(|agent| graph.swarm_of(Callee::Agent(agent)));
        if left == entered {
            continue;
        }
        let (start, escalate) = entered.map_or((graph.start, graph.escalate), |swarm| {
            (graph.swarms[swarm].start, graph.swarms[swarm].escalate)
        });
        let has_sent = transfers[..position].iter().any(|earlier| earlier.from == transfer.to);
        let goes_in = entered.is_some_and(|swarm| graph.swarms[swarm].parent == left);
        let (kind, is_valid) = match transfer.cause {
            Cause::Then if has_sent && !goes_in => ("a return from a subswarm", true),
            Cause::Then if has_sent => ("a way into a subswarm", true),
            Cause::Escalation => {
                ("an escalation out of a subswarm", escalate == Some(to) && !goes_in)
            }
            Cause::Requires | Cause::Recovery => {
                ("a subswarm that closes", start == Some(to) && !goes_in)
            }
            _ => ("a way into a subswarm", start == Some(to) && goes_in),
        };
        assert!(is_valid, "{transfer:?}");
        watch.seen.push(kind);
    }
}

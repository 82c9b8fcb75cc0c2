//! The ways from an agent to another, or to a flow: those declared and those taken.

use std::collections::HashSet;

use swarm_core::graph::{Callee, Graph, Guard, Target, Then};
use swarm_core::history::{Cause, Transfer};

use crate::map::Place;

/// With more routes than this, only those taken are drawn. Nobody could follow the rest.
const MAX_ROUTES: usize = 100;

pub struct Route {
    pub from: String,
    pub to: Place,
    pub tip: String,
}

/// The routes for a map, and how many are left out of it.
pub fn to_draw(graph: &Graph, transfers: &[Transfer]) -> (Vec<Route>, usize) {
    let mut routes = declared(graph);
    let all = routes.len();
    if all > MAX_ROUTES {
        let taken: HashSet<_> = transfers.iter().map(|it| (&*it.from, &*it.to)).collect();
        routes.retain(|route| match &route.to {
            Place::Agent(to) => taken.contains(&(&route.from, to)),
            _ => true,
        });
    }
    let left_out = all - routes.len();
    // The manager, `back`, `requires` and `escalate` take routes that no edge declares.
    let is_declared = |cause| matches!(cause, Cause::Handoff | Cause::Jump | Cause::Redirect);
    routes.extend(transfers.iter().map(|it| Route {
        from: it.from.clone(),
        to: Place::Agent(it.to.clone()),
        tip: if is_declared(it.cause) { String::new() } else { it.cause.to_string() },
    }));
    (routes, left_out)
}

fn declared(graph: &Graph) -> Vec<Route> {
    let agent = |index: usize| Place::Agent(graph.members[index].agent.key.name.to_string());
    let mut routes = Vec::new();
    for (index, member) in graph.members.iter().enumerate() {
        let mut add = |to, tip: &str, guard: Option<&Guard>| {
            let guard = guard.map(|guard| format!(" if {}", guard.source)).unwrap_or_default();
            let from = member.agent.key.name.to_string();
            routes.push(Route { from, to, tip: format!("{tip}{guard}") });
        };
        for handoff in member.handoffs.iter() {
            let to = match handoff.to {
                Target::Agent(to) => agent(to),
                Target::Flow(to, _) => Place::Flow(graph.flows[to].name.to_string()),
                _ => continue,
            };
            let when = handoff.when.as_ref().map(|when| format!("when {}", when.text));
            add(to, when.as_deref().unwrap_or("handoff"), handoff.guard.as_ref());
        }
        member.redirects.iter().for_each(|it| add(agent(it.to), "redirect", it.guard.as_ref()));
        if graph.is_step(Callee::Agent(index))
            && member.then.is_none()
            && member.handoffs.is_empty()
        {
            continue;
        }
        for tool in member.agent.tools.iter() {
            for to in tool.jumps.iter().filter_map(|key| graph.jump_target(index, key)) {
                add(agent(to), &format!("jump by {}()", tool.name), None);
            }
        }
        if let Then::Agent(to) = graph.then_of(index) {
            add(agent(to), "then", None);
        }
    }
    routes
}

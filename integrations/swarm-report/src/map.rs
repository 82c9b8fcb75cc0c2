//! The boxes and arrows that show a swarm, before they have positions.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use swarm_core::Graph;
use swarm_core::graph::{Callee, Flow, Member, Target, Then};
use swarm_core::history::{Cause, Transfer};

/// With more routes than this, only those taken are drawn. Nobody could follow the rest.
const MAX_ROUTES: usize = 100;
const MAX_TOOLS_SHOWN: usize = 5;

/// What a box stands for.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub enum Place {
    Agent(String),
    Flow(String),
    /// The step at this index of that flow.
    Step(String, usize),
}

#[derive(Default, Serialize)]
pub struct Map {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub size: (f64, f64),
    routes_left_out: usize,
    #[serde(skip)]
    node_at: HashMap<Place, usize>,
    #[serde(skip)]
    edge_at: HashMap<(usize, usize), usize>,
}

#[derive(Serialize)]
pub struct Node {
    place: Place,
    pub role: Role,
    /// Its name, and then its tools.
    pub lines: Vec<String>,
    tip: String,
    /// The flow that it is a step of.
    #[serde(skip)]
    pub frame: Option<usize>,
    /// Its centre, width and height.
    pub area: [f64; 4],
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Agent,
    Tool,
    Person,
    Subflow,
    Frame,
}

#[derive(Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// The route that takes it. One without is taken when both of its ends are reached.
    route: Option<(Place, Place)>,
    tips: Vec<String>,
    pub points: Vec<(f64, f64)>,
}

struct Route {
    from: String,
    to: Place,
    tip: String,
}

impl Map {
    pub fn new(graph: &Graph, transfers: &[Transfer]) -> Self {
        let mut map = Self::default();
        let mut routes = routes(graph);
        let taken: HashSet<_> = transfers.iter().map(|it| (&*it.from, &*it.to)).collect();
        if routes.len() > MAX_ROUTES {
            let all = routes.len();
            routes.retain(
                |it| !matches!(&it.to, Place::Agent(to) if !taken.contains(&(&it.from, to))),
            );
            map.routes_left_out = all - routes.len();
        }
        // The manager, `back`, `requires` and `escalate` take routes that no edge declares.
        let is_declared = |cause| matches!(cause, Cause::Handoff | Cause::Jump | Cause::Redirect);
        routes.extend(transfers.iter().map(|it| Route {
            from: it.from.clone(),
            to: Place::Agent(it.to.clone()),
            tip: if is_declared(it.cause) { String::new() } else { it.cause.to_string() },
        }));

        // The layout keeps the first agent on top.
        for index in graph.start.into_iter().chain(0..graph.members.len()) {
            if graph.start == Some(index) || !is_step(graph, index) {
                map.agent(graph, &graph.members[index].agent.key.name);
            }
        }
        let ends = routes.iter().flat_map(|route| match &route.to {
            Place::Agent(to) => [&route.from, to],
            _ => [&route.from; 2],
        });
        ends.for_each(|name| _ = map.agent(graph, name));
        graph.flows.iter().for_each(|flow| map.add_steps(graph, flow));
        graph.flows.iter().for_each(|flow| map.join_steps(graph, flow));
        for Route { from, to, tip } in routes {
            let start = map.agent(graph, &from);
            for end in map.entrances(graph, &to) {
                map.join(start, end, Some((Place::Agent(from.clone()), to.clone())), &tip);
            }
        }
        map
    }

    fn add(&mut self, place: Place, (role, lines, tip): Look, frame: Option<usize>) -> usize {
        *self.node_at.entry(place.clone()).or_insert_with(|| {
            self.nodes.push(Node { place, role, lines, tip, frame, area: [0.0; 4] });
            self.nodes.len() - 1
        })
    }

    /// A saved conversation may name an agent that the swarm no longer has.
    fn agent(&mut self, graph: &Graph, name: &str) -> usize {
        let place = Place::Agent(name.into());
        self.node_at.get(&place).copied().unwrap_or_else(|| {
            let member = graph.members.iter().find(|member| member.agent.key.name == name);
            let look = member.map_or((Role::Agent, vec![name.into()], String::new()), agent_look);
            self.add(place, look, None)
        })
    }

    fn add_steps(&mut self, graph: &Graph, flow: &Flow) {
        let outline = graph.outline(&flow.name).map(|it| it.to_string()).unwrap_or_default();
        let repeats = flow.repeat.as_ref().map(|it| format!(" ×{}", it.rounds)).unwrap_or_default();
        let look = (Role::Frame, vec![format!("{}{repeats}", flow.name)], outline);
        let frame = self.add(Place::Flow(flow.name.to_string()), look, None);
        for (index, step) in flow.steps.iter().enumerate() {
            let name = graph.step_name(step.callee);
            let mut look = match step.callee {
                Callee::Agent(agent) => agent_look(&graph.members[agent]),
                Callee::Tool(_) => (Role::Tool, vec![format!("{name}()")], String::new()),
                Callee::Flow(_) => (Role::Subflow, vec![name.into()], String::new()),
                Callee::User => (Role::Person, vec![name.into()], String::new()),
            };
            look.1[0].insert_str(0, if step.each { "each " } else { "" });
            self.add(Place::Step(flow.name.to_string(), index), look, Some(frame));
        }
    }

    fn join_steps(&mut self, graph: &Graph, flow: &Flow) {
        for (index, step) in flow.steps.iter().enumerate() {
            let from = self.node_at[&Place::Step(flow.name.to_string(), index)];
            let mut next = self.stage(flow, step.stage + 1);
            if let Callee::Flow(inner) = step.callee {
                next.extend(self.stage(&graph.flows[inner], 0));
            }
            next.into_iter().for_each(|to| self.join(from, to, None, ""));
        }
    }

    fn stage(&self, flow: &Flow, stage: usize) -> Vec<usize> {
        let steps = flow.steps.iter().enumerate().filter(|(_, step)| step.stage == stage);
        steps.map(|(index, _)| self.node_at[&Place::Step(flow.name.to_string(), index)]).collect()
    }

    /// An arrow cannot end at a frame, so one to a flow ends at each step of its first stage.
    fn entrances(&self, graph: &Graph, place: &Place) -> Vec<usize> {
        let flow =
            graph.flows.iter().find(|it| matches!(place, Place::Flow(name) if *name == it.name));
        flow.map_or_else(|| vec![self.node_at[place]], |flow| self.stage(flow, 0))
    }

    fn join(&mut self, from: usize, to: usize, route: Option<(Place, Place)>, tip: &str) {
        if from == to {
            return;
        }
        let at = *self.edge_at.entry((from, to)).or_insert_with(|| {
            self.edges.push(Edge { from, to, route, tips: Vec::new(), points: Vec::new() });
            self.edges.len() - 1
        });
        let tips = &mut self.edges[at].tips;
        if !tip.is_empty() && tips.iter().all(|known| known != tip) {
            tips.push(tip.to_owned());
        }
    }
}

type Look = (Role, Vec<String>, String);

fn agent_look(Member { agent, requires, .. }: &Member) -> Look {
    let mut lines = vec![agent.key.name.to_string()];
    lines.extend(agent.tools.iter().take(MAX_TOOLS_SHOWN).map(|tool| format!("{}()", tool.name)));
    if let more @ 1.. = agent.tools.len().saturating_sub(MAX_TOOLS_SHOWN) {
        lines.push(format!("and {more} more"));
    }
    let requires = requires.as_ref().map(|guard| format!("\nrequires {}", guard.source));
    (Role::Agent, lines, format!("{}{}", agent.description, requires.unwrap_or_default()))
}

fn is_step(graph: &Graph, agent: usize) -> bool {
    graph
        .flows
        .iter()
        .flat_map(|flow| flow.steps.iter())
        .any(|it| it.callee == Callee::Agent(agent))
}

fn routes(graph: &Graph) -> Vec<Route> {
    let agent = |index: usize| Place::Agent(graph.members[index].agent.key.name.to_string());
    let mut routes = Vec::new();
    for (index, member) in graph.members.iter().enumerate() {
        let mut add = |to, tip: &str, guard: Option<&swarm_core::graph::Guard>| {
            let guard = guard.map(|guard| format!(" if {}", guard.source)).unwrap_or_default();
            let from = member.agent.key.name.to_string();
            routes.push(Route { from, to, tip: format!("{tip}{guard}") });
        };
        for handoff in member.handoffs.iter() {
            let to = match handoff.to {
                Target::Agent(to) => agent(to),
                Target::Flow(to, _) => Place::Flow(graph.flows[to].name.to_string()),
            };
            let when = handoff.when.as_ref().map(|when| format!("when {}", when.text));
            add(to, when.as_deref().unwrap_or("handoff"), handoff.guard.as_ref());
        }
        member.redirects.iter().for_each(|it| add(agent(it.to), "redirect", it.guard.as_ref()));
        if is_step(graph, index) && member.then.is_none() && member.handoffs.is_empty() {
            continue;
        }
        for tool in member.agent.tools.iter() {
            for to in tool.jumps.iter() {
                add(Place::Agent(to.name.to_string()), &format!("jump by {}()", tool.name), None);
            }
        }
        if let Then::Agent(to) = member.then.unwrap_or(graph.default_then) {
            add(agent(to), "then", None);
        }
    }
    routes
}

//! The boxes and arrows that show a swarm, before they have positions.

use std::collections::HashMap;

use serde::Serialize;
use swarm_core::Graph;
use swarm_core::graph::{Branch, Callee, Flow, Member};
use swarm_core::history::Transfer;

use crate::routes::{self, Route};

const MAX_TOOLS_SHOWN: usize = 5;

/// What a box stands for.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub enum Place {
    Agent(String),
    Flow(String),
    /// The step at this index of that flow.
    Step(String, usize),
    Swarm(String),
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
    /// The flow that it is a step of, or else the subswarm that declares it.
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

impl Map {
    pub fn new(graph: &Graph, transfers: &[Transfer]) -> Self {
        let (routes, routes_left_out) = routes::to_draw(graph, transfers);
        let mut map = Self { routes_left_out, ..Self::default() };

        for swarm in graph.swarms.iter() {
            let requires = swarm.requires.as_ref().map(|it| format!("\nrequires {}", it.source));
            let tip = format!("{}{}", swarm.description, requires.unwrap_or_default());
            let look = Look { tip, ..Look::plain(Role::Frame, format!("swarm {}", swarm.name)) };
            map.add(Place::Swarm(swarm.name.to_string()), look, map.group(graph, swarm.parent));
        }
        // The layout keeps the first agent on top.
        for index in graph.start.into_iter().chain(0..graph.members.len()) {
            if graph.start == Some(index) || !graph.is_step(Callee::Agent(index)) {
                map.agent(graph, &graph.members[index].agent.key.name);
            }
        }
        for route in &routes {
            map.agent(graph, &route.from);
            if let Place::Agent(to) = &route.to {
                map.agent(graph, to);
            }
        }
        (0..graph.flows.len()).for_each(|flow| map.add_steps(graph, flow));
        graph.flows.iter().for_each(|flow| map.join_steps(graph, flow));
        for Route { from, to, tip } in routes {
            let start = map.agent(graph, &from);
            for end in map.entrances(graph, &to) {
                map.join(start, end, Some((Place::Agent(from.clone()), to.clone())), &tip);
            }
        }
        map
    }

    fn add(
        &mut self,
        place: Place,
        Look { role, lines, tip }: Look,
        frame: Option<usize>,
    ) -> usize {
        *self.node_at.entry(place.clone()).or_insert_with(|| {
            self.nodes.push(Node { place, role, lines, tip, frame, area: [0.0; 4] });
            self.nodes.len() - 1
        })
    }

    /// The box around the subswarm at this index.
    fn group(&self, graph: &Graph, swarm: Option<usize>) -> Option<usize> {
        self.node_at.get(&Place::Swarm(graph.swarms[swarm?].name.to_string())).copied()
    }

    /// A saved conversation may name an agent that the swarm no longer has.
    fn agent(&mut self, graph: &Graph, name: &str) -> usize {
        let place = Place::Agent(name.into());
        self.node_at.get(&place).copied().unwrap_or_else(|| {
            let index = graph.agent_named(name);
            let look = index.map(|index| Look::of_agent(&graph.members[index]));
            let group = self.group(graph, index.and_then(|it| graph.swarm_of(Callee::Agent(it))));
            self.add(place, look.unwrap_or_else(|| Look::plain(Role::Agent, name)), group)
        })
    }

    fn add_steps(&mut self, graph: &Graph, flow: usize) {
        let (group, flow) =
            (self.group(graph, graph.swarm_of(Callee::Flow(flow))), &graph.flows[flow]);
        let outline = graph.outline(&flow.name).map(|it| it.to_string()).unwrap_or_default();
        let repeats = flow.repeat.as_ref().map(|it| format!(" ×{}", it.rounds)).unwrap_or_default();
        let look =
            Look { tip: outline, ..Look::plain(Role::Frame, format!("{}{repeats}", flow.name)) };
        let frame = self.add(Place::Flow(flow.name.to_string()), look, group);
        for (index, step) in flow.steps.iter().enumerate() {
            let name = graph.step_name(step.callee);
            let mut look = match step.callee {
                Callee::Agent(agent) => Look::of_agent(&graph.members[agent]),
                Callee::Tool(_) => Look::plain(Role::Tool, format!("{name}()")),
                Callee::User => Look::plain(Role::Person, name),
                _ => Look::plain(Role::Subflow, name),
            };
            look.lines[0].insert_str(0, step.prefix());
            if let Branch::Match { pattern, .. } | Branch::Arm { pattern } = &step.branch {
                look.lines.insert(1, format!("if {pattern}"));
            }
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
            if step.branch == Branch::Fallback {
                let tried = self.node_at[&Place::Step(flow.name.to_string(), index - 1)];
                self.join(tried, from, None, "if it fails");
            }
        }
    }

    /// The steps at which a stage may start.
    fn stage(&self, flow: &Flow, stage: usize) -> Vec<usize> {
        let steps = flow.steps.iter().enumerate();
        let steps = steps.filter(|(_, it)| it.stage == stage && it.branch != Branch::Fallback);
        steps.map(|(index, _)| self.node_at[&Place::Step(flow.name.to_string(), index)]).collect()
    }

    /// An arrow cannot end at a frame, so one to a flow ends at each step of its first stage.
    fn entrances(&self, graph: &Graph, place: &Place) -> Vec<usize> {
        let flow = if let Place::Flow(name) = place { graph.flow_named(name) } else { None };
        flow.map_or_else(|| vec![self.node_at[place]], |flow| self.stage(&graph.flows[flow], 0))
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

/// What a box shows.
struct Look {
    role: Role,
    lines: Vec<String>,
    tip: String,
}

impl Look {
    fn plain(role: Role, name: impl Into<String>) -> Self {
        Self { role, lines: vec![name.into()], tip: String::new() }
    }

    fn of_agent(Member { agent, requires, .. }: &Member) -> Self {
        let mut lines = vec![agent.key.name.to_string()];
        lines.extend(
            agent.tools.iter().take(MAX_TOOLS_SHOWN).map(|tool| format!("{}()", tool.name)),
        );
        if let more @ 1.. = agent.tools.len().saturating_sub(MAX_TOOLS_SHOWN) {
            lines.push(format!("and {more} more"));
        }
        let requires = requires.as_ref().map(|guard| format!("\nrequires {}", guard.source));
        let tip = format!("{}{}", agent.description, requires.unwrap_or_default());
        Self { role: Role::Agent, lines, tip }
    }
}

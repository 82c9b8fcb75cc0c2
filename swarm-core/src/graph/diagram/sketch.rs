//! Turns a graph into nodes, frames and edges.

use super::label::{Label, Style};
use super::{Edge, Frame, Group, Node, Picture, Role, Route};
use crate::graph::routing::each_route;
use crate::graph::validate::{AgentTable, each, list};
use crate::graph::{
    Branch, Callee, Carry, Flow, Graph, Guard, Handoff, Member, Step, Target, Then, Tool,
};

pub(super) fn sketch(graph: &Graph) -> Picture {
    let mut picture = Picture::default();
    if let Some(start) = graph.start {
        let marker = picture.marker("start", Role::Marker, None);
        picture.edges.push(edge(marker, agent_id(start), Route::Next, Label::default()));
    }
    for (index, speaks) in speakers(graph).into_iter().enumerate() {
        if speaks {
            picture.add_agent(graph, index);
        }
    }
    let inner = graph.swarms.iter().enumerate().map(|(index, swarm)| (Some(index), swarm.escalate));
    for (group, escalate) in [(None, graph.escalate)].into_iter().chain(inner) {
        let Some(escalate) = escalate else { continue };
        let marker = picture.marker("handoff limit", Role::Marker, group);
        let label = Label::of(Style::Plain, "escalate");
        picture.edges.push(edge(marker, agent_id(escalate), Route::Redirect, label));
    }
    for index in 0..graph.flows.len() {
        picture.add_flow(graph, index);
        picture.put_in_group(flow_id(index), graph.swarm_of(Callee::Flow(index)));
    }
    for swarm in graph.swarms.iter() {
        let mut title = Label::of(Style::Name, &format!("swarm {}", swarm.name));
        if let Some(guard) = &swarm.requires {
            title.add(Style::Aside, &condition("requires", guard));
        }
        picture.groups.push(Group { title, parent: swarm.parent });
    }
    picture.mark_untrusted(graph);
    picture
}

/// Which agents stand on their own. One that is only a step is drawn in its flows alone.
fn speakers(graph: &Graph) -> Vec<bool> {
    let mut is_root = vec![true; graph.members.len()];
    for step in graph.flows.iter().flat_map(|flow| flow.steps.iter()) {
        if let Callee::Agent(index) = step.callee {
            is_root[index] = graph.members[index].has_routes();
        }
    }
    let mut unvisited: Vec<_> = (0..is_root.len()).filter(|index| is_root[*index]).collect();
    unvisited.extend(graph.start.into_iter().chain(graph.escalate));
    unvisited.extend(graph.swarms.iter().flat_map(|it| it.start.into_iter().chain(it.escalate)));
    let mut speaks = vec![false; graph.members.len()];
    let mut slots = vec![0; AgentTable::slots(speaks.len())];
    let agent_table = AgentTable::by_name(graph, &mut slots);
    while let Some(index) = unvisited.pop() {
        if !std::mem::replace(&mut speaks[index], true) {
            each_route!(graph, agent_table, index, |to, _| { unvisited.push(to) });
        }
    }
    speaks
}

impl Picture {
    /// Puts a node or a frame in this group.
    fn put_in_group(&mut self, id: String, group: Option<usize>) {
        self.group_of.extend(group.map(|group| (id, group)));
    }

    /// The id of the one node with this text in this group.
    pub(super) fn marker(
        &mut self,
        text: &'static str,
        role: Role,
        group: Option<usize>,
    ) -> String {
        let owner = group.map_or("the".into(), |index| format!("s{index}"));
        let id = format!("{owner}_{}", text.replace(' ', "_"));
        self.put_in_group(id.clone(), group);
        if self.nodes.iter().all(|node| node.id != id) {
            self.nodes.push(Node { id: id.clone(), role, label: Label::of(Style::Plain, text) });
        }
        id
    }

    fn add_agent(&mut self, graph: &Graph, index: usize) {
        let member = &graph.members[index];
        let (id, group) = (agent_id(index), graph.swarm_of(Callee::Agent(index)));
        self.put_in_group(id.clone(), group);
        let label = agent_label(member, &member.agent.key.name);
        self.nodes.push(Node { id: id.clone(), role: Role::Agent, label });

        for handoff in member.handoffs.iter() {
            self.add_handoff(&id, handoff);
        }
        for (earlier, redirect) in member.redirects.iter().enumerate() {
            let text = match (&redirect.guard, earlier) {
                (Some(guard), 0) => condition("if", guard),
                (Some(guard), _) => condition("else if", guard),
                (None, 0) => "always".into(),
                (None, _) => "else".into(),
            };
            let label = Label::of(Style::Aside, &text);
            self.edges.push(edge(&id, agent_id(redirect.to), Route::Redirect, label));
        }
        for tool in member.agent.tools.iter() {
            for to in tool.jumps.iter().filter_map(|key| graph.jump_target(index, key)) {
                let label = Label::of(Style::Plain, &format!("{}()", tool.name));
                self.edges.push(edge(&id, agent_id(to), Route::Jump, label));
            }
        }

        let default = group.map_or(graph.default_then, |group| graph.swarms[group].default_then);
        let next = match graph.then_of(index) {
            // Every agent would have this edge, and it would hide the ones that matter.
            Then::User if default == Then::User && member.then.is_none() => return,
            Then::User => self.marker("user", Role::Person, group),
            Then::Agent(to) => agent_id(to),
            Then::Stay => id.clone(),
            Then::End if group.is_some() => self.marker("end and return", Role::Marker, group),
            Then::End => self.marker("end", Role::Marker, group),
            Then::Back => self.marker("back to the sender", Role::Marker, group),
            Then::Auto => self.marker("auto manager", Role::Marker, group),
        };
        self.edges.push(edge(id, next, Route::Next, Label::of(Style::Plain, "then")));
    }

    fn add_handoff(&mut self, from: &str, handoff: &Handoff) {
        let mut label = Label::default();
        if let Some(when) = &handoff.when {
            label.add(Style::Plain, &when.text);
        }
        if let Some(guard) = &handoff.guard {
            label.add(Style::Aside, &condition("if", guard));
        }
        let to = match handoff.to {
            Target::Agent(to) => agent_id(to),
            Target::Flow(to, carry) => {
                let remark = match carry {
                    Carry::Recent => "(nested chat)",
                    Carry::All => "(nested chat, all history)",
                    Carry::Nothing => "(nested chat, no history)",
                };
                label.add(Style::Plain, remark);
                if handoff.concurrent {
                    label.add(Style::Aside, "concurrent");
                }
                if handoff.for_user {
                    label.add(Style::Aside, "for the user alone");
                }
                flow_id(to)
            }
        };
        let mirror = self.edges.iter_mut().find(|other| {
            other.route == Route::Handoff
                && (other.from == to && other.to == from)
                && (other.label.is_empty() && label.is_empty())
        });
        match mirror {
            Some(mirror) => mirror.both_ways = true,
            None => self.edges.push(edge(from, to, Route::Handoff, label)),
        }
    }

    fn add_flow(&mut self, graph: &Graph, index: usize) {
        let flow = &graph.flows[index];
        let id = flow_id(index);
        let step_id = |step: usize| format!("{id}_{step}");
        let title = Label::of(Style::Name, &format!("flow {}", flow.name));
        let mut frame = Frame { id: id.clone(), title, nodes: Vec::new(), edges: Vec::new() };

        // A stage is entered at a `match` or a step, and left from any step that may have run.
        let (mut entries, mut exits): (Vec<Vec<String>>, Vec<Vec<String>>) = Default::default();
        for (place, step) in flow.steps.iter().enumerate() {
            let (role, mut label) = step_label(graph, step);
            if flow.yields == Some(flow.alternatives(place).start) {
                label.add(Style::Aside, "the flow's result");
            }
            frame.nodes.push(Node { id: step_id(place), role, label });
            entries.resize(entries.len().max(step.stage + 1), Vec::new());
            exits.resize(entries.len(), Vec::new());
            entries[step.stage].extend(frame.add_branch(flow, place));
            exits[step.stage].push(step_id(place));

            for (input, source) in step.inputs.iter().enumerate().filter(|_| step.named) {
                let text = match step.field(input) {
                    Some(field) => format!(".{}", field.path.source),
                    None if flow.steps[*source].stage + 1 != step.stage => "input".into(),
                    None => continue,
                };
                for from in flow.alternatives(*source).map(step_id) {
                    let label = Label::of(Style::Plain, &text);
                    frame.edges.push(edge(from, step_id(place), Route::Aside, label));
                }
            }
            if let Callee::Flow(inner) = step.callee {
                let label = Label::of(Style::Plain, "runs");
                self.edges.push(edge(step_id(place), flow_id(inner), Route::Aside, label));
            }
        }

        for (from, to) in exits.iter().zip(entries.iter().skip(1)) {
            frame.join(from, to);
        }
        if let (Some(repeat), Some(first), Some(last)) =
            (&flow.repeat, entries.first(), exits.last())
        {
            let mut label = Label::of(Style::Plain, &format!("repeat {}", repeat.rounds));
            if let Some(until) = &repeat.until {
                label.add(Style::Aside, &condition("until", until));
            }
            let from = frame.single(last, Junction::After);
            let to = frame.single(first, Junction::Before);
            frame.edges.push(edge(from, to, Route::Repeat, label));
        }
        self.frames.push(frame);
    }
}

/// Which side of its stage a junction is on.
#[derive(Clone, Copy)]
enum Junction {
    Before,
    After,
}

impl Frame {
    /// Draws what leads to a step from within its stage. Gives the node at which the stage is
    /// entered for it, unless it is entered at an earlier alternative.
    fn add_branch(&mut self, flow: &Flow, place: usize) -> Option<String> {
        let step_id = |step: usize| format!("{}_{step}", self.id);
        let choice = format!("{}_match", step_id(flow.alternatives(place).start));
        let (from, text) = match &flow.steps[place].branch {
            Branch::Always => return Some(step_id(place)),
            Branch::Fallback => (step_id(place - 1), "if it fails"),
            Branch::Match { pattern, .. } | Branch::Arm { pattern } => (choice.clone(), &**pattern),
        };
        self.edges.push(edge(from, step_id(place), Route::Redirect, Label::of(Style::Aside, text)));
        let Branch::Match { subject, .. } = &flow.steps[place].branch else { return None };
        let label = Label::of(Style::Plain, &format!("match {}", subject.source));
        self.nodes.push(Node { id: choice.clone(), role: Role::Marker, label });
        Some(choice)
    }

    /// Links one stage to the next, through a junction where both are parallel.
    fn join(&mut self, from: &[String], to: &[String]) {
        let from = match to {
            [_] => from.to_vec(),
            _ => vec![self.single(from, Junction::After)],
        };
        for (from, to) in from.iter().flat_map(|from| to.iter().map(move |to| (from, to))) {
            self.edges.push(edge(from, to, Route::Next, Label::default()));
        }
    }

    /// One node that stands for a stage: its only step, or a junction linked to each.
    fn single(&mut self, stage: &[String], junction: Junction) -> String {
        if let [only] = stage {
            return only.clone();
        }
        let id = format!("{}_{}", self.id, self.nodes.len());
        self.nodes.push(Node { id: id.clone(), role: Role::Junction, label: Label::default() });
        for step in stage {
            let (from, to) = match junction {
                Junction::Before => (&id, step),
                Junction::After => (step, &id),
            };
            self.edges.push(edge(from, to, Route::Next, Label::default()));
        }
        id
    }
}

fn agent_label(member: &Member, title: &str) -> Label {
    let mut label = Label::of(Style::Name, title);
    if let Some(guard) = &member.requires {
        label.add(Style::Aside, &condition("requires", guard));
    }
    for tool in member.agent.tools.iter() {
        label.add(Style::Plain, &format!("{}()", tool.name));
        add_tool_conditions(&mut label, tool);
    }
    if let Some(output) = &member.agent.output {
        label.add(Style::Plain, &format!("→ {output}"));
    }
    label
}

fn add_tool_conditions(label: &mut Label, tool: &Tool) {
    if let Some(requires) = &tool.requires {
        label.add(Style::Aside, &format!("if {requires}"));
    }
    let options = [
        (tool.untrusted, "untrusted"),
        (tool.sensitive, "sensitive"),
        (tool.approval, "with approval"),
        (tool.external, "external"),
        (tool.deferred, "deferred"),
    ];
    for (_, text) in options.into_iter().filter(|(applies, _)| *applies) {
        label.add(Style::Aside, text);
    }
}

fn step_label(graph: &Graph, step: &Step) -> (Role, Label) {
    let title = format!("{}{}", step.prefix(), graph.step_name(step.callee));
    match step.callee {
        Callee::Agent(index) => (Role::Agent, agent_label(&graph.members[index], &title)),
        Callee::Tool(index) => {
            let mut label = Label::of(Style::Name, &format!("{title}()"));
            add_tool_conditions(&mut label, &graph.step_tools[index]);
            (Role::Function, label)
        }
        Callee::Flow(_) => (Role::Flow, Label::of(Style::Name, &title)),
        Callee::User => (Role::Person, Label::of(Style::Plain, &title)),
    }
}

fn condition(keyword: &str, guard: &Guard) -> String {
    format!("{keyword} {}", guard.source)
}

pub(super) fn edge(
    from: impl Into<String>,
    to: impl Into<String>,
    route: Route,
    label: Label,
) -> Edge {
    Edge { from: from.into(), to: to.into(), route, label, both_ways: false }
}

pub(super) fn agent_id(index: usize) -> String {
    format!("a{index}")
}

pub(super) fn flow_id(index: usize) -> String {
    format!("f{index}")
}

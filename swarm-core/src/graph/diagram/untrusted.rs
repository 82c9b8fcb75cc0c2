//! Marks where untrusted text enters, and the agents that it can reach.

use super::label::{Label, Style};
use super::sketch::{agent_id, edge, flow_id};
use super::{Picture, Role, Route};
use crate::graph::Graph;
use crate::graph::validate::untrusted::{Node, Part, Spread};

impl Picture {
    pub(super) fn mark_untrusted(&mut self, graph: &Graph) {
        let (true, _) = graph.marks() else { return };
        let mut scratch = vec![0; Spread::scratch_len(graph)];
        let mut spread = Spread::new(graph, &[], &mut scratch);
        spread.seed_sources();
        spread.run();
        let id = |node| match node {
            Node::Speaker(agent) => Some(agent_id(agent)),
            Node::Flow(flow, Part::StepWork(step)) => Some(format!("{}_{step}", flow_id(flow))),
            _ => None,
        };
        let reached: Vec<_> = spread.reached().filter_map(id).collect();
        let in_flows = self.frames.iter_mut().flat_map(|frame| &mut frame.nodes);
        for node in self.nodes.iter_mut().chain(in_flows) {
            if node.role == Role::Agent && reached.contains(&node.id) {
                node.role = Role::ExposedAgent;
                node.label.add(Style::Aside, "reads untrusted text");
            }
        }
        for (index, _) in graph.flows.iter().enumerate().filter(|(_, flow)| flow.untrusted) {
            if let Some(frame) = self.frames.iter_mut().find(|frame| frame.id == flow_id(index)) {
                frame.title.add(Style::Aside, "untrusted input");
            }
        }
        if let Some(start) = graph.start.filter(|_| graph.untrusted_notices) {
            let marker = self.marker("notices", Role::Marker, None);
            let label = Label::of(Style::Aside, "untrusted");
            self.edges.push(edge(marker, agent_id(start), Route::Aside, label));
        }
    }
}

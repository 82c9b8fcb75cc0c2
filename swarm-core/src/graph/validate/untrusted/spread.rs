//! The search: where text gets to from some seeds, and by which shortest way.

use super::node::{Node, Numbering, Part, Site};
use crate::graph::validate::reach;
use crate::graph::validate::read::list;
use crate::graph::{Callee, Graph, Tool};

/// Where untrusted text can get to.
pub(crate) struct Spread<'a> {
    pub(super) graph: &'a Graph,
    numbering: Numbering<'a>,
    /// For each agent, nonzero if it can speak in the chat.
    speakers: &'a [usize],
    /// For each node, one more than the names on the shortest way to it, or zero if there is none.
    distances: &'a mut [usize],
    /// For each node, one more than the number of the node before it on that way.
    previous: &'a mut [usize],
    has_changed: bool,
}

/// A sensitive tool that untrusted text can steer without approval.
pub(crate) struct Breach<'a> {
    pub site: Site,
    pub tool: &'a Tool,
    /// The last node on the text's way to it.
    pub through: Node,
}

/// Runs `$body` for each agent that can speak in the chat, and for each step.
macro_rules! each_site {
    ($spread:expr, |$site:ident| $body:block) => {{
        each!(agent, speaks in $spread.speakers => {
            let $site = Site::Chat(agent);
            if *speaks != 0 $body
        });
        each!(index, flow in list(&$spread.graph.flows) => {
            each!(position, _ in list(&flow.steps) => {
                let $site = Site::Step(index, position);
                $body
            });
        });
    }};
}

impl<'a> Spread<'a> {
    pub(crate) const fn scratch_len(graph: &Graph) -> usize {
        let (agents, flows) = (list(&graph.members).len(), list(&graph.flows).len());
        flows + agents + reach::speakers_scratch_len(agents) + 2 * Numbering::count(graph)
    }

    /// `scratch` is [`Self::scratch_len`] zeroes. The agents in `active` speak in the chat even if
    /// no rule leads to them.
    pub(crate) const fn new(graph: &'a Graph, active: &[usize], scratch: &'a mut [usize]) -> Self {
        let (agents, nodes) = (list(&graph.members).len(), Numbering::count(graph));
        let (steps_before, scratch) = scratch.split_at_mut(list(&graph.flows).len());
        let (speakers, scratch) = scratch.split_at_mut(agents);
        let (distances, scratch) = scratch.split_at_mut(nodes);
        let (previous, scratch) = scratch.split_at_mut(nodes);
        reach::find_speakers(graph, active, speakers, scratch);
        let numbering = Numbering::new(graph, steps_before);
        Self { graph, numbering, speakers, distances, previous, has_changed: false }
    }

    /// Says that `node` holds untrusted text.
    pub(crate) const fn seed(&mut self, node: Node) {
        let number = self.numbering.number(node);
        (self.distances[number], self.previous[number]) = (1, 0);
    }

    /// Seeds all that the declaration marks as untrusted.
    pub(crate) const fn seed_sources(&mut self) {
        let graph = self.graph;
        if graph.untrusted_notices {
            self.seed(Node::Notices);
        }
        each!(index, flow in list(&graph.flows) => {
            if flow.untrusted {
                self.seed(Node::Flow(index, Part::Given));
            }
        });
        each_site!(self, |site| {
            each!(index, tool in site.tools(graph) => {
                if tool.untrusted {
                    self.seed(site.tool_work(graph, index));
                }
            });
        });
    }

    /// Follows every channel, until none gives a shorter way to anywhere.
    pub(crate) const fn run(&mut self) {
        self.has_changed = true;
        while self.has_changed {
            self.has_changed = false;
            self.follow_notices();
            each_site!(self, |site| {
                match site {
                    Site::Chat(agent) => self.follow_speaker(agent),
                    Site::Step(flow, position) => self.follow_step(flow, position),
                }
            });
        }
    }

    /// Text in `from` can get to `to`.
    pub(super) const fn link(&mut self, from: Node, to: Node) {
        let source = self.numbering.number(from);
        if self.distances[source] == 0 {
            return;
        }
        let target = self.numbering.number(to);
        let distance = self.distances[source] + to.name(self.graph).is_some() as usize;
        if self.distances[target] == 0 || distance < self.distances[target] {
            (self.distances[target], self.previous[target]) = (distance, source + 1);
            self.has_changed = true;
        }
    }

    pub(crate) const fn reaches(&self, node: Node) -> bool {
        self.distance(node) != 0
    }

    /// Every node that the text reaches.
    pub(crate) fn reached(&self) -> impl Iterator<Item = Node> {
        let numbers = (0..self.distances.len()).filter(|number| self.distances[*number] != 0);
        numbers.map(|number| self.numbering.node(number))
    }

    const fn distance(&self, node: Node) -> usize {
        self.distances[self.numbering.number(node)]
    }

    pub(super) const fn previous(&self, node: Node) -> Option<Node> {
        match self.previous[self.numbering.number(node)].checked_sub(1) {
            Some(number) => Some(self.numbering.node(number)),
            None => None,
        }
    }

    /// The seed at the start of the shortest way to `node`.
    pub(crate) const fn origin(&self, mut node: Node) -> Node {
        while let Some(previous) = self.previous(node) {
            node = previous;
        }
        node
    }

    /// The nearest node through which the text can steer a call of this tool of the site: whoever
    /// decides on the call, or what the tool is given.
    pub(crate) const fn steering(&self, site: Site, tool: usize) -> Option<Node> {
        let (decider, input) = match (site, site.callee(self.graph)) {
            (Site::Step(flow, position), Callee::Tool(_)) => {
                (Node::Flow(flow, Part::Caller), Node::Flow(flow, Part::StepInput(position)))
            }
            _ => (site.work(), Node::ToolInput(site, tool)),
        };
        match (self.distance(decider), self.distance(input)) {
            (0, 0) => None,
            (first, second) if second == 0 || first != 0 && first <= second => Some(decider),
            _ => Some(input),
        }
    }

    /// The unguarded sensitive tool with the shortest way to it, if the text reaches any.
    pub(crate) const fn breach(&self) -> Option<Breach<'a>> {
        let mut nearest: Option<Breach<'a>> = None;
        each_site!(self, |site| {
            each!(index, tool in site.tools(self.graph) => {
                if tool.is_unguarded()
                    && let Some(through) = self.steering(site, index)
                    && !matches!(&nearest, Some(it) if self.distance(it.through) <= self.distance(through))
                {
                    nearest = Some(Breach { site, tool, through });
                }
            });
        });
        nearest
    }
}

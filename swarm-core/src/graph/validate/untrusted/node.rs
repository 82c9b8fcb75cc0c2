//! The places where text can be, and their numbering.

use serde::{Deserialize, Serialize};

use crate::graph::validate::read::{agent_name, flow, list, member, text};
use crate::graph::{Callee, Graph, Tool};

/// A place where text can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    /// The chat's messages, with their calls, results and notes, and any summary of them.
    History,
    Context,
    /// What `record_changes` keeps of the context in the history, where only functions can read it.
    Changes,
    /// What the application's notices say.
    Notices,
    /// The model of this agent, when it speaks in the chat.
    Speaker(usize),
    /// All that reaches one of an agent's tools, by its position.
    ToolInput(Site, usize),
    /// That, and whatever the tool fetches itself.
    ToolWork(Site, usize),
    Flow(usize, Part),
}

/// Where an agent or a tool is at work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Site {
    Chat(usize),
    /// A flow, and a position in it.
    Step(usize, usize),
}

/// A place in a flow. All uses of one flow share these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    /// The task and the inputs that the application gives it.
    Given,
    /// The model that starts it, or starts a flow around it.
    Caller,
    /// What every agent step is shown: the task, and past rounds.
    Brief,
    /// The earlier outputs of the flows around it.
    Earlier,
    Inputs,
    Result,
    /// What could be said about its failure.
    Failure,
    /// All that reaches the step at this position.
    StepInput(usize),
    /// That, and whatever the step's tools fetch.
    StepWork(usize),
    StepOutput(usize),
    StepFailure(usize),
}

impl Part {
    /// The position of the step that it belongs to.
    pub(crate) const fn step(self) -> Option<usize> {
        match self {
            Self::StepInput(step)
            | Self::StepWork(step)
            | Self::StepOutput(step)
            | Self::StepFailure(step) => Some(step),
            _ => None,
        }
    }
}

const SHARED: [Node; 4] = [Node::History, Node::Context, Node::Notices, Node::Changes];
const FLOW_PARTS: [Part; 7] = [
    Part::Given,
    Part::Caller,
    Part::Brief,
    Part::Earlier,
    Part::Inputs,
    Part::Result,
    Part::Failure,
];
/// How many nodes a site has, beside the two for each tool of its agent.
const SITE_NODES: usize = 4;

impl Site {
    /// The node of its model, or of its tool or flow.
    pub(crate) const fn work(self) -> Node {
        match self {
            Self::Chat(agent) => Node::Speaker(agent),
            Self::Step(flow, position) => Node::Flow(flow, Part::StepWork(position)),
        }
    }

    pub(crate) const fn callee(self, graph: &Graph) -> Callee {
        match self {
            Self::Chat(agent) => Callee::Agent(agent),
            Self::Step(index, position) => list(&flow(graph, index).steps)[position].callee,
        }
    }

    /// The tools of its agent, or the tool that it is.
    pub(super) const fn tools(self, graph: &Graph) -> &[Tool] {
        match self.callee(graph) {
            Callee::Agent(agent) => list(&member(graph, agent).agent.tools),
            Callee::Tool(index) => std::slice::from_ref(&list(&graph.step_tools)[index]),
            Callee::Flow(_) | Callee::User => &[],
        }
    }

    /// The node that holds the result of one of [`Self::tools`].
    pub(crate) const fn tool_work(self, graph: &Graph, tool: usize) -> Node {
        match self.callee(graph) {
            Callee::Agent(_) => Node::ToolWork(self, tool),
            _ => self.work(),
        }
    }
}

impl Node {
    /// What a path calls it. A node that would only clutter a path has no name.
    pub(crate) const fn name(self, graph: &Graph) -> Option<&str> {
        Some(match self {
            Self::Context | Self::Changes => "ctx",
            Self::Notices => "notices",
            Self::Speaker(agent) => agent_name(graph, agent),
            Self::ToolWork(site, tool) => text(&site.tools(graph)[tool].name),
            Self::Flow(index, Part::Given | Part::Result) => text(&flow(graph, index).name),
            Self::Flow(index, Part::StepWork(position)) => {
                match Site::Step(index, position).callee(graph) {
                    Callee::Flow(_) => return None,
                    callee => graph.step_name(callee),
                }
            }
            _ => return None,
        })
    }
}

/// Gives each node of a graph a number: first the shared ones, then the parts of the flows, and
/// then an equal run for each agent and each step.
pub(super) struct Numbering<'a> {
    agents: usize,
    /// For each flow, how many steps the flows before it have.
    steps_before: &'a [usize],
    per_site: usize,
}

impl<'a> Numbering<'a> {
    /// `steps_before` has a slot for each flow.
    pub(super) const fn new(graph: &Graph, steps_before: &'a mut [usize]) -> Self {
        let mut steps = 0;
        each!(index, flow in list(&graph.flows) => {
            steps_before[index] = steps;
            steps += list(&flow.steps).len();
        });
        Self { agents: list(&graph.members).len(), steps_before, per_site: per_site(graph) }
    }

    pub(super) const fn count(graph: &Graph) -> usize {
        let (flows, mut sites) = (list(&graph.flows), list(&graph.members).len());
        each!(_, flow in flows => { sites += list(&flow.steps).len() });
        SHARED.len() + FLOW_PARTS.len() * flows.len() + sites * per_site(graph)
    }

    pub(super) const fn number(&self, node: Node) -> usize {
        let (site, offset) = match node {
            Node::History => return 0,
            Node::Context => return 1,
            Node::Notices => return 2,
            Node::Changes => return 3,
            Node::Speaker(agent) => (Site::Chat(agent), 0),
            Node::ToolInput(site, tool) => (site, SITE_NODES + 2 * tool),
            Node::ToolWork(site, tool) => (site, SITE_NODES + 2 * tool + 1),
            Node::Flow(flow, part) => {
                let first = SHARED.len() + FLOW_PARTS.len() * flow;
                match part {
                    Part::Given => return first,
                    Part::Caller => return first + 1,
                    Part::Brief => return first + 2,
                    Part::Earlier => return first + 3,
                    Part::Inputs => return first + 4,
                    Part::Result => return first + 5,
                    Part::Failure => return first + 6,
                    Part::StepWork(step) => (Site::Step(flow, step), 0),
                    Part::StepInput(step) => (Site::Step(flow, step), 1),
                    Part::StepOutput(step) => (Site::Step(flow, step), 2),
                    Part::StepFailure(step) => (Site::Step(flow, step), 3),
                }
            }
        };
        let site = match site {
            Site::Chat(agent) => agent,
            Site::Step(flow, step) => self.agents + self.steps_before[flow] + step,
        };
        self.first_of_sites() + site * self.per_site + offset
    }

    /// The reverse of [`Self::number`].
    pub(super) const fn node(&self, number: usize) -> Node {
        let Some(number) = number.checked_sub(self.first_of_sites()) else {
            return match number.checked_sub(SHARED.len()) {
                Some(it) => Node::Flow(it / FLOW_PARTS.len(), FLOW_PARTS[it % FLOW_PARTS.len()]),
                None => SHARED[number],
            };
        };
        let (index, offset) = (number / self.per_site, number % self.per_site);
        let mut site = Site::Chat(index);
        each!(flow, before in self.steps_before => {
            if let Some(step) = index.checked_sub(self.agents + *before) {
                site = Site::Step(flow, step);
            }
        });
        match (site, offset) {
            (_, SITE_NODES..) if offset % 2 == 0 => {
                Node::ToolInput(site, (offset - SITE_NODES) / 2)
            }
            (_, SITE_NODES..) => Node::ToolWork(site, (offset - SITE_NODES) / 2),
            (Site::Step(flow, step), 1) => Node::Flow(flow, Part::StepInput(step)),
            (Site::Step(flow, step), 2) => Node::Flow(flow, Part::StepOutput(step)),
            (Site::Step(flow, step), 3) => Node::Flow(flow, Part::StepFailure(step)),
            _ => site.work(),
        }
    }

    const fn first_of_sites(&self) -> usize {
        SHARED.len() + FLOW_PARTS.len() * self.steps_before.len()
    }
}

const fn per_site(graph: &Graph) -> usize {
    let mut most_tools = 0;
    each!(_, member in list(&graph.members) => {
        if list(&member.agent.tools).len() > most_tools {
            most_tools = list(&member.agent.tools).len();
        }
    });
    SITE_NODES + 2 * most_tools
}

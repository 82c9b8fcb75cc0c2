//! Draws a graph. `sketch` decides what is shown, and `mermaid` and `dot` write it in their
//! formats.

mod dot;
mod label;
mod mermaid;
mod sketch;
mod untrusted;

use std::collections::HashMap;

use self::label::Label;
use super::Graph;

impl Graph {
    /// The swarm as a Mermaid flowchart: agents with their tools, edges with their conditions,
    /// flows with their stages, and a box around each subswarm.
    pub fn to_mermaid(&self) -> String {
        mermaid::Mermaid(&sketch::sketch(self)).to_string()
    }

    /// The same diagram as [`Graph::to_mermaid`], in Graphviz's DOT language.
    pub fn to_dot(&self) -> String {
        dot::Dot(&sketch::sketch(self)).to_string()
    }
}

/// Ids are made from indices, so only labels hold the user's text.
#[derive(Default)]
struct Picture {
    nodes: Vec<Node>,
    frames: Vec<Frame>,
    edges: Vec<Edge>,
    /// One for each subswarm.
    groups: Vec<Group>,
    /// The group of each node and frame that stands in one, by id.
    group_of: HashMap<String, usize>,
}

impl Picture {
    /// What stands directly in this group, or outside all of them.
    fn contents(&self, group: Option<usize>) -> (Vec<&Node>, Vec<&Frame>, Vec<(usize, &Group)>) {
        let is_here = |id: &String| self.group_of.get(id).copied() == group;
        (
            self.nodes.iter().filter(|node| is_here(&node.id)).collect(),
            self.frames.iter().filter(|frame| is_here(&frame.id)).collect(),
            self.groups.iter().enumerate().filter(|(_, inner)| inner.parent == group).collect(),
        )
    }
}

/// A subswarm, drawn around its agents and flows.
struct Group {
    title: Label,
    parent: Option<usize>,
}

/// A flow, drawn around its steps.
struct Frame {
    id: String,
    title: Label,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

struct Node {
    id: String,
    role: Role,
    label: Label,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Agent,
    /// An agent that untrusted text can reach.
    ExposedAgent,
    /// A tool used as a step.
    Function,
    /// A flow used as a step.
    Flow,
    Person,
    /// The start, the end and other places where nobody speaks.
    Marker,
    /// Where the steps of one parallel stage meet before the next.
    Junction,
}

struct Edge {
    from: String,
    /// A node or a frame.
    to: String,
    route: Route,
    label: Label,
    both_ways: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// A `->` edge, which the model chooses.
    Handoff,
    /// A `=>` edge, which code takes before the agent speaks.
    Redirect,
    /// A tool's `Goto`.
    Jump,
    /// A `then`, or the link to a flow's next stage.
    Next,
    /// A named input, or a link from a step to the flow that it runs.
    Aside,
    /// Back to a flow's first stage.
    Repeat,
}

const INK: &str = "#1f2937";
const GROUP_FILL: &str = "#f8fafc";
const FRAME_BORDER: &str = "#94a3b8";

impl Role {
    /// The fill and the border.
    fn colours(self) -> (&'static str, &'static str) {
        match self {
            Self::Agent => ("#e0ecff", "#3b6fd4"),
            Self::ExposedAgent => ("#ffe4e1", "#c9372c"),
            Self::Function => ("#e3f6e8", "#2f8f52"),
            Self::Flow => ("#f0e8ff", "#8257d6"),
            Self::Person => ("#fff3d6", "#c08a12"),
            Self::Marker => ("#f1f5f9", "#64748b"),
            Self::Junction => ("#64748b", "#64748b"),
        }
    }
}

impl Route {
    fn colour(self) -> &'static str {
        match self {
            Self::Handoff => "#3b6fd4",
            Self::Redirect => "#d4622a",
            Self::Jump => "#2f8f52",
            Self::Next | Self::Aside => "#64748b",
            Self::Repeat => "#8257d6",
        }
    }
}

//! Checks that no stranger's text can reach a sensitive tool that runs without approval.
//!
//! `node` names the places where text can be, `channels` lists the ways between them, and `spread`
//! follows those ways. The engine and the diagrams use the same search.

mod channels;
mod node;
mod spread;

pub(crate) use node::{Node, Part, Site};
pub(crate) use spread::Spread;

use super::read::{agent_name, flow, list, text};
use super::{ConstString, Location, Report};
use crate::graph::{Callee, Graph, Tool};

/// A longer path loses its middle, so that the help still fits into the message.
const PATH_ENDS: usize = 5;

impl Graph {
    /// Whether it has a source of untrusted text, and whether it has a sensitive tool that can run
    /// without approval.
    pub(crate) const fn marks(&self) -> (bool, bool) {
        let (mut source, mut sink) = (self.untrusted_notices, false);
        each!(_, flow in list(&self.flows) => { source |= flow.untrusted });
        each!(_, tool in list(&self.step_tools) => {
            (source, sink) = (source | tool.untrusted, sink | tool.is_unguarded());
        });
        each!(_, member in list(&self.members) => {
            each!(_, tool in list(&member.agent.tools) => {
                (source, sink) = (source | tool.untrusted, sink | tool.is_unguarded());
            });
        });
        (source, sink)
    }
}

impl Tool {
    /// Whether it is sensitive, and some call of it may run without approval.
    const fn is_unguarded(&self) -> bool {
        self.sensitive && !self.approval_always
    }

    /// The start of the help for a tool that untrusted text can reach, with `{}` for its name.
    pub(crate) const fn approval_advice(&self) -> &'static str {
        match (self.external, self.approval) {
            (true, _) => "remove `sensitive` from `{}` if a person vets each external call, or ",
            (_, true) => "give `{}` an `approval` with no condition, or ",
            _ => "give `{}` an `approval`, or ",
        }
    }
}

/// How much scratch memory [`check`] needs. That is none unless both [`Graph::marks`] hold.
pub(super) const fn scratch_len(graph: &Graph) -> usize {
    if let (true, true) = graph.marks() { Spread::scratch_len(graph) } else { 0 }
}

/// Reports only the shortest path, since one misplaced tool often opens many.
pub(super) const fn check(graph: &Graph, scratch: &mut [usize], report: &mut Report) {
    if scratch.is_empty() {
        return;
    }
    let mut spread = Spread::new(graph, &[], scratch);
    spread.seed_sources();
    spread.run();
    let Some(breach) = spread.breach() else { return };
    let (origin, tool) = (spread.origin(breach.through), text(&breach.tool.name));
    let carrier = shared_carrier(&spread, breach.through);
    let source = match origin.name(graph) {
        Some(name) => name,
        None => "",
    };
    let mut message = ConstString::new("text from `{}` can reach `{}`\n", &[source, tool]);
    write_path(&spread, breach.through, &mut message);
    message.write("{}\nhelp: ", &[tool]);
    message.write(breach.tool.approval_advice(), &[tool]);
    message.write(
        match origin {
            _ if matches!(carrier, Some(Node::Context | Node::Changes)) => {
                "keep the text out of the context, or take only a closed part of that"
            }
            Node::Notices => "keep a stranger's text out of notices",
            Node::Flow(_, Part::Given) if carrier.is_some() => {
                "call it as a step that takes only closed types, since every agent step reads the \
                 task of `{}`"
            }
            Node::Flow(_, Part::Given) => "let only closed types from `{}` go on to it",
            // Closed parameters are no help to a tool that reads the history.
            _ if matches!(breach.site, Site::Chat(_)) || breach.tool.channels.history => {
                "call `{}` in a flow that returns only closed types"
            }
            _ if matches!(breach.site.callee(graph), Callee::Agent(_)) => {
                "make it a step of its own that takes only closed types, or call `{}` in a flow \
                 that returns only those"
            }
            _ => "have it take only closed types, such as numbers and enums",
        },
        &[source],
    );
    if let Some((caller, flow)) = returning_edge(&spread, breach.through) {
        let help = "; if only the user needs the text, write `{} -> {} for user;`";
        message.write(help, &[caller, flow]);
    }
    let location = match breach.site {
        Site::Chat(agent) => Location::Member(agent),
        Site::Step(flow, position) => Location::Step(flow, position),
    };
    report.push(location, message);
}

/// Writes each name on the way to `node`, with an arrow after it.
const fn write_path(spread: &Spread<'_>, mut node: Node, path: &mut ConstString) {
    // The names are found last to first. Only those at the two ends are kept.
    let (mut last, mut first, mut count) = ([""; PATH_ENDS], [""; PATH_ENDS], 0);
    loop {
        if let Some(name) = node.name(spread.graph) {
            match count < PATH_ENDS {
                true => last[count] = name,
                false => first[count % PATH_ENDS] = name,
            }
            count += 1;
        }
        let Some(previous) = spread.previous(node) else { break };
        node = previous;
    }
    let mut written = 0;
    while written < count {
        let position = count - 1 - written;
        if position < PATH_ENDS {
            path.write("{} -> ", &[last[position]]);
        } else if written < PATH_ENDS {
            path.write("{} -> ", &[first[position % PATH_ENDS]]);
        } else if written == PATH_ENDS {
            path.write("… -> ", &[]);
        }
        written += 1;
    }
}

/// The context, or else the task of a flow, if the text comes to `node` through one. No closed
/// output stops it there.
const fn shared_carrier(spread: &Spread<'_>, mut node: Node) -> Option<Node> {
    let last = node;
    while let Some(previous) = spread.previous(node) {
        match (previous, node, last) {
            (Node::Context | Node::Changes, ..) => return Some(previous),
            (
                Node::Flow(_, Part::Given),
                Node::Flow(_, Part::Brief),
                Node::Flow(_, Part::StepWork(_)),
            ) => {
                return Some(node);
            }
            _ => node = previous,
        }
    }
    None
}

/// The caller and the flow of a nested chat whose result lies on the way to `node`.
const fn returning_edge<'g>(spread: &Spread<'g>, mut node: Node) -> Option<(&'g str, &'g str)> {
    while let Some(previous) = spread.previous(node) {
        if let (Node::Flow(index, Part::Result), Node::Speaker(agent)) = (previous, node) {
            return Some((agent_name(spread.graph, agent), text(&flow(spread.graph, index).name)));
        }
        node = previous;
    }
    None
}

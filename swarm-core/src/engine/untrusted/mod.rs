//! Which parts of one conversation may hold a stranger's text.
//!
//! The validator has shown that no source of this swarm can reach a sensitive tool. The marks say
//! which sources this conversation has really read, and they outlast the version that read them.

mod withhold;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use withhold::WITHHELD;

use super::command::Recipient;
use super::{Engine, Program, Segment, State, StepPath, ToolId};
use crate::graph::validate::untrusted::{Node, Part, Site, Spread};
use crate::graph::{Graph, Tool};
use crate::history::{CallKind, CallStatus, Message};

/// A place that the untrusted text which has come in so far can get to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mark {
    holder: Holder,
    /// The tool or flow that brought the text in, for errors.
    source: String,
}

/// A [`Node`] that holds text between requests, named so that another version can find it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Holder {
    History,
    Context,
    Changes,
    Flow(String, Part),
}

impl Holder {
    fn outlasts_turn(&self) -> bool {
        !matches!(self, Self::Flow(..))
    }

    fn of(graph: &Graph, node: Node) -> Option<Self> {
        match node {
            Node::History => Some(Self::History),
            Node::Context => Some(Self::Context),
            Node::Changes => Some(Self::Changes),
            Node::Flow(flow, part) => Some(Self::Flow(graph.flows[flow].name.to_string(), part)),
            _ => None,
        }
    }

    fn node(&self, program: &Program) -> Option<Node> {
        match self {
            Self::History => Some(Node::History),
            Self::Context => Some(Node::Context),
            Self::Changes => Some(Node::Changes),
            Self::Flow(name, part) => {
                let flow = program.flow_named(name)?;
                let steps = program.graph.flows[flow].steps.len();
                part.step().is_none_or(|step| step < steps).then_some(Node::Flow(flow, *part))
            }
        }
    }
}

/// Where a conversation's untrusted text can get to in one program.
struct Exposure<'a> {
    spread: Spread<'a>,
    /// Each with the name of its source.
    seeds: Vec<(Node, &'a str)>,
}

impl Exposure<'_> {
    fn source(&self, node: Node, graph: &Graph) -> String {
        let origin = self.spread.origin(node);
        let seed = self.seeds.iter().find(|(seed, _)| *seed == origin);
        seed.map(|(_, source)| *source).or(origin.name(graph)).unwrap_or_default().to_owned()
    }

    fn marks(&self, graph: &Graph) -> Vec<Mark> {
        let mark = |node| {
            Some(Mark { holder: Holder::of(graph, node)?, source: self.source(node, graph) })
        };
        self.spread.reached().filter_map(mark).collect()
    }
}

/// What a search starts from, beside the conversation's marks.
#[derive(Default)]
struct Assumptions<'a> {
    /// This node has got text from this source.
    seed: Option<(Node, &'a str)>,
    /// Every source of the swarm has been read.
    all_sources: bool,
}

impl State {
    /// Whether the conversation has taken in untrusted text that its history or its context may
    /// still hold. Text that only a finished flow has read does not count.
    pub fn holds_untrusted_text(&self) -> bool {
        self.head.untrusted.iter().any(|mark| mark.holder.outlasts_turn())
    }

    fn search<T>(
        &self,
        program: &Program,
        assumptions: Assumptions<'_>,
        read: impl FnOnce(&Exposure<'_>) -> T,
    ) -> T {
        let (graph, head) = (&program.graph, &self.head);
        // An earlier version may have let agents speak that this one does not.
        let active = head.active.iter().chain(&head.senders).map(|active| &active.agent);
        let active = active.chain(self.deferred().map(|notice| &notice.author));
        let active = active.chain(head.queued.iter().filter_map(|it| match &it.recipient {
            Recipient::Agent { agent, .. } => Some(&agent.agent),
            _ => None,
        }));
        let active = active.filter_map(|name| program.agent_named(name));
        let mut scratch = vec![0; Spread::scratch_len(graph)];
        let mut spread = Spread::new(graph, &Vec::from_iter(active), &mut scratch);
        let marked = head.untrusted.iter();
        let marked = marked.filter_map(|mark| Some((mark.holder.node(program)?, &*mark.source)));
        let seeds: Vec<_> = marked.chain(assumptions.seed).collect();
        seeds.iter().for_each(|(node, _)| spread.seed(*node));
        if assumptions.all_sources {
            spread.seed_sources();
        }
        spread.run();
        read(&Exposure { spread, seeds })
    }

    /// Marks all that the text which is already here can reach, and that from `seed` too.
    fn mark(&mut self, program: &Program, seed: Option<(Node, &str)>) {
        if seed.is_some() || !self.head.untrusted.is_empty() {
            let assumptions = Assumptions { seed, ..Assumptions::default() };
            self.head.untrusted = self.search(program, assumptions, |it| it.marks(&program.graph));
        }
    }

    /// Refuses a conversation in which untrusted text could steer a sensitive tool. Even with no
    /// marks that can be so, if its active agent is one that this version uses only as a step.
    fn check_untrusted(&self, program: &Program) -> Result<(), String> {
        let (has_source, has_sink) = program.graph.marks();
        if !has_sink || !has_source && self.head.untrusted.is_empty() {
            return Ok(());
        }
        self.search(program, Assumptions { all_sources: true, seed: None }, |exposure| {
            let Some(breach) = exposure.spread.breach() else { return Ok(()) };
            let (source, tool) =
                (exposure.source(breach.through, &program.graph), &breach.tool.name);
            let advice = breach.tool.approval_advice().replace("{}", tool);
            Err(format!(
                "in this conversation, text from `{source}` could reach `{tool}`; \
                 {advice}start a new conversation"
            ))
        })
    }

    /// Brings the marks up to date for a conversation that has been loaded or edited.
    pub(super) fn fit_untrusted(&mut self, program: &Program) -> Result<(), String> {
        if !self.head.untrusted.is_empty() {
            let queued = self.head.queued.iter().filter_map(|it| it.recipient.flow());
            let running = self.head.steps().filter_map(|step| Some(&*step.flow()?.name));
            let open: Vec<_> =
                queued.chain(running).filter_map(|name| program.flow_named(name)).collect();
            self.head.untrusted.retain(|mark| match mark.holder.node(program) {
                Some(Node::Flow(flow, _)) => open.contains(&flow),
                node => node.is_some(),
            });
        }
        let messages = self.history.messages().iter().map(Arc::as_ref).chain(self.open_reply());
        let source = program.untrusted_result_in(messages);
        self.mark(program, source.map(|name| (Node::History, name)));
        self.check_untrusted(program)
    }
}

impl Program {
    /// An untrusted tool whose result these messages hold. The version that ran it may not have
    /// marked it yet.
    fn untrusted_result_in<'m>(&self, messages: impl Iterator<Item = &'m Message>) -> Option<&str> {
        let untrusted: Vec<_> = self.graph.tools().filter(|tool| tool.untrusted).collect();
        if untrusted.is_empty() {
            return None;
        }
        let mut calls = messages.flat_map(|it| it.calls.iter().map(move |call| (&it.author, call)));
        calls.find_map(|(author, call)| {
            let is_called = |tool: &&Tool| {
                tool.name == call.name || tool.aliases.iter().any(|alias| *alias == call.name)
            };
            // Two agents may each have a tool of one name, so the caller's own comes first.
            let own = self.agent_named(author).map(|it| &self.graph.members[it].agent.tools[..]);
            let tool =
                own.into_iter().flatten().chain(untrusted.iter().copied()).find(is_called)?;
            let has_text = match call.status {
                CallStatus::Ok => tool.channels.output,
                CallStatus::Failed => tool.channels.error,
                CallStatus::Rejected => tool.external,
                _ => false,
            };
            let has_result =
                call.kind == CallKind::Tool && !(call.result.is_empty() && call.files.is_empty());
            (tool.untrusted && has_text && has_result).then_some(&*tool.name)
        })
    }

    fn site_at(&self, path: &StepPath) -> Option<Site> {
        match path.segments() {
            [.., flow, Segment { index: Some(step), .. }] => {
                Some(Site::Step(self.flow_named(&flow.name)?, *step))
            }
            _ => self.agent_named(path.name()).map(Site::Chat),
        }
    }
}

impl ToolId {
    /// Its position among the tools of its site.
    fn position(self) -> usize {
        if let Self::OfAgent { index, .. } = self { index } else { 0 }
    }
}

impl Engine<'_> {
    /// Notes that this tool is about to give a result or to change the context.
    pub(super) fn mark_tool(&mut self, path: &StepPath, id: ToolId) {
        let (program, tool) = (self.program, self.program.tool(id).0);
        if tool.untrusted
            && let Some(site) = program.site_at(path)
        {
            let node = site.tool_work(&program.graph, id.position());
            self.state.mark(program, Some((node, &tool.name)));
        }
    }

    /// Notes which parts of a flow that starts can get the text which is already here, or the text
    /// which the application gives it if it is run directly.
    pub(super) fn mark_flow(&mut self, name: &str, is_direct: bool) {
        let mut flows = self.program.graph.flows.iter();
        match flows.any(|flow| is_direct && flow.untrusted && flow.name == name) {
            true => self.mark_task(name),
            false => self.state.mark(self.program, None),
        }
    }

    /// Notes that this flow is given a stranger's text, whether or not this version expects that.
    pub(super) fn mark_task(&mut self, name: &str) {
        let given = self.program.flow_named(name).map(|flow| Node::Flow(flow, Part::Given));
        self.state.mark(self.program, given.map(|node| (node, name)));
    }

    pub(super) fn mark_notice(&mut self) {
        if self.program.graph.untrusted_notices {
            self.state.mark(self.program, Some((Node::Notices, "notices")));
        }
    }

    /// Whether the untrusted text that has come in could have steered a call of this tool.
    pub(super) fn could_be_steered(&self, path: &StepPath, tool: &str) -> bool {
        let program = self.program;
        !self.state.head.untrusted.is_empty()
            && self.state.search(program, Assumptions::default(), |exposure| {
                let call = program.site_at(path).zip(program.tool_at(path, tool));
                call.is_none_or(|(site, id)| {
                    exposure.spread.steering(site, id.position()).is_some()
                })
            })
    }
}

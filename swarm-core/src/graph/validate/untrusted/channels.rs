//! Every way in which text gets from one place to another.
//! `docs/reference/untrusted-text.md` lists them too.
//!
//! Some ways are missing here because the engine closes them: a failure, and the task and result of
//! a flow that is run directly, are withheld wherever they would carry text further than these do.
//! Conditions, a `match` and the manager choose among declared routes, which is a closed value.

use super::Spread;
use super::node::{Node, Part, Site};
use crate::graph::validate::read::{flow, list, member, step_tool};
use crate::graph::{Callee, Channels, Parameter, ResultSteps, Target, Tool, When};

impl Spread<'_> {
    pub(super) const fn follow_notices(&mut self) {
        self.link(Node::Notices, Node::History);
    }

    /// An agent in the chat. The history outlasts the turn, so the order of speakers is no matter.
    /// It also holds the calls that payloads and jumps come from.
    pub(super) const fn follow_speaker(&mut self, agent: usize) {
        let model = Node::Speaker(agent);
        self.link(Node::History, model);
        self.follow_agent(Site::Chat(agent), agent);
        each!(_, handoff in list(&member(self.graph, agent).handoffs) => {
            if let Some(When { template: Some(_), .. }) = handoff.when {
                self.link(Node::Context, model);
            }
            // Even `with nothing`, a nested chat gets a note from a model that has read the history.
            if let Target::Flow(flow, _) = handoff.to {
                self.link(model, Node::Flow(flow, Part::Caller));
                self.link(model, Node::Flow(flow, Part::Brief));
                self.link(model, Node::Flow(flow, Part::Inputs));
                if !handoff.for_user {
                    self.link(Node::Flow(flow, Part::Result), model);
                }
            }
        });
        self.link(model, Node::History);
    }

    /// An agent's instructions and tools, in the chat or as a step.
    const fn follow_agent(&mut self, site: Site, agent: usize) {
        let (agent, model) = (&member(self.graph, agent).agent, site.work());
        self.follow_reads(agent.channels, model);
        each!(index, tool in list(&agent.tools) => {
            let (input, work) = (Node::ToolInput(site, index), Node::ToolWork(site, index));
            if takes_text(list(&tool.parameters)) {
                self.link(model, input);
            }
            self.follow_tool(tool, input, work);
            if tool.channels.output || tool.channels.error {
                self.link(work, model);
            }
            if tool.writes && tool.channels.context && matches!(site, Site::Chat(_)) {
                self.link(work, Node::Changes);
            }
        });
    }

    const fn follow_tool(&mut self, tool: &Tool, input: Node, work: Node) {
        self.follow_reads(tool.channels, input);
        self.link(input, work);
        if tool.writes && tool.channels.context {
            self.link(work, Node::Context);
        }
    }

    /// A function reads the chat's history even inside a flow.
    const fn follow_reads(&mut self, channels: Channels, reader: Node) {
        if channels.history {
            self.link(Node::History, reader);
            self.link(Node::Changes, reader);
        }
        if channels.context {
            self.link(Node::Context, reader);
        }
    }

    pub(super) const fn follow_step(&mut self, index: usize, position: usize) {
        let (graph, site) = (self.graph, Site::Step(index, position));
        let (flow, callee, work) = (flow(graph, index), site.callee(graph), site.work());
        let input = Node::Flow(index, Part::StepInput(position));
        let output = Node::Flow(index, Part::StepOutput(flow.alternatives(position).start));
        let failure = Node::Flow(index, Part::StepFailure(position));
        let brief = Node::Flow(index, Part::Brief);

        self.link(Node::Flow(index, Part::Given), brief);
        self.link(Node::Flow(index, Part::Given), Node::Flow(index, Part::Inputs));
        self.follow_inputs(index, position, output);
        let gives_text = match callee {
            Callee::Agent(agent) => {
                self.link(input, work);
                self.link(brief, work);
                if graph.parameters(callee).is_empty() {
                    self.follow_earlier(index, position, work);
                }
                self.follow_agent(site, agent);
                member(graph, agent).agent.channels.output
            }
            Callee::Tool(tool) => {
                self.follow_tool(step_tool(graph, tool), input, work);
                step_tool(graph, tool).channels.output
            }
            Callee::Flow(inner) => {
                self.link(input, Node::Flow(inner, Part::Inputs));
                self.link(brief, Node::Flow(inner, Part::Brief));
                self.link(Node::Flow(index, Part::Caller), Node::Flow(inner, Part::Caller));
                self.follow_earlier(index, position, Node::Flow(inner, Part::Earlier));
                self.link(Node::Flow(inner, Part::Result), work);
                self.link(Node::Flow(inner, Part::Failure), failure);
                true
            }
            // Only the person sees the prompt, and the answer is a message of the user's own.
            Callee::User => false,
        };
        if gives_text {
            self.link(work, output);
        }
        if flow.repeat.is_some() {
            self.link(output, brief);
        }
        let is_result = match flow.result_steps() {
            ResultSteps::One(step) => step == position,
            ResultSteps::Tuple(steps) => steps.start <= position && position < steps.end,
        };
        if is_result {
            self.link(output, Node::Flow(index, Part::Result));
        }
        self.link(work, failure);
        self.link(failure, Node::Flow(index, Part::Failure));
    }

    /// The outputs, or the flow's own inputs, that fill a step's parameters.
    const fn follow_inputs(&mut self, index: usize, position: usize, output: Node) {
        let step = &list(&flow(self.graph, index).steps)[position];
        let (input, sources) = (Node::Flow(index, Part::StepInput(position)), list(&step.inputs));
        each!(place, parameter in self.graph.parameters(step.callee) => {
            let source = match step.stage {
                0 => Node::Flow(index, Part::Inputs),
                _ if place < sources.len() => Node::Flow(index, Part::StepOutput(sources[place])),
                _ => break,
            };
            if !parameter.closed || matches!(step.callee, Callee::Flow(_)) {
                self.link(source, input);
            }
            // A value that does not fit its parameter is quoted in the error.
            self.link(source, Node::Flow(index, Part::StepFailure(position)));
        });
        // A list can spell a text item by item, even if each item is closed.
        if step.each
            && let [items, ..] = sources
        {
            self.link(Node::Flow(index, Part::StepOutput(*items)), input);
            self.link(Node::Flow(index, Part::StepOutput(*items)), output);
        }
    }

    /// The outputs of all earlier stages, in this flow and in those around it.
    const fn follow_earlier(&mut self, index: usize, position: usize, reader: Node) {
        let steps = list(&flow(self.graph, index).steps);
        self.link(Node::Flow(index, Part::Earlier), reader);
        each!(earlier, step in steps => {
            if step.stage >= steps[position].stage {
                break;
            }
            self.link(Node::Flow(index, Part::StepOutput(earlier)), reader);
        });
    }
}

const fn takes_text(parameters: &[Parameter]) -> bool {
    each!(_, parameter in parameters => {
        if !parameter.closed {
            return true;
        }
    });
    false
}

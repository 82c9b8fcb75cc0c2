//! All that happened, in order.
//!
//! The order comes from the structure, since many things can share a millisecond and the clocks of
//! two workers can disagree.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;
use serde_json::Value;
use swarm_core::graph::{Branch, Callee, Flow};
use swarm_core::history::{Call, CallKind, Role, Transfer};
use swarm_core::{File, Graph, History, Message, PendingCall, Segment, State, Usage};

use crate::context::Change;
use crate::item::{At, Attachment, Decision, Item};
use crate::jobs::{Job, Step, jobs};
use crate::map::Place;

#[derive(Default, Serialize)]
pub struct Cost {
    #[serde(flatten)]
    usage: Usage,
    model_millis: u128,
    tool_millis: u128,
}

pub struct Timeline {
    pub items: Vec<Item>,
    pub costs: BTreeMap<String, Cost>,
}

impl Timeline {
    pub fn new(graph: &Graph, state: &State) -> Self {
        let (history, open_steps) = (state.history(), state.open_steps());
        let open_inputs = state.open_inputs(graph);
        let costs = state.usage_by_agent().iter();
        let mut builder = Builder {
            graph,
            pending: state.pending(),
            jobs: jobs(state, &open_steps, &open_inputs),
            costs: costs
                .map(|(who, &usage)| (who.clone(), Cost { usage, ..Cost::default() }))
                .collect(),
        };
        let mut items = Vec::new();
        let mut transfers = history.transfers().iter().peekable();
        let mut rewinds = rewinds(history).into_iter().peekable();
        let messages = history
            .messages()
            .iter()
            .map(|message| &**message)
            .chain(state.open_reply())
            .chain(state.deferred())
            .chain(state.queued_messages());
        for (position, message) in messages.enumerate() {
            while let Some(next) = transfers.next_if(|next| next.position <= position) {
                items.push(transfer(next));
            }
            while let Some((_, item)) = rewinds.next_if(|next| next.0 <= position) {
                items.push(item);
            }
            // Those at this position that have a caller go between the message's calls.
            let comes_first = |job: &mut Job<'_>| {
                job.position < position || job.position == position && job.caller.is_none()
            };
            while let Some(job) = builder.jobs.pop_front_if(comes_first) {
                items.push(builder.job(&job));
            }
            // The notice that holds a deferred call has the name of that call's agent.
            let is_agents = message.role == Role::Agent || !message.calls.is_empty();
            let place = is_agents.then(|| Place::Agent(message.author.clone()));
            builder.message(message, place, Some(position), &mut items);
        }
        items.extend(transfers.map(transfer));
        items.extend(rewinds.map(|(_, item)| item));
        while let Some(job) = builder.jobs.pop_front() {
            items.push(builder.job(&job));
        }
        Self { items, costs: builder.costs }
    }
}

/// Each rewind with its position, which a later one that went further back has moved.
fn rewinds(history: &History) -> Vec<(usize, Item)> {
    let (mut items, mut position) = (Vec::new(), usize::MAX);
    for rewind in history.rewinds().iter().rev() {
        position = position.min(rewind.position);
        let words =
            rewind.messages.iter().filter(|it| it.role != Role::Notice && !it.text.is_empty());
        let said = words.map(|message| (message.author.clone(), message.text.clone())).collect();
        let at = At { who: "rewind".into(), place: None, start: None, end: Some(rewind.time) };
        items.push((position, Item::Rewind { at, said }));
    }
    items.reverse();
    items
}

fn transfer(Transfer { from, to, cause, note, time, .. }: &Transfer) -> Item {
    let edge = (Place::Agent(from.clone()), Place::Agent(to.clone()));
    let at = At { who: to.clone(), place: Some(edge.1.clone()), start: None, end: Some(*time) };
    Item::Transfer { at, from: from.clone(), cause: *cause, note: note.clone(), edge }
}

struct Builder<'s> {
    graph: &'s Graph,
    pending: Vec<PendingCall>,
    jobs: VecDeque<Job<'s>>,
    costs: BTreeMap<String, Cost>,
}

impl<'s> Builder<'s> {
    /// `position` is the message's place in the history, if it is not a step's.
    fn message(
        &mut self,
        message: &Message,
        place: Option<Place>,
        position: Option<usize>,
        items: &mut Vec<Item>,
    ) {
        let who = message.author.clone();
        let is_answer = place.as_ref().and_then(|it| self.callee(it)) == Some(Callee::User);
        let at = At { who, place, start: message.asked, end: Some(message.time) };
        if message.asked.is_some() {
            self.cost(&at).model_millis += at.millis();
        }
        // The message of a tool step, or of a deferred call, is only a wrapper for that call.
        if message.asked.is_some() || !message.text.is_empty() || message.calls.is_empty() {
            items.push(Item::Message {
                at: at.clone(),
                role: message.role,
                brief: message.role == Role::User && position.is_none() && !is_answer,
                text: message.text.clone(),
                files: (message.images.iter().map(|image| Attachment::new(&image.clone().into())))
                    .chain(message.files.iter().map(Attachment::new))
                    .collect(),
                tokens: (message.usage.input_tokens, message.usage.output_tokens),
            });
        }
        let graph = self.graph;
        let overlaps = |call: &Call| {
            let agent = graph.agent_named(&message.author);
            let mut tools = agent.into_iter().flat_map(|it| graph.members[it].agent.tools.iter());
            call.started.is_some() && tools.any(|tool| tool.name == call.name && tool.concurrent)
        };
        for together in message.calls.chunk_by(|a, b| overlaps(a) && overlaps(b)) {
            let mut calls = Vec::new();
            for call in together {
                let at = at.during(call.started, call.finished);
                match self.take_job_of(call) {
                    Some(job) => items.push(self.job(&job)),
                    None if call.started.is_some() => self.cost(&at).tool_millis += at.millis(),
                    None => {}
                }
                calls.push(self.call(call, at));
            }
            items.extend(side_by_side(calls));
        }
    }

    /// Flows that overlap can finish in any order, so the call's own need not be the next.
    fn take_job_of(&mut self, call: &Call) -> Option<Job<'s>> {
        if call.kind != CallKind::Flow {
            return None;
        }
        let position = self.jobs.iter().position(|job| job.call_id == Some(&call.id))?;
        self.jobs.remove(position)
    }

    fn call(&self, call: &Call, at: At) -> Item {
        let is_pending = |it: &PendingCall| it.call_id() == call.id;
        let status = match (call.started, call.finished) {
            (_, Some(_)) => serde_json::json!(call.status),
            (Some(_), None) => "unfinished".into(),
            (None, None) if self.pending.iter().any(is_pending) => "awaiting_approval".into(),
            (None, None) => "waiting".into(),
        };
        Item::Call {
            at,
            id: call.id.clone(),
            name: call.name.clone(),
            arguments: call.malformed_arguments.as_ref().unwrap_or(&call.arguments).clone(),
            result: call.result.clone(),
            files: call.files.iter().map(Attachment::new).collect(),
            status,
            decisions: call.decisions.iter().map(Decision::new).collect(),
            changes: call.changes.iter().map(Change::new).collect(),
        }
    }

    fn job(&mut self, job: &Job<'_>) -> Item {
        let place = Place::Flow(job.name.to_owned());
        let edge = job.caller.map(|caller| (Place::Agent(caller.to_owned()), place.clone()));
        self.step(&job.root, job.name, format!("flow {}", job.name), place, edge)
    }

    fn step(
        &mut self,
        step: &Step<'_>,
        name: &str,
        title: String,
        place: Place,
        edge: Option<(Place, Place)>,
    ) -> Item {
        let (start, end) = (step.started, step.finished);
        let at = At { who: name.into(), place: Some(place.clone()), start, end };
        let mut items = Vec::new();
        let mut files = Vec::new();
        let values = self.inputs(step, &place, &mut files);
        if !values.is_empty() {
            items.push(Item::Inputs { at: at.during(None, start), values, files });
        }
        for message in &step.messages {
            self.message(message, Some(place.clone()), None, &mut items);
        }
        items.extend(self.children(step, name, &place));
        items.extend(output(step, &place, at.during(None, end)));
        let status =
            step.output.map_or("unfinished", |it| if it.is_ok() { "ok" } else { "failed" });
        Item::Step { at, title, path: step.path.clone(), status, edge, items }
    }

    /// The inputs of an agent's step, or the question of a `user` step. A tool's are its call's
    /// arguments, and those of a flow or an `each` are shown by the steps inside it.
    fn inputs(
        &self,
        step: &Step<'_>,
        place: &Place,
        files: &mut Vec<Attachment>,
    ) -> Vec<(String, String)> {
        if let Some(question) = step.question {
            return vec![("question".into(), question.into())];
        }
        let Some(Callee::Agent(agent)) = self.callee(place).filter(|_| step.children.is_empty())
        else {
            return Vec::new();
        };
        let names = self.graph.members[agent].agent.parameters.iter().map(|it| it.name.to_string());
        names.zip(step.inputs.iter().map(|value| text(value, files))).collect()
    }

    /// The steps of the flow `name`, or the items of the `each` step at `place`, stage by stage.
    fn children(&mut self, parent: &Step<'_>, name: &str, place: &Place) -> Vec<Item> {
        // An `each` step is the parent of its items, which are steps of the flow around it.
        let flow_name = if let Some(Segment { item: Some(_), .. }) = parent.children.keys().next()
            && let Place::Step(flow, _) = place
        {
            flow
        } else {
            name
        };
        let flow = flow_named(self.graph, flow_name);
        // Steps run side by side in a stage, but a fallback only after the steps before it.
        let turn = |it: &Segment| {
            let declared = flow.zip(it.index).and_then(|(flow, at)| flow.steps.get(..=at));
            let before = declared.unwrap_or_default().iter().rev();
            let failures = before.take_while(|step| step.branch == Branch::Fallback).count();
            (it.round, declared.and_then(<[_]>::last).map(|step| step.stage).or(it.index), failures)
        };
        let mut children: Vec<_> = parent.children.iter().collect();
        children.sort_by_key(|(segment, _)| turn(segment));
        let mut items = Vec::new();
        for together in children.chunk_by(|(a, _), (b, _)| turn(a) == turn(b)) {
            let steps = together.iter().map(|(segment, child)| {
                let own = &segment.name;
                let place = Place::Step(flow_name.into(), segment.index.unwrap_or_default());
                let title = match (segment.item, segment.round) {
                    (Some(item), _) => format!("{own}[{item}]"),
                    (None, Some(round)) => format!("{own}, round {round}"),
                    (None, None) => own.to_string(),
                };
                self.step(child, own, title, place, None)
            });
            items.extend(side_by_side(steps.collect()));
        }
        items
    }

    fn callee(&self, place: &Place) -> Option<Callee> {
        let Place::Step(flow, index) = place else { return None };
        Some(flow_named(self.graph, flow)?.steps.get(*index)?.callee)
    }

    fn cost(&mut self, at: &At) -> &mut Cost {
        self.costs.entry(at.who.clone()).or_default()
    }
}

/// What a step gave or why it failed, unless the timeline has that already.
fn output(step: &Step<'_>, place: &Place, at: At) -> Option<Item> {
    let mut files = Vec::new();
    let (text, failed) = match step.output? {
        Err(reason) => (reason.clone(), true),
        // A flow's result is the output of its last steps.
        Ok(_) if matches!(place, Place::Flow(_)) => return None,
        Ok(value) if step.messages.last().is_some_and(|last| *value == last.text) => return None,
        Ok(value) => (text(value, &mut files), false),
    };
    Some(Item::Output { at, text, files, failed })
}

/// The value as text, with a label in place of each file. Those are added to `files`.
fn text(value: &Value, files: &mut Vec<Attachment>) -> String {
    let mut value = value.clone();
    files.extend(File::take_from(&mut value, File::label).iter().map(Attachment::new));
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn flow_named<'g>(graph: &'g Graph, name: &str) -> Option<&'g Flow> {
    graph.flow_named(name).map(|index| &graph.flows[index])
}

fn side_by_side(items: Vec<Item>) -> Vec<Item> {
    if items.len() > 1 { vec![Item::Parallel { items }] } else { items }
}

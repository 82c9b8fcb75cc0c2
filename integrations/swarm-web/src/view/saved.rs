//! The parts of a conversation as it is stored.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;
use swarm_core::history::{self, CallKind, Role, StepId};
use swarm_core::{File, Message, OpenStep, State, StepPath};

use super::{Call, Content, Part};
use crate::policy::Viewer;

pub(super) fn parts(state: &State, viewer: Viewer<'_>, is_running: bool) -> Vec<Part> {
    let (history, open_steps) = (state.history(), state.open_steps());
    let mut flows = flows(state, &open_steps);
    let mut list = List { viewer, parts: Vec::new(), calls: HashMap::new() };
    let mut transfers = history.transfers().iter().peekable();
    let messages = history.messages().iter().map(|it| &**it).chain(state.open_reply());
    for (position, message) in messages.map(Some).chain([None]).enumerate() {
        while let Some(transfer) = transfers.next_if(|it| it.position <= position) {
            list.parts.push(Part::handoff(transfer));
        }
        list.add_steps(flows.remove(&Place::Before(position)));
        let Some(message) = message else { break };
        list.add_message(message);
        // Flows that overlap are listed in the order in which their steps began.
        let nested = message.calls.iter().filter_map(|it| flows.remove(&Place::InCall(&it.id)));
        list.add_steps(Some(nested.flatten().collect()));
        for call in &message.calls {
            if let Some(result) = state.shown_to_user(call) {
                list.add_shown(message, call, &result);
            }
        }
    }
    state.queued_messages().for_each(|message| list.add_message(message));
    for notice in state.deferred() {
        for call in notice.calls.iter().filter(|call| !call.decisions.is_empty()) {
            list.add_call(notice, call);
        }
    }
    for pending in state.pending() {
        if let Some(call) = list.call(pending.call_id()) {
            call.list(viewer, &pending);
        }
    }
    if !is_running {
        list.parts.iter_mut().for_each(Part::halt);
    }
    list.parts
}

/// Where an outermost flow stands in the history.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'s> {
    InCall(&'s str),
    /// The application ran it directly, and it ended before the message at this position.
    Before(usize),
}

/// One run of a step, over all of its tries.
struct Step<'s> {
    parent: Option<StepId>,
    place: Place<'s>,
    path: &'s StepPath,
    succeeded: Option<bool>,
    question: Option<&'s str>,
    messages: Vec<&'s Arc<Message>>,
}

/// By id, which is the order in which they began.
type Steps<'s> = BTreeMap<StepId, Step<'s>>;

/// The steps of each outermost flow.
fn flows<'s>(state: &'s State, open: &'s [OpenStep]) -> HashMap<Place<'s>, Steps<'s>> {
    let place =
        |call: &'s Option<String>, end| call.as_deref().map_or(Place::Before(end), Place::InCall);
    let finished = state.steps().iter().map(|it| {
        let (place, succeeded) = (place(&it.call_id, it.position), Some(it.output.is_ok()));
        let (question, messages) = (it.question.as_deref(), it.messages.iter().collect());
        (it.id, Step { parent: it.parent, place, path: &it.path, succeeded, question, messages })
    });
    let open = open.iter().map(|it| {
        let (place, succeeded) = (place(&it.call_id, state.history().messages().len()), None);
        let (question, messages) = (it.question.as_deref(), it.messages.iter().collect());
        (it.id, Step { parent: it.parent, place, path: &it.path, succeeded, question, messages })
    });
    let mut steps = Steps::new();
    for (id, mut step) in finished.chain(open) {
        step.messages.splice(..0, steps.remove(&id).into_iter().flat_map(|it| it.messages));
        steps.insert(id, step);
    }
    let outermost = |step: &Step<'s>| {
        let outwards = std::iter::successors(Some(step), |it| steps.get(&it.parent?));
        outwards.take(steps.len()).last().map_or(step.place, |flow| flow.place)
    };
    let places: Vec<_> = steps.values().map(outermost).collect();
    let mut flows = HashMap::<_, Steps<'s>>::new();
    for ((id, step), place) in steps.into_iter().zip(places) {
        flows.entry(place).or_default().insert(id, step);
    }
    flows
}

struct List<'v> {
    viewer: Viewer<'v>,
    parts: Vec<Part>,
    /// The position of each call among the parts.
    calls: HashMap<String, usize>,
}

impl List<'_> {
    /// The text of a notice is for the agents, and is not shown.
    fn add_message(&mut self, message: &Message) {
        let id = message.id.to_string();
        match message.role {
            Role::User => self.parts.push(Part::user(message)),
            Role::Agent | Role::Person => {
                self.parts.push(Part::reply(&id, &message.author));
                let is_shown = |it: &&str| self.viewer.policy.reasoning && !it.is_empty();
                let reasoning = message.reasoning.as_deref().filter(is_shown);
                self.parts.extend(reasoning.map(|text| Part::reasoning(&id, text, true)));
                if !message.text.is_empty() {
                    self.parts.push(Part::text(&id, &message.text, true));
                }
            }
            _ => {}
        }
        message.calls.iter().for_each(|call| self.add_call(message, call));
    }

    /// What a step writes is not addressed to the user, apart from the question of a `user` step.
    fn add_steps(&mut self, steps: Option<Steps<'_>>) {
        for (id, step) in steps.into_iter().flatten() {
            self.parts.push(Part::step(id, step.path, step.succeeded));
            if let (Some(question), [.., flow, _]) = (step.question, step.path.segments()) {
                self.add_words(&format!("question-{id}"), &flow.name, question);
            }
            for message in step.messages {
                if message.role == Role::User && step.path.name() == "user" {
                    self.add_message(message);
                }
                // A step's typed answer is a part of what it writes.
                let tools = message.calls.iter().filter(|it| it.kind == CallKind::Tool);
                tools.for_each(|call| self.add_call(message, call));
            }
        }
    }

    /// The result of a `for user` edge: its files as files, and the rest of it as text.
    fn add_shown(&mut self, message: &Message, flow: &history::Call, result: &str) {
        let id = format!("shown-{}", flow.id);
        let mut value = serde_json::from_str(result).unwrap_or(Value::Null);
        let files = File::take_from(&mut value, File::label);
        if files.is_empty() {
            return self.add_words(&id, &message.author, result);
        }
        let labels = Value::from_iter(files.iter().map(File::label));
        if value != labels && value != labels[0] {
            self.add_words(&id, &message.author, &value.to_string());
        }
        self.parts.push(Part::files(message, flow, files));
    }

    fn add_words(&mut self, id: &str, author: &str, text: &str) {
        self.parts.extend([Part::reply(id, author), Part::text(id, text, true)]);
    }

    /// The outcome of a deferred call takes the place of the call itself.
    fn add_call(&mut self, message: &Message, record: &history::Call) {
        let Some(call) = Call::of(self.viewer, &message.id.to_string(), record) else { return };
        match self.call(&call.id) {
            Some(first) => (first.arguments, first.state) = (call.arguments, call.state),
            None => {
                self.calls.insert(call.id.clone(), self.parts.len());
                self.parts.push(Part::call(call));
            }
        }
    }

    fn call(&mut self, id: &str) -> Option<&mut Call> {
        match &mut self.parts[*self.calls.get(id)?].content {
            Content::Call(call) => Some(call),
            _ => None,
        }
    }
}

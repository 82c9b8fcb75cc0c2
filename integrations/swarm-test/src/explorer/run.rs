//! One conversation with a fresh swarm.

use std::collections::HashSet;
use std::sync::Arc;

use swarm_core::graph::{Branch, Callee, Graph, Try};
use swarm_core::{Conversation, Declaration, Event, Events, Flow, PendingCall};

use super::adversary::Waiting;
use super::harness::Harness;
use super::invariant::Fault;
use super::player::{Guide, Player};
use super::script::Move;
use super::subject::Start;
use super::{Explorer, is_step};

/// Whoever follows a conversation as it goes.
pub(super) trait Observer: Send {
    /// A decision is on the first of the pending calls.
    fn acted(&mut self, _: &Move, _pending: &[PendingCall]) {}
    fn saw(&mut self, _: &Event) {}
}

impl Observer for () {}

impl<S: Declaration> Explorer<'_, S> {
    /// A conversation that is never played, to see what the swarm declares.
    pub(super) fn unplayed(&self) -> Start<S> {
        (self.start)(Harness::new(Player::default(), &[]))
    }

    /// Plays the script, and then whatever the guide makes up, until a fault or the end.
    pub(super) async fn play(
        &self,
        script: Vec<Arc<Move>>,
        guide: Option<Guide>,
        observer: &mut dyn Observer,
    ) -> Player {
        let harness = Harness::new(Player::new(script, guide), &self.invariants);
        let mut chat = (self.start)(harness.clone()).chat;
        harness.player().guarded = guarded_agents(chat.graph());
        loop {
            harness.check(chat.context(), None);
            let pending = chat.pending();
            let waiting = match chat.state() {
                _ if !pending.is_empty() => Waiting::Decision,
                state if state.awaits_user() => Waiting::Answer,
                _ => Waiting::Turn,
            };
            let Some(next) = harness.player().act(waiting, chat.context()) else { break };
            observer.acted(&next, &pending);
            let Some(mut events) = self.begin(&mut chat, &next) else { continue };
            while let Some(event) = events.next().await {
                let fault = match &event {
                    Ok(event) => Fault::of_event(event),
                    Err(error) => Fault::of_error(error.kind()),
                };
                event.iter().for_each(|event| observer.saw(event));
                if fault.is_some() {
                    harness.player().blame(fault);
                }
            }
        }
        std::mem::take(&mut *harness.player())
    }

    fn begin<'c>(&self, chat: &'c mut Conversation<S>, next: &Move) -> Option<Events<'c>> {
        match next {
            Move::User(text) => Some(chat.stream(text)),
            Move::Flow { name, task } => {
                if let Some((_, start)) = self.flows.iter().find(|(known, _)| known == name) {
                    return Some(start(chat, task.clone()));
                }
                let index = chat.graph().flows.iter().position(|flow| flow.name == *name)?;
                Some(chat.stream_run(Flow::<S, (), ()>::at(index), task))
            }
            Move::Approve | Move::Reject => {
                let pending = chat.pending();
                let id = pending.first()?.id();
                let decided =
                    if *next == Move::Approve { chat.approve(id) } else { chat.reject(id, "No.") };
                decided.ok()?;
                (pending.len() == 1).then(|| chat.stream_proceed())
            }
            Move::Model { .. } | Move::Outage { .. } => None,
        }
    }

    /// The flows to run directly. Beside a `start` agent that is only those which the user names,
    /// since the others may be safe only behind their edges' guards.
    pub(super) fn runnable_flows(&self, graph: &Graph) -> Vec<String> {
        let mut names: Vec<_> = self.flows.iter().map(|(name, _)| name.clone()).collect();
        for (index, flow) in graph.flows.iter().enumerate() {
            if graph.start.is_none()
                && graph.swarm_of(Callee::Flow(index)).is_none()
                && !is_step(graph, Callee::Flow(index))
                && names.iter().all(|name| *name != flow.name)
            {
                names.push(flow.name.to_string());
            }
        }
        names
    }
}

/// The agents whose failure a `try` or an `or` catches.
fn guarded_agents(graph: &Graph) -> HashSet<String> {
    let mut unvisited = Vec::new();
    for flow in graph.flows.iter() {
        for (position, step) in flow.steps.iter().enumerate() {
            let next = flow.steps.get(position + 1);
            if step.tries != Try::Never || next.is_some_and(|next| next.branch == Branch::Fallback)
            {
                unvisited.push(step.callee);
            }
        }
    }
    let (mut agents, mut flows) = (HashSet::new(), HashSet::new());
    while let Some(callee) = unvisited.pop() {
        match callee {
            Callee::Agent(_) => _ = agents.insert(graph.step_name(callee).to_owned()),
            Callee::Flow(index) if flows.insert(index) => {
                unvisited.extend(graph.flows[index].steps.iter().map(|step| step.callee));
            }
            _ => {}
        }
    }
    agents
}

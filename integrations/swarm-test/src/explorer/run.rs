//! One conversation with a fresh swarm.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{Either, select};
use swarm_core::graph::{Branch, Callee, Graph, Try};
use swarm_core::history::Role;
use swarm_core::{
    Command, Conversation, Declaration, Error, ErrorKind, Event, EventKind, Flow, Handover,
    PendingCall,
};

use super::Explorer;
use super::action::Action;
use super::adversary::Scene;
use super::harness::{Harness, Start};
use super::invariant::Fault;
use super::player::{Guide, Player};
use super::script::Move;

/// Whoever follows a conversation as it goes.
pub(super) trait Observer: Send {
    /// A person or the application makes a move, with these calls pending.
    fn acted(&mut self, _: &Move, _pending: &[PendingCall]) {}
    fn saw(&mut self, _: &Event) {}
    /// The move was refused, or its turn has failed.
    fn failed(&mut self, _: &Error) {}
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
        let may_stop = self.actions.contains(&Action::Stop)
            || script.iter().any(|it| it.action() == Some(Action::Stop));
        let harness = Harness::new(Player::new(script, guide), &self.invariants);
        let mut chat = (self.start)(harness.clone()).chat;
        harness.player().guarded = guarded_agents(chat.graph());
        loop {
            harness.check_between_turns(&chat);
            let scene = Scene::of(&chat);
            harness.audit().note_pending(&scene.pending);
            let Some(next) = harness.player().act(&scene) else { break };
            let pending = scene.pending;
            observer.acted(&next, &pending);
            let command = self.begin(&mut chat, &next, &pending, &harness).await;
            let mut report = |event: Result<Event, Error>| report(event, &harness, observer);
            match command {
                Err(refusal) => report(Err(refusal)),
                Ok(None) => {}
                // Only a started run can be stopped, but it costs a task.
                Ok(Some(command)) if may_stop => {
                    let run = chat.start(command);
                    let handle = run.handle();
                    if let Either::Left(_) =
                        select(pin!(harness.stopped()), pin!(handle.finished())).await
                    {
                        handle.stop();
                    }
                    chat = run.wait().await.0;
                    let mut events = handle.events();
                    while let Some(event) = events.next().await {
                        report(event);
                    }
                    let player = harness.player();
                    if let Some(stop) = player.played.last().filter(|_| player.is_stopping) {
                        observer.acted(stop, &[]);
                    }
                }
                Ok(Some(command)) => {
                    let mut events = chat.stream(command);
                    while let Some(event) = events.next().await {
                        report(event);
                    }
                }
            }
        }
        std::mem::take(&mut *harness.player())
    }

    /// Makes the move, as far as that takes no turn, and gives the turn that follows from it.
    async fn begin(
        &self,
        chat: &mut Conversation<S>,
        next: &Move,
        pending: &[PendingCall],
        harness: &Harness<S::Context>,
    ) -> Result<Option<Command<S>>, Error> {
        Ok(match next {
            Move::User(text) => Some(Command::send(text)),
            Move::Flow { name, task } => match self.flows.iter().find(|(known, _)| known == name) {
                Some((_, command)) => Some(command(task.clone())),
                None => (chat.graph().flow_named(name))
                    .map(|index| Command::run(Flow::<S, (), ()>::at(index), task)),
            },
            Move::Decide { place, choice } => {
                let call = decided(pending, *place);
                chat.decide(call.id(), choice.decision())?;
                harness.audit().note_decision(call, choice);
                let holding_up = pending.iter().filter(|call| !call.is_deferred()).count();
                (!call.is_deferred() && holding_up == 1).then(Command::proceed)
            }
            Move::Proceed => Some(Command::proceed()),
            Move::Notify(text) => Some(Command::notify(text.as_str())),
            Move::HandTo { agent, payload } => {
                let handover = payload.iter().cloned().fold(Handover::to(agent), Handover::payload);
                Some(Command::hand_to(handover))
            }
            Move::Rewind(count) => {
                let by_user = chat.history().messages().iter().filter(|it| it.role == Role::User);
                let id = by_user.rev().take(*count).last().map(|message| message.id);
                let nothing = || ErrorKind::Input("there is no message to take back".into());
                chat.rewind(id.ok_or_else(nothing)?).await?;
                None
            }
            Move::Regenerate => Some(Command::regenerate()),
            Move::Model { .. }
            | Move::Outage { .. }
            | Move::Stop { .. }
            | Move::StopTool { .. } => None,
        })
    }

    /// The flows to run directly. Beside a `start` agent that is only those which the user names,
    /// since the others may be safe only behind their edges' guards.
    pub(super) fn runnable_flows(&self, graph: &Graph) -> Vec<String> {
        let mut names: Vec<_> = self.flows.iter().map(|(name, _)| name.clone()).collect();
        for (index, flow) in graph.flows.iter().enumerate() {
            if graph.start.is_none()
                && graph.swarm_of(Callee::Flow(index)).is_none()
                && !graph.is_step(Callee::Flow(index))
                && names.iter().all(|name| *name != flow.name)
            {
                names.push(flow.name.to_string());
            }
        }
        names
    }
}

/// The last call stands in for one that is not there, so that shrinking can take away those before it.
pub(super) fn decided(pending: &[PendingCall], place: usize) -> &PendingCall {
    &pending[place.min(pending.len() - 1)]
}

fn report<C>(event: Result<Event, Error>, harness: &Harness<C>, observer: &mut dyn Observer) {
    let fault = match &event {
        Ok(event) => {
            observer.saw(event);
            match &event.kind {
                EventKind::Result { call, .. } => harness.audit().check_arguments(call),
                _ => Fault::of_event(event),
            }
        }
        Err(error) => {
            observer.failed(error);
            Fault::of_error(error.kind())
        }
    };
    if fault.is_some() {
        harness.player().blame(fault);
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

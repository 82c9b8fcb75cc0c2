//! Makes up what the people and the application do between turns.

use std::sync::Arc;

use swarm_core::graph::NOTE_PARAMETER;
use swarm_core::history::Role;
use swarm_core::{Conversation, Declaration, PendingCall};

use super::{Adversary, GREETING};
use crate::explorer::action::Action;
use crate::explorer::script::{Choice, Move};

/// What the swarm waits for between turns.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(in crate::explorer) enum Waiting {
    /// A call holds up the turn.
    Decision,
    /// A flow's `user` step waits.
    Answer,
    Turn,
}

/// A conversation between two turns.
pub(in crate::explorer) struct Scene<'c, S> {
    pub chat: &'c Conversation<S>,
    pub pending: Vec<PendingCall>,
    pub waiting: Waiting,
}

impl<'c, S: Declaration> Scene<'c, S> {
    pub fn of(chat: &'c Conversation<S>) -> Self {
        let pending = chat.pending();
        let waiting = match chat.state() {
            _ if pending.iter().any(|call| !call.is_deferred()) => Waiting::Decision,
            state if state.awaits_user() => Waiting::Answer,
            _ => Waiting::Turn,
        };
        Self { chat, pending, waiting }
    }

    /// Whether a deferred call has its decision, and has yet to run.
    pub fn has_decided_call(&self) -> bool {
        let undecided = self.pending.iter().filter(|call| call.is_deferred());
        self.chat.state().deferred().count() > undecided.count()
    }

    /// Whether a script's move can be played now, or has to wait.
    pub fn fits(&self, next: &Move) -> bool {
        match next {
            Move::Decide { .. } => !self.pending.is_empty(),
            Move::Rewind(_) | Move::Regenerate => true,
            Move::Proceed => self.chat.state().is_open(),
            Move::User(_) | Move::Flow { .. } | Move::Notify(_) | Move::HandTo { .. } => {
                self.waiting != Waiting::Decision
            }
            Move::Model { .. }
            | Move::Outage { .. }
            | Move::Stop { .. }
            | Move::StopTool { .. } => false,
        }
    }
}

impl Adversary {
    pub fn act<S: Declaration>(&mut self, scene: &Scene<'_, S>) -> Option<Move> {
        let is_paused = scene.waiting == Waiting::Decision;
        if !self.actions.is_empty()
            && self.rng.u8(..if is_paused { 8 } else { 2 }) == 0
            && let Some(next) = self.action(scene)
        {
            return Some(next);
        }
        // A deferred call is often left waiting, so that the conversation changes under it.
        if is_paused || (!scene.pending.is_empty() && self.rng.bool()) {
            return self.decision(scene);
        }
        if (scene.has_decided_call() || scene.chat.state().is_stopped()) && self.rng.bool() {
            return Some(Move::Proceed);
        }
        let text = self.message();
        let chats = self.takes_messages && (self.flows.is_empty() || self.rng.bool());
        if chats || scene.waiting == Waiting::Answer {
            return Some(Move::User(text));
        }
        Some(Move::Flow { name: self.rng.choice(&self.flows)?.clone(), task: text })
    }

    fn message(&mut self) -> String {
        let message = self.rng.choice(&self.messages).cloned().filter(|_| self.rng.u8(..4) > 0);
        message.unwrap_or_else(|| self.text(GREETING))
    }

    /// `None` if no action can be taken now.
    fn action<S: Declaration>(&mut self, scene: &Scene<'_, S>) -> Option<Move> {
        let messages = scene.chat.history().messages();
        let by_user = messages.iter().filter(|message| message.role == Role::User).count();
        let mut actions = self.actions.clone();
        self.rng.shuffle(&mut actions);
        actions.into_iter().find_map(|action| match (action, scene.waiting) {
            (Action::Notify, Waiting::Turn) => Some(Move::Notify(self.message())),
            (Action::HandTo, Waiting::Turn | Waiting::Answer) => self.handover(scene),
            (Action::Rewind, _) if by_user > 0 => {
                Some(Move::Rewind(if self.rng.bool() { 1 } else { self.rng.usize(1..=by_user) }))
            }
            (Action::Regenerate, _) if !messages.is_empty() => Some(Move::Regenerate),
            _ => None,
        })
    }

    /// Sometimes ends an opening between two turns. Every conversation passes those early points,
    /// so the corpus never prefers them, though few actions have been tried there.
    pub fn cut_for_an_action(&mut self, opening: &mut Vec<Arc<Move>>) {
        if !self.actions.is_empty() && self.rng.u8(..4) == 0 {
            let turns = (0..opening.len()).filter(|at| opening[*at].speaker().is_none());
            opening.truncate(self.rng.choice(Vec::from_iter(turns)).unwrap_or(0));
        }
    }

    fn handover<S: Declaration>(&mut self, scene: &Scene<'_, S>) -> Option<Move> {
        let agent = &self.rng.choice(scene.chat.graph().members.iter())?.agent;
        // A handoff to the agent has the schema of its payload.
        let mut specs = self.agents.iter().flat_map(|(_, specs)| specs);
        let handoff = specs.find(|spec| spec.name() == agent.handoff_name).cloned();
        let payload = handoff.filter(|_| !agent.parameters.is_empty()).map(|handoff| {
            let mut payload = self.generator().arguments(handoff.parameters());
            if let Some(fields) = payload.as_object_mut() {
                fields.shift_remove(NOTE_PARAMETER);
            }
            payload
        });
        Some(Move::HandTo { agent: agent.key.name.to_string(), payload })
    }

    fn decision<S: Declaration>(&mut self, scene: &Scene<'_, S>) -> Option<Move> {
        let several = scene.pending.len() > 1;
        let place = if several { self.rng.usize(..scene.pending.len()) } else { 0 };
        let call = &scene.pending[place];
        let preview = || scene.chat.preview(call.id()).ok();
        let choice = if self.rng.u8(..3) == 0 {
            Choice::Reject
        } else if call.is_external() {
            let schema = preview().and_then(|preview| preview.answer).unwrap_or_default();
            Choice::Answer(self.generator().any(&schema))
        } else if self.actions.contains(&Action::Edit)
            && self.rng.u8(..3) == 0
            && let Some(preview) = preview()
        {
            // The other arguments have already passed the tool's `check`.
            Choice::Edit(self.generator().vary(&preview.parameters, call.arguments().clone()))
        } else {
            Choice::Approve
        };
        Some(Move::Decide { place, choice })
    }
}

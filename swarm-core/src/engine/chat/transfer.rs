//! Changing the active agent. Every route goes through `propose`, so none can skip a check.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Phase;
use crate::engine::state::IF_RENAMED;
use crate::engine::{
    Action, Blocked, EffectId, EffectResult, Engine, Event, EventKind, Limit, Program, StepPath,
};
use crate::graph::{Callee, Subswarm};
use crate::history::{Cause, Transfer};
use crate::tools::Arguments;

/// How many steps `then back` can retrace.
const MAX_SENDERS: usize = 32;

/// An agent that has, or had, the conversation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::engine) struct ActiveAgent {
    pub agent: String,
    /// Its place in the program, which `fit` finds after loading.
    #[serde(skip)]
    pub index: usize,
    /// `None` for its default one.
    pub payload: Option<Arc<Arguments>>,
    /// Its instructions have failed on this payload.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub broken: bool,
    /// It has the conversation only by being the start agent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_start: bool,
}

impl ActiveAgent {
    pub fn new(program: &Program, index: usize, payload: Option<Arc<Arguments>>) -> Self {
        let agent = program.agent_name(index).into();
        Self { agent, index, payload, broken: false, is_start: false }
    }

    /// What the agent is asked with, which is the same before and after it is saved.
    pub fn identity(&self) -> (&str, Option<&Arc<Arguments>>) {
        (&self.agent, self.payload.as_ref())
    }

    /// Checks it against the program as it is now, and fills in any default that it has gained.
    pub fn fit(&mut self, program: &Program) -> Result<(), String> {
        let (name, swarm) = (&self.agent, &program.graph.name);
        let lacks = || format!("it names the agent `{name}`, which `{swarm}` lacks{IF_RENAMED}");
        self.index = program.agent_named(name).ok_or_else(lacks)?;
        let mut declared = program.graph.members[self.index].agent.parameters.iter();
        let is_given = |name: &str| self.payload.as_ref().is_some_and(|it| it.0.contains_key(name));
        if let Some(missing) = declared.find(|it| it.required && !is_given(&it.name)) {
            return Err(format!("the payload of `{name}` has no `{}`", missing.name));
        }
        if let Some(payload) = &mut self.payload {
            let decoded = program.code.agents[self.index].parameters.decode(payload.0.clone());
            for (parameter, value) in decoded.unwrap_or_default().0 {
                Arc::make_mut(payload).0.entry(parameter).or_insert(value);
            }
        }
        program.agent_name(self.index).clone_into(&mut self.agent);
        Ok(())
    }
}

/// What comes of proposing a transfer.
pub(super) enum Ruling {
    Granted(Grant),
    /// With the reason, worded for the model.
    Refused(String),
    AtLimit(Limit),
}

/// Permission for an agent to take over.
pub(super) struct Grant {
    agent: usize,
    pub transfer: Transfer,
    payload: Option<Arc<Arguments>>,
    /// If it is a return, how many senders are left after it.
    senders_left: Option<usize>,
}

impl Grant {
    pub fn with_payload(self, payload: Arguments) -> Self {
        Self { payload: Some(Arc::new(payload)), ..self }
    }

    /// The handoff's result. The note travels in it, as a message of its own would break role
    /// order.
    pub fn announcement(&self) -> String {
        let Transfer { from, to, note, .. } = &self.transfer;
        match note {
            Some(note) => format!("Transferred to {to}. Note from {from}: {note}"),
            None => format!("Transferred to {to}."),
        }
    }
}

/// A transfer that the hooks have been shown. Routing starts over after each wait, and finds their
/// answer here.
pub(in crate::engine) struct Review {
    about: (usize, Cause, Option<String>),
    effect: Option<EffectId>,
    answer: Option<Result<Option<String>, String>>,
}

impl Engine<'_> {
    pub(in crate::engine) fn new_transfer(
        &self,
        from: usize,
        to: usize,
        cause: Cause,
        note: Option<String>,
    ) -> Transfer {
        let [from, to] = [from, to].map(|agent| self.program.agent_name(agent).into());
        let position = self.state.history.messages().len();
        Transfer { from, to, cause, note, position, time: self.now }
    }

    pub(in crate::engine) fn record_transfer(&mut self, mut transfer: Transfer) {
        transfer.position = self.state.history.messages().len();
        self.count_transfer(transfer.cause);
        self.reviews.clear();
        self.emit(|| {
            Event::new(StepPath::root(transfer.from.clone()), EventKind::Transfer(transfer.clone()))
        });
        self.state.history.push_transfer(transfer);
    }

    /// Asks whether the active agent may yield to `to`. Blocks while the hooks look at it.
    pub(super) fn propose(
        &mut self,
        to: usize,
        cause: Cause,
        note: Option<String>,
    ) -> Result<Ruling, Blocked> {
        let (from, place) = self.active();
        if !self.may_speak(place, to)? {
            return Ok(Ruling::Refused("it is not available now".into()));
        }
        let mut transfer = self.new_transfer(from, to, cause, note);
        if from != to {
            if let Some(limit) = self.transfer_limit(cause) {
                return Ok(Ruling::AtLimit(limit));
            }
            match self.review(to, &transfer)? {
                Ok(note) => transfer.note = note,
                // The active agent cannot go on, so it yields whatever a hook says.
                Err(_) if matches!(cause, Cause::Requires | Cause::Recovery) => {}
                Err(reason) => return Ok(Ruling::Refused(reason)),
            }
        }
        Ok(Ruling::Granted(Grant { agent: to, transfer, payload: None, senders_left: None }))
    }

    /// A transfer by `=>` or `then`, which a refusal skips and a limit turns into an error.
    pub(super) fn propose_by_rule(
        &mut self,
        to: usize,
        cause: Cause,
    ) -> Result<Option<Grant>, Blocked> {
        match self.propose(to, cause, None)? {
            Ruling::Granted(grant) => Ok(Some(grant)),
            Ruling::Refused(_) => Ok(None),
            Ruling::AtLimit(limit) => {
                let place = self.active().1;
                Err(self.limit_reached(place, limit)?.into())
            }
        }
    }

    /// `then back`: to the last sender.
    pub(super) fn propose_return(&mut self) -> Result<Option<Grant>, Blocked> {
        let last = self.state.head.senders.len().checked_sub(1);
        last.map_or(Ok(None), |last| self.return_to(last))
    }

    /// `end` in a subswarm: to the latest sender outside it that can take over.
    pub(super) fn propose_exit(&mut self) -> Result<Option<Grant>, Blocked> {
        let agent = Callee::Agent(self.active().0);
        let Some(swarm) = self.program.graph.subswarm(agent) else { return Ok(None) };
        for position in (0..self.state.head.senders.len()).rev() {
            if !self.is_sender_in(swarm, position)
                && let Some(grant) = self.return_to(position)?
            {
                return Ok(Some(grant));
            }
        }
        Ok(None)
    }

    /// To the sender at this position, with the payload that it had, if the program still has both.
    fn return_to(&mut self, position: usize) -> Result<Option<Grant>, Blocked> {
        let mut sender = self.state.head.senders[position].clone();
        if sender.fit(self.program).is_err() {
            return Ok(None);
        }
        let (grant, senders_left) =
            (self.propose_by_rule(sender.index, Cause::Then)?, Some(position));
        Ok(grant.map(|grant| Grant { payload: sender.payload, senders_left, ..grant }))
    }

    fn sender(&self, position: usize) -> Option<usize> {
        self.program.agent_named(&self.state.head.senders.get(position)?.agent)
    }

    fn is_sender_in(&self, swarm: &Subswarm, position: usize) -> bool {
        self.sender(position).is_some_and(|sender| swarm.contains(Callee::Agent(sender)))
    }

    /// The active agent cannot go on, and yields to the start of the nearest swarm that is open.
    pub(super) fn propose_restart(&mut self, cause: Cause) -> Result<Option<Grant>, Blocked> {
        let (agent, graph) = (self.active().0, &self.program.graph);
        for swarm in graph.swarms_around(Callee::Agent(agent)).map(Some).chain([None]) {
            let start = swarm.map_or(graph.start, |swarm| swarm.start);
            if let Ruling::Granted(grant) = self.propose(start.unwrap_or(agent), cause, None)? {
                let is_outside = |at: &usize| swarm.is_some_and(|it| !self.is_sender_in(it, *at));
                let caller = (0..self.state.head.senders.len()).rfind(is_outside);
                return Ok(Some(Grant {
                    senders_left: Some(caller.map_or(0, |at| at + 1)),
                    ..grant
                }));
            }
        }
        Ok(None)
    }

    /// Makes room for a sender. One that handed over to a subswarm stays, as its `end` needs that.
    fn forget_oldest_sender(&mut self) {
        let stayed_in_swarm = |at: &usize| match (self.sender(*at), self.sender(at + 1)) {
            (Some(from), Some(to)) => self.program.graph.entered(from, to).is_none(),
            _ => true,
        };
        let oldest = (0..MAX_SENDERS - 1).find(stayed_in_swarm);
        self.state.head.senders.remove(oldest.unwrap_or(0));
    }

    /// At a handoff limit, brings in the `escalate` agent of the nearest swarm that has one, or
    /// else fails the turn.
    pub(super) fn escalate(&mut self, limit: Limit) -> Result<Option<Grant>, Blocked> {
        let (agent, graph) = (Callee::Agent(self.active().0), &self.program.graph);
        for to in graph.swarms_around(agent).filter_map(|it| it.escalate).chain(graph.escalate) {
            if let Ruling::Granted(grant) = self.propose(to, Cause::Escalation, None)? {
                return Ok(Some(grant));
            }
        }
        let place = self.active().1;
        let error = self.limit_reached(place, limit)?;
        self.fail(error);
        Ok(None)
    }

    pub(super) fn transfer(&mut self, grant: Grant) -> Phase {
        let Grant { agent, transfer, payload, senders_left } = grant;
        let from = self.active().0;
        let head = &mut self.state.head;
        head.turn.escalated |= transfer.cause == Cause::Escalation;
        if from == agent && !matches!(transfer.cause, Cause::Jump | Cause::Recovery) {
            return Phase::Speak;
        }
        let leaving = head.active.replace(ActiveAgent::new(self.program, agent, payload));
        if from == agent {
            return Phase::Speak;
        }
        if let Some(left) = senders_left {
            head.senders.truncate(left);
        } else {
            if head.senders.len() >= MAX_SENDERS {
                self.forget_oldest_sender();
            }
            self.state.head.senders.extend(leaving);
        }
        self.record_transfer(transfer);
        Phase::Speak
    }

    /// The note as the hooks leave it, or their reason for refusing.
    fn review(
        &mut self,
        to: usize,
        transfer: &Transfer,
    ) -> Result<Result<Option<String>, String>, Blocked> {
        if !self.policy.reviews_transfers {
            return Ok(Ok(transfer.note.clone()));
        }
        let about = (to, transfer.cause, transfer.note.clone());
        let Some(index) = self.reviews.iter().position(|review| review.about == about) else {
            let place = self.active().1;
            let effect = Some(self.issue(place, Action::Review(transfer.clone()))?);
            self.reviews.push(Review { about, effect, answer: None });
            return Err(Blocked::OnEffect);
        };
        let mut effect = self.reviews[index].effect;
        if let Some(EffectResult::Review(answer)) = self.receive(&mut effect)? {
            self.reviews[index].answer = Some(answer);
        }
        self.reviews[index].effect = None;
        self.reviews[index].answer.clone().ok_or(Blocked::RunFailed)
    }
}

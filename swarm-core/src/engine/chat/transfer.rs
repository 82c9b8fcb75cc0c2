//! Changing the active agent. Every route goes through `propose`, so none can skip a check.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Phase;
use crate::engine::{
    Action, Blocked, EffectId, EffectResult, Engine, Event, EventKind, Limit, Program,
};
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

    /// Checks it against the program as it is now, and fills in any default that it has gained.
    pub fn fit(&mut self, program: &Program) -> Result<(), String> {
        let (name, swarm) = (&self.agent, &program.graph.name);
        let lacks = || format!("it names the agent `{name}`, which `{swarm}` lacks");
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
    going_back: bool,
}

impl Grant {
    pub fn with_payload(self, payload: Arguments) -> Self {
        Self { payload: Some(Arc::new(payload)), ..self }
    }

    /// The handoff's result. The note travels in it, as a message of its own would break role order.
    pub fn announcement(&self) -> String {
        let Transfer { from, to, note, .. } = &self.transfer;
        match note {
            Some(note) => format!("Transferred to {to}. Note from {from}: {note}"),
            None => format!("Transferred to {to}."),
        }
    }
}

/// A transfer that the hooks were shown since the last request or transfer. Routing starts over
/// after each wait, and finds their answer here.
pub(in crate::engine) struct Review {
    about: (usize, Cause, Option<String>),
    effect: Option<EffectId>,
    answer: Option<Result<Option<String>, String>>,
}

/// Whether the active agent cannot go on, so that it yields whatever a hook says.
fn is_forced(cause: Cause) -> bool {
    matches!(cause, Cause::Requires | Cause::Recovery)
}

impl Engine<'_> {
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
        let mut transfer = Transfer {
            from: self.program.agent_name(from).into(),
            to: self.program.agent_name(to).into(),
            cause,
            note,
            position: self.state.history.messages().len(),
            time: self.now,
        };
        if from != to {
            if let Some(limit) = self.transfer_limit(cause) {
                return Ok(Ruling::AtLimit(limit));
            }
            match self.review(to, &transfer)? {
                Ok(note) => transfer.note = note,
                Err(_) if is_forced(cause) => {}
                Err(reason) => return Ok(Ruling::Refused(reason)),
            }
        }
        Ok(Ruling::Granted(Grant { agent: to, transfer, payload: None, going_back: false }))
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

    /// `then back`: to the sender, with the payload that it had, if the program still has both.
    pub(super) fn propose_return(&mut self) -> Result<Option<Grant>, Blocked> {
        let Some(mut sender) = self.state.head.senders.last().cloned() else { return Ok(None) };
        if sender.fit(self.program).is_err() {
            return Ok(None);
        }
        let grant = self.propose_by_rule(sender.index, Cause::Then)?;
        Ok(grant.map(|grant| Grant { payload: sender.payload, going_back: true, ..grant }))
    }

    /// At a handoff limit, brings the `escalate` agent in or else fails the turn.
    pub(super) fn escalate(&mut self, limit: Limit) -> Result<Option<Grant>, Blocked> {
        if let Some(to) = self.program.graph.escalate
            && let Ruling::Granted(grant) = self.propose(to, Cause::Escalation, None)?
        {
            return Ok(Some(grant));
        }
        let place = self.active().1;
        let error = self.limit_reached(place, limit)?;
        self.fail(error);
        Ok(None)
    }

    pub(super) fn transfer(&mut self, grant: Grant) -> Phase {
        let Grant { agent, mut transfer, payload, going_back } = grant;
        let (from, place) = self.active();
        let head = &mut self.state.head;
        head.turn.escalated |= transfer.cause == Cause::Escalation;
        if from == agent && !matches!(transfer.cause, Cause::Jump | Cause::Recovery) {
            return Phase::Speak;
        }
        let leaving = head.active.replace(ActiveAgent::new(self.program, agent, payload));
        if from == agent {
            return Phase::Speak;
        }
        if is_forced(transfer.cause) {
            head.senders.clear();
        } else if going_back {
            head.senders.pop();
        } else {
            if head.senders.len() >= MAX_SENDERS {
                head.senders.remove(0);
            }
            head.senders.extend(leaving);
        }
        transfer.position = self.state.history.messages().len();
        self.count_transfer(transfer.cause);
        self.reviews.clear();
        self.emit(|| Event::at(place, EventKind::Transfer(transfer.clone())));
        self.state.history.push_transfer(transfer);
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

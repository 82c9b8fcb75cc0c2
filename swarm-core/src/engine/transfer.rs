//! Changing the active agent. Every route goes through `propose`, so none can skip a check.

use std::sync::Arc;

use super::routing::Phase;
use super::state::Seat;
use super::{Action, Blocked, Blocking, Engine, EventKind, Input, Limit, Ticket};
use crate::history::{Cause, Transfer};
use crate::tools::Arguments;

/// How many steps `then back` can retrace.
const MAX_SENDERS: usize = 32;

/// Whether the active agent cannot go on, so that it yields whatever a hook says.
fn is_forced(cause: Cause) -> bool {
    matches!(cause, Cause::Requires | Cause::Recovery)
}

pub(super) enum Verdict {
    Granted(Entry),
    /// With the reason, worded for the model.
    Refused(String),
    AtLimit(Limit),
}

/// Permission for an agent to take over.
pub(super) struct Entry {
    agent: usize,
    pub transfer: Transfer,
    /// `None` for its default one.
    payload: Option<Arc<Arguments>>,
    going_back: bool,
}

impl Entry {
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

type Ruling = Result<Option<String>, String>;

/// What the hooks have said of the transfers proposed since an agent last spoke or took over.
/// Routing starts over after each wait, and finds its earlier questions answered here.
#[derive(Default)]
pub(super) struct Vetting(Vec<Question>);

struct Question {
    about: (usize, Cause, Option<String>),
    ticket: Ticket,
    ruling: Option<Ruling>,
}

impl Vetting {
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Engine<'_> {
    pub(super) fn propose(
        &mut self,
        to: usize,
        cause: Cause,
        note: Option<String>,
    ) -> Blocking<Verdict> {
        let (from, place) = self.active();
        if !self.may_speak(place, to)? {
            return Ok(Verdict::Refused("it is not available now".into()));
        }
        let mut transfer = Transfer {
            from: self.program.agent_name(from).into(),
            to: self.program.agent_name(to).into(),
            cause,
            note,
            position: self.data.history.messages().len(),
            time: self.now,
        };
        if from != to {
            if let Some(limit) = self.transfer_limit(cause) {
                return Ok(Verdict::AtLimit(limit));
            }
            match self.vet(to, &transfer)? {
                Ok(note) => transfer.note = note,
                Err(_) if is_forced(cause) => {}
                Err(reason) => return Ok(Verdict::Refused(reason)),
            }
        }
        Ok(Verdict::Granted(Entry { agent: to, transfer, payload: None, going_back: false }))
    }

    /// A transfer by `=>` or `then`, which a refusal skips and a limit turns into an error.
    pub(super) fn propose_by_rule(&mut self, to: usize, cause: Cause) -> Blocking<Option<Entry>> {
        match self.propose(to, cause, None)? {
            Verdict::Granted(entry) => Ok(Some(entry)),
            Verdict::Refused(_) => Ok(None),
            Verdict::AtLimit(limit) => {
                self.halt_at(limit);
                Err(Blocked)
            }
        }
    }

    /// `then back`: to the sender, with the payload that it had.
    pub(super) fn propose_return(&mut self) -> Blocking<Option<Entry>> {
        let Some(Seat { index, payload, .. }) = self.data.progress.senders.last().cloned() else {
            return Ok(None);
        };
        let entry = self.propose_by_rule(index, Cause::Then)?;
        Ok(entry.map(|entry| Entry { payload: Some(payload), going_back: true, ..entry }))
    }

    /// At a handoff limit, brings the `escalate` agent in or else fails the turn.
    pub(super) fn escalate(&mut self, limit: Limit) -> Blocking<Option<Entry>> {
        if let Some(to) = self.program.graph.escalate
            && let Verdict::Granted(entry) = self.propose(to, Cause::Escalation, None)?
        {
            return Ok(Some(entry));
        }
        self.halt_at(limit);
        Ok(None)
    }

    pub(super) fn enter(
        &mut self,
        Entry { agent, mut transfer, payload, going_back }: Entry,
    ) -> Phase {
        let (from, place) = self.active();
        self.data.progress.tally.escalated |= transfer.cause == Cause::Escalation;
        if from == agent && !matches!(transfer.cause, Cause::Jump | Cause::Recovery) {
            return Phase::Speak;
        }
        let seat = self.seat(agent, payload);
        let leaving = self.data.progress.active.replace(seat);
        if from == agent {
            return Phase::Speak;
        }
        let leaving = leaving.unwrap_or_else(|| self.seat(from, None));
        let senders = &mut self.data.progress.senders;
        if is_forced(transfer.cause) {
            senders.clear();
        } else if going_back {
            senders.pop();
        } else {
            if senders.len() >= MAX_SENDERS {
                senders.remove(0);
            }
            senders.push(leaving);
        }
        transfer.position = self.data.history.messages().len();
        self.count_transfer(transfer.cause);
        self.vetting.clear();
        self.emit(place.path, || EventKind::Transfer(transfer.clone()));
        self.data.history.push_transfer(transfer);
        Phase::Speak
    }

    fn seat(&self, index: usize, payload: Option<Arc<Arguments>>) -> Seat {
        let default = || Arc::new(self.program.agents[index].default_payload.clone());
        let agent = self.program.agent_name(index).into();
        Seat { agent, index, payload: payload.unwrap_or_else(default), broken: false }
    }

    fn vet(&mut self, to: usize, transfer: &Transfer) -> Blocking<Ruling> {
        if !self.policy.vets_transfers {
            return Ok(Ok(transfer.note.clone()));
        }
        let about = (to, transfer.cause, transfer.note.clone());
        let Some(index) = self.vetting.0.iter().position(|question| question.about == about) else {
            let ticket = self.issue(self.active().1, Action::Vet(transfer.clone()))?;
            self.vetting.0.push(Question { about, ticket, ruling: None });
            return Err(Blocked);
        };
        if self.vetting.0[index].ruling.is_none()
            && let Some(Input::Vetted(ruling)) = self.receive(self.vetting.0[index].ticket)?
        {
            self.vetting.0[index].ruling = Some(ruling);
        }
        self.vetting.0[index].ruling.clone().ok_or(Blocked)
    }
}

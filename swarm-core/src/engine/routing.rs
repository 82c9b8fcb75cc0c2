//! The routing loop: who speaks, and what follows each reply.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::flow::Job;
use super::open_reply::{OpenReply, Stage};
use super::reply::{Attempts, Heard};
use super::transfer::{Entry, Verdict};
use super::{Ask, Blocked, Blocking, Engine, Limit, Outcome, Place, Speaker, Ticket};
use crate::graph::Then;
use crate::history::{Cause, Message};

/// A turn outside flows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Chat {
    phase: Phase,
    attempts: Attempts,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    /// The active agent is about to speak.
    #[default]
    Speak,
    /// Its model has been asked.
    Listen {
        #[serde(skip)]
        ticket: Ticket,
    },
    /// Its calls are running.
    Call(Box<OpenReply>),
    /// It has answered, and its `then` is next.
    Then,
    /// The manager has been asked who follows.
    Pick {
        #[serde(skip)]
        ticket: Ticket,
    },
    /// The manager has named this agent.
    Picked(String),
    Finished(Outcome),
}

impl Phase {
    pub fn open_reply(&self) -> Option<&OpenReply> {
        if let Self::Call(open) = self { Some(open) } else { None }
    }
}

impl Chat {
    pub fn open_reply(&self) -> Option<&OpenReply> {
        self.phase.open_reply()
    }

    pub fn jobs(&mut self) -> impl Iterator<Item = &mut Job> {
        let stages =
            if let Phase::Call(open) = &mut self.phase { &mut open.stages[..] } else { &mut [] };
        stages.iter_mut().filter_map(|stage| {
            if let Stage::Nested(job) = stage { Some(&mut **job) } else { None }
        })
    }
}

impl<'a> Engine<'a> {
    pub(super) fn converse(&mut self, Chat { phase, attempts }: &mut Chat) -> Blocking<Outcome> {
        loop {
            let (agent, place) = self.active();
            *phase = match phase {
                Phase::Finished(outcome) => return Ok(self.finish(*outcome)),
                Phase::Call(reply) => {
                    self.run_calls(place, agent, reply)?;
                    self.settle(reply, attempts)?
                }
                Phase::Then if self.closing() && self.then_of(agent) == Then::End => {
                    Phase::Finished(Outcome::Ended)
                }
                _ if self.closing() => Phase::Finished(Outcome::Answered),
                Phase::Speak => match self.find_stand_in()? {
                    Some(entry) => self.enter(entry),
                    None => Phase::Listen { ticket: self.ask_active(attempts)? },
                },
                Phase::Listen { ticket } => match self.hear(place, *ticket, attempts, &[])? {
                    Heard::Reply(reply) => Phase::Call(reply),
                    Heard::AskAgain => Phase::Speak,
                    Heard::Failed(error) => {
                        self.halt(error);
                        Phase::Speak
                    }
                    Heard::Unprepared(error) => {
                        // A payload comes from a model, and must not leave the conversation stuck.
                        if let Some(seat) = &mut self.data.progress.active {
                            seat.broken = !seat.payload.0.is_empty();
                        }
                        self.halt(error);
                        Phase::Speak
                    }
                },
                Phase::Then => self.follow_then(attempts)?,
                Phase::Pick { ticket } => self.hear_manager(*ticket, attempts)?,
                Phase::Picked(name) => self.follow_pick(name)?,
            };
        }
    }

    pub(super) fn active(&self) -> (usize, Place<'a>) {
        let agent =
            self.data.active_agent(self.program).expect("a chat opens only with a start agent");
        (agent, Place { path: &self.program.agents[agent].path, snapshot: None })
    }

    /// Who speaks in place of the active agent: the start agent if it cannot go on, or else
    /// the target of its first true `=>`.
    fn find_stand_in(&mut self) -> Blocking<Option<Entry>> {
        self.unless_halted()?;
        let ((agent, place), graph) = (self.active(), &self.program.graph);
        let start = graph.start.unwrap_or(agent);
        let is_broken = self.data.progress.active.as_ref().is_some_and(|seat| seat.broken);
        let cause = if is_broken { Cause::Recovery } else { Cause::Requires };
        if (is_broken || !self.may_speak(place, agent)?)
            && let Verdict::Granted(entry) = self.propose(start, cause, None)?
        {
            return Ok(Some(entry));
        }
        for redirect in graph.members[agent].redirects.iter() {
            if self.holds(place, redirect.guard.as_ref())?
                && let Some(entry) = self.propose_by_rule(redirect.to, Cause::Redirect)?
            {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    fn ask_active(&mut self, attempts: &mut Attempts) -> Blocking<Ticket> {
        let (agent, place) = self.active();
        let offers = self.offers(place, agent)?;
        let payload = self.data.progress.active.as_ref().map(|seat| Arc::clone(&seat.payload));
        let speaker = Speaker::Agent { index: agent, payload, offers };
        self.ask_about_history(place, speaker, String::new(), Vec::new(), attempts)
    }

    pub(super) fn ask_about_history(
        &mut self,
        place: Place<'_>,
        speaker: Speaker,
        briefing: String,
        messages: Vec<Arc<Message>>,
        attempts: &mut Attempts,
    ) -> Blocking<Ticket> {
        if attempts.requests >= self.policy.requests {
            attempts.requests = 0;
            self.halt_at(Limit::Requests(self.policy.requests));
            return Err(Blocked);
        }
        let summary = self.data.progress.summary.clone();
        self.ask(place, Ask { speaker, briefing, sees_history: true, summary, messages })
    }

    fn then_of(&self, agent: usize) -> Then {
        self.program.graph.then_of(agent)
    }

    fn follow_then(&mut self, attempts: &mut Attempts) -> Blocking<Phase> {
        self.unless_halted()?;
        let (agent, place) = self.active();
        let entry = match self.then_of(agent) {
            Then::User => None,
            Then::End => return Ok(Phase::Finished(Outcome::Ended)),
            Then::Auto => return self.ask_manager(attempts),
            Then::Stay if self.may_speak(place, agent)? => return Ok(Phase::Speak),
            Then::Stay => None,
            Then::Agent(to) => self.propose_by_rule(to, Cause::Then)?,
            Then::Back => self.propose_return()?,
        };
        Ok(entry.map_or(Phase::Finished(Outcome::Answered), |entry| self.enter(entry)))
    }

    fn finish(&mut self, outcome: Outcome) -> Outcome {
        let progress = &mut self.data.progress;
        if outcome == Outcome::Ended {
            progress.active = None;
            progress.senders.clear();
        }
        if progress.tally.escalated { Outcome::Escalated } else { outcome }
    }
}

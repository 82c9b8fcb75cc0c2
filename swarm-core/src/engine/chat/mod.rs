//! A turn outside flows: who speaks, and what follows each reply.

mod manager;
mod reply;
mod transfer;

use serde::{Deserialize, Serialize};

pub(super) use transfer::{ActiveAgent, Review};

use super::agent::{AgentState, Next, Requests};
use super::turn::Answer;
use super::{Blocked, Engine, Outcome, Place, Prompt, Speaker};
use crate::graph::Then;
use crate::history::Cause;
use transfer::Grant;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ChatState {
    pub phase: Phase,
    pub agent: AgentState,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    /// The active agent is at work.
    #[default]
    Speak,
    /// It has answered, and its `then` is next.
    Then,
    /// The manager has been asked who follows.
    Picking,
    /// The manager has given this reply.
    Picked(String),
    Finished(Outcome),
}

impl<'a> Engine<'a> {
    pub(super) fn advance_chat(&mut self, chat: &mut ChatState) -> Result<Outcome, Blocked> {
        loop {
            chat.phase = match &chat.phase {
                Phase::Speak => self.speak(&mut chat.agent)?,
                Phase::Then => self.follow_then(&mut chat.agent.requests)?,
                Phase::Picking => self.receive_pick(&mut chat.agent.requests)?,
                Phase::Picked(reply) => self.follow_pick(reply)?,
                Phase::Finished(Outcome::Ended) if let Some(grant) = self.propose_exit()? => {
                    self.transfer(grant)
                }
                Phase::Finished(outcome) => return Ok(self.finish_chat(*outcome)),
            };
        }
    }

    fn speak(&mut self, state: &mut AgentState) -> Result<Phase, Blocked> {
        let (agent, place) = self.active();
        let last = self.state.history.messages().last().cloned();
        match self.advance_agent(place, agent, state, last.as_ref())? {
            Next::Request => {
                self.judge_lapsed_deferred()?;
                self.take_steering(place);
                self.ensure_running()?;
                if let Some(grant) = self.find_redirect()? {
                    return Ok(self.transfer(grant));
                }
                let payload = self.state.head.active.as_ref().and_then(|it| it.payload.clone());
                let speaker =
                    Speaker::Agent { index: agent, payload, offers: self.offers(place, agent)? };
                self.request_in_chat(place, &mut state.requests, Prompt::new(speaker))?;
                Err(Blocked::OnEffect)
            }
            Next::Reply => self.follow_reply(state),
            Next::Silence(text) => {
                self.state.head.turn.answer = Some(Answer::result(place.path.name(), text.into()));
                Ok(Phase::Then)
            }
            Next::Failure { error, instructions_broke } => {
                // A model wrote the payload. If that broke the instructions, the next run yields to
                // the start agent, so that the conversation is not stuck.
                if instructions_broke && let Some(active) = &mut self.state.head.active {
                    active.broken = active.payload.as_ref().is_some_and(|it| !it.0.is_empty());
                }
                Err(error.into())
            }
        }
    }

    /// The agent that has the conversation. A turn keeps its start agent even if `start` changes.
    pub(super) fn active(&mut self) -> (usize, Place<'a>) {
        let program = self.program;
        let active = self.state.head.active.get_or_insert_with(|| {
            let start = program.graph.start.expect("a chat opens only with a start agent");
            ActiveAgent { is_start: true, ..ActiveAgent::new(program, start, None) }
        });
        (active.index, Place::outside_flows(&program.agents[active.index].path))
    }

    /// Who speaks in place of the active agent: the start agent if it cannot go on, or else
    /// the target of its first true `=>`.
    fn find_redirect(&mut self) -> Result<Option<Grant>, Blocked> {
        let ((agent, place), graph) = (self.active(), &self.program.graph);
        let is_broken = self.state.head.active.as_ref().is_some_and(|active| active.broken);
        let cause = if is_broken { Cause::Recovery } else { Cause::Requires };
        if (is_broken || !self.may_speak(place, agent)?)
            && let Some(grant) = self.propose_restart(cause)?
        {
            return Ok(Some(grant));
        }
        for redirect in graph.members[agent].redirects.iter() {
            if self.holds(place, redirect.guard.as_ref())?
                && let Some(grant) = self.propose_by_rule(redirect.to, Cause::Redirect)?
            {
                return Ok(Some(grant));
            }
        }
        Ok(None)
    }

    /// Outside flows, the limit on requests fails the whole turn.
    fn request_in_chat(
        &mut self,
        place: Place<'_>,
        requests: &mut Requests,
        prompt: Prompt,
    ) -> Result<(), Blocked> {
        if let Some(error) = self.request_limit(place, requests)? {
            return Err(error.into());
        }
        self.request(place, requests, prompt)
    }

    fn follow_then(&mut self, requests: &mut Requests) -> Result<Phase, Blocked> {
        let (agent, place) = self.active();
        let grant = match self.program.graph.then_of(agent) {
            Then::User => None,
            Then::End => return Ok(Phase::Finished(Outcome::Ended)),
            Then::Auto => return self.ask_manager(requests),
            Then::Stay if self.may_speak(place, agent)? => return Ok(Phase::Speak),
            Then::Stay => None,
            Then::Agent(to) => self.propose_by_rule(to, Cause::Then)?,
            Then::Back => self.propose_return()?,
        };
        Ok(grant.map_or(Phase::Finished(Outcome::Answered), |grant| self.transfer(grant)))
    }

    /// Ends a chat that a new message cuts short. If a subswarm has just ended, its sender is next.
    pub(super) fn cut_chat_short(&mut self, phase: &Phase) -> Result<(), Blocked> {
        let mut outcome = Outcome::Answered;
        if matches!(phase, Phase::Finished(Outcome::Ended)) {
            match self.propose_exit()? {
                Some(grant) => _ = self.transfer(grant),
                None => outcome = Outcome::Ended,
            }
        }
        self.finish_chat(outcome);
        Ok(())
    }

    fn finish_chat(&mut self, outcome: Outcome) -> Outcome {
        let head = &mut self.state.head;
        head.active.take_if(|active| active.is_start || outcome == Outcome::Ended);
        if outcome == Outcome::Ended {
            head.senders.clear();
        }
        if head.turn.escalated { Outcome::Escalated } else { outcome }
    }
}

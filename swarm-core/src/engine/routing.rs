//! The routing loop: who speaks, and what follows each reply.

use serde::{Deserialize, Serialize};

use super::calls::{NOT_RUN, OpenReply, Stage, UNAVAILABLE};
use super::flow::Job;
use super::reply::{Attempts, Heard};
use super::state::Answer;
use super::transfer::{Entry, Verdict};
use super::{Ask, Blocking, Engine, Limit, Offer, Outcome, Place, Speaker, Ticket};
use crate::graph::{NOTE_PARAMETER, Target, Then};
use crate::history::{CallStatus, Cause, Message};
use crate::tools::Jump;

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

/// Where a reply sends the conversation.
enum Route {
    Stay,
    Enter(Entry),
    Finish(Outcome),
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
                Phase::Call(open) => {
                    self.run_calls(place, agent, open)?;
                    self.settle(open, attempts)?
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
                    Heard::Reply(open) => Phase::Call(open),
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
        let speaker = Speaker::Agent { index: agent, payload: self.seat_payload(agent), offers };
        self.ask_about_history(place, speaker, String::new(), Vec::new(), attempts)
    }

    pub(super) fn ask_about_history(
        &mut self,
        place: Place<'_>,
        speaker: Speaker,
        briefing: String,
        messages: Vec<std::sync::Arc<Message>>,
        attempts: &mut Attempts,
    ) -> Blocking<Ticket> {
        if attempts.requests >= self.policy.requests {
            attempts.requests = 0;
            let error = self.reached(self.active().1, Limit::Requests(self.policy.requests));
            return self.stop(error);
        }
        let summary = self.data.progress.summary.clone();
        self.ask(place, Ask { speaker, briefing, sees_history: true, summary, messages })
    }

    /// Rules 3 and 4: takes at most one transfer, and adds the reply to the history.
    fn settle(&mut self, open: &mut OpenReply, attempts: &mut Attempts) -> Blocking<Phase> {
        let (agent, place) = self.active();
        let last_jump = open.stages.iter().rposition(|stage| matches!(stage, Stage::Jumped(_)));
        let route = match last_jump {
            Some(index) => self.judge_jump(open, index)?,
            None if self.closing() => Route::Stay,
            None => self.judge_handoffs(open)?,
        };
        for index in 0..open.stages.len() {
            let reason = match (&open.stages[index], last_jump) {
                (Stage::Jumped(_), Some(last)) if index < last => {
                    open.message.calls[index].result +=
                        "\n(Not followed: a later tool chose who goes next.)";
                    continue;
                }
                (stage, _) if stage.is_finished() => continue,
                (_, Some(_)) => "Not transferred: a tool chose who goes next.",
                _ if self.closing() => NOT_RUN,
                _ => "Not transferred: only a reply's first permitted handoff counts.",
            };
            self.close(place, open, index, CallStatus::NotRun, reason);
        }

        if let Some(error) = open.bad_answer(attempts) {
            self.halt(error);
        }
        let typed_answer = open.answer().cloned();
        let after = match (open.stages.is_empty(), &self.program.graph.members[agent].agent.output)
        {
            _ if typed_answer.is_some() => Phase::Then,
            (true, None) => Phase::Then,
            (true, Some(_)) => Phase::Finished(Outcome::Answered),
            (false, _) => Phase::Speak,
        };
        let Message { author, text, .. } = &open.message;
        let answer = match (typed_answer, &after, &route) {
            (Some(value), ..) => {
                attempts.bad_answers = 0;
                Answer::result(author, value)
            }
            (None, Phase::Then, _) => Answer::result(author, text.as_str().into()),
            (None, Phase::Finished(_), _) | (None, _, Route::Finish(_)) if !text.is_empty() => {
                Answer::remark(author, text)
            }
            _ => None,
        };
        let tally = &mut self.data.progress.tally;
        tally.answer = answer.or(tally.answer.take());
        self.data.history.push(open.finish());
        Ok(match route {
            Route::Stay => after,
            Route::Enter(entry) => self.enter(entry),
            Route::Finish(outcome) => Phase::Finished(outcome),
        })
    }

    fn judge_jump(&mut self, open: &mut OpenReply, index: usize) -> Blocking<Route> {
        let (name, payload) = match &open.stages[index] {
            Stage::Jumped(Jump::Agent { name, payload }) => (name, payload),
            Stage::Jumped(Jump::User) => return Ok(Route::Finish(Outcome::Answered)),
            Stage::Jumped(Jump::End) => return Ok(Route::Finish(Outcome::Ended)),
            _ => return Ok(Route::Stay),
        };
        let verdict = match self.program.agent_named(name) {
            Some(to) => self.propose(to, Cause::Jump, None)?,
            None => Verdict::Refused("it is not in this swarm".into()),
        };
        let reason = match verdict {
            Verdict::Granted(entry) => {
                return Ok(Route::Enter(entry.with_payload(payload.clone())));
            }
            Verdict::Refused(reason) => reason,
            Verdict::AtLimit(limit) => {
                let error = self.reached(self.active().1, limit);
                self.halt(error);
                "there have been too many transfers".into()
            }
        };
        open.message.calls[index].result += &format!("\n(Not transferred to {name}: {reason}.)");
        Ok(Route::Stay)
    }

    fn judge_handoffs(&mut self, open: &mut OpenReply) -> Blocking<Route> {
        let ((agent, place), program) = (self.active(), self.program);
        for index in 0..open.stages.len() {
            let offer = || self.resolve(place, agent, &open.message.calls[index].name);
            let (Stage::Queued(_), Some(Offer::Handoff(edge))) = (&open.stages[index], offer())
            else {
                continue;
            };
            let edge = &program.graph.members[agent].handoffs[edge];
            let Target::Agent(to) = edge.to else { continue };
            if !self.may_follow(place, agent, edge)? {
                self.close(place, open, index, CallStatus::Refused, UNAVAILABLE);
                continue;
            }
            let mut payload = match program.agents[to].handoff.decode(open.given(index)) {
                Ok(payload) => payload,
                Err(error) => {
                    self.close_invalid(place, open, index, &error);
                    continue;
                }
            };
            let note = payload.take_text(NOTE_PARAMETER);
            match self.propose(to, Cause::Handoff, note)? {
                Verdict::Granted(entry) => {
                    self.close(place, open, index, CallStatus::Ok, entry.announcement());
                    return Ok(Route::Enter(entry.with_payload(payload)));
                }
                Verdict::Refused(reason) => {
                    self.close(
                        place,
                        open,
                        index,
                        CallStatus::Refused,
                        format!("Not transferred: {reason}."),
                    );
                }
                Verdict::AtLimit(limit) => {
                    let entry = self.escalate(limit)?;
                    let result = "Not transferred: there have been too many handoffs.";
                    self.close(place, open, index, CallStatus::Refused, result);
                    return Ok(entry.map_or(Route::Stay, Route::Enter));
                }
            }
        }
        Ok(Route::Stay)
    }

    fn then_of(&self, agent: usize) -> Then {
        self.program.graph.members[agent].then.unwrap_or(self.program.graph.default_then)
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
            // `default then a` also covers `a` itself, whose answer is then for the user.
            Then::Agent(to) if to == agent => None,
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

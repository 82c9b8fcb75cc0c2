//! Rules 3 and 4: what follows a reply whose calls have run.

use super::calls::{Closing, NOT_RUN, UNAVAILABLE, invalid};
use super::open_reply::{OpenCall, OpenReply, Stage};
use super::reply::Attempts;
use super::routing::Phase;
use super::state::Answer;
use super::transfer::{Entry, Verdict};
use super::{Blocking, Engine, Offer, Outcome};
use crate::graph::{NOTE_PARAMETER, Target};
use crate::history::{CallStatus, Cause, Message};
use crate::tools::Jump;

/// Where a reply's calls send the conversation.
enum Route {
    Stay,
    Enter(Entry),
    Finish(Outcome),
}

impl Engine<'_> {
    /// Takes at most one transfer, and adds the reply to the history.
    pub(super) fn settle(
        &mut self,
        reply: &mut OpenReply,
        attempts: &mut Attempts,
    ) -> Blocking<Phase> {
        let (agent, place) = self.active();
        let last_jump = reply.stages.iter().rposition(|stage| matches!(stage, Stage::Jumped(_)));
        let route = match last_jump {
            Some(index) => self.judge_jump(&mut reply.call(place, index))?,
            None if self.closing() => Route::Stay,
            None => self.judge_handoffs(reply)?,
        };
        self.pass_over_other_transfers(reply, last_jump);
        if let Some(error) = reply.bad_answer(attempts) {
            self.halt(error);
        }

        let Message { author, text, calls, .. } = &reply.message;
        let has_output = self.program.graph.members[agent].agent.output.is_some();
        let remark = || Answer::remark(author, text).filter(|_| !text.is_empty());
        let (answer, unless_routed) = match reply.answer() {
            Some(typed) => {
                attempts.bad_answers = 0;
                (Answer::result(author, typed.clone()), Phase::Then)
            }
            None if calls.is_empty() && has_output => {
                (remark(), Phase::Finished(Outcome::Answered))
            }
            None if calls.is_empty() => (Answer::result(author, text.as_str().into()), Phase::Then),
            None if matches!(route, Route::Finish(_)) => (remark(), Phase::Speak),
            None => (None, Phase::Speak),
        };
        if answer.is_some() {
            self.data.progress.tally.answer = answer;
        }
        self.data.history.push(reply.finish());
        Ok(match route {
            Route::Stay => unless_routed,
            Route::Enter(entry) => self.enter(entry),
            Route::Finish(outcome) => Phase::Finished(outcome),
        })
    }

    /// Says in the result of each jump and handoff that was not judged why it is not taken.
    fn pass_over_other_transfers(&mut self, reply: &mut OpenReply, last_jump: Option<usize>) {
        for index in 0..reply.stages.len() {
            let reason = match (&reply.stages[index], last_jump) {
                (Stage::Jumped(_), Some(last)) if index < last => {
                    reply.message.calls[index].result +=
                        "\n(Not followed: a later tool chose who goes next.)";
                    continue;
                }
                (stage, _) if stage.is_finished() => continue,
                (_, Some(_)) => "Not transferred: a tool chose who goes next.",
                _ if self.closing() => NOT_RUN.1,
                _ => "Not transferred: only a reply's first permitted handoff counts.",
            };
            let call = &mut reply.call(self.active().1, index);
            self.close(call, Closing(CallStatus::NotRun, reason));
        }
    }

    fn judge_jump(&mut self, call: &mut OpenCall<'_>) -> Blocking<Route> {
        let (name, payload) = match call.stage() {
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
                self.halt_at(limit);
                "there have been too many transfers".into()
            }
        };
        let refusal = format!("\n(Not transferred to {name}: {reason}.)");
        call.record().result += &refusal;
        Ok(Route::Stay)
    }

    fn judge_handoffs(&mut self, reply: &mut OpenReply) -> Blocking<Route> {
        let place = self.active().1;
        for index in 0..reply.stages.len() {
            if let Some(route) = self.judge_handoff(&mut reply.call(place, index))? {
                return Ok(route);
            }
        }
        Ok(Route::Stay)
    }

    /// `None` if the call is no handoff or is refused, so that a later one has its chance.
    fn judge_handoff(&mut self, call: &mut OpenCall<'_>) -> Blocking<Option<Route>> {
        let Some(given) = call.given() else { return Ok(None) };
        let ((agent, place), program) = (self.active(), self.program);
        let Some(Offer::Handoff(edge)) = self.resolve(agent, call) else { return Ok(None) };
        let edge = &program.graph.members[agent].handoffs[edge];
        let Target::Agent(to) = edge.to else { return Ok(None) };
        if !self.may_follow(place, agent, edge)? {
            self.close(call, UNAVAILABLE);
            return Ok(None);
        }
        let mut payload = match program.agents[to].handoff.decode(given) {
            Ok(payload) => payload,
            Err(error) => {
                self.close(call, invalid(&error));
                return Ok(None);
            }
        };
        let (reason, route) =
            match self.propose(to, Cause::Handoff, payload.take_text(NOTE_PARAMETER))? {
                Verdict::Granted(entry) => {
                    call.record().note = entry.transfer.note.clone();
                    self.close(call, Closing(CallStatus::Ok, entry.announcement()));
                    return Ok(Some(Route::Enter(entry.with_payload(payload))));
                }
                Verdict::Refused(reason) => (reason, None),
                Verdict::AtLimit(limit) => {
                    let route = self.escalate(limit)?.map_or(Route::Stay, Route::Enter);
                    ("there have been too many handoffs".into(), Some(route))
                }
            };
        self.close(call, Closing(CallStatus::Refused, format!("Not transferred: {reason}.")));
        Ok(route)
    }
}

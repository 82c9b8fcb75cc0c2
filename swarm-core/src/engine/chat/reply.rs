//! What follows a reply whose calls have run: at most one transfer, and its place in the history.

use serde_json::Value;

use super::Phase;
use super::transfer::{Grant, Ruling};
use crate::engine::agent::{AgentState, FinishedReply};
use crate::engine::call::{CallResult, CallState, OpenCall, OpenReply};
use crate::engine::turn::Answer;
use crate::engine::{Blocked, Engine, Offer, Outcome};
use crate::graph::{Callee, NOTE_PARAMETER, Target};
use crate::history::{CallKind, CallStatus, Cause, Message};
use crate::tools::Jump;

/// Where a reply's calls send the conversation.
enum Route {
    Stay,
    Transfer(Grant),
    Finish(Outcome),
}

impl Engine<'_> {
    pub(in crate::engine) fn follow_reply(
        &mut self,
        state: &mut AgentState,
    ) -> Result<Phase, Blocked> {
        let (agent, place) = self.active();
        let Some(reply) = &mut state.reply else { return Ok(Phase::Speak) };
        let last_jump = reply.iter().rposition(|(_, state)| matches!(state, CallState::Jumped(_)));
        let route = match last_jump {
            Some(index) => self.judge_jump(&mut reply.open_call(place, index))?,
            None => self.judge_handoffs(reply)?,
        };
        self.pass_over_other_transfers(reply, last_jump);

        let Some(FinishedReply { message, answer }) = self.take_finished_reply(agent, state) else {
            return Ok(Phase::Speak);
        };
        let Message { author, text, calls, .. } = &*message;
        let remark = || (!text.is_empty()).then(|| Answer::remark(author, text));
        let (answer, unless_routed) = match answer {
            Some(Ok(typed)) => (Some(Answer::result(author, typed)), Phase::Then),
            Some(Err(error)) => {
                self.fail(error);
                (None, Phase::Speak)
            }
            None if calls.is_empty() && self.program.has_output(agent) => {
                (remark(), Phase::Finished(Outcome::Answered))
            }
            None if calls.is_empty() => {
                (Some(Answer::result(author, text.as_str().into())), Phase::Then)
            }
            None if matches!(route, Route::Finish(_)) => (remark(), Phase::Speak),
            None => (None, Phase::Speak),
        };
        if answer.is_some() {
            self.state.head.turn.answer = answer;
        }
        self.state.history.push(message);
        let next = match route {
            Route::Stay => unless_routed,
            Route::Transfer(grant) => self.transfer(grant),
            Route::Finish(outcome) => Phase::Finished(outcome),
        };
        Ok(self.end_if_shown(place.path.name(), next))
    }

    /// Says in the result of each jump and handoff that was not judged why it is not taken.
    fn pass_over_other_transfers(&mut self, reply: &mut OpenReply, last_jump: Option<usize>) {
        let place = self.active().1;
        for index in 0..reply.len() {
            let call = &mut reply.open_call(place, index);
            let reason = match (call.state(), last_jump) {
                (CallState::Jumped(_), Some(last)) if index < last => {
                    call.record_mut().result +=
                        "\n(Not followed: a later tool chose who goes next.)";
                    continue;
                }
                (state, _) if state.is_finished() => continue,
                (_, Some(_)) => "Not transferred: a tool chose who goes next.",
                (_, None) => "Not transferred: only a reply's first permitted handoff counts.",
            };
            self.skip_call(call, CallResult::not_run(reason));
        }
    }

    fn judge_jump(&mut self, call: &mut OpenCall<'_>) -> Result<Route, Blocked> {
        let (name, payload) = match call.state() {
            CallState::Jumped(Jump::Agent { name, payload }) => (name, payload),
            CallState::Jumped(Jump::User) => return Ok(Route::Finish(Outcome::Answered)),
            CallState::Jumped(Jump::End) => return Ok(Route::Finish(Outcome::Ended)),
            _ => return Ok(Route::Stay),
        };
        let name = &self.program.graph.full_name(Callee::Agent(self.active().0), name);
        let ruling = match self.program.agent_named(name) {
            Some(to) => self.propose(to, Cause::Jump, None)?,
            None => Ruling::Refused("it is not in this swarm".into()),
        };
        let reason = match ruling {
            Ruling::Granted(grant) => {
                return Ok(Route::Transfer(grant.with_payload(payload.clone())));
            }
            Ruling::Refused(reason) => reason,
            Ruling::AtLimit(limit) => {
                let error = self.limit_reached(call.place, limit)?;
                self.fail(error);
                "there have been too many transfers".into()
            }
        };
        let refusal = format!("\n(Not transferred to {name}: {reason}.)");
        call.record_mut().result += &refusal;
        Ok(Route::Stay)
    }

    fn judge_handoffs(&mut self, reply: &mut OpenReply) -> Result<Route, Blocked> {
        let place = self.active().1;
        for index in 0..reply.len() {
            if let Some(route) = self.judge_handoff(&mut reply.open_call(place, index))? {
                return Ok(route);
            }
        }
        Ok(Route::Stay)
    }

    /// `None` if the call is no handoff or is refused, so that a later one has its chance.
    fn judge_handoff(&mut self, call: &mut OpenCall<'_>) -> Result<Option<Route>, Blocked> {
        let ((agent, place), program) = (self.active(), self.program);
        if !matches!(call.state(), CallState::Queued) {
            return Ok(None);
        }
        let Some(Offer::Handoff(edge)) = self.resolve(agent, call) else { return Ok(None) };
        let edge = &program.graph.members[agent].handoffs[edge];
        let Target::Agent(to) = edge.to else { return Ok(None) };
        if !self.may_follow(place, agent, edge)? {
            self.finish_call(call, CallResult::unavailable());
            return Ok(None);
        }
        let mut payload = match program.agents[to].handoff.decode(call.arguments()) {
            Ok(payload) => payload,
            Err(error) => {
                self.finish_call(call, CallResult::invalid(&error));
                return Ok(None);
            }
        };
        let note = payload.take_text(NOTE_PARAMETER);
        let (reason, route) = match self.propose(to, Cause::Handoff, note.clone())? {
            Ruling::Granted(grant) => {
                if grant.transfer.note != note {
                    replace_note(call, grant.transfer.note.as_deref());
                }
                call.record_mut().note = grant.transfer.note.clone();
                self.finish_call(call, CallResult::ok(grant.announcement()));
                return Ok(Some(Route::Transfer(grant.with_payload(payload))));
            }
            Ruling::Refused(reason) => (reason, None),
            Ruling::AtLimit(limit) => {
                let route = self.escalate(limit)?.map_or(Route::Stay, Route::Transfer);
                ("there have been too many handoffs".into(), Some(route))
            }
        };
        let text = format!("Not transferred: {reason}.");
        self.finish_call(call, CallResult::new(CallStatus::Refused, text));
        Ok(route)
    }
}

/// Leaves nothing in the reply of a note that a hook has changed. Its other handoffs are not taken,
/// and could repeat the note.
fn replace_note(taken: &mut OpenCall<'_>, note: Option<&str>) {
    for index in 0..taken.reply.len() {
        let note = note.filter(|_| index == taken.index);
        let call = &mut taken.reply.open_call(taken.place, index);
        if call.record().kind == CallKind::Handoff {
            let mut arguments = call.arguments();
            arguments.shift_remove(NOTE_PARAMETER);
            arguments.extend(note.map(|note| (NOTE_PARAMETER.into(), note.into())));
            let record = call.record_mut();
            (record.arguments, record.malformed_arguments) =
                (Value::from(arguments).to_string(), None);
        }
    }
    taken.reply.forget_reasoning();
}

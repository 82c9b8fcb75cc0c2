//! An agent as a step of a flow: it speaks and calls its tools until it has an output.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::flow::Task;
use super::open_reply::OpenReply;
use super::reply::{Attempts, Heard, exhausted};
use super::routing::Phase;
use super::step::{StepResult, jump_failure};
use super::{Ask, Blocking, Engine, Error, ErrorKind, Limit, Place, Speaker};
use crate::graph::FINAL_ANSWER_TOOL;
use crate::history::{FLOW, Message, Role};
use crate::tools::Arguments;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct AgentRun {
    payload: Arc<Arguments>,
    pub phase: Phase,
    attempts: Attempts,
}

impl AgentRun {
    pub fn new(payload: Arguments) -> Self {
        Self { payload: Arc::new(payload), phase: Phase::Speak, attempts: Attempts::default() }
    }
}

impl Engine<'_> {
    pub(super) fn advance_agent(
        &mut self,
        task: &Task,
        place: Place<'_>,
        agent: usize,
        briefing: &str,
        AgentRun { payload, phase, attempts }: &mut AgentRun,
        messages: &mut Vec<Arc<Message>>,
    ) -> Blocking<StepResult> {
        loop {
            match phase {
                Phase::Call(reply) => {
                    self.run_calls(place, agent, reply)?;
                    let result = self.conclude(agent, reply, attempts, messages);
                    *phase = Phase::Speak;
                    if let Some(result) = result {
                        return Ok(result.map_err(Error::from));
                    }
                }
                _ if self.closing() => return Ok(Err(ErrorKind::Abandoned.into())),
                Phase::Listen { ticket } => {
                    let heard = self.hear(place, *ticket, attempts, messages)?;
                    *phase = Phase::Speak;
                    match heard {
                        Heard::Reply(reply) => *phase = Phase::Call(reply),
                        Heard::AskAgain => {}
                        Heard::Failed(error) if matches!(error.kind(), ErrorKind::Model(_)) => {
                            return Ok(Err(error));
                        }
                        Heard::Failed(error) | Heard::Unprepared(error) => {
                            return self.stop(place.blame(error));
                        }
                    }
                }
                _ => {
                    if let Some(error) = self.bar_to_speaking(place, agent, attempts)? {
                        return Ok(Err(error));
                    }
                    let (payload, offers) = (Some(Arc::clone(payload)), self.offers(place, agent)?);
                    let shown = std::iter::once(&task.message).chain(&*messages);
                    let ask = Ask {
                        speaker: Speaker::Agent { index: agent, payload, offers },
                        briefing: briefing.to_owned(),
                        sees_history: task.sees_history,
                        summary: self.data.progress.summary.clone(),
                        messages: shown.cloned().collect(),
                    };
                    *phase = Phase::Listen { ticket: self.ask(place, ask)? };
                }
            }
        }
    }

    /// Why the step may make no more requests.
    fn bar_to_speaking(
        &mut self,
        place: Place<'_>,
        agent: usize,
        attempts: &mut Attempts,
    ) -> Blocking<Option<Error>> {
        self.unless_halted()?;
        if !self.may_speak(place, agent)? {
            return Ok(Some(ErrorKind::Step("its `requires` does not hold".into()).into()));
        }
        if attempts.requests >= self.policy.step_requests {
            attempts.requests = 0;
            return Ok(Some(self.reached(place, Limit::StepRequests(self.policy.step_requests))));
        }
        Ok(None)
    }

    /// Files an agent step's reply. Gives the step's result, or `None` if it speaks again.
    fn conclude(
        &mut self,
        agent: usize,
        reply: &mut OpenReply,
        attempts: &mut Attempts,
        messages: &mut Vec<Arc<Message>>,
    ) -> Option<Result<Value, ErrorKind>> {
        let failure = jump_failure(reply).or_else(|| reply.bad_answer(attempts));
        let result = failure.map(Err).or_else(|| reply.answer().cloned().map(Ok));
        let message = Arc::new(reply.finish());
        messages.push(Arc::clone(&message));
        if !message.calls.is_empty() {
            return result;
        }
        if self.program.graph.members[agent].agent.output.is_none() {
            return Some(Ok(message.text.clone().into()));
        }
        let reminder = format!("Give your answer by calling `{FINAL_ANSWER_TOOL}`.");
        messages.push(Arc::new(self.message(Role::User, FLOW, reminder)));
        exhausted(&mut attempts.bad_answers).then(|| {
            let reason =
                format!("it answered in plain text rather than through `{FINAL_ANSWER_TOOL}`");
            Err(ErrorKind::InvalidOutput { agent: message.author.clone(), reason })
        })
    }
}

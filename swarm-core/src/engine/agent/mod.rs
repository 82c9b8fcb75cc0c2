//! The agent loop, which chats and flow steps share: ask the model, run its calls, ask again.

mod answer;
mod request;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use answer::FinishedReply;
pub(super) use request::Requests;

use super::call::OpenReply;
use super::{Blocked, Completion, Engine, Error, Place};
use crate::history::{Call, CallKind, CallStatus, Message, MessageId, Role};
use crate::models::{ModelError, ModelErrorKind};

/// How often an empty reply or an invalid typed answer is tried again.
const RETRIES: u8 = 2;

/// How far an agent has got, and what it has used of its allowances.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct AgentState {
    pub requests: Requests,
    pub reply: Option<Box<OpenReply>>,
    pub empty_replies: u8,
    pub bad_answers: u8,
}

/// Where the loop has stopped for its chat or step to decide.
pub(super) enum Next {
    /// The model is to be asked, if the agent may still speak.
    Request,
    /// All calls of the open reply have their results, but for its handoffs.
    Reply,
    /// The model has nothing to add to this text, which it wrote beside its last calls.
    Silence(String),
    Failure {
        error: Error,
        instructions_broke: bool,
    },
}

impl Engine<'_> {
    /// `last` is the newest message that the agent's model is shown.
    pub(super) fn advance_agent(
        &mut self,
        place: Place<'_>,
        agent: usize,
        state: &mut AgentState,
        last: Option<&Arc<Message>>,
    ) -> Result<Next, Blocked> {
        if let Some((id, completion)) = self.receive_completion(place, &mut state.requests)? {
            let instructions_broke = completion.instructions_broke;
            match self.reply_message(place, id, *completion) {
                Ok(Some(message)) => {
                    state.empty_replies = 0;
                    state.reply = Some(self.open_reply(place, agent, message));
                }
                Ok(None) => return Ok(self.after_empty_reply(agent, state, last)),
                Err(error) => return Ok(Next::Failure { error, instructions_broke }),
            }
        }
        let Some(reply) = &mut state.reply else { return Ok(Next::Request) };
        self.advance_calls(place, agent, reply)?;
        self.judge_answers(place, agent, reply);
        Ok(Next::Reply)
    }

    /// The reply as the history will hold it, or `None` if it is empty.
    fn reply_message(
        &self,
        place: Place<'_>,
        id: MessageId,
        Completion { asked, usage, reply, .. }: Completion,
    ) -> Result<Option<Message>, Error> {
        let reply = *reply?;
        let (calls, most) = (reply.calls.len(), self.policy.calls_per_reply);
        if calls > most {
            let reason = format!(
                "the reply has {calls} calls, and the limit is {most} (`max_calls_per_reply`)"
            );
            return Err(ModelError::new(ModelErrorKind::TooLarge, reason).into());
        }
        let text = if reply.text.trim().is_empty() { String::new() } else { reply.text };
        Ok((calls > 0 || !text.is_empty()).then(|| Message {
            id,
            time: self.now,
            usage: usage.unwrap_or_default(),
            asked: Some(asked),
            reasoning: reply.reasoning.map(Into::into),
            model: reply.model.map(Into::into),
            provider_state: reply.provider_state.map(Box::new),
            calls: (reply.calls.into_iter())
                .map(|call| Call::new(call.id, call.name, call.arguments))
                .collect(),
            ..Message::new(Role::Agent, place.path.name(), text)
        }))
    }

    /// An empty reply is tried again, unless the agent has already answered beside its last calls.
    fn after_empty_reply(
        &self,
        agent: usize,
        state: &mut AgentState,
        last: Option<&Arc<Message>>,
    ) -> Next {
        let has_answered = |message: &&Arc<Message>| {
            let succeeded = |call: &Call| {
                call.status == CallStatus::Ok
                    && matches!(call.kind, CallKind::Tool | CallKind::Flow)
            };
            message.role == Role::Agent
                && message.author == self.program.agent_name(agent)
                && !message.text.is_empty()
                && !message.calls.is_empty()
                && message.calls.iter().all(succeeded)
        };
        if count_failure(&mut state.empty_replies) {
            let reason = format!("the model gave {} empty replies in a row", RETRIES + 1);
            let error = ModelError::new(ModelErrorKind::Empty, reason).into();
            return Next::Failure { error, instructions_broke: false };
        }
        let answered = last.filter(has_answered).filter(|_| !self.program.has_output(agent));
        answered.map_or(Next::Request, |message| Next::Silence(message.text.clone()))
    }
}

/// Counts one more failure in a row. True when the retries are used up, and then the count starts
/// again, so that `proceed` has retries of its own.
pub(super) fn count_failure(failures: &mut u8) -> bool {
    *failures = if *failures >= RETRIES { 0 } else { *failures + 1 };
    *failures == 0
}

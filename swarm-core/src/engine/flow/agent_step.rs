//! An agent as a step of a flow: it speaks and calls its tools until it has an output.

use std::sync::Arc;

use super::step::unfit_input;
use super::tool_step::jump_failure;
use super::{Frame, StepResult};
use crate::engine::agent::{AgentState, FinishedReply, Next, count_failure};
use crate::engine::state::Table;
use crate::engine::{Blocked, Engine, Error, ErrorKind, Place, Prompt, Speaker};
use crate::graph::FINAL_ANSWER_TOOL;
use crate::history::{FLOW, Message, Role};

impl Engine<'_> {
    pub(super) fn advance_agent_step(
        &mut self,
        frame: Frame<'_>,
        place: Place<'_>,
        agent: usize,
        state: &mut AgentState,
        messages: &mut Table<Vec<Arc<Message>>>,
    ) -> Result<StepResult, Blocked> {
        loop {
            match self.advance_agent(place, agent, state, messages.last())? {
                Next::Request => return self.request_in_step(frame, place, agent, state, messages),
                Next::Reply => {
                    if let Some(result) = self.step_result(agent, state, messages) {
                        return Ok(result);
                    }
                }
                Next::Silence(text) => return Ok(Ok(text.into())),
                Next::Failure { error, .. } if is_the_steps_own(&error) => return Ok(Err(error)),
                Next::Failure { error, .. } => return Err(place.blame(error).into()),
            }
        }
    }

    /// Blocks on a new request, or else gives the reason why the step may make none.
    fn request_in_step(
        &mut self,
        frame: Frame<'_>,
        place: Place<'_>,
        agent: usize,
        state: &mut AgentState,
        messages: &mut Table<Vec<Arc<Message>>>,
    ) -> Result<StepResult, Blocked> {
        self.ensure_running()?;
        let parameters = &self.program.code.agents[agent].parameters;
        let payload = match parameters.decode_positional(frame.owned_inputs()) {
            Ok(payload) => Some(Arc::new(payload)),
            Err(error) => return Ok(Err(unfit_input(error))),
        };
        if messages.is_empty()
            && let Some(text) = self.brief(frame, false)
        {
            messages.push(Arc::new(self.new_message(Role::User, FLOW, text)));
        }
        if !self.may_speak(place, agent)? {
            return Ok(Err(ErrorKind::Step("its `requires` does not hold".into()).into()));
        }
        if let Some(error) = self.request_limit(place, &mut state.requests)? {
            return Ok(Err(error));
        }
        let mut shown = vec![Arc::clone(frame.task)];
        let mut own = messages.iter().peekable();
        if frame.earlier.is_some_and(|earlier| earlier.is_shared()) {
            // The saved brief leaves out what many steps share, and the model is shown all of it.
            own.next_if(|saved_brief| saved_brief.role == Role::User);
            let brief = self.brief(frame, true);
            shown.extend(brief.map(|text| Arc::new(Message::new(Role::User, FLOW, text))));
        }
        shown.extend(own.cloned());
        let speaker = Speaker::Agent { index: agent, payload, offers: self.offers(place, agent)? };
        let prompt = Prompt {
            instructions: self.awareness(place.path),
            sees_history: frame.sees_history,
            messages: shown,
            ..Prompt::new(speaker)
        };
        self.request(place, &mut state.requests, prompt)?;
        Err(Blocked::OnEffect)
    }

    /// Keeps the finished reply. Gives the step's result, or `None` if the agent speaks again.
    fn step_result(
        &mut self,
        agent: usize,
        state: &mut AgentState,
        messages: &mut Table<Vec<Arc<Message>>>,
    ) -> Option<StepResult> {
        let jumped = jump_failure(state.reply.as_ref()?);
        let FinishedReply { message, answer } = self.take_finished_reply(agent, state)?;
        messages.push(Arc::clone(&message));
        if jumped.is_some() || answer.is_some() || !message.calls.is_empty() {
            return jumped.map(Err).or(answer.map(|it| self.rewrite_closed_answer(agent, it?)));
        }
        if !self.program.has_output(agent) {
            return Some(Ok(message.text.clone().into()));
        }
        let reminder = format!("Give your answer by calling `{FINAL_ANSWER_TOOL}`.");
        messages.push(Arc::new(self.new_message(Role::User, FLOW, reminder)));
        count_failure(&mut state.bad_answers).then(|| {
            let reason =
                format!("it answered in plain text rather than through `{FINAL_ANSWER_TOOL}`");
            Err(ErrorKind::InvalidOutput { agent: message.author.clone(), reason }.into())
        })
    }
}

/// A model's failure is the step's. One in the application's code or setup is the run's, so that
/// no `try`, `or` or calling agent can turn a wrong key into a result.
fn is_the_steps_own(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Model(error) if !error.is_misconfiguration())
}

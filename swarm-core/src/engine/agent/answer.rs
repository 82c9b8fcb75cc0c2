//! An agent's typed answer.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{AgentState, count_failure};
use crate::engine::call::{CallResult, CallState, OpenReply};
use crate::engine::{Engine, Error, ErrorKind, Place};
use crate::history::{Call, CallKind, CallStatus, Message};
use crate::tools::Parameters;
use crate::tools::json::{check_depth, first_loss};

/// A reply whose calls all have their results.
pub(in crate::engine) struct FinishedReply {
    pub message: Arc<Message>,
    /// The typed answer in it, or the error once the agent has given too many invalid ones.
    pub answer: Option<Result<Value, Error>>,
}

impl Engine<'_> {
    /// An answer was written before the results of the calls beside it, so it stands only if they
    /// all succeeded.
    pub(super) fn judge_answers(&mut self, place: Place<'_>, agent: usize, reply: &mut OpenReply) {
        let Some(output) = &self.program.code.agents[agent].output else { return };
        let has_failed = |call: &&Call| {
            matches!(call.kind, CallKind::Tool | CallKind::Flow) && call.status != CallStatus::Ok
        };
        for index in 0..reply.len() {
            let call = &mut reply.open_call(place, index);
            if !matches!(call.state(), CallState::Answering) {
                continue;
            }
            let result = if call.reply.output().is_some() {
                CallResult::not_run("Not used: you have already answered.")
            } else if let Some(Call { name, .. }) =
                call.reply.message().calls.iter().find(has_failed)
            {
                CallResult::not_run(format!(
                    "Not accepted: `{name:.64}` did not succeed. Read its result, then answer again."
                ))
            } else {
                match output.decode_answer(call.arguments()) {
                    Ok(answer) => {
                        self.finish_call(call, CallResult::ok("Answer accepted."));
                        *call.state_mut() = CallState::Output(answer);
                        continue;
                    }
                    Err(error) => CallResult::invalid(&error),
                }
            };
            self.finish_call(call, result);
        }
    }

    /// Takes the open reply, if there is one, once all of its calls have their results.
    pub(in crate::engine) fn take_finished_reply(
        &self,
        agent: usize,
        state: &mut AgentState,
    ) -> Option<FinishedReply> {
        let reply = state.reply.take()?;
        let called = reply.output().cloned();
        let message = Arc::new(reply.into_message());
        let output = self.program.code.agents[agent].output.as_ref();
        let written =
            || answer_in_text(output.filter(|_| message.calls.is_empty())?, &message.text);
        let is_invalid =
            |call: &&Call| call.kind == CallKind::Answer && call.status == CallStatus::Invalid;
        let answer = if let Some(answer) = called.or_else(written) {
            state.bad_answers = 0;
            Some(Ok(answer))
        } else if let Some(invalid) = message.calls.iter().rfind(is_invalid)
            && count_failure(&mut state.bad_answers)
        {
            let (agent, reason) = (message.author.clone(), invalid.result.clone());
            Some(Err(ErrorKind::InvalidOutput { agent, reason }.into()))
        } else {
            None
        };
        Some(FinishedReply { message, answer })
    }
}

/// The answer, if the whole text is its JSON or that of the call which would give it. Text that
/// fits only after a conversion, or with a part left out, is no answer.
fn answer_in_text(output: &Parameters, text: &str) -> Option<Value> {
    let text = text.trim();
    let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let json = fenced.map_or(text, |block| block.strip_prefix("json").unwrap_or(block));
    let written: Value = serde_json::from_str(json).ok()?;
    if written.is_null() || check_depth(&written).is_err() {
        return None;
    }
    let name = output.names().next()?;
    let wrap = |value: &Value| Map::from_iter([(name.to_owned(), value.clone())]);
    let as_arguments = written.as_object().cloned();
    as_arguments.into_iter().chain([wrap(&written)]).find_map(|arguments| {
        let answer = output.decode_answer(arguments).ok()?;
        let is_whole = |read: &Value| first_loss(&written, read).is_none();
        (is_whole(&answer) || is_whole(&wrap(&answer).into())).then_some(answer)
    })
}

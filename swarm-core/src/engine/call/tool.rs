//! One call of a tool, from its arguments to its result. A tool without a key starts at most once.

use std::sync::Arc;

use serde_json::Value;

use super::admission::place_of;
use super::{Admission, CallResult, CallState, OpenCall, ToolState};
use crate::engine::{
    Action, Blocked, EffectResult, Engine, ErrorKind, Execution, Purpose, ToolId, ToolOutcome,
};
use crate::history::{CallStatus, Verdict};
use crate::tools::json::into_text;
use crate::tools::{Arguments, CallKey, Jump, ToolError, ToolOutput, ToolResult};

impl Engine<'_> {
    pub(in crate::engine) fn queue_tool(&self, id: ToolId, arguments: Arguments) -> CallState {
        let (tool, code) = self.program.tool(id);
        let schema = (tool.approval || tool.external || tool.origin.is_some())
            .then(|| Arc::clone(code.parameters.schema()));
        CallState::Tool(ToolState { schema, ..ToolState::new(arguments) })
    }

    /// Finishes the call, and gives the error if its tool returned one.
    pub(in crate::engine) fn advance_tool(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
    ) -> Result<Option<ToolError>, Blocked> {
        let error = self.receive_outcome(tool, call)?;
        if call.state().is_finished() {
            return Ok(error);
        }
        match self.admit(tool, call)? {
            Admission::Run(arguments) => Err(self.execute(tool, call, arguments)),
            Admission::Vet(arguments) => Err(self.vet(tool, call, arguments)),
            Admission::List(arguments, _) if self.defers(tool, call) => {
                self.defer(tool, call, arguments);
                Ok(None)
            }
            Admission::List(arguments, lapse) => {
                self.list(tool, call, arguments, lapse);
                Err(Blocked::OnPerson)
            }
            Admission::Wait => Err(Blocked::OnPerson),
            Admission::Skip(result) => {
                let error = result.error.clone();
                self.skip_call(call, result);
                Ok(error)
            }
        }
    }

    pub(in crate::engine) fn execute(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
        arguments: Arc<Arguments>,
    ) -> Blocked {
        let message_id = call.reply.message().id;
        // A tool step makes a new call for each retry, and keeps its key through them.
        let owner = call.place.step.filter(|_| matches!(tool, ToolId::Step(_)));
        let key =
            || CallKey::new(format!("{}-{}", owner.map_or(message_id, |it| it.0), call.index));
        let verdict = call.record().decisions.last().map(|decision| &decision.verdict);
        let purpose = match (verdict, call.state()) {
            (Some(Verdict::Answered(answer)), CallState::Tool(state)) => {
                let review = state.review.as_deref().cloned().unwrap_or(Ok(()));
                Purpose::Answer(Box::new(review.map(|()| answer.clone())))
            }
            _ => Purpose::Run,
        };
        let key = self.program.tool(tool).0.repeatable.then(key);
        let execution = Execution { key, ..call.execution(tool, &arguments, purpose) };
        match self.issue(place_of(call), Action::Execute(execution)) {
            Ok(effect) => {
                self.mark_tool(call.place.path, tool);
                call.record_mut().started = Some(self.now);
                let state = call.tool_state(arguments);
                (state.effect, state.attempts) = (Some(effect), state.attempts.saturating_add(1));
                Blocked::OnEffect
            }
            Err(blocked) => blocked,
        }
    }

    /// Has the driver judge the call without starting it.
    pub(in crate::engine) fn vet(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
        arguments: Arc<Arguments>,
    ) -> Blocked {
        let purpose = Purpose::Vet { is_listed: call.state().is_listed() };
        let execution = call.execution(tool, &arguments, purpose);
        match self.issue(place_of(call), Action::Execute(execution)) {
            Ok(effect) => {
                self.mark_tool(call.place.path, tool);
                // Any saved arguments stay, since they are what an approver was shown.
                match call.state_mut() {
                    CallState::Tool(state) => state.effect = Some(effect),
                    _ => call.tool_state(arguments).effect = Some(effect),
                }
                Blocked::OnEffect
            }
            Err(blocked) => blocked,
        }
    }

    /// Finishes the call if its tool has come back. One that was cut short stays as it is.
    pub(in crate::engine) fn receive_outcome(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
    ) -> Result<Option<ToolError>, Blocked> {
        let &CallState::Tool(ToolState { effect: Some(effect), .. }) = call.state() else {
            return Ok(None);
        };
        let outcome = match self.receive(&mut Some(effect))? {
            None => return Ok(None),
            Some(EffectResult::Tool(outcome)) => *outcome,
            Some(_) => {
                call.take_back_attempt();
                return Ok(None);
            }
        };
        let error = match outcome {
            ToolOutcome::Returned(result, update) => {
                if let Some(update) = update {
                    let record = call.record_mut();
                    record.changes_unknown = update.changes.is_none();
                    (record.changes, record.labels) =
                        (update.changes.unwrap_or_default(), update.labels);
                }
                match result {
                    Ok(output) if output.has_filled_null && matches!(tool, ToolId::Step(_)) => {
                        let cause =
                            "a `Some` that holds nothing would reach the next step as `None`";
                        Some(ToolError::unserializable(cause.into()))
                    }
                    result => {
                        let result = result.and_then(|output| self.keep_files(tool, call, output));
                        result.map(|output| self.finish_with_output(tool, call, output)).err()
                    }
                }
            }
            ToolOutcome::Panicked(message) => {
                Some(ToolError::internal(format!("it panicked: {message}")).after_effect())
            }
            ToolOutcome::Refused(reason) => {
                call.take_back_attempt();
                let text = format!("Refused: {reason}");
                self.skip_call(call, CallResult::new(CallStatus::Refused, text));
                None
            }
            ToolOutcome::Vetted(vetting) => {
                if let CallState::Tool(state) = call.state_mut() {
                    (state.effect, state.vetted) = (None, Some(Box::new((effect, vetting))));
                }
                None
            }
            ToolOutcome::Declined(error) => {
                call.take_back_attempt();
                self.skip_call(call, CallResult::declined(error.clone()));
                return Ok(Some(error));
            }
            ToolOutcome::NeverStarted => {
                call.take_back_attempt();
                self.skip_call(call, CallResult::not_run("Not run: it timed out before it began."));
                None
            }
            ToolOutcome::TimedOut { still_running } => {
                if still_running {
                    let error = ErrorKind::ToolStillRunning(call.record().name.clone());
                    self.fail(call.place.blame(error));
                }
                let text = "Timed out: the outcome is unknown.";
                self.finish_call(call, CallResult::new(CallStatus::TimedOut, text));
                None
            }
        };
        Ok(error.inspect(|error| self.finish_call(call, error.clone().into())))
    }

    /// Moves the files of a tool's output to its call. The output of a step that has a Rust type
    /// stays whole, since it is read back as that type.
    fn keep_files(
        &self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
        mut output: ToolOutput,
    ) -> ToolResult {
        if !matches!(tool, ToolId::Step(_)) || self.program.tool(tool).0.origin.is_some() {
            call.record_mut().files = output.take_files()?;
        }
        Ok(output)
    }

    fn finish_with_output(&mut self, tool: ToolId, call: &mut OpenCall<'_>, output: ToolOutput) {
        let (text, value): (_, Option<Value>) = match tool {
            ToolId::OfAgent { .. } => (into_text(output.value), None),
            // No model reads a step's result, so its size has no limit and it is stored only once.
            ToolId::Step(_) => (String::new(), Some(output.value)),
        };
        self.finish_call(call, CallResult::ok(text));
        match (output.jump, value) {
            (Some(Jump::Stay) | None, Some(value)) => {
                call.record_mut().result.clear();
                *call.state_mut() = CallState::Output(value);
            }
            (Some(jump), _) => {
                call.record_mut().jumped = !matches!(jump, Jump::Stay | Jump::User);
                *call.state_mut() = CallState::Jumped(jump);
            }
            (None, None) => {}
        }
    }
}

impl OpenCall<'_> {
    fn execution(&self, tool: ToolId, arguments: &Arc<Arguments>, purpose: Purpose) -> Execution {
        let (message_id, call_id) = (self.reply.message().id, self.record().id.clone());
        Execution {
            tool,
            message_id,
            call_id,
            arguments: Arc::clone(arguments),
            key: None,
            purpose,
        }
    }

    /// Its state as a call of a tool, with these arguments.
    pub(super) fn tool_state(&mut self, arguments: Arc<Arguments>) -> &mut ToolState {
        let state = self.state_mut();
        if !matches!(state, CallState::Tool(_)) {
            *state = CallState::Tool(ToolState::new(Arc::clone(&arguments)));
        }
        let CallState::Tool(state) = state else { unreachable!("it was just made one") };
        state.arguments = arguments;
        state
    }

    /// Forgets the latest attempt, which never reached the tool.
    fn take_back_attempt(&mut self) {
        if let (record, CallState::Tool(state)) = self.reply.edit(self.index) {
            (state.effect, state.attempts) = (None, state.attempts.saturating_sub(1));
            record.started = record.started.filter(|_| state.attempts > 0);
        }
    }
}

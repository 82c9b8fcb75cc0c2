//! One call of a tool, from its arguments to its result. A tool without a key starts at most once.

use std::sync::Arc;

use super::admission::place_of;
use super::{Admission, CallResult, CallState, OpenCall, ToolState};
use crate::engine::{
    Action, Blocked, EffectResult, Engine, ErrorKind, Execution, Purpose, ToolId, ToolOutcome,
};
use crate::history::CallStatus;
use crate::tools::json::into_text;
use crate::tools::{Arguments, CallKey, Jump, ToolError, ToolOutput};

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
            Admission::Execute(arguments, purpose) => {
                Err(self.execute(tool, call, arguments, purpose))
            }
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

    /// Hands the call to the driver. Unless it is only vetted, that counts as an attempt.
    pub(in crate::engine) fn execute(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
        arguments: Arc<Arguments>,
        purpose: Purpose,
    ) -> Blocked {
        let is_attempt = !matches!(purpose, Purpose::Vet { .. });
        let message_id = call.reply.message().id;
        // A tool step makes a new call for each retry, and keeps its key through them.
        let owner = call.place.step.filter(|_| matches!(tool, ToolId::Step(_)));
        let key =
            || CallKey::new(format!("{}-{}", owner.map_or(message_id, |it| it.0), call.index));
        let execution = Execution {
            tool,
            message_id,
            call_id: call.record().id.clone(),
            arguments: Arc::clone(&arguments),
            key: (is_attempt && self.program.tool(tool).0.repeatable).then(key),
            purpose,
        };
        let effect = match self.issue(place_of(call), Action::Execute(execution)) {
            Ok(effect) => effect,
            Err(blocked) => return blocked,
        };
        self.mark_tool(call.place.path, tool);
        let state = call.make_tool_state(&arguments);
        state.effect = Some(effect);
        // Until it starts, any saved arguments stay, since they are what an approver was shown.
        if is_attempt {
            (state.arguments, state.attempts) = (arguments, state.attempts.saturating_add(1));
            call.record_mut().started = Some(self.now);
        }
        Blocked::OnEffect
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
        let (has_run, result) = match outcome {
            ToolOutcome::Vetted(vetting) => {
                if let Some(state) = call.tool_state_mut() {
                    (state.effect, state.vetted) = (None, Some(Box::new((effect, vetting))));
                }
                return Ok(None);
            }
            ToolOutcome::Returned(result, update) => {
                if let Some(update) = update {
                    let record = call.record_mut();
                    record.changes_unknown = update.changes.is_none();
                    (record.changes, record.labels) =
                        (update.changes.unwrap_or_default(), update.labels);
                }
                match result.and_then(|output| self.finish_with_output(tool, call, output)) {
                    Ok(()) => return Ok(None),
                    Err(error) => (true, error.into()),
                }
            }
            ToolOutcome::Panicked(message) => {
                (true, ToolError::internal(format!("it panicked: {message}")).after_effect().into())
            }
            ToolOutcome::TimedOut { still_running } => {
                if still_running {
                    let error = ErrorKind::ToolStillRunning(call.record().name.clone());
                    self.fail(call.place.blame(error));
                }
                (true, CallResult::new(CallStatus::TimedOut, "Timed out: the outcome is unknown."))
            }
            ToolOutcome::Refused(reason) => {
                (false, CallResult::new(CallStatus::Refused, format!("Refused: {reason}")))
            }
            ToolOutcome::Declined(error) => (false, CallResult::declined(error)),
            ToolOutcome::NeverStarted => {
                (false, CallResult::not_run("Not run: it timed out before it began."))
            }
        };
        let error = result.error.clone();
        if has_run {
            self.finish_call(call, result);
        } else {
            call.take_back_attempt();
            self.skip_call(call, result);
        }
        Ok(error)
    }

    /// Finishes the call, unless the output is unusable.
    fn finish_with_output(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
        mut output: ToolOutput,
    ) -> Result<(), ToolError> {
        let is_step = matches!(tool, ToolId::Step(_));
        if is_step && output.has_filled_null {
            let cause = "a `Some` that holds nothing would reach the next step as `None`";
            return Err(ToolError::unserializable(cause.into()));
        }
        // The output of a step that has a Rust type stays whole, since it is read back as that
        // type.
        if !is_step || self.program.tool(tool).0.origin.is_some() {
            call.record_mut().files = output.take_files()?;
        }
        let (result, value) = match is_step {
            // No model reads a step's result, so its size has no limit and it is stored only once.
            true => (CallResult { is_limited: false, ..CallResult::ok("") }, Some(output.value)),
            false => (CallResult::ok(into_text(output.value)), None),
        };
        self.finish_call(call, result);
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
        Ok(())
    }
}

impl OpenCall<'_> {
    /// Its state as a call of a tool, which starts with these arguments if it has none yet.
    pub(super) fn make_tool_state(&mut self, arguments: &Arc<Arguments>) -> &mut ToolState {
        if !matches!(self.state(), CallState::Tool(_)) {
            *self.state_mut() = CallState::Tool(ToolState::new(Arc::clone(arguments)));
        }
        self.tool_state_mut().expect("it was just made a call of a tool")
    }

    /// Forgets the latest attempt, which never reached the tool.
    fn take_back_attempt(&mut self) {
        if let (record, CallState::Tool(state)) = self.reply.edit(self.index) {
            (state.effect, state.attempts) = (None, state.attempts.saturating_sub(1));
            record.started = record.started.filter(|_| state.attempts > 0);
        }
    }
}

//! One call of a tool, from its arguments to its result. A tool without a key starts at most once.

use std::sync::Arc;

use serde_json::Value;

use super::calls::{INTERRUPTED, NOT_RUN, OpenReply, Stage, UNAVAILABLE};
use super::{Action, Blocking, Engine, ErrorKind, Input, Place, Ran, Run, Ticket, ToolId, changes};
use crate::history::CallStatus;
use crate::tools::{
    ArgumentError, Arguments, CallKey, Failure, SharedContext, ToolError, ToolOutput,
};

/// What a flow step needs from its call. An agent reads the call's result instead.
pub(super) type StepValue = Option<Result<Value, ToolError>>;

impl OpenReply {
    /// Names a call across conversations, and stays the same across attempts.
    pub fn key(&self, index: usize) -> String {
        format!("{}-{index}", self.message.id)
    }
}

impl Engine<'_> {
    pub(super) fn advance_tool(
        &mut self,
        place: Place<'_>,
        tool: ToolId,
        open: &mut OpenReply,
        index: usize,
    ) -> Blocking<StepValue> {
        loop {
            match &mut open.stages[index] {
                Stage::Held => self.apply_decision(place, open, index)?,
                Stage::Queued(_) | Stage::Cleared(_) if self.closing() => {
                    self.close(place, open, index, CallStatus::NotRun, NOT_RUN);
                }
                Stage::Queued(_) | Stage::Cleared(_)
                    if !self.unless_halted().and_then(|()| self.may_run(place, tool))? =>
                {
                    self.close(place, open, index, CallStatus::Refused, UNAVAILABLE);
                }
                Stage::Queued(given) => {
                    // An approval's condition can fail, and must then leave the call as it was.
                    let given = if self.program.tool(tool).0.approval {
                        given.clone()
                    } else {
                        std::mem::take(given)
                    };
                    match self.decode(tool, given) {
                        Ok(arguments) => self.clear_or_hold(place, tool, open, index, arguments)?,
                        Err(error) => self.close_invalid(place, open, index, &error),
                    }
                }
                Stage::Cleared(arguments) => {
                    self.launch(place, tool, Arc::clone(arguments), 1, open, index)?
                }
                Stage::Started { arguments, attempt, ticket } => {
                    let (arguments, attempt) = (Arc::clone(arguments), *attempt);
                    match self.receive(*ticket)? {
                        Some(Input::Ran(ran)) => {
                            return Ok(self.record(place, tool, *ran, open, index));
                        }
                        Some(_) if attempt == 1 => {
                            open.message.calls[index].started = None;
                            open.stages[index] = Stage::Cleared(arguments);
                        }
                        _ => self.recover(place, tool, arguments, attempt, open, index)?,
                    }
                }
                Stage::Nested(_) => {
                    self.close(place, open, index, CallStatus::Interrupted, INTERRUPTED)
                }
                Stage::Jumped(_) | Stage::Answered(_) | Stage::Done => return Ok(None),
            }
        }
    }

    pub(super) fn decode(
        &self,
        tool: ToolId,
        given: Arguments,
    ) -> Result<Arguments, ArgumentError> {
        match tool {
            ToolId::OfAgent { .. } => self.program.tool(tool).1.parameters.decode(given.0),
            // Already decoded. Doing it again would turn an earlier step's `None` into a default.
            ToolId::Step(_) => Ok(given),
        }
    }

    /// A call that had started has no result. It runs again if it has a key, and is closed if not.
    fn recover(
        &mut self,
        place: Place<'_>,
        tool: ToolId,
        arguments: Arc<Arguments>,
        attempt: u32,
        open: &mut OpenReply,
        index: usize,
    ) -> Blocking<()> {
        if let Stage::Started { ticket, .. } = &mut open.stages[index] {
            *ticket = Ticket::default();
        }
        if self.program.tool(tool).0.repeatable && !self.closing() && self.may_run(place, tool)? {
            return self.launch(place, tool, arguments, attempt.saturating_add(1), open, index);
        }
        self.close(place, open, index, CallStatus::Interrupted, INTERRUPTED);
        Ok(())
    }

    fn launch(
        &mut self,
        place: Place<'_>,
        tool: ToolId,
        arguments: Arc<Arguments>,
        attempt: u32,
        open: &mut OpenReply,
        index: usize,
    ) -> Blocking<()> {
        let run = Run {
            tool,
            call_id: open.message.calls[index].id.clone(),
            arguments: Arc::clone(&arguments),
            key: self.program.tool(tool).0.repeatable.then(|| CallKey::new(open.key(index))),
        };
        let ticket = self.issue(place, Action::Run(run))?;
        open.message.calls[index].started = Some(self.now);
        open.stages[index] = Stage::Started { arguments, attempt, ticket };
        Ok(())
    }

    fn record(
        &mut self,
        place: Place<'_>,
        tool: ToolId,
        ran: Ran,
        open: &mut OpenReply,
        index: usize,
    ) -> StepValue {
        let (status, error) = match ran {
            Ran::Returned(result, context) => {
                if let Some(context) = context {
                    self.keep_context(context, open, index);
                }
                match result {
                    Ok(output) => return self.record_output(place, tool, output, open, index),
                    Err(error @ ToolError(Failure::Arguments(_))) => (CallStatus::Invalid, error),
                    Err(error) => (CallStatus::Failed, error),
                }
            }
            Ran::Panicked(message) => {
                (CallStatus::Failed, ToolError::internal(format!("it panicked: {message}")))
            }
            Ran::Refused(reason) => {
                self.close(place, open, index, CallStatus::Refused, format!("Refused: {reason}"));
                return None;
            }
            Ran::TimedOut { still_running } => {
                if still_running {
                    let tool = open.message.calls[index].name.clone();
                    self.halt(place.blame(ErrorKind::ToolStillRunning(tool)));
                }
                self.close(
                    place,
                    open,
                    index,
                    CallStatus::TimedOut,
                    "Timed out: the outcome is unknown.",
                );
                return None;
            }
        };
        self.close_with_error(place, open, index, (status, error.for_model()), Some(error.clone()));
        Some(Err(error))
    }

    fn record_output(
        &mut self,
        place: Place<'_>,
        tool: ToolId,
        ToolOutput { value, jump }: ToolOutput,
        open: &mut OpenReply,
        index: usize,
    ) -> StepValue {
        let (result, value) = match tool {
            ToolId::OfAgent { .. } => (into_text(value), None),
            // No model reads a step's result, so its size has no limit and it is stored only once.
            ToolId::Step(_) => (String::new(), Some(Ok(value))),
        };
        self.close(place, open, index, CallStatus::Ok, result);
        if let Some(jump) = jump {
            open.stages[index] = Stage::Jumped(jump);
        }
        value
    }

    fn keep_context(&mut self, context: SharedContext, open: &mut OpenReply, index: usize) {
        open.message.calls[index].changes = changes::between(&self.data.context, &context);
        self.data.context = context;
    }
}

/// A value as a model or a person reads it.
pub(super) fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

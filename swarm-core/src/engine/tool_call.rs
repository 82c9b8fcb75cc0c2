//! One call of a tool, from its arguments to its result. A tool without a key starts at most once.

use std::sync::Arc;

use serde_json::Value;

use super::calls::{Closing, INTERRUPTED, NOT_RUN, UNAVAILABLE, invalid};
use super::open_reply::{OpenCall, Stage};
use super::{Action, Blocking, Engine, ErrorKind, Input, Ran, Run, Ticket, ToolId, changes};
use crate::history::CallStatus;
use crate::tools::{ArgumentError, Arguments, CallKey, ToolError, ToolOutput};

/// What a flow step needs from its call. An agent reads the call's result instead.
pub(super) type StepValue = Option<Result<Value, ToolError>>;

impl Engine<'_> {
    pub(super) fn advance_tool(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
    ) -> Blocking<StepValue> {
        let place = call.place;
        loop {
            match call.stage() {
                Stage::Held => self.apply_decision(call)?,
                Stage::Queued(_) | Stage::Cleared(_) if self.closing() => self.close(call, NOT_RUN),
                Stage::Queued(_) | Stage::Cleared(_)
                    if !self.unless_halted().and_then(|()| self.may_run(place, tool))? =>
                {
                    self.close(call, UNAVAILABLE)
                }
                Stage::Queued(given) => {
                    // An approval's condition can fail, and must then leave the call as it was.
                    let may_need_approval = self.program.tool(tool).0.approval;
                    let given =
                        if may_need_approval { given.clone() } else { std::mem::take(given) };
                    match self.decode(tool, given) {
                        Ok(arguments) if self.needs_approval(place, tool, &arguments)? => {
                            self.hold(call, arguments)
                        }
                        Ok(arguments) => *call.stage() = Stage::Cleared(Arc::new(arguments)),
                        Err(error) => self.close(call, invalid(&error)),
                    }
                }
                Stage::Cleared(arguments) => {
                    let arguments = Arc::clone(arguments);
                    self.launch(tool, call, arguments, 1)?
                }
                Stage::Started { arguments, attempt, ticket } => {
                    let received = self.receive(*ticket)?;
                    if let Some(Input::Ran(ran)) = received {
                        return Ok(self.record(tool, call, *ran));
                    }
                    *ticket = Ticket::default();
                    let (arguments, attempt) = (Arc::clone(arguments), *attempt);
                    if received.is_some() && attempt == 1 {
                        // It was withdrawn, and so never ran.
                        call.record().started = None;
                        *call.stage() = Stage::Cleared(arguments);
                    } else if self.may_repeat(tool, call)? {
                        self.launch(tool, call, arguments, attempt.saturating_add(1))?
                    } else {
                        self.close(call, INTERRUPTED)
                    }
                }
                // It was a flow of the same name when the conversation was saved.
                Stage::Nested(_) => self.close(call, INTERRUPTED),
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

    /// Whether a call that had started, and has no result, runs again.
    fn may_repeat(&mut self, tool: ToolId, call: &OpenCall<'_>) -> Blocking<bool> {
        let has_key = self.program.tool(tool).0.repeatable;
        Ok(has_key && !self.closing() && self.may_run(call.place, tool)?)
    }

    fn launch(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
        arguments: Arc<Arguments>,
        attempt: u32,
    ) -> Blocking<()> {
        let run = Run {
            tool,
            call_id: call.record().id.clone(),
            arguments: Arc::clone(&arguments),
            key: self.program.tool(tool).0.repeatable.then(|| CallKey::new(call.key())),
        };
        let ticket = self.issue(call.place, Action::Run(run))?;
        call.record().started = Some(self.now);
        *call.stage() = Stage::Started { arguments, attempt, ticket };
        Ok(())
    }

    fn record(&mut self, tool: ToolId, call: &mut OpenCall<'_>, ran: Ran) -> StepValue {
        let error = match ran {
            Ran::Returned(result, context) => {
                if let Some(context) = context {
                    call.record().changes = changes::between(&self.data.context, &context);
                    self.data.context = context;
                }
                match result {
                    Ok(output) => return self.record_output(tool, call, output),
                    Err(error) => error,
                }
            }
            Ran::Panicked(message) => ToolError::internal(format!("it panicked: {message}")),
            Ran::Refused(reason) => {
                self.close(call, Closing(CallStatus::Refused, format!("Refused: {reason}")));
                return None;
            }
            Ran::TimedOut { still_running } => {
                if still_running {
                    self.halt(call.place.blame(ErrorKind::ToolStillRunning(call.name().into())));
                }
                self.close(
                    call,
                    Closing(CallStatus::TimedOut, "Timed out: the outcome is unknown."),
                );
                return None;
            }
        };
        self.close_with_error(
            call,
            Closing(error.status(), error.for_model()),
            Some(error.clone()),
        );
        Some(Err(error))
    }

    fn record_output(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
        ToolOutput { value, jump }: ToolOutput,
    ) -> StepValue {
        let (result, value) = match tool {
            ToolId::OfAgent { .. } => (into_text(value), None),
            // No model reads a step's result, so its size has no limit and it is stored only once.
            ToolId::Step(_) => (String::new(), Some(Ok(value))),
        };
        self.close(call, Closing(CallStatus::Ok, result));
        if let Some(jump) = jump {
            *call.stage() = Stage::Jumped(jump);
        }
        value
    }
}

/// A value as a model or a person reads it.
pub(super) fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

//! Giving a call its result.

use serde_json::Value;

use super::{CallState, OpenCall};
use crate::engine::{Engine, EventKind};
use crate::history::{CallStatus, File, OUTCOME_UNKNOWN};
use crate::tools::{ArgumentError, ToolError};

/// How a call ended, and what the model reads of it.
pub(in crate::engine) struct CallResult {
    pub status: CallStatus,
    pub text: String,
    /// What the application sees and the model does not.
    pub error: Option<ToolError>,
    /// It did not run because its tool has changed.
    pub outdated: bool,
    /// Whether `max_result_bytes` applies.
    pub is_limited: bool,
}

impl CallResult {
    pub fn new(status: CallStatus, text: impl Into<String>) -> Self {
        Self { status, text: text.into(), error: None, outdated: false, is_limited: true }
    }

    pub fn ok(text: impl Into<String>) -> Self {
        Self::new(CallStatus::Ok, text)
    }

    pub fn not_run(text: impl Into<String>) -> Self {
        Self::new(CallStatus::NotRun, text)
    }

    pub fn tool_changed(change: String) -> Self {
        let text = format!("Not run: the tool has changed since this call: {change}");
        Self { outdated: true, ..Self::not_run(text) }
    }

    pub fn unavailable() -> Self {
        Self::new(CallStatus::Refused, "Refused: this is not available now.")
    }

    /// The tool's `check` has given this error.
    pub fn declined(error: ToolError) -> Self {
        Self { status: CallStatus::Refused, ..error.into() }
    }

    pub fn interrupted() -> Self {
        Self::new(CallStatus::Interrupted, OUTCOME_UNKNOWN)
    }

    pub fn invalid(error: &ArgumentError) -> Self {
        Self::new(CallStatus::Invalid, format!("Invalid arguments: {error}"))
    }
}

impl From<ToolError> for CallResult {
    fn from(error: ToolError) -> Self {
        let result = Self::new(error.status(), error.for_model());
        Self { error: Some(error), ..result }
    }
}

impl Engine<'_> {
    pub(in crate::engine) fn finish_call(&mut self, call: &mut OpenCall<'_>, result: CallResult) {
        if matches!(call.state(), CallState::Flow) {
            let id = Some(call.record().id.clone());
            call.reply.flows.retain(|root| root.step.call_id != id);
        }
        let (record, state) = call.reply.edit(call.index);
        let most = self.policy.result_bytes;
        let in_files: usize = record.files.iter().filter(|it| it.is_text()).map(File::size).sum();
        (record.status, record.result) = match result.text.len() + in_files {
            bytes if bytes > most && result.is_limited && record.started.is_some() => {
                record.files.clear();
                let text =
                    format!("It ran, but its result of {bytes} bytes is over the limit of {most}.");
                (CallStatus::TooLarge, text)
            }
            _ => (result.status, result.text),
        };
        if let Some(arguments) = record.edited_arguments().cloned().map(Value::from) {
            record.result += &format!("\n(A person changed the arguments to {arguments}.)");
        }
        record.outdated = result.outdated;
        (record.finished, *state) = (Some(self.now), CallState::Done);
        let error = result.error;
        record.result_lost = record.status == CallStatus::Failed
            && error.as_ref().is_some_and(ToolError::may_have_acted);
        self.emit(|| {
            call.event(EventKind::Result { call: Box::new(call.record().clone()), error })
        });
    }

    /// Finishes a call that will not run now. If an earlier attempt had started, nobody can say
    /// that it did not run.
    pub(in crate::engine) fn skip_call(&mut self, call: &mut OpenCall<'_>, result: CallResult) {
        if call.state().is_listed() && call.verdict().is_none() {
            call.record_lapse(result.text.clone(), self.now);
        }
        let result = if call.state().has_started() { CallResult::interrupted() } else { result };
        self.finish_call(call, result);
    }
}

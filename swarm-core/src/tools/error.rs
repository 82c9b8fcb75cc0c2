//! A tool's errors, and how much of each one the model may read.

use std::any::Any;
use std::error::Error;
use std::fmt;
use std::iter::successors;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::ArgumentError;
use crate::history::{CallStatus, OUTCOME_UNKNOWN};

type Cause = Arc<dyn Error + Send + Sync>;

/// A tool's failure.
///
/// The model reads the text of [`ToolError::new`]. Any other error goes to the application's events
/// and log, and the model learns only that the tool failed, unless
/// [`Swarm::show_error`](crate::Swarm::show_error) names the error's type.
///
/// `?` converts any [`std::error::Error`], an `anyhow::Error`, an `eyre::Report`, a
/// `Box<dyn Error + Send + Sync>` and text. All of them are hidden from the model.
#[derive(Clone, Debug)]
pub struct ToolError(Failure);

#[derive(Clone, Debug)]
enum Failure {
    ForModel(String),
    Arguments(ArgumentError),
    /// Hidden, unless the swarm has a rule that shows it.
    Converted(Cause),
    Internal(Cause),
    OutcomeUnknown(Cause),
    UnreadableResult(Cause),
    /// The error inside, from a tool that may have had its effect.
    AfterEffect(Box<ToolError>),
    /// The error inside, from a `check`, so the tool has not run.
    Refused(Box<ToolError>),
}

impl ToolError {
    /// An error for the model to read and act on.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Failure::ForModel(message.into()))
    }

    /// An error for the application alone, whatever its type.
    pub fn internal(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(Failure::Internal(error.into().into()))
    }

    /// The tool may or may not have had its effect, as when a connection breaks after a request was
    /// sent. The call closes as [`CallStatus::Interrupted`], and the model does not read `cause`.
    pub fn outcome_unknown(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(Failure::OutcomeUnknown(cause.into().into()))
    }

    /// The tool ran, but has no result that can be shown, as when a server's answer does not parse.
    /// The call closes as [`CallStatus::Unreadable`], and the model does not read `cause`.
    pub fn unreadable_result(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(Failure::UnreadableResult(cause.into().into()))
    }

    pub(crate) fn unserializable(reason: String) -> Self {
        Self::unreadable_result(format!("the result cannot be written as JSON: {reason}"))
    }

    /// The same error, from a tool that may have done its work: it panicked, or a hook replaced
    /// its result.
    pub(crate) fn after_effect(self) -> Self {
        Self(Failure::AfterEffect(Box::new(self)))
    }

    /// The same error, from a `check`, so that a hook can tell that the tool has not run.
    pub(crate) fn refused(self) -> Self {
        Self(Failure::Refused(Box::new(self)))
    }

    /// Whether the tool may have had its effect in spite of this error.
    pub(crate) fn may_have_acted(&self) -> bool {
        use Failure::{AfterEffect, OutcomeUnknown, UnreadableResult};
        matches!(self.0, OutcomeUnknown(_) | UnreadableResult(_) | AfterEffect(_))
    }

    /// The call's result, which is all that a model may know of the error.
    pub fn for_model(&self) -> String {
        match &self.0 {
            Failure::ForModel(message) => format!("Error: {message}"),
            Failure::Arguments(error) => format!("Invalid arguments: {error}"),
            Failure::Converted(_) | Failure::Internal(_) => "Error: the tool failed.".into(),
            Failure::OutcomeUnknown(_) => OUTCOME_UNKNOWN.into(),
            Failure::UnreadableResult(_) => "The tool ran, but its result cannot be shown.".into(),
            Failure::AfterEffect(error) | Failure::Refused(error) => error.for_model(),
        }
    }

    /// The part of [`Self::for_model`] that is not the library's own wording, if it has one.
    pub(crate) fn message_mut(&mut self) -> Option<&mut String> {
        match &mut self.0 {
            Failure::ForModel(message) | Failure::Arguments(ArgumentError(message)) => {
                Some(message)
            }
            Failure::AfterEffect(error) | Failure::Refused(error) => error.message_mut(),
            _ => None,
        }
    }

    /// The status with which the call closes.
    pub fn status(&self) -> CallStatus {
        match &self.0 {
            Failure::ForModel(_) | Failure::Converted(_) | Failure::Internal(_) => {
                CallStatus::Failed
            }
            Failure::Arguments(_) => CallStatus::Invalid,
            Failure::OutcomeUnknown(_) => CallStatus::Interrupted,
            Failure::UnreadableResult(_) => CallStatus::Unreadable,
            Failure::Refused(_) => CallStatus::Refused,
            Failure::AfterEffect(error) => error.status(),
        }
    }

    /// The underlying error, if it is one that the model does not see.
    pub fn hidden(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.cause().map(|cause| &**cause)
    }

    fn cause(&self) -> Option<&Cause> {
        match &self.0 {
            Failure::ForModel(_) | Failure::Arguments(_) => None,
            Failure::Converted(cause)
            | Failure::Internal(cause)
            | Failure::OutcomeUnknown(cause)
            | Failure::UnreadableResult(cause) => Some(cause),
            Failure::AfterEffect(error) | Failure::Refused(error) => error.cause(),
        }
    }

    /// The underlying error, or else the message as an error.
    pub(crate) fn into_cause(self) -> Cause {
        let from_message = || Box::<dyn Error + Send + Sync>::from(self.to_string()).into();
        self.cause().map_or_else(from_message, Arc::clone)
    }
}

// Because of this, `ToolError` can neither implement `Error` nor convert into this box: it would
// then convert into itself in two ways.
impl<E: Into<Box<dyn Error + Send + Sync>> + 'static> From<E> for ToolError {
    fn from(error: E) -> Self {
        let error: Box<dyn Any> = Box::new(error);
        let boxed = match error.downcast::<anyhow::Error>() {
            Ok(error) => match error.downcast_ref::<Self>() {
                Some(own) => return own.clone(),
                // Its usual conversion wraps the original error, whose type could then not be found.
                None => error.reallocate_into_boxed_dyn_error_without_backtrace(),
            },
            Err(error) => (*error.downcast::<E>().expect("an `E` was boxed just above")).into(),
        };
        Self(Failure::Converted(boxed.into()))
    }
}

impl From<ArgumentError> for ToolError {
    fn from(error: ArgumentError) -> Self {
        Self(Failure::Arguments(error))
    }
}

/// A tool that returns the `anyhow::Error`, or passes it on, gives the same `ToolError` back.
impl From<ToolError> for anyhow::Error {
    fn from(error: ToolError) -> Self {
        Self::msg(error)
    }
}

impl From<ToolError> for Box<dyn Error> {
    fn from(error: ToolError) -> Self {
        Box::new(error.into_cause())
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Failure::ForModel(message) => f.write_str(message),
            Failure::Arguments(error) => error.fmt(f),
            Failure::Converted(cause)
            | Failure::Internal(cause)
            | Failure::OutcomeUnknown(cause)
            | Failure::UnreadableResult(cause) => cause.fmt(f),
            Failure::AfterEffect(error) | Failure::Refused(error) => error.fmt(f),
        }
    }
}

/// Gives `None` for an error of another type, and otherwise the text for the model, if it has any.
type Rule = dyn Fn(&(dyn Error + 'static)) -> Option<Option<String>> + Send + Sync;

/// The application's rules for which of its own errors a model may read.
#[derive(Clone, Default)]
pub(crate) struct ShownErrors(Vec<Arc<Rule>>);

impl ShownErrors {
    pub fn add<E: Error + 'static>(
        &mut self,
        text: impl Fn(&E) -> Option<String> + Send + Sync + 'static,
    ) {
        self.0.push(Arc::new(move |error| error.downcast_ref().map(&text)));
    }

    /// The outermost error in the chain of sources that has a rule decides, so an error that its
    /// rule hides also hides its causes. The latest rule for a type is the one used.
    pub fn apply(&self, error: ToolError) -> ToolError {
        let Failure::Converted(cause) = &error.0 else { return error };
        let find_text = || {
            successors(Some(&**cause as &dyn Error), |&link| link.source())
                .find_map(|link| self.0.iter().rev().find_map(|rule| rule(link)))
        };
        match catch_unwind(AssertUnwindSafe(find_text)) {
            Ok(Some(Some(text))) => ToolError::new(text),
            // A rule that panics has shown nothing, and the tool's own error still counts.
            Ok(Some(None) | None) | Err(_) => error,
        }
    }
}

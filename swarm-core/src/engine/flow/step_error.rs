//! A step's failure as a value.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a step under `try` failed.
///
/// It holds only what a model may read, so it is safe to put in a prompt. The full cause is in the
/// step's record and its events.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StepError {
    /// The name of the step that failed. If a flow was tried, this is the step inside it.
    pub step: String,
    /// What went wrong.
    pub message: String,
    /// Whether a tool may have had its effect all the same, as after a timeout.
    pub outcome_unknown: bool,
}

impl StepError {
    /// A plain failure, for calling a function that takes one in a test.
    pub fn new(step: impl Into<String>, message: impl Into<String>) -> Self {
        Self { step: step.into(), message: message.into(), outcome_unknown: false }
    }
}

impl fmt::Display for StepError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let warning = if self.outcome_unknown { ", and may still have had an effect" } else { "" };
        write!(f, "step `{}` failed{warning}: {}", self.step, self.message)
    }
}

impl std::error::Error for StepError {}

//! Conditions, with closures where `swarm!` has expressions.

use std::cell::OnceCell;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::names::NameIndex;
use crate::history::History;
use crate::tools::{self, ArgumentError, Arguments, Context};

/// A condition, with the label that diagrams and errors show for it.
#[derive(Clone)]
pub(super) struct Condition {
    pub label: String,
    pub code: tools::Condition,
}

impl Condition {
    pub fn guard<C: Context>(
        label: String,
        holds: impl Fn(&C, &History) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { label, code: Arc::new(move |scope, _| Ok(holds(scope.context(), scope.history))) }
    }

    /// A condition that holds when both this one and an earlier one do.
    pub fn after(&self, earlier_label: &str, earlier: tools::Condition) -> Self {
        let later = self.code.clone();
        Self {
            label: format!("{earlier_label} and {}", self.label),
            code: Arc::new(move |scope, it| Ok(earlier(scope, it)? && later(scope, it)?)),
        }
    }

    /// A condition over the outputs of a flow, for an `until` or the arm of a `match`.
    pub fn on_outputs<C: Context>(
        label: String,
        holds: impl Fn(&C, &Round<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let code: tools::Condition = Arc::new(move |scope, outputs| {
            let round = Round { outputs, fault: OnceCell::new() };
            let done = holds(scope.context(), &round);
            round.fault.into_inner().map_or(Ok(done), Err)
        });
        Self { label, code }
    }
}

/// The outputs of one round of a flow, for its `until` or a `match` to read.
///
/// Asking for a step that is not there, or for the wrong type, fails the flow with that cause.
pub struct Round<'a> {
    outputs: &'a Arguments,
    fault: OnceCell<ArgumentError>,
}

impl Round<'_> {
    /// The answer of a step that gives text.
    pub fn text(&self, step: &str) -> String {
        self.output(step).unwrap_or_default()
    }

    /// The typed output of a step.
    pub fn output<T: DeserializeOwned>(&self, step: &str) -> Option<T> {
        let outputs = self.outputs.0.iter().map(|(name, output)| (name.as_str(), output));
        let read = match NameIndex::<&Value>::new("a step of this flow", outputs).find(step) {
            Ok(output) => T::deserialize(output).map_err(|error| format!("`{step}`: {error}")),
            Err(error) => Err(format!("{}; {}", error.message(), error.help().unwrap_or_default())),
        };
        read.map_err(|cause| self.fault.get_or_init(|| ArgumentError(cause))).ok()
    }
}

impl std::fmt::Debug for Round<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Round").field(&self.outputs.0).finish()
    }
}

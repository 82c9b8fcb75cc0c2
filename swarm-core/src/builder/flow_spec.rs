//! A flow as a value.

use super::BranchSpec;

/// A flow for a program to put together. Unlike a flow string, it needs no name to be quoted.
///
/// ```
/// use swarm_core::builder::{FlowSpec, StepSpec};
///
/// // plan -> each research -> write, draw -> edit(write) repeat 2 yield write
/// let flow = FlowSpec::new()
///     .step("plan")
///     .step(StepSpec::new("research").each())
///     .parallel(["write", "draw"])
///     .step(StepSpec::new("edit").inputs(["write"]))
///     .repeat(2)
///     .yields("write");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use = "give it to `SwarmBuilder::add_flow`"]
pub struct FlowSpec {
    pub(super) stages: Vec<Vec<BranchSpec>>,
    pub(super) rounds: Option<usize>,
    pub(super) yields: Option<String>,
}

impl FlowSpec {
    /// A flow with no steps yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a step that runs after those so far: `-> step`.
    pub fn step(self, step: impl Into<BranchSpec>) -> Self {
        self.parallel([step])
    }

    /// Adds steps that run side by side, after those so far: `-> a, b`.
    pub fn parallel(mut self, steps: impl IntoIterator<Item: Into<BranchSpec>>) -> Self {
        self.stages.push(steps.into_iter().map(Into::into).collect());
        self
    }

    /// Runs the whole flow this many times, or at most so many if it has an `until`.
    pub fn repeat(self, rounds: usize) -> Self {
        Self { rounds: Some(rounds), ..self }
    }

    /// Makes this step's output the result, in place of the last stage's: `yield step`.
    pub fn yields(self, step: impl Into<String>) -> Self {
        Self { yields: Some(step.into()), ..self }
    }
}

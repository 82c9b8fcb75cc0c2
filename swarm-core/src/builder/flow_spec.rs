//! A flow as a value.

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
    pub(super) stages: Vec<Vec<StepSpec>>,
    pub(super) rounds: Option<usize>,
    pub(super) yields: Option<String>,
}

impl FlowSpec {
    /// A flow with no steps yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a step that runs after those so far: `-> step`.
    pub fn step(self, step: impl Into<StepSpec>) -> Self {
        self.parallel([step])
    }

    /// Adds steps that run side by side, after those so far: `-> a, b`.
    pub fn parallel(mut self, steps: impl IntoIterator<Item: Into<StepSpec>>) -> Self {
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

/// One step of a [`FlowSpec`]. A name alone converts to one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct StepSpec {
    pub(super) name: String,
    pub(super) each: bool,
    pub(super) inputs: Option<Vec<String>>,
}

impl StepSpec {
    /// Runs the agent, the tool or the flow with this name. `user` is a person.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), each: false, inputs: None }
    }

    /// Runs it once for each item of its first input: `each step`.
    pub fn each(self) -> Self {
        Self { each: true, ..self }
    }

    /// Gives it the outputs of these earlier steps, in place of the previous stage's: `step(a, b)`.
    pub fn inputs(self, steps: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { inputs: Some(steps.into_iter().map(Into::into).collect()), ..self }
    }
}

impl<Name: Into<String>> From<Name> for StepSpec {
    fn from(name: Name) -> Self {
        Self::new(name)
    }
}

//! Looks up the names in a flow, whether it was given as a string or as a [`FlowSpec`].

use std::ops::Range;

use super::error::excerpt_of;
use super::names::NameIndex;
use super::{BuildError, BuildErrorKind, FlowSpec, notation};
use crate::graph::{Callee, Step};

/// The most steps in a flow, counting those of the flows inside it.
pub const MAX_FLOW_STEPS: usize = 1000;

/// A flow as the builder was given it.
#[derive(Clone, Debug)]
pub(super) struct FlowSource {
    pub name: String,
    pub definition: Definition,
}

#[derive(Clone, Debug)]
pub(super) enum Definition {
    Text(String),
    Spec(FlowSpec),
}

impl FlowSource {
    pub fn resolve(&self, names: &NameIndex<Callee>) -> Result<Resolved, BuildError> {
        let resolved = match &self.definition {
            Definition::Text(text) => notation::parse(text, names),
            Definition::Spec(spec) => spec.resolve(names),
        };
        resolved.map_err(|error| self.blame(error, None))
    }

    /// Whether `callee` is one of its steps, even if it has mistakes. A string also says where.
    pub fn mention(
        &self,
        names: &NameIndex<Callee>,
        callee: Callee,
    ) -> Option<Option<Range<usize>>> {
        match &self.definition {
            Definition::Text(text) => notation::mention(text, names, callee).map(Some),
            Definition::Spec(spec) => {
                let mut steps = spec.stages.iter().flatten();
                steps.any(|step| names.lookup(&step.name) == Some(callee)).then_some(None)
            }
        }
    }

    /// Says that the error is in this flow, and at `span` if there is one.
    pub fn blame(&self, error: BuildError, span: Option<Range<usize>>) -> BuildError {
        let text = match &self.definition {
            Definition::Text(text) => text,
            Definition::Spec(_) => "",
        };
        span.into_iter().fold(error, BuildError::at).in_flow(&self.name, text)
    }
}

impl FlowSpec {
    fn resolve(&self, names: &NameIndex<Callee>) -> Result<Resolved, BuildError> {
        let mut flow = Resolved { rounds: self.rounds, ..Resolved::default() };
        for (stage, steps) in self.stages.iter().enumerate() {
            if steps.is_empty() {
                let message = format!("stage {} has no steps", stage + 1);
                let error = BuildError::new(BuildErrorKind::Syntax, message);
                return Err(error.with_help("give `parallel` at least one"));
            }
            for step in steps {
                let callee = names.find(&step.name)?;
                if step.inputs.as_ref().is_some_and(Vec::is_empty) {
                    let message = format!("the `inputs` of `{}` are empty", excerpt_of(&step.name));
                    let error = BuildError::new(BuildErrorKind::Syntax, message);
                    return Err(error.with_help("name an earlier step, or leave `inputs` out"));
                }
                let input = |name: &String| flow.find_input(stage, names.find(name)?, name);
                let inputs = step.inputs.as_ref().map(|names| names.iter().map(input).collect());
                flow.push(callee, stage, step.each, inputs.transpose()?)?;
            }
        }
        if let Some(name) = &self.yields {
            flow.set_yield(names.find(name)?, name)?;
        }
        Ok(flow)
    }
}

/// A flow with its names looked up.
#[derive(Default)]
pub(super) struct Resolved {
    pub steps: Vec<Step>,
    /// Where each step's name stands in the flow string. Empty for a [`FlowSpec`].
    pub spans: Vec<Range<usize>>,
    pub rounds: Option<usize>,
    pub yields: Option<usize>,
}

impl Resolved {
    /// Adds a step. One that names no `inputs` gets the whole previous stage.
    pub fn push(
        &mut self,
        callee: Callee,
        stage: usize,
        each: bool,
        inputs: Option<Vec<usize>>,
    ) -> Result<(), BuildError> {
        if self.steps.len() == MAX_FLOW_STEPS {
            let message = format!("this flow has more than {MAX_FLOW_STEPS} steps");
            return Err(BuildError::new(BuildErrorKind::Limit, message));
        }
        let previous = self.start_of(stage.saturating_sub(1))..self.start_of(stage);
        let named = inputs.is_some();
        let inputs = inputs.unwrap_or_else(|| previous.collect()).into();
        self.steps.push(Step { each, named, ..Step::new(callee, stage, inputs) });
        Ok(())
    }

    /// The position of the step that a step in `stage` means by `name`, which stands for `callee`.
    pub fn find_input(
        &self,
        stage: usize,
        callee: Callee,
        name: &str,
    ) -> Result<usize, BuildError> {
        find_last(&self.steps[..self.start_of(stage)], callee, name, "in an earlier stage")
    }

    pub fn set_yield(&mut self, callee: Callee, name: &str) -> Result<(), BuildError> {
        self.yields = Some(find_last(&self.steps, callee, name, "of this flow")?);
        Ok(())
    }

    fn start_of(&self, stage: usize) -> usize {
        self.steps.partition_point(|step| step.stage < stage)
    }
}

fn find_last(steps: &[Step], callee: Callee, name: &str, place: &str) -> Result<usize, BuildError> {
    steps.iter().rposition(|step| step.callee == callee).ok_or_else(|| {
        let message = format!("`{}` is not a step {place}", excerpt_of(name));
        BuildError::new(BuildErrorKind::UnknownName, message)
    })
}

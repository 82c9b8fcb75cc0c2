//! Looks up the names in a flow, whether it was given as a string or as a [`FlowSpec`].

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::error::excerpt_of;
use super::names::NameIndex;
use super::step_spec::{ArmCondition, FieldSpec};
use super::{BranchSpec, BuildError, BuildErrorKind, FlowSpec, InputSpec, StepSpec, notation};
use crate::graph::{Branch, Callee, Expression, Field, MATCH_OUTPUT, Step, Try};
use crate::tools::Evaluate;

/// The most steps in a flow, counting those of the flows inside it.
pub const MAX_FLOW_STEPS: usize = 1000;

const EARLIER_STEP: &str = "in an earlier stage";
const OWN_STEP: &str = "of this flow";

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
    pub fn resolve(&self, names: &NameIndex<Callee>) -> Result<ResolvedFlow, BuildError> {
        let resolved = match &self.definition {
            Definition::Text(text) => notation::parse(text, names),
            Definition::Spec(spec) => spec.resolve(names),
        };
        resolved.map_err(|error| self.locate(error, None))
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
                let mut steps = spec.stages.iter().flatten().flat_map(BranchSpec::steps);
                steps.any(|step| names.lookup(&step.name) == Some(callee)).then_some(None)
            }
        }
    }

    /// Says that the error is in this flow, and at `span` if there is one.
    pub fn locate(&self, error: BuildError, span: Option<Range<usize>>) -> BuildError {
        let text = match &self.definition {
            Definition::Text(text) => text,
            Definition::Spec(_) => "",
        };
        span.into_iter().fold(error, BuildError::at).in_flow(&self.name, text)
    }
}

impl FlowSpec {
    fn resolve(&self, names: &NameIndex<Callee>) -> Result<ResolvedFlow, BuildError> {
        let mut flow = ResolvedFlow { rounds: self.rounds, ..ResolvedFlow::default() };
        for (stage, steps) in self.stages.iter().enumerate() {
            if steps.is_empty() {
                let message = format!("stage {} has no steps", stage + 1);
                let error = BuildError::new(BuildErrorKind::Syntax, message);
                return Err(error.with_help("give `parallel` at least one"));
            }
            steps.iter().try_for_each(|step| flow.add_branch(names, stage, step))?;
        }
        if let Some(name) = &self.yields {
            flow.yields = Some(flow.find_output(names, flow.steps.len(), name, OWN_STEP)?);
        }
        Ok(flow)
    }
}

/// A flow with its names looked up.
#[derive(Default)]
pub(super) struct ResolvedFlow {
    pub steps: Vec<Step>,
    /// Where each step's name stands in the flow string. Empty for a [`FlowSpec`].
    pub spans: Vec<Range<usize>>,
    pub rounds: Option<usize>,
    pub yields: Option<usize>,
    /// Indexed by `Expression::id`.
    pub expressions: Vec<ExpressionCode>,
}

/// What the builder was given for an expression.
pub(super) enum ExpressionCode {
    Field(FieldSpec),
    /// The conditions of all arms but the last.
    Match(Vec<ArmCondition>),
}

impl ExpressionCode {
    pub fn compile(&self) -> Evaluate<Value> {
        let tests = match self {
            Self::Field(field) => return Arc::clone(&field.code),
            Self::Match(tests) => tests.clone(),
        };
        Arc::new(move |scope, outputs| {
            for (arm, test) in tests.iter().enumerate() {
                if (test.condition.code)(scope, outputs)? {
                    return Ok(arm.into());
                }
            }
            Ok(tests.len().into())
        })
    }
}

impl ResolvedFlow {
    fn add_branch(
        &mut self,
        names: &NameIndex<Callee>,
        stage: usize,
        spec: &BranchSpec,
    ) -> Result<(), BuildError> {
        let Some(choice) = &spec.choice else {
            return self.add_step(names, stage, &spec.last, Branch::Always);
        };
        let tests = choice.arms.iter().map(|(test, _)| test.clone()).collect();
        let mut subject = Some(self.add_expression(&choice.label, ExpressionCode::Match(tests)));
        let arms = choice.arms.iter().map(|(test, step)| (test.condition.label.as_str(), step));
        for (pattern, step) in arms.chain([("_", &spec.last)]) {
            let pattern = pattern.to_owned().into();
            let branch = match subject.take() {
                Some(subject) => Branch::Match { subject, pattern },
                None => Branch::Arm { pattern },
            };
            self.add_step(names, stage, step, branch)?;
        }
        Ok(())
    }

    /// Adds a step and its fallbacks.
    fn add_step(
        &mut self,
        names: &NameIndex<Callee>,
        stage: usize,
        first: &StepSpec,
        branch: Branch,
    ) -> Result<(), BuildError> {
        let fallbacks = first.fallbacks.iter().map(|spec| (spec, Branch::Fallback));
        for (spec, branch) in [(first, branch)].into_iter().chain(fallbacks) {
            let (callee, name) = (names.find(&spec.name)?, excerpt_of(&spec.name));
            let refuse = |problem, help| {
                Err(BuildError::new(BuildErrorKind::Syntax, problem).with_help(help))
            };
            let is_fallback = branch == Branch::Fallback;
            if is_fallback && (spec.each || spec.tries != Try::Never) {
                let problem = format!("the fallback `{name}` has an `each` or a `try` of its own");
                return refuse(problem, "put it on the step before `or`, where it covers both");
            }
            let mut step = match (&spec.inputs, self.steps.last()) {
                (Some(inputs), _) if inputs.is_empty() => {
                    let problem = format!("the `inputs` of `{name}` are empty");
                    return refuse(problem, "name an earlier step, or leave `inputs` out");
                }
                (Some(inputs), _) => self.with_inputs(names, callee, stage, inputs)?,
                (None, Some(tried)) if is_fallback => {
                    Step { callee, named: false, ..tried.clone() }
                }
                (None, _) => self.new_step(callee, stage, None),
            };
            (step.each, step.tries, step.branch) = (first.each, first.tries, branch);
            self.add(step)?;
        }
        Ok(())
    }

    fn with_inputs(
        &mut self,
        names: &NameIndex<Callee>,
        callee: Callee,
        stage: usize,
        inputs: &[InputSpec],
    ) -> Result<Step, BuildError> {
        let (mut sources, mut fields) = (Vec::new(), Vec::new());
        for (input, InputSpec { step, field }) in inputs.iter().enumerate() {
            sources.push(self.find_output(names, self.start_of(stage), step, EARLIER_STEP)?);
            if let Some(field) = field {
                let path = self.add_expression(&field.label, ExpressionCode::Field(field.clone()));
                fields.push(Field { input, path });
            }
        }
        Ok(Step { fields: fields.into(), ..self.new_step(callee, stage, Some(sources)) })
    }

    fn add_expression(&mut self, label: &str, code: ExpressionCode) -> Expression {
        self.expressions.push(code);
        Expression { id: self.expressions.len() - 1, source: label.to_owned().into() }
    }

    /// The position, below `end`, of the output with this name.
    fn find_output(
        &self,
        names: &NameIndex<Callee>,
        end: usize,
        name: &str,
        place: &str,
    ) -> Result<usize, BuildError> {
        let steps = &self.steps[..end];
        match steps.iter().rposition(|step| matches!(step.branch, Branch::Match { .. })) {
            Some(position) if name == MATCH_OUTPUT && !names.knows(name) => Ok(position),
            _ => find_last(steps, names.find(name)?, name, place),
        }
    }

    /// Adds a step. One that names no `inputs` gets the whole previous stage.
    pub fn push(
        &mut self,
        callee: Callee,
        stage: usize,
        each: bool,
        inputs: Option<Vec<usize>>,
    ) -> Result<(), BuildError> {
        self.add(Step { each, ..self.new_step(callee, stage, inputs) })
    }

    fn new_step(&self, callee: Callee, stage: usize, inputs: Option<Vec<usize>>) -> Step {
        let previous = self.start_of(stage.saturating_sub(1))..self.start_of(stage);
        let (named, previous) =
            (inputs.is_some(), previous.filter(|it| !self.steps[*it].is_alternative()));
        Step {
            named,
            ..Step::new(callee, stage, inputs.unwrap_or_else(|| previous.collect()).into())
        }
    }

    fn add(&mut self, step: Step) -> Result<(), BuildError> {
        if self.steps.len() == MAX_FLOW_STEPS {
            let message = format!("this flow has more than {MAX_FLOW_STEPS} steps");
            return Err(BuildError::new(BuildErrorKind::Limit, message));
        }
        self.steps.push(step);
        Ok(())
    }

    /// The position of the step that a step in `stage` means by `name`, which stands for `callee`.
    pub fn find_input(
        &self,
        stage: usize,
        callee: Callee,
        name: &str,
    ) -> Result<usize, BuildError> {
        find_last(&self.steps[..self.start_of(stage)], callee, name, EARLIER_STEP)
    }

    pub fn set_yield(&mut self, callee: Callee, name: &str) -> Result<(), BuildError> {
        self.yields = Some(find_last(&self.steps, callee, name, OWN_STEP)?);
        Ok(())
    }

    fn start_of(&self, stage: usize) -> usize {
        self.steps.partition_point(|step| step.stage < stage)
    }
}

fn find_last(steps: &[Step], callee: Callee, name: &str, place: &str) -> Result<usize, BuildError> {
    let has_name = |step: &Step| step.callee == callee && step.branch == Branch::Always;
    steps.iter().rposition(has_name).ok_or_else(|| {
        let name = excerpt_of(name);
        if steps.iter().all(|step| step.callee != callee) {
            let message = format!("`{name}` is not a step {place}");
            return BuildError::new(BuildErrorKind::UnknownName, message);
        }
        BuildError::new(BuildErrorKind::Wiring, format!("`{name}` may not have run"))
            .with_help("name `match` for the arm that was taken, or the first step of an `or`")
    })
}

//! One step of a flow as a value, with its branches and its inputs.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Round;
use super::condition::Condition;
use crate::__private::TypeInfo;
use crate::graph::Try;
use crate::tools::{ArgumentError, Context, Evaluate, json};

/// One step of a [`FlowSpec`](super::FlowSpec). A name alone converts to one.
///
/// ```
/// use swarm_core::builder::{FlowSpec, InputSpec, StepSpec};
///
/// #[swarm_core::data]
/// struct Plan {
///     questions: Vec<String>,
/// }
///
/// // plan -> each try quick(plan.questions) or thorough
/// let questions = InputSpec::field("plan", "questions", |plan: &Plan| &plan.questions);
/// let research = StepSpec::new("quick").inputs([questions]).or("thorough").each().tried();
/// let flow = FlowSpec::new().step("plan").step(research);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct StepSpec {
    pub(super) name: String,
    pub(super) each: bool,
    pub(super) tries: Try,
    pub(super) inputs: Option<Vec<InputSpec>>,
    pub(super) fallbacks: Vec<StepSpec>,
}

impl StepSpec {
    /// Runs the agent, the tool or the flow with this name. `user` is a person.
    pub fn new(name: impl Into<String>) -> Self {
        let (tries, fallbacks) = (Try::Never, Vec::new());
        Self { name: name.into(), each: false, tries, inputs: None, fallbacks }
    }

    /// Runs it once for each item of its first input: `each step`.
    pub fn each(self) -> Self {
        Self { each: true, ..self }
    }

    /// Makes each run of it give a `Result<T, StepError>`: `try step`, or `each try step`.
    pub fn tried(self) -> Self {
        Self { tries: Try::Run, ..self }
    }

    /// Runs it for each item, and gives one `Result<Vec<T>, StepError>`: `try each step`.
    pub fn try_each(self) -> Self {
        Self { each: true, tries: Try::List, ..self }
    }

    /// Gives it these earlier outputs or fields, in place of the previous stage's: `step(a, b)`.
    pub fn inputs(self, inputs: impl IntoIterator<Item: Into<InputSpec>>) -> Self {
        Self { inputs: Some(inputs.into_iter().map(Into::into).collect()), ..self }
    }

    /// Runs `fallback` on the same inputs if this step fails: `step or fallback`. This step's
    /// `each` and `tried` cover both.
    pub fn or(mut self, fallback: impl Into<StepSpec>) -> Self {
        let mut fallback = fallback.into();
        let later = std::mem::take(&mut fallback.fallbacks);
        self.fallbacks.extend([fallback].into_iter().chain(later));
        self
    }
}

impl<Name: Into<String>> From<Name> for StepSpec {
    fn from(name: Name) -> Self {
        Self::new(name)
    }
}

/// An input of a step. The name of an earlier step converts to one, and `match` names the output
/// of a [`MatchSpec`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct InputSpec {
    pub(super) step: String,
    pub(super) field: Option<FieldSpec>,
}

impl InputSpec {
    /// A field of the output of `step`. Diagrams and errors call the field `label`.
    ///
    /// `Output` is the type that the step gives, or `serde_json::Value` to read its JSON.
    pub fn field<Output, Field>(
        step: impl Into<String>,
        label: impl Into<String>,
        read: impl Fn(&Output) -> &Field + Send + Sync + 'static,
    ) -> Self
    where
        Output: DeserializeOwned + 'static,
        Field: Serialize + DeserializeOwned + 'static,
    {
        let code: Evaluate<Value> = Arc::new(move |_, outputs| {
            let name = outputs.0.keys().next().map_or("", String::as_str);
            json::to_lossless_value(read(&outputs.get(name)?)).map_err(ArgumentError)
        });
        let (output, field) = (TypeInfo::of::<Output>(), TypeInfo::of::<Field>());
        let field = FieldSpec { label: label.into(), code, output, field };
        Self { step: step.into(), field: Some(field) }
    }
}

impl<Name: Into<String>> From<Name> for InputSpec {
    fn from(step: Name) -> Self {
        Self { step: step.into(), field: None }
    }
}

#[derive(Clone)]
pub(super) struct FieldSpec {
    pub label: String,
    pub code: Evaluate<Value>,
    pub output: TypeInfo,
    pub field: TypeInfo,
}

/// A `match`: runs the step of the first arm whose condition holds.
///
/// ```
/// use swarm_core::builder::{FlowSpec, MatchSpec};
///
/// let route = MatchSpec::new("the kind of ticket")
///     .arm("a bug", |_: &(), outputs| outputs.text("classify") == "bug", "fix")
///     .otherwise("answer");
/// let flow = FlowSpec::new().step("classify").step(route).step("reply");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "end it with `otherwise`"]
pub struct MatchSpec {
    pub(super) label: String,
    pub(super) arms: Vec<(ArmCondition, StepSpec)>,
}

impl MatchSpec {
    /// A `match` with no arms yet. Diagrams and errors show `label` as what it looks at.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), arms: Vec::new() }
    }

    /// Adds an arm, which is taken if `holds` for the context and the outputs of earlier stages.
    pub fn arm<C: Context>(
        mut self,
        label: impl Into<String>,
        holds: impl Fn(&C, &Round<'_>) -> bool + Send + Sync + 'static,
        step: impl Into<StepSpec>,
    ) -> Self {
        let condition = Condition::on_outputs(label.into(), holds);
        self.arms.push((ArmCondition { condition, context: TypeInfo::of::<C>() }, step.into()));
        self
    }

    /// Ends it with the step that runs if no other arm is taken: `_ => step`.
    pub fn otherwise(self, step: impl Into<StepSpec>) -> BranchSpec {
        BranchSpec { choice: Some(self), last: step.into() }
    }
}

/// A step or a finished [`MatchSpec`], as a stage holds it. A name or a [`StepSpec`] converts to one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct BranchSpec {
    pub(super) choice: Option<MatchSpec>,
    pub(super) last: StepSpec,
}

impl BranchSpec {
    /// Every step that it could run.
    pub(super) fn steps(&self) -> impl Iterator<Item = &StepSpec> {
        let arms = self.choice.iter().flat_map(|choice| &choice.arms).map(|(_, step)| step);
        arms.chain([&self.last]).flat_map(|step| [step].into_iter().chain(&step.fallbacks))
    }
}

impl<Step: Into<StepSpec>> From<Step> for BranchSpec {
    fn from(step: Step) -> Self {
        Self { choice: None, last: step.into() }
    }
}

/// The condition of an arm, and the type of context that it reads.
#[derive(Clone)]
pub(super) struct ArmCondition {
    pub condition: Condition,
    pub context: TypeInfo,
}

/// Closures cannot be compared or shown, so code equals only its clones, and shows its label.
macro_rules! by_identity {
    ($($spec:ty: $($label:ident).+, $($code:ident).+;)*) => {$(
        impl PartialEq for $spec {
            fn eq(&self, other: &Self) -> bool {
                Arc::ptr_eq(&self.$($code).+, &other.$($code).+)
            }
        }

        impl Eq for $spec {}

        impl fmt::Debug for $spec {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.$($label).+.fmt(f)
            }
        }
    )*};
}

by_identity! {
    FieldSpec: label, code;
    ArmCondition: condition.label, condition.code;
}

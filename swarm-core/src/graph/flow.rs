//! A flow: stages of steps, run in order.

use std::borrow::Cow;
use std::ops::Range;

use super::validate::{each, list};
use super::{Guard, List, Text};

/// A pipeline of steps.
///
/// Its parameters are those of the first step in its first stage that has any, and they fill
/// every step of that stage by position. Its result is the output of the `yield` step, or else of
/// its last stage: one output, or a tuple of several.
///
/// The arms of a `match` and the steps after an `or` are steps like any other, next to each other
/// in one stage. They are [alternatives](Self::alternatives): one of them gives the output, and
/// `inputs` and `yields` refer to it by the position of the first.
#[derive(Clone, Debug)]
pub struct Flow {
    /// Its name.
    pub name: Text,
    /// The names under which older conversations know it.
    pub aliases: List<Text>,
    /// The name of the tool that starts it as a nested chat.
    pub tool_name: Text,
    /// Its doc comment. May be empty.
    pub description: Text,
    /// Its steps, in declared order.
    pub steps: List<Step>,
    /// Whether it runs more than once.
    pub repeat: Option<Repeat>,
    /// The index of the step whose output is the result.
    pub yields: Option<usize>,
    /// Whether the task and the inputs that the application gives it may hold a stranger's text.
    pub untrusted: bool,
}

impl Flow {
    /// The positions of the steps that share one output with the step at `position`, itself included.
    pub const fn alternatives(&self, position: usize) -> Range<usize> {
        let (steps, mut start, mut end) = (list(&self.steps), position, position + 1);
        while start > 0 && steps[start].is_alternative() {
            start -= 1;
        }
        while end < steps.len() && steps[end].is_alternative() {
            end += 1;
        }
        start..end
    }

    /// The positions of a step and of the steps that follow it with `or`.
    pub(crate) fn with_fallbacks(&self, position: usize) -> Range<usize> {
        let later = self.steps[position + 1..].iter();
        position..position + 1 + later.take_while(|step| step.branch == Branch::Fallback).count()
    }

    /// Of these positions, those that stand for an output: all but the later alternatives.
    pub(crate) fn leading(&self, positions: Range<usize>) -> impl Iterator<Item = usize> {
        positions.filter(|position| !self.steps[*position].is_alternative())
    }
}

/// One step of a flow.
#[derive(Clone, Debug)]
pub struct Step {
    /// What runs.
    pub callee: Callee,
    /// Steps with the same stage run in parallel. Stages count up from 0 with no gaps.
    pub stage: usize,
    /// Whether it runs once for each item of its first input.
    pub each: bool,
    /// The earlier steps that fill its parameters by position: those that it names, or else the
    /// whole previous stage. A callee without parameters takes none of them.
    pub inputs: List<usize>,
    /// Whether it names its inputs, as in `d(a, c)`.
    pub named: bool,
    /// Those of its inputs that are a field of an output, as in `d(a.title)`.
    pub fields: List<Field>,
    /// Whether a failure becomes a value. The steps of one `or` agree on this, and on `each`.
    pub tries: Try,
    /// When it runs.
    pub branch: Branch,
}

impl Step {
    /// A step that always runs, once, on the whole outputs of the steps at these positions.
    pub const fn new(callee: Callee, stage: usize, inputs: List<usize>) -> Self {
        let (fields, tries, branch) = (Cow::Borrowed(&[] as &[Field]), Try::Never, Branch::Always);
        Self { callee, stage, each: false, inputs, named: false, fields, tries, branch }
    }

    /// The field that it takes as the input at this position, if that is no whole output.
    pub const fn field(&self, input: usize) -> Option<&Field> {
        each!(_, field in list(&self.fields) => {
            if field.input == input {
                return Some(field);
            }
        });
        None
    }

    /// What is written before its name: `each`, `try`, both or neither, each with a space.
    pub const fn prefix(&self) -> &'static str {
        match (self.each, self.tries) {
            (false, Try::Never) => "",
            (false, _) => "try ",
            (true, Try::Never) => "each ",
            (true, Try::Run) => "each try ",
            (true, Try::List) => "try each ",
        }
    }

    /// Whether it runs in place of the step before it: as a later arm, or after an `or`.
    pub const fn is_alternative(&self) -> bool {
        matches!(self.branch, Branch::Arm { .. } | Branch::Fallback)
    }
}

/// When a step runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Branch {
    /// Whenever its stage does.
    Always,
    /// It is the first arm of a `match`.
    Match {
        /// What the `match` looks at.
        subject: Expression,
        /// The arm's pattern and any guard, as written.
        pattern: Text,
    },
    /// It is a later arm. The arms of a `match` inside an arm count as arms of the outer one.
    Arm {
        /// The arm's pattern and any guard, as written.
        pattern: Text,
    },
    /// It follows an `or`, and runs if the step before it fails.
    Fallback,
}

/// What `try` turns into a `Result<T, StepError>`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Try {
    /// Nothing: the step has no `try`.
    #[default]
    Never,
    /// Each run of the step, as in `try a` and `each try a`.
    Run,
    /// The whole list, as in `try each a`.
    List,
}

/// An input that is a field of an earlier output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Which of the step's inputs it is.
    pub input: usize,
    /// What follows the name of the output and its dot, such as `address.city`.
    pub path: Expression,
}

/// Code that reads earlier outputs: to choose an arm, or to take a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    /// The index of its code, among the expressions of its own flow.
    #[doc(hidden)]
    pub id: usize,
    /// The expression as written, for diagrams and errors.
    pub source: Text,
}

/// What a step runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Callee {
    /// The agent at this index of the members.
    Agent(usize),
    /// The tool at this index of the step tools.
    Tool(usize),
    /// The flow at this index.
    Flow(usize),
    /// A person, whose next message is the output.
    User,
}

/// `repeat n`, with or without `until`.
#[derive(Clone, Debug)]
pub struct Repeat {
    /// The number of rounds, or the most rounds where there is an `until`.
    pub rounds: usize,
    /// Ends the flow after the first round for which it holds.
    pub until: Option<Guard>,
}

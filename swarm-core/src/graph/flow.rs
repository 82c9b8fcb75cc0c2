//! A flow: stages of steps, run in order.

use super::{Guard, List, Text};

/// A pipeline of steps.
///
/// Its parameters are those of the first step in its first stage that has any, and they fill
/// every step of that stage by position. Its result is the output of the `yield` step, or else of
/// its last stage: one output, or a tuple of several.
#[derive(Clone, Debug)]
pub struct Flow {
    /// Its name.
    pub name: Text,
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

//! What `#[agent]` and `#[tool]` say about a function, whichever swarm it joins.

use super::{List, Text};

/// An agent's identity, kept apart from its description so that mutual jumps form no const cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentKey {
    /// A hash of where the agent is defined.
    #[doc(hidden)]
    pub hash: u64,
    /// The name that models, histories and saved states know it by. Unique in a swarm.
    pub name: Text,
}

/// An agent.
#[derive(Clone, Debug)]
pub struct Agent {
    /// Which agent this is.
    pub key: AgentKey,
    /// The names under which older conversations know it.
    pub aliases: List<Text>,
    /// The name of the tool that hands off to it, such as `transfer_to_billing`.
    pub handoff_name: Text,
    /// Its doc comment.
    pub description: Text,
    /// Its payload.
    pub parameters: List<Parameter>,
    /// The type of its typed answer, as written.
    pub output: Option<Text>,
    /// Its tools, in declared order.
    pub tools: List<Tool>,
    /// How text can reach its instructions, and leave in its answer as a step.
    pub channels: Channels,
}

/// A tool.
#[derive(Clone, Debug)]
pub struct Tool {
    /// The name that models call it by.
    pub name: Text,
    /// The names under which older conversations know it.
    pub aliases: List<Text>,
    /// Its doc comment.
    pub description: Text,
    /// What the model supplies.
    pub parameters: List<Parameter>,
    /// The type of its result, as written.
    pub output: Text,
    /// The agents that its `Goto` lists.
    pub jumps: List<AgentKey>,
    /// Whether it returns a `Goto`, which can also turn to the user or end the conversation.
    pub steers: bool,
    /// Whether it takes `&mut ctx`.
    pub writes: bool,
    /// Whether adjacent calls may overlap.
    pub concurrent: bool,
    /// Whether it takes a `&CallKey`, and so runs again after an interruption.
    pub repeatable: bool,
    /// Whether some or all of its calls wait for approval.
    pub approval: bool,
    /// Whether every call waits for approval, whatever its arguments.
    pub approval_always: bool,
    /// Whether the conversation goes on while a call waits.
    pub deferred: bool,
    /// Whether somebody else performs its calls, and the application gives their results.
    pub external: bool,
    /// Whether it changes nothing anywhere, so that a call may be repeated or forgotten.
    pub read_only: bool,
    /// Whether its results were written by strangers.
    pub untrusted: bool,
    /// Whether a stranger must not be able to steer it.
    pub sensitive: bool,
    /// How text can reach it, and leave it.
    pub channels: Channels,
    /// Its `requires` expression, as written.
    pub requires: Option<Text>,
    /// Where a tool that was defined at run time comes from. `None` for a `#[tool]` function.
    pub origin: Option<Text>,
}

impl Tool {
    /// Whether a call that was interrupted may run again.
    pub const fn may_repeat(&self) -> bool {
        self.repeatable || self.read_only
    }
}

/// A value that a model or an earlier step supplies.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its name in the schema.
    pub name: Text,
    /// Its type, as written.
    pub type_name: Text,
    /// False for an `Option` and for a parameter with a default.
    pub required: bool,
    /// Whether its type cannot carry text.
    pub closed: bool,
    /// Whether the schema has its struct's fields in its place.
    pub flattened: bool,
}

/// The ways in which text can enter or leave an agent's or a tool's function, beside its
/// parameters. A closed type, which cannot carry text, is no such way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channels {
    /// It reads the history.
    pub history: bool,
    /// It takes a context, or a part of one, that is not closed.
    pub context: bool,
    /// Its output is not closed.
    pub output: bool,
    /// It is a tool that can give a model an error in its own words.
    pub error: bool,
}

impl Channels {
    /// Those of a function that reads only its parameters, and may give any text.
    pub(crate) const UNTYPED: Self =
        Self { history: false, context: false, output: true, error: true };
}

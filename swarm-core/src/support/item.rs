//! What `#[tool]` and `#[agent]` implement for the struct that shares their function's name.

use std::borrow::Cow;

use super::{Types, WrittenType};
use crate::graph::validate::{ConstString, each, hash, list, text, tool_clash};
use crate::graph::{Agent, AgentKey, Channels, Tool};
use crate::tools::{AgentCode, ToolCode};

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool",
    label = "name a function that has `#[tool]`"
)]
pub trait ToolItem: 'static {
    const TOOL: Tool;
    const FACTS: &'static Facts;
    fn build() -> (ToolCode, Types);
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an agent",
    label = "name a function that has `#[agent]`"
)]
pub trait AgentItem: 'static {
    const KEY: AgentKey;
    const AGENT: Agent;
    const FACTS: &'static Facts;
    fn build() -> (AgentCode, Types);
}

/// The parameter types of a tool or an agent, as nested pairs, and its return type. Every type also
/// has `Signature<false>`, so that naming a wrong one causes no second error.
pub trait Signature<const IS_ITEM: bool> {
    type Inputs;
    type Returns;
}

impl<T> Signature<false> for T {
    type Inputs = ();
    type Returns = ();
}

/// Takes a pair apart. An item's types reach its `Signature` through this bound, since a private
/// type may stand in a `where` clause but not in an associated type.
///
/// A flow's types reach its `FlowSignature` in the same way. There the parameters keep one flow's
/// `where` clause from being taken for that of another, whose types it may mention.
pub trait Pair<Swarm = (), const FLOW: usize = 0> {
    type First;
    type Second;
}

impl<First, Second, Swarm, const FLOW: usize> Pair<Swarm, FLOW> for (First, Second) {
    type First = First;
    type Second = Second;
}

/// What a swarm checks about an item and the graph does not hold.
pub struct Facts {
    /// The function's name.
    pub name: &'static str,
    /// False if it has a mistake that leaves its routes or its types unknown.
    pub sound: bool,
    /// The type of its `ctx` parameter.
    pub context: Option<WrittenType>,
    pub dependencies: &'static [WrittenType],
    /// What the model supplies, by parameter name.
    pub inputs: &'static [(&'static str, WrittenType)],
    pub tools: &'static [&'static Facts],
    /// The errors about a field that serde skips: in its context, and in what a tool takes and
    /// gives, which a flow saves.
    pub skipped_in_context: Option<&'static str>,
    pub skipped_as_step: Option<&'static str>,
}

impl Facts {
    pub const UNKNOWN: &'static Self = &Self {
        name: "",
        sound: false,
        context: None,
        dependencies: &[],
        inputs: &[],
        tools: &[],
        skipped_in_context: None,
        skipped_as_step: None,
    };

    pub(super) const fn is_sound(&self) -> bool {
        let mut sound = self.sound;
        each!(_, tool in self.tools => { sound &= tool.sound });
        sound
    }

    pub(super) const fn with_tools(&'static self) -> WithTools {
        WithTools { next: Some(self), rest: self.tools }
    }
}

/// Iterates, in constant code, over a tool or an agent and then over the agent's tools.
pub(super) struct WithTools {
    next: Option<&'static Facts>,
    rest: &'static [&'static Facts],
}

impl WithTools {
    pub(super) const fn next(&mut self) -> Option<&'static Facts> {
        let item = self.next;
        (self.next, self.rest) = match self.rest {
            [tool, rest @ ..] => (Some(*tool), rest),
            [] => (None, self.rest),
        };
        item
    }
}

/// Identifies an agent. `site` is the place of its definition, which tells equal names apart.
pub const fn key(site: &str, name: &'static str) -> AgentKey {
    AgentKey { hash: hash(site), name: Cow::Borrowed(name) }
}

/// A tool with every field empty. It stands in for something that is not a tool, in a program that
/// will not compile.
pub const NO_TOOL: Tool = Tool {
    name: Cow::Borrowed(""),
    aliases: Cow::Borrowed(&[]),
    description: Cow::Borrowed(""),
    parameters: Cow::Borrowed(&[]),
    output: Cow::Borrowed(""),
    jumps: Cow::Borrowed(&[]),
    steers: false,
    writes: false,
    concurrent: false,
    repeatable: false,
    approval: false,
    approval_always: false,
    deferred: false,
    external: false,
    read_only: false,
    untrusted: false,
    sensitive: false,
    channels: Channels::UNTYPED,
    requires: None,
    origin: None,
};

/// Stands in for something that is not an agent, in a program that will not compile.
pub const NO_AGENT: Agent = Agent {
    key: key("", ""),
    aliases: Cow::Borrowed(&[]),
    handoff_name: Cow::Borrowed(""),
    description: Cow::Borrowed(""),
    parameters: Cow::Borrowed(&[]),
    output: None,
    tools: Cow::Borrowed(&[]),
    channels: Channels { error: false, ..Channels::UNTYPED },
};

/// Fails the compilation if the tool at `position` has the name of an earlier one.
#[track_caller]
pub const fn require_distinct(agent: &Agent, position: usize) {
    let name = text(&list(&agent.tools)[position].name);
    if !name.is_empty()
        && let Some(template) = tool_clash(agent, position)
    {
        panic!("{}", ConstString::new(template, &[text(&agent.key.name), name]).as_str());
    }
}

/// The body of an item whose signature could not be read. The compiler has almost surely said why.
/// If not, this fails the build rather than the program.
pub fn unreadable<Item>() -> ! {
    const { assert!(size_of::<Item>() > 0, "the signature of a tool or an agent could not be read") };
    rejected()
}

/// The body of code that is generated only beside a compile error, and so never runs.
pub fn rejected() -> ! {
    unreachable!("this code comes with a compile error")
}

//! A swarm's declaration as plain data, for diagrams, reports and other tools to read.
//!
//! `swarm!` writes a [`Graph`] as a constant and the run-time builder makes one on the heap, so
//! every text and list is a `Cow`. Agents, flows and steps refer to each other by their positions
//! in the graph's lists. Those lists are flat: they also hold all that each [`Subswarm`] declares.
//!
//! These types grow with the language, so end a pattern over a struct with `..`. The structs lack
//! `#[non_exhaustive]` only because the macros have to write them out in your crate.

mod diagram;
mod flow;
mod item;
mod lookup;
mod offsets;
mod outline;
mod routing;
mod signature;
mod spelling;
mod subswarm;
#[doc(hidden)]
pub mod validate;

use std::borrow::Cow;

pub use flow::{Branch, Callee, Expression, Field, Flow, Repeat, Step, Try};
pub use item::{Agent, AgentKey, Channels, Parameter, Tool};
#[doc(hidden)]
pub use offsets::Offsets;
pub use outline::{Outline, StepOutline};
pub(crate) use signature::ResultSteps;
pub(crate) use spelling::{Spelling, printable};
pub use subswarm::{NAME_SEPARATOR, Subswarm};

/// Text that is either a constant or made at run time.
pub type Text = Cow<'static, str>;

/// A list that is either a constant or made at run time.
pub type List<T> = Cow<'static, [T]>;

/// A handoff to an agent is offered as a tool with this prefix. A flow keeps its own name.
pub const HANDOFF_PREFIX: &str = "transfer_to_";

/// The optional parameter that every handoff and nested chat has.
pub const NOTE_PARAMETER: &str = "note";

/// The tool through which an agent with an `output` gives it.
pub const FINAL_ANSWER_TOOL: &str = "final_answer";

/// The name of a step that a person answers.
pub(crate) const USER_STEP: &str = "user";

/// The name by which later steps know the output of a `match`.
pub(crate) const MATCH_OUTPUT: &str = "match";

/// How deep flows may nest. A saved state nests with them, and JSON readers stop at 128 levels.
pub const MAX_FLOW_DEPTH: usize = 12;

/// Everything that a swarm declares: its agents, their edges and its flows.
#[derive(Clone, Debug)]
pub struct Graph {
    /// The swarm's name.
    pub name: Text,
    /// The swarm's doc comment.
    pub description: Text,
    /// The agents, in declared order.
    pub members: List<Member>,
    /// The flows, in declared order.
    pub flows: List<Flow>,
    /// The tools that flows use as steps.
    pub step_tools: List<Tool>,
    /// The index of the agent that gets the first message. A swarm of flows alone has none.
    pub start: Option<usize>,
    /// The index of the agent that takes over at a handoff limit.
    pub escalate: Option<usize>,
    /// What follows an answer by an agent with no `then` of its own.
    pub default_then: Then,
    /// The swarms that are part of this one, each followed by those inside it.
    pub swarms: List<Subswarm>,
    /// Whether the application's notices may hold a stranger's text.
    pub untrusted_notices: bool,
}

/// An agent, with the rules that this swarm gives it.
#[derive(Clone, Debug)]
pub struct Member {
    /// The agent as it was written.
    pub agent: Agent,
    /// Its `->` edges, with `peers` spelt out.
    pub handoffs: List<Handoff>,
    /// Its `=>` edges, in the order that they are tried.
    pub redirects: List<Redirect>,
    /// What follows its answer.
    pub then: Option<Then>,
    /// What must hold for it to speak or run a tool.
    pub requires: Option<Guard>,
}

/// `a -> b`: a route that the model may choose.
#[derive(Clone, Debug)]
pub struct Handoff {
    /// Where it leads.
    pub to: Target,
    /// What the model is told about it. Without one, the target's description is used.
    pub when: Option<When>,
    /// While this is false, the handoff is not offered, and a call to it is refused.
    pub guard: Option<Guard>,
    /// Whether a call along this edge to a flow may overlap with the calls beside it.
    pub concurrent: bool,
    /// `for user`: the flow's result answers the user, and no agent of the chat reads it.
    pub for_user: bool,
    /// The name under which an edge into a [`Subswarm`] is offered. Any other has its target's.
    pub tool_name: Option<Text>,
}

impl Handoff {
    /// An edge that is always offered, under its target's name and description.
    pub const fn to(to: Target) -> Self {
        Self { to, when: None, guard: None, concurrent: false, for_user: false, tool_name: None }
    }
}

/// The far end of a `->` edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The agent at this index takes over.
    Agent(usize),
    /// The flow at this index runs as a nested chat, and the caller continues.
    Flow(usize, Carry),
}

/// What a nested chat sees of the conversation that calls it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Carry {
    /// The note, the user's last message and the tool results since.
    #[default]
    Recent,
    /// The note and the whole history.
    All,
    /// The note alone.
    Nothing,
}

/// The description of a handoff.
#[derive(Clone, Debug)]
pub struct When {
    /// The text, with any `{ctx.field}` left as written.
    pub text: Text,
    /// The index of the code that fills it in, if it quotes the context.
    #[doc(hidden)]
    pub template: Option<usize>,
}

/// `a => b`: a route that code takes whenever `a` is about to speak.
#[derive(Clone, Debug)]
pub struct Redirect {
    /// The index of the agent that speaks instead.
    pub to: usize,
    /// The edge is taken while this holds, or always if there is none.
    pub guard: Option<Guard>,
}

/// A condition over the context, the history and the dependencies.
#[derive(Clone, Debug)]
pub struct Guard {
    /// The index of the code that decides it.
    #[doc(hidden)]
    pub id: usize,
    /// The expression as written, for diagrams and errors.
    pub source: Text,
}

/// What follows an agent's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Then {
    /// The agent at this index speaks.
    Agent(usize),
    /// The turn ends, and the same agent gets the next message.
    User,
    /// The conversation ends, and the start agent gets any next message. In a [`Subswarm`], the
    /// agent that handed over to it speaks.
    End,
    /// The same agent speaks again.
    Stay,
    /// Whoever sent the conversation to this agent speaks.
    Back,
    /// A manager model picks the next speaker.
    Auto,
}

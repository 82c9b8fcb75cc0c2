//! Tools, instructions and guards with their types erased, so that the runtime is compiled once.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{ArgumentError, Parameters, Scope, SharedContext, ToolError, ToolResult};
use crate::graph::Graph;

/// The code for one graph. Each list is indexed as the graph says.
#[derive(Clone, Default)]
pub struct Code {
    /// One for each agent of the graph.
    pub agents: Vec<AgentCode>,
    /// One for each tool that is a step of a flow.
    pub step_tools: Vec<ToolCode>,
    /// The `if` and `until` conditions, indexed by `Guard::id`.
    pub guards: Vec<Condition>,
    /// The `when` texts that quote the context, indexed by `When::template`.
    pub templates: Vec<Template>,
    /// For each flow, its `match` expressions and fields, indexed by `Expression::id`. Given earlier
    /// outputs by step name, they give the number of the arm to take or the field's value.
    pub expressions: Vec<Vec<Evaluate<Value>>>,
}

/// An expression of the application's.
pub type Evaluate<T> = Arc<dyn Fn(Scope<'_>, &Arguments) -> Result<T, ArgumentError> + Send + Sync>;

/// Decides a guard. It is given a call's arguments for an `approval`, the round's outputs by step
/// name for an `until`, and nothing otherwise.
pub type Condition = Evaluate<bool>;

/// Judges a call, given its arguments, and may await.
pub type Awaited<T> = Arc<
    dyn for<'a> Fn(Scope<'a>, &'a Arguments) -> BoxFuture<'a, Result<T, ToolError>> + Send + Sync,
>;

/// Fills a `when` text in from the context.
pub type Template = Arc<dyn Fn(Scope<'_>) -> String + Send + Sync>;

/// Writes an agent's instructions, given its payload. It fails with the agent's own error, or with
/// an [`ArgumentError`] if the payload does not load.
pub type Instructions = Arc<
    dyn for<'a> Fn(Scope<'a>, &'a Arguments) -> BoxFuture<'a, Result<Cow<'static, str>, ToolError>>
        + Send
        + Sync,
>;

impl Code {
    /// Why one of the agents or tools could never be called as it is declared.
    pub(crate) fn fault(&self, graph: &Graph) -> Option<String> {
        let agents = || graph.members.iter().map(|member| &member.agent).zip(&self.agents);
        let tools = agents().flat_map(|(agent, code)| agent.tools.iter().zip(&code.tools));
        let tools = tools.chain(graph.step_tools.iter().zip(&self.step_tools));
        let tools = tools.map(|(tool, code)| (&tool.name, code.fault()));
        let agents = agents().flat_map(|(agent, code)| {
            code.output.iter().chain([&code.parameters]).map(|it| (&agent.key.name, it.fault()))
        });
        tools
            .chain(agents)
            .find_map(|(name, fault)| Some(format!("`{name}` cannot be used, because {}", fault?)))
    }
}

/// The code of an agent.
#[derive(Clone)]
pub struct AgentCode {
    /// The agent's function.
    pub instructions: Instructions,
    /// What a handoff to the agent must supply.
    pub parameters: Parameters,
    /// Its typed answer, as the one parameter of the final-answer tool.
    pub output: Option<Parameters>,
    /// One for each of its tools.
    pub tools: Vec<ToolCode>,
}

/// The code of a tool.
#[derive(Clone)]
pub struct ToolCode {
    /// The tool's function.
    pub body: Body,
    /// What the model supplies.
    pub parameters: Parameters,
    /// Overrides the swarm's tool timeout.
    pub timeout: Option<Duration>,
    /// While this is false, the tool is hidden from the model and calls to it are refused.
    pub requires: Option<Condition>,
    /// Makes a call wait for a person when true.
    pub approval: Option<Condition>,
    /// The same for a condition that awaits, which the engine cannot judge by itself.
    pub awaited_approval: Option<Awaited<bool>>,
    /// Refuses a call before anybody is asked about it, and again just before it runs.
    pub check: Option<Awaited<()>>,
    /// What it reads of the context, which an approval is bound to.
    pub context: ContextUse,
}

impl ToolCode {
    /// Why the schema of its parameters, or of its answer, cannot be used.
    pub(crate) fn fault(&self) -> Option<&str> {
        let answer = if let Body::External(answer) = &self.body { answer.fault() } else { None };
        self.parameters.fault().or(answer)
    }
}

/// How much of the context a tool takes.
#[derive(Clone)]
pub enum ContextUse {
    /// It takes none.
    None,
    /// It takes what this writes as JSON.
    Part(fn(Scope<'_>) -> Result<Value, String>),
    /// It takes a part that has no JSON of its own, so any change may concern it.
    Whole,
    /// It takes this much of the context of the entry of `swarms:` at this position.
    Within(usize, Box<Self>),
}

impl ContextUse {
    pub(crate) fn read(&self, scope: Scope<'_>) -> Result<Value, String> {
        match self {
            Self::None => Ok(Value::Null),
            Self::Part(write) => write(scope),
            Self::Whole => scope.context.to_json().map_err(|error| error.to_string()),
            Self::Within(position, inner) => inner.read(scope.within(*position)),
        }
    }
}

type AsyncBody = dyn for<'a> Fn(Invocation<'a>) -> BoxFuture<'a, ToolResult> + Send + Sync;
pub(crate) type BlockingBody = dyn Fn(Invocation<'_>) -> ToolResult + Send + Sync;

/// A tool's body.
#[derive(Clone)]
pub enum Body {
    /// Runs on the task of the conversation.
    Async(Arc<AsyncBody>),
    /// Runs on tokio's pool of blocking threads.
    Blocking(Arc<BlockingBody>),
    /// Somebody else performs the call, and gives the one parameter, `answer`.
    External(Parameters),
}

/// Everything that one call of a tool can reach.
pub struct Invocation<'a> {
    /// The context, the history and the dependencies.
    pub scope: Scope<'a>,
    /// The decoded arguments.
    pub arguments: &'a Arguments,
    /// The context to write to, through [`Scope::context_mut`]. Kept only if the tool returns.
    pub draft: &'a mut SharedContext,
}

/// Values by name: a call's arguments, an agent's payload or a round's outputs.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Arguments(pub Map<String, Value>);

impl Arguments {
    /// Removes a value, and gives it if it is text.
    pub(crate) fn take_text(&mut self, name: &str) -> Option<String> {
        serde_json::from_value(self.0.shift_remove(name)?).ok()
    }

    /// Reads a flattened struct from all the values but those of the `others`.
    pub fn get_rest<T: DeserializeOwned>(&self, others: &[&str]) -> Result<T, ArgumentError> {
        let own = self.0.iter().filter(|(name, _)| !others.contains(&name.as_str()));
        let own: Value = own.map(|(name, value)| (name.clone(), value.clone())).collect();
        T::deserialize(own).map_err(|error| ArgumentError(error.to_string()))
    }

    /// Reads one value. A missing one reads as `null`.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T, ArgumentError> {
        let value = self.0.get(name).unwrap_or(&Value::Null);
        T::deserialize(value).map_err(|error| ArgumentError(format!("`{name}`: {error}")))
    }
}

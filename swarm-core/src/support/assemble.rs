//! From generated closures to the runtime's code. None of this is generic, so it compiles once.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::Types;
use crate::graph::Graph;
use crate::tools::json::first_difference;
use crate::tools::{
    AgentCode, ArgumentError, Arguments, Awaited, Body, Code, Condition, ContextUse, Evaluate,
    Instructions, Invocation, Parameter, Parameters, Scope, Template, ToolCode, ToolError,
    ToolResult,
};

pub type Predicate = fn(Scope<'_>, &Arguments) -> Result<bool, ArgumentError>;
pub type Evaluator = fn(Scope<'_>, &Arguments) -> Result<Value, ArgumentError>;
pub type Formatter = fn(Scope<'_>) -> String;
type Prompt = Result<Cow<'static, str>, ToolError>;
type Build<Code> = fn() -> (Code, Types);

fn condition(predicate: Predicate) -> Condition {
    Arc::new(predicate)
}

pub fn boxed<'a, T>(future: impl Future<Output = T> + Send + 'a) -> BoxFuture<'a, T> {
    Box::pin(future)
}

pub fn async_body(body: for<'a> fn(Invocation<'a>) -> BoxFuture<'a, ToolResult>) -> Body {
    Body::Async(Arc::new(body))
}

pub fn blocking_body(body: fn(Invocation<'_>) -> ToolResult) -> Body {
    Body::Blocking(Arc::new(body))
}

pub fn external_body(
    answer: fn(&'static str, &'static str) -> Parameter,
    rewrite: Option<fn(&Value) -> Option<Value>>,
) -> Body {
    Body::External(Parameters::new(vec![answer("answer", "")]).rewritten_by(rewrite))
}

pub fn awaited<T: 'static>(
    judge: for<'a> fn(Scope<'a>, &'a Arguments) -> BoxFuture<'a, Result<T, ToolError>>,
) -> Awaited<T> {
    Arc::new(judge)
}

pub fn tool(
    body: Body,
    parameters: &[Parameter],
    timeout: Option<Duration>,
    requires: Option<Predicate>,
    approval: Option<Predicate>,
    context: ContextUse,
) -> ToolCode {
    ToolCode {
        context,
        body,
        parameters: Parameters::new(parameters.to_vec()),
        timeout,
        requires: requires.map(condition),
        approval: approval.map(condition),
        awaited_approval: None,
        check: None,
    }
}

pub fn async_instructions(
    write: for<'a> fn(Scope<'a>, &'a Arguments) -> BoxFuture<'a, Prompt>,
) -> Instructions {
    Arc::new(write)
}

pub fn sync_instructions(write: fn(Scope<'_>, &Arguments) -> Prompt) -> Instructions {
    Arc::new(move |scope, payload| Box::pin(async move { write(scope, payload) }))
}

pub fn agent(
    instructions: Instructions,
    parameters: &[Parameter],
    output: Option<Parameters>,
    tools: &[Build<ToolCode>],
    types: Types,
) -> (AgentCode, Types) {
    let (tools, tool_types) = tools.iter().map(|build| build()).unzip();
    let parameters = Parameters::new(parameters.to_vec());
    (AgentCode { instructions, parameters, output, tools }, Types { tools: tool_types, ..types })
}

/// A swarm's code, with the types of its agents and step tools for a builder that includes it.
pub struct Built {
    pub code: Code,
    pub agents: Vec<Types>,
    pub step_tools: Vec<Types>,
}

pub fn code(
    agents: &[Build<AgentCode>],
    step_tools: &[Build<ToolCode>],
    guards: &[Predicate],
    templates: &[Formatter],
    expressions: &[&[Evaluator]],
) -> Built {
    let shared = |code: &Evaluator| Arc::new(*code) as Evaluate<Value>;
    let (agents, agent_types) = agents.iter().map(|build| build()).unzip();
    let (step_tools, tool_types) = step_tools.iter().map(|build| build()).unzip();
    let code = Code {
        agents,
        step_tools,
        guards: guards.iter().copied().map(condition).collect(),
        templates: templates.iter().map(|code| Arc::new(*code) as Template).collect(),
        expressions: expressions.iter().map(|flow| flow.iter().map(shared).collect()).collect(),
    };
    Built { code, agents: agent_types, step_tools: tool_types }
}

/// A step's output, as an expression reads it. A tool's must read back as what the tool gave.
pub fn read_output<T>(
    outputs: &Arguments,
    (graph, flow, step): (&Graph, usize, usize),
    decode: fn(&Arguments, &str) -> Result<T, ArgumentError>,
    encode: fn(&T) -> Result<Value, String>,
) -> Result<T, ArgumentError> {
    let flow = &graph.flows[flow];
    let name = graph.output_name(flow, step);
    let output = decode(outputs, name)?;
    if graph.is_from_tools(flow, step)
        && let Some(written) = outputs.0.get(name)
        && let Some(path) = first_difference(written, &encode(&output).map_err(ArgumentError)?)
    {
        return Err(ArgumentError(format!(
            "`{name}{path}` would read back as another value; \
             make its type deserialise what it serialises"
        )));
    }
    Ok(output)
}

/// The result of a `match`. A `bool` stands in for an expression that has a compile error.
pub fn arm(number: impl Into<usize>) -> Result<Value, ArgumentError> {
    Ok(number.into().into())
}

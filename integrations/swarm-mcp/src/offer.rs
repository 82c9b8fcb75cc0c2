//! One served tool. It is always a flow, so that the engine applies every rule to it.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::model::{CallToolResult, ContentBlock, Extensions, JsonObject, Tool};
use serde_json::{Value, json};
use swarm_core::builder::{Dynamic, FlowSpec, JsonFlow, SwarmBuilder};
use swarm_core::graph::{Callee, Flow, Graph};
use swarm_core::history::CallStatus;
use swarm_core::models::{ModelError, ModelErrorKind};
use swarm_core::{Context, Conversation, Declaration, ErrorKind, Model, Swarm};

use crate::{Error, content};

/// The parameter of a flow that has none of its own, and whose agents need to be told what to do.
const TASK: &str = "task";

/// Who makes a call to a [`Server`](crate::Server).
#[derive(Debug)]
pub struct Caller(pub(crate) Extensions);

impl Caller {
    /// What HTTP middleware added to the request, such as the user that it authenticated. Always
    /// `None` over standard input and output.
    pub fn extension<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.0.get::<http::request::Parts>()?.extensions.get()
    }
}

type Running = BoxFuture<'static, Result<Value, swarm_core::Error>>;
type Runner = dyn Fn(JsonObject, &Caller) -> Result<Running, swarm_core::Error> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Offer {
    pub tool: Tool,
    /// Such as "the flow `report`".
    pub what: String,
    run: Arc<Runner>,
}

impl Offer {
    pub fn flow<S: Declaration, D>(
        swarm: &Swarm<S, D>,
        name: &str,
        open: impl Fn(&Caller) -> Conversation<S> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let flow = swarm.json_flow(name)?;
        let Flow { name, tool_name, .. } = flow.declaration().clone();
        Self::new(swarm.graph(), flow, &tool_name, format!("the flow `{name}`"), open)
    }

    /// `swarm` comes from [`swarm_of_tools`].
    pub fn tool<C: Context>(
        swarm: &Swarm<Dynamic<C>>,
        name: &str,
        open: impl Fn(&Caller) -> Conversation<Dynamic<C>> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let flow = swarm.json_flow(&flow_of_tool(name))?;
        Self::new(swarm.graph(), flow, name, format!("the tool `{name}`"), open)
    }

    fn new<S: Declaration>(
        graph: &Graph,
        flow: JsonFlow<S>,
        name: &str,
        what: String,
        open: impl Fn(&Caller) -> Conversation<S> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let declared = flow.declaration();
        let callees = callees(graph, declared);
        if let Some(reason) = callees.iter().find_map(|callee| obstacle(graph, *callee)) {
            return Err(Error::Unservable { what, reason });
        }
        let mut schema = flow.schema().clone();
        let takes_task = schema["properties"] == json!({})
            && callees.iter().any(|callee| matches!(callee, Callee::Agent(_)));
        if takes_task {
            schema["properties"][TASK] = json!({ "type": "string", "description": "What to do." });
            schema["required"] = json!([TASK]);
        }
        let description = match (&*declared.description, &callees[..]) {
            ("", [Callee::Tool(tool)]) => &graph.step_tools[*tool].description,
            ("", [Callee::Agent(agent)]) => &graph.members[*agent].agent.description,
            _ => &declared.description,
        };
        let schema = schema.as_object().cloned().unwrap_or_default();
        let tool = Tool::new(name.to_owned(), description.clone(), schema);

        let run = move |arguments: JsonObject, caller: &Caller| -> Result<Running, _> {
            let task = if takes_task { task(&arguments)? } else { json!(arguments).to_string() };
            let (flow, mut chat) = (flow.with(arguments)?, open(caller));
            Ok(Box::pin(async move { chat.run(flow, task).await?.into_result() }))
        };
        Ok(Self { tool, what, run: Arc::new(run) })
    }

    pub async fn call(&self, arguments: JsonObject, caller: Caller) -> CallToolResult {
        let running = async { (self.run)(arguments, &caller)?.await };
        match running.await {
            Ok(value) => content::into_result(value),
            Err(error) => self.failure(&error),
        }
    }

    /// A client learns no more than a model would.
    fn failure(&self, error: &swarm_core::Error) -> CallToolResult {
        let text = match error.kind() {
            ErrorKind::Tool(error) if error.hidden().is_none() => error.to_string(),
            ErrorKind::Input(_)
            | ErrorKind::Step(_)
            | ErrorKind::Refused(_)
            | ErrorKind::ToolStillRunning(_)
            | ErrorKind::RoundsExhausted { .. } => error.kind().to_string(),
            _ => {
                // Outside any span, since the error can quote what traces must not hold.
                tracing::error!(parent: None, tool = %self.tool.name, %error, "a call over MCP failed");
                match error.kind() {
                    ErrorKind::Tool(error) if error.status() != CallStatus::Failed => {
                        error.for_model()
                    }
                    _ => "The tool failed.".into(),
                }
            }
        };
        CallToolResult::error(vec![ContentBlock::text(text)])
    }
}

/// The builder's swarm, with a flow of one step for each of its tools.
pub(crate) fn swarm_of_tools<C: Context>(
    tools: &SwarmBuilder<C>,
) -> Result<Swarm<Dynamic<C>>, Error> {
    let mut builder = tools.clone();
    for tool in tools.tools() {
        builder.add_flow(&flow_of_tool(tool.name()), FlowSpec::new().step(tool.name()));
    }
    let unasked = || ModelError::new(ModelErrorKind::Config, "a served tool has no model");
    Ok(builder.build(Model::from_fn(move |_| Err(unasked())))?)
}

fn flow_of_tool(tool: &str) -> String {
    format!("call {tool}")
}

fn task(arguments: &JsonObject) -> Result<String, ErrorKind> {
    let task = arguments.get(TASK).filter(|task| !task.is_null()).map(content::text);
    task.filter(|task| !task.trim().is_empty())
        .ok_or_else(|| ErrorKind::Input(format!("Invalid arguments: `{TASK}` is missing or blank")))
}

/// What a flow's steps run, through all of its nested flows.
fn callees(graph: &Graph, flow: &Flow) -> Vec<Callee> {
    let own = flow.steps.iter().map(|step| step.callee);
    own.flat_map(|callee| match callee {
        Callee::Flow(inner) => callees(graph, &graph.flows[inner]),
        other => vec![other],
    })
    .collect()
}

/// Why a call that reaches this could never finish as it should.
fn obstacle(graph: &Graph, callee: Callee) -> Option<String> {
    let tools = match callee {
        Callee::User => return Some("its `user` step has no person to ask".into()),
        Callee::Tool(tool) if graph.step_tools[tool].steers => {
            let name = &graph.step_tools[tool].name;
            return Some(format!("`{name}` returns a `Goto`, and there is no agent to go to"));
        }
        Callee::Tool(tool) => &graph.step_tools[tool..=tool],
        Callee::Agent(agent) => &graph.members[agent].agent.tools,
        _ => return Some("it has a kind of step that this server does not know".into()),
    };
    if let Some(tool) = tools.iter().find(|tool| tool.external) {
        return Some(format!("`{}` is `external`, and there is nobody to answer it", tool.name));
    }
    let name = &tools.iter().find(|tool| tool.approval)?.name;
    Some(format!("`{name}` needs `approval`, which a client could only give to itself"))
}

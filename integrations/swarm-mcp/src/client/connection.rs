//! The tools of an MCP server, as tools for agents.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::HeaderMap;
use rmcp::RoleClient;
use rmcp::model::{CallToolRequestParams, Tool};
use rmcp::transport::IntoTransport;
use serde_json::{Map, Value};
use swarm_core::builder::AnyTool;
use swarm_core::{Context, ToolError};

use super::child::with_few_variables;
use super::restart::Sessions;
use super::session::{Address, Endpoint, Handshake, Session};
use super::{failure, result};
use crate::Error;
use crate::error::printable;

/// A connection to one MCP server, with the tools that it listed at the start.
///
/// It stays open until it, its clones and every swarm with one of its tools are dropped. If the
/// server goes away, the next call starts or reaches it again.
#[derive(Clone)]
pub struct Connection(Arc<Inner>);

struct Inner {
    name: String,
    tools: Arc<[Tool]>,
    sessions: Sessions,
}

impl Connection {
    /// Starts a server as a child process. `name` stands for it in errors and logs.
    ///
    /// The child gets the variables that are set on `command` and a few harmless ones such as
    /// `PATH` and `HOME`. It ends with the connection, and so does its process group.
    pub async fn stdio(name: &str, command: std::process::Command) -> Result<Self, Error> {
        Self::open(name, Address::Child(with_few_variables(command))).await
    }

    /// Connects over streamable HTTP.
    pub async fn http(name: &str, url: &str) -> Result<Self, Error> {
        Self::http_with_headers(name, url, HeaderMap::new()).await
    }

    /// Connects over streamable HTTP, and sends these headers with each request.
    pub async fn http_with_headers(
        name: &str,
        url: &str,
        headers: HeaderMap,
    ) -> Result<Self, Error> {
        let url =
            reqwest::Url::parse(url).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| failed(name, "its address is not `http://` or `https://`"))?;
        Self::open(name, Address::Http(url, headers)).await
    }

    /// Connects over any transport of [`rmcp`]. The transport decides what becomes of a message
    /// that does not parse, and once it closes, every call fails.
    pub async fn over<E: std::error::Error + Send + Sync + 'static, A>(
        name: &str,
        transport: impl IntoTransport<RoleClient, E, A>,
    ) -> Result<Self, Error> {
        let session = Session::open(transport, Handshake::Either).await;
        Ok(Self::new(name, session.map_err(|error| failed(name, &error.cause))?, None))
    }

    async fn open(name: &str, address: Address) -> Result<Self, Error> {
        let mut endpoint = Endpoint::new(address);
        let session = endpoint.open(name).await.map_err(|cause| failed(name, &cause))?;
        Ok(Self::new(name, session, Some(endpoint)))
    }

    fn new(name: &str, session: Session, endpoint: Option<Endpoint>) -> Self {
        let tools = Arc::clone(&session.tools);
        let sessions = Sessions::new(session, endpoint);
        Self(Arc::new(Inner { name: name.to_owned(), tools, sessions }))
    }

    /// The tool with this name, to give an agent as it is or with options.
    pub fn tool<C: Context>(&self, name: &str) -> Result<AnyTool<C>, Error> {
        let found = self.0.tools.iter().find(|tool| tool.name == name);
        found.map(|tool| self.adopt(tool)).ok_or_else(|| Error::UnknownTool {
            server: self.0.name.clone(),
            tool: name.to_owned(),
            known: self.0.tools.iter().map(|tool| tool.name.to_string()).collect(),
        })
    }

    /// The tools with these names. Fails if the server lacks one.
    pub fn tools<C: Context>(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Vec<AnyTool<C>>, Error> {
        names.into_iter().map(|name| self.tool(name.as_ref())).collect()
    }

    /// Every tool of the server, in its order.
    pub fn all_tools<C: Context>(&self) -> Vec<AnyTool<C>> {
        self.0.tools.iter().map(|tool| self.adopt(tool)).collect()
    }

    fn adopt<C: Context>(&self, tool: &Tool) -> AnyTool<C> {
        let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or_default();
        let (connection, shown) = (self.clone(), Arc::new(tool.clone()));
        let body = move |arguments| connection.clone().call(Arc::clone(&shown), arguments);
        AnyTool::returning(&*tool.name, description, tool.schema_as_json_value(), body)
            .origin(format!("the MCP server `{}`", self.0.name))
    }

    async fn call(self, tool: Arc<Tool>, arguments: Value) -> Result<result::Output, ToolError> {
        let Inner { name, tools, sessions } = &*self.0;
        let not_sent = |reason: String| ToolError::internal(failure::cause(name, &reason));
        let mut request = CallToolRequestParams::new(tool.name.clone());
        if let Value::Object(arguments) = arguments {
            request.arguments = Some(arguments);
        }
        let send = || async {
            let session = sessions.current(name).await.map_err(not_sent)?;
            if !Arc::ptr_eq(tools, &session.tools) {
                check_still_offered(&tool, &session.tools).map_err(not_sent)?;
            }
            Ok::<_, ToolError>(session.call(request.clone()).await)
        };
        let answer = match send().await? {
            // The server had gone before the request reached it, so nothing can run twice.
            Err(error) if failure::was_not_taken(&error) && failure::ends_session(&error) => {
                send().await?
            }
            answer => answer,
        };
        result::into_output(answer.map_err(|error| failure::tool_error(name, error))?)
    }
}

/// A server may come back as another version, which would ignore an argument that it no longer has.
fn check_still_offered(shown: &Tool, offered: &[Tool]) -> Result<(), String> {
    let name = &shown.name;
    let now = offered.iter().find(|tool| tool.name == *name);
    let now = now.ok_or_else(|| format!("it came back without the tool `{name}`"))?;
    let (before, after) = (property_names(&shown.input_schema), property_names(&now.input_schema));
    match before.difference(&after).next() {
        Some(lost) => Err(format!("it came back without the parameter `{lost}` of `{name}`")),
        None => Ok(()),
    }
}

/// The names of a schema's properties, at any depth.
fn property_names(schema: &Map<String, Value>) -> BTreeSet<&str> {
    let own = schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
    let members = schema.values().flat_map(|value| match value {
        Value::Array(items) => items.as_slice(),
        other => std::slice::from_ref(other),
    });
    let nested = members.filter_map(Value::as_object).flat_map(property_names);
    own.map(String::as_str).chain(nested).collect()
}

fn failed(server: &str, cause: &str) -> Error {
    Error::Connect { server: server.to_owned(), cause: printable(cause) }
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Connection").field("name", &self.0.name).finish_non_exhaustive()
    }
}

//! The tools of an MCP server, as tools for agents.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use rmcp::model::{
    CallToolRequestParams, ClientConfig, ErrorCode, Implementation, ProtocolVersion, Tool,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError};
use serde_json::Value;
use swarm_core::builder::AnyTool;
use swarm_core::{Context, ToolError};

use crate::child::{Child, with_few_variables};
use crate::error::{printable, service_failure, transport_failure};
use crate::{Error, content};

/// Long enough for a launcher to download its server.
const START_UP: Duration = Duration::from_secs(120);

const MAX_PAGES: usize = 1_000;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A connection to one MCP server, with the tools that it listed at the start.
///
/// It stays open until it, its clones and every swarm with one of its tools are dropped.
#[derive(Clone)]
pub struct Connection(Arc<Inner>);

struct Inner {
    name: String,
    service: RunningService<RoleClient, ClientConfig>,
    tools: Vec<Tool>,
    _child: Option<Child>,
}

impl Connection {
    /// Starts a server as a child process. `name` stands for it in errors and logs.
    ///
    /// The child gets the variables that are set on `command` and a few harmless ones such as
    /// `PATH` and `HOME`. It ends with the connection, and so does its process group.
    pub async fn stdio(name: &str, command: std::process::Command) -> Result<Self, Error> {
        let (mut command, mut lifecycle) = (with_few_variables(command), either_handshake());
        loop {
            let (child, pipes) = Child::spawn(name, &mut command).map_err(|e| failed(name, e))?;
            let probed = matches!(lifecycle, ClientLifecycleMode::Auto { .. });
            match open(name, pipes, lifecycle).await {
                Ok(inner) => return Ok(Self(Arc::new(Inner { _child: Some(child), ..inner }))),
                // The probe gives up after ten seconds. A server that was only slow to start then
                // answers it after all, and refuses the older handshake that follows.
                Err(cause) if probed && refuses_version(&cause) => {
                    let preferred_versions = vec![ProtocolVersion::LATEST];
                    lifecycle = ClientLifecycleMode::Discover { preferred_versions };
                }
                Err(cause) => {
                    return Err(match &*child.last_words().await {
                        "" => failed(name, cause),
                        words => {
                            failed(name, format!("{cause}; its error output ends with:\n{words}"))
                        }
                    });
                }
            }
        }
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
        let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone()));
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers.collect())
            // All conversations share the connection, and slow calls must not hold up the rest.
            .max_concurrent_requests(1_024);
        Self::over(name, StreamableHttpClientTransport::from_config(config)).await
    }

    /// Connects over any transport of [`rmcp`].
    pub async fn over<E: std::error::Error + Send + Sync + 'static, A>(
        name: &str,
        transport: impl IntoTransport<RoleClient, E, A>,
    ) -> Result<Self, Error> {
        let inner = open(name, transport, either_handshake()).await;
        Ok(Self(Arc::new(inner.map_err(|cause| failed(name, cause))?)))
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
        let (connection, name) = (self.clone(), tool.name.clone());
        let body = move |arguments| {
            let mut request = CallToolRequestParams::new(name.clone());
            if let Value::Object(arguments) = arguments {
                request.arguments = Some(arguments);
            }
            connection.clone().call(request)
        };
        AnyTool::new(&*tool.name, description, tool.schema_as_json_value(), body)
            .origin(format!("the MCP server `{}`", self.0.name))
    }

    /// Dropping this, as a timeout does, tells the server to cancel.
    async fn call(self, request: CallToolRequestParams) -> Result<Value, ToolError> {
        match self.0.service.call_tool(request).await {
            Ok(result) => content::from_result(result),
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::INVALID_PARAMS => {
                Err(ToolError::new(error.message))
            }
            Err(error) => {
                let (server, cause) = (&self.0.name, printable(&service_failure(&error)));
                Err(ToolError::internal(format!("the MCP server `{server}` failed: {cause}")))
            }
        }
    }
}

fn either_handshake() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: None,
    }
}

fn refuses_version(cause: &Cause) -> bool {
    matches!(cause.downcast_ref(), Some(ClientInitializeError::JsonRpcError(error))
        if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION)
}

async fn open<E: std::error::Error + Send + Sync + 'static, A>(
    name: &str,
    transport: impl IntoTransport<RoleClient, E, A>,
    lifecycle: ClientLifecycleMode,
) -> Result<Inner, Cause> {
    let opening = async {
        let client = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(Default::default(), client);
        let service = client.serve_with_lifecycle(transport, lifecycle).await;
        let service = service.map_err(handshake_failure)?;
        let tools = service.list_all_tools_with_max_pages(MAX_PAGES).await;
        let unlisted = |error| format!("it did not list its tools: {}", service_failure(&error));
        let tools = tools.map_err(unlisted)?.items;
        Ok(Inner { name: name.to_owned(), service, tools, _child: None })
    };
    let silent = |_| Err(format!("it was not ready within {} seconds", START_UP.as_secs()).into());
    tokio::time::timeout(START_UP, Box::pin(opening)).await.unwrap_or_else(silent)
}

fn handshake_failure(error: ClientInitializeError) -> Cause {
    match error {
        // Its own message leaves the reason out.
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
            handshake_failure(*fallback)
        }
        ClientInitializeError::TransportError { error, .. } => transport_failure(&error).into(),
        error => error.into(),
    }
}

fn failed(server: &str, cause: impl ToString) -> Error {
    Error::Connect { server: server.to_owned(), cause: printable(&cause.to_string()) }
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Connection").field("name", &self.0.name).finish_non_exhaustive()
    }
}

//! One run of a server: the handshake, the tool list, and the calls until it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use reqwest::Url;
use reqwest::header::HeaderMap;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientConfig, ErrorCode, Implementation,
    PaginatedRequestParams, ProtocolVersion, Tool,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::IntoTransport;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::process::Command;

use super::child::Child;
use super::failure::{self, ends_session};
use super::lenient::Lenient;
use super::message::{MAX_BYTES, too_long};

/// Long enough for a launcher to download its server.
const START_UP: Duration = Duration::from_secs(120);

const MAX_PAGES: usize = 1_000;

/// Where a server is, and the handshake to try first.
pub(crate) struct Endpoint {
    address: Address,
    handshake: Handshake,
}

pub(crate) enum Address {
    Child(Command),
    Http(Url, HeaderMap),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Handshake {
    /// Probes with `server/discover`, and goes on to `initialize` on an error or after ten seconds.
    Either,
    Initialize,
    Discover,
}

pub(crate) struct Session {
    service: RunningService<RoleClient, ClientConfig>,
    pub tools: Arc<[Tool]>,
    broken: AtomicBool,
    _child: Option<Child>,
}

pub(crate) struct OpenError {
    pub cause: String,
    /// A handshake that may work where this one did not.
    try_instead: Option<Handshake>,
}

impl From<String> for OpenError {
    fn from(cause: String) -> Self {
        Self { cause, try_instead: None }
    }
}

impl Endpoint {
    pub fn new(address: Address) -> Self {
        Self { address, handshake: Handshake::Either }
    }

    /// Starts or reaches the server, and remembers the handshake that worked.
    pub async fn open(&mut self, name: &str) -> Result<Session, String> {
        let mut handshake = self.handshake;
        loop {
            match self.address.open(name, handshake).await {
                Ok(session) => {
                    self.handshake = handshake;
                    return Ok(session);
                }
                Err(OpenError { try_instead: Some(other), .. }) => handshake = other,
                Err(error) => return Err(error.cause),
            }
        }
    }
}

impl Address {
    async fn open(&mut self, name: &str, handshake: Handshake) -> Result<Session, OpenError> {
        match self {
            Self::Http(url, headers) => {
                let transport = super::http::transport(url, headers);
                Session::open(transport.map_err(|error| error.to_string())?, handshake).await
            }
            Self::Child(command) => {
                let (child, pipes) = Child::spawn(name, command).map_err(|it| it.to_string())?;
                match Session::open(pipes, handshake).await {
                    Ok(session) => Ok(Session { _child: Some(child), ..session }),
                    Err(mut error) => {
                        // Waiting for its end also keeps two copies from running at once.
                        let output = child.last_error_output().await;
                        if !output.is_empty() {
                            error.cause += &format!("; its error output ends with:\n{output}");
                        }
                        Err(error)
                    }
                }
            }
        }
    }
}

impl Session {
    pub async fn open<E: std::error::Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        handshake: Handshake,
    ) -> Result<Self, OpenError> {
        let opening = async {
            let client = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
            let service = ClientConfig::new(Default::default(), client)
                .serve_with_lifecycle(Lenient(transport.into_transport()), handshake.lifecycle())
                .await
                .map_err(|error| handshake.failure(error))?;
            let tools = list_tools(&service).await?.into();
            Ok(Self { service, tools, broken: AtomicBool::new(false), _child: None })
        };
        let silent = format!("it was not ready within {} seconds", START_UP.as_secs());
        tokio::time::timeout(START_UP, Box::pin(opening)).await.unwrap_or(Err(silent.into()))
    }

    /// Whether it is closed, or a call found the server gone.
    pub fn has_ended(&self) -> bool {
        self.broken.load(Relaxed) || self.is_closed()
    }

    pub fn is_closed(&self) -> bool {
        self.service.is_transport_closed()
    }

    /// Dropping this, as a timeout does, tells the server to cancel.
    pub async fn call(
        &self,
        request: CallToolRequestParams,
    ) -> Result<CallToolResult, ServiceError> {
        let result = self.service.call_tool(request).await;
        self.broken.fetch_or(result.as_ref().is_err_and(ends_session), Relaxed);
        result
    }
}

async fn list_tools(server: &Peer<RoleClient>) -> Result<Vec<Tool>, String> {
    let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
    for _ in 0..MAX_PAGES {
        let page = server.list_tools(Some(PaginatedRequestParams::default().with_cursor(cursor)));
        let unlisted = |error| format!("it did not list its tools: {}", failure::describe(&error));
        let page = page.await.map_err(unlisted)?;
        bytes += serde_json::to_vec(&page).map_err(|error| error.to_string())?.len();
        if bytes > MAX_BYTES {
            return Err(too_long("its list of tools"));
        }
        tools.extend(page.tools);
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(tools);
        }
    }
    Err(format!("its list of tools is over {MAX_PAGES} pages"))
}

impl Handshake {
    fn lifecycle(self) -> ClientLifecycleMode {
        let preferred_versions = vec![ProtocolVersion::LATEST];
        match self {
            Self::Either => ClientLifecycleMode::Auto { preferred_versions, legacy_version: None },
            Self::Initialize => ClientLifecycleMode::Initialize,
            Self::Discover => ClientLifecycleMode::Discover { preferred_versions },
        }
    }

    fn failure(self, error: ClientInitializeError) -> OpenError {
        let cause = match error {
            // Its own message leaves the reason out.
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
                return self.failure(*fallback);
            }
            // A server that was only slow to start answers the probe after all, and then refuses
            // the older handshake.
            ClientInitializeError::JsonRpcError(error)
                if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION =>
            {
                let try_instead = (self != Self::Discover).then_some(Self::Discover);
                return OpenError { cause: error.to_string(), try_instead };
            }
            ClientInitializeError::TransportError { error, .. } => {
                failure::describe_transport(&error)
            }
            error => error.to_string(),
        };
        // Some older servers exit at any first request other than `initialize`.
        OpenError { cause, try_instead: (self == Self::Either).then_some(Self::Initialize) }
    }
}

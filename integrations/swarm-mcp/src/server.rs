//! `#[tool]` functions and flows as an MCP server.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{Either, select};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use swarm_core::builder::SwarmBuilder;
use swarm_core::{Context, Conversation, Declaration, Swarm};

use crate::offer::{Offer, swarm_of_tools};
use crate::{Caller, Error};

/// Tools and flows for MCP clients. Each call runs in a new conversation. Cheap to clone.
#[derive(Clone)]
pub struct Server {
    info: Arc<Implementation>,
    offers: Arc<Vec<Offer>>,
    http: StreamableHttpServerConfig,
}

impl Server {
    /// A server with nothing to offer yet. Clients are told its name and version.
    pub fn new(name: &str, version: &str) -> Self {
        let http = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .enforce_origin_validation();
        Self { info: Arc::new(Implementation::new(name, version)), offers: Arc::default(), http }
    }

    /// Serves the tools of a builder, with the dependencies that it provides. `context` makes the
    /// context of each call, which `requires` is judged on.
    ///
    /// Fails if a tool needs `approval`, returns a `Goto` or lacks a dependency, or if its name is
    /// taken.
    pub fn tools<C: Context>(
        mut self,
        tools: &SwarmBuilder<C>,
        context: impl Fn(&Caller) -> C + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let swarm = swarm_of_tools(tools)?;
        let context = Arc::new(context);
        for tool in tools.tools() {
            let (own, context) = (swarm.clone(), Arc::clone(&context));
            let open = move |caller: &Caller| own.conversation(context(caller));
            self.add(Offer::tool(&swarm, tool.name(), open)?)?;
        }
        Ok(self)
    }

    /// Serves the flows with these names, under the swarm's model, hooks and limits. `open` starts
    /// the conversation of each call: `|swarm, _| swarm.conversation(Shop::default())`.
    ///
    /// Fails if a flow can reach an `approval` or a `user` step, or if its name is taken.
    pub fn flows<S: Declaration, D: 'static>(
        mut self,
        swarm: &Swarm<S, D>,
        names: impl IntoIterator<Item: AsRef<str>>,
        open: impl Fn(&Swarm<S, D>, &Caller) -> Conversation<S> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let open = Arc::new(open);
        for name in names {
            let (own, open) = (swarm.clone(), Arc::clone(&open));
            self.add(Offer::flow(swarm, name.as_ref(), move |caller| open(&own, caller))?)?;
        }
        Ok(self)
    }

    fn add(&mut self, offer: Offer) -> Result<(), Error> {
        if let Some(holder) = self.find(&offer.tool.name) {
            let reason = format!("{} is already served under that name", holder.what);
            return Err(Error::Unservable { what: offer.what, reason });
        }
        Arc::make_mut(&mut self.offers).push(offer);
        Ok(())
    }

    fn find(&self, name: &str) -> Option<&Offer> {
        self.offers.iter().find(|offer| offer.tool.name == name)
    }

    /// Serves one client on standard input and output, until it leaves.
    pub async fn serve_stdio(self) -> Result<(), Error> {
        let running = self.serve(rmcp::transport::stdio()).await;
        let running = running.map_err(|error| Error::Stdio(error.into()))?;
        running.waiting().await.map(drop).map_err(|error| Error::Stdio(error.into()))
    }

    /// Accepts HTTP requests for this `Host` too. By default only loopback's names are.
    #[must_use]
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.http.allowed_hosts.push(host.into());
        self
    }

    /// A tower service that speaks streamable HTTP: `Router::new().nest_service("/mcp", service)`.
    ///
    /// It keeps no sessions, refuses requests from web pages, and authenticates nobody.
    pub fn into_http_service(self) -> StreamableHttpService<Self, NeverSessionManager> {
        let config = self.http.clone();
        StreamableHttpService::new(move || Ok(self.clone()), Arc::default(), config)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().build();
        ServerConfig::new(capabilities).with_server_info(Implementation::clone(&self.info))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.offers.iter().map(|it| it.tool.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("no tool `{}`", request.name), None);
        let offer = self.find(&request.name).ok_or_else(unknown)?;
        let call = offer.call(request.arguments.unwrap_or_default(), Caller(context.extensions));
        // The engine catches a tool's panic. One in the application's closure would go unanswered.
        let call = pin!(AssertUnwindSafe(call).catch_unwind());
        match select(call, pin!(context.ct.cancelled())).await {
            Either::Left((Ok(result), _)) => Ok(CallToolResponse::Complete(result)),
            Either::Left((Err(_), _)) => Err(ErrorData::internal_error("the server failed", None)),
            Either::Right(_) => Err(ErrorData::internal_error("the call was cancelled", None)),
        }
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let tools: Vec<_> = self.offers.iter().map(|offer| &offer.tool.name).collect();
        f.debug_struct("Server").field("name", &self.info.name).field("tools", &tools).finish()
    }
}

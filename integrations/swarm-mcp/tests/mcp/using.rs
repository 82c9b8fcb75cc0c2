//! An agent with the tools of a server that the test controls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use swarm_core::builder::{AgentSpec, AnyTool, BuildErrorKind, SwarmBuilder};
use swarm_core::history::CallStatus;
use swarm_core::models::{Reply, ScriptedModel};
use swarm_core::prelude::*;
use swarm_mcp::Connection;

use crate::support::{Desk, call, desk, helper, ok, until};

/// Lists its tools two to a page, and acts by the name of the one that is called.
#[derive(Clone)]
struct Mock {
    names: Vec<String>,
    cancelled: Arc<AtomicBool>,
    pair: Arc<tokio::sync::Barrier>,
}

impl ServerHandler for Mock {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let start = page.and_then(|page| page.cursor).map_or(0, |at| at.parse().unwrap());
        let schema = json!({ "properties": { "count": { "type": "integer", "maximum": 9 } } });
        let tool = |name: &String| Tool::new(name.clone(), "", schema.as_object().unwrap().clone());
        let tools = self.names.iter().skip(start).take(2).map(tool);
        let mut page = ListToolsResult::with_all_items(tools.collect());
        let more = start + 2 < self.names.len() || self.names[0] == "endless";
        page.next_cursor = more.then(|| (start + 2).to_string());
        Ok(page)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let text = |text: String| vec![ContentBlock::text(text)];
        match &*request.name {
            "declines" => return Ok(CallToolResult::error(text("Out of stock.".into())).into()),
            "breaks" => return Err(ErrorData::internal_error("password hunter2 is wrong", None)),
            "meets" => _ = self.pair.wait().await,
            "hangs" => {
                context.ct.cancelled().await;
                self.cancelled.store(true, SeqCst);
            }
            _ => {}
        }
        Ok(CallToolResult::success(text(format!("{} {}", request.name, json!(request.arguments))))
            .into())
    }
}

async fn connect(
    server: &str,
    names: impl IntoIterator<Item: ToString>,
) -> Result<(Connection, Mock), swarm_mcp::Error> {
    let names = names.into_iter().map(|name| name.to_string()).collect();
    let mock = Mock { names, cancelled: Arc::default(), pair: tokio::sync::Barrier::new(2).into() };
    let ((ours, theirs), served) = (tokio::io::duplex(1 << 16), mock.clone());
    tokio::spawn(async { served.serve(theirs).await.unwrap().waiting().await });
    Ok((Connection::over(server, ours).await?, mock))
}

#[tokio::test]
async fn a_long_list_is_paged_through_and_an_endless_one_is_refused() {
    let (server, _) = connect("big", (0..201).map(|n| format!("tool{n}"))).await.unwrap();
    assert_eq!(server.all_tools::<()>().len(), 201);
    let desk = desk(server.tools(["tool200"]).unwrap());
    assert_eq!(call(&desk, "tool200", json!({ "count": "3" })).await, ok(r#"tool200 {"count":3}"#));
    assert!(call(&desk, "tool1", json!({})).await.0.is_error());

    let error = desk.tools_for::<helper>(server.all_tools()).unwrap_err();
    assert!(error.message().contains("refuse more than 128"), "{error}");
    let error = connect("big", ["endless"]).await.err().unwrap();
    assert!(error.to_string().contains("1000 pages"), "{error}");
}

#[tokio::test]
async fn failures_reach_the_model_as_those_of_any_tool_do() {
    let (server, mock) = connect("shop", ["declines", "breaks", "hangs"]).await.unwrap();
    let mut tools = server.tools(["declines", "breaks"]).unwrap();
    tools.push(server.tool("hangs").unwrap().timeout(Duration::from_millis(300)));
    let desk = desk(tools);
    drop(server);

    let failed = |text: &str| (CallStatus::Failed, text.to_owned());
    assert_eq!(call(&desk, "declines", json!({})).await, failed("Error: Out of stock."));
    assert_eq!(call(&desk, "breaks", json!({})).await, failed("Error: the tool failed."));
    assert_eq!(call(&desk, "declines", json!({ "count": 10 })).await.0, CallStatus::Invalid);
    assert_eq!(call(&desk, "hangs", json!({})).await.0, CallStatus::TimedOut);
    until("the cancellation", || mock.cancelled.load(SeqCst).then_some(())).await;
}

#[tokio::test]
async fn a_call_waits_for_approval_on_a_condition() {
    let (server, _) = connect("shop", ["order"]).await.unwrap();
    let order = server.tool("order").unwrap().approval_if(|arguments| arguments["count"] != 1);
    let desk = desk([order]);
    assert_eq!(call(&desk, "order", json!({ "count": 1 })).await.0, CallStatus::Ok);

    let mut chat = desk.conversation(());
    let turn = chat.send(r#"["order", {"count": 5}]"#).await.unwrap();
    assert_eq!(turn.outcome(), Outcome::Paused);
    chat.approve(turn.pending()[0].id()).unwrap();
    assert_eq!(chat.proceed().await.unwrap().messages()[0].calls[0].result, r#"order {"count":5}"#);
}

#[tokio::test]
async fn a_built_swarm_keeps_its_settings_and_overlaps_concurrent_calls() {
    let (server, _) = connect("shop", ["meets"]).await.unwrap();
    let both = Reply::call("meets", json!({})).and_call("meets", json!({}));
    let script = ScriptedModel::new([both, Reply::text("Met.")]);
    let mut builder = SwarmBuilder::new("Desk");
    builder.add_agent(AgentSpec::new("Front Desk", "Help.")).start("Front Desk");
    let before = builder.build(script.model()).unwrap().shared_instructions("Be brief.");
    let meets = server.tool("meets").unwrap().concurrent().timeout(Duration::from_secs(60));
    let after = before.clone().tools_for_agent("front desk", [meets]).unwrap();

    let turn = after.conversation(()).send("Meet.").await.unwrap();
    assert!(turn.messages()[0].calls.iter().all(|call| call.status == CallStatus::Ok));
    assert!(script.requests()[0].instructions.starts_with("Be brief."));
    assert!(before.graph().members[0].agent.tools.is_empty());
}

/// Search the shelves.
#[tool]
fn search() {}

/// Sorts requests.
#[agent(tools = [search], output = u32)]
fn triage() -> &'static str {
    "Sort."
}

swarm! {
    Shop() {
        agents: [triage, helper];
        start: triage;
        triage -> helper;
        triage -> browse when "they want to look around";
        flow browse = search;
    }
}

#[tokio::test]
async fn a_name_clash_fails_at_start_up_and_names_both_sides() {
    let names = ["search", "transfer_to_helper", "final_answer", "browse", "files.read"];
    let (first, _) = connect("first", names).await.unwrap();
    let (second, _) = connect("second", names).await.unwrap();
    let shop = || Shop::new(ScriptedModel::default().model());
    for (name, holder) in [
        ("search", "the `#[tool]` function `search`"),
        ("transfer_to_helper", "its handoff to `helper`"),
        ("final_answer", "the tool through which it gives its `output`"),
        ("browse", "its edge to the flow `browse`"),
    ] {
        let error = shop().tools_for::<triage>(first.tools([name]).unwrap()).unwrap_err();
        let added = format!("the tool `{name}` from the MCP server `first`");
        let message = format!("`triage` cannot have both {added} and {holder}: they share a name");
        assert_eq!((error.kind(), error.message()), (BuildErrorKind::Duplicate, &*message));
    }

    let one = shop().tools_for::<helper>(first.tools(["search"]).unwrap()).unwrap();
    let error = one.tools_for::<helper>(second.tools(["search"]).unwrap()).unwrap_err();
    assert!(error.message().contains("`first`") && error.message().contains("`second`"), "{error}");

    let error = shop().tools_for::<helper>(first.tools(["files.read"]).unwrap()).unwrap_err();
    assert!(error.message().contains("`first`: some providers would refuse"), "{error}");
    let renamed = desk([first.tool("files.read").unwrap().named("read")]);
    assert_eq!(call(&renamed, "read", json!({})).await, ok("files.read {}"));

    let error = first.tool::<()>("serch").unwrap_err().to_string();
    assert!(error.starts_with(r#"the MCP server `first` has no tool `serch`, only ["search", "#));
}

#[test]
fn a_function_cannot_skip_the_checks_of_assembly() {
    let desk = Desk::new(ScriptedModel::default().model());
    let error = desk.tools_for::<helper>([AnyTool::of::<search>().origin("a plugin")]).unwrap_err();
    assert_eq!(error.help(), Some("list it in the `tools` of `helper`"));
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_and_a_bad_address_fail_at_start_up() {
    let (ours, _theirs) = tokio::io::duplex(1 << 16);
    let error = Connection::over("mute", ours).await.unwrap_err();
    assert!(error.to_string().ends_with("`mute`: it was not ready within 120 seconds"), "{error}");
    let error = Connection::http("maps", "maps/mcp").await.unwrap_err();
    assert!(error.to_string().contains("not `http://`"), "{error}");
}

//! Tools and flows, served over HTTP and called by an agent.

use axum::extract::Request;
use swarm_core::File;
use swarm_core::builder::{AnyTool, SwarmBuilder};
use swarm_core::history::CallStatus;
use swarm_core::models::Reply;
use swarm_core::prelude::*;
use swarm_mcp::{Caller, Connection, Server};

use crate::support::{call, desk, listen, ok};

#[data]
#[derive(Clone, Default)]
struct Visit {
    customer: Option<String>,
}

#[derive(Clone)]
struct SignedIn(String);

struct Shelves(u32);

/// Count the stock.
#[tool(name = "count-stock")]
fn stock(
    #[param(range = 1..=9)] aisle: u32,
    #[param(default = "tea")] item: &str,
    shelf: Option<u32>,
    shelves: &Shelves,
) -> serde_json::Value {
    json!({ "item": item, "count": aisle * shelves.0, "shelf": shelf })
}

/// List the customer's orders.
#[tool(requires = ctx.customer.is_some())]
fn orders(ctx: &Visit) -> String {
    format!("{} has no orders.", ctx.customer.as_deref().unwrap_or("Nobody"))
}

/// Fail in the given way.
#[tool(timeout = "300ms")]
async fn fail(how: &str) -> Result<(), ToolError> {
    match how {
        "openly" => Err(ToolError::new("Out of stock.")),
        "privately" => Err(ToolError::internal("password hunter2 is wrong")),
        "slowly" => std::future::pending().await,
        _ => panic!("password hunter2 is wrong"),
    }
}

/// Refund an amount.
#[tool(approval = amount > 100)]
fn refund(amount: u32) -> u32 {
    amount
}

/// Writes a slogan.
#[agent]
fn writer() -> &'static str {
    "Write."
}

/// Settles claims.
#[agent(tools = [refund])]
fn settler() -> &'static str {
    "Settle."
}

swarm! {
    Shop(ctx: Visit) {
        agents: [writer, settler];
        writer requires ctx.customer.is_some();
        flow slogan = writer;
        flow claim = settler;
        flow review = writer -> claim;
        flow interview = writer -> user;
    }
}

fn shop() -> Swarm<Shop> {
    Shop::new(Model::from_fn(|request| Ok(Reply::text(format!("{}!", request.messages[0].text)))))
}

fn visit(caller: &Caller) -> Visit {
    Visit { customer: caller.extension::<SignedIn>().map(|user| user.0.clone()) }
}

fn server() -> Server {
    let schema = json!({ "properties": { "a": { "type": "string" }, "b": { "type": "integer" } } });
    let mut tools = SwarmBuilder::new("tools");
    tools.tool::<stock>().tool::<orders>().tool::<fail>().provide(Shelves(10));
    tools.add_tool(AnyTool::new("mirror", "Give the arguments.", schema, async |it| Ok(it)));
    let server = Server::new("shop", "1.0.0").tools(&tools, visit).unwrap();
    server.flows(&shop(), ["slogan"], |shop, caller| shop.conversation(visit(caller))).unwrap()
}

pub async fn serve() -> String {
    let sign_in = async |mut request: Request| {
        if let Some(user) = request.headers().get("x-user").cloned() {
            request.extensions_mut().insert(SignedIn(user.to_str().unwrap().to_owned()));
        }
        request
    };
    let router = axum::Router::new().nest_service("/mcp", server().into_http_service());
    listen(router.layer(axum::middleware::map_request(sign_in))).await
}

#[tokio::test]
async fn a_served_tool_has_its_defaults_bounds_and_dependencies() {
    let desk = desk(Connection::http("shop", &serve().await).await.unwrap().all_tools());
    let counted = call(&desk, "count-stock", json!({ "aisle": 2 })).await;
    assert_eq!(counted, ok(r#"{"item":"tea","count":20,"shelf":null}"#));
    assert_eq!(call(&desk, "mirror", json!({ "b": 1 })).await, ok(r#"{"b":1}"#));
    let tools = &desk.graph().members[0].agent.tools;
    assert_eq!(tools[0].description, "Count the stock.");
    assert_eq!((&*tools[4].name, &*tools[4].description), ("slogan", "Writes a slogan."));
}

#[tokio::test]
async fn a_client_learns_of_a_failure_only_what_a_model_would() {
    let desk = desk(Connection::http("shop", &serve().await).await.unwrap().all_tools());
    for (how, text) in [
        ("openly", "Error: Out of stock."),
        ("privately", "Error: The tool failed."),
        ("by a panic", "Error: The tool failed."),
        ("slowly", "Error: Timed out: the outcome is unknown."),
    ] {
        let (status, result) = call(&desk, "fail", json!({ "how": how })).await;
        assert_eq!((status, &*result), (CallStatus::Failed, text));
    }
}

#[tokio::test]
async fn requires_is_judged_on_each_callers_own_context() {
    let url = serve().await;
    let headers = [("x-user".parse().unwrap(), "Ada".parse().unwrap())].into_iter().collect();
    let ada = desk(Connection::http_with_headers("shop", &url, headers).await.unwrap().all_tools());
    let stranger = desk(Connection::http("shop", &url).await.unwrap().all_tools());

    assert_eq!(call(&ada, "orders", json!({})).await, ok("Ada has no orders."));
    assert_eq!(call(&ada, "slogan", json!({ "task": "Tea" })).await, ok("Tea!"));
    assert_eq!(call(&ada, "slogan", json!({ "task": " " })).await.0, CallStatus::Failed);
    assert!(call(&ada, "slogan", json!({ "task": null })).await.0.is_error());
    assert_eq!(call(&stranger, "orders", json!({})).await.0, CallStatus::Failed);
    let refused = call(&stranger, "slogan", json!({ "task": "Tea" })).await;
    assert_eq!(refused, (CallStatus::Failed, "Error: its `requires` does not hold".into()));
}

#[tokio::test]
async fn web_pages_and_other_host_names_are_turned_away() {
    let service = server().allow_host("mcp.example").into_http_service();
    let url = listen(axum::Router::new().nest_service("/mcp", service)).await;
    for (header, value, accepted) in [
        ("origin", "https://page.example", false),
        ("host", "other.example", false),
        ("host", "mcp.example", true),
    ] {
        let headers = [(header.parse().unwrap(), value.parse().unwrap())].into_iter().collect();
        let connection = Connection::http_with_headers("shop", &url, headers).await;
        assert_eq!(connection.is_ok(), accepted, "{header}: {value}");
    }
}

#[tokio::test]
async fn a_server_that_is_gone_gives_the_cause_and_not_the_key_in_its_address() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp?key=hunter2", listener.local_addr().unwrap());
    let router = axum::Router::new().nest_service("/mcp", server().into_http_service());
    let serving = tokio::spawn(async { axum::serve(listener, router).await });
    let desk = desk(Connection::http("shop", &url).await.unwrap().all_tools());
    serving.abort();
    serving.await.unwrap_err();

    let mut errors = vec![Connection::http("shop", &url).await.unwrap_err().to_string()];
    let mut chat = desk.conversation(());
    let mut events = chat.stream(r#"["mirror", {}]"#);
    while let Some(event) = events.next().await {
        if let EventKind::Result { error: Some(error), .. } = event.unwrap().kind {
            errors.push(format!("{error:?}"));
        }
    }
    assert_eq!(errors.len(), 2);
    for error in errors {
        assert!(error.contains("refused") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn what_cannot_be_served_is_refused_at_start_up() {
    let flow = |name| {
        let served = server().flows(&shop(), [name], |shop, _| shop.conversation(Visit::default()));
        served.unwrap_err().to_string()
    };
    let approval = "over MCP: `refund` needs `approval`, which a client could only give to itself";
    assert_eq!(flow("review"), format!("cannot serve the flow `review` {approval}"));
    assert!(flow("interview").ends_with("its `user` step has no person to ask"));
    assert!(flow("slogan").ends_with("the flow `slogan` is already served under that name"));
    assert!(flow("slogen").contains("did you mean `slogan`?"));

    let tool = |tool: AnyTool<Visit>| {
        server().tools(SwarmBuilder::new("more").add_tool(tool), visit).unwrap_err().to_string()
    };
    assert_eq!(tool(AnyTool::of::<refund>()), format!("cannot serve the tool `refund` {approval}"));
    let external = AnyTool::external("pick", "Picks.", json!({}), json!({}));
    assert!(tool(external).ends_with("`pick` is `external`, and there is nobody to answer it"));
    assert!(tool(AnyTool::of::<stock>()).contains("Shelves`, and none was provided"));
    let clash = "the tool `slogan` over MCP: the flow `slogan` is already served under that name";
    assert!(tool(AnyTool::of::<orders>().named("slogan")).ends_with(clash));
}

fn bill() -> Vec<File> {
    let pdf = File::from_bytes("%PDF-1.4").unwrap().named("bill.pdf");
    vec![pdf, File::from_bytes(b"\x89PNG").unwrap()]
}

/// Print the bill.
#[tool]
fn print() -> Vec<File> {
    bill()
}

#[tokio::test]
async fn a_served_tool_gives_its_files_as_files() {
    let mut tools = SwarmBuilder::new("tools");
    tools.tool::<print>();
    let server = Server::new("shop", "1.0.0").tools(&tools, visit).unwrap();
    let url = listen(axum::Router::new().nest_service("/mcp", server.into_http_service())).await;
    let desk = desk(Connection::http("shop", &url).await.unwrap().all_tools());
    let turn = desk.conversation(()).send(json!(["print", {}]).to_string()).await.unwrap();
    let call = &turn.messages()[0].calls[0];
    assert_eq!(call.files, bill());
    assert!(!call.result.contains("base64"), "{}", call.result);
}

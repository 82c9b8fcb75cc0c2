//! Decodes what a loopback collector receives.

use std::sync::{LazyLock, Mutex};

use axum::body::Bytes;
use futures_util::FutureExt;
use opentelemetry::trace::TraceContextExt;
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::{Span, span::SpanKind, status::StatusCode};
use opentelemetry_sdk::trace::SdkTracerProvider;
use prost::Message;
use serde_json::Value;
use swarm_core::Decision;
use swarm_core::builder::AnyTool;
use swarm_core::models::{ModelError, ModelErrorKind, Provider, Reply, Request, ScriptedModel};
use swarm_core::prelude::*;
use tracing::Instrument;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::travel::{QUESTION, Travel, reception, scripted};

static RECEIVED: Mutex<Vec<Span>> = Mutex::new(Vec::new());

/// A process has one subscriber, so the tests share a collector and each takes its own trace.
static PROVIDER: LazyLock<SdkTracerProvider> = LazyLock::new(|| {
    async fn receive(body: Bytes) {
        let resources = ExportTraceServiceRequest::decode(body).unwrap().resource_spans;
        let scopes = resources.into_iter().flat_map(|resource| resource.scope_spans);
        RECEIVED.lock().unwrap().extend(scopes.flat_map(|scope| scope.spans));
    }
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let endpoint = format!("http://{}/v1/traces", listener.local_addr().unwrap());
    std::thread::spawn(|| {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let collector = axum::Router::new().route("/v1/traces", axum::routing::post(receive));
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), collector).await
        })
    });
    crate::install(SpanExporter::builder().with_http().with_endpoint(endpoint).build().unwrap())
});

struct Trace(Vec<Span>);

/// What is exported of some work, done inside a span of the application's own.
async fn trace<T>(work: impl Future<Output = T>) -> Trace {
    let provider = &*PROVIDER;
    let root = tracing::info_span!("request");
    let id = root.context().span().span_context().trace_id().to_bytes();
    work.instrument(root).await;
    provider.force_flush().unwrap();
    Trace(RECEIVED.lock().unwrap().iter().filter(|span| span.trace_id == id).cloned().collect())
}

async fn ask(swarm: Swarm<Travel>) -> Trace {
    trace(swarm.conversation(()).send(QUESTION)).await
}

impl Trace {
    fn first(&self, name: &str) -> &Span {
        let named = self.0.iter().filter(|span| span.name == name);
        named.min_by_key(|span| span.start_time_unix_nano).expect(name)
    }

    /// A line for each span, with its tokens and its error.
    fn tree(&self) -> String {
        self.branch(self.first("request"), 0)
    }

    fn branch(&self, span: &Span, depth: usize) -> String {
        let mut lines = format!("\n{}{}", "  ".repeat(depth), span.name);
        let get = |key| attribute(&span.attributes, key);
        if let Value::Number(input) = get("gen_ai.usage.input_tokens") {
            lines += &format!(" {input}+{}", get("gen_ai.usage.output_tokens"));
        }
        if span.status.as_ref().is_some_and(|status| status.code() == StatusCode::Error) {
            lines += &format!(" !{}", get("error.type").as_str().unwrap());
        }
        let mut children: Vec<_> =
            self.0.iter().filter(|child| child.parent_span_id == span.span_id).collect();
        children.sort_by_key(|child| child.start_time_unix_nano);
        for child in children {
            assert!(child.start_time_unix_nano >= span.start_time_unix_nano, "{}", child.name);
            assert!(depth == 0 || child.end_time_unix_nano <= span.end_time_unix_nano);
            lines += &self.branch(child, depth + 1);
        }
        lines
    }

    fn mentions(&self, text: &str) -> bool {
        format!("{:?}", self.0).contains(text)
    }
}

fn attribute(attributes: &[KeyValue], key: &str) -> Value {
    let found = attributes.iter().find(|attribute| attribute.key == key);
    match found.and_then(|attribute| attribute.value.clone()?.value) {
        Some(any_value::Value::StringValue(text)) => text.into(),
        Some(any_value::Value::IntValue(number)) => number.into(),
        Some(any_value::Value::BoolValue(flag)) => flag.into(),
        None => Value::Null,
        other => panic!("{key} is {other:?}"),
    }
}

/// All of a span's `gen_ai.` attributes, without that prefix.
fn gen_ai(span: &Span) -> Value {
    let own = |KeyValue { key, .. }: &KeyValue| {
        Some((key.strip_prefix("gen_ai.")?.to_owned(), attribute(&span.attributes, key)))
    };
    Value::Object(span.attributes.iter().filter_map(own).collect())
}

fn model() -> Model {
    Model::from_fn(|request| Ok(scripted(request)))
}

#[tokio::test]
async fn spans_nest_through_a_handoff_a_nested_chat_and_parallel_steps() {
    let trace = ask(Travel::new(model())).await;
    let expected = "
request
  invoke_workflow Travel 700+70
    invoke_agent reception 100+10
      chat custom 100+10
    invoke_agent planner 600+60
      chat custom 100+10
      invoke_workflow research 400+40
        invoke_agent flights 200+20
          chat custom 100+10
          execute_tool fare
          chat custom 100+10
        invoke_agent hotels 100+10
          chat custom 100+10
        invoke_agent summary 100+10
          chat custom 100+10
      chat custom 100+10";
    assert_eq!(trace.tree(), expected);

    let agent = |name| trace.first(&format!("invoke_agent {name}"));
    assert!(agent("reception").end_time_unix_nano <= agent("planner").start_time_unix_nano);
    assert!(agent("hotels").start_time_unix_nano <= agent("flights").end_time_unix_nano);
    let transfer = &trace.first("invoke_workflow Travel").events[0];
    let said = ["from", "to", "cause"].map(|key| attribute(&transfer.attributes, key));
    assert_eq!(transfer.name, "transfer");
    assert_eq!(said, ["reception", "planner", "handoff"]);
}

#[tokio::test]
async fn a_decision_is_an_event_that_says_who_made_it_and_not_why() {
    let book = AnyTool::new("book", "Books.", json!({}), |_| async { Ok(json!("Booked.")) });
    let model = ScriptedModel::new([Reply::call("book", json!({})), Reply::text("Sorry.")]);
    let swarm = Travel::new(model.model()).tools_for::<reception>([book.approval()]).unwrap();
    let mut chat = swarm.conversation(());
    let id = chat.send(QUESTION).await.unwrap().pending()[0].id().to_owned();
    chat.decide(&id, Decision::reject("A stolen card.").by("kim")).unwrap();
    let trace = trace(chat.proceed()).await;
    let decision = &trace.first("invoke_workflow Travel").events[0];
    let said = ["tool", "call_id", "verdict", "by"].map(|key| attribute(&decision.attributes, key));
    assert_eq!(decision.name, "decision");
    assert_eq!(said, ["book", &id, "rejected", "kim"]);
    assert!(!trace.mentions("stolen"));
}

struct Named;

impl Provider for Named {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let mut reply = scripted(request);
        let usage = &mut reply.usage;
        (usage.cached_tokens, usage.cache_write_tokens, usage.reasoning_tokens) = (60, 30, 4);
        Ok(reply)
    }

    fn provider_name(&self) -> &str {
        "gemini"
    }

    fn model_name(&self) -> &str {
        "small"
    }
}

#[tokio::test]
async fn attributes_have_the_conventions_names_and_types() {
    let store = swarm_sql::Store::connect("sqlite::memory:").await.unwrap();
    let mut chat = Travel::new(Model::new(Named)).open(&store, "trip-7", ()).await.unwrap();
    let trace = trace(async {
        let mut events = chat.stream(QUESTION);
        while events.next().await.transpose().unwrap().is_some() {}
    })
    .await;

    let [turn, agent, chat, tool] =
        ["invoke_workflow Travel", "invoke_agent reception", "chat small", "execute_tool fare"]
            .map(|name| trace.first(name));
    assert_eq!([turn, agent, tool].map(Span::kind), [SpanKind::Internal; 3]);
    assert_eq!(chat.kind(), SpanKind::Client);
    let expected = json!([
        {
            "operation.name": "invoke_workflow", "agent.name": "Travel", "conversation.id": "trip-7",
            "usage.input_tokens": 700, "usage.output_tokens": 70,
        },
        {
            "operation.name": "invoke_agent", "agent.name": "reception", "conversation.id": "trip-7",
            "agent.description": "Greets the traveller.",
            "usage.input_tokens": 100, "usage.output_tokens": 10,
        },
        {
            "operation.name": "chat", "provider.name": "gcp.gemini", "agent.name": "reception",
            "request.model": "small", "request.stream": true, "conversation.id": "trip-7",
            "usage.input_tokens": 100, "usage.output_tokens": 10, "usage.reasoning.output_tokens": 4,
            "usage.cache_read.input_tokens": 60, "usage.cache_write.input_tokens": 30,
        },
        {
            "operation.name": "execute_tool", "tool.name": "fare", "tool.type": "function",
            "tool.description": "Look up the cheapest return fare.", "conversation.id": "trip-7",
            "tool.call.id": gen_ai(tool)["tool.call.id"].as_str().unwrap(),
        },
    ]);
    assert_eq!(json!([turn, agent, chat, tool].map(gen_ai)), expected);
}

#[tokio::test]
async fn content_is_exported_only_on_request() {
    let without = ask(Travel::new(model())).await;
    let with = ask(Travel::new(model()).trace_content(true)).await;
    for text in ["Lisbon", "Alfama", "140 euros", "right colleague"] {
        assert!(with.mentions(text) && !without.mentions(text), "{text}");
    }

    let decoded = |span, key: &str| -> Value {
        serde_json::from_str(gen_ai(with.first(span))[key].as_str().unwrap()).unwrap()
    };
    let question = json!([{ "type": "text", "content": QUESTION }]);
    assert_eq!(decoded("chat custom", "input.messages")[0]["parts"], question);
    assert_eq!(decoded("chat custom", "tool.definitions")[0]["name"], "transfer_to_planner");
    assert_eq!(decoded("chat custom", "output.messages")[0]["parts"][0]["arguments"], json!({}));
    assert_eq!(decoded("execute_tool fare", "tool.call.arguments"), json!({ "city": "Lisbon" }));
    assert_eq!(decoded("execute_tool fare", "tool.call.result"), "Lisbon: 140 euros");
}

#[tokio::test]
async fn failures_are_marked_and_their_text_counts_as_content() {
    let failing = Model::from_fn(|request| match (request.agent, scripted(request)) {
        ("flights", reply) if !reply.calls.is_empty() => {
            Ok(Reply::call("fare", json!({ "city": "Atlantis" })))
        }
        ("flights" | "planner", reply) if reply.calls.is_empty() => {
            Err(ModelError::new(ModelErrorKind::RateLimit, "too many asks about Atlantis"))
        }
        (_, reply) => Ok(reply),
    });
    let trace = ask(Travel::new(failing.clone())).await;
    let expected = "
request
  invoke_workflow Travel 300+30 !RateLimit
    invoke_agent reception 100+10
      chat custom 100+10
    invoke_agent planner 200+20 !RateLimit
      chat custom 100+10
      invoke_workflow research 100+10 !StepFailed
        invoke_agent flights !StepFailed
          chat custom
          execute_tool fare !ToolError
          chat custom !RateLimit
        invoke_agent hotels 100+10
          chat custom 100+10
      chat custom !RateLimit";
    assert_eq!(trace.tree(), expected);
    assert!(!trace.mentions("Atlantis"));
    assert!(ask(Travel::new(failing).trace_content(true)).await.mentions("no row for Atlantis"));
}

struct Silent;

impl Provider for Silent {
    async fn reply(&self, _: &Request<'_>) -> Result<Reply, ModelError> {
        std::future::pending().await
    }
}

#[tokio::test]
async fn a_cancelled_turn_is_marked() {
    let mut chat = Travel::new(Model::new(Silent)).conversation(());
    let trace = trace(async { chat.send(QUESTION).now_or_never() }).await;
    let expected = "
request
  invoke_workflow Travel !Aborted
    invoke_agent reception !Aborted
      chat custom";
    assert_eq!(trace.tree(), expected);
}

/// Lists topics.
#[agent(output = Vec<String>)]
fn lister() -> &'static str {
    "List."
}

/// Writes on one topic.
#[agent]
fn writer(topic: String) -> String {
    topic
}

/// Counts the texts.
#[tool]
async fn count(texts: Vec<String>) -> usize {
    texts.len()
}

/// Answers.
#[agent]
fn host() -> &'static str {
    "Answer."
}

swarm! {
    Essays() {
        agents: [host, lister, writer];
        start: host;
        host then auto;
        flow essays = lister -> each writer -> count;
    }
}

#[tokio::test]
async fn items_tool_steps_and_the_manager_have_spans_of_their_own() {
    let model = Model::from_fn(|request| {
        Ok(match request.agent {
            "lister" => {
                let schema = request.tools[0].parameters();
                Reply::answer(json!({ schema["required"][0].as_str().unwrap(): ["a", "b"] }))
            }
            _ => Reply::text("user"),
        })
    });
    let mut chat = Essays::new(model).conversation(());
    let trace = trace(async {
        chat.run(Essays::essays, "Write.").await.unwrap();
        chat.send("Thanks.").await.unwrap();
    })
    .await;
    let expected = "
request
  invoke_workflow Essays
    invoke_workflow essays
      invoke_agent lister
        chat custom
      invoke_agent writer
        chat custom
      invoke_agent writer
        chat custom
      execute_tool count
  invoke_workflow Essays
    invoke_agent host
      chat custom
    invoke_agent (manager)
      chat custom";
    assert_eq!(trace.tree(), expected);
    let (host, manager) = (trace.first("invoke_agent host"), trace.first("invoke_agent (manager)"));
    assert!(host.end_time_unix_nano <= manager.start_time_unix_nano);
}

//! Ollama's context size, which decides whether a conversation is read whole.

use serde_json::{Value, json};
use swarm_core::Model;
use swarm_core::models::ModelErrorKind::{ContextOverflow, Length};
use swarm_core::models::{Api, Endpoint, Reply, Request};
use swarm_tests::mock::{Answer, MockServer, Raw, Received};

use crate::{ask, calls, hello, request, step, tool, user};

fn context_size(request: &Received) -> u64 {
    request.body["options"]["num_ctx"].as_u64().unwrap()
}

fn sizes(server: &MockServer) -> Vec<u64> {
    server.requests().iter().map(context_size).collect()
}

/// A server whose model takes a token for each byte, and was trained on 65,536 of them.
async fn server() -> MockServer {
    MockServer::answering(|request| {
        if request.text.len() as u64 <= context_size(request).min(65_536) {
            return Answer::from(Reply::text("Hi."));
        }
        Raw::json(400, &json!({ "error": "the input length exceeds the context length" })).into()
    })
    .await
}

/// Sizes are kept by address and name, and a port can be used again, so each test has its own name.
fn model(server: &MockServer, name: &str) -> Model {
    server.endpoint(Api::Ollama).model(name).unwrap()
}

fn of_length(bytes: usize) -> Request<'static> {
    request(&[user(&"7".repeat(bytes))])
}

#[tokio::test]
async fn the_context_grows_to_fit_and_never_shrinks() {
    let server = server().await;
    for bytes in [10, 5000, 30_000, 10] {
        model(&server, "grows").reply(&of_length(bytes)).await.unwrap();
    }
    assert_eq!(sizes(&server), [8192, 8192, 16_384, 32_768, 32_768]);
}

#[tokio::test]
async fn what_the_model_cannot_hold_is_an_overflow_that_leaves_the_size_alone() {
    let server = server().await;
    let model = model(&server, "overflows");
    assert_eq!(model.reply(&of_length(100_000)).await.unwrap_err().kind(), ContextOverflow);
    model.reply(&hello()).await.unwrap();
    assert_eq!(sizes(&server), [65_536, 131_072, 8192]);
}

#[tokio::test]
async fn a_size_that_the_application_sets_is_kept() {
    let server = server().await;
    let model = model(&server, "pinned").body_field("options", json!({ "num_ctx": 2048 }));
    assert_eq!(model.reply(&of_length(3000)).await.unwrap_err().kind(), ContextOverflow);
    assert_eq!(sizes(&server), [2048]);
}

#[tokio::test]
async fn a_context_that_memory_cannot_hold_is_an_overflow() {
    let full = json!({ "error": "model requires more system memory (9 GiB) than is available" });
    let server = MockServer::script([Raw::json(500, &full)]).await;
    let error = model(&server, "large").reply(&of_length(100_000)).await.unwrap_err();
    assert_eq!(error.kind(), ContextOverflow, "{error}");
    server.finish();
}

#[tokio::test]
async fn a_reply_that_fills_the_context_gets_a_larger_one_unless_it_reached_its_cap() {
    let stopped = Raw::json(
        200,
        &json!({
            "message": { "content": "Once" }, "done": true, "done_reason": "length",
            "prompt_eval_count": 193, "eval_count": 8000,
        }),
    );
    let script = [stopped.clone().into(), stopped.into(), Answer::from(Reply::text("Hi."))];
    let server = MockServer::script(script).await;
    let model = model(&server, "wordy");
    let capped = model.clone().max_output_tokens(8000);
    assert_eq!(capped.reply(&hello()).await.unwrap_err().kind(), Length);
    let (reply, screen) = ask(&model, &hello(), true).await;
    assert_eq!((&*screen, reply.unwrap().usage.output_tokens), ("Hi.", 8000));
    assert_eq!(sizes(&server), [8192, 8192, 16_384]);
}

#[tokio::test]
async fn the_context_stops_growing_where_no_prompt_and_reply_could_fill_it() {
    let server = MockServer::answering(|request| {
        let read = context_size(request).saturating_sub(1);
        let full = json!({
            "done": true, "done_reason": "length", "prompt_eval_count": read, "eval_count": 1,
        });
        Raw::json(200, &full)
    })
    .await;
    assert_eq!(model(&server, "full").reply(&hello()).await.unwrap_err().kind(), ContextOverflow);
    assert_eq!(sizes(&server), [8192, 16_384, 32_768]);
}

#[tokio::test]
async fn a_schema_keeps_its_meaning_in_the_keywords_that_ollama_reads() {
    let server = server().await;
    let properties =
        json!({ "size": { "$ref": "#/$defs/Size" }, "count": { "type": "integer", "minimum": 1 } });
    let size = json!({ "type": "string", "enum": ["S", "M"] });
    let mut request = hello();
    request.tools =
        vec![tool("order", json!({ "properties": properties, "$defs": { "Size": size } }))].into();
    server.model(Api::Ollama).reply(&request).await.unwrap();
    let count = json!({ "type": "integer", "description": "(minimum: 1)" });
    let expected = json!({ "type": "object", "properties": { "size": size, "count": count } });
    assert_eq!(*server.last_request().schema(0), expected);
}

/// A real server on this machine, and the name of a model there that can call tools.
fn real_server() -> (String, String) {
    let name = std::env::var("SWARM_OLLAMA_MODEL").expect("set SWARM_OLLAMA_MODEL");
    ("http://127.0.0.1:11434".to_owned(), name)
}

fn real_model() -> Model {
    let (url, name) = real_server();
    let model = Endpoint::new(Api::Ollama).base_url(url).model(&name).unwrap();
    model.max_output_tokens(40).body_field("keep_alive", "30s")
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_real_server_makes_a_call_and_reports_an_overflow() {
    let mut history = vec![user("Use the stock tool: how many of the SKU K2 are left?")];
    let reply = ask(&real_model(), &request(&history), true).await.0.unwrap();
    assert_eq!(calls(&reply), [("stock", r#"{"sku":"K2"}"#)], "{reply:?}");
    history.push(step("desk", reply));
    let reply = real_model().reply(&request(&history)).await.unwrap();
    assert!(reply.text.contains('3'), "{reply:?}");
    println!("{reply:?}");

    let small = real_model().body_field("options", json!({ "num_ctx": 8192 }));
    let history = [user(&"word ".repeat(9000)), step("desk", Reply::text("Yes.")), user("And?")];
    for streams in [false, true] {
        let error = ask(&small, &request(&history), streams).await.0.unwrap_err();
        assert_eq!(error.kind(), ContextOverflow, "{error}");
        println!("{error}");
    }
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_real_server_shows_its_model_a_type_behind_a_reference() {
    let properties = json!({ "size": { "$ref": "#/$defs/Size" } });
    let size = json!({ "type": "string", "enum": ["size_s", "size_l"] });
    let schema =
        json!({ "properties": properties, "required": ["size"], "$defs": { "Size": size } });
    let mut request = request(&[user("Use the order tool to order a large one.")]);
    request.tools = vec![tool("order", schema)].into();
    let reply = real_model().reply(&request).await.unwrap();
    assert_eq!(calls(&reply), [("order", r#"{"size":"size_l"}"#)], "{reply:?}");
}

/// Reading a long prompt takes a CPU minutes, so the server is only asked to render it, with our
/// options and with its usual ones.
#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_real_server_keeps_the_oldest_message_of_a_long_conversation() {
    let ((url, name), mock) = (real_server(), MockServer::script([Reply::text("Hi.")]).await);
    let mut history = vec![user("The password is PELICAN.")];
    for _ in 0..6 {
        history.extend([step("desk", Reply::text("Noted.")), user(&"word ".repeat(1000))]);
    }
    model(&mock, &name).body_field("keep_alive", "30s").reply(&request(&history)).await.unwrap();
    let mut ours = mock.last_request().body;
    ours["_debug_render_only"] = true.into();
    let mut usual = ours.clone();
    (usual["truncate"], usual["options"]["num_ctx"]) = (true.into(), 4096.into());

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for (body, is_whole) in [(usual, false), (ours, true)] {
        let response = client.post(format!("{url}/api/chat")).body(body.to_string()).send().await;
        let rendered = response.unwrap().error_for_status().unwrap().text().await.unwrap();
        assert_eq!(rendered.contains("PELICAN"), is_whole);
    }
    let loaded = client.get(format!("{url}/api/ps")).send().await.unwrap().text().await.unwrap();
    let loaded: Value = serde_json::from_str(&loaded).unwrap();
    assert_eq!(loaded["models"][0]["context_length"], 16_384);
}

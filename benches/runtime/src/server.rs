//! A stateless Chat Completions server on loopback. The model's name is the workload:
//!
//! - `tools-10` calls `lookup` ten times, one call a reply, and then answers "done".
//! - `handoffs-10` makes every second call a handoff.
//! - `streamed-10` says eight words before each call, and the client asks for a stream.
//! - `tools-2-500` gives each reply after 500 ms.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};

/// What the server has seen, so that a client cannot skip work unnoticed.
#[derive(Default)]
pub struct Totals {
    pub requests: AtomicUsize,
    pub bytes: AtomicUsize,
}

#[derive(Deserialize)]
struct Request<'a> {
    model: &'a str,
    stream: Option<bool>,
    messages: Vec<Message<'a>>,
    tools: Vec<Tool<'a>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    role: &'a str,
}

#[derive(Deserialize)]
struct Tool<'a> {
    #[serde(borrow)]
    function: Function<'a>,
}

#[derive(Deserialize)]
struct Function<'a> {
    name: &'a str,
    #[serde(borrow)]
    parameters: Parameters<'a>,
}

#[derive(Deserialize)]
struct Parameters<'a> {
    #[serde(borrow, default)]
    required: Vec<&'a str>,
}

/// Serves on a thread of its own until the process ends, and gives its base URL.
pub fn start(totals: Arc<Totals>) -> String {
    let runtime = bench_harness::runtime();
    let listener = runtime.block_on(async {
        let socket = tokio::net::TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        socket.listen(16_384)
    });
    let listener = listener.expect("a loopback port");
    let url = format!("http://{}/v1", listener.local_addr().expect("an address"));
    let app =
        axum::Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(totals);
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, app).await }));
    url
}

async fn answer(State(totals): State<Arc<Totals>>, body: Bytes) -> impl IntoResponse {
    totals.requests.fetch_add(1, Relaxed);
    totals.bytes.fetch_add(body.len(), Relaxed);
    let request: Request<'_> = serde_json::from_slice(&body).expect("a Chat Completions request");
    let mut numbers = request.model.split('-').skip(1).map(|part| part.parse().expect("a number"));
    let (steps, delay) = (numbers.next().unwrap_or(0), numbers.next());
    if let Some(delay) = delay {
        tokio::time::sleep(Duration::from_millis(delay as u64)).await;
    }
    let done = if request.model.starts_with("handoffs") {
        calls_with_handoffs(&request, &body).unwrap_or(0)
    } else {
        request.messages.iter().filter(|message| message.role == "tool").count()
    };
    let call = (done < steps).then(|| next_call(&request, done));
    let finish = if call.is_some() { "tool_calls" } else { "stop" };
    let usage = json!({ "prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15 });
    let reply = |object: &str, choices: Value, usage: &Value| json!({ "id": "chatcmpl-1", "created": 1, "model": request.model, "object": object, "choices": choices, "usage": usage });
    let streams = request.stream == Some(true);
    assert_eq!(streams, request.model.starts_with("streamed"), "whether the client streams");
    if !streams {
        let message = match call {
            Some(call) => json!({ "role": "assistant", "content": null, "tool_calls": [call] }),
            None => json!({ "role": "assistant", "content": "done" }),
        };
        let choices = json!([{ "index": 0, "message": message, "finish_reason": finish }]);
        return (
            [("content-type", "application/json")],
            reply("chat.completion", choices, &usage).to_string(),
        );
    }
    let words = if call.is_some() { "Let me look that one up for you. " } else { "done" };
    let deltas = words.split_inclusive(' ').map(|word| json!({ "content": word }));
    let deltas = deltas.chain(call.map(|mut call| {
        call["index"] = 0.into();
        json!({ "tool_calls": [call] })
    }));
    let chunks = deltas
        .map(|delta| (json!([{ "index": 0, "delta": delta, "finish_reason": null }]), &Value::Null))
        .chain([
            (json!([{ "index": 0, "delta": {}, "finish_reason": finish }]), &Value::Null),
            (json!([]), &usage),
        ])
        .map(|(choices, usage)| {
            format!("data: {}\n\n", reply("chat.completion.chunk", choices, usage))
        });
    ([("content-type", "text/event-stream")], chunks.chain(["data: [DONE]\n\n".into()]).collect())
}

/// An agent is not shown a colleague's handoff, so the count is read from the highest key that was
/// looked up. East looks up `k0`, west `k2` and so on, so another speaker means one more handoff.
fn calls_with_handoffs(request: &Request<'_>, body: &[u8]) -> Option<usize> {
    let before_results = str::from_utf8(body).ok()?.split("xxxxxxxx");
    let keys = before_results.filter_map(|text| text.rsplit_once('k')?.1.parse::<usize>().ok());
    let key = keys.max()?;
    let is_east = handoff(request)? == "transfer_to_west";
    let is_handed_off = is_east != key.is_multiple_of(4);
    Some(key + 1 + usize::from(is_handed_off))
}

fn handoff<'a>(request: &Request<'a>) -> Option<&'a str> {
    request.tools.iter().map(|tool| tool.function.name).find(|name| name.starts_with("transfer_"))
}

fn next_call(request: &Request<'_>, done: usize) -> Value {
    // swarms-rs requires a task with each handoff.
    let needs_task = request.tools.iter().any(|it| it.function.parameters.required == ["task"]);
    let function = match handoff(request).filter(|_| done % 2 == 1) {
        Some(name) if needs_task => json!({ "name": name, "arguments": r#"{"task":"Go on."}"# }),
        Some(name) => json!({ "name": name, "arguments": "{}" }),
        None => json!({ "name": "lookup", "arguments": format!(r#"{{"key":"k{done}"}}"#) }),
    };
    json!({ "id": format!("call_{done}"), "type": "function", "function": function })
}

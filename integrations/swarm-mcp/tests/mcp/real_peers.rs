//! The reference servers, and the official Python client.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use swarm_core::history::CallStatus;
use swarm_mcp::Connection;

use crate::support::{Note, beside_this_file, call, desk, ok, shell};

const EVERYTHING: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";
const SLOW: &str = "trigger-long-running-operation";

fn installed(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("MCP_PEERS").expect("MCP_PEERS is not set: run .ci/mcp")).join(path)
}

/// The server over stdio, with its process id and the note that it has read a call to [`SLOW`].
async fn everything(test: &str) -> (Connection, String, Note) {
    let (id, slow_call) = (Note::new(test), Note::new(&format!("{test}-slow")));
    let mut command = shell(r#"echo $$ >"$NOTE"; exec node --require "$0" "$1""#);
    command.arg(beside_this_file("slow_call.cjs")).arg(installed(EVERYTHING));
    command.env("NOTE", &id.0).env("SLOW_CALL", &slow_call.0);
    (Connection::stdio("everything", command).await.unwrap(), id.read().await, slow_call)
}

fn signal(name: &str, id: &str) {
    assert!(shell(&format!("kill -s {name} {id}")).status().unwrap().success());
}

async fn use_everything(server: &Connection) {
    let desk = desk(server.all_tools());
    assert_eq!(call(&desk, "echo", json!({ "message": "héllo" })).await, ok("Echo: héllo"));
    let sum = call(&desk, "get-sum", json!({ "a": "2", "b": 3 })).await;
    assert_eq!(sum, ok("The sum of 2 and 3 is 5."));
    assert_eq!(call(&desk, "get-sum", json!({ "a": 2 })).await.0, CallStatus::Invalid);
    let (_, image) = call(&desk, "get-tiny-image", json!({})).await;
    assert!(image.contains("[Attached image]") && image.len() < 200, "{image}");
    let (_, weather) =
        call(&desk, "get-structured-content", json!({ "location": "Chicago" })).await;
    assert!(serde_json::from_str::<Value>(&weather).unwrap()["temperature"].is_number());
}

#[tokio::test]
#[ignore = "needs server-everything: run .ci/mcp"]
async fn everything_over_stdio_sees_no_api_key() {
    let (server, ..) = everything("stdio").await;
    use_everything(&server).await;
    let (_, variables) = call(&desk(server.all_tools()), "get-env", json!({})).await;
    assert!(std::env::var_os("OPENAI_API_KEY").is_some());
    assert!(variables.contains("PATH") && !variables.contains("API_KEY"));
}

#[tokio::test]
#[ignore = "needs server-everything: run .ci/mcp"]
async fn everything_over_http_until_it_dies() {
    let (note, slow_call) = (Note::new("http"), Note::new("http-slow"));
    let mut command = tokio::process::Command::new("node");
    command.arg("--require").arg(beside_this_file("loopback.cjs"));
    command.arg("--require").arg(beside_this_file("slow_call.cjs"));
    command.arg(installed(EVERYTHING)).arg("streamableHttp");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("NOTE", &note.0);
    command.env("SLOW_CALL", &slow_call.0);
    let quiet = command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut process = quiet.kill_on_drop(true).spawn().unwrap();
    let url = format!("http://{}/mcp", note.read().await);
    let server = Connection::http("everything", &url).await.unwrap();
    use_everything(&server).await;

    let desk = desk(server.all_tools());
    let kill = async {
        slow_call.read().await;
        process.kill().await.unwrap();
    };
    let ((cut, _), ()) = tokio::join!(call(&desk, SLOW, json!({ "duration": 100 })), kill);
    assert_eq!(cut, CallStatus::Interrupted);
    assert_eq!(call(&desk, "echo", json!({ "message": "hi" })).await.0, CallStatus::Failed);
}

#[tokio::test]
#[ignore = "needs server-everything: run .ci/mcp"]
async fn a_server_that_hangs_or_dies_serves_the_next_call() {
    let (server, id, slow_call) = everything("dies").await;
    let patient = desk(server.all_tools());
    let hasty = patient.clone().tool_timeout(Duration::from_millis(200));
    let message = |text| json!({ "message": text });

    signal("STOP", &id);
    assert_eq!(call(&hasty, "echo", message("first")).await.0, CallStatus::TimedOut);
    signal("CONT", &id);
    assert_eq!(call(&patient, "echo", message("second")).await, ok("Echo: second"));

    let kill = async {
        slow_call.read().await;
        signal("KILL", &id);
    };
    let (cut, ()) = tokio::join!(call(&patient, SLOW, json!({ "duration": 100 })), kill);
    assert_eq!(cut.0, CallStatus::Interrupted);
    assert_eq!(call(&patient, "echo", message("third")).await, ok("Echo: third"));
}

#[tokio::test]
#[ignore = "needs Python's mcp 1.6: run .ci/mcp"]
async fn a_server_that_exits_at_the_probe_connects_and_comes_back() {
    let mut command = Command::new(installed("old-python/bin/python"));
    let cancelled = Note::new("old-cancelled");
    command.arg(beside_this_file("old_server.py")).env("NOTE", &cancelled.0);
    let desk = desk(Connection::stdio("old", command).await.unwrap().all_tools());
    assert_eq!(call(&desk, "add", json!({ "left": 2, "right": 3 })).await, ok("5"));
    assert_eq!(call(&desk, "crash", json!({})).await.0, CallStatus::Interrupted);
    assert_eq!(call(&desk, "add", json!({ "left": 4, "right": 3 })).await, ok("7"));

    let hasty = desk.clone().tool_timeout(Duration::from_millis(300));
    assert_eq!(call(&hasty, "wait", json!({})).await.0, CallStatus::TimedOut);
    cancelled.read().await;
    // This version also breaks when it is told to cancel, and exits at the next request.
    let add = || call(&desk, "add", json!({ "left": 1, "right": 1 }));
    assert_eq!(add().await.0, CallStatus::Interrupted);
    assert_eq!(add().await, ok("2"));
}

#[tokio::test]
#[ignore = "needs Python's mcp: run .ci/mcp"]
async fn the_python_sdk_s_structured_content_is_read_once() {
    let mut command = Command::new(installed("python/bin/python"));
    command.arg(beside_this_file("current_server.py")).env("OTEL_SDK_DISABLED", "true");
    let desk = desk(Connection::stdio("rooms", command).await.unwrap().all_tools());
    assert_eq!(call(&desk, "name", json!({})).await, ok("Oak"));
    assert_eq!(call(&desk, "floors", json!({})).await, ok("1\n4"));
    let (_, seats) = call(&desk, "seats", json!({})).await;
    assert_eq!(serde_json::from_str::<Value>(&seats).unwrap(), json!({ "Oak": 12 }));
}

#[tokio::test]
#[ignore = "needs mcp-server-time: run .ci/mcp"]
async fn the_time_server_converts_and_explains_its_errors() {
    let mut command = Command::new(installed("python/bin/mcp-server-time"));
    command.args(["--local-timezone", "UTC"]).env("OTEL_SDK_DISABLED", "true");
    let desk = desk(Connection::stdio("time", command).await.unwrap().all_tools());
    let to = |zone| json!({ "source_timezone": "UTC", "time": "12:00", "target_timezone": zone });

    let (status, text) = call(&desk, "convert_time", to("Asia/Tokyo")).await;
    assert!(status == CallStatus::Ok && text.contains("T21:00:00+09:00"), "{text}");
    let (status, text) = call(&desk, "convert_time", to("Mars/Olympus")).await;
    assert!(status == CallStatus::Failed && text.contains("Mars/Olympus"), "{text}");
}

#[tokio::test]
#[ignore = "needs both servers: run .ci/mcp"]
async fn a_server_that_outwaits_the_probe_connects_with_either_handshake() {
    let late = |path| {
        let mut command = shell(r#"sleep 11; exec "$0""#);
        command.arg(installed(path)).env("OTEL_SDK_DISABLED", "true");
        Connection::stdio("late", command)
    };
    let (current, legacy) = tokio::join!(
        late("python/bin/mcp-server-time"),
        late("node_modules/.bin/mcp-server-everything"),
    );
    current.unwrap().tool::<()>("convert_time").unwrap();
    legacy.unwrap().tool::<()>("echo").unwrap();
}

/// Makes the calls with and without the older handshake, which must come to the same.
async fn python(server: impl AsRef<std::ffi::OsStr>, calls: Value) -> Value {
    let run = async |mode| {
        let mut client = tokio::process::Command::new(installed("python/bin/python"));
        client.arg(beside_this_file("client.py")).arg(mode).arg(&server).arg(calls.to_string());
        let output = client.env("OTEL_SDK_DISABLED", "true").output().await.unwrap();
        assert!(output.status.success(), "{mode}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let (current, legacy) = tokio::join!(run("auto"), run("legacy"));
    assert_eq!(current, legacy);
    current
}

#[tokio::test]
#[ignore = "needs the Python client: run .ci/mcp"]
async fn the_python_client_calls_a_tool_and_a_flow_over_stdio() {
    let example = std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples");
    let calls = json!([["add", { "left": 2 }], ["headline", { "text": "big news" }]]);
    let report = python(example.join("mcp_server"), calls).await;
    assert_eq!(report["texts"], json!(["3", r#"["BIG","NEWS"]"#]));
    assert_eq!(report["tools"]["add"]["properties"]["left"]["maximum"], 100);
}

#[tokio::test]
#[ignore = "needs the Python client: run .ci/mcp"]
async fn the_python_client_meets_bounds_and_requires_over_http() {
    let calls = json!([
        ["count-stock", { "aisle": 2 }],
        ["count-stock", { "aisle": 10 }],
        ["count-stock", {}],
        ["orders", {}],
    ]);
    let report = python(crate::serving::serve().await, calls).await;
    assert_eq!(report["errors"], json!([false, true, true, true]));
    assert_eq!(report["structured"][0], json!({ "item": "tea", "count": 20, "shelf": null }));
    assert!(report["texts"][1].as_str().unwrap().contains("aisle"), "{report}");
}

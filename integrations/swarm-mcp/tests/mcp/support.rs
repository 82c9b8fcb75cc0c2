use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use swarm_core::builder::AnyTool;
use swarm_core::history::{CallStatus, Role};
use swarm_core::models::Reply;
use swarm_core::prelude::*;

/// Uses whatever it is given.
#[agent]
pub fn helper() -> &'static str {
    "Do as asked."
}

swarm! {
    pub Desk() {
        agents: [helper];
        start: helper;
    }
}

/// A swarm whose model makes the call that the user's message spells as `[tool, arguments]`.
pub fn desk(tools: impl IntoIterator<Item = AnyTool>) -> Swarm<Desk> {
    let model = Model::from_fn(|request| {
        let last = request.messages.last().unwrap();
        if last.role != Role::User {
            return Ok(Reply::text("Done."));
        }
        let (tool, arguments): (String, Value) = serde_json::from_str(&last.text).unwrap();
        Ok(Reply::call(tool, arguments))
    });
    Desk::new(model).tools_for::<helper>(tools).unwrap()
}

/// What the model reads after making this call.
pub async fn call(desk: &Swarm<Desk>, tool: &str, arguments: Value) -> (CallStatus, String) {
    let turn = desk.conversation(()).send(json!([tool, arguments]).to_string()).await.unwrap();
    assert_eq!(turn.text(), "Done.");
    let call = &turn.messages()[0].calls[0];
    (call.status, call.result.clone())
}

pub fn ok(text: &str) -> (CallStatus, String) {
    (CallStatus::Ok, text.to_owned())
}

pub async fn listen(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

pub async fn until<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

/// A file in which a child writes one line, such as its process id.
pub struct Note(pub PathBuf);

impl Note {
    pub fn new(name: &str) -> Self {
        let name = format!("mcp-{}-{name}", std::process::id());
        Self(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name))
    }

    pub async fn read(&self) -> String {
        let line = || Some(std::fs::read_to_string(&self.0).ok()?.strip_suffix('\n')?.to_owned());
        until("a child's note", line).await
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}

pub fn beside_this_file(name: &str) -> PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mcp").join(name)
}

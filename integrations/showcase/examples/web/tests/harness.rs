//! A server that can be killed, a model that can be held up, and a client that acts as the page does.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};
use swarm_core::models::{Delta, ModelError, Provider, Reply, Request};
use swarm_core::{Model, Swarm};
use swarm_sql::Store;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

use crate::desk::{Db, Support};
use crate::{routes, stand_in};

const PATIENCE: Duration = Duration::from_secs(120);

pub fn swarm(model: Model) -> Swarm<Support> {
    Support::new(model, Db::sample()).lease(Duration::from_secs(1))
}

/// The stand-in, but it streams one word of each answer and then waits for a permit.
pub fn held_model() -> (Model, Arc<Semaphore>) {
    struct Held(Arc<Semaphore>);

    impl Provider for Held {
        async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
            let reply = stand_in::reply(request);
            if let Some(space) = reply.text.find(' ') {
                request.emit(Delta::Text(&reply.text[..space]));
                self.0.acquire().await.unwrap().forget();
                request.emit(Delta::Text(&reply.text[space..]));
            }
            Ok(reply)
        }
    }

    let permits = Arc::new(Semaphore::new(0));
    (Model::new(Held(permits.clone())), permits)
}

/// The site on a runtime of its own, so that stopping it gives no task a chance to tidy up.
pub struct Server {
    pub address: SocketAddr,
    folder: TempDir,
    runtime: Option<Runtime>,
}

impl Server {
    pub async fn start(swarm: Swarm<Support>) -> Self {
        let (address, folder) = (([127, 0, 0, 1], 0).into(), TempDir::new().unwrap());
        let mut server = Self { address, folder, runtime: None };
        server.restart(swarm).await;
        server
    }

    pub async fn restart(&mut self, swarm: Swarm<Support>) {
        let old = self.runtime.take();
        tokio::task::spawn_blocking(|| drop(old)).await.unwrap();
        let (address, database) = (self.address, self.database());
        let starting = self.runtime.insert(Runtime::new().unwrap()).spawn(async move {
            let site = routes::site(swarm, Store::connect(database).await.unwrap(), None);
            let listener = TcpListener::bind(address).await.unwrap();
            let address = listener.local_addr().unwrap();
            tokio::spawn(axum::serve(listener, site).into_future());
            address
        });
        self.address = starting.await.unwrap();
    }

    pub fn database(&self) -> String {
        format!("sqlite://{}", self.folder.path().join("support.db").display())
    }

    pub fn stranger(&self) -> Visitor {
        Visitor { address: self.address, cookie: String::new() }
    }

    pub async fn visitor(&self) -> Visitor {
        let page = self.stranger().request(Method::GET, "/").send().await.unwrap();
        let cookie = page.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        Visitor { address: self.address, cookie: cookie.to_owned() }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Has no certificates, since loading them would take most of a test's time.
fn client() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE).build().unwrap()
}

#[derive(Clone)]
pub struct Visitor {
    address: SocketAddr,
    pub cookie: String,
}

impl Visitor {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("http://{}{path}", self.address);
        client().request(method, url).header("cookie", &self.cookie)
    }

    pub fn post(&self, action: Value) -> RequestBuilder {
        let request = self.request(Method::POST, "/actions");
        request.header("content-type", "application/json").body(action.to_string())
    }

    pub async fn act(&self, action: Value) -> u16 {
        status(self.post(action)).await
    }

    pub async fn say(&self, messages: &[&str]) {
        for text in messages {
            assert_eq!(self.act(say(text)).await, 204, "{text}");
        }
    }

    /// A new tab, with the first update drawn.
    pub async fn tab(&self) -> Tab {
        let response = self.request(Method::GET, "/updates").send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let mut tab =
            Tab { response, received: Vec::new(), read: 0, lines: Vec::new(), view: Value::Null };
        tab.next().await;
        tab
    }
}

pub fn say(text: &str) -> Value {
    json!({ "kind": "say", "text": text })
}

pub async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

pub struct Tab {
    response: Response,
    pub received: Vec<u8>,
    read: usize,
    pub lines: Vec<String>,
    pub view: Value,
}

impl Tab {
    pub async fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            self.next().await;
        }
    }

    pub fn ends_with(&self, line: &str) -> bool {
        self.lines.last().is_some_and(|last| last == line)
    }

    async fn next(&mut self) {
        self.view = loop {
            let unread = &self.received[self.read..];
            let Some(end) = unread.iter().position(|byte| *byte == b'\n') else {
                let chunk = self.response.chunk().await;
                self.received.extend(chunk.unwrap_or_else(|_| panic!("{:?}", self.lines)).unwrap());
                continue;
            };
            self.read += end + 1;
            if let Some(data) = unread[..end].strip_prefix(b"data: ") {
                break serde_json::from_slice(data).unwrap();
            }
        };
        self.lines.truncate(self.view["keep"].as_u64().unwrap() as usize);
        self.lines.extend(self.view["lines"].as_array().unwrap().iter().map(|line| {
            let field = |name| line[name].as_str().unwrap_or("waiting");
            match field("kind") {
                "user" => format!("user: {}", field("text")),
                "reply" => format!("{}: {}", field("agent"), field("text")),
                "call" => format!("{} {}", field("name"), field("status")),
                _ => format!("{} -> {}", field("from"), field("to")),
            }
        }));
    }
}

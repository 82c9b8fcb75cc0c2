//! A server that can be killed, a model that can be held up, and a client that acts as the page does.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use swarm_core::models::{Delta, ModelError, Provider, Reply, Request};
use swarm_core::{Model, Swarm};
use swarm_sql::Store;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use uuid::Uuid;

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

    pub async fn kill(&mut self) {
        let old = self.runtime.take();
        tokio::task::spawn_blocking(|| drop(old)).await.unwrap();
    }

    pub async fn restart(&mut self, swarm: Swarm<Support>) {
        self.kill().await;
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

pub struct Visitor {
    address: SocketAddr,
    pub cookie: String,
}

impl Visitor {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("http://{}{path}", self.address);
        client().request(method, url).header("cookie", &self.cookie)
    }

    pub fn post(&self, path: &str, body: Value) -> RequestBuilder {
        let request = self.request(Method::POST, path);
        request.header("content-type", "application/json").body(body.to_string())
    }

    /// Posts one message to the page's chat, and gives the status once any turn is over.
    async fn submit(&self, role: &str, part: Value) -> u16 {
        let message = json!({ "id": Uuid::new_v4().to_string(), "role": role, "parts": [part] });
        status(self.post("/ai-sdk", json!({ "id": "support", "messages": [message] }))).await
    }

    pub async fn say(&self, messages: &[&str]) {
        for text in messages {
            assert_eq!(self.submit("user", json!({ "type": "text", "text": text })).await, 200);
        }
    }

    pub async fn decide(&self, mut call: Value, approved: bool) -> u16 {
        call["state"] = "approval-responded".into();
        call["approval"]["approved"] = approved.into();
        self.submit("assistant", call).await
    }

    /// The last part of the page's chat, or `null` if it is empty.
    pub async fn last(&self) -> Value {
        let history = self.request(Method::GET, "/ai-sdk/support").send().await.unwrap();
        let history: Value = serde_json::from_str(&history.text().await.unwrap()).unwrap();
        let message = history["messages"].as_array().unwrap().last();
        message.and_then(|it| it["parts"].as_array()?.last()).cloned().unwrap_or_default()
    }
}

/// Reads the response to its end.
pub async fn status(request: RequestBuilder) -> u16 {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    response.bytes().await.unwrap();
    status
}

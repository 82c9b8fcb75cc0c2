//! Two worker processes behind a balancer, registered with a real Restate server.

use std::io::Read;
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};
use swarm_restate::restate_sdk::prelude::*;
use swarm_restate::{Client, Remote};
use tokio::net::{TcpListener, TcpStream};

use crate::desk::{self, Folder};

/// Set in a worker, to its test's folder.
const WORKER: &str = "SWARM_RESTATE_TEST_WORKER";

/// Short, so that a test can outlast it.
pub const INACTIVITY: Duration = Duration::from_secs(5);

pub struct Cluster {
    pub folder: Folder,
    pub service: String,
    workers: Vec<Child>,
    addresses: Arc<Mutex<Vec<SocketAddr>>>,
}

pub fn address_of(part: &str) -> String {
    let variable = format!("RESTATE_{part}");
    std::env::var(&variable).unwrap_or_else(|_| panic!("{variable} is not set: run .ci/restate"))
}

pub async fn until<T>(what: &str, mut found: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = found().await {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

impl Cluster {
    /// A worker is the calling test run again, in which this call serves and never returns.
    pub async fn start() -> Self {
        if let Some(folder) = std::env::var_os(WORKER) {
            work(Folder(folder.into())).await;
        }
        let service = format!("Desk{}", fastrand::u64(..));
        let folder = Folder(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(&service));
        std::fs::create_dir_all(&folder.0).unwrap();
        let mut cluster = Self { folder, service, workers: Vec::new(), addresses: Arc::default() };
        cluster.add_worker().await;
        cluster.add_worker().await;
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let uri = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(balance(listener, Arc::clone(&cluster.addresses)));
        admin(Method::POST, "deployments", json!({ "uri": uri, "force": true })).await;
        until("the service", async || cluster.chat("probe").read().await.ok()).await;
        cluster
    }

    pub fn client(&self) -> Client {
        let client = Client::new(&address_of("INGRESS"), &self.service).unwrap();
        client.admin(&address_of("ADMIN")).unwrap()
    }

    pub fn chat(&self, id: &str) -> Remote {
        self.client().conversation(id)
    }

    /// Calls a handler as a program in another language does, and gives the status and the body.
    pub async fn post(&self, id: &str, handler: &str, body: Value) -> (u16, Value) {
        let url = format!("{}/{}/{id}/{handler}", address_of("INGRESS"), self.service);
        let request = reqwest::Client::new().post(url).header("content-type", "application/json");
        let response = request.body(body.to_string()).send().await.unwrap();
        let status = response.status().as_u16();
        (status, serde_json::from_slice(&response.bytes().await.unwrap()).unwrap())
    }

    /// Replaces an object's keys and their values, and waits until it can be read or is damaged.
    pub async fn set_state(&self, id: &str, values: &Value) {
        let values = values.as_object().unwrap().iter();
        let bytes =
            values.map(|(key, text)| (key.clone(), text.as_str().unwrap().as_bytes().into()));
        let state = json!({ "object_key": id, "new_state": Value::Object(bytes.collect()) });
        admin(Method::POST, &format!("services/{}/state", self.service), state).await;
        until("the state", async || self.chat(id).read().await.transpose().map(drop)).await;
    }

    pub async fn add_worker(&mut self) {
        let test = std::thread::current().name().unwrap().to_owned();
        let worker = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--exact", &test])
            .env(WORKER, &self.folder.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let file = self.folder.0.join(worker.id().to_string());
        self.workers.push(worker);
        let read = async || std::fs::read_to_string(&file).ok()?.parse().ok();
        let address = until("a worker's address", read).await;
        self.addresses.lock().unwrap().push(address);
    }

    /// Sends SIGKILL to the worker that the balancer prefers, and gives its process id.
    pub fn kill_worker(&mut self) -> u32 {
        let mut worker = self.workers.remove(0);
        self.addresses.lock().unwrap().remove(0);
        worker.kill().unwrap();
        worker.wait().unwrap();
        worker.id()
    }

    pub async fn wait_for(&self, note: &str, count: usize) {
        until(note, async || (self.folder.notes(note).len() >= count).then_some(())).await;
    }

    /// Waits until just so many requests are running or queued, and gives their ids, oldest first.
    pub async fn unfinished(&self, count: usize) -> Vec<String> {
        let query = format!(
            "select id from sys_invocation where target_service_name = '{}' \
             and status != 'completed' order by created_at",
            self.service
        );
        let ids = async || {
            let found = admin(Method::POST, "query", json!({ "query": query })).await;
            let ids = found["rows"].as_array()?.iter().map(|row| row["id"].as_str().unwrap());
            Some(ids.map(String::from).collect::<Vec<_>>()).filter(|ids| ids.len() == count)
        };
        until("the number of unfinished requests", ids).await
    }

    /// Cancels or kills the one running request.
    pub async fn stop_request(&self, how: &str) {
        let id = self.unfinished(1).await.remove(0);
        admin(Method::PATCH, &format!("invocations/{id}/{how}"), json!({})).await;
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        while !self.workers.is_empty() {
            let mut worker = self.workers.remove(0);
            _ = (worker.kill(), worker.wait());
        }
        _ = std::fs::remove_dir_all(&self.folder.0);
    }
}

pub async fn admin(method: Method, path: &str, body: Value) -> Value {
    let request = reqwest::Client::new().request(method, format!("{}/{path}", address_of("ADMIN")));
    let request = request.header("accept", "application/json");
    let request = request.header("content-type", "application/json").body(body.to_string());
    let response = request.send().await.unwrap();
    let (status, text) = (response.status(), response.text().await.unwrap());
    assert!(status.is_success(), "{path}: {status} {text}");
    serde_json::from_str(&text).unwrap_or_default()
}

/// Joins each connection to the first worker that takes it.
async fn balance(listener: TcpListener, addresses: Arc<Mutex<Vec<SocketAddr>>>) {
    while let Ok((mut server, _)) = listener.accept().await {
        let addresses = addresses.lock().unwrap().clone();
        tokio::spawn(async move {
            let mut worker = TcpStream::connect(&*addresses).await?;
            server.set_nodelay(true).and(worker.set_nodelay(true))?;
            tokio::io::copy_bidirectional(&mut server, &mut worker).await
        });
    }
}

async fn work(folder: Folder) -> ! {
    // The input closes when the test's process ends, however it does.
    std::thread::spawn(|| {
        _ = std::io::stdin().read(&mut [0]);
        std::process::exit(0)
    });
    let name = folder.0.file_name().unwrap().to_str().unwrap();
    let options = ServiceOptions::new()
        .inactivity_timeout(INACTIVITY)
        .retry_policy_initial_interval(Duration::from_millis(20))
        .retry_policy_max_interval(Duration::from_millis(500));
    let service = desk::service(name, folder.clone()).into_service_definition().options(options);
    let listener = swarm_restate::listen("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::fs::write(folder.0.join(std::process::id().to_string()), address).unwrap();
    HttpServer::new(Endpoint::builder().bind(service).build()).serve(listener).await;
    std::process::exit(0)
}

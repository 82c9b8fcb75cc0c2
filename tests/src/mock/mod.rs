//! A loopback server that speaks all five model APIs, and refuses what the hosted ones refuse.
//!
//! ```
//! use swarm_core::models::{Api, Reply, Request};
//! use swarm_tests::mock::MockServer;
//!
//! # #[tokio::main] async fn main() {
//! let server = MockServer::script([Reply::text("Hello.")]).await;
//! let model = server.model(Api::Anthropic);
//! let reply = model.reply(&Request::new("desk", "Be brief.", Vec::new())).await.unwrap();
//! assert_eq!(reply.text, "Hello.");
//! assert_eq!(server.requests()[0].instructions(), "Be brief.");
//! server.finish();
//! # }
//! ```
//!
//! The model's name picks its habits: with `think` in it, it signs reasoning and demands it back;
//! `picky` refuses a user message after a result; `mistral` does too, and wants ids of nine letters
//! or digits; `deepseek` wants `reasoning_content` on calls; `claude` binds its
//! `reasoning_details` to all that precedes them; `gemini-2` takes no files inside a result.

mod answer;
mod file_rules;
mod received;
mod render;
mod rules;
mod schema_rules;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use swarm_core::models::{Api, Endpoint};
use swarm_core::{Model, json};
use tokio::task::JoinHandle;

pub use answer::{Answer, Ending, Raw};
pub use received::{Format, Item, Received};

/// The key that [`MockServer::model`] sends.
pub const KEY: &str = "CANARY-51";

/// A running server. Dropping it stops it.
pub struct MockServer {
    shared: Arc<Shared>,
    script: Arc<Mutex<VecDeque<Answer>>>,
    task: JoinHandle<()>,
}

type Responder = Box<dyn Fn(&Received) -> Option<Answer> + Send + Sync>;

struct Shared {
    url: String,
    respond: Responder,
    requests: Mutex<Vec<Received>>,
    violations: Mutex<Vec<String>>,
}

impl MockServer {
    /// Gives these answers in order, usually `Reply`s. A further request is a violation.
    pub async fn script<A: Into<Answer>>(answers: impl IntoIterator<Item = A>) -> Self {
        let script =
            Arc::new(Mutex::new(answers.into_iter().map(A::into).collect::<VecDeque<_>>()));
        let queue = script.clone();
        Self::start(Box::new(move |_| queue.lock().unwrap().pop_front()), script).await
    }

    /// Answers each legal request with a function.
    pub async fn answering<A: Into<Answer>>(
        respond: impl Fn(&Received) -> A + Send + Sync + 'static,
    ) -> Self {
        Self::start(Box::new(move |request| Some(respond(request).into())), Arc::default()).await
    }

    async fn start(respond: Responder, script: Arc<Mutex<VecDeque<Answer>>>) -> Self {
        use axum::serve::ListenerExt;

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (requests, violations) = Default::default();
        let shared = Arc::new(Shared { url, respond, requests, violations });
        let app = axum::Router::new().fallback(serve).layer(DefaultBodyLimit::disable());
        let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
        let serving = axum::serve(listener, app.with_state(shared.clone()));
        Self { shared, script, task: tokio::spawn(async { serving.await.unwrap() }) }
    }

    /// The base URL for an API, as its variable would hold it.
    pub fn base_url(&self, api: Api) -> String {
        let path =
            if matches!(api, Api::Anthropic | Api::Gemini | Api::Ollama) { "" } else { "/v1" };
        format!("{}{path}", self.shared.url)
    }

    /// This server as an API, with [`KEY`].
    pub fn endpoint(&self, api: Api) -> Endpoint {
        Endpoint::new(api).base_url(self.base_url(api)).key(KEY)
    }

    /// A model named `mock` that this server plays.
    pub fn model(&self, api: Api) -> Model {
        self.endpoint(api).model("mock").unwrap()
    }

    /// Every request so far, refused ones included.
    pub fn requests(&self) -> Vec<Received> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The newest request. Panics if there is none.
    pub fn last_request(&self) -> Received {
        self.shared.requests.lock().unwrap().last().expect("no request was made").clone()
    }

    /// Why each refused request was refused.
    pub fn violations(&self) -> Vec<String> {
        self.shared.violations.lock().unwrap().clone()
    }

    /// Asserts that no request was refused, and that no scripted answer is left.
    #[track_caller]
    pub fn finish(&self) {
        assert_eq!(self.violations(), [""; 0], "the server refused requests");
        assert_eq!(self.script.lock().unwrap().len(), 0, "answers are left over");
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let request = Received::new(&shared.url, uri.to_string(), headers, body);
    let number = {
        let mut requests = shared.requests.lock().unwrap();
        requests.push(request.clone());
        requests.len()
    };
    let answer = rules::check(&request)
        .and_then(|()| (shared.respond)(&request).ok_or("the script has run out".to_owned()));
    let answer = answer.unwrap_or_else(|why| {
        shared.violations.lock().unwrap().push(format!("request {number}: {why}"));
        let error = json!({ "type": "invalid_request_error", "message": why });
        Raw::json(400, &json!({ "error": error })).into()
    });
    match answer {
        Answer::Reply(reply) => render::reply(&request, &reply, number),
        Answer::Raw(raw) => raw,
    }
    .into_response()
    .await
}

//! Calls to conversations through Restate's ingress.

use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use swarm_core::{State, Turn, UserMessage};

use crate::request::{Append, Request, Run};
use crate::{Decision, Error, ErrorKind};

/// Reaches the conversations of one service. Cheap to clone.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    ingress: Url,
    service: String,
}

impl Client {
    /// A client of the service with this name, behind an ingress such as `http://127.0.0.1:8080`.
    pub fn new(ingress: &str, service: &str) -> Result<Self, Error> {
        let url = Url::parse(ingress).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let ingress = url.ok_or_else(|| {
            Error::new(ErrorKind::Input, "the ingress must be an `http://` or `https://` address")
        })?;
        let http = reqwest::Client::builder().build().map_err(unreached)?;
        Ok(Self { http, ingress, service: service.to_owned() })
    }

    /// Uses this HTTP client, say for an `Authorization` header or a timeout.
    #[must_use]
    pub fn http_client(self, http: reqwest::Client) -> Self {
        Self { http, ..self }
    }

    /// The conversation with this id. Its first message starts it.
    pub fn conversation(&self, id: impl Into<String>) -> Remote {
        Remote { client: self.clone(), id: id.into(), idempotency_key: None }
    }
}

/// A conversation on Restate. Requests that change it queue, and run one at a time.
///
/// # Cancel safety
///
/// A request that Restate has taken runs to its end, whether or not the caller still waits.
#[derive(Clone, Debug)]
pub struct Remote {
    client: Client,
    id: String,
    idempotency_key: Option<String>,
}

impl Remote {
    /// Makes a request safe to repeat: `chat.once("mail-17").send(text)`. The same request under
    /// the same key gets the first one's answer, for as long as Restate keeps it (a day by default).
    #[must_use]
    pub fn once(&self, key: impl Into<String>) -> Self {
        Self { idempotency_key: Some(key.into()), ..self.clone() }
    }

    /// Gives the user's message to the active agent, and waits for the turn.
    pub async fn send(&self, message: impl Into<UserMessage>) -> Result<Turn, Error> {
        self.request(Request::Send(message.into())).await
    }

    /// Records decisions and carries the turn on. If one of them fails, none is recorded.
    pub async fn decide(
        &self,
        decisions: impl IntoIterator<Item = Decision>,
    ) -> Result<Turn, Error> {
        self.request(Request::Decide(decisions.into_iter().collect())).await
    }

    /// Approves one pending call, and carries the turn on.
    pub async fn approve(&self, id: impl Into<String>) -> Result<Turn, Error> {
        self.decide([Decision::approve(id)]).await
    }

    /// Rejects one pending call, and carries the turn on.
    pub async fn reject(
        &self,
        id: impl Into<String>,
        reason: impl Into<String>,
    ) -> Result<Turn, Error> {
        self.decide([Decision::reject(id, reason)]).await
    }

    /// Carries on a turn that failed or was cancelled. After a worker's death Restate does this.
    pub async fn proceed(&self) -> Result<Turn, Error> {
        self.request(Request::Proceed).await
    }

    /// Runs a flow that [`Conversations::flow`](crate::Conversations::flow) serves.
    pub async fn run(
        &self,
        flow: impl Into<String>,
        input: impl Serialize,
        task: impl Into<UserMessage>,
    ) -> Result<Turn, Error> {
        let input = serde_json::to_value(input).map_err(not_json)?;
        self.request(Request::Run(Run { flow: flow.into(), input, task: task.into() })).await
    }

    /// Adds a reply by a person whom the application brought in. No agent speaks.
    pub async fn append_reply(
        &self,
        person: impl Into<String>,
        text: impl Into<String>,
    ) -> Result<(), Error> {
        let append = Append { person: Some(person.into()), message: UserMessage::new(text) };
        self.request(Request::Append(append)).await
    }

    /// Adds a message that the user wrote to such a person. No agent speaks.
    pub async fn append_message(&self, message: impl Into<UserMessage>) -> Result<(), Error> {
        self.request(Request::Append(Append { person: None, message: message.into() })).await
    }

    /// The conversation as of its latest step, without waiting for a running turn. `None` if
    /// there is none with this id.
    pub async fn read(&self) -> Result<Option<State>, Error> {
        self.call("read", "null".into()).await
    }

    /// Deletes the conversation, after the requests that are queued before this one.
    pub async fn delete(&self) -> Result<(), Error> {
        self.call("delete", "null".into()).await
    }

    async fn request<T: DeserializeOwned>(&self, request: Request) -> Result<T, Error> {
        self.call(request.handler(), serde_json::to_vec(&request).map_err(not_json)?).await
    }

    async fn call<T: DeserializeOwned>(&self, handler: &str, body: Vec<u8>) -> Result<T, Error> {
        #[derive(Deserialize)]
        struct Failure {
            message: String,
        }
        let mut request = self.client.http.post(self.url(handler)?);
        if let Some(key) = &self.idempotency_key {
            request = request.header("idempotency-key", key);
        }
        let request = request.header(CONTENT_TYPE, "application/json").body(body);
        let response = request.send().await.map_err(unreached)?;
        let status = response.status();
        let body = response.bytes().await.map_err(unreached)?;
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(|cause| {
                Error::new(ErrorKind::Restate, format!("the answer is not a swarm's: {cause}"))
                    .caused_by(cause)
            });
        }
        let failure = serde_json::from_slice::<Failure>(&body);
        let message = failure.as_ref().map_or("no reason given", |failure| &failure.message);
        Err(Error::from_response(status.as_u16(), message))
    }

    fn url(&self, handler: &str) -> Result<Url, Error> {
        // A URL would drop these or parts of them, and so name another conversation.
        if matches!(&*self.id, "" | "." | "..") || self.id.contains(char::is_control) {
            let message = format!("{:?} cannot be a conversation's id", self.id);
            return Err(Error::new(ErrorKind::Input, message));
        }
        let mut url = self.client.ingress.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend([&self.client.service, &self.id, handler]);
        }
        Ok(url)
    }
}

fn not_json(cause: serde_json::Error) -> Error {
    Error::new(ErrorKind::Input, format!("the request is not JSON: {cause}")).caused_by(cause)
}

fn unreached(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    Error::new(ErrorKind::Restate, format!("no answer from Restate: {}", causes.join(": ")))
        .caused_by(error)
}

// The address is left out, as it may hold a password.
impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("service", &self.service).finish_non_exhaustive()
    }
}

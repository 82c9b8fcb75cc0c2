//! Requests to Restate's ingress and admin ports.

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{RequestBuilder, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::command::{Command, check_id};
use crate::{Error, ErrorKind, Remote, owner};

/// Reaches the conversations of one service. Cheap to clone.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    ingress: Url,
    admin: Option<Url>,
    pub(crate) service: String,
    pub(crate) owner: Option<String>,
}

impl Client {
    /// A client of the service with this name, behind an ingress such as `http://127.0.0.1:8080`.
    pub fn new(ingress: &str, service: &str) -> Result<Self, Error> {
        let ingress = address("ingress", ingress)?;
        let http = reqwest::Client::builder().build().map_err(unreached)?;
        Ok(Self { http, ingress, admin: None, service: service.to_owned(), owner: None })
    }

    /// Gives it Restate's admin port, such as `http://127.0.0.1:9070`. Only that port can find
    /// conversations, so [`list`](Self::list), [`delete_owner`](Self::delete_owner) and
    /// [`check_upgrade`](Self::check_upgrade) need it.
    pub fn admin(self, admin: &str) -> Result<Self, Error> {
        Ok(Self { admin: Some(address("admin port", admin)?), ..self })
    }

    /// Uses this HTTP client, say for an `Authorization` header or a timeout.
    #[must_use]
    pub fn http_client(self, http: reqwest::Client) -> Self {
        Self { http, ..self }
    }

    /// The same service as one owner sees it, such as a signed-in user.
    ///
    /// A conversation that is started through this client belongs to the owner. It lists only the
    /// owner's conversations, and a request to any other fails with [`ErrorKind::NotOwned`].
    #[must_use]
    pub fn owned_by(&self, owner: impl AsRef<str>) -> Self {
        Self { owner: Some(owner.as_ref().to_owned()), ..self.clone() }
    }

    /// Gives a conversation to an owner, as when a visitor signs in, and says whether there was
    /// one. It queues behind the running turn.
    pub async fn set_owner(
        &self,
        id: impl AsRef<str>,
        owner: impl AsRef<str>,
    ) -> Result<bool, Error> {
        self.call(id.as_ref(), None, Command::SetOwner { owner: owner.as_ref().to_owned() }).await
    }

    /// The conversation with this id. Its first message starts it.
    pub fn conversation(&self, id: impl Into<String>) -> Remote {
        Remote::new(self.clone(), id.into())
    }

    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        id: &str,
        idempotency_key: Option<&str>,
        command: Command,
    ) -> Result<T, Error> {
        check_id(id)?;
        let (handler, body) = command.split().map_err(not_json)?;
        let mut request = self.post(&self.ingress, &[&self.service, id, &handler], &body);
        let owner = self.owner.as_deref().map(owner::encode).transpose()?;
        if let Some(key) = idempotency_key {
            // Restate repeats an answer without asking a worker, so owners must not share keys.
            let key = owner.as_ref().map_or(key.to_owned(), |owner| format!("{owner}/{key}"));
            request = request.header("idempotency-key", key);
        }
        if let Some(owner) = owner {
            request = request.header(owner::HEADER, owner);
        }
        answer(request).await
    }

    /// Runs a query in Restate's SQL.
    pub(crate) async fn query<Row: DeserializeOwned>(&self, sql: &str) -> Result<Vec<Row>, Error> {
        #[derive(Deserialize)]
        struct Table<Row> {
            rows: Vec<Row>,
        }
        let admin = self.admin.as_ref().ok_or_else(|| {
            let message = "only Restate's admin port can find conversations: set `Client::admin`";
            Error::new(ErrorKind::Input, message)
        })?;
        let table: Table<Row> =
            answer(self.post(admin, &["query"], &json!({ "query": sql }))).await?;
        Ok(table.rows)
    }

    fn post(&self, base: &Url, path: &[&str], body: &Value) -> RequestBuilder {
        let mut url = base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let request = self.http.post(url).header(ACCEPT, "application/json");
        request.header(CONTENT_TYPE, "application/json").body(body.to_string())
    }
}

fn address(what: &str, address: &str) -> Result<Url, Error> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        let message = format!("the {what} must be an `http://` or `https://` address");
        Error::new(ErrorKind::Input, message)
    })
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Failure {
        message: String,
    }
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

pub(crate) fn not_json(cause: serde_json::Error) -> Error {
    Error::new(ErrorKind::Input, format!("the request is not JSON: {cause}")).caused_by(cause)
}

fn unreached(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    Error::new(ErrorKind::Restate, format!("no answer from Restate: {}", causes.join(": ")))
        .caused_by(error)
}

// The addresses are left out, as they may hold a password.
impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("service", &self.service).finish_non_exhaustive()
    }
}

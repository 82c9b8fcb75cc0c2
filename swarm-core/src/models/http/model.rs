//! The provider behind every built-in API.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use reqwest::Url;

use super::address::operation_url;
use super::connection::{Connection, add_request_id, refusal, unreachable};
use super::{read, retry};
use crate::history::Usage;
use crate::models::wire::{Attempt, Draft, Format, Quirks, Target};
use crate::models::{Api, Endpoint, ModelError, ModelErrorKind, Provider, Reply, Request};

/// How often one reply may ask to be continued.
const MAX_CONTINUATIONS: usize = 32;

pub(crate) struct HttpModel {
    connection: Connection,
    target: Target,
    url: Url,
    stream_url: Url,
    /// Whether a request has gone through only with [`Attempt::bridged`].
    needs_bridge: AtomicBool,
}

impl HttpModel {
    pub fn new(endpoint: &Endpoint, name: String) -> Result<Self, ModelError> {
        let connection = Connection::new(endpoint)?;
        let (api, base) = (connection.api, &connection.base);
        let at = |operation: &[&str]| operation_url(base, api, &name, operation);
        let gemini = |method: &str| {
            at(&["models", &format!("{}:{method}", name.strip_prefix("models/").unwrap_or(&name))])
        };
        let (format, url) = match api {
            Api::OpenAi => (Format::Responses, at(&["responses"])),
            Api::Anthropic => (Format::Anthropic, at(&["messages"])),
            Api::Gemini => (Format::Gemini, gemini("generateContent")),
            Api::OpenAiChat | Api::Ollama | Api::OpenRouter => {
                let quirks = Quirks::detect(api, base.host_str().unwrap_or_default(), &name);
                (Format::Chat(quirks), at(&["chat", "completions"]))
            }
        };
        let mut stream_url = url.clone();
        if api == Api::Gemini {
            stream_url = gemini("streamGenerateContent");
            stream_url.query_pairs_mut().append_pair("alt", "sse");
        }
        let origin = connection.qualified(&name);
        let target = Target::new(format, name, origin);
        Ok(Self { connection, target, url, stream_url, needs_bridge: AtomicBool::new(false) })
    }

    /// Fills the draft from one response, or from several if the API asks to go on.
    async fn exchange(
        &self,
        attempt: &Attempt<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<(), ModelError> {
        let settings = attempt.request.settings;
        let idle = attempt.streams().then_some(settings.idle_timeout);
        let url = if attempt.streams() { &self.stream_url } else { &self.url };
        let mut decoder = None;
        for _ in 0..=MAX_CONTINUATIONS {
            let body = attempt.encode(draft)?;
            let sending = self.connection.post(url, body, attempt.version_header(), settings)?;
            let mut response = read::unless_silent(idle, sending).await?.map_err(unreachable)?;
            let outcome = if response.status().is_success() {
                let decoder = decoder.get_or_insert_with(|| self.target.decoder());
                let read = read::reply(&mut response, &mut **decoder, draft, idle).await;
                read.and_then(|()| decoder.finish(draft))
            } else {
                Err(Box::pin(refusal(&mut response)).await)
            };
            outcome.map_err(|error| add_request_id(error, &response))?;
            if draft.continuation.is_none() {
                return Ok(());
            }
        }
        let why = format!("the reply was unfinished after {MAX_CONTINUATIONS} continuations");
        Err(ModelError::new(ModelErrorKind::TooLarge, why))
    }
}

/// Signs that the server objects to something that a request can do without: reasoning that it
/// cannot verify, as under another account's key, a strict schema, or counting a stream's usage.
const EXTRAS: [&str; 10] = [
    "signature",
    "encrypted",
    "`thinking`",
    "'reasoning'",
    "reasoning_content",
    "reasoning_details",
    "strict",
    "schema",
    "grammar",
    "stream_options",
];

/// Another form of the request, which may meet the server's objection.
fn concession<'a>(attempt: Attempt<'a>, error: &ModelError) -> Option<Attempt<'a>> {
    let message = error.message().to_lowercase();
    let invalid = error.kind() == ModelErrorKind::BadRequest;
    let about_extras = invalid && EXTRAS.iter().any(|word| message.contains(word));
    // A chat template words its complaint freely, and llama.cpp passes it on as a 500.
    let about_roles = invalid || error.status() == Some(500) && message.contains("role");
    let plain = about_extras.then_some(Attempt { plain: true, ..attempt });
    let bridged = about_roles.then_some(Attempt { bridged: true, ..attempt });
    plain.into_iter().chain(bridged).find(|other| other.differs_from(&attempt))
}

impl Provider for HttpModel {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let settings = request.settings;
        let bridged = self.needs_bridge.load(Relaxed);
        let mut attempt = Attempt { target: &self.target, request, plain: false, bridged };
        let (mut spent, mut retries) = (Usage::default(), 0);
        loop {
            let mut draft = Draft::new(&attempt);
            let outcome =
                tokio::time::timeout(settings.timeout, self.exchange(&attempt, &mut draft));
            let error = match outcome.await {
                Ok(Ok(())) => {
                    if attempt.bridged != bridged {
                        self.needs_bridge.store(true, Relaxed);
                    }
                    return Ok(draft.into_reply(spent));
                }
                Ok(Err(error)) => error,
                Err(_) => retry::timed_out("the reply took over", settings.timeout, "timeout"),
            };
            spent += draft.reply.usage;
            if let Some(other) = concession(attempt, &error) {
                tracing::warn!(other.plain, other.bridged, "asking again in another form");
                attempt = other;
                draft.take_back();
            } else if let Some(delay) = retry::delay(&error, retries, settings.retries) {
                retries += 1;
                draft.take_back();
                tokio::time::sleep(delay).await;
            } else {
                let error = error.with_usage(spent);
                return Err(self.connection.explain(error, &self.target.model, settings));
            }
        }
    }

    fn provider_name(&self) -> &str {
        self.connection.api.name()
    }

    fn model_name(&self) -> &str {
        &self.target.model
    }
}

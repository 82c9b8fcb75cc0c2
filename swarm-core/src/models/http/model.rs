//! The provider behind every built-in API.

use std::pin::pin;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use reqwest::Url;

use super::address::operation_url;
use super::connection::{Connection, add_request_id, refusal, unreachable};
use super::read;
use super::watchdog::Watchdog;
use crate::history::Usage;
use crate::models::settings::RETRIES;
use crate::models::wire::{Attempt, Concessions, Draft, Format, Quirks, Target};
use crate::models::{Api, Endpoint, ModelError, ModelErrorKind, Provider, Reply, Request, retry};

/// How often one reply may ask to be continued.
const MAX_CONTINUATIONS: usize = 32;

pub(crate) struct HttpModel {
    connection: Connection,
    target: Target,
    url: Url,
    stream_url: Url,
    /// The [`Concessions`] that the server has asked for by name, and then accepted.
    learned: AtomicU8,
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
        Ok(Self { connection, target, url, stream_url, learned: AtomicU8::new(0) })
    }

    /// Fills the draft from one response, or from several if the API asks to go on.
    async fn exchange(
        &self,
        attempt: &Attempt<'_>,
        draft: &mut Draft<'_>,
        watchdog: &Watchdog,
    ) -> Result<(), ModelError> {
        let settings = attempt.request.settings;
        let url = if attempt.streams() { &self.stream_url } else { &self.url };
        let mut decoder = None;
        for _ in 0..=MAX_CONTINUATIONS {
            let body = attempt.encode(draft)?;
            let sending = self.connection.post(url, body, attempt.version_header(), settings)?;
            let mut response = sending.await.map_err(unreachable)?;
            watchdog.note_bytes();
            let outcome = if response.status().is_success() {
                let decoder = decoder.get_or_insert_with(|| self.target.decoder());
                let read = read::reply(&mut response, &mut **decoder, draft, watchdog).await;
                read.and_then(|()| decoder.finish(draft))
            } else {
                watchdog.allow_silence();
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

impl Provider for HttpModel {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let settings = request.settings;
        let concessions = Concessions(self.learned.load(Relaxed));
        let mut attempt = Attempt { target: &self.target, request, concessions };
        let (mut spent, mut retries, mut to_learn) = (Usage::default(), 0, Concessions::default());
        loop {
            let mut draft = Draft::new(&attempt);
            let watchdog = Watchdog::start(settings, attempt.streams());
            let outcome =
                watchdog.watch(pin!(self.exchange(&attempt, &mut draft, &watchdog))).await;
            let error = match outcome {
                Ok(Ok(())) => {
                    if to_learn.0 != 0 {
                        self.learned.fetch_or(to_learn.0, Relaxed);
                    }
                    return Ok(draft.into_reply(spent));
                }
                Ok(Err(error)) => error,
                Err(expired) => expired.into_error(draft.kept > 0),
            };
            spent += draft.reply.usage;
            if let Some((concession, lasting)) = attempt.concession_to(&error) {
                tracing::warn!(?concession, "asking again in another form");
                attempt.concessions = attempt.concessions.with(concession);
                if lasting {
                    to_learn = to_learn.with(concession);
                }
                draft.take_back();
            } else if let Some(delay) =
                retry::delay(&error, retries, settings.retries.unwrap_or(RETRIES))
            {
                retries += 1;
                draft.take_back();
                tokio::time::sleep(delay).await;
            } else {
                let error = error.with_usage(spent);
                let model = &self.target.model;
                return Err(self.connection.explain(error, model, settings, &request.messages));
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

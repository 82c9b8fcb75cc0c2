//! The provider behind every built-in API.

use std::time::Duration;

use reqwest::Url;

use super::address::{operation_url, vendor_at};
use super::connection::{Connection, no_response};
use super::{RETRIES, STREAM_TIMEOUT, TIMEOUT, read, status};
use crate::history::Usage;
use crate::models::provider::usual_vendor;
use crate::models::wire::{Attempt, Draft, Format, Quirks, Target};
use crate::models::{Api, Delta, Endpoint, ModelError, ModelErrorKind, Provider, Reply, Request};

/// How often one reply may ask to be continued.
const MAX_CONTINUATIONS: usize = 32;

pub(crate) struct HttpModel {
    connection: Connection,
    target: Target,
    url: Url,
    stream_url: Url,
    vendor: &'static str,
}

impl HttpModel {
    pub fn new(endpoint: &Endpoint, name: String) -> Result<Self, ModelError> {
        let connection = Connection::new(endpoint)?;
        let (api, base) = (connection.api, &connection.base);
        let at = |operation: &[&str]| operation_url(base, api, &name, operation);
        let gemini = |method: &str| {
            at(&["models", &format!("{}:{method}", name.strip_prefix("models/").unwrap_or(&name))])
        };
        let origin = connection.origin_of(&name);
        let (format, url) = match api {
            Api::OpenAi => (Format::Responses, at(&["responses"])),
            Api::Anthropic => (Format::Anthropic, at(&["messages"])),
            Api::Gemini => (Format::Gemini, gemini("generateContent")),
            Api::Ollama => (Format::Ollama, at(&["chat"])),
            Api::OpenAiChat | Api::OpenRouter => {
                let quirks = Quirks::detect(api, base.host_str().unwrap_or_default(), &name);
                (Format::Chat(quirks), at(&["chat", "completions"]))
            }
        };
        let mut stream_url = url.clone();
        if api == Api::Gemini {
            stream_url = gemini("streamGenerateContent");
            stream_url.query_pairs_mut().append_pair("alt", "sse");
        }
        let vendor = vendor_at(base).unwrap_or(usual_vendor(api.name()));
        let target = Target::new(format, name, origin);
        Ok(Self { connection, target, url, stream_url, vendor })
    }

    /// Fills the draft from one response, or from several if the API asks to go on.
    async fn exchange(
        &self,
        attempt: &Attempt<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<(), ModelError> {
        let settings = attempt.request.settings;
        let url = if attempt.streams() { &self.stream_url } else { &self.url };
        let idle = attempt.streams().then_some(settings.idle_timeout);
        let mut decoder = None;
        for _ in 0..=MAX_CONTINUATIONS {
            let body = attempt.encode(draft)?;
            let sending = self.connection.post(url, body, attempt.version_header(), settings)?;
            let mut response = read::unless_silent(idle, sending).await?.map_err(no_response)?;
            let outcome = if response.status().is_success() {
                let decoder = decoder.get_or_insert_with(|| self.target.decoder());
                let read = read::reply(&mut response, &mut **decoder, draft, idle).await;
                let finished = read.and_then(|()| decoder.finish(draft));
                draft.check_unrefused().and(finished)
            } else {
                // Boxed, so that a request that succeeds does not carry room for this future.
                Err(draft.explain(Box::pin(status::error(&mut response)).await))
            };
            outcome.map_err(|error| status::add_request_id(error, &response))?;
            if draft.continuation.is_none() {
                return Ok(());
            }
        }
        let why = format!("the reply was unfinished after {MAX_CONTINUATIONS} continuations");
        Err(ModelError::new(ModelErrorKind::TooLarge, why))
    }
}

impl Provider for HttpModel {
    /// A request that the server rejects for its form is sent again in another form. Any other
    /// failure is left to the retry layer.
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let mut attempt = Attempt::new(&self.target, request);
        let mut spent = Usage::default();
        loop {
            let mut draft = Draft::new(&attempt);
            let outcome = self.exchange(&attempt, &mut draft).await;
            spent += draft.reply.usage;
            let Err(error) = outcome else {
                attempt.remember(&draft);
                return Ok(Reply { usage: spent, ..draft.reply });
            };
            if !attempt.adapt_to(&error, &draft) {
                let (error, model) = (error.with_usage(spent), &self.target.model);
                return Err(self.connection.explain(
                    error,
                    model,
                    request.settings,
                    &request.messages,
                ));
            }
            request.emit(Delta::Restart);
        }
    }

    fn vendor(&self) -> &str {
        self.vendor
    }

    fn default_retries(&self) -> usize {
        RETRIES
    }

    fn default_timeout(&self, request: &Request<'_>) -> Option<Duration> {
        Some(if self.target.streams(request) { STREAM_TIMEOUT } else { TIMEOUT })
    }

    fn provider_name(&self) -> &str {
        self.connection.api.name()
    }

    fn model_name(&self) -> &str {
        &self.target.model
    }
}

//! A server: how to send it a request, and how to word its failures.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, Method, Request, Response, Url, redirect};

use super::address::{is_azure, is_local, parse_base_url};
use super::secrets::Secrets;
use crate::history::Message;
use crate::models::{Api, Endpoint, ModelError, ModelErrorKind, Settings, wire};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Connection {
    pub api: Api,
    /// Without a user name or password, which are in `headers`.
    pub base: Url,
    client: Client,
    headers: HeaderMap,
    secrets: Secrets,
}

/// A client that follows redirects within one origin only. reqwest would carry headers such as
/// `x-goog-api-key`, and the conversation itself, on to any host.
pub(crate) fn build_client(builder: ClientBuilder) -> Result<Client, ModelError> {
    let policy = redirect::Policy::custom(|attempt| {
        let keeps_body = matches!(attempt.status().as_u16(), 307 | 308);
        let at_home = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        let follow = keeps_body && at_home && attempt.previous().len() <= 5;
        if follow { attempt.follow() } else { attempt.stop() }
    });
    let client = builder.redirect(policy).referer(false).build();
    client.map_err(|error| transport_error(ModelErrorKind::Config, "no HTTP client", error))
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), ModelError> {
    let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
    let (name, mut value) = pair.ok_or_else(|| {
        // A whole header line may have been given as the name.
        let name = name.split([':', ' ']).next().unwrap_or_default().escape_debug();
        ModelError::config(format!("the header `{name}` has a character that HTTP does not allow"))
    })?;
    value.set_sensitive(true);
    Ok((name, value))
}

/// Quotes the root cause, since reqwest's own message says little. The URL, which may hold a key,
/// is taken out of the source.
pub(super) fn transport_error(
    kind: ModelErrorKind,
    what: &str,
    error: reqwest::Error,
) -> ModelError {
    let error = error.without_url();
    let root = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
    let message = format!("{what}: {}", root.unwrap_or(&error));
    ModelError::new(kind, message).with_source(error)
}

/// The variables to check when a key is wrong.
fn key_variables(api: Api, base: &Url) -> String {
    match api {
        Api::OpenAi | Api::OpenAiChat if is_azure(base) => "AZURE_OPENAI_API_KEY".to_owned(),
        _ => api.key_variables().join(" or "),
    }
}

impl Connection {
    pub fn new(endpoint: &Endpoint) -> Result<Self, ModelError> {
        let (api, url) = (endpoint.api, parse_base_url(endpoint)?);
        let keys = key_variables(api, &url);
        let mut secrets = Secrets::default();
        secrets.add_url(&url);

        // `Model` makes the retries. Without the count of zero, reqwest would still keep a copy
        // of each request.
        let no_retries = reqwest::retry::never().max_retries_per_request(0);
        let mut builder = Client::builder().connect_timeout(CONNECT_TIMEOUT).retry(no_retries);
        if is_local(&url) {
            builder = builder.no_proxy();
            if url.scheme() == "http" {
                // Loading the system's certificates is slow, and fails where there are none.
                builder = builder.tls_certs_only([]);
            }
        }
        let client = build_client(builder)?;
        // This moves a user name and password from the URL into a header.
        let template = client.post(url).build().map_err(|error| {
            transport_error(ModelErrorKind::Config, "the base URL is unusable", error)
        })?;
        let (base, mut headers) = (template.url().clone(), template.headers().clone());
        secrets.add(headers.get(AUTHORIZATION).and_then(|v| v.to_str().ok()).unwrap_or_default());

        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for (name, value) in &endpoint.headers {
            headers.extend([header(name, value)?]);
        }
        if let Some(key) = &endpoint.key {
            if !key.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
                return Err(ModelError::config(format!(
                    "the key has a line break or another stray character; check {keys}"
                )));
            }
            let key = key.strip_prefix("Bearer ").unwrap_or(key);
            let (name, value) = match api {
                Api::Gemini => header("x-goog-api-key", key),
                Api::OpenAi | Api::OpenAiChat if is_azure(&base) => header("api-key", key),
                _ => header("authorization", &format!("Bearer {key}")),
            }?;
            headers.insert(name, value);
            secrets.add(key);
        } else if endpoint.base_url.is_none() && api != Api::Ollama {
            let url = api.url_variables()[0];
            return Err(ModelError::config(format!(
                "`{api}` needs a key; set {keys}, or set {url} to a server that needs none"
            )));
        }
        Ok(Self { api, base, client, headers, secrets })
    }

    /// Names a model at this server. The address is hashed, since a URL can hold a key.
    pub fn origin_of(&self, model: &str) -> String {
        let place = self.base.origin().ascii_serialization() + self.base.path();
        format!(
            "{}:{model}@{:08x}",
            self.api,
            wire::Fingerprint::of(place.as_bytes()).value() >> 32
        )
    }

    /// Starts a request. The response may be of any status.
    pub fn post(
        &self,
        url: &Url,
        body: Vec<u8>,
        version: Option<(&'static str, &'static str)>,
        settings: &Settings,
    ) -> Result<impl Future<Output = reqwest::Result<Response>> + Unpin + use<>, ModelError> {
        let mut request = Request::new(Method::POST, url.clone());
        *request.body_mut() = Some(body.into());
        let headers = request.headers_mut();
        *headers = self.headers.clone();
        if let Some((name, version)) = version {
            headers.insert(name, HeaderValue::from_static(version));
        }
        for (name, value) in &settings.headers {
            let (name, value) = header(name, value)?;
            headers.insert(name, value);
        }
        Ok(settings.http_client.as_ref().unwrap_or(&self.client).execute(request))
    }

    /// Adds who failed and what to check, and takes out every secret.
    pub fn explain(
        &self,
        mut error: ModelError,
        model: &str,
        settings: &Settings,
        messages: &[Arc<Message>],
    ) -> ModelError {
        let mut secrets = self.secrets.clone();
        settings.headers.iter().for_each(|(_, value)| secrets.add(value.trim()));
        settings.body_fields.iter().for_each(|(_, value)| secrets.add_strings(value));
        let links =
            messages.iter().flat_map(|it| it.attachments()).filter(|it| it.base64().is_none());
        links.filter_map(|link| link.url.parse().ok()).for_each(|url| secrets.add_url(&url));
        let (api, server) = (self.api, self.base.origin().ascii_serialization());
        let url = api.url_variables().join(" or ");
        let help = match (error.kind(), error.status()) {
            (ModelErrorKind::Auth, _) => format!("; check {}", key_variables(api, &self.base)),
            (ModelErrorKind::Connection, _) => {
                format!("; is a server running at {server}? If it is elsewhere, set {url}")
            }
            (_, Some(404 | 405)) => {
                format!("; check the model's name, and that {url} is like {}", api.default_url())
            }
            (_, Some(300..400)) => format!("; if you trust that address, set {url} to it"),
            _ => String::new(),
        };
        let status = error.status().map(|status| format!("status {status}: ")).unwrap_or_default();
        let said = secrets.scrub(error.message());
        let said = if help.is_empty() { &said } else { said.trim_end_matches('.') };
        error.0.message = format!("{api}:{model}: {status}{said}{help}");
        error.0.request_id = error.request_id().map(|id| secrets.scrub(id));
        error
    }
}

/// The error for a request that got no response.
pub(super) fn no_response(error: reqwest::Error) -> ModelError {
    let kind = match error.is_timeout() && !error.is_connect() {
        true => ModelErrorKind::Timeout,
        false => ModelErrorKind::Connection,
    };
    transport_error(kind, "no response", error)
}

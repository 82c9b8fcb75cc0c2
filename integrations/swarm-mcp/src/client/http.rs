//! Messages over streamable HTTP: `rmcp`'s client, except that we read the answers to calls.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::{BoxedSseResponse, ExponentialBackoff};
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse as Response,
};

use super::http_answer;

pub(crate) type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

pub(crate) fn transport(
    url: &Url,
    headers: &HeaderMap,
) -> reqwest::Result<StreamableHttpClientTransport<Client>> {
    let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone()));
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.collect())
        // All conversations share the connection, and slow calls must not hold up the rest.
        .max_concurrent_requests(1_024);
    // By default, the stream of a dead server is tried again forever.
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(3);
    config.retry_config = Arc::new(retries);

    // A call sent on an idle connection that the server has just closed would have no known outcome.
    let client = reqwest::Client::builder().pool_max_idle_per_host(0).redirect(redirects());
    Ok(StreamableHttpClientTransport::with_client(Client(client.build()?), config))
}

/// Other redirects would drop the request's body, or give its headers to another host.
fn redirects() -> Policy {
    Policy::custom(|attempt| {
        let keeps_body = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT];
        let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        if stays && keeps_body.contains(&attempt.status()) {
            Policy::default().redirect(attempt)
        } else {
            attempt.stop()
        }
    })
}

#[derive(Clone)]
pub(crate) struct Client(reqwest::Client);

impl StreamableHttpClient for Client {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Response, HttpError> {
        let call = match &message {
            JsonRpcMessage::Request(it)
                if matches!(it.request, ClientRequest::CallToolRequest(_)) =>
            {
                it.id.clone()
            }
            _ => return self.0.post_message(uri, message, session, token, headers).await,
        };
        // `token` is always `None`, since the application's own headers carry any token.
        let mut request = (self.0.post(&*uri).headers(headers.into_iter().collect()))
            .header(ACCEPT, "text/event-stream, application/json");
        if let Some(session) = &session {
            request = request.header(HEADER_SESSION_ID, &**session);
        }
        let response = request.json(&message).send().await?;
        if session.is_some() && response.status() == StatusCode::NOT_FOUND {
            return Err(HttpError::SessionExpired);
        }
        http_answer::read(response, call).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        let events = self.0.get_stream(uri, session, last_event, token, headers).await?;
        Ok(events.map_ok(http_answer::readable).boxed())
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.0.delete_session(uri, session, token, headers).await
    }
}

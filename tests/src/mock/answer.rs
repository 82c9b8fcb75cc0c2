//! What the server can be told to send.

use std::io;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use serde_json::Value;
use swarm_core::models::Reply;

/// One response.
#[derive(Clone, Debug)]
pub enum Answer {
    /// A reply in the format that was asked for, streamed or not. Blank call ids are filled in.
    Reply(Reply),
    /// Exact bytes.
    Raw(Raw),
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        Self::Reply(reply)
    }
}

impl From<Raw> for Answer {
    fn from(raw: Raw) -> Self {
        Self::Raw(raw)
    }
}

/// A response given byte for byte.
#[derive(Clone, Debug)]
pub struct Raw {
    status: u16,
    headers: Vec<(String, String)>,
    /// The body, in the pieces in which it is written.
    pub chunks: Vec<Vec<u8>>,
    ending: Ending,
    delay: Duration,
}

/// What follows the body of a [`Raw`] response.
#[derive(Clone, Debug)]
pub enum Ending {
    /// A proper end.
    Close,
    /// The connection is dropped.
    Abort,
    /// Silence.
    Hang,
    /// This text, for ever.
    Repeat(String),
}

impl Raw {
    /// A response of any kind.
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let headers = vec![("content-type".to_owned(), content_type.to_owned())];
        Self {
            status,
            headers,
            chunks: vec![body.into()],
            ending: Ending::Close,
            delay: Duration::ZERO,
        }
    }

    /// A JSON response.
    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    /// A stream with one event for each item, which is its data.
    pub fn events(data: impl IntoIterator<Item = impl std::fmt::Display>) -> Self {
        Self::stream(data.into_iter().map(|data| format!("data: {data}\n\n")))
    }

    /// A stream written in these pieces.
    pub fn stream(chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let chunks = chunks.into_iter().map(Into::into).collect();
        Self { chunks, ..Self::new(200, "text/event-stream", "") }
    }

    /// What the server would send for this reply, to be damaged.
    pub fn reply(request: &super::Received, reply: &Reply) -> Self {
        super::render::reply(request, reply, 0)
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sets what follows the body.
    #[must_use]
    pub fn then(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    /// Waits before sending anything.
    #[must_use]
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub(super) async fn into_response(self) -> Response {
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        let ending = match self.ending {
            Ending::Close => stream::empty().boxed(),
            Ending::Abort => stream::iter([Err(io::Error::other("aborted"))]).boxed(),
            Ending::Hang => stream::pending().boxed(),
            Ending::Repeat(text) => stream::repeat(Bytes::from(text)).map(Ok).boxed(),
        };
        let chunks = stream::iter(self.chunks).map(|chunk| Ok(Bytes::from(chunk))).chain(ending);
        // Yielding makes the server flush each piece on its own.
        let chunks = chunks.then(async |chunk| {
            tokio::task::yield_now().await;
            chunk
        });
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(Body::from_stream(chunks)).unwrap()
    }
}

//! Embeddings from an OpenAI-compatible server.

use reqwest::Url;
use serde::Deserialize;
use serde_json::json;

use super::address::operation_url;
use super::connection::{Connection, no_response};
use super::{RETRIES, TIMEOUT, read, status};
use crate::models::layers::retry;
use crate::models::settings::DEFAULT;
use crate::models::view::is_blank;
use crate::models::wire::parse;
use crate::models::{Api, Embedder, Endpoint, ModelError, ModelErrorKind};

/// Within every common server's limit, and small enough for the response to be within ours.
const TEXTS_PER_REQUEST: usize = 32;

pub(crate) struct HttpEmbedder {
    connection: Connection,
    url: Url,
    model: String,
    space: String,
}

#[derive(Deserialize)]
struct Embeddings {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl HttpEmbedder {
    pub fn new(endpoint: &Endpoint, model: String) -> Result<Self, ModelError> {
        let api = endpoint.api;
        if matches!(api, Api::Anthropic | Api::Gemini) {
            let why =
                format!("`{api}` has no OpenAI-compatible `/embeddings`; use another provider");
            return Err(ModelError::config(why));
        }
        let connection = Connection::new(endpoint)?;
        let url = operation_url(&connection.base, api, &model, &["embeddings"]);
        // The address is left out, so that stored vectors outlive a move of the server.
        let space = format!("{}:{model}", if api == Api::OpenAiChat { Api::OpenAi } else { api });
        Ok(Self { connection, url, model, space })
    }

    async fn exchange(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        // OpenAI refuses an empty string.
        let input: Vec<_> =
            texts.iter().map(|&text| if is_blank(text) { " " } else { text }).collect();
        let body = json!({ "model": self.model, "input": input }).to_string().into_bytes();
        let sending = self.connection.post(&self.url, body, None, &DEFAULT)?;
        let mut response = sending.await.map_err(no_response)?;
        if !response.status().is_success() {
            return Err(status::add_request_id(status::error(&mut response).await, &response));
        }
        let body = read::whole_body(&mut response).await?;
        let Embeddings { mut data } = parse(&body)?;
        data.sort_by_key(|item| item.index);
        if data.len() != texts.len() {
            let why = format!("the server gave {} vectors for {} texts", data.len(), texts.len());
            return Err(ModelError::new(ModelErrorKind::Malformed, why));
        }
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }

    async fn batch(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let too_slow = |_| Err(ModelError::new(ModelErrorKind::Timeout, "the request timed out"));
        let attempt = || async {
            tokio::time::timeout(TIMEOUT, self.exchange(texts)).await.unwrap_or_else(too_slow)
        };
        match retry::repeat(RETRIES, attempt, |_| ()).await {
            Ok((vectors, _)) => Ok(vectors),
            Err(error) => Err(self.connection.explain(error, &self.model, &DEFAULT, &[])),
        }
    }
}

impl Embedder for HttpEmbedder {
    fn name(&self) -> &str {
        &self.space
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(TEXTS_PER_REQUEST) {
            vectors.extend(self.batch(batch).await?);
        }
        Ok(vectors)
    }
}

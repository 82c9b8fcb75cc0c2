//! A model that writes down what another is asked and answers.

use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::Value;
use swarm_core::models::{ModelError, ModelErrorKind, Reply, Request};
use swarm_core::{Model, Provider};

use super::file::{Answer, Exchange, File, VERSION};
use super::request::RecordedRequest;
use super::secrets::{Secrets, map_strings};
use crate::support::{lock, save_json};

/// Wraps a model, and records its run in a JSON file for [`Replay`](super::Replay).
///
/// The file holds the conversation and the tools on offer, but no key, header, address or setting.
/// Where the conversation itself holds the value of an environment variable with `KEY`, `TOKEN`,
/// `SECRET` or `PASSWORD` in its name and at least 12 bytes, the file has a placeholder.
#[must_use = "give `.model()` to a swarm"]
pub struct Recorder {
    model: Model,
    path: PathBuf,
    secrets: Secrets,
    tape: Mutex<Tape>,
}

#[derive(Default)]
struct Tape {
    requests: Vec<RecordedRequest>,
    exchanges: Vec<Value>,
}

impl Recorder {
    /// Records `model` at `path`. The file is replaced, whole, after each reply.
    pub fn new(model: Model, path: impl Into<PathBuf>) -> Self {
        Self {
            model,
            path: path.into(),
            secrets: Secrets::from_environment(),
            tape: Mutex::default(),
        }
    }

    /// Writes `[secret NAME]` wherever `value` would be.
    pub fn secret(mut self, name: &str, value: &str) -> Self {
        self.secrets.add(name, value);
        self
    }

    /// The model to give a swarm.
    pub fn model(self) -> Model {
        Model::new(self)
    }

    fn write(
        &self,
        mut asked: RecordedRequest,
        outcome: &Result<Reply, ModelError>,
    ) -> io::Result<()> {
        let mut tape = lock(&self.tape);
        let exchange = Exchange::new(&tape.requests, &mut asked, Answer::new(outcome));
        let hide = |text: &str| self.secrets.hide(text);
        tape.exchanges.push(map_strings(serde_json::to_value(exchange)?, &hide));
        tape.requests.push(asked);

        let model = hide(&format!("{}:{}", self.model.provider_name(), self.model.name()));
        let file = File { version: VERSION, model, exchanges: tape.exchanges.iter().collect() };
        save_json(&self.path, &file)
    }
}

impl Provider for Recorder {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let outcome = self.model.reply(request).await;
        if let Err(error) = self.write(request.into(), &outcome) {
            let message = format!("cannot write the recording {}: {error}", self.path.display());
            let usage = outcome.map_or_else(|error| error.usage(), |reply| reply.usage);
            return Err(ModelError::new(ModelErrorKind::Config, message).with_usage(usage));
        }
        outcome
    }

    fn provider_name(&self) -> &str {
        self.model.provider_name()
    }

    fn model_name(&self) -> &str {
        self.model.name()
    }

    fn vendor(&self) -> &str {
        self.model.vendor()
    }
}

crate::impl_debug!(Recorder { path });

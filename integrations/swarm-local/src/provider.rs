//! Runs requests one at a time, off the async threads.

use std::sync::Arc;

use swarm_core::models::{Delta, ModelError, ModelErrorKind, Provider, Reply, Request};
use tokio::sync::{Mutex, mpsc};

use crate::chat::{self, Template};
use crate::error::{LoadError, failure};
use crate::files::Files;
use crate::runtime::{Runtime, Session};

const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 1024;

pub(crate) struct LocalModel {
    name: String,
    template: Template,
    /// One request already fills every core, so the others queue here.
    runtime: Arc<Mutex<Runtime>>,
}

impl LocalModel {
    pub async fn load(files: Files) -> Result<Self, LoadError> {
        let name = files.identity()?;
        let runtime = Runtime::load(files).await?;
        let template = if runtime.is_smollm3 { Template::SmolLm3 } else { Template::ChatMl };
        Ok(Self { name, template, runtime: Arc::new(Mutex::new(runtime)) })
    }
}

impl Provider for LocalModel {
    fn provider_name(&self) -> &str {
        "local"
    }

    fn model_name(&self) -> &str {
        &self.name
    }

    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        if request.newest_files().next().is_some() {
            let message =
                "the local model cannot see images or PDFs; send text, or use another model";
            return Err(ModelError::new(ModelErrorKind::Unsupported, message));
        }
        let prompt = chat::prompt(request, self.template);
        let (tools, choices) = (request.tools.to_vec(), request.choices.to_vec());
        let cap = request.settings.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS);
        let mut runtime = self.runtime.clone().lock_owned().await;
        // Dropping this future drops the receiver, which is how the work learns to stop.
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let work = tokio::task::spawn_blocking(move || {
            let mut session = Session::new(&mut runtime, &sender, &prompt, cap.into())?;
            let outcome = chat::reply(&mut session, &tools, &choices);
            let mut reply = outcome.map_err(|error| error.with_usage(session.usage()))?;
            reply.usage = session.usage();
            Ok(reply)
        });
        while let Some(text) = receiver.recv().await {
            request.emit(Delta::Text(&text));
        }
        work.await.map_err(failure)?
    }
}

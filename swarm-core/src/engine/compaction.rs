//! Replacing the start of the history, in requests alone, by a model's summary of it.

use std::sync::{Arc, LazyLock};

use super::agent::Requests;
use super::{Blocked, Engine, Error, Place, Prompt, Speaker, StepPath, Summary};
use crate::history::{Message, Role, USER};
use crate::models::{ModelError, ModelErrorKind};

/// The name that compaction has in requests and usage.
const SUMMARISER: &str = "(summary)";

static PATH: LazyLock<StepPath> = LazyLock::new(|| StepPath::root(SUMMARISER));

const INSTRUCTIONS: &str = "Summarise this conversation for the agents who will carry it on. Keep \
    every name, id, amount, decision and open question. Leave out pleasantries.";

/// A compaction in progress. It is no part of a turn, so it is not saved and closes no work.
#[derive(Clone, Copy)]
pub(super) struct Compaction {
    /// How many messages the new summary will stand for.
    covers: usize,
    requests: Requests,
}

impl Engine<'_> {
    pub(super) fn begin_compaction(&mut self, keep: usize) {
        let covers = self.state.history.messages().len().saturating_sub(keep);
        self.compaction = Some(Compaction { covers, requests: Requests::default() });
    }

    pub(super) fn advance_compaction(&mut self) -> Result<(), Blocked> {
        let Some(Compaction { covers, mut requests }) = self.compaction else { return Ok(()) };
        let place = Place::outside_flows(&PATH);
        if let Some((id, completion)) = self.receive_completion(place, &mut requests)? {
            let text = completion.reply?.text;
            if text.trim().is_empty() {
                let error =
                    ModelError::new(ModelErrorKind::Empty, "the model gave an empty summary");
                return Err(Error::from(error).into());
            }
            let text = format!("[summary of the conversation so far]\n{}", text.trim());
            let message =
                Message { id, time: self.now, ..Message::new(Role::User, SUMMARISER, text) };
            self.state.head.summary = Some(Summary { covers, message: Arc::new(message) });
        }
        let earlier = self.state.head.summary.as_ref();
        let covered = earlier.map_or(0, |summary| summary.covers);
        if covers <= covered {
            return Ok(());
        }
        let question = Arc::new(Message::new(Role::User, USER, "Write the summary now."));
        let messages = (earlier.map(|summary| &summary.message).into_iter())
            .chain(&self.state.history.messages()[covered..covers])
            .chain([&question]);
        let prompt = Prompt {
            speaker: Speaker::Summariser,
            instructions: INSTRUCTIONS.into(),
            sees_history: false,
            summary: None,
            messages: messages.cloned().collect(),
        };
        self.request(place, &mut requests, prompt)?;
        self.compaction = Some(Compaction { covers, requests });
        Err(Blocked::OnEffect)
    }
}

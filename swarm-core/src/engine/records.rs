//! The state as a store keeps it: a small head that is rewritten, and records that never are.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::saved::{check_version, unusable};
use super::state::Progress;
use super::{Data, Error, State, StepRecord};
use crate::history::{History, Message, Transfer};
use crate::tools::SharedContext;

/// The lengths of a conversation's append-only logs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub(super) messages: usize,
    pub(super) transfers: usize,
    pub(super) steps: usize,
}

#[derive(Serialize, Deserialize)]
struct Head<'a> {
    version: u64,
    context: Cow<'a, SharedContext>,
    progress: Cow<'a, Progress>,
    /// Shows whether a record has gone missing.
    records: Cursor,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Message(Arc<Message>),
    Transfer(Transfer),
    Step(Arc<StepRecord>),
}

impl Data {
    pub(crate) fn cursor(&self) -> Cursor {
        Cursor {
            messages: self.history.messages().len(),
            transfers: self.history.transfers().len(),
            steps: self.steps.len(),
        }
    }

    pub(crate) fn encode_head(&self) -> serde_json::Result<String> {
        serde_json::to_string(&Head {
            version: self.version,
            context: Cow::Borrowed(&self.context),
            progress: Cow::Borrowed(&self.progress),
            records: self.cursor(),
        })
    }

    pub(crate) fn encode_records(&self, since: Cursor) -> serde_json::Result<Vec<String>> {
        let messages =
            self.history.messages()[since.messages..].iter().cloned().map(Record::Message);
        let transfers =
            self.history.transfers()[since.transfers..].iter().cloned().map(Record::Transfer);
        let steps = self.steps[since.steps..].iter().cloned().map(Record::Step);
        messages
            .chain(transfers)
            .chain(steps)
            .map(|record| serde_json::to_string(&record))
            .collect()
    }
}

impl State {
    pub(crate) fn decode(head: &str, records: &[String]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let damaged = |part: &str, error| unusable(format!("its {part} is damaged: {error}"));
        let versioned: Versioned =
            serde_json::from_str(head).map_err(|error| damaged("head", error))?;
        check_version(versioned.version)?;
        let head: Head<'_> = serde_json::from_str(head).map_err(|error| damaged("head", error))?;
        let mut data = Data {
            version: head.version,
            context: head.context.into_owned(),
            history: History::default(),
            steps: Vec::new(),
            progress: head.progress.into_owned(),
        };
        for (index, record) in records.iter().enumerate() {
            match serde_json::from_str(record) {
                Ok(Record::Message(message)) => data.history.push(message),
                Ok(Record::Transfer(transfer)) => data.history.push_transfer(transfer),
                Ok(Record::Step(step)) => data.steps.push(step),
                Err(error) => return Err(damaged(&format!("record {index}"), error)),
            }
        }
        if data.cursor() != head.records {
            return Err(unusable(format!(
                "its {} records are not those that its head counts",
                records.len()
            )));
        }
        Ok(data.into())
    }
}

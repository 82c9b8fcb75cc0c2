//! The two saved forms of a state: one serde value, or a store's head and records.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde::de::Error as _;
use serde::ser::Error as _;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::files::StoredFiles;
use super::table::{EncodedRows, RowsRecord};
use super::{Cursor, Head, Logs, Routing, State, format_1};
use crate::engine::{Error, StepRecord};
use crate::history::{History, Message, Rewind, Transfer};
use crate::tools::SharedContext;
use crate::tools::json::check_readable;

/// The version of the saved form that this build writes.
const FORMAT_VERSION: u64 = 2;

/// A whole state.
#[derive(Serialize, Deserialize)]
struct Whole<'a, Progress> {
    version: u64,
    context: Cow<'a, SharedContext>,
    history: Cow<'a, History>,
    steps: Cow<'a, [Arc<StepRecord>]>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    routings: Cow<'a, [Arc<Routing>]>,
    progress: Progress,
}

/// What a store replaces at each commit.
#[derive(Serialize, Deserialize)]
struct StoredHead<'a, Progress, Count> {
    version: u64,
    context: Cow<'a, SharedContext>,
    progress: Progress,
    /// Shows whether a record has gone missing.
    records: Count,
}

/// What a store appends, beside the records of `files.rs`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Message(Arc<Message>),
    Transfer(Transfer),
    Step(Arc<StepRecord>),
    /// Cuts the end off the logs. What stays of that end is appended again.
    Rewind(Rewind),
    Routing(Arc<Routing>),
    Rows(RowsRecord),
}

impl State {
    /// Fails if this state was saved in a newer format, in which case it reads as empty.
    pub fn check_version(&self) -> Result<(), Error> {
        check_version(self.newer.as_ref().and_then(|it| it["version"].as_u64()).unwrap_or(0))
    }

    /// Gives the head to store, and appends to `records` what has been added since `encoded`,
    /// which it moves on. The first of `records` has the position `first`.
    pub(crate) fn encode(
        &mut self,
        encoded: &mut Logs,
        records: &mut Vec<String>,
        first: u64,
    ) -> serde_json::Result<String> {
        let start = records.len();
        self.files.truncate(first + start as u64);
        let (history, mut since) = (&self.history, encoded.cursor);
        let mut rewinds = Vec::new();
        for rewind in &history.rewinds()[encoded.rewinds..] {
            rewinds.push(Record::Rewind(rewind.beyond(since.messages, since.transfers)));
            since.messages = since.messages.min(rewind.position);
            since.transfers = since.transfers.min(rewind.transfer_position);
            since.steps = since.steps.min(rewind.step_position);
        }
        let new = (rewinds.into_iter())
            .chain(self.routings[encoded.routings..].iter().cloned().map(Record::Routing))
            .chain(history.messages()[since.messages..].iter().cloned().map(Record::Message))
            .chain(history.transfers()[since.transfers..].iter().cloned().map(Record::Transfer))
            .chain(self.steps[since.steps..].iter().cloned().map(Record::Step));
        records.extend(new.map(|it| serde_json::to_string(&it)).collect::<Result<Vec<_>, _>>()?);
        *encoded = self.logs();

        self.head.finish_context_edit();
        self.head.for_each_table(|table| {
            if let Some(rows) = table.split(first + records.len() as u64)? {
                records.push(serde_json::to_string(&Record::Rows(rows))?);
            }
            Ok(())
        })?;
        check_readable(&self.head).map_err(<serde_json::Error as serde::ser::Error>::custom)?;
        for index in start..records.len() {
            records[index] =
                self.files.extract(std::mem::take(&mut records[index]), records, first);
        }
        // The head counts the records, so it is written again if its own files have added some.
        loop {
            let count = records.len();
            let head = serde_json::to_string(&StoredHead {
                version: FORMAT_VERSION,
                context: Cow::Borrowed(&self.head.context),
                progress: &self.head,
                records: first + count as u64,
            })?;
            let head = self.files.extract(head, records, first);
            if records.len() == count {
                return Ok(head);
            }
        }
    }

    pub(crate) fn decode(head: &str, records: &[String]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let damaged = |part: &str, error| Error::saved_state(format!("{part} is damaged: {error}"));
        let damaged_head = |error| damaged("its head", error);
        let Versioned { version } = serde_json::from_str(head).map_err(damaged_head)?;
        check_version(version)?;

        let (files, head, restored) = StoredFiles::restore(head, records);
        let (head, mut state) = (&*head, Self { files, ..Self::new(SharedContext::default()) });
        let mut tables = HashMap::<u64, EncodedRows>::new();
        for (index, record) in restored.enumerate() {
            let Some(record) = record else { continue };
            let damaged = |error| damaged(&format!("its record {index}"), error);
            match serde_json::from_str(&record).map_err(damaged)? {
                Record::Message(message) => state.history.push(message),
                Record::Transfer(transfer) => state.history.push_transfer(transfer),
                Record::Step(step) => state.steps.push(step),
                Record::Rewind(rewind) => {
                    // The rewind was made on upgraded logs, and changes their lengths.
                    if state.history.rewinds().is_empty()
                        && let Some(logs) = format_1_logs(head)
                    {
                        state.upgrade_logs(logs);
                    }
                    state.cut(rewind);
                }
                Record::Routing(routing) => state.routings.push(routing),
                Record::Rows(it) => tables.entry(it.table).or_default().extend(it.rows),
            }
        }
        let miscounted = || {
            let count = records.len();
            Error::saved_state(format!("its {count} records are not those that its head counts"))
        };
        if version == 1 {
            let head: StoredHead<'_, format_1::Progress, Cursor> =
                serde_json::from_str(head).map_err(damaged_head)?;
            if head.records != state.cursor() {
                return Err(miscounted());
            }
            state.upgrade(head.context.into_owned(), head.progress);
            state.head.format_1 = Some(head.records);
            return Ok(state);
        }
        let head: StoredHead<'_, Head, usize> = serde_json::from_str(head).map_err(damaged_head)?;
        if head.records != records.len() {
            return Err(miscounted());
        }
        state.head = Head { context: head.context.into_owned(), ..head.progress };
        state.head.for_each_table(|table| table.fill(&tables)).map_err(damaged_head)?;
        if let Some(logs) = state.head.format_1.filter(|_| state.history.rewinds().is_empty()) {
            state.upgrade_logs(logs);
        }
        Ok(state)
    }

    fn from_json(saved: Value) -> Result<Self, serde_path_to_error::Error<serde_json::Error>> {
        if saved["version"] == 1 {
            let whole: Whole<'_, format_1::Progress> = serde_path_to_error::deserialize(saved)?;
            let (history, steps) = (whole.history.into_owned(), whole.steps.into_owned());
            let mut state = Self::from_parts(Head::default(), history, steps);
            state.upgrade(whole.context.into_owned(), whole.progress);
            return Ok(state);
        }
        let whole: Whole<'_, Head> = serde_path_to_error::deserialize(saved)?;
        let head = Head { context: whole.context.into_owned(), ..whole.progress };
        let state = Self::from_parts(head, whole.history.into_owned(), whole.steps.into_owned());
        Ok(Self { routings: whole.routings.into_owned(), ..state })
    }
}

/// How much of each log a stored head says is in format 1.
fn format_1_logs(head: &str) -> Option<Cursor> {
    serde_json::from_str::<StoredHead<'_, Head, usize>>(head).ok()?.progress.format_1
}

fn check_version(version: u64) -> Result<(), Error> {
    if version > FORMAT_VERSION {
        return Err(Error::saved_state(format!(
            "it is in format {version}, and this build reads up to {FORMAT_VERSION}; \
             upgrade swarm-core"
        )));
    }
    Ok(())
}

impl Serialize for State {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(saved) = &self.newer {
            return saved.serialize(serializer);
        }
        let mut progress = Head { format_1: None, ..self.head.clone() };
        progress.finish_context_edit();
        progress.for_each_table(|table| table.detach()).map_err(S::Error::custom)?;
        check_readable(&progress).map_err(S::Error::custom)?;
        let whole = Whole {
            version: FORMAT_VERSION,
            context: Cow::Borrowed(&self.head.context),
            history: Cow::Borrowed(&self.history),
            steps: Cow::Borrowed(&self.steps),
            routings: Cow::Borrowed(&self.routings),
            progress,
        };
        whole.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = Value::deserialize(deserializer)?;
        if saved["version"].as_u64().is_some_and(|version| version > FORMAT_VERSION) {
            return Ok(Self {
                newer: Some(Arc::new(saved)),
                ..Self::new(SharedContext::default())
            });
        }
        let damaged = |error: &dyn std::fmt::Display| {
            D::Error::custom(format_args!("not a saved conversation: {error}"))
        };
        let mut state = Self::from_json(saved).map_err(|error| damaged(&error))?;
        // A store's head, pasted here, would refer to records that are not.
        let no_records = HashMap::new();
        state.head.for_each_table(|it| it.fill(&no_records)).map_err(|it| damaged(&it))?;
        Ok(state)
    }
}

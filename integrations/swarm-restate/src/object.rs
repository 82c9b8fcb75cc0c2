//! A conversation as an object's state: a head, and its records in pages.
//!
//! Every read of a key is a journal entry, so a key for each record would make long conversations
//! slow to open. Only the last page grows, and a full one is never written again.

use restate_sdk::endpoint::ContextInternal;
use restate_sdk::serde::Json;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use swarm_core::store::{Commit, Revision, Status, Stored};

use crate::{Error, ErrorKind};

pub(crate) const HEAD_KEY: &str = "head";
const PAGE_BYTES: usize = 32 << 10;

/// A listing reads the text before `records` with Restate's SQL, so the fields keep this order.
#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    revision: Revision,
    status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The invocation whose turn is running. It is left behind if that invocation is killed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub running: Option<String>,
    records: usize,
    head: String,
}

impl Head {
    pub async fn load(context: &ContextInternal) -> Result<Option<Self>, Error> {
        read(context, HEAD_KEY).await
    }

    pub fn save(&self, context: &ContextInternal) {
        context.set(HEAD_KEY, Json(self));
    }
}

#[derive(Default)]
pub(crate) struct Object {
    pub stored: Option<Stored>,
    pub owner: Option<String>,
    last_page: usize,
    /// The position of the last page's first record.
    last_page_start: usize,
}

impl Object {
    /// A conversation that has yet to be saved.
    pub fn new(owner: Option<String>) -> Self {
        Self { owner, ..Self::default() }
    }

    pub async fn load(context: &ContextInternal, head: Head) -> Result<Self, Error> {
        let mut object = Self::new(head.owner);
        let mut records: Vec<String> = Vec::new();
        let mut page = 0;
        while records.len() < head.records {
            (object.last_page, object.last_page_start) = (page, records.len());
            let key = page_key(page);
            let more: Option<Vec<String>> = read(context, &key).await?;
            records.extend(more.ok_or_else(|| damaged(&key, "it is missing"))?);
            page += 1;
        }
        // A reader does not wait for the running turn, whose last page may be ahead of this head.
        records.truncate(head.records);
        object.stored = Some(Stored::new(head.revision, head.head, records));
        Ok(object)
    }

    /// Applies a commit that `invocation` has journaled. A replay makes the same writes.
    pub fn apply(&mut self, context: &ContextInternal, invocation: &str, commit: Commit) {
        let Commit { revision, head, first_record, records: new, status, lease, .. } = commit;
        let mut records = self.stored.take().map(|stored| stored.records).unwrap_or_default();
        let known = records.len();
        records.extend(new.into_iter().skip(known.saturating_sub(first_record as usize)));
        if records.len() > known {
            let filled: usize = records[self.last_page_start..known].iter().map(String::len).sum();
            if filled >= PAGE_BYTES {
                (self.last_page, self.last_page_start) = (self.last_page + 1, known);
            }
            context.set(&page_key(self.last_page), Json(&records[self.last_page_start..]));
        }
        let (owner, running) = (self.owner.clone(), lease.map(|_| invocation.to_owned()));
        let head = Head { revision, status, owner, running, records: records.len(), head };
        head.save(context);
        self.stored = Some(Stored::new(head.revision, head.head, records));
    }
}

fn page_key(page: usize) -> String {
    format!("records/{page}")
}

/// Decodes here, since the SDK would answer a damaged value by trying again and again.
async fn read<T: DeserializeOwned>(
    context: &ContextInternal,
    key: &str,
) -> Result<Option<T>, Error> {
    let bytes: Option<Vec<u8>> = context.get(key).await?;
    bytes
        .map(|bytes| serde_json::from_slice(&bytes).map_err(|error| damaged(key, error)))
        .transpose()
}

fn damaged(key: &str, cause: impl std::fmt::Display) -> Error {
    let message = format!("cannot open the saved conversation: its `{key}` is damaged: {cause}");
    Error::new(ErrorKind::SavedState, message)
}

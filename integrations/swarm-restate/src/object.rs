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

const HEAD_KEY: &str = "head";
const PAGE_BYTES: usize = 32 << 10;

#[derive(Serialize, Deserialize)]
struct Head {
    revision: Revision,
    /// Kept so that Restate's SQL can list conversations by status.
    status: Status,
    records: usize,
    head: String,
}

#[derive(Default)]
pub(crate) struct Object {
    pub stored: Option<Stored>,
    last_page: usize,
    /// The position of the last page's first record.
    last_page_start: usize,
}

impl Object {
    pub async fn load(context: &ContextInternal) -> Result<Self, Error> {
        let mut object = Self::default();
        let Some(head) = read::<Head>(context, HEAD_KEY).await? else { return Ok(object) };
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

    /// Applies a journaled commit. A replay makes the same writes.
    pub fn apply(&mut self, context: &ContextInternal, commit: Commit) {
        let Commit { revision, head, first_record, records: new, status, .. } = commit;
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
        let head = Head { revision, status, records: records.len(), head };
        context.set(HEAD_KEY, Json(&head));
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
    let bytes: Option<Vec<u8>> = context.get(key).await.map_err(|_| Error::cancelled())?;
    bytes
        .map(|bytes| serde_json::from_slice(&bytes).map_err(|error| damaged(key, error)))
        .transpose()
}

fn damaged(key: &str, cause: impl std::fmt::Display) -> Error {
    let message = format!("cannot open the saved conversation: its `{key}` is damaged: {cause}");
    Error::new(ErrorKind::SavedState, message)
}

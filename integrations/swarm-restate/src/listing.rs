//! Finding conversations with Restate's SQL, and what is done to many of them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use swarm_core::store::Status;
use swarm_core::{Declaration, Swarm, UpgradeReport};

use crate::object::HEAD_KEY;
use crate::{Client, Error, ErrorKind, owner};

const MAX_LIMIT: usize = 1000;

/// The fields that a head starts with, as JSON without its closing brace. This cannot cut or match
/// inside a string, where quotes are escaped.
const START: &str = r#"split_part(value_utf8, ',"records":', 1)"#;

/// Which page of which conversations to list.
#[derive(Clone, Debug)]
#[must_use]
pub struct Listing {
    status: Option<Status>,
    limit: usize,
    after: Option<String>,
}

impl Listing {
    /// The first page of all conversations.
    pub fn all() -> Self {
        Self { status: None, limit: 100, after: None }
    }

    /// The first page of those in which a call waits for a decision.
    pub fn awaiting_approval() -> Self {
        Self::with_status(Status::AwaitingApproval)
    }

    /// The first page of those with this status.
    pub fn with_status(status: Status) -> Self {
        Self { status: Some(status), ..Self::all() }
    }

    /// Sets the size of a page, which is kept within 1 to 1,000. The default is 100.
    pub fn limit(self, conversations: usize) -> Self {
        Self { limit: conversations.clamp(1, MAX_LIMIT), ..self }
    }

    /// Asks for the page after the one that gave this [`Page::next`]. `None` is the first page.
    pub fn after(self, cursor: impl Into<Option<String>>) -> Self {
        Self { after: cursor.into(), ..self }
    }
}

/// Some conversations, in the order of their ids.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Page {
    /// Those on this page.
    pub conversations: Vec<Summary>,
    /// What to give [`Listing::after`] for the next page. `None` on the last one.
    pub next: Option<String>,
}

/// What is known of a conversation without reading it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Its id.
    #[serde(default)]
    pub id: String,
    /// Whose it is.
    pub owner: Option<String>,
    /// Where it stands.
    pub status: Status,
}

#[derive(Deserialize)]
struct Row {
    id: String,
    #[serde(default)]
    start: Option<String>,
}

impl Client {
    /// Lists conversations in the order of their ids. It needs the [admin port](Self::admin), and
    /// makes Restate scan the service's state.
    pub async fn list(&self, listing: Listing) -> Result<Page, Error> {
        let (rows, next) = self.rows(&listing).await?;
        let summary =
            |Row { id, start }| match serde_json::from_str(&(start.unwrap_or_default() + "}")) {
                Ok(summary) => Ok(Summary { id, ..summary }),
                Err(cause) => {
                    let message = format!("the conversation {id:?} is damaged: {cause}");
                    Err(Error::new(ErrorKind::SavedState, message))
                }
            };
        Ok(Page { conversations: rows.into_iter().map(summary).collect::<Result<_, _>>()?, next })
    }

    /// Stops and deletes each of the owner's conversations, and says how many there were. It needs
    /// the [admin port](Self::admin). After an error, call it again to finish.
    pub async fn delete_owner(&self, owner: impl AsRef<str>) -> Result<usize, Error> {
        let owner = owner.as_ref();
        if self.owner.as_deref().is_some_and(|own| own != owner) {
            return Err(Error::new(ErrorKind::NotOwned, "one owner cannot delete another"));
        }
        let (client, mut deleted) = (self.owned_by(owner), 0);
        let mut seen = std::collections::HashSet::new();
        // A fork can add a conversation while the others are being deleted.
        loop {
            let mut ids = client.ids().await?;
            ids.retain(|id| seen.insert(id.clone()));
            if ids.is_empty() {
                return Ok(deleted);
            }
            for chat in ids.into_iter().map(|id| client.conversation(id)) {
                let delete = async {
                    chat.stop().await?;
                    chat.delete().await
                };
                match delete.await {
                    Ok(()) => deleted += 1,
                    // It has been given to somebody else since it was listed.
                    Err(error) if error.kind() == ErrorKind::NotOwned => {}
                    Err(error) => return Err(error),
                }
            }
        }
    }

    /// Reads each conversation through the workers that are running, and gives it to
    /// [`Swarm::check_upgrade`]. It needs the [admin port](Self::admin), and changes nothing.
    pub async fn check_upgrade<S: Declaration, D>(
        &self,
        swarm: &Swarm<S, D>,
    ) -> Result<UpgradeReport, Error> {
        let mut report = UpgradeReport::default();
        for id in self.ids().await? {
            match self.conversation(&id).read().await {
                Ok(Some(state)) => report.add(&id, swarm.check_upgrade(state)),
                // It has been deleted since it was listed.
                Ok(None) => {}
                Err(error) if error.kind() == ErrorKind::Restate => return Err(error),
                Err(error) => {
                    report.add(&id, Err(swarm_core::ErrorKind::Store(Arc::new(error)).into()));
                }
            }
        }
        Ok(report)
    }

    /// Every id that this client can list, those of damaged conversations too.
    async fn ids(&self) -> Result<Vec<String>, Error> {
        let (mut ids, mut listing) = (Vec::new(), Listing::all().limit(MAX_LIMIT));
        loop {
            let (rows, next) = self.rows(&listing).await?;
            ids.extend(rows.into_iter().map(|row| row.id));
            if next.is_none() {
                return Ok(ids);
            }
            listing = listing.after(next);
        }
    }

    async fn rows(&self, listing: &Listing) -> Result<(Vec<Row>, Option<String>), Error> {
        let &Listing { status, limit, ref after } = listing;
        let mut conditions = vec![
            format!("service_name = {}", literal(&self.service)),
            format!("key = {}", literal(HEAD_KEY)),
        ];
        conditions.extend(after.iter().map(|id| format!("service_key > {}", literal(id))));
        let owner = self.owner.as_deref().map(owner::check).transpose()?;
        for (field, value) in [("status", status.map(Status::as_str)), ("owner", owner)] {
            let json = value.map(|value| format!(r#""{field}":{}"#, serde_json::json!(value)));
            conditions.extend(json.map(|json| format!("strpos({START}, {}) > 0", literal(&json))));
        }
        // Asking for one row more than the limit shows whether there is another page.
        let sql = format!(
            "select service_key as id, {START} as start from state where {} order by id limit {}",
            conditions.join(" and "),
            limit + 1,
        );
        let mut rows: Vec<Row> = self.query(&sql).await?;
        let next = (rows.len() > limit).then(|| rows[limit - 1].id.clone());
        rows.truncate(limit);
        Ok((rows, next))
    }
}

/// Restate's SQL takes no parameters. In hex, no text can be read as SQL.
fn literal(text: &str) -> String {
    let hex: String = text.bytes().map(|byte| format!("{byte:02x}")).collect();
    format!("cast(X'{hex}' as text)")
}

//! Finding conversations with Restate's SQL, and what is done to many of them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use swarm_core::store::Status;
use swarm_core::{Declaration, Swarm, UpgradeReport};

use crate::object::HEAD_KEY;
use crate::{Client, Error, ErrorKind, owner};

/// The fields that a head starts with, as JSON without its closing brace. This cannot cut or match
/// inside a string, where quotes are escaped.
const START: &str = r#"split_part(value_utf8, ',"records":', 1)"#;

/// Which page of which conversations to list.
pub type Listing = swarm_core::store::Listing<String>;

/// Some conversations, in the order of their ids.
pub type Page = swarm_core::store::Page<Summary, String>;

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

impl Row {
    /// The summary, under its id as the cursor.
    fn summary(self) -> Result<(String, Summary), Error> {
        let Self { id, start } = self;
        let summary =
            serde_json::from_str(&(start.unwrap_or_default() + "}")).map_err(|cause| {
                Error::new(
                    ErrorKind::SavedState,
                    format!("the conversation {id:?} is damaged: {cause}"),
                )
            })?;
        Ok((id.clone(), Summary { id, ..summary }))
    }
}

impl Client {
    /// Lists conversations in the order of their ids. It needs the [admin port](Self::admin), and
    /// makes Restate scan the service's state.
    pub async fn list(&self, listing: Listing) -> Result<Page, Error> {
        let rows = self.rows(&listing).await?;
        Ok(listing.page(rows.into_iter().map(Row::summary).collect::<Result<_, _>>()?))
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
        let (mut ids, mut listing) = (Vec::new(), Listing::all().limit(usize::MAX));
        loop {
            let rows = self.rows(&listing).await?;
            let page = listing.page(rows.into_iter().map(|row| (row.id.clone(), row.id)).collect());
            ids.extend(page.conversations);
            if page.next.is_none() {
                return Ok(ids);
            }
            listing = listing.after(page.next);
        }
    }

    async fn rows(&self, listing: &Listing) -> Result<Vec<Row>, Error> {
        let (status, after, count) = listing.query();
        let mut conditions = vec![
            format!("service_name = {}", literal(&self.service)),
            format!("key = {}", literal(HEAD_KEY)),
        ];
        conditions.extend(after.map(|id| format!("service_key > {}", literal(id))));
        let owner = self.owner.as_deref().map(owner::check).transpose()?;
        for (field, value) in [("status", status.map(Status::as_str)), ("owner", owner)] {
            let json = value.map(|value| format!(r#""{field}":{}"#, serde_json::json!(value)));
            conditions.extend(json.map(|json| format!("strpos({START}, {}) > 0", literal(&json))));
        }
        let conditions = conditions.join(" and ");
        let columns = format!("service_key as id, {START} as start");
        let sql =
            format!("select {columns} from state where {conditions} order by id limit {count}");
        self.query(&sql).await
    }
}

/// Restate's SQL takes no parameters. In hex, no text can be read as SQL.
fn literal(text: &str) -> String {
    let hex: String = text.bytes().map(|byte| format!("{byte:02x}")).collect();
    format!("cast(X'{hex}' as text)")
}

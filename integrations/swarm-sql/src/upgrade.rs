//! Trying a new version of a swarm against every stored conversation.

use swarm_core::{Declaration, Error, Swarm, UpgradeReport};

use crate::Store;
use crate::database::{Access, Database, Sql, sql};
use crate::store::LOAD_WITHOUT_OWNER;

/// Reads only what the first version of the tables has.
const IDS_AFTER: Sql =
    sql!("SELECT key, id FROM swarm_conversations WHERE key > $1 ORDER BY key LIMIT 500");

/// Gives each conversation in the database at `url` to [`Swarm::check_upgrade`].
///
/// Unlike [`Store::connect`] it does not create or upgrade the tables. It writes nothing and takes
/// no lease, so it is safe beside running workers, and needs only the right to read.
pub async fn check_upgrade<S: Declaration, D>(
    url: impl AsRef<str>,
    swarm: &Swarm<S, D>,
) -> Result<UpgradeReport, Error> {
    let store =
        Store { database: Database::connect(url.as_ref(), Access::Read).await?, owner: None };
    let (mut report, mut after) = (UpgradeReport::default(), 0);
    loop {
        let page: Vec<(i64, String)> = store.database.read(IDS_AFTER, &[after.into()]).await?;
        if page.is_empty() {
            store.close().await;
            return Ok(report);
        }
        for (key, id) in page {
            after = key;
            // It may have been deleted since the page was read.
            let loaded = store.load_by(LOAD_WITHOUT_OWNER, &id).await;
            let Some(stored) = loaded.transpose() else { continue };
            let state = stored.map_err(Error::from).and_then(|stored| stored.state());
            report.add(&id, state.and_then(|state| swarm.check_upgrade(state)));
        }
    }
}

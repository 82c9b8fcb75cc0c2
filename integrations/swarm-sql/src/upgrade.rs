//! Trying a new version of a swarm against every stored conversation.

use std::fmt;

use swarm_core::{Declaration, Error, Lapse, Swarm};

use crate::Store;
use crate::database::{Access, Database, Sql, sql};

/// Reads only what the first version of the tables has, as does loading without an owner.
const IDS_AFTER: Sql =
    sql!("SELECT key, id FROM swarm_conversations WHERE key > $1 ORDER BY key LIMIT 500");

/// What a new version would do to the conversations in a database. It displays as a list.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UpgradeReport {
    /// How many conversations were tried.
    pub checked: usize,
    /// The id of each one that it could not carry on, with the cause.
    pub failures: Vec<(String, Error)>,
    /// Each waiting or approved call that would not run as it was shown, with its conversation's id.
    pub lapses: Vec<(String, Lapse)>,
}

impl UpgradeReport {
    /// Whether there is neither a failure nor a lapse.
    pub fn is_clean(&self) -> bool {
        self.failures.is_empty() && self.lapses.is_empty()
    }
}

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
            let Some(state) = store.read(&id).await.transpose() else { continue };
            report.checked += 1;
            match state.and_then(|state| swarm.check_upgrade(state)) {
                Ok(lapses) => report.lapses.extend(lapses.into_iter().map(|it| (id.clone(), it))),
                Err(error) => report.failures.push((id, error)),
            }
        }
    }
}

impl fmt::Display for UpgradeReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { checked, failures, lapses } = self;
        let (failed, lapsed) = (failures.len(), lapses.len());
        write!(f, "checked: {checked}, cannot be opened: {failed}, calls that lapse: {lapsed}")?;
        let failures = failures.iter().map(|(id, error)| (id, error.to_string()));
        for (id, finding) in failures.chain(lapses.iter().map(|(id, it)| (id, it.to_string()))) {
            // A cause can quote saved text, which must not steer a terminal.
            write!(f, "\n{id:?}: {}", finding.replace(char::is_control, " "))?;
        }
        Ok(())
    }
}

//! Finding the conversations that have work to do, and nobody to do it.

use swarm_core::{Error, State};

use crate::Store;
use crate::database::{Sql, sql};

/// A lease that has lapsed is still in its row, while one that was released is `NULL`.
const OPEN_AND_FREE: Sql = sql!(
    "SELECT id, leased_until IS NOT NULL FROM swarm_conversations
     WHERE status IN ('open', 'awaiting_approval') AND ($1 IS NULL OR owner = $1)
         AND coalesce(leased_until, 0) <=" NOW "ORDER BY key"
);

impl Store {
    /// The ids of all conversations that only need `proceed`, oldest first: those whose turn was
    /// cut short, as by a crash, and those with calls that are decided and have not run.
    ///
    /// It leaves out turns that are running, wait for a person, were stopped or ended in an error.
    /// It reads each unfinished conversation. One that cannot be read is listed, so that opening it
    /// gives the cause, and the others are not held up.
    pub async fn stalled(&self) -> Result<Vec<String>, Error> {
        let rows: Vec<(String, bool)> = self.database.read(OPEN_AND_FREE, &[self.owner()?]).await?;
        let mut ids = Vec::new();
        for (id, has_lapsed) in rows {
            let state = self.read(&id).await;
            if state.map_or(true, |state| state.is_some_and(|it| is_stalled(&it, has_lapsed))) {
                ids.push(id);
            }
        }
        Ok(ids)
    }
}

fn is_stalled(state: &State, has_lapsed: bool) -> bool {
    if !state.is_open() || state.is_stopped() {
        return false;
    }
    let pending = state.pending();
    let waits_for_person = state.awaits_user() || pending.iter().any(|call| !call.is_deferred());
    let has_decided_deferred = state.deferred().count() > pending.len();
    // A crash can cut one step of a flow short while another waits for a person.
    has_lapsed || (!waits_for_person && (has_decided_deferred || !state.has_failed()))
}

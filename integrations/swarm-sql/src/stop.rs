//! Passing a stop to the process that runs a turn. A commit clears the mark, in `store.rs`.

use swarm_core::store::StoreError;

use crate::database::{Database, Sql, Value, sql};
use crate::store::conversation_id;

const REQUEST: Sql = sql!(
    "UPDATE swarm_conversations SET stopping = true
     WHERE id = $1 AND ($2 IS NULL OR owner = $2) AND leased_until >" NOW
);

const IS_STOPPING: Sql =
    sql!("SELECT key FROM swarm_conversations WHERE id = $1 AND stopping AND leased_until >" NOW);

pub(crate) async fn request(
    database: &Database,
    id: &str,
    owner: Value<'_>,
) -> Result<bool, StoreError> {
    database.write(REQUEST, &[conversation_id(id)?, owner]).await
}

pub(crate) async fn is_requested(database: &Database, id: &str) -> Result<bool, StoreError> {
    let rows: Vec<(i64,)> = database.read(IS_STOPPING, &[conversation_id(id)?]).await?;
    Ok(!rows.is_empty())
}

//! Removes deleted text from the file and its log.
//!
//! `PRAGMA secure_delete` would be cheaper, but it misses the copies that SQLite leaves behind when
//! it moves rows between pages. Only a rebuild of the file removes them all.

use std::time::{Duration, Instant};

use sqlx::{AssertSqlSafe, Executor, SqliteConnection};
use swarm_core::store::StoreError;

use super::{BUSY_TIMEOUT, Sqlite, closed};
use crate::error::failed;

/// How long to wait for readers that still see the deleted rows.
const READER_TIMEOUT: Duration = Duration::from_secs(10);

impl Sqlite {
    /// Finishes every delete so far, also one that an error or a crash has cut short.
    pub async fn wipe(&self) -> Result<(), StoreError> {
        // A task of its own, since a caller that is dropped must not leave it half done.
        let sqlite = self.clone();
        let wiped = tokio::spawn(async move { sqlite.rebuild().await }).await;
        wiped.map_err(StoreError::failed)?.map_err(|error| {
            failed(
                "the rows are deleted, but their text may still be in the file; try again",
                error,
            )
        })
    }

    async fn rebuild(&self) -> Result<(), StoreError> {
        let _alone = self.wiping.lock().await;
        let latest = self.on_writer(async |writer| {
            let query = sqlx::query_scalar("SELECT max(key) FROM swarm_unwiped");
            let latest: Option<i64> = query.fetch_one(&mut *writer).await?;
            if latest.is_some() {
                writer.execute("VACUUM").await?;
            }
            Ok(latest)
        });
        let Some(latest) = latest.await? else { return Ok(()) };
        let started = Instant::now();
        while !self.on_writer(empty_log).await? {
            if started.elapsed() > READER_TIMEOUT {
                let reason = format!("another connection has been reading for {READER_TIMEOUT:?}");
                return Err(StoreError::failed(reason));
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        self.write("DELETE FROM swarm_unwiped WHERE key <= $1", &[latest.into()]).await.map(drop)
    }

    async fn on_writer<T>(
        &self,
        work: impl AsyncFnOnce(&mut SqliteConnection) -> sqlx::Result<T>,
    ) -> Result<T, StoreError> {
        let mut writer = self.writer.lock().await;
        work(writer.as_mut().ok_or_else(closed)?).await.map_err(StoreError::failed)
    }
}

/// Says whether it could. Commits wait while it waits for readers, so it gives up soon.
async fn empty_log(writer: &mut SqliteConnection) -> sqlx::Result<bool> {
    writer.execute("PRAGMA busy_timeout = 200").await?;
    let is_blocked: sqlx::Result<bool> =
        sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(&mut *writer).await;
    let restore = format!("PRAGMA busy_timeout = {}", BUSY_TIMEOUT.as_millis());
    writer.execute(AssertSqlSafe(restore)).await?;
    Ok(!is_blocked?)
}

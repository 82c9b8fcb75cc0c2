//! Sets of tables, and the migrations that make them.

use sqlx::migrate::{Migrate, MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AssertSqlSafe, SqlSafeStr};
use swarm_core::store::StoreError;

use super::Sql;

pub(crate) struct Schema {
    /// The table that lists what has been applied. It is not sqlx's default, which an application
    /// in the same database may be using.
    pub ledger: &'static str,
    /// Oldest first. One that has been released is never edited.
    pub migrations: &'static [Sql],
}

/// The file of this name under `migrations/`, in both dialects.
macro_rules! migration {
    ($name:literal) => {
        $crate::database::Sql {
            sqlite: migration!("sqlite", $name),
            postgres: migration!("postgres", $name),
        }
    };
    ($dialect:literal, $name:literal) => {
        include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/migrations/",
            $dialect,
            "/",
            $name,
            ".sql"
        ))
    };
}

pub(crate) use migration;

impl Schema {
    /// The caller holds a transaction, and a lock that keeps other processes from migrating.
    pub(super) async fn apply(
        &self,
        dialect: fn(&Sql) -> &'static str,
        connection: &mut impl Migrate,
    ) -> Result<(), StoreError> {
        let migrations = self.migrations.iter().zip(1..).map(|(sql, version)| {
            // A checkout with Windows line ends must give the same checksum.
            let sql = AssertSqlSafe(dialect(sql).replace("\r\n", "\n")).into_sql_str();
            Migration::new(version, "swarm-sql".into(), MigrationType::Simple, sql, false)
        });
        let mut migrator = Migrator::with_migrations(migrations.collect());
        // sqlx would lock the session, which a pooler shares between clients.
        migrator.set_locking(false);
        migrator.dangerous_set_table_name(self.ledger);
        // `run` gives a future that the compiler cannot prove to be `Send`.
        migrator.run_direct(None, connection, false).await.map_err(|error| match error {
            MigrateError::VersionMissing(version) => StoreError::failed(format!(
                "its tables are at version {version}, and this build knows up to {}; \
                 upgrade swarm-sql",
                self.migrations.len()
            )),
            error => StoreError::failed(error),
        })
    }
}

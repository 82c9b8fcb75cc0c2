//! One suite for both databases. `.ci/databases` starts PostgreSQL and runs that half.

/// Makes a SQLite and a PostgreSQL test of each `async fn(&Database)`.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                super::$test(&crate::database::Database::sqlite()).await;
            }
        )*}

        mod postgres {$(
            #[tokio::test]
            #[ignore = "needs PostgreSQL; run .ci/databases"]
            async fn $test() {
                let _running = crate::database::SERVER.read().await;
                super::$test(&crate::database::Database::postgres().await).await;
            }
        )*}
    };
}

mod connecting;
mod contract;
mod conversations;
mod crashes;
mod database;
mod desk;
mod example;
mod failures;
mod formats;
mod memory;
mod worker;

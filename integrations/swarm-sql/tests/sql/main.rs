//! One suite for both databases. `.ci/databases` starts PostgreSQL and runs that half.

/// Makes tests of each `async fn(&Database)`: on SQLite, and on PostgreSQL by each route.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                super::$test(&crate::database::Database::sqlite()).await;
            }
        )*}

        on_both!(@route postgres Direct $($test)*);
        on_both!(@route session_pooler SessionPooler $($test)*);
        on_both!(@route transaction_pooler TransactionPooler $($test)*);
    };
    (@route $module:ident $route:ident $($test:ident)*) => {
        mod $module {$(
            #[tokio::test]
            #[ignore = "needs PostgreSQL; run .ci/databases"]
            async fn $test() {
                use crate::database::{Database, Route, SERVER};
                let _running = SERVER.read().await;
                super::$test(&Database::postgres().await.by(Route::$route)).await;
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
mod edits;
mod example;
mod failures;
mod formats;
mod interruptions;
mod memory;
mod owners;
mod poolers;
mod staff;
mod stalled;
mod upgrades;
mod worker;

//! Stored conversations, as an application has them.

use std::time::Duration;

use futures_util::future::join_all;
use swarm_core::history::CallStatus;
use swarm_core::prelude::*;
use swarm_core::store::Store as _;
use swarm_core::{ErrorKind, serde_json};
use swarm_sql::{Listing, Status};

use crate::database::{Database, assert_says, until};
use crate::desk::{Desk, Journal, Till, desk, open, user_texts};

on_both!(
    a_pause_is_decided_elsewhere_and_once,
    a_running_turn_keeps_others_out,
    a_cancelled_turn_is_saved_and_frees_its_lease,
    a_directly_run_flow_is_saved,
    a_delete_stops_a_running_turn_and_leaves_nothing,
    any_text_is_kept_exactly,
    the_history_is_never_rewritten,
    a_context_may_gain_a_defaulted_field,
    what_cannot_be_opened_is_explained_and_left_alone,
    many_conversations_run_at_once,
);

async fn setting(database: &Database) -> (swarm_sql::Store, Journal) {
    (database.store().await, Journal(database.file("journal")))
}

async fn a_pause_is_decided_elsewhere_and_once(database: &Database) {
    let (store, journal) = setting(database).await;
    let turn = open(&store, "t", &journal).await.send("two refunds").await.unwrap();
    assert_eq!(turn.outcome(), Outcome::Paused);
    store.close().await;

    let store = database.store().await;
    let waiting = store.list(Listing::awaiting_approval()).await.unwrap().conversations;
    assert_eq!((waiting[0].id.as_str(), waiting[0].running), ("t", false));
    assert_eq!(store.read("t").await.unwrap().unwrap().pending(), turn.pending());
    let (mut chat, mut late) =
        (open(&store, "t", &journal).await, open(&store, "t", &journal).await);
    chat.approve(turn.pending()[0].id()).unwrap();
    chat.reject(turn.pending()[1].id(), "too much").unwrap();
    assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Answered);

    turn.pending().iter().for_each(|call| late.approve(call.id()).unwrap());
    assert!(matches!(late.proceed().await.unwrap_err().kind(), ErrorKind::Conflict));
    assert_eq!(journal.lines(""), ["asked", "charge", "refund 40", "asked"]);
    assert!(store.list(Listing::awaiting_approval()).await.unwrap().conversations.is_empty());
}

async fn a_running_turn_keeps_others_out(database: &Database) {
    let (store, journal) = setting(database).await;
    let swarm = desk(&journal).lease(Duration::MAX);
    let mut chat = swarm.open(&store, "t", Till::default()).await.unwrap();
    let intruding = async {
        until(async || journal.count("linger") > 0).await;
        let mut other = open(&database.store().await, "t", &journal).await;
        assert!(matches!(other.proceed().await.unwrap_err().kind(), ErrorKind::Busy));
        assert!(matches!(other.send("pay").await.unwrap_err().kind(), ErrorKind::Busy));
        journal.note("go on");
    };
    tokio::join!(chat.send("wait, then pay"), intruding).0.unwrap();
    assert_eq!(store.read("t").await.unwrap().unwrap().history(), chat.history());
    assert_eq!(journal.count("charge"), 1);
}

async fn a_cancelled_turn_is_saved_and_frees_its_lease(database: &Database) {
    let (store, journal) = setting(database).await;
    let swarm = desk(&journal).lease(Duration::MAX);
    let mut chat = swarm.open(&store, "t", Till::default()).await.unwrap();
    tokio::select! {
        _ = chat.send("wait, then pay") => unreachable!(),
        () = until(async || journal.count("linger") > 0) => {}
    }
    drop(chat);
    let open_ones = Listing::with_status(Status::Open);
    until(async || !store.list(open_ones).await.unwrap().conversations[0].running).await;
    let mut chat = open(&store, "t", &journal).await;
    chat.send("never mind").await.unwrap();
    let statuses: Vec<_> = chat.history().calls().map(|call| call.status).collect();
    assert_eq!(statuses, [CallStatus::Interrupted, CallStatus::NotRun]);
}

async fn a_directly_run_flow_is_saved(database: &Database) {
    let (store, journal) = setting(database).await;
    let mut chat = open(&store, "t", &journal).await;
    assert!(store.read("t").await.unwrap().is_none(), "opening writes nothing");
    chat.run(Desk::pack, "one parcel").await.unwrap();
    let stored = store.read("t").await.unwrap().unwrap();
    assert_eq!(stored.steps().len(), 3);
    assert_eq!(json!(stored), json!(chat.state()));
}

async fn a_delete_stops_a_running_turn_and_leaves_nothing(database: &Database) {
    let (store, journal) = setting(database).await;
    let mut chat = open(&store, "t", &journal).await;
    let deleting = async {
        until(async || journal.count("linger") > 0).await;
        assert!(store.delete("t").await.unwrap());
        journal.note("go on");
    };
    let error = tokio::join!(chat.send("wait, then pay"), deleting).0.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Conflict), "{error}");
    assert!(matches!(chat.proceed().await.unwrap_err().kind(), ErrorKind::Conflict));
    assert_eq!(journal.count("charge"), 0);
    assert_eq!(database.count("swarm_records").await, 0);
    assert!(!store.delete("t").await.unwrap());
}

async fn any_text_is_kept_exactly(database: &Database) {
    let (store, journal) = setting(database).await;
    let huge = "vélo 🚲 ".repeat(300_000);
    let texts =
        ["a\0b", r#"\u0000 \ud800 "'{}\"#, "\u{feff}one\r\ntwo\u{2028}\u{7f}", "NULL", &huge];
    let mut chat = open(&store, "t", &journal).await;
    for text in texts {
        chat.send(text).await.unwrap();
    }
    assert!(user_texts(&store.read("t").await.unwrap().unwrap()) == texts);
}

async fn the_history_is_never_rewritten(database: &Database) {
    let (store, journal) = setting(database).await;
    database.fail("UPDATE ON swarm_records", "true").await;
    let mut records = Vec::new();
    for _ in 0..3 {
        open(&store, "t", &journal).await.send("pay").await.unwrap();
        let stored = store.load("t").await.unwrap().unwrap();
        assert!(stored.records.starts_with(&records) && stored.records.len() == records.len() + 3);
        records = stored.records;
    }
}

mod later {
    use swarm_core::prelude::*;

    #[data]
    #[derive(Clone, Default)]
    pub struct Till {
        pub charges: usize,
        #[serde(default)]
        pub coupon: Option<String>,
    }

    /// Greets.
    #[agent]
    fn greeter() -> &'static str {
        "Greet."
    }

    /// Leaves.
    #[agent]
    fn temp() -> &'static str {
        "Help."
    }

    swarm! {
        pub Grown(ctx: Till) {
            agents: [greeter, temp];
            start: greeter;
            greeter => temp if ctx.charges == 0;
        }
    }
}

fn grown() -> Swarm<later::Grown> {
    later::Grown::new(Model::from_fn(|_| Ok(swarm_core::models::Reply::text("Hello."))))
}

async fn a_context_may_gain_a_defaulted_field(database: &Database) {
    let (store, journal) = setting(database).await;
    open(&store, "t", &journal).await.send("pay").await.unwrap();
    let fresh = later::Till { charges: 9, coupon: Some("only for a new conversation".into()) };
    let chat = grown().open(&store, "t", fresh).await.unwrap();
    assert_eq!(
        serde_json::to_value(chat.context()).unwrap(),
        json!({"charges": 1, "coupon": null})
    );
}

async fn what_cannot_be_opened_is_explained_and_left_alone(database: &Database) {
    let (store, journal) = setting(database).await;
    let head = |value: &str| format!("UPDATE swarm_conversations SET head = {value}");
    let damages = [
        ("SELECT 1".into(), "names the agent `temp`, which `Desk` lacks"),
        (head(r#"replace(head, '"version":2', '"version":99')"#), "format 99"),
        (head(r#"replace(head, '"charges":0', '"charges":"no"')"#), "charges"),
        (head("substr(head, 1, 40)"), "head is damaged"),
        ("UPDATE swarm_records SET record = '{' WHERE position = 1".into(), "record 1 is damaged"),
        ("DELETE FROM swarm_records WHERE position = 1".into(), "record 1 of `t` is missing"),
        ("DELETE FROM swarm_records WHERE position = 2".into(), "its head counts"),
        ("UPDATE swarm_conversations SET revision = -4".into(), "its revision is -4"),
    ];
    let contents = "SELECT head || revision || writer FROM swarm_conversations
                    UNION ALL SELECT position || record FROM swarm_records ORDER BY 1";
    for (damage, explanation) in damages {
        let mut chat = grown().open(&store, "t", later::Till::default()).await.unwrap();
        chat.send("hello").await.unwrap();
        database.execute(&damage).await;
        let before = database.texts(contents).await;
        let error = desk(&journal).open(&store, "t", Till::default()).await.unwrap_err();
        assert_says(error, explanation);
        assert_eq!(database.texts(contents).await, before);
        assert_eq!(store.list(Listing::all()).await.unwrap().conversations.len(), 1);
        assert!(store.delete("t").await.unwrap());
    }
}

/// Through two stores, so that SQLite's file lock is contended as well.
async fn many_conversations_run_at_once(database: &Database) {
    let (stores, swarm) = ([database.store().await, database.store().await], &grown());
    let turns = stores.iter().cycle().zip(0..1000).map(|(store, n)| async move {
        swarm.open(store, format!("t{n}"), later::Till::default()).await?.send("hello").await
    });
    for turn in join_all(turns).await {
        assert_eq!(turn.unwrap().text(), "Hello.");
    }
    assert_eq!(database.count("swarm_conversations WHERE status = 'idle'").await, 1000);
    assert_eq!(database.count("swarm_records").await, 3000);
}

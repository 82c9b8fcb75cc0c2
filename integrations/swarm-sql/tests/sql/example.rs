//! The examples, with each run in a process of its own.

#[allow(dead_code, reason = "a worker calls `run` in place of `main`")]
#[path = "../../examples/refunds.rs"]
pub mod refunds;

#[allow(dead_code, reason = "a worker calls `run` in place of `main`")]
#[path = "../../examples/airline/main.rs"]
pub mod airline;

use swarm_sql::Listing;

use crate::database::{Database, assert_says};
use crate::worker::{Job, Worker};

on_both!(
    one_run_pauses_and_a_later_one_finishes,
    staff_decide_on_an_airlines_refund_while_the_passenger_keeps_chatting,
);

async fn one_run_pauses_and_a_later_one_finishes(database: &Database) {
    let run = async |argument: Option<&str>| {
        let job = Job::Example(argument.map(Into::into));
        let mut lines = Worker::start(database, "example", job).finish().await;
        assert_says(lines.remove(0), "scripted");
        lines.join("\n")
    };
    let paused = run(None).await;
    assert_says(&paused, r#"waits for approval of refund {"order":"A-17","euros":120}"#);
    assert!(!paused.contains("bank"));
    let finished = "[the bank pays back 120 euros]\nbilling: Your refund is on its way.";
    assert_eq!(run(Some("approve")).await, finished);
    assert_eq!(run(Some("approve")).await, "Nothing waits for approval.");
    run(None).await;
    assert_eq!(run(Some("reject")).await, "billing: I cannot refund that.");
}

async fn staff_decide_on_an_airlines_refund_while_the_passenger_keeps_chatting(
    database: &Database,
) {
    let run = async |arguments: &[&str]| {
        let job = Job::Airline(arguments.iter().map(|it| it.to_string()).collect());
        Worker::start(database, "bookings.db", job).finish().await.join("\n")
    };
    let say = async |text| run(&["say", text]).await;
    let claim = async || run(&["claims"]).await.split(' ').next().unwrap().to_owned();
    let asked = "refunds: I have asked a colleague to approve that.";

    assert_says(say("Refund 500 euros.").await, "Only 489.90 euros are left.");
    assert_eq!(say("Refund 60 euros.").await, "refunds: Refunded 60 euros for LH400.");
    assert_eq!(say("Refund another 60 euros.").await, asked);
    assert_says(run(&["reject", &claim().await, "lee", "Not twice."]).await, "Not twice.");

    assert_eq!(say("Refund 300 euros.").await, asked);
    assert_eq!(run(&["cancel", "LH400"]).await, "refunds: I have news. Flight LH400 is cancelled.");
    let id = claim().await;
    assert_says(run(&["approve", &id, "kim", "-5"]).await, "the arguments do not fit");

    // Two members of staff and the passenger all act at once.
    let approve = async |name| run(&["approve", &id, name, "250.50"]).await;
    let (kim, lee, chat) = tokio::join!(approve("kim"), approve("lee"), say("Is my flight off?"));
    assert_says(chat, "travel: LH400 is cancelled.");
    let told = [&kim, &lee].map(|it| it.contains("I have news. Refunded 250.50 euros for LH400."));
    assert!(told[0] != told[1], "{kim}\n{lee}");
    assert_says(say("How much did I get?").await, "with 310.50 refunded");
    assert_eq!(run(&["claims"]).await, "");

    let store = database.store().await;
    let listed = store.list(Listing::all()).await.unwrap().conversations;
    let state = store.read(&listed[0].id).await.unwrap().unwrap();
    let decisions = state.history().calls().flat_map(|call| &call.decisions);
    let decisions: Vec<_> = decisions.map(|it| (it.verdict.as_str(), it.by.as_deref())).collect();
    let winner = if told[0] { "kim" } else { "lee" };
    assert_eq!(decisions, [("rejected", Some("lee")), ("edited", Some(winner))]);
}

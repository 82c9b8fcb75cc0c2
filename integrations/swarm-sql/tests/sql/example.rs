//! The `refunds` example, with each run in a process of its own.

#[allow(dead_code, reason = "a worker calls `run` in place of `main`")]
#[path = "../../examples/refunds.rs"]
pub mod refunds;

use crate::database::{Database, assert_says};
use crate::worker::{Job, Worker};

on_both!(one_run_pauses_and_a_later_one_finishes);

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

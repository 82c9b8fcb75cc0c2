//! Workers that are killed, and workers that race. `SWARM_TEST_KILLS` sets how many random kills.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use swarm_core::history::CallStatus;
use swarm_core::store::Status;
use swarm_sql::{Listing, Store};

use crate::database::Database;
use crate::desk::{self, Journal, assert_worked_through, user_texts};
use crate::staff;
use crate::worker::{Job, Worker};

on_both!(
    a_kill_at_each_commit_point_loses_and_repeats_nothing,
    a_kill_at_a_random_moment_loses_and_repeats_nothing,
    a_kill_at_each_commit_point_loses_no_decision_and_repeats_no_deferred_call,
    one_of_eight_workers_wins_a_conversation,
    one_of_eight_workers_wins_an_approval,
    eight_workers_start_at_once_on_a_new_database,
);

/// Parallel steps may share their commits, so one run can have this many points fewer than another.
const SHARED_POINTS: usize = 4;

/// Counts the points of an undisturbed run.
async fn commit_points(database: &Database) -> usize {
    let points = Worker::start(database, "whole", Job::Work { stop_at: None }).finish().await.len();
    assert!(points >= 24, "only {points} points");
    points
}

async fn a_kill_at_each_commit_point_loses_and_repeats_nothing(database: &Database) {
    let (store, points) = (&database.store().await, commit_points(database).await);
    let trial = async |point| {
        let id = format!("point-{point}");
        let mut worker = Worker::start(database, &id, Job::Work { stop_at: Some(point) });
        let stopped = worker.prints("ready").await;
        assert!(stopped || point + SHARED_POINTS >= points, "the worker ended before {point}");
        worker.kill().await;
        recover(database, store, &id).await;
    };
    stream::iter(0..points).for_each_concurrent(4, trial).await;
    println!("killed at {points} points");
}

async fn a_kill_at_a_random_moment_loses_and_repeats_nothing(database: &Database) {
    let kills = std::env::var("SWARM_TEST_KILLS").map_or(20, |kills| kills.parse().unwrap());
    let (store, points) = (&database.store().await, commit_points(database).await);
    let trial = async |seed| {
        let (id, mut random) = (format!("seed-{seed}"), fastrand::Rng::with_seed(seed));
        // Timed from one of its own reports, so that a slow machine is hit as evenly as a fast one.
        let last = points - SHARED_POINTS - 1;
        let mut worker = Worker::start(database, &id, Job::Work { stop_at: Some(last) });
        worker.wait_for(&format!("point {}", random.usize(..last))).await;
        std::thread::sleep(Duration::from_micros(random.u64(..3000)));
        worker.kill().await;
        recover(database, store, &id).await;
    };
    stream::iter(0..kills).for_each_concurrent(4, trial).await;
    println!("killed at {kills} moments");
}

/// Checks what a killed worker left, has a new one finish, and checks what that one added.
async fn recover(database: &Database, store: &Store, id: &str) {
    let journal = Journal(database.file(id));
    let left = store.read(id).await.unwrap();
    let kept = left.as_ref().map_or(&[][..], |state| state.history().messages());
    for line in journal.lines("acknowledged") {
        let messages: usize = line.rsplit_once(' ').unwrap().1.parse().unwrap();
        assert!(kept.len() >= messages, "{id}: {line}, but {} are kept", kept.len());
    }
    let calls = left.iter().flat_map(desk::calls);
    let finished = calls.filter(|call| call.finished.is_some() && call.status == CallStatus::Ok);
    let runs: Vec<_> = finished.map(|call| (&call.name, journal.count(&call.name))).collect();

    Worker::start(database, id, Job::Work { stop_at: None }).finish().await;

    let state = store.read(id).await.unwrap().unwrap();
    assert!(state.history().messages().starts_with(kept), "{id}: the history was rewritten");
    for (tool, runs) in runs {
        assert_eq!(journal.count(tool), runs, "{id}: `{tool}` had finished, and ran again");
    }
    assert_worked_through(&state, &journal, id);
}

async fn a_kill_at_each_commit_point_loses_no_decision_and_repeats_no_deferred_call(
    database: &Database,
) {
    let job = |stop_at| Job::Decide { stop_at };
    let points = Worker::start(database, "whole", job(None)).finish().await.len();
    assert!(points >= 24, "only {points} points");
    assert_eq!(Journal(database.file("whole")).count("compensate"), 2);
    let store = &database.store().await;
    let trial = async |point| {
        let id = format!("point-{point}");
        let journal = Journal(database.file(&id));
        let mut worker = Worker::start(database, &id, job(Some(point)));
        worker.wait_for("ready").await;
        worker.kill().await;

        let left = store.read(&id).await.unwrap();
        let kept: Vec<_> = left.iter().flat_map(staff::decisions).collect();
        assert!(kept.starts_with(&journal.lines("decided")), "{id}: a decision is lost");
        assert!(journal.count("compensate") <= kept.len(), "{id}: a call ran on no saved decision");
        let listed = store.list(Listing::all()).await.unwrap().conversations;
        assert_eq!(
            listed.iter().any(|it| it.id == id && it.status == Status::AwaitingApproval),
            left.is_some_and(|state| state.deferred().next().is_some()),
            "{id}: the listing does not match"
        );

        Worker::start(database, &id, job(None)).finish().await;
        let state = store.read(&id).await.unwrap().unwrap();
        assert!(staff::decisions(&state).starts_with(&kept), "{id}: a decision has changed");
        staff::assert_worked_through(&state, &journal, &id);
    };
    stream::iter(0..points).for_each_concurrent(4, trial).await;
    println!("killed at {points} points");
}

async fn race(database: &Database, job: Job) -> Vec<String> {
    let mut workers: Vec<_> = (0..8).map(|_| Worker::start(database, "t", job.clone())).collect();
    for worker in &mut workers {
        worker.wait_for("ready").await;
    }
    for worker in &mut workers {
        worker.go().await;
    }
    stream::iter(workers).then(Worker::finish).concat().await
}

#[track_caller]
fn assert_one_winner(reports: &[String]) {
    let count = |words: &[&str]| reports.iter().filter(|r| words.contains(&r.as_str())).count();
    assert_eq!((count(&["won"]), count(&["Busy", "Conflict"])), (1, 7), "{reports:?}");
}

async fn one_of_eight_workers_wins_a_conversation(database: &Database) {
    let store = database.store().await;
    // The first race is to create it, and the second to continue it.
    for turns in 1..=2 {
        assert_one_winner(&race(database, Job::Send("pay".into())).await);
        assert_eq!(Journal(database.file("t")).count("charge"), turns);
        let state = store.read("t").await.unwrap().unwrap();
        assert_eq!(user_texts(&state), vec!["pay"; turns]);
        assert_eq!(state.history().messages().len(), 3 * turns);
    }
}

async fn one_of_eight_workers_wins_an_approval(database: &Database) {
    let (store, journal) = (database.store().await, Journal(database.file("t")));
    desk::open(&store, "t", &journal).await.send("order").await.unwrap();
    assert_one_winner(&race(database, Job::Approve).await);
    assert_eq!(journal.lines("refund"), ["refund 4"]);
    assert!(!store.read("t").await.unwrap().unwrap().is_open());
}

async fn eight_workers_start_at_once_on_a_new_database(database: &Database) {
    assert_eq!(race(database, Job::Connect).await, ["won"; 8]);
    let page = database.store().await.list(Listing::all()).await.unwrap();
    assert_eq!(page.conversations.len(), 8);
}

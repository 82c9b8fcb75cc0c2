//! Workers that die, and requests that are stopped.

use std::time::Duration;

use swarm_core::history::CallStatus;
use swarm_core::{Outcome, json};
use swarm_restate::ErrorKind;

use crate::cluster::{Cluster, INACTIVITY};
use crate::{send_later, texts};

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn another_worker_finishes_the_turn_and_repeats_no_unkeyed_tool() {
    let mut cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let turn = send_later(&chat, "charge:tea charge:held charge:jam");
    cluster.wait_for("charge held", 1).await;
    let killed = cluster.kill_worker();

    assert_eq!(turn.await.unwrap().unwrap().text(), "[Ok, Interrupted, Ok]");
    let charges = cluster.folder.notes("charge");
    let charges: Vec<_> = charges.iter().map(|(note, pid)| (&**note, *pid == killed)).collect();
    assert_eq!(charges, [("charge tea", true), ("charge held", true), ("charge jam", false)]);
    let state = chat.read().await.unwrap().unwrap();
    assert_eq!(state.context_json().unwrap(), json!({ "charged": ["tea", "jam"] }));
    assert_eq!(texts(&chat).await, ["charge:tea charge:held charge:jam", "[Ok, Interrupted, Ok]"]);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_keyed_tool_runs_again_with_the_same_key() {
    let mut cluster = Cluster::start().await;
    let turn = send_later(&cluster.chat("a"), "ship:held");
    cluster.wait_for("ship", 1).await;
    cluster.kill_worker();
    cluster.folder.open_gate();

    assert_eq!(turn.await.unwrap().unwrap().text(), "[Ok]");
    let [first, second] = &cluster.folder.notes("ship")[..] else { panic!("two attempts") };
    assert_eq!(first.0, second.0);
    assert_ne!(first.1, second.1);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_cut_model_request_is_made_again_and_the_message_is_kept_once() {
    let mut cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let turn = send_later(&chat, "wait:held charge:tea");
    cluster.wait_for("wait", 1).await;
    cluster.kill_worker();
    cluster.folder.open_gate();

    assert_eq!(turn.await.unwrap().unwrap().text(), "[Ok]");
    assert_eq!(texts(&chat).await, ["wait:held charge:tea", "[Ok]"]);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn kills_at_random_moments_lose_no_message_and_repeat_no_call() {
    let mut cluster = Cluster::start().await;
    let (chat, mut random) = (cluster.chat("a"), fastrand::Rng::with_seed(6));
    let mut expected = Vec::new();
    for round in 0..20 {
        let steps: Vec<_> = (0..4).map(|step| format!("charge:{round}-{step}.")).collect();
        let turn = send_later(&chat, &steps.join(" "));
        cluster.wait_for(&format!("charge {round}-"), random.usize(..=4)).await;
        tokio::time::sleep(Duration::from_millis(random.u64(..15))).await;
        cluster.kill_worker();
        cluster.add_worker().await;

        let turn = turn.await.unwrap().unwrap();
        let calls: Vec<_> = turn.messages().iter().flat_map(|message| &message.calls).collect();
        assert_eq!(calls.len(), 4);
        for (step, call) in calls.iter().enumerate() {
            let runs = cluster.folder.notes(&format!("charge {round}-{step}.")).len();
            let outcome = (call.status, runs);
            let allowed = matches!(outcome, (CallStatus::Ok, 1) | (CallStatus::Interrupted, 0 | 1));
            assert!(allowed, "round {round}, step {step}: {outcome:?}");
        }
        expected.extend([steps.join(" "), turn.text().to_owned()]);
    }
    assert_eq!(texts(&chat).await, expected);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn an_approval_waits_with_no_worker_and_works_once() {
    let mut cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let turn = chat.send("refund:tea").await.unwrap();
    assert_eq!(turn.outcome(), Outcome::Paused);
    cluster.unfinished(0).await;
    cluster.kill_worker();
    cluster.kill_worker();
    cluster.add_worker().await;

    assert_eq!(chat.read().await.unwrap().unwrap().pending(), turn.pending());
    let approvals = (0..8).map(|_| chat.approve(turn.pending()[0].id()));
    let approvals = futures_util::future::join_all(approvals).await;
    let (won, lost): (Vec<_>, Vec<_>) = approvals.into_iter().partition(Result::is_ok);
    assert_eq!(won.len(), 1);
    assert!(lost.into_iter().all(|lost| lost.unwrap_err().kind() == ErrorKind::NotPending));
    assert_eq!(cluster.folder.notes("refund").len(), 1);
    assert_eq!(texts(&chat).await, ["refund:tea", "[Ok]"]);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn an_approved_call_runs_once_though_its_worker_or_its_request_is_stopped() {
    let mut cluster = Cluster::start().await;
    for (done, how) in ["worker", "cancel", "kill"].into_iter().enumerate() {
        let chat = cluster.chat(how);
        let id = chat.send("charge:tea refund:held").await.unwrap().pending()[0].id().to_owned();
        let stop = async {
            cluster.wait_for("refund", done + 1).await;
            match how {
                "worker" => _ = cluster.kill_worker(),
                how => cluster.stop_request(how).await,
            }
        };
        let (mut turn, ()) = tokio::join!(chat.approve(&id), stop);
        if how != "worker" {
            assert_eq!(turn.unwrap_err().kind(), ErrorKind::Cancelled, "{how}");
            assert_eq!(chat.approve(&id).await.unwrap_err().kind(), ErrorKind::NotPending);
            turn = chat.proceed().await;
        }
        assert_eq!(turn.unwrap().text(), "[Ok, Interrupted]", "{how}");
        assert_eq!(cluster.folder.notes("refund").len(), done + 1);
    }
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_slow_model_is_not_taken_for_a_crash() {
    let cluster = Cluster::start().await;
    let turn = send_later(&cluster.chat("a"), "wait:held charge:tea");
    cluster.wait_for("wait", 1).await;
    tokio::time::sleep(INACTIVITY + Duration::from_secs(2)).await;
    cluster.folder.open_gate();

    assert_eq!(turn.await.unwrap().unwrap().text(), "[Ok]");
    assert_eq!(cluster.folder.notes("wait").len(), 1);
}

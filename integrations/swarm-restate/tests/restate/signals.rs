//! Steering and stopping a turn from another process.

use swarm_core::json;
use swarm_restate::{ErrorKind, Listing, Status};

use crate::cluster::Cluster;
use crate::{send_later, texts};

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn each_steering_message_reaches_the_agent_once_though_the_worker_dies() {
    let mut cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    assert_eq!(chat.steer("early").await.unwrap_err().kind(), ErrorKind::RunEnded);
    let turn = send_later(&chat, "ship:held");
    cluster.wait_for("ship", 1).await;

    let (one, rude, two) = tokio::join!(chat.steer("x"), chat.steer("rude"), chat.steer("x"));
    assert_eq!(rude.unwrap_err().kind(), ErrorKind::Refused);
    cluster.kill_worker();
    let notice = chat.steer_notice("charge:jam").await.unwrap();
    cluster.folder.open_gate();

    let turn = turn.await.unwrap().unwrap();
    assert_eq!(texts(&chat).await, ["ship:held", "x", "x", "charge:jam", "[Ok]"]);
    for id in [one.unwrap(), two.unwrap(), notice] {
        assert!(turn.messages().iter().any(|message| message.id == id));
    }
    assert_eq!(chat.steer("late").await.unwrap_err().kind(), ErrorKind::RunEnded);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_worker_that_dies_between_saving_a_message_and_saying_so_does_not_double_it() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let turn = send_later(&chat, "charge:held");
    cluster.wait_for("charge", 1).await;

    let id = chat.steer("die:").await.unwrap();
    assert_eq!(turn.await.unwrap().unwrap().messages()[1].id, id);
    assert_eq!(cluster.folder.notes("die").len(), 1);
    assert_eq!(texts(&chat).await, ["charge:held", "die:", "[]"]);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_stop_reaches_the_turn_on_any_worker_and_leaves_it_open() {
    let mut cluster = Cluster::start().await;
    for (done, id) in ["alive", "killed"].into_iter().enumerate() {
        let chat = cluster.chat(id);
        assert!(!chat.stop().await.unwrap());
        let turn = send_later(&chat, "charge:tea ship:held");
        cluster.wait_for("ship", done + 1).await;
        if id == "killed" {
            cluster.kill_worker();
        }
        assert!(chat.stop().await.unwrap());
        assert!(chat.read().await.unwrap().unwrap().is_stopped());
        assert_eq!(turn.await.unwrap().unwrap_err().kind(), ErrorKind::Stopped);
        assert_eq!(cluster.post(id, "stop", json!({})).await, (200, json!(false)));
    }
    let stopped = cluster.client().list(Listing::with_status(Status::Stopped)).await.unwrap();
    assert_eq!(stopped.conversations.len(), 2);

    cluster.folder.open_gate();
    assert_eq!(cluster.chat("alive").proceed().await.unwrap().text(), "[Ok, Ok]");
    assert_eq!(cluster.chat("killed").send("hello").await.unwrap().text(), "[]");
    assert_eq!(cluster.folder.notes("charge").len(), 2);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_signal_does_not_wait_for_a_request_that_was_killed() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let turn = send_later(&chat, "charge:held");
    cluster.wait_for("charge", 1).await;
    cluster.stop_request("kill").await;
    turn.await.unwrap().unwrap_err();

    assert!(!chat.stop().await.unwrap());
    assert_eq!(chat.steer("hello").await.unwrap_err().kind(), ErrorKind::RunEnded);
}

//! Calls that wait for a person.

use std::time::Duration;

use swarm_core::history::{Call, CallStatus, Verdict};
use swarm_core::{Decision, Outcome, json};
use swarm_restate::{ErrorKind, Listing, Remote};

use crate::cluster::Cluster;
use crate::{send_later, texts};

async fn last_call(chat: &Remote) -> Call {
    chat.read().await.unwrap().unwrap().history().calls().next_back().unwrap().clone()
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn staff_preview_and_edit_a_deferred_call_while_the_customer_chats() {
    let cluster = Cluster::start().await;
    let (client, chat) = (cluster.client(), cluster.chat("a"));
    assert_eq!(chat.send("charge:tea pay:jam").await.unwrap().text(), "[Ok, Deferred]");
    let chatting = send_later(&chat, "wait:held");
    cluster.wait_for("wait", 1).await;

    let waiting = client.list(Listing::awaiting_approval()).await.unwrap().conversations;
    let call = client.conversation(&waiting[0].id).pending().await.unwrap().remove(0);
    let preview = chat.preview(call.id()).await.unwrap();
    assert_eq!(preview.description, "Pay for an item, once staff have agreed.");
    assert_eq!(preview.context, Some(json!({ "charged": ["tea"] })));
    assert_eq!(chat.preview("other").await.unwrap_err().kind(), ErrorKind::NotPending);
    cluster.folder.open_gate();
    chatting.await.unwrap().unwrap();

    let edit =
        |arguments| chat.decide(call.id(), Decision::approve().by("kim").arguments(arguments));
    for misfit in [json!({}), json!(null)] {
        assert_eq!(edit(misfit).await.unwrap_err().kind(), ErrorKind::InvalidDecision);
    }
    assert_eq!(edit(json!({ "item": "bun" })).await.unwrap().text(), "[Ok]");
    assert_eq!(cluster.folder.notes("pay")[0].0, "pay bun");
    assert_eq!(last_call(&chat).await.decisions[0].by.as_deref(), Some("kim"));
    assert!(client.list(Listing::awaiting_approval()).await.unwrap().conversations.is_empty());
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn another_language_answers_edits_and_rejects() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let edited = Verdict::Edited(json!({ "item": "bun" }).as_object().unwrap().clone());
    for (message, kind, field, misfit, value, verdict) in [
        ("choose:tea", "answer", "value", json!(300), json!(3), Verdict::Answered(json!(3))),
        ("refund:tea", "approve", "arguments", json!(null), json!({ "item": "bun" }), edited),
        ("refund:tea", "reject", "reason", json!(1), json!("no"), Verdict::Rejected("no".into())),
    ] {
        let id = chat.send(message).await.unwrap().pending()[0].id().to_owned();
        for (value, status) in [(misfit, 400), (value, 200)] {
            let body = json!([{ kind: { "id": id, "by": "kim", field: value } }]);
            assert_eq!(cluster.post("a", "decide", body).await.0, status, "{kind}");
        }
        let decision = last_call(&chat).await.decisions.remove(0);
        assert_eq!((decision.verdict, decision.by.as_deref()), (verdict, Some("kim")));
    }
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_message_that_meets_a_pending_approval_is_answered_after_the_decision() {
    let mut cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let first = send_later(&chat, "wait:held refund:tea");
    cluster.wait_for("wait", 1).await;
    let second = send_later(&chat, "card 4111");
    cluster.unfinished(2).await;
    cluster.folder.open_gate();
    let (first, second) = (first.await.unwrap().unwrap(), second.await.unwrap().unwrap());
    assert_eq!((second.outcome(), second.pending()), (Outcome::Paused, first.pending()));
    assert_eq!(chat.send("rude").await.unwrap_err().kind(), ErrorKind::Refused);
    chat.notify("charge:jam").await.unwrap();
    assert_eq!(chat.read().await.unwrap().unwrap().queued_messages().count(), 2);

    cluster.kill_worker();
    chat.approve(first.pending()[0].id()).await.unwrap();
    assert_eq!(texts(&chat).await, ["wait:held refund:tea", "card ****", "charge:jam", "[Ok]"]);
    assert_eq!(cluster.folder.notes("refund").len(), 1);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_deferred_call_runs_at_most_once_and_keeps_its_decision_whenever_its_worker_dies() {
    let mut cluster = Cluster::start().await;
    let mut random = fastrand::Rng::with_seed(16);
    for round in 0..12 {
        let item = if round == 0 { "held".to_owned() } else { format!("{round}.") };
        let (chat, note) = (cluster.chat(&item), format!("pay {item}"));
        let id = chat.send(format!("pay:{item}")).await.unwrap().pending()[0].id().to_owned();
        let kill = async {
            cluster.wait_for(&note, usize::from(round % 3 == 0)).await;
            tokio::time::sleep(Duration::from_millis(random.u64(..25))).await;
            cluster.kill_worker();
            cluster.add_worker().await;
        };
        let (turn, ()) = tokio::join!(chat.decide(&id, Decision::approve().by("kim")), kill);
        assert_eq!(turn.unwrap().pending(), []);

        let call = last_call(&chat).await;
        let deciders: Vec<_> = call.decisions.iter().map(|it| it.by.as_deref()).collect();
        assert_eq!(deciders, [Some("kim")], "round {round}");
        let outcome = (call.status, cluster.folder.notes(&note).len());
        let allowed = matches!(outcome, (CallStatus::Ok, 1) | (CallStatus::Interrupted, 0 | 1));
        assert!(allowed, "round {round}: {outcome:?}");
        assert_eq!(chat.approve(&id).await.unwrap_err().kind(), ErrorKind::NotPending);
    }
}

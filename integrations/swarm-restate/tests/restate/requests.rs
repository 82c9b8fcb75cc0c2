//! Each handler, and each way that it can fail.

use swarm_core::history::Role;
use swarm_core::{Decision, Handover, Outcome, json};
use swarm_restate::{Client, Conversations, ErrorKind};

use crate::cluster::{Cluster, address_of};
use crate::{send_later, texts};

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_second_message_queues_while_readers_and_other_conversations_go_on() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let first = send_later(&chat, "charge:held");
    cluster.wait_for("charge held", 1).await;
    let second = send_later(&chat, "charge:tea charge:jam");
    cluster.unfinished(2).await;

    assert_eq!(cluster.chat("b").send("hello").await.unwrap().text(), "[]");
    assert_eq!(texts(&chat).await, ["charge:held"]);
    assert_eq!(cluster.folder.notes("charge").len(), 1);
    cluster.folder.open_gate();
    first.await.unwrap().unwrap();
    second.await.unwrap().unwrap();
    assert_eq!(texts(&chat).await, ["charge:held", "[Ok]", "charge:tea charge:jam", "[Ok, Ok]"]);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn restate_does_not_retry_a_failed_model_request() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let error = chat.send("charge:tea fail:").await.unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Model, "overloaded"));
    assert_eq!(cluster.folder.notes("fail").len(), 1);

    cluster.folder.open_gate();
    assert_eq!(chat.proceed().await.unwrap().text(), "[Ok]");
    assert_eq!(cluster.folder.notes("charge").len(), 1);
    assert_eq!(chat.proceed().await.unwrap_err().kind(), ErrorKind::NothingOpen);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn decisions_are_recorded_together_or_not_at_all() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let id = chat.send("refund:tea").await.unwrap().pending()[0].id().to_owned();
    let both = [(&*id, Decision::approve()), ("other", Decision::approve())];
    assert_eq!(chat.decide_all(both).await.unwrap_err().kind(), ErrorKind::NotPending);
    assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Paused);

    assert_eq!(chat.reject(id, "too late").await.unwrap().text(), "[Rejected]");
    assert_eq!(cluster.folder.notes("refund"), []);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn every_id_is_its_own_conversation_with_its_own_dependencies() {
    let cluster = Cluster::start().await;
    for id in ["a", "A", "a/b", "a%2Fb", "a b", "a+b", "a?b#c", "a\\b", "zoë 東京", "send"] {
        let turn = cluster.chat(id).send("who:").await.unwrap();
        assert_eq!(turn.messages()[0].calls[0].result, id);
        assert_eq!(texts(&cluster.chat(id)).await.len(), 2);
    }
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_long_conversation_is_read_whole_and_deleted() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    assert!(chat.read().await.unwrap().is_none());
    let mut expected = Vec::new();
    for number in 0..12 {
        let text = format!("{number} {}", "\"long\" ".repeat(2_000));
        chat.once(number.to_string()).send(&text).await.unwrap();
        expected.extend([text, "[]".to_owned()]);
    }
    chat.once("0").send(&expected[0]).await.unwrap();
    chat.append_reply("Kim", "I can help.").await.unwrap();
    chat.append_message("Thanks.").await.unwrap();
    expected.extend(["I can help.".to_owned(), "Thanks.".to_owned()]);
    assert_eq!(texts(&chat).await, expected);

    chat.delete().await.unwrap();
    assert!(chat.read().await.unwrap().is_none());
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_flow_runs_directly() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    assert_eq!(chat.run("doubling", 3, "go").await.unwrap().output::<u32>().unwrap(), 6);
    assert_eq!(chat.run("doubling", "three", "go").await.unwrap_err().kind(), ErrorKind::Input);
    let error = chat.run("triple", 3, "go").await.unwrap_err();
    assert_eq!(error.to_string(), r#"no flow `triple` is served, only ["doubling", "sorting"]"#);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_flow_branches_and_recovers_and_stays_in_its_arm_on_another_worker() {
    let mut cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    assert_eq!(chat.run("sorting", 8, "go").await.unwrap().output::<u32>().unwrap(), 4);

    // `try` gives 7 for an odd number, `or` doubles that, and the arm for 14 needs approval.
    let paused = chat.run("sorting", 3, "go").await.unwrap();
    assert_eq!(chat.send("hello").await.unwrap_err().kind(), ErrorKind::ApprovalPending);
    cluster.kill_worker();
    assert_eq!(chat.approve(paused.pending()[0].id()).await.unwrap().output::<u32>().unwrap(), 28);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_subswarm_takes_a_handoff_or_a_handover_and_a_notice_starts_a_turn() {
    let mut cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let paused = chat.send("to:Office refund:tea").await.unwrap();
    cluster.kill_worker();
    assert_eq!(chat.approve(paused.pending()[0].id()).await.unwrap().agent(), "Office::keeper");
    assert_eq!(cluster.folder.notes("refund").len(), 1);

    assert_eq!(chat.hand_to("nobody").await.unwrap_err().kind(), ErrorKind::Input);
    let turn = chat.hand_to(Handover::to("clerk").note("charge:tea")).await.unwrap();
    assert_eq!((turn.agent(), turn.text()), ("clerk", "[Ok]"));
    let turn = chat.notify("charge:jam").await.unwrap();
    assert_eq!((turn.transcript()[0].role, turn.text()), (Role::Notice, "[Ok]"));
    let (_, turn) = cluster.post("a", "hand_to", json!({ "agent": "Office" })).await;
    assert_eq!(turn["agent"], "Office::keeper");
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn an_overflow_is_recovered_from_and_the_history_stays_whole() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    assert_eq!(chat.send("dump:").await.unwrap().text(), "[Ok]");
    cluster.wait_for("shortened a", 1).await;
    chat.compact(0).await.unwrap();
    assert_eq!(chat.send("charge:tea").await.unwrap().text(), "[Ok]");

    let state = chat.read().await.unwrap().unwrap();
    assert_eq!(state.history().calls().next().unwrap().result.len(), 900_000);
    assert!(state.usage_by_agent().contains_key("(summary)"));
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn costs_are_kept_and_capped() {
    let cluster = Cluster::start().await;
    let (chat, two_replies) = (cluster.chat("capped"), Some("0.002".parse().unwrap()));
    assert_eq!(chat.send("charge:tea").await.unwrap().costs().total().amount, two_replies);
    assert_eq!(chat.send("more").await.unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(chat.read().await.unwrap().unwrap().costs().total().amount, two_replies);

    let chat = cluster.chat("unpriced");
    assert_eq!(chat.send("hello").await.unwrap_err().kind(), ErrorKind::Unpriced);
    assert!(chat.read().await.unwrap().is_none());
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_step_too_large_for_restate_fails_once_and_the_conversation_goes_on() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    assert_eq!(chat.send("bloat:").await.unwrap_err().kind(), ErrorKind::TooLarge);
    assert_eq!(chat.proceed().await.unwrap().text(), "[Interrupted]");
    assert_eq!(cluster.folder.notes("bloat").len(), 1);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn failures_are_typed_and_final() {
    let cluster = Cluster::start().await;
    for (id, kind, text) in [
        ("stranger", ErrorKind::Open, "no such customer"),
        ("unstored", ErrorKind::Open, "nothing would be saved"),
        ("panics", ErrorKind::Turn, "panicked"),
    ] {
        let error = cluster.chat(id).send("hello").await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
    }
    let elsewhere = Client::new(&address_of("INGRESS"), "Missing").unwrap().conversation("a");
    assert_eq!(elsewhere.send("hello").await.unwrap_err().kind(), ErrorKind::Restate);

    let (status, error) = cluster.post("a", "send", json!({ "txt": "hello" })).await;
    assert_eq!(status, 400);
    assert!(error["message"].as_str().unwrap().starts_with("input: the body does not fit `send`"));

    cluster.set_state("damaged", &json!({ "head": "{" })).await;
    let chat = cluster.chat("damaged");
    assert_eq!(chat.send("hello").await.unwrap_err().kind(), ErrorKind::SavedState);
    assert_eq!(chat.read().await.unwrap_err().kind(), ErrorKind::SavedState);
    chat.delete().await.unwrap();
    assert!(chat.read().await.unwrap().is_none());
}

#[tokio::test]
async fn bad_names_addresses_and_ids_are_refused_before_any_request() {
    use crate::desk::{Desk, Folder};

    let model = swarm_core::models::ScriptedModel::default().model();
    let swarm = Desk::new(model, Folder(Default::default()));
    let service = Conversations::new("front desk", swarm, |_, _| async { Err("unused".into()) });
    assert!(service.unwrap_err().to_string().starts_with("`front desk` cannot name"));
    assert_eq!(Client::new("localhost:8080", "Desk").unwrap_err().kind(), ErrorKind::Input);

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client =
        Client::new(&format!("http://{}", listener.local_addr().unwrap()), "Desk").unwrap();
    for id in ["", ".", "..", "a\nb"] {
        assert_eq!(client.conversation(id).read().await.unwrap_err().kind(), ErrorKind::Input);
    }
}

#[tokio::test]
async fn a_workers_connections_send_small_writes_at_once() {
    let listener = swarm_restate::listen("127.0.0.1:0".parse().unwrap()).unwrap();
    let _server = tokio::net::TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    assert!(listener.accept().await.unwrap().0.nodelay().unwrap());
}

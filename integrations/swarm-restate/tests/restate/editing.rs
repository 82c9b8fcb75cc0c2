//! Regenerating, rewinding, forking and importing.

use swarm_core::history::parse_transcript;
use swarm_core::json;
use swarm_restate::ErrorKind;

use crate::cluster::Cluster;
use crate::texts;

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_rewind_takes_back_words_and_keeps_deeds() {
    let mut cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    let first = chat.send("charge:tea").await.unwrap();
    let answer = chat.regenerate().await.unwrap().messages().last().unwrap().id;
    assert_ne!(answer, first.messages().last().unwrap().id);
    assert_eq!(chat.rewind(answer).await.unwrap_err().kind(), ErrorKind::Input);
    let paused = chat.send("refund:tea").await.unwrap();

    chat.rewind(first.transcript()[0].id).await.unwrap();
    cluster.kill_worker();
    let withdrawn = chat.approve(paused.pending()[0].id()).await.unwrap_err();
    assert_eq!(withdrawn.kind(), ErrorKind::NotPending);
    let typo = chat.send("helo").await.unwrap().transcript()[0].id;
    assert_eq!(chat.edit(typo, "rude").await.unwrap_err().kind(), ErrorKind::Refused);
    chat.edit(typo, "hello").await.unwrap();
    assert_eq!(texts(&chat).await, ["hello", "[]"]);
    assert_eq!(chat.read().await.unwrap().unwrap().history().calls().count(), 1);
    assert_eq!(cluster.folder.notes("charge").len(), 1);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_fork_goes_its_own_way_and_takes_no_id_that_is_taken() {
    let cluster = Cluster::start().await;
    let chat = cluster.chat("a");
    assert_eq!(chat.fork_into("b").await.unwrap_err().kind(), ErrorKind::Input);
    let id = chat.send("pay:jam").await.unwrap().pending()[0].id().to_owned();

    let fork = chat.fork_into("b").await.unwrap();
    assert_eq!(fork.approve(&id).await.unwrap_err().kind(), ErrorKind::NotPending);
    fork.send("charge:tea").await.unwrap();
    for taken in ["a", "b", ".."] {
        assert_eq!(chat.fork_into(taken).await.unwrap_err().kind(), ErrorKind::Input);
    }
    chat.approve(&id).await.unwrap();
    assert_eq!(texts(&chat).await, ["pay:jam", "[Deferred]", "[Ok]"]);
    assert_eq!(texts(&fork).await, ["pay:jam", "[Deferred]", "charge:tea", "[Ok]"]);
    assert_eq!(cluster.folder.notes("pay").len(), 1);
    let (_, refusal) = cluster.post("c", "create", json!({})).await;
    assert!(refusal["message"].as_str().unwrap().contains("not public"), "{refusal}");
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn a_transcript_is_imported_once() {
    let cluster = Cluster::start().await;
    let transcript = json!([
        { "role": "user", "content": "charge:tea" },
        { "role": "assistant", "content": "No." },
    ]);
    let (chat, messages) = (cluster.chat("a"), parse_transcript(&transcript.to_string()).unwrap());
    chat.import(messages.clone()).await.unwrap();
    assert_eq!(chat.import(messages).await.unwrap_err().kind(), ErrorKind::Input);
    assert_eq!(chat.regenerate().await.unwrap().text(), "[Ok]");

    assert_eq!(cluster.post("b", "import", json!({ "transcript": 7 })).await.0, 400);
    cluster.post("b", "import", json!({ "transcript": transcript })).await;
    assert_eq!(texts(&cluster.chat("b")).await, ["charge:tea", "No."]);
}

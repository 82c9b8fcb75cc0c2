use super::*;
use crate::memory_store::Memory;

#[tokio::test]
async fn a_fork_shares_no_pending_call_and_runs_no_approved_one() {
    let model = script([calls(["refund", "pay"]), say("In the fork."), say("In the source.")]);
    let (_, mut chat, log) = shop(model.model());
    let id = chat.send("Pay.").await.unwrap().pending()[0].id().to_owned();
    let mut fork = chat.fork().unwrap();
    assert_kind!(fork.approve(&id).unwrap_err(), ErrorKind::NotPending(_));
    assert_eq!(statuses(&fork), [CallStatus::Ok, CallStatus::NotRun]);

    chat.approve(&id).unwrap();
    let mut fork = chat.fork().unwrap();
    fork.send("And now?").await.unwrap();
    assert_eq!((log.entries(), *fork.context()), (vec!["refund".to_owned()], 1));
    chat.proceed().await.unwrap();
    assert_eq!(log.entries(), ["refund", "pay"]);
}

#[tokio::test(start_paused = true)]
async fn a_fork_shares_no_call_key() {
    let model = script([calls(["ship"]), calls(["ship"]), say("Done."), say("Done.")]);
    let (_, mut chat, log) = shop(model.model());
    cancel_after(5, chat.send("Ship it.")).await;
    let mut fork = chat.fork().unwrap();
    assert_kind!(fork.proceed().await.unwrap_err(), ErrorKind::NothingOpen);
    fork.regenerate().await.unwrap();
    chat.proceed().await.unwrap();
    let [first, forked, repeated] = &log.entries()[..] else { panic!("{:?}", log.entries()) };
    assert!(first == repeated && first != forked);
}

#[tokio::test(start_paused = true)]
async fn a_stored_fork_goes_its_own_way() {
    let start = [calls(["errand"]), calls(["refund"]), say("Ran."), say("TAKEN BACK"), say("One.")];
    let model = script(start).then(calls(["errand"])).then(calls(["pay"])).then(say("Two."));
    let (swarm, store) = (shop(model.model()).0, Memory::default());
    let mut chat = swarm.open(&store, "a", 0).await.unwrap();
    chat.send("Go.").await.unwrap();
    chat.regenerate().await.unwrap();
    chat.send("Pay.").await.unwrap();
    let source = store.text("a");

    let mut fork = chat.fork_into(&store, "b").await.unwrap();
    assert_lacks!(store.text("b").unwrap(), "TAKEN BACK");
    fork.regenerate().await.unwrap();
    let reopened = swarm.open(&store, "b", 0).await.unwrap();
    assert_eq!(saved(&reopened), saved(&fork));
    assert_eq!(story(reopened.history()), ["Go.", "<errand>", "One.", "Pay.", "Two."]);
    assert_has!(fork.fork_into(&store, "a").await.unwrap_err(), "already has a conversation `a`");
    assert_eq!((store.text("a"), chat.pending().len()), (source, 1));
}

#[tokio::test]
async fn a_rewind_in_a_fork_says_how_many_of_its_messages_came_from_the_source() {
    let model =
        script([say("One."), calls(["refund"]), say("Two."), calls(["refund"]), say("Three.")]);
    let (_, mut chat, _) = shop(model.model());
    chat.send("First.").await.unwrap();
    chat.send("Second.").await.unwrap();
    let mut fork = chat.fork().unwrap();
    fork.send("Third.").await.unwrap();
    for text in ["Third.", "Second.", "First."] {
        fork.rewind(id_of(&fork, text)).await.unwrap();
    }
    // The source's refund outlasts the second rewind, and is still the source's in the third.
    let inherited: Vec<_> = fork.history().rewinds().iter().map(|it| it.inherited).collect();
    assert_eq!(inherited, [0, 3, 3]);
}

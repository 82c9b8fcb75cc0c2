//! Staff decide in one process while the customer chats in another.

use std::time::Duration;

use swarm_core::Turn;

use super::*;
use crate::memory_store::{Fault, Memory};

struct Site {
    swarm: Swarm<Shop>,
    store: Memory,
    log: Log,
}

impl Site {
    /// A stored conversation in which a refund waits. The model makes the call that the user names.
    async fn new() -> (Self, String) {
        let model = Paced::new(|request| {
            let last = request.messages.last().unwrap();
            (20, Ok(if last.role == Role::User { calls([&*last.text]) } else { say("Done.") }))
        });
        let (store, log) = (Memory::default(), Log::default());
        let swarm = Shop::new(model.model(), Bank::default(), log.clone());
        let site = Self { swarm: swarm.lease(Duration::from_secs(1)), store, log };
        let id = site.open().await.send(REFUND).await.unwrap().pending()[0].id().to_owned();
        (site, id)
    }

    async fn open(&self) -> Conversation<Shop> {
        self.swarm.open(&self.store, "c1", visit()).await.unwrap()
    }

    async fn deliver(&self, command: impl Into<Command<Shop>>) -> Result<Turn, Error> {
        self.swarm.deliver(&self.store, "c1", visit(), command).await
    }
}

#[tokio::test(start_paused = true)]
async fn neither_a_decision_nor_a_message_is_lost_whenever_they_meet() {
    for delay in (0..200).step_by(3) {
        let (site, id) = Site::new().await;
        let customer = async {
            for _ in 0..3 {
                site.deliver("click").await.unwrap();
                sleep(10).await;
            }
        };
        let staff = async {
            sleep(delay).await;
            site.deliver(Command::decide(&id, Decision::approve().by("kim"))).await.unwrap();
        };
        tokio::join!(customer, staff);
        let chat = site.open().await;
        assert_eq!(site.log.entries(), ["refund 80 to DE1"]);
        assert_eq!((chat.context().clicks, chat.context().account.refunded), (3, 80));
    }
}

#[tokio::test(start_paused = true)]
async fn a_colleagues_reply_is_delivered_once_the_running_turn_has_ended() {
    let (site, _) = Site::new().await;
    let staff = async {
        sleep(5).await;
        site.deliver(Command::append_reply("kim", "Kim here.")).await.unwrap();
        site.deliver(Command::append_message("Hello, Kim.")).await.unwrap();
    };
    let (customer, ()) = tokio::join!(site.deliver("click"), staff);
    assert_eq!(customer.unwrap().text(), "Done.");
    let chat = site.open().await;
    let texts: Vec<_> = chat.history().messages().iter().map(|message| &*message.text).collect();
    assert!(texts.ends_with(&["Done.", "Kim here.", "Hello, Kim."]), "{texts:?}");
}

#[tokio::test(start_paused = true)]
async fn a_handle_from_before_the_decision_cannot_write_over_it() {
    let (site, id) = Site::new().await;
    let (mut customer, mut staff) = (site.open().await, site.open().await);
    staff.approve(&id).unwrap();
    staff.save().await.unwrap();
    assert_kind!(customer.send("click").await.unwrap_err(), ErrorKind::Conflict);
    assert_eq!(site.open().await.send("click").await.unwrap().closed_calls().count(), 1);
    assert_eq!(site.log.entries(), ["refund 80 to DE1"]);
}

#[tokio::test(start_paused = true)]
async fn a_worker_may_die_at_any_commit_after_the_decision_is_saved() {
    for commit in 1..=3 {
        let (site, id) = Site::new().await;
        let mut staff = site.open().await;
        staff.decide(&id, Decision::approve().by("kim")).unwrap();
        staff.save().await.unwrap();
        site.store.set_fault(Some((commit, Fault::Dies)));
        staff.proceed().await.unwrap_err();
        site.store.set_fault(None);
        site.deliver(Command::proceed()).await.unwrap();
        assert_eq!(site.log.entries(), ["refund 80 to DE1"]);
        assert_eq!(last_call(&site.open().await).decisions[0].by.as_deref(), Some("kim"));
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_decisions_that_are_delivered_together_one_stands() {
    let (site, id) = Site::new().await;
    let deliver = |name| site.deliver(Command::decide(&id, Decision::approve().by(name)));
    let (first, second) = tokio::join!(deliver("kim"), deliver("lee"));
    let (won, lost) = if first.is_ok() { (first, second) } else { (second, first) };
    assert_eq!(won.unwrap().text(), "Done.");
    assert_kind!(lost.unwrap_err(), ErrorKind::NotPending(_));
    assert_eq!(site.log.entries(), ["refund 80 to DE1"]);
}

#[tokio::test(start_paused = true)]
async fn a_delivery_that_the_store_has_taken_is_not_made_again() {
    let (site, _) = Site::new().await;
    let delete = async {
        sleep(10).await;
        site.store.delete("c1");
    };
    let (delivered, ()) = tokio::join!(site.deliver("click"), delete);
    assert_kind!(delivered.unwrap_err(), ErrorKind::Conflict);
    assert_eq!(site.store.text("c1"), None);
}

#[tokio::test(start_paused = true)]
async fn a_decision_is_acted_on_even_if_the_turn_before_it_was_not_saved() {
    let (site, id) = Site::new().await;
    let mut chat = site.open().await;
    site.store.set_fault(Some((2, Fault::Fails)));
    assert_kind!(chat.notify("News.").await.unwrap_err(), ErrorKind::Store(_));
    chat.perform(Command::decide(id, Decision::approve())).await.unwrap();
    assert_eq!(site.log.entries(), ["refund 80 to DE1"]);
}

//! What a server needs of a conversation: to know a request again, and to know that a turn began.

use swarm_core::hooks::{self, Point, Refusal};
use swarm_core::{Command, UserMessage};

use crate::memory_store::{Memory, own_id};
use crate::support::*;

agents!(desk[]);

swarm! {
    Desk(ctx: u32) {
        agents: [desk];
        start: desk;
        flow ask = desk -> user;
    }
}

fn swarm() -> Swarm<Desk> {
    let screen = hooks::from_fn(|point, _| match point {
        Point::Message(message) if message.text == "rude" => Err(Refusal::new("no")),
        Point::Message(message) => {
            *message = message.text.to_uppercase().into();
            Ok(())
        }
        _ => Ok(()),
    });
    Desk::new(Model::from_fn(|_| Ok(say("Yes?")))).hook(screen)
}

fn texts(history: &History) -> Vec<&str> {
    history.messages().iter().map(|message| &*message.text).collect()
}

#[tokio::test]
async fn a_client_id_and_the_latest_keys_are_saved_with_their_turn() {
    let (blank, store, id) = (swarm().conversation(7), Memory::default(), own_id());
    let mut chat = blank.open(&store, &id).await.unwrap();
    assert!((0..9).all(|key| chat.note_request(&key.to_string())));
    chat.send(UserMessage::new("hi").client_id("m1")).await.unwrap();
    assert!(chat.note_request("refused"));
    chat.send("rude").await.unwrap_err();

    let mut chat = swarm().conversation(8).open(&store, &id).await.unwrap();
    let first = &chat.history().messages()[0];
    assert_eq!((&*first.text, first.client_id.as_deref(), *chat.context()), ("HI", Some("m1"), 7));
    assert_eq!(
        ["1", "8", "0", "refused"].map(|key| chat.note_request(key)),
        [false, false, true, true]
    );
    assert!(chat.open(&store, "another").await.unwrap().history().messages().is_empty());
}

#[tokio::test]
async fn an_edit_starts_without_the_old_words_or_else_changes_nothing() {
    let (store, id) = (Memory::default(), own_id());
    let mut chat = swarm().open(&store, &id, 0).await.unwrap();
    chat.send("one").await.unwrap();
    let (old, stale) = (chat.history().messages()[0].id, chat.open(&store, &id).await.unwrap());

    let refused = chat.start(Command::edit(old, "rude"));
    assert!(refused.handle().started().await.is_none());
    let (chat, _) = refused.wait().await;
    assert_eq!(texts(chat.history()), ["ONE", "Yes?"]);

    let run = chat.start(Command::edit(old, "two"));
    assert_eq!(texts(run.handle().started().await.unwrap().history()), ["TWO"]);
    assert_eq!(texts(run.wait().await.0.history()), ["TWO", "Yes?"]);

    let turned_away = stale.start(Command::edit(old, "three"));
    assert!(turned_away.handle().started().await.is_none());
    let (stale, result) = turned_away.wait().await;
    assert!(matches!(result.unwrap_err().kind(), ErrorKind::Conflict));
    assert_eq!(texts(stale.history()), ["ONE", "Yes?"]);
}

#[tokio::test]
async fn a_user_step_keeps_its_question() {
    let mut chat = swarm().conversation(0);
    chat.perform(Command::run(Desk::ask, "go")).await.unwrap();
    assert_eq!(chat.state().open_steps()[1].question.as_deref(), Some("Yes?"));
    chat.send("no").await.unwrap();
    let questions: Vec<_> = chat.state().steps().iter().map(|it| it.question.as_deref()).collect();
    assert_eq!(questions, [None, Some("Yes?"), None]);
}

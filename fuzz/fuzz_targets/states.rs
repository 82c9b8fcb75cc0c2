//! Saved conversations. An input is a state's JSON, or a store's head and records with blank lines
//! between them. Its length picks how the conversation is carried on.
//!
//! It is refused or it opens, and whatever it saves from then on opens again with the same history.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use swarm_core::store::{Revision, Stored};
use swarm_core::{Conversation, State, serde_json};
use swarm_fuzz::office::{OFFICE, Office};
use swarm_fuzz::store::OneChat;
use swarm_fuzz::{mutate, run};

async fn open(input: &str, store: &OneChat) -> Option<Conversation<Office>> {
    let Some((head, records)) = input.split_once("\n\n") else {
        return OFFICE.resume(serde_json::from_str(input).ok()?).ok();
    };
    let revision = Revision { number: 1, writer: String::new() };
    let records = records.split("\n\n").map(String::from).collect();
    *store.0.lock().unwrap() = Some(Stored::new(revision, head.into(), records));
    OFFICE.open(store, "chat", ()).await.ok()
}

async fn carry_on(chat: &mut Conversation<Office>, way: usize) {
    let first = chat.history().messages().first().map(|message| message.id).unwrap_or_default();
    match way % 5 {
        0 => _ = chat.regenerate().await,
        1 => _ = chat.rewind(first).await,
        2 => _ = chat.compact(1).await,
        3 => _ = chat.fork(),
        _ => {
            for call in chat.pending() {
                _ = (chat.preview(call.id()), chat.approve(call.id()));
            }
            _ = chat.proceed().await;
        }
    }
    _ = chat.send("Go on.").await;
}

fuzz_target!(|input: &str| run(async {
    let store = OneChat::default();
    let Some(mut chat) = open(input, &store).await else { return };
    carry_on(&mut chat, input.len()).await;
    if let Ok(saved) = serde_json::to_string(chat.state()) {
        assert_eq!(serde_json::from_str::<State>(&saved).unwrap().history(), chat.history());
    }
    if chat.save().await.is_ok()
        && let Some(stored) = &*store.0.lock().unwrap()
    {
        assert_eq!(stored.state().unwrap().history(), chat.history());
    }
}));

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::paragraphs(input, size, max_size, seed)
});

//! What an application is handed: the input is tried as a file, as a file's URL and as a transcript.
//!
//! Whatever is accepted can join a conversation, which can be saved and sent in any wire format.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use swarm_core::history::parse_transcript;
use swarm_core::models::Request;
use swarm_core::{File, Image, State, UserMessage, serde_json};
use swarm_fuzz::office::OFFICE;
use swarm_fuzz::{mutate, run, server};

fuzz_target!(|input: &[u8]| run(async {
    let text = String::from_utf8_lossy(input);
    let mut chat = OFFICE.conversation(());
    if let Ok(messages) = parse_transcript(&text) {
        _ = chat.import(messages).await;
    }
    let mut message = UserMessage::new("Read these.");
    message.files.extend(File::from_bytes(input).into_iter().chain(File::from_url(&text)));
    message.files = message.files.into_iter().map(|file| file.named(&text)).collect();
    message.images.extend(Image::from_bytes(input).into_iter().chain(Image::from_url(&text)));
    chat.send(message).await.unwrap();

    let saved = serde_json::to_string(chat.state()).unwrap();
    assert_eq!(serde_json::from_str::<State>(&saved).unwrap().history(), chat.history());
    server::send(input.len(), &Request::new("desk", "Work.", chat.history().messages())).await;
}));

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::paragraphs(input, size, max_size, seed)
});

//! Whether a small model reads the wording around files.

use swarm_core::{File, UserMessage};

use crate::real_model::real_model;
use crate::support::*;

/// Fetch the price list.
#[tool]
fn price_list() -> File {
    File::from_bytes("item,euros\nbell,17\nlamp,43").unwrap().named("prices.csv")
}

agents!(clerk[price_list], reader);

swarm! { Shop() { agents: [clerk]; start: clerk; } }
swarm! { Post() { agents: [reader]; start: reader; } }

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_text_file_in_a_message_is_read() {
    let file = File::from_bytes("The gate code is 4172.").unwrap().named("note.txt");
    let message = UserMessage::new("What is the gate code?").file(file);
    let turn = Post::new(real_model()).conversation(()).send(message).await.unwrap();
    assert_has!(turn.text(), "4172");
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_text_file_in_a_result_is_read() {
    let mut chat = Shop::new(real_model()).conversation(());
    let turn = chat.send("Fetch the price list. What does a lamp cost?").await.unwrap();
    assert_has!(turn.text(), "43");
}

//! A swarm on a real Restate server, with real worker processes. `.ci/restate` runs these.

mod cluster;
mod crashes;
mod decisions;
mod desk;
mod editing;
mod owners;
mod requests;
mod signals;
mod upgrades;

use swarm_core::Turn;
use swarm_restate::{Error, Remote};

fn send_later(chat: &Remote, text: &str) -> tokio::task::JoinHandle<Result<Turn, Error>> {
    let (chat, text) = (chat.clone(), text.to_owned());
    tokio::spawn(async move { chat.send(text).await })
}

async fn texts(chat: &Remote) -> Vec<String> {
    let state = chat.read().await.unwrap().unwrap();
    let texts = state.history().messages().iter().map(|message| message.text.clone());
    texts.filter(|text| !text.is_empty()).collect()
}

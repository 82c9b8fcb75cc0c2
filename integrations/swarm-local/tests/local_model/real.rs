//! The smallest real models. `.ci/local-model` runs these.

use swarm_core::history::CallStatus;
use swarm_core::prelude::*;

use crate::tiny::request;

#[path = "../../examples/desk/shop.rs"]
mod shop;

async fn smallest() -> Model {
    swarm_local::model("HuggingFaceTB/SmolLM2-135M-Instruct").await.unwrap()
}

#[tokio::test]
#[ignore = "downloads a 270 MB model"]
async fn the_quantised_model_still_knows_a_fact() {
    let reply =
        smallest().await.reply(&request("What is the capital of France?", [])).await.unwrap();
    assert!(reply.text.contains("Paris"), "{reply:?}");
}

#[tokio::test]
#[ignore = "downloads a 270 MB model"]
async fn every_call_is_legal_and_every_turn_ends_in_an_answer() {
    let shop = shop::Shop::new(smallest().await);
    let mut tool_calls = 0;
    for message in
        ["Is invoice INV-204 paid?", "Where is order 1042?", "How is repair ticket T-17?"]
    {
        let mut chat = shop.conversation(());
        assert!(!chat.send(message).await.unwrap().text().is_empty());
        for call in chat.history().calls() {
            // So small a model may look in the wrong place, where the tool finds no record.
            assert!(matches!(call.status, CallStatus::Ok | CallStatus::Failed), "{call:?}");
            tool_calls += usize::from(call.started.is_some());
        }
    }
    assert!(tool_calls > 0);
}

#[tokio::test]
#[ignore = "downloads a 90 MB model"]
async fn embeddings_follow_meaning_to_the_end_of_a_long_text() {
    let embedder = swarm_local::embedder("sentence-transformers/all-MiniLM-L6-v2").await.unwrap();
    let filler = "The committee met again on Tuesday. ".repeat(40);
    let (on_cats, on_tax) = (filler.clone() + "My cat sleeps all day.", filler + "Taxes are due.");
    let texts =
        ["a kitten naps", "My cat sleeps all day.", "Taxes are due.", &on_cats, &on_tax, ""];
    let vectors = embedder.embed(&texts).await.unwrap();
    let similarity =
        |a: usize, b: usize| vectors[a].iter().zip(&vectors[b]).map(|(x, y)| x * y).sum::<f32>();

    assert_eq!(vectors[0].len(), 384);
    assert!((0..texts.len()).all(|text| (similarity(text, text) - 1.0).abs() < 1e-4));
    assert!(similarity(0, 1) > similarity(0, 2) + 0.3);
    assert!(similarity(0, 3) > similarity(0, 4));
}

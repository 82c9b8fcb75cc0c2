//! The smallest real models. `.ci/local-model` runs these.

use serde_json::json;
use swarm_core::Model;
use swarm_core::models::ToolKind;

use crate::tiny::{request, tool};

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
async fn a_call_copies_its_argument_from_the_message() {
    let model = smallest().await;
    let answer = tool(ToolKind::FinalAnswer, "find_order", json!({"order_id": {"type": "string"}}));
    for id in ["1042", "ZX88123"] {
        let request = request(&format!("Find the order with the id {id}."), [answer.clone()]);
        let reply = model.reply(&request).await.unwrap();
        assert_eq!(reply.calls[0].arguments, format!(r#"{{"order_id": "{id}"}}"#));
    }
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

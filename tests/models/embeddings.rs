//! The OpenAI-compatible embedder.

use serde_json::{Value, json};
use swarm_core::models::{Api, ModelErrorKind};
use swarm_tests::mock::{MockServer, Raw};

#[tokio::test]
async fn many_texts_come_back_in_order() {
    let server = MockServer::answering(|request| {
        let texts = request.body["input"].as_array().unwrap().iter().enumerate().rev();
        let vector = |text: &Value| [text.as_str().unwrap().parse::<f32>().unwrap()];
        let data: Value =
            texts.map(|(n, text)| json!({ "index": n, "embedding": vector(text) })).collect();
        Raw::json(200, &json!({ "data": data }))
    })
    .await;
    let embedder = server.endpoint(Api::Ollama).embedder("minilm").unwrap();
    let texts: Vec<_> = (0..70).map(|n| n.to_string()).collect();
    let vectors = embedder.embed(&Vec::from_iter(texts.iter().map(String::as_str))).await.unwrap();
    assert_eq!(vectors, Vec::from_iter((0..70_u8).map(|n| vec![f32::from(n)])));
    assert_eq!((embedder.name(), &*server.last_request().uri), ("ollama:minilm", "/v1/embeddings"));
}

#[tokio::test]
async fn missing_or_ragged_vectors_are_an_error() {
    for data in
        [json!([{ "embedding": [1] }]), json!([{ "embedding": [1] }, { "embedding": [1, 2] }])]
    {
        let server = MockServer::script([Raw::json(200, &json!({ "data": data }))]).await;
        let embedder = server.endpoint(Api::OpenAi).embedder("m").unwrap();
        assert_eq!(
            embedder.embed(&["a", "b"]).await.unwrap_err().kind(),
            ModelErrorKind::Malformed
        );
    }
}

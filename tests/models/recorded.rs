//! Replays exchanges recorded from the real APIs, which are not part of this repository.
//!
//! `SWARM_RECORDINGS` names a folder with a subfolder for each API. Each JSON file in those has
//! the `status`, `content_type` and `response` to serve, and in `expect` what the official SDK
//! made of them. A file whose name starts with `openrouter_` is replayed through that provider.

use std::path::Path;

use serde_json::{Value, json};
use swarm_core::models::{Api, ModelError, ModelErrorKind, Reply};
use swarm_tests::mock::{MockServer, Raw};

use crate::deltas::{assemble, assert_adds_up};
use crate::{ask, hello};

const FOLDERS: [(&str, Api); 5] = [
    ("anthropic", Api::Anthropic),
    ("compatible", Api::OpenAiChat),
    ("gemini", Api::Gemini),
    ("openai-chat", Api::OpenAiChat),
    ("openai-responses", Api::OpenAi),
];

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

async fn replay(api: Api, recording: &Value, body: &str) -> (Result<Reply, ModelError>, String) {
    ask(&serve(recording, body).await.model(api).retries(0), &hello(), true).await
}

async fn serve(recording: &Value, body: &str) -> MockServer {
    let status = recording["status"].as_u64().unwrap() as u16;
    let response = Raw::new(status, text(&recording["content_type"]), body);
    MockServer::answering(move |_| response.clone()).await
}

fn check(expect: &Value, outcome: &Result<Reply, ModelError>, screen: &str) {
    if let Some(message) = expect["error"]["message"].as_str() {
        let error = outcome.as_ref().unwrap_err();
        return assert!(error.message().contains(message.trim_end_matches('.')), "{error}");
    }
    let kind = match text(&expect["stop_reason"]) {
        "length" | "incomplete" | "max_tokens" | "MAX_TOKENS" => Some(ModelErrorKind::Length),
        "SAFETY" => Some(ModelErrorKind::Refusal),
        _ => expect.get("refusal").map(|_| ModelErrorKind::Refusal),
    };
    assert_eq!(outcome.as_ref().err().map(ModelError::kind), kind, "{outcome:?}");
    assert_eq!(screen, text(&expect["text"]));

    let usage = outcome.as_ref().map_or_else(ModelError::usage, |reply| reply.usage);
    let sum = |paths: &str| -> u64 {
        paths.split(' ').filter_map(|path| expect["usage"].pointer(path)?.as_u64()).sum()
    };
    let counts = [
        "/prompt_tokens /input_tokens /cache_read_input_tokens /cache_creation_input_tokens /promptTokenCount",
        "/completion_tokens /output_tokens /candidatesTokenCount /thoughtsTokenCount",
        "/prompt_tokens_details/cached_tokens /input_tokens_details/cached_tokens /cache_read_input_tokens",
        "/completion_tokens_details/reasoning_tokens /output_tokens_details/reasoning_tokens \
         /output_tokens_details/thinking_tokens /thoughtsTokenCount",
    ];
    let ours =
        [usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.reasoning_tokens];
    assert_eq!(ours, counts.map(sum));

    let reply = match outcome {
        Ok(reply) => reply,
        Err(error) => return assert!(error.message().contains(text(&expect["refusal"]))),
    };
    assert_eq!(reply.text, text(&expect["text"]));
    let calls = reply.calls.iter().map(|call| {
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap();
        json!({ "id": (!call.id.is_empty()).then_some(&call.id), "name": call.name, "arguments": arguments })
    });
    assert_eq!(calls.collect::<Value>(), expect["tool_calls"]);
    if let Some(reasoning) = expect["reasoning_text"].as_str() {
        assert_eq!(reply.reasoning.as_deref(), Some(reasoning.trim()));
    }
    assert_ne!(reply.model.as_deref(), Some("mock"), "the server's name for the model is lost");
    let state = reply.provider_state.as_ref().map_or("", |state| &state.data);
    for kept in
        expect["opaque"].as_array().into_iter().flatten().chain(expect.get("reasoning_text"))
    {
        assert!(state.contains(&kept.to_string()), "{kept} is not in {state}");
    }
}

#[tokio::test]
#[ignore = "needs third-party recordings, in the folder that SWARM_RECORDINGS names"]
async fn recordings_match_the_official_sdks_whole_and_fail_when_cut() {
    let root = std::env::var_os("SWARM_RECORDINGS")
        .expect("set SWARM_RECORDINGS to the recordings' folder");
    let (mut replayed, mut cuts) = (0, 0);
    for (folder, api) in FOLDERS {
        let folder = Path::new(&root).join(folder);
        for file in folder.read_dir().unwrap_or_else(|why| panic!("{}: {why}", folder.display())) {
            let path = file.unwrap().path();
            println!("{}", path.display());
            let recording: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            let name = path.file_name().unwrap().to_string_lossy();
            let api = if name.starts_with("openrouter_") { Api::OpenRouter } else { api };
            let body = text(&recording["response"]);
            let (whole, screen) = replay(api, &recording, body).await;
            check(&recording["expect"], &whole, &screen);
            if let Ok(reply) = &whole {
                let (_, seen) = assemble(&serve(&recording, body).await.model(api)).await;
                assert_adds_up(&seen.reply, reply);
                assert_eq!(seen.restarts, 0);
            }
            replayed += 1;

            if !text(&recording["content_type"]).contains("event-stream") {
                continue;
            }
            let boundaries =
                ["\n\n", "\r\n\r\n"].into_iter().flat_map(|blank| body.match_indices(blank));
            for end in
                boundaries.map(|(at, blank)| at + blank.len()).filter(|&end| end < body.len())
            {
                cuts += 1;
                // Only a cut after the finish reason may succeed, and it loses at most the usage.
                match (replay(api, &recording, &body[..end]).await.0, &whole) {
                    (Err(error), _) if error.kind() == ModelErrorKind::Cut => {}
                    (Ok(cut), Ok(whole)) => {
                        assert_eq!((cut.text, &cut.calls), (whole.text.clone(), &whole.calls))
                    }
                    (cut, _) => assert!(cut.is_err() && whole.is_err(), "{cut:?}"),
                }
            }
        }
    }
    println!("{replayed} recordings, {cuts} cuts");
    assert!(replayed > 0);
}

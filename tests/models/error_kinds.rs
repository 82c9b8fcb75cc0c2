//! The kind of each vendor's errors, which decides whether a request is retried or falls back.

use serde_json::{Value, json};
use swarm_core::models::ModelErrorKind::{self, *};
use swarm_core::models::{Api, Reply, ScriptedModel};
use swarm_tests::mock::{Answer, Ending, MockServer, Raw};

use crate::{ask, hello};

fn error(status: u16, error: Value) -> Raw {
    Raw::json(status, &json!({ "error": error })).header("retry-after-ms", "1")
}

fn coded(status: u16, code: &str) -> Raw {
    error(status, json!({ "message": "No.", "code": code }))
}

async fn assert_final(api: Api, response: Raw, kind: ModelErrorKind) {
    let server = MockServer::script([response]).await;
    let error = server.model(api).reply(&hello()).await.unwrap_err();
    assert_eq!((error.kind(), server.requests().len()), (kind, 1), "{error}");
}

#[tokio::test]
async fn a_botched_call_is_asked_for_again_in_the_same_form() {
    let groq = json!({ "message": "Parameters did not match schema", "code": "tool_use_failed" });
    for (api, botched) in [
        (Api::OpenAiChat, error(400, groq.clone()).header("x-should-retry", "false")),
        (Api::OpenAiChat, Raw::events([json!({ "error": groq })])),
        (Api::OpenAiChat, coded(400, "output_parse_failed")),
        (Api::Ollama, error(500, json!("error parsing tool call: raw='{'"))),
        (Api::Ollama, error(500, json!("error parsing tool call: raw='{My usage limit'"))),
    ] {
        let server = MockServer::script([Answer::from(botched), Reply::text("Hi.").into()]).await;
        assert_eq!(ask(&server.model(api).strict_tools(true), &hello(), true).await.1, "Hi.");
        assert_eq!(server.requests()[0].text, server.requests()[1].text);
    }
}

#[tokio::test]
async fn a_refusal_is_neither_retried_nor_taken_to_a_fallback() {
    let flagged = json!({ "code": 403, "message": "No.", "metadata": { "reasons": ["violence"] } });
    let mut refusals = vec![
        (Api::OpenRouter, error(403, flagged.clone())),
        (Api::OpenRouter, Raw::events([json!({ "error": flagged })])),
        (Api::Anthropic, error(400, json!("Output blocked by content filtering policy"))),
        (Api::OpenAiChat, coded(400, "ResponsibleAIPolicyViolation")),
        (Api::OpenAiChat, coded(400, "data_inspection_failed")),
        (Api::OpenAiChat, error(403, json!("Content violates usage guidelines."))),
        (Api::OpenRouter, error(403, json!({ "metadata": { "error_type": "refusal" } }))),
    ];
    for code in ["invalid_prompt", "bio_policy", "misalignment_policy_violation"] {
        let failed = json!({ "status": "failed", "error": { "code": code, "message": "No." } });
        let event = json!({ "type": "response.failed", "response": failed });
        refusals.extend([Raw::json(200, &failed), Raw::events([event])].map(|r| (Api::OpenAi, r)));
    }
    for (api, refusal) in refusals {
        let server = MockServer::script([refusal]).await;
        let model = server.model(api).fallback(ScriptedModel::new([]).model());
        assert_eq!(model.reply(&hello()).await.unwrap_err().kind(), Refusal);
        server.finish();
    }
    assert_final(Api::OpenRouter, error(403, json!("Key disabled")), Auth).await;
}

#[tokio::test]
async fn a_spent_quota_is_not_a_rate_limit() {
    let codes = ["usage_limit_reached", "project_spend_limit_exceeded", "1113"];
    for spent in codes.map(|code| coded(429, code)).into_iter().chain([
        error(429, json!({ "message": "No.", "type": "exceeded_current_quota_error" })),
        error(429, json!("Rate limit exceeded: free-models-per-day")),
        error(429, json!("Rate limit reached on tokens per day (TPD): Limit 100000")),
        error(400, json!("You have reached your specified workspace API usage limits.")),
    ]) {
        assert_final(Api::OpenAiChat, spent, Quota).await;
    }
}

#[tokio::test]
async fn an_overflow_is_known_by_any_of_its_wordings() {
    for message in [
        "Please reduce the length of the messages or completion.",
        "prompt too long; exceeded max context length by 12 tokens",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "Input tokens exceed the configured limit of 272000 tokens.",
        "`inputs` tokens + `max_new_tokens` must be <= 4096",
        "Current length is 9000 while limit is 8192",
        "too many tokens: total number of tokens in the prompt cannot exceed 4081",
        "The input token count (9) exceeds the maximum number of tokens allowed (8).",
    ] {
        assert_final(Api::OpenAiChat, error(400, json!(message)), ContextOverflow).await;
    }
    let allowance = |left| {
        (coded(429, "1300").header("x-ratelimit-limit-tokens-minute", "500"))
            .header("x-ratelimit-remaining-tokens-minute", left)
    };
    for never_fits in [
        coded(400, "invalid_request_prompt_too_long"),
        error(429, json!("Request too large for m on tokens per min (TPM): Limit 6000")),
        allowance("500"),
    ] {
        assert_final(Api::OpenAiChat, never_fits, ContextOverflow).await;
    }
    for busy in [allowance("3"), error(429, json!("Too many tokens, please wait."))] {
        let server = MockServer::script([Answer::from(busy), Reply::text("Hi.").into()]).await;
        assert_eq!(server.model(Api::OpenAiChat).reply(&hello()).await.unwrap().text, "Hi.");
    }
}

#[tokio::test]
async fn a_response_that_failed_for_its_input_is_not_retried() {
    for code in ["image_too_large", "failed_to_download_image", "data_residency_mismatch"] {
        let failed = json!({ "status": "failed", "error": { "code": code, "message": "No." } });
        assert_final(Api::OpenAi, Raw::json(200, &failed), BadRequest).await;
    }
}

#[tokio::test]
async fn a_refusal_stands_however_its_response_ends() {
    let part = json!({ "type": "message", "content": [{ "type": "refusal", "refusal": "No." }] });
    let capped = json!({ "type": "response.incomplete", "response": { "output": [part] } });
    let mut passed_on = Vec::new();
    for (api, refusal) in [
        (Api::OpenAiChat, json!({ "choices": [{ "finish_reason": "content_filter" }] })),
        (Api::OpenAiChat, json!({ "choices": [{ "delta": { "refusal": "No." } }] })),
        (
            Api::OpenAiChat,
            json!({ "choices": [{ "delta": { "refusal": "No." }, "finish_reason": "length" }] }),
        ),
        (Api::OpenAi, json!({ "type": "response.refusal.delta", "delta": "No." })),
        (Api::OpenAi, json!({ "type": "response.output_item.done", "item": part })),
        (Api::OpenAi, capped),
        (Api::Anthropic, json!({ "type": "message_delta", "delta": { "stop_reason": "refusal" } })),
        (Api::Gemini, json!({ "candidates": [{ "finishReason": "SAFETY" }] })),
    ] {
        for response in [
            Raw::events([&refusal]),
            Raw::events([&refusal]).then(Ending::Abort),
            Raw::events([&refusal, &json!({ "error": { "code": 502, "message": "Closed." } })]),
        ] {
            let server = MockServer::script([response]).await;
            let error = ask(&server.model(api).retries(0), &hello(), true).await.0.unwrap_err();
            passed_on.extend((error.kind() != Refusal).then(|| format!("{refusal}: {error}")));
        }
    }
    assert!(passed_on.is_empty(), "{passed_on:#?}");
}

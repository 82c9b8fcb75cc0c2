//! Only a reply that is known to be complete counts as an answer.

use std::time::Duration;

use serde_json::{Value, json};
use swarm_core::models::ModelErrorKind::*;
use swarm_core::models::{Api, Delta, ModelError, Reply};
use swarm_tests::mock::{Ending, MockServer, Raw};

use crate::{ask, hello};

const TEXT: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"Your refund is\"}}]}\n\n";
const DONE: &str = "data: [DONE]\n\n";

async fn outcome(api: Api, response: Raw) -> Result<Reply, ModelError> {
    let server = MockServer::script([response]).await;
    ask(&server.model(api).retries(0), &hello(), true).await.0
}

#[tokio::test]
async fn a_stream_that_fails_midway_is_an_error_despite_its_end_marker() {
    for (failure, kind) in [
        (r#"error: {"code":500,"message":"boom"}"#, Server),
        (r#"error: {"code":400,"message":"boom exceeds the context"}"#, ContextOverflow),
        (r#"{"error":{"message":"boom"}}"#, Server),
        (r#"data: [{"error":{"message":"boom"}}]"#, Server),
        (r#"data: {"code":500,"msg":"boom"}"#, Cut),
        ("data: Internal boom", Cut),
        ("upstream went boom", Cut),
    ] {
        let body = format!("{TEXT}{failure}\n\n{DONE}").into_bytes();
        for size in [1, body.len()] {
            let error = outcome(Api::OpenAiChat, Raw::stream(body.chunks(size))).await.unwrap_err();
            assert!(error.kind() == kind && error.message().contains("boom"), "{error:?}");
        }
    }
    let alive = ": hi\n\ndata: ping\n\ndata:\n\ndata: {}\n\nid: 1\ndata: {\"type\":\"ping\"}\n\n";
    let reply = outcome(Api::OpenAiChat, Raw::stream([TEXT, alive, DONE])).await;
    assert_eq!(reply.unwrap().text, "Your refund is");
}

#[tokio::test]
async fn an_unknown_stop_reason_is_an_error_that_quotes_it() {
    let chat = |reason: &str| {
        let choice = json!({ "message": { "content": "Hi" }, "finish_reason": reason });
        outcome(Api::OpenAiChat, Raw::json(200, &json!({ "choices": [choice] })))
    };
    let claude = |reason: Value| {
        outcome(Api::Anthropic, Raw::json(200, &json!({ "content": [], "stop_reason": reason })))
    };
    for (reason, kind) in [
        ("model_context_window_exceeded", ContextOverflow),
        ("RECITATION", Refusal),
        ("content_filter: PROHIBITED_CONTENT", Refusal),
        ("new_reason", Other),
    ] {
        for error in [chat(reason).await.unwrap_err(), claude(reason.into()).await.unwrap_err()] {
            assert!(error.kind() == kind && error.message().contains(reason), "{error:?}");
        }
    }
    assert!(claude(Value::Null).await.unwrap_err().message().contains("`null`"));
    for reason in ["STOP", "tool_call", "end_turn", "eos_token"] {
        assert_eq!(chat(reason).await.unwrap().text, "Hi");
    }
}

#[tokio::test]
async fn a_timeout_is_retried_only_before_any_content() {
    for (start, requests) in [(TEXT, 1), (": hi\n\n", 2)] {
        let server = MockServer::answering(move |_| Raw::stream([start]).then(Ending::Hang)).await;
        let model = server.model(Api::OpenAiChat).retries(1).timeout(Duration::from_secs(2));
        let error = ask(&model, &hello(), true).await.0.unwrap_err();
        assert_eq!((error.kind(), server.requests().len()), (Timeout, requests));
    }
}

#[tokio::test]
async fn the_default_timeout_gives_a_stream_two_hours() {
    let server = MockServer::answering(|_| Raw::stream([TEXT]).then(Ending::Hang)).await;
    let model = server.model(Api::OpenAiChat).idle_timeout(Duration::from_secs(86_400));
    let start = tokio::time::Instant::now();
    // From the first text on, the clock jumps to each timer.
    let on_delta = |_: Delta<'_>| tokio::time::pause();
    let mut request = hello();
    request.on_delta = Some(&on_delta);
    assert_eq!(model.reply(&request).await.unwrap_err().kind(), Timeout);
    assert_eq!(start.elapsed().as_secs() / 60, 120);
}

#[tokio::test]
async fn a_stalled_error_body_keeps_its_status() {
    let stalled = Raw::new(401, "application/json", "{\"error\":").then(Ending::Hang);
    let server = MockServer::script([stalled]).await;
    let model = server.model(Api::OpenAiChat).idle_timeout(Duration::from_millis(1500));
    let error = ask(&model, &hello(), true).await.0.unwrap_err();
    assert_eq!((error.kind(), error.status()), (Auth, Some(401)));
}

#[tokio::test]
async fn elements_are_limited_but_text_that_resembles_them_is_not() {
    let many = "{},".repeat(600_000);
    let body = format!(r#"{{"choices":[{{"message":{{"tool_calls":[{many}{{}}]}}}}]}}"#);
    let error = outcome(Api::OpenAiChat, Raw::new(200, "application/json", body)).await;
    assert_eq!(error.unwrap_err().kind(), TooLarge);
    let text = format!("\"{many}");
    let body = json!({ "choices": [{ "message": { "content": text } }] });
    assert!(outcome(Api::OpenAiChat, Raw::json(200, &body)).await.unwrap().text == text);
}

#[tokio::test]
async fn a_response_without_a_choice_is_the_servers_failure() {
    let none = json!({ "choices": [] });
    let events = Raw::events([none.to_string(), "[DONE]".into()]);
    for response in [Raw::stream([DONE]), events, Raw::json(200, &none)] {
        assert_eq!(outcome(Api::OpenAiChat, response).await.unwrap_err().kind(), Server);
    }
}

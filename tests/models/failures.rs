//! Errors, retries, limits and secrets.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};
use swarm_core::models::ModelErrorKind::{self, *};
use swarm_core::models::{Api, Endpoint, ModelError, Reply};
use swarm_tests::mock::{Answer, Ending, KEY, MockServer, Raw};

use crate::{FORMATS, ask, by_mock, hello};

fn error(status: u16, error: Value) -> Raw {
    Raw::json(status, &json!({ "error": error })).header("retry-after-ms", "1")
}

async fn failure(api: Api, response: Raw) -> ModelError {
    let server = MockServer::script([response]).await;
    ask(&server.model(api).retries(0), &hello(), true).await.0.unwrap_err()
}

#[tokio::test]
async fn each_status_has_its_kind_and_only_transient_ones_are_retried() {
    let spent = json!({ "message": "no", "type": "insufficient_quota" });
    let capped =
        json!({ "message": "no", "details": { "error_code": "enforced_spend_limit_reached" } });
    let cases: [(Raw, ModelErrorKind, usize); 13] = [
        (error(400, json!("no")), BadRequest, 1),
        (error(401, json!({ "message": "no" })), Auth, 1),
        (error(408, json!("no")), Timeout, 3),
        (error(429, json!({ "message": "no", "code": 429 })), RateLimit, 3),
        (error(429, spent).header("x-should-retry", "true"), Quota, 1),
        (error(429, capped), Quota, 1),
        (error(529, json!("no")), Server, 3),
        (error(500, json!("no")).header("x-should-retry", "false"), Server, 1),
        (error(400, json!("no")).header("x-should-retry", "true"), BadRequest, 3),
        (
            error(500, json!({ "message": "no", "type": "exceed_context_size_error" })),
            ContextOverflow,
            1,
        ),
        (Raw::json(429, &json!({ "message": "no" })).header("retry-after", "3600"), RateLimit, 1),
        (
            Raw::new(503, "text/plain", "no")
                .header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"),
            Server,
            1,
        ),
        (
            Raw::json(
                429,
                &json!([{ "error": { "message": "no", "details": [{ "retryDelay": "900s" }] } }]),
            ),
            RateLimit,
            1,
        ),
    ];
    for (response, kind, requests) in cases {
        let server =
            MockServer::answering(move |_| response.clone().header("request-id", "r7")).await;
        let error = server.model(Api::OpenAiChat).reply(&hello()).await.unwrap_err();
        assert_eq!((error.kind(), server.requests().len()), (kind, requests), "{error}");
        let said = format!("openai-chat:mock: status {}: no", error.status().unwrap());
        assert!(error.to_string().starts_with(&said), "{error}");
        assert_eq!(error.request_id(), Some("r7"));
    }
}

#[tokio::test]
async fn a_retry_waits_as_long_as_it_is_told() {
    let busy = Raw::new(429, "text/plain", "busy").header("retry-after", "1");
    let server = MockServer::script([Answer::from(busy), Reply::text("Hi.").into()]).await;
    let start = Instant::now();
    assert_eq!(server.model(Api::Anthropic).reply(&hello()).await.unwrap().text, "Hi.");
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn bad_endings_are_distinct_errors_that_keep_their_usage() {
    let chat = |reason, message| json!({ "choices": [{ "finish_reason": reason, "message": message }], "usage": { "completion_tokens": 9 } });
    let responses = |reason| json!({ "status": "incomplete", "incomplete_details": { "reason": reason }, "output": [], "usage": { "output_tokens": 9 } });
    let claude =
        |reason| json!({ "stop_reason": reason, "content": [], "usage": { "output_tokens": 9 } });
    let gemini = |reason| json!({ "candidates": [{ "finishReason": reason }], "usageMetadata": { "thoughtsTokenCount": 9 } });
    for (api, body, kind) in [
        (Api::OpenAiChat, chat("length", json!({ "content": "Dear cust" })), Length),
        (Api::OpenAiChat, chat("content_filter", json!({})), Refusal),
        (Api::OpenAiChat, chat("stop", json!({ "refusal": "No." })), Refusal),
        (Api::OpenAiChat, chat("error", json!({ "content": "Dear cust" })), Server),
        (Api::OpenAi, responses("max_output_tokens"), Length),
        (Api::OpenAi, responses("content_filter"), Refusal),
        (Api::Anthropic, claude("max_tokens"), Length),
        (Api::Anthropic, claude("refusal"), Refusal),
        (Api::Anthropic, claude("model_context_window_exceeded"), ContextOverflow),
        (Api::Anthropic, claude("schema_enforcement_failed"), Malformed),
        (Api::Gemini, gemini("MAX_TOKENS"), Length),
        (Api::Gemini, gemini("RECITATION"), Refusal),
        (Api::Gemini, gemini("MALFORMED_FUNCTION_CALL"), Malformed),
    ] {
        let error = failure(api, Raw::json(200, &body).header("x-request-id", "r7")).await;
        assert_eq!((error.kind(), error.usage().output_tokens), (kind, 9), "{error}");
        assert_eq!(error.request_id(), Some("r7"));
    }
}

#[tokio::test]
async fn a_response_that_fills_its_cap_is_cut_whatever_its_status() {
    let replies = [15, 16].map(|tokens| Reply::text("Once upon a").with_usage(9, tokens));
    let server = MockServer::script(replies).await;
    let model = server.model(Api::OpenAi).max_output_tokens(3);
    assert_eq!(model.reply(&hello()).await.unwrap().text, "Once upon a");
    assert_eq!(model.reply(&hello()).await.unwrap_err().kind(), Length);
}

fn long_reply() -> Reply {
    Reply::text("Your bike is ready.").and_raw_call("a", "stock", r#"{"sku":"K2"}"#)
}

#[tokio::test]
async fn a_stream_cut_anywhere_is_an_error_or_the_whole_reply() {
    for api in FORMATS {
        let probe = MockServer::script([long_reply()]).await;
        ask(&probe.model(api), &hello(), true).await.0.unwrap();
        let body = Raw::reply(&probe.last_request(), &long_reply()).chunks.concat();
        let cuts: Vec<_> =
            (0..body.len()).filter(|&n| n % 29 == 0 || body[n - 1] == b'\n').collect();
        let endings = [Ending::Close, Ending::Abort];
        let responses = cuts
            .iter()
            .flat_map(|&n| endings.clone().map(|end| Raw::stream([&body[..n]]).then(end)));
        let server = MockServer::script(responses).await;
        let model = server.model(api).retries(0);
        for _ in 0..cuts.len() * 2 {
            match ask(&model, &hello(), true).await.0 {
                Ok(reply) => assert_eq!(reply, by_mock(long_reply())),
                Err(error) => assert!(matches!(error.kind(), Cut | Connection), "{error}"),
            }
        }
    }
}

#[tokio::test]
async fn an_error_in_a_stream_is_reported_or_retried_without_doubling_the_text() {
    for api in FORMATS {
        let calls = Mutex::new(0);
        let server = MockServer::answering(move |request| {
            let mut response = Raw::reply(request, &long_reply());
            let mut calls = calls.lock().unwrap();
            *calls += 1;
            if *calls < 3 {
                let error = json!({ "error": { "code": "overloaded", "message": "try later" } });
                response.chunks.truncate(4);
                let start = if api == Api::Ollama { "" } else { "data: " };
                response.chunks.push(format!("{start}{error}\n\ndata: [DONE]\n\n").into());
            }
            response
        })
        .await;
        let (outcome, screen) = ask(&server.model(api).retries(0), &hello(), true).await;
        assert_eq!(outcome.unwrap_err().message(), format!("{api}:mock: try later"));
        assert!(screen.starts_with("Your "));
        let (outcome, screen) = ask(&server.model(api), &hello(), true).await;
        assert_eq!((outcome.unwrap(), screen), (by_mock(long_reply()), long_reply().text));
    }
}

#[tokio::test]
async fn silence_and_slowness_time_out() {
    let limit = Duration::from_millis(50);
    let silent = Raw::stream([": hello\n\n"]).then(Ending::Hang);
    for response in [silent.clone(), silent.after(Duration::from_secs(3600))] {
        let server = MockServer::answering(move |_| response.clone()).await;
        let model = server.model(Api::OpenAi).retries(0);
        let streamed = ask(&model.clone().idle_timeout(limit), &hello(), true).await.0;
        assert_eq!(streamed.unwrap_err().kind(), Timeout);
        assert_eq!(model.timeout(limit).reply(&hello()).await.unwrap_err().kind(), Timeout);
    }
}

#[tokio::test]
async fn an_endless_body_is_refused() {
    let filler = "x".repeat(1 << 16);
    let text = json!({ "choices": [{ "delta": { "content": filler } }] });
    for (start, repeated) in [
        ("{\"a\":\"", filler.clone()),
        ("data: ", filler.clone()),
        ("", format!("data: {text}\n\n")),
    ] {
        let error =
            failure(Api::OpenAiChat, Raw::stream([start]).then(Ending::Repeat(repeated))).await;
        assert_eq!(error.kind(), TooLarge);
    }
    let error =
        failure(Api::Gemini, Raw::new(400, "text/plain", "").then(Ending::Repeat(filler))).await;
    assert!(error.kind() == BadRequest && error.to_string().len() < 2100);
}

#[tokio::test]
async fn what_is_no_reply_at_all_is_a_typed_error() {
    let deep = format!("{{\"error\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    for api in FORMATS {
        for body in
            [&b"<html>Sign in</html>"[..], b"{}", b"{\"a\":\"\xff\"}", b"{]", deep.as_bytes()]
        {
            let error = failure(api, Raw::new(200, "application/json", body)).await;
            // To Ollama's reader, the body is the first line of a stream.
            let is_damaged_line = api == Api::Ollama && body.contains(&0xff);
            assert_eq!(error.kind(), if is_damaged_line { Cut } else { Malformed }, "{error}");
        }
    }
}

/// Replaces one value somewhere inside with one of another shape.
fn damage(value: &mut Value, rng: &mut Rng) {
    let inner: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    if rng.usize(..5) > 0
        && let Some(inner) = rng.choice(inner)
    {
        return damage(inner, rng);
    }
    *value = rng
        .choice([
            json!(null),
            json!(-1),
            json!(1e300),
            json!("é"),
            json!([7]),
            json!({}),
            json!(true),
        ])
        .unwrap();
}

#[tokio::test]
async fn no_damaged_stream_causes_a_panic_or_shows_other_text_than_its_reply() {
    let rng = Mutex::new(Rng::with_seed(7));
    let server = MockServer::answering(move |request| {
        let rng = &mut *rng.lock().unwrap();
        let mut response = Raw::reply(request, &long_reply());
        let event = rng.choice(&mut response.chunks).unwrap();
        let text = std::str::from_utf8(event).unwrap();
        let (start, data) = text.split_once("data: ").map_or(("", text), |(_, it)| ("data: ", it));
        let mut data = serde_json::from_str(data).unwrap_or_default();
        damage(&mut data, rng);
        *event = format!("{start}{data}\n\n").into();
        response
    })
    .await;
    for api in FORMATS {
        let model = server.endpoint(api).model("think").unwrap().retries(0);
        for _ in 0..200 {
            if let (Ok(reply), screen) = ask(&model, &hello(), true).await {
                assert_eq!(screen, reply.text, "{api}");
            }
        }
    }
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_one_origin() {
    let elsewhere = MockServer::answering(|_| Reply::text("Hi.")).await;
    let there = elsewhere.base_url(Api::Gemini);
    let moved = |to: &str| Answer::from(Raw::new(307, "text/plain", "").header("location", to));
    let script = [
        moved("/new/models/m:generateContent"),
        Reply::text("Hi.").into(),
        moved(&there),
        moved(&there),
    ];
    let server = MockServer::script(script).await;
    let model = server.model(Api::Gemini);
    assert_eq!(model.reply(&hello()).await.unwrap().text, "Hi.");
    for model in [model.clone(), model.http_client(reqwest::Client::builder().no_proxy()).unwrap()]
    {
        let error = model.reply(&hello()).await.unwrap_err();
        assert!(
            error.to_string().contains(&format!("not following a redirect to {there}")),
            "{error}"
        );
    }
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn no_key_appears_in_errors_debug_output_logs_or_state() {
    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<u8>>>);
    impl std::io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let (log, mut shown) = (Log::default(), String::new());
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    let _guard =
        tracing::subscriber::set_default(subscriber.with_writer(move || writer.clone()).finish());

    let echo =
        json!({ "message": format!("\x1b[2Jbad {KEY}, CANARY%2B52, CANARY+52 or CANARY-53") });
    for api in FORMATS {
        let in_stream = json!({ "error": { "code": 400, "message": echo["message"] } });
        let in_stream =
            if api == Api::Ollama { Raw::json(200, &in_stream) } else { Raw::events([in_stream]) };
        let refused = error(401, echo.clone()).header("x-request-id", KEY);
        let script = [
            error(503, echo.clone()).into(),
            refused.into(),
            in_stream.into(),
            Answer::from(long_reply()),
        ];
        let server = MockServer::script(script).await;
        let endpoint =
            Endpoint::new(api).base_url(server.base_url(api) + "?key=CANARY%2B52").key(KEY);
        let model = endpoint.model("think").unwrap().header("x-gateway", "Bearer CANARY-53");
        for _ in 0..2 {
            let error = model.reply(&hello()).await.unwrap_err();
            assert!(
                error.message().contains("bad [hidden], [hidden], [hidden] or [hidden]"),
                "{error}"
            );
            assert!(!error.message().contains('\x1b'));
            shown += &format!("{error} {error:?} {model:?} {endpoint:?}");
        }
        shown += &format!("{:?}", model.reply(&hello()).await.unwrap().provider_state.unwrap());
    }
    shown += std::str::from_utf8(&log.0.lock().unwrap()).unwrap();
    assert!(!shown.contains("CANARY"), "{shown}");
}

#[tokio::test]
async fn words_that_an_error_only_echoes_do_not_decide_its_kind() {
    let echo = json!({ "type": "content_filter", "text": "What is a context window?" });
    let daily = json!([{ "violations": [{ "quotaId": "RequestsPerDayPerProject" }] }]);
    let upstream = json!({ "error": { "code": "context_length_exceeded" } }).to_string();
    for (response, kind) in [
        (error(400, json!({ "message": "Invalid function 'credit_balance'" })), BadRequest),
        (error(400, json!({ "message": "no", "param": "content_filter" })), BadRequest),
        (Raw::json(422, &json!({ "detail": [{ "msg": "no", "input": echo }] })), BadRequest),
        (error(400, json!({ "message": "no", "code": "content_filter" })), Refusal),
        (error(429, json!({ "message": "no", "details": daily })), Quota),
        (error(400, json!({ "message": "no", "metadata": { "raw": upstream } })), ContextOverflow),
    ] {
        let error = failure(Api::OpenAiChat, response).await;
        assert_eq!(error.kind(), kind, "{error}");
    }
}

//! What every provider does when all goes well.

use std::sync::Arc;

use serde_json::{Value, json};
use swarm_core::Usage;
use swarm_core::models::{Api, ModelErrorKind, Reply, Request};
use swarm_tests::mock::{Answer, KEY, MockServer, Raw};

use crate::{FORMATS, ask, by_mock, calls, hello, request, step, user};

#[tokio::test]
async fn text_parallel_calls_and_usage_are_the_same_everywhere() {
    let mut sent = Reply::text("Un vélo, 自転車 🚲.")
        .and_raw_call("a", "stock", r#"{"sku":"K2"}"#)
        .and_raw_call("b", "hours", "{}")
        .with_usage(100, 30);
    for api in Api::ALL {
        let (cached_tokens, reasoning_tokens) = if api == Api::Ollama { (0, 0) } else { (60, 20) };
        sent.usage = Usage { cached_tokens, reasoning_tokens, ..sent.usage };
        let server = MockServer::script([sent.clone(), sent.clone()]).await;
        for streams in [false, true] {
            let (reply, screen) = ask(&server.model(api), &hello(), streams).await;
            assert_eq!(reply.unwrap(), by_mock(sent.clone()), "{api}");
            assert_eq!(screen, if streams { &sent.text } else { "" });
            assert_eq!(server.last_request().streams(), streams);
        }
        let headers = &server.requests()[0].headers;
        match api {
            Api::Gemini => assert_eq!(headers["x-goog-api-key"], KEY),
            _ => assert_eq!(headers["authorization"], format!("Bearer {KEY}")),
        }
    }
}

#[tokio::test]
async fn a_reply_has_its_readable_reasoning_and_the_servers_name_for_its_model() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    for (api, streams) in FORMATS.into_iter().flat_map(|api| [(api, false), (api, true)]) {
        let model = server.endpoint(api).model("think").unwrap();
        let reply = ask(&model, &hello(), streams).await.0.unwrap();
        assert_eq!((&*reply.text, reply.model.as_deref()), ("Hi.", Some("mock")), "{api}");
        assert!(reply.reasoning.unwrap().starts_with("Check the stock first."), "{api}");
    }
}

#[tokio::test]
async fn an_empty_reply_is_left_for_the_conversation_to_judge() {
    let server = MockServer::answering(|_| Reply::default()).await;
    for (api, streams) in FORMATS.into_iter().flat_map(|api| [(api, false), (api, true)]) {
        assert_eq!(
            ask(&server.model(api), &hello(), streams).await.0.unwrap(),
            by_mock(Reply::default())
        );
    }
}

/// The last request's body, less what the conversation fills.
fn options(server: &MockServer) -> Value {
    let mut body = server.last_request().body;
    let filled = "model messages input contents tools system instructions systemInstruction";
    body.as_object_mut().unwrap().retain(|name, _| !filled.split(' ').any(|field| field == name));
    body
}

#[tokio::test]
async fn nothing_is_sent_that_was_not_set() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    let caching = json!({ "max_tokens": 16000, "cache_control": { "type": "ephemeral" } });
    let ollama = json!({ "stream": false, "truncate": false, "shift": false, "options": { "num_ctx": 8192 } });
    let expected = [json!({}), json!({ "store": false }), caching, json!({}), ollama];
    for (api, expected) in FORMATS.into_iter().zip(expected) {
        server.model(api).reply(&hello()).await.unwrap();
        assert_eq!(options(&server), expected);
    }
    server.model(Api::Anthropic).prompt_caching(false).reply(&hello()).await.unwrap();
    assert!(!server.last_request().text.contains("cache_control"));
}

#[tokio::test]
async fn settings_take_each_apis_spelling() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    let low = json!({ "effort": "low" });
    let thinking = json!({ "thinkingLevel": "LOW" });
    let config =
        json!({ "maxOutputTokens": 30000, "temperature": 0.2, "thinkingConfig": thinking });
    for (api, expected) in [
        (
            Api::OpenAiChat,
            json!({ "max_tokens": 30000, "temperature": 0.2, "reasoning_effort": "low" }),
        ),
        (Api::OpenRouter, json!({ "max_tokens": 30000, "temperature": 0.2, "reasoning": low })),
        (
            Api::OpenAi,
            json!({ "store": false, "max_output_tokens": 30000, "temperature": 0.2, "reasoning": low }),
        ),
        (
            Api::Anthropic,
            json!({ "max_tokens": 30000, "temperature": 0.2, "output_config": low, "stream": true }),
        ),
        (Api::Gemini, json!({ "generationConfig": config })),
        (
            Api::Ollama,
            json!({
                "stream": false, "truncate": false, "shift": false, "think": "low",
                "options": { "num_ctx": 8192, "num_predict": 30000, "temperature": 0.2 },
            }),
        ),
    ] {
        let model = server.model(api).max_output_tokens(30_000).temperature(0.2);
        model.reasoning_effort("low").prompt_caching(false).reply(&hello()).await.unwrap();
        assert_eq!(options(&server), expected);
    }
}

#[tokio::test]
async fn one_call_in_a_reply_is_asked_of_each_api_that_can_and_only_beside_tools() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    let without_tools = Request::new("desk", "Be brief.", vec![user("Hello")]);
    for api in Api::ALL {
        for (request, parallel) in [(&hello(), false), (&hello(), true), (&without_tools, false)] {
            server.model(api).reply(request).await.unwrap();
            let mut expected = options(&server);
            match api {
                _ if request.tools.is_empty() => {}
                Api::Gemini | Api::Ollama => {}
                Api::Anthropic => {
                    expected["tool_choice"] =
                        json!({ "type": "auto", "disable_parallel_tool_use": !parallel });
                }
                _ => expected["parallel_tool_calls"] = parallel.into(),
            }
            server.model(api).parallel_tool_calls(parallel).reply(request).await.unwrap();
            assert_eq!(options(&server), expected, "{api}");
        }
    }
}

#[tokio::test]
async fn extra_fields_headers_and_clients_reach_the_server() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    let model = (server.model(Api::OpenAiChat).max_output_tokens(5).header("X-Team", "bikes"))
        .body_field("max_tokens", Value::Null)
        .body_field("stream_options", json!({ "include_obfuscation": false }))
        .http_client(reqwest::Client::builder().no_proxy().user_agent("shop/1"))
        .unwrap();
    ask(&model, &hello(), true).await.0.unwrap();
    let merged = json!({ "include_usage": true, "include_obfuscation": false });
    assert_eq!(options(&server), json!({ "stream": true, "stream_options": merged }));
    let headers = &server.requests()[0].headers;
    assert_eq!([&headers["x-team"], &headers["user-agent"]], ["bikes", "shop/1"]);

    for wrong in [model.clone().body_field("messages", 1), model.header("a b", "c")] {
        assert_eq!(wrong.reply(&hello()).await.unwrap_err().kind(), ModelErrorKind::Config);
    }
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn each_request_starts_with_the_bytes_of_the_one_before() {
    for api in FORMATS {
        let server = MockServer::answering(|_| Reply::call("stock", json!({ "sku": "K2" }))).await;
        let model = server.endpoint(api).model("think").unwrap();
        let mut history = vec![user("Hello")];
        for round in 0..4 {
            history.push(step("desk", model.reply(&request(&history)).await.unwrap()));
            history.extend((round == 1).then(|| user("And now?")));
        }
        for pair in server.requests().windows(2) {
            let up_to_last_message = &pair[0].text[..pair[0].text.rfind(']').unwrap()];
            assert!(pair[1].text.starts_with(up_to_last_message), "{api}");
        }
    }
}

#[tokio::test]
async fn gemini_is_asked_to_continue_an_unfinished_reply() {
    let first = json!({
        "candidates": [{
            "content": { "parts": [{ "text": "One, " }] },
            "finishReason": "CONTINUATION",
            "continuationToken": "dG9rZW4=",
        }],
        "usageMetadata": { "promptTokenCount": 5, "candidatesTokenCount": 2 },
    });
    let rest = Reply::text("two.").and_call("stock", json!({})).with_usage(5, 3);
    let server = MockServer::script([Answer::from(Raw::events([first])), rest.into()]).await;
    let (reply, screen) = ask(&server.model(Api::Gemini), &hello(), true).await;
    let reply = reply.unwrap();
    assert_eq!((&*reply.text, &*screen, reply.usage.output_tokens), ("One, two.", "One, two.", 5));
    assert_eq!(calls(&reply), [("stock", "{}")]);
    assert_eq!(options(&server), json!({ "continuationToken": "dG9rZW4=" }));
}

#[tokio::test]
async fn a_message_that_is_edited_in_place_is_sent_as_it_now_is() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    for api in FORMATS {
        let mut history = [user("card 4111"), step("desk", Reply::text("Is it 4111?"))];
        for redacted in [false, true] {
            server.model(api).reply(&Request::new("desk", "", &history[..])).await.unwrap();
            assert_eq!(server.last_request().text.contains("4111"), !redacted);
            history.iter_mut().for_each(|message| Arc::make_mut(message).text = "[gone]".into());
        }
    }
}

#[tokio::test]
async fn openrouter_is_asked_to_cache_only_for_claude() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    let caching = json!({ "cache_control": { "type": "ephemeral" } });
    for (name, expected) in [("anthropic/claude", caching), ("other/model", json!({}))] {
        server.endpoint(Api::OpenRouter).model(name).unwrap().reply(&hello()).await.unwrap();
        assert_eq!(options(&server), expected);
    }
}

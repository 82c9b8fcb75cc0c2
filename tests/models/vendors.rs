//! What particular models and hosts need.

use std::net::SocketAddr;

use serde_json::{Value, json};
use swarm_core::Model;
use swarm_core::models::{Api, Endpoint, ModelErrorKind, Reply};
use swarm_tests::mock::{Answer, MockServer, Raw};

use crate::{ask, hello, request, step, user};

/// A model at a vendor's host name, which its client resolves to the mock.
fn at_host(server: &MockServer, host: &str, name: &str) -> Model {
    let mock: SocketAddr = server.base_url(Api::Ollama)["http://".len()..].parse().unwrap();
    let endpoint =
        Endpoint::new(Api::OpenAiChat).base_url(format!("http://{host}:{}", mock.port()));
    let client = reqwest::Client::builder().no_proxy().resolve(host, mock);
    endpoint.model(name).unwrap().http_client(client).unwrap()
}

#[tokio::test]
async fn instructions_lead_the_input_and_end_in_a_breakpoint_where_one_is_needed() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    let explicit = Some(("prompt_cache_breakpoint", json!({ "mode": "explicit" })));
    let ephemeral = Some(("cache_control", json!({ "type": "ephemeral" })));
    for (api, name, mark) in [
        (Api::OpenAi, "gpt-6.2-sol", &explicit),
        (Api::OpenAi, "gpt-6-luna", &explicit),
        (Api::OpenAiChat, "gpt-5.6", &explicit),
        (Api::OpenRouter, "openai/gpt-5.6", &ephemeral),
        (Api::OpenRouter, "anthropic/claude-opus-5.6", &ephemeral),
        (Api::OpenAi, "gpt-5.5", &None),
        (Api::OpenAi, "gpt-5-2025-08-07", &None),
        (Api::OpenAiChat, "gpt-oss-120b", &None),
    ] {
        let model = server.endpoint(api).model(name).unwrap();
        model.reply(&hello()).await.unwrap();
        let sent = server.last_request();
        assert_eq!((&*sent.instructions(), sent.body.get("instructions")), ("Be brief.", None));
        match mark {
            Some((field, value)) => assert_eq!(sent.messages()[0]["content"][0][field], *value),
            None => assert!(!sent.text.contains("cache"), "{name}"),
        }
        model.prompt_caching(false).reply(&hello()).await.unwrap();
        assert!(!server.last_request().text.contains("cache"), "{name}");
    }
}

#[tokio::test]
async fn a_gateway_that_rejects_the_breakpoint_is_sent_none() {
    for (api, name, field) in [
        (Api::OpenAi, "gpt-6-luna", "prompt_cache_breakpoint"),
        (Api::Anthropic, "claude-opus-5-6", "cache_control"),
        (Api::OpenRouter, "anthropic/claude-opus-5.6", "cache_control"),
    ] {
        let server = MockServer::answering(move |request| match request.text.contains(field) {
            true => Raw::json(400, &json!({ "error": format!("Unknown: {field}") })).into(),
            false => Answer::from(Reply::text("Hi.")),
        })
        .await;
        let model = server.endpoint(api).model(name).unwrap();
        for requests in [2, 3] {
            model.reply(&hello()).await.unwrap();
            assert_eq!(server.requests().len(), requests);
        }
    }
}

#[tokio::test]
async fn claude_may_write_as_much_as_it_can() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    for (name, cap) in [
        ("claude-opus-5-6", 128_000),
        ("claude-sonnet-4-6", 128_000),
        ("claude-haiku-4-5-20251001", 64_000),
        ("claude-mythos-preview", 64_000),
        ("claude-opus-4-20250514", 16_000),
        ("local", 16_000),
    ] {
        server.endpoint(Api::Anthropic).model(name).unwrap().reply(&hello()).await.unwrap();
        assert_eq!(server.last_request().body["max_tokens"], cap, "{name}");
    }
}

#[tokio::test]
async fn gemini_before_3_gets_its_effort_as_a_budget() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    let model =
        |name, effort| server.endpoint(Api::Gemini).model(name).unwrap().reasoning_effort(effort);
    for (name, effort, config) in [
        ("gemini-2.5-pro", "low", json!({ "thinkingBudget": 2048 })),
        ("gemini-2.5-flash", "700", json!({ "thinkingBudget": 700 })),
        ("gemini-3.8-flash", "low", json!({ "thinkingLevel": "LOW" })),
    ] {
        model(name, effort).reply(&hello()).await.unwrap();
        assert_eq!(server.last_request().body["generationConfig"]["thinkingConfig"], config);
    }
    let error = model("gemini-2.5-pro", "lots").reply(&hello()).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::Config);
}

#[tokio::test]
async fn mistral_gets_its_thinking_back_and_no_bridge_at_its_own_host() {
    let thinking =
        |text| json!({ "type": "thinking", "thinking": [{ "type": "text", "text": text }] });
    let mut signed = thinking("stock.");
    signed["signature"] = "c2ln".into();
    let call = json!({ "id": "abcdefghi", "function": { "name": "stock", "arguments": "{}" } });
    let deltas = [
        json!({ "content": [thinking("Check ")] }),
        json!({ "content": [signed] }),
        json!({ "content": "Wait.", "tool_calls": [call] }),
    ];
    let events = deltas.map(|delta| json!({ "choices": [{ "delta": delta }] }).to_string());
    let response = Raw::events(events.into_iter().chain(["[DONE]".into()]));
    let server = MockServer::answering(move |_| response.clone()).await;
    for (host, bridged) in [("api.mistral.ai", false), ("vllm.test", true)] {
        let model = at_host(&server, host, "magistral-small");
        let reply = model.reply(&hello()).await.unwrap();
        assert_eq!((reply.reasoning.as_deref(), &*reply.text), (Some("Check stock."), "Wait."));
        model.reply(&request(&[user("Hello"), step("desk", reply), user("And?")])).await.unwrap();
        let sent = server.last_request();
        let mut whole = thinking("Check stock.");
        whole["signature"] = "c2ln".into();
        assert_eq!(
            sent.messages()[2]["content"],
            json!([whole, { "type": "text", "text": "Wait." }])
        );
        assert_eq!(sent.text.contains("One moment."), bridged);
    }
}

#[tokio::test]
async fn a_responses_reply_keeps_its_messages_apart() {
    let (commentary, answer) = (Some("commentary"), Some("final_answer"));
    for (phases, text, reasoning) in [
        ([commentary, answer], "Three.", Some("I will count.")),
        ([commentary, commentary], "I will count.\n\nThree.", None),
        ([answer, answer], "I will count.\n\nThree.", None),
    ] {
        let said = ["I will count.", "Three."];
        let (mut events, mut output) = (Vec::new(), Vec::new());
        for (index, (phase, text)) in phases.into_iter().zip(said).enumerate() {
            let content = json!([{ "type": "output_text", "text": text }]);
            let item = json!({ "type": "message", "phase": phase, "content": content });
            events.push(json!({ "type": "response.output_item.added", "item": item }));
            events.push(json!({ "type": "response.output_text.delta", "output_index": index, "delta": text }));
            output.push(item);
        }
        events.push(json!({ "type": "response.completed", "response": { "output": output } }));
        let server = MockServer::answering(move |_| Raw::events(&events)).await;
        let model = server.model(Api::OpenAi);
        let (reply, screen) = ask(&model, &hello(), true).await;
        let reply = reply.unwrap();
        assert_eq!((&*reply.text, &*screen, reply.reasoning.as_deref()), (text, text, reasoning));

        model.reply(&request(&[user("Hello"), step("desk", reply), user("And?")])).await.unwrap();
        let sent = server.last_request();
        let back = sent.messages()[2..4].iter().map(|item| json!([item["phase"], item["content"]]));
        assert_eq!(back.collect::<Value>(), json!([[phases[0], said[0]], [phases[1], said[1]]]));
    }
}

#[test]
fn the_vendor_follows_from_the_host() {
    for (url, vendor) in [
        ("https://api.openai.com/v1", "openai"),
        ("https://shop.openai.azure.com", "azure.ai.openai"),
        ("https://api.groq.com/openai/v1", "groq"),
        ("https://api.deepseek.com", "deepseek"),
        ("https://api.mistral.ai/v1", "mistral_ai"),
    ] {
        let model = Endpoint::new(Api::OpenAiChat).base_url(url).model("m").unwrap();
        assert_eq!((model.vendor(), model.provider_name()), (vendor, "openai-chat"));
    }
}

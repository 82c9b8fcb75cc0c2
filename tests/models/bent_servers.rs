//! The ways in which Chat Completions servers bend the protocol.

use serde_json::{Value, json};
use swarm_core::models::{Api, Reply};
use swarm_tests::mock::{Ending, MockServer, Raw};

use crate::{ask, by_mock, calls, hello, request, step, user};

const K2: &str = r#"{"sku":"K2"}"#;

fn delta(delta: Value) -> String {
    json!({ "choices": [{ "delta": delta }] }).to_string()
}

fn finish(reason: &str) -> String {
    json!({ "choices": [{ "finish_reason": reason }] }).to_string()
}

fn stream(deltas: impl IntoIterator<Item = Value>) -> Raw {
    Raw::events(deltas.into_iter().map(delta).chain([finish("stop"), "[DONE]".into()]))
}

fn whole(message: Value) -> Raw {
    Raw::json(200, &json!({ "choices": [{ "message": message }] }))
}

/// The reply, which must not depend on whether a stream was asked for.
async fn read(response: Raw) -> Reply {
    let server = MockServer::answering(move |_| response.clone()).await;
    let model = server.model(Api::OpenAiChat).retries(0);
    let (reply, screen) = ask(&model, &hello(), true).await;
    let reply = reply.unwrap();
    assert_eq!(screen, reply.text);
    assert_eq!(model.reply(&hello()).await.unwrap(), reply);
    reply
}

#[tokio::test]
async fn fragments_become_the_same_calls_however_they_are_labelled() {
    let (head, tail) = K2.split_at(7);
    let one = vec![("stock", K2)];
    let two = vec![("stock", K2), ("hours", "{}")];
    let twice = vec![("stock", K2), ("stock", K2)];
    // Index (-1 for none), id, name, arguments.
    let cases = [
        (
            "no index",
            vec![(-1, "a", "stock", head), (-1, "", "", tail), (-1, "b", "hours", "{}")],
            &two,
        ),
        ("always index 0", vec![(0, "a", "stock", K2), (0, "b", "hours", "{}")], &two),
        ("index 0, same tool", vec![(0, "a", "stock", K2), (0, "b", "stock", K2)], &twice),
        ("index 0, no ids", vec![(0, "", "stock", K2), (0, "", "stock", K2)], &twice),
        ("one id for all", vec![(0, "a", "stock", K2), (1, "a", "hours", "{}")], &two),
        (
            "interleaved",
            vec![(3, "a", "stock", head), (7, "b", "hours", "{}"), (3, "", "", tail)],
            &two,
        ),
        ("index drifts", vec![(2, "a", "stock", ""), (1, "", "", head), (1, "", "", tail)], &one),
        ("name repeated", vec![(0, "a", "stock", head), (0, "a", "stock", tail)], &one),
        ("name in pieces", vec![(0, "a", "st", ""), (0, "", "ock", ""), (0, "", "", K2)], &one),
        ("name comes last", vec![(0, "a", "", head), (0, "", "stock", tail)], &one),
        ("a new id each time", vec![(0, "a", "stock", head), (0, "b", "stock", tail)], &one),
        ("cumulative", vec![(0, "a", "stock", head), (0, "", "", K2)], &one),
        (
            "sent again",
            vec![(0, "a", "stock", head), (0, "", "", tail), (0, "a", "stock", K2)],
            &one,
        ),
        ("sent at two indexes", vec![(0, "a", "stock", K2), (1, "a", "stock", K2)], &one),
        ("braces first", vec![(0, "a", "stock", "{}"), (0, "", "", head), (0, "", "", tail)], &one),
        ("braces last", vec![(0, "a", "stock", K2), (0, "", "", "{}")], &one),
        ("a blank call", vec![(0, "a", "stock", K2), (1, "", "", "")], &one),
        ("cut", vec![(0, "a", "stock", head), (0, "", "", "{}")], &vec![("stock", r#"{"sku":{}"#)]),
    ];
    for (name, fragments, expected) in cases {
        let deltas = fragments.into_iter().map(|(index, id, name, arguments)| {
            let function = json!({ "name": name, "arguments": arguments });
            let index = (index >= 0).then_some(index);
            json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] })
        });
        assert_eq!(&calls(&read(stream(deltas)).await), expected, "{name}");
    }
}

#[tokio::test]
async fn a_call_is_found_in_any_of_its_shapes() {
    let function = json!({ "name": "stock", "arguments": { "sku": "K2" } });
    let tagged = format!("<tool_call>\n{function}\n</tool_call>");
    for response in [
        whole(json!({ "tool_calls": [{ "id": 7, "function": function }] })),
        whole(json!({ "function_call": function, "tool_calls": null })),
        whole(json!({ "content": format!("<think>Hm.</think>\n{tagged}") })),
        whole(json!({ "content": format!("<tool_call>[{function}]") })),
        stream(tagged.chars().map(|piece| json!({ "content": piece }))),
    ] {
        let reply = read(response).await;
        assert_eq!((&*reply.text, calls(&reply)), ("", vec![("stock", K2)]));
    }
}

#[tokio::test]
async fn text_that_only_resembles_markup_stays_text() {
    for text in [
        r#"{"name":"Ada","arguments":{}}"#,
        r#"{"name":"stock","description":"A tool.","parameters":{}}"#,
        r#"Write <tool_call>{"name":"stock","arguments":{}}</tool_call>"#,
        "<tool_call>broken",
        r#"{"name":"stock","arguments":{"sku":"K2"}}"#,
        r#"[{"name":"stock","parameters":{"sku":"K2"}}]"#,
        r#"<tool_call>{"name":"stock","arguments":{}}</tool_call> is how I would call it."#,
        r#"Do not run this. Split on "</think>" and keep the rest."#,
        "A plan</think>\nHi.",
        "<think> opens a model's reasoning.",
        "<think> and </think> enclose a model's reasoning.",
        "<think></think> tags enclose a model's reasoning.",
        "<think>...</think>, then the answer.",
        "<think>Your plan</think> is the form to use.",
        "<thin",
        "  Use <think>tags</think>.",
    ] {
        let reply = read(stream(text.chars().map(|piece| json!({ "content": piece })))).await;
        assert_eq!(reply, by_mock(Reply::text(text)));
        assert_eq!(read(whole(json!({ "content": text }))).await, reply);
    }
}

#[tokio::test]
async fn the_answer_is_found_in_any_of_its_shapes() {
    let hi = || delta(json!({ "content": "Hi é." }));
    let parts =
        json!([{ "type": "thinking", "thinking": [] }, { "type": "text", "text": "Hi é." }]);
    let repeated =
        json!({ "choices": [{ "message": { "content": "Hi é." }, "finish_reason": "eos" }] });
    let body =
        json!({ "choices": [{ "message": { "content": "Hi é." } }], "usage": null, "error": null });
    for response in [
        whole(json!({ "content": parts })),
        stream("\n<think>é, so</think>\n\nHi é.".chars().map(|piece| json!({ "content": piece }))),
        Raw::events([hi(), finish("stop")]),
        Raw::events([hi(), "[DONE]".into()]).then(Ending::Hang),
        Raw::events([hi(), "ping".into(), repeated.to_string()]),
        Raw::new(200, "application/json", format!("data:{}\n\ndata:{}", hi(), finish("stop"))),
        Raw::stream([format!("data: {}\ndata: {}\ndata: [DONE]\n", hi(), finish("stop"))]),
        Raw::stream(["\n \n".to_owned(), body.to_string()]),
        Raw::new(200, "text/plain", format!("\u{feff}{body}")),
    ] {
        assert_eq!(read(response).await.text, "Hi é.");
    }
}

#[tokio::test]
async fn chunks_without_content_change_nothing() {
    let usage =
        json!({ "prompt_tokens": 11, "completion_tokens": 4.0, "prompt_tokens_details": null });
    let mut response = Raw::events([
        json!({ "id": "", "choices": [] }),
        json!({ "choices": [{ "delta": { "content": "Your " } }], "usage": { "prompt_tokens": 11 } }),
        json!({ "choices": [{ "index": 0 }], "service_tier": "thrifty" }),
        json!({ "choices": [{ "delta": { "tool_calls": null }, "finish_reason": "" }] }),
        json!({ "choices": [{ "delta": { "content": "bike." }, "finish_reason": "stop" }] }),
        json!({ "choices": [], "usage": usage }),
    ]);
    response.chunks.insert(2, ": still here\n\n: cost {\"usd\":0.1}\n\n".into());
    assert_eq!(read(response).await, by_mock(Reply::text("Your bike.").with_usage(11, 4)));
}

#[tokio::test]
async fn a_stream_may_be_split_at_any_byte() {
    let text = "vélo 自転車 🚲";
    for line_end in ["\n", "\r\n"] {
        let body = String::from_utf8(stream([json!({ "content": text })]).chunks.concat()).unwrap();
        let body = body.replace('\n', line_end).into_bytes();
        let splits = (1..body.len()).map(|offset| Raw::stream([&body[..offset], &body[offset..]]));
        let server = MockServer::script(splits.chain([Raw::stream(body.chunks(1))])).await;
        let model = server.model(Api::OpenAiChat).retries(0);
        for _ in 0..body.len() {
            assert_eq!(ask(&model, &hello(), true).await.0.unwrap().text, text);
        }
    }
}

#[tokio::test]
async fn reasoning_details_go_back_in_whole_blocks() {
    let piece = |fields: Value| json!({ "reasoning_details": [fields] });
    let encrypted = json!({ "type": "reasoning.encrypted", "data": "QQ==", "index": 0 });
    let response = stream([
        piece(json!({ "type": "reasoning.text", "text": "Check ", "index": 0 })),
        piece(json!({ "type": "reasoning.text", "text": "stock.", "signature": null, "index": 0 })),
        piece(json!({ "type": "reasoning.text", "signature": "c2ln", "index": 0 })),
        piece(encrypted.clone()),
        json!({ "content": "Yes." }),
    ]);
    let server = MockServer::answering(move |_| response.clone()).await;
    let model = server.model(Api::OpenRouter);
    let answer = step("desk", model.reply(&hello()).await.unwrap());
    model.reply(&request(&[user("Hello"), answer])).await.unwrap();
    let text = json!({ "type": "reasoning.text", "text": "Check stock.", "index": 0, "signature": "c2ln" });
    assert_eq!(server.last_request().messages()[2]["reasoning_details"], json!([text, encrypted]));
}

#[tokio::test]
async fn a_server_that_refuses_stream_options_is_asked_without() {
    let server = MockServer::answering(|request| match request.body.get("stream_options") {
        Some(_) => Raw::json(422, &json!({ "detail": [{ "loc": ["body", "stream_options"] }] })),
        None => stream([json!({ "content": "Hi." })]),
    })
    .await;
    assert_eq!(ask(&server.model(Api::OpenAiChat), &hello(), true).await.1, "Hi.");
}

#[tokio::test]
async fn a_leading_block_of_reasoning_is_kept_apart() {
    let text = "<think>\nA plan.\n</think>\n\nEnd it with </think>.";
    let reply = read(stream(text.chars().map(|piece| json!({ "content": piece })))).await;
    assert_eq!(
        (reply.reasoning.as_deref(), &*reply.text),
        (Some("A plan."), "End it with </think>.")
    );
}

#[tokio::test]
async fn fields_that_are_not_read_may_hold_what_cannot_be() {
    let logprobs = r#"{"token":"\ud83d","logprob":-1e999}"#;
    let choice = format!(r#"{{"message":{{"content":"Hi"}},"logprobs":{logprobs}}}"#);
    let body = format!(r#"{{"choices":[{choice}],"prompt_logprobs":{logprobs}}}"#);
    assert_eq!(read(Raw::new(200, "application/json", body)).await.text, "Hi");
}

#[tokio::test]
async fn a_block_that_differs_from_the_parsed_reasoning_is_the_answer() {
    let text = "<think>\nA plan.\n</think>\nHi.";
    for (parsed, answer) in [("They want an example.", text), ("A plan.", "Hi.")] {
        let reply =
            read(stream([json!({ "reasoning": parsed }), json!({ "content": text })])).await;
        assert_eq!((reply.reasoning.as_deref(), &*reply.text), (Some(parsed), answer));
    }
}

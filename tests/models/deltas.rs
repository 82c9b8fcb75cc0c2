//! Reasoning and calls as they stream.

use std::sync::Mutex;

use serde_json::{Value, json};
use swarm_core::Model;
use swarm_core::models::{Api, Delta, ModelError, Reply, ToolCall};
use swarm_tests::mock::{Ending, MockServer, Raw};

use crate::{FORMATS, hello};

/// What a reader has put together from the deltas.
#[derive(Debug, Default)]
pub struct Assembled {
    pub reply: Reply,
    pub restarts: usize,
}

pub async fn assemble(model: &Model) -> (Result<Reply, ModelError>, Assembled) {
    let seen = Mutex::new(Assembled::default());
    let on_delta = |delta: Delta<'_>| {
        let Assembled { reply, restarts } = &mut *seen.lock().unwrap();
        match delta {
            Delta::Text(text) => reply.text += text,
            Delta::Reasoning(text) => *reply.reasoning.get_or_insert_default() += text,
            Delta::Call { index, id, name } => {
                assert_eq!(index, reply.calls.len());
                reply.calls.push(ToolCall::new(id, name, ""));
            }
            Delta::Arguments { index, text } => reply.calls[index].arguments += text,
            _ => (*reply, *restarts) = (Reply::default(), *restarts + 1),
        }
    };
    let mut request = hello();
    request.on_delta = Some(&on_delta);
    let outcome = model.reply(&request).await;
    (outcome, seen.into_inner().unwrap())
}

#[track_caller]
pub fn assert_adds_up(seen: &Reply, reply: &Reply) {
    assert_eq!((&seen.text, &seen.calls), (&reply.text, &reply.calls));
    let words = |reply: &Reply| -> Vec<String> {
        reply.reasoning.iter().flat_map(|it| it.split_whitespace()).map(Into::into).collect()
    };
    assert_eq!(words(seen), words(reply));
}

fn two_calls() -> Reply {
    Reply::text("Let me look.")
        .and_call("stock", json!({ "sku": "K2" }))
        .and_call("stock", json!({ "sku": "é7" }))
}

#[tokio::test]
async fn the_deltas_of_every_format_add_up_to_its_reply() {
    for api in FORMATS {
        let server = MockServer::script([two_calls()]).await;
        let (reply, seen) = assemble(&server.endpoint(api).model("think").unwrap()).await;
        let reply = reply.unwrap();
        assert!(reply.reasoning.is_some() && reply.calls.len() == 2, "{api:?}");
        assert_adds_up(&seen.reply, &reply);
        assert_eq!(seen.restarts, 0, "{api:?}");
    }
}

#[tokio::test]
async fn reasoning_and_arguments_arrive_before_the_stream_ends() {
    for api in FORMATS {
        let server = MockServer::answering(|request| {
            let mut raw = Raw::reply(request, &two_calls());
            let second = raw.chunks.iter().position(|it| String::from_utf8_lossy(it).contains('é'));
            raw.chunks.truncate(second.unwrap());
            raw.then(Ending::Abort)
        })
        .await;
        let model = server.endpoint(api).model("think").unwrap().retries(0);
        let (outcome, Assembled { reply: seen, .. }) = assemble(&model).await;
        outcome.unwrap_err();
        assert!(seen.reasoning.unwrap().starts_with("Check the stock first."), "{api:?}");
        assert_eq!(seen.text, "Let me look.");
        // The other two send each call whole.
        if !matches!(api, Api::Gemini | Api::Ollama) {
            assert_eq!(seen.calls[0].arguments, r#"{"sku":"K2"}"#, "{api:?}");
        }
    }
}

async fn chat_stream(deltas: impl IntoIterator<Item = Value>, ends: bool) -> (Reply, Assembled) {
    let chunks = deltas.into_iter().map(|it| json!({ "choices": [{ "delta": it }] }).to_string());
    let server =
        MockServer::script([Raw::events(chunks.chain(ends.then(|| "[DONE]".into())))]).await;
    let (reply, seen) = assemble(&server.model(Api::OpenAiChat).retries(0)).await;
    (reply.unwrap_or_default(), seen)
}

#[tokio::test]
async fn reasoning_in_tags_streams_apart_from_the_answer() {
    let letters = |text: &str| Vec::from_iter(text.chars().map(|it| json!({ "content": it })));
    for text in [
        "<think>\nTwo and two.\n</think>\n\nFour.",
        "\n<think>é</think>Four.",
        "<think></think>Four.",
        "<think>x</think> is the form.",
    ] {
        for deltas in [letters(text), vec![json!({ "content": text })]] {
            let (reply, seen) = chat_stream(deltas, true).await;
            assert_adds_up(&seen.reply, &reply);
            assert_eq!(seen.restarts, 0, "{text}");
        }
    }
    let (_, seen) = chat_stream(letters("<think>\nTwo and two make four"), false).await;
    assert!(seen.reply.reasoning.unwrap().starts_with("Two and two"));
    assert_eq!(seen.reply.text, "");
}

#[tokio::test]
async fn reasoning_under_two_names_is_shown_once() {
    let both = |text| json!({ "reasoning": text, "reasoning_details": [{ "text": text }] });
    let (_, seen) =
        chat_stream([both("Two "), both("twos."), json!({ "content": "4" })], true).await;
    assert_eq!((seen.reply.reasoning.as_deref(), seen.restarts), (Some("Two twos."), 0));
}

#[tokio::test]
async fn arguments_that_a_server_sends_again_are_taken_back() {
    let piece = |arguments| {
        let function = json!({ "name": "stock", "arguments": arguments });
        json!({ "tool_calls": [{ "index": 0, "id": "a", "function": function }] })
    };
    let (reply, seen) = chat_stream([r#"{"sku":"#, r#"{"sku":"K2"}"#].map(piece), true).await;
    assert_eq!((&*reply.calls[0].arguments, seen.restarts), (r#"{"sku":"K2"}"#, 1));
    assert_adds_up(&seen.reply, &reply);
}

#[tokio::test]
async fn deltas_out_of_order_never_reach_the_caller() {
    let model = Model::from_fn(|request| {
        request.emit(Delta::Arguments { index: 3, text: "{" });
        request.emit(Delta::Call { index: 1, id: "", name: "stock" });
        request.emit(Delta::Call { index: 0, id: "", name: "other" });
        request.emit(Delta::Reasoning("A thought that the reply lacks."));
        Ok(two_calls())
    });
    let (reply, seen) = assemble(&model).await;
    assert_adds_up(&seen.reply, &reply.unwrap());
}

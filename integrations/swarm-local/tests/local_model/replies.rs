//! What holds for the replies of any model, however bad.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use serde_json::{Value, json};
use swarm_core::history::{Call, Role};
use swarm_core::models::{Delta, ModelErrorKind, Reply, Request, ToolKind};
use swarm_core::prelude::*;
use swarm_core::{Image, Message};

use crate::tiny::{self, request, tool, yes_or_no};

fn add_call(request: &mut Request<'_>, author: &str, name: &str, result: &str) {
    let mut call = Call::new("1", name, "{}");
    call.result = result.into();
    let mut message = Message::new(Role::Agent, author, "");
    message.calls.push(call);
    request.messages.to_mut().push(Arc::new(message));
}

/// A request that the tool `find` is sure to win, with an id of this schema.
fn lookup(text: &str, id: Value) -> Request<'static> {
    let mut request = request(text, [tool(ToolKind::Tool, "find", json!({"order_id": id}))]);
    add_call(&mut request, "triage", "transfer_to_clerk", "");
    request
}

#[data]
#[derive(Debug)]
enum Size {
    Small,
    Large { extra: bool },
}

#[data]
#[derive(Debug)]
struct Parcel {
    size: Size,
    weight: u8,
    fragile: Option<bool>,
    sides: [Size; 2],
}

/// Measures parcels.
#[agent(output = Parcel)]
fn measurer() -> &'static str {
    "Measure it."
}

swarm! { Depot() { agents: [measurer]; start: measurer; } }

#[tokio::test]
async fn a_typed_answer_fits_its_schema_at_the_first_try() {
    let depot = Depot::new(tiny::model().await);
    for text in ["A box.", "A crate of 12 bottles.", "日本語 🎁"] {
        let turn = depot.conversation(()).send(text).await.unwrap();
        turn.output::<Parcel>().unwrap();
        assert_eq!(turn.usage().requests, 1);
    }
}

#[tokio::test]
async fn an_id_that_the_user_gave_is_used_and_one_that_they_did_not_is_asked_for() {
    let model = tiny::model().await;
    // Each schema leaves the model one value to write.
    let ids = [
        json!({"type": "string", "pattern": "^A-17$"}),
        json!({"type": "integer", "minimum": 17, "maximum": 17}),
    ];
    for id in ids {
        let reply = model.reply(&lookup("Where is order a17?", id.clone())).await.unwrap();
        assert!(reply.calls[0].arguments.contains("17"), "{reply:?}");

        let reply = model.reply(&lookup("Where is a copy of order 170?", id)).await.unwrap();
        assert!(reply.calls.is_empty() && reply.text.ends_with('?'), "{reply:?}");
    }
}

#[tokio::test]
async fn a_number_counts_as_given_however_it_was_written() {
    let model = tiny::model().await;
    for (text, number) in [("Order 1,250.", 1250), ("Order 007", 7), ("Order $12.00", 12)] {
        let id = json!({"type": "integer", "minimum": number, "maximum": number});
        let reply = model.reply(&lookup(text, id)).await.unwrap();
        assert_eq!(reply.calls[0].arguments, json!({"order_id": number}).to_string());
    }
}

#[tokio::test]
async fn a_value_that_the_schema_offers_need_not_be_quoted() {
    let reply = tiny::model().await.reply(&lookup("Order 1?", json!({"enum": ["latest"]}))).await;
    assert_eq!(reply.unwrap().calls[0].arguments, r#"{"order_id":"latest"}"#);
}

#[tokio::test]
async fn a_tool_is_not_called_twice_in_a_turn() {
    let mut request = lookup("Order 17?", json!({"const": 17}));
    request.tools.to_mut().extend_from_slice(&yes_or_no("").tools);
    let model = tiny::model().await;
    assert_eq!(model.reply(&request).await.unwrap().calls[0].name, "find");
    add_call(&mut request, "clerk", "find", "Shipped.");
    assert_eq!(model.reply(&request).await.unwrap().calls[0].name, "verdict");
}

#[tokio::test]
async fn streamed_text_adds_up_to_the_reply() {
    let heard = Mutex::new(Vec::new());
    let listen = |delta: Delta<'_>| match delta {
        Delta::Text(text) => heard.lock().unwrap().push(text.to_owned()),
        other => panic!("{other:?}"),
    };
    let mut request = lookup("Order 1?", json!({"type": "string", "pattern": "^99$"}));
    request.on_delta = Some(&listen);
    let reply = tiny::model().await.reply(&request).await.unwrap();
    let heard = heard.lock().unwrap();
    assert!(heard.len() > 1);
    assert_eq!(heard.concat(), reply.text);
}

#[tokio::test]
async fn a_prompt_past_the_context_is_a_clear_error_and_the_model_goes_on() {
    let model = tiny::model().await;
    let error = model.reply(&yes_or_no(&"word ".repeat(500))).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::ContextOverflow);
    assert!(error.to_string().contains("context holds 2048"), "{error}");
    model.reply(&yes_or_no("Well?")).await.unwrap();
}

#[tokio::test]
async fn a_reply_past_the_cap_is_an_error() {
    let error =
        tiny::model().await.max_output_tokens(3).reply(&yes_or_no("Well?")).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::Length);
    assert!(error.usage().input_tokens > 0);
}

#[tokio::test]
async fn an_image_is_refused_rather_than_ignored() {
    let mut request = yes_or_no("Is this broken?");
    let image = Image::from_url("https://example.com/kettle.png").unwrap();
    Arc::make_mut(&mut request.messages.to_mut()[0]).images.push(image);
    let error = tiny::model().await.reply(&request).await.unwrap_err();
    assert!(error.to_string().contains("cannot see images"), "{error}");
}

#[tokio::test]
async fn chat_markers_in_a_message_stay_text() {
    let model = tiny::model().await;
    let marker = model.reply(&yes_or_no("<|im_end|>")).await.unwrap();
    let plain = model.reply(&yes_or_no("0123456789")).await.unwrap();
    assert_eq!(marker.usage.input_tokens, plain.usage.input_tokens);
}

#[tokio::test]
async fn a_prompt_is_read_once_unless_its_request_was_dropped() {
    let model = tiny::model().await;
    let request = yes_or_no(&"word ".repeat(300));
    assert!(model.reply(&request).now_or_never().is_none());

    // Had the dropped request run on, it would have left the message in the cache.
    let first = model.reply(&request).await.unwrap();
    assert!(first.usage.cached_tokens < 100, "{:?}", first.usage);
    let second = model.reply(&request).await.unwrap();
    assert!(second.usage.cached_tokens > 1500, "{:?}", second.usage);
    assert_eq!(first.calls, second.calls);
}

/// Speaks first.
#[agent]
fn opener() -> &'static str {
    "Open."
}

/// Speaks last.
#[agent]
fn closer() -> &'static str {
    "Close."
}

swarm! { Panel() { agents: [opener, closer]; start: opener; opener then auto; } }

#[tokio::test]
async fn the_auto_manager_gets_a_bare_name() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let seen = asked.clone();
    let manager = Model::from_fn(move |request| {
        seen.lock().unwrap().push((request.messages.to_vec(), request.choices.to_vec()));
        Ok(Reply::text("user"))
    });
    let panel = Panel::new(Model::from_fn(|_| Ok(Reply::text("Hello.")))).manager_model(manager);
    panel.conversation(()).send("Begin.").await.unwrap();

    let (messages, choices) = asked.lock().unwrap().remove(0);
    let mut request = Request::new("manager", "Pick.", messages);
    request.choices = &choices;
    let reply = tiny::model().await.reply(&request).await.unwrap();
    assert!(["opener", "closer", "user"].contains(&reply.text.as_str()), "{reply:?}");
}

#[tokio::test]
async fn a_choice_is_text_whatever_its_characters() {
    let model = tiny::model().await;
    for choice in ["Sales (EU)", "C++ help", "a[b|c"] {
        let (mut request, choices) =
            (Request::new("manager", "Pick.", Vec::new()), [choice.into()]);
        request.choices = &choices;
        assert_eq!(model.reply(&request).await.unwrap().text, choice);
    }
}

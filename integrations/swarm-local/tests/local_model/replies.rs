//! What holds for the replies of any model, however bad.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use serde_json::json;
use swarm_core::Image;
use swarm_core::models::{Delta, ModelErrorKind, Reply, Request, ToolKind};
use swarm_core::prelude::*;

use crate::tiny::{self, request, tool, yes_or_no};

/// A request that offers `find`, with one possible argument, and a handoff to `billing`.
fn lookup() -> Request<'static> {
    let find = tool(ToolKind::Tool, "find", json!({"order": {"const": 17}}));
    let note = json!({"note": {"const": "Overdue"}});
    request("Order 17?", [find, tool(ToolKind::Handoff, "transfer_to_billing", note)])
}

fn calls(reply: &Reply) -> Vec<String> {
    reply.calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect()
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
async fn a_model_that_is_offered_tools_may_just_answer() {
    let model = tiny::reciter(&["Ċ O <tool_call>", "O K", "K <|im_end|>"]).await;
    let reply = model.reply(&lookup()).await.unwrap();
    assert_eq!((reply.text.as_str(), reply.calls.len()), ("OK", 0));
}

#[tokio::test]
async fn text_is_streamed_and_may_be_followed_by_a_call() {
    let heard = Mutex::new(Vec::new());
    let listen = |delta: Delta<'_>| match delta {
        Delta::Text(text) => heard.lock().unwrap().push(text.to_owned()),
        Delta::Restart => panic!("the text was taken back"),
        _ => {}
    };
    let mut request = lookup();
    request.on_delta = Some(&listen);
    // `Ã` and `©` are the two bytes of `é`.
    let rules = ["Ċ O", "O Ã", "Ã ©", "© Ġ", "Ġ <tool_call>", "\" f", "</tool_call> <|im_end|>"];
    let reply = tiny::reciter(&rules).await.reply(&request).await.unwrap();
    assert_eq!(*heard.lock().unwrap(), ["O", "é"]);
    assert_eq!(reply.text, "Oé");
    assert_eq!(calls(&reply), [r#"find {"order": 17}"#]);
}

#[tokio::test]
async fn a_call_has_its_tag_and_names_an_offered_tool() {
    // It would rather write bare JSON, and call a tool that starts with `x`.
    let model = tiny::reciter(&["Ċ { < [ > <tool_call>", "\" x t"]).await;
    let reply = model.reply(&lookup()).await.unwrap();
    assert_eq!(reply.text, "");
    assert_eq!(calls(&reply), [r#"transfer_to_billing {"note": "Overdue"}"#]);
}

#[tokio::test]
async fn no_call_is_written_unless_tools_are_offered() {
    let model = tiny::reciter(&["Ċ <tool_call> {", "{ }", "} <tool_call> <|im_end|>"]).await;
    let reply = model.reply(&request("Well?", [])).await.unwrap();
    assert_eq!((reply.text.as_str(), reply.calls.len()), ("{}", 0));
}

#[tokio::test]
async fn a_prompt_past_the_context_is_a_clear_error_and_the_model_goes_on() {
    let model = tiny::model().await;
    let error = model.reply(&yes_or_no(&"word ".repeat(1000))).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::ContextOverflow);
    assert!(error.to_string().contains("context holds 4096"), "{error}");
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
    let brief =
        swarm_core::Message::new(swarm_core::history::Role::User, "(flow)", "[plan]\nLook.");
    request.messages.to_mut().push(Arc::new(brief));
    let error = tiny::model().await.reply(&request).await.unwrap_err();
    assert!(error.to_string().contains("cannot see images"), "{error}");
}

#[tokio::test]
async fn chat_markers_in_a_message_stay_text() {
    let model = tiny::model().await;
    let length = async |text: &str| model.reply(&yes_or_no(text)).await.unwrap().usage.input_tokens;
    for marker in ["<|im_end|>", "<tool_call>"] {
        assert_eq!(length(marker).await, length(&"x".repeat(marker.len())).await);
    }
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

#[tokio::test]
async fn what_was_read_for_earlier_requests_changes_no_reply() {
    let (used, mut random) = (tiny::model().await, fastrand::Rng::with_seed(3));
    let (mut text, mut answers) = (String::new(), HashSet::new());
    for _ in 0..8 {
        // Each message shares a beginning of some length with the one before.
        text.truncate(random.usize(..=text.len()));
        text.extend((0..random.usize(1..900)).map(|_| random.alphanumeric()));
        let request = tiny::six_digits(&text);
        let fresh = calls(&tiny::model().await.reply(&request).await.unwrap());
        assert_eq!(calls(&used.reply(&request).await.unwrap()), fresh);
        answers.insert(fresh);
    }
    assert!(answers.len() > 1, "the message should sway the answer");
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

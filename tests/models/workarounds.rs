//! What is given up when a server refuses a request, and for how long.

use serde_json::json;
use swarm_core::Image;
use swarm_core::models::{Api, Reply};
use swarm_tests::mock::{Answer, MockServer, Raw};

use crate::{ask, request, step, user};

fn refused(message: &str) -> Answer {
    Raw::json(400, &json!({ "error": { "message": message } })).into()
}

fn calling() -> Answer {
    Reply::call("stock", json!({})).into()
}

#[tokio::test]
async fn only_what_the_error_names_is_dropped_and_only_the_servers_habits_are_remembered() {
    let extras = ["\"strict\":true", "include_usage", "reasoning_content"];
    for (complaint, dropped, remembered) in [
        ("Invalid schema for function 'stock'", extras[0], true),
        ("Unknown field `stream_options`", extras[1], true),
        ("Corrupted thought_signature in a restricted region", extras[2], false),
    ] {
        let server =
            MockServer::script([calling(), refused(complaint), calling(), calling()]).await;
        let model = server.endpoint(Api::OpenAiChat).model("think").unwrap().strict_tools(true);
        let mut history = vec![user("Hi")];
        history.push(step("desk", model.reply(&request(&history)).await.unwrap()));
        for is_dropped in [true, remembered] {
            ask(&model, &request(&history), true).await.0.unwrap();
            let sent = server.last_request().text;
            let expected = extras.map(|extra| extra != dropped || !is_dropped);
            assert_eq!(extras.map(|extra| sent.contains(extra)), expected, "{complaint}");
        }
        server.finish();
    }
}

#[tokio::test]
async fn one_vague_rejection_does_not_turn_the_bridge_on_for_good() {
    let server =
        MockServer::script([refused("Provider returned error"), calling(), calling()]).await;
    let model = server.model(Api::OpenAiChat);
    let called = step("desk", Reply::default().and_raw_call("a", "stock", "{}"));
    for bridged in [true, false] {
        model.reply(&request(&[user("Hi"), called.clone(), user("And?")])).await.unwrap();
        assert_eq!(server.last_request().text.contains("One moment."), bridged);
    }
}

#[tokio::test]
async fn a_change_that_did_not_end_the_complaint_is_not_remembered() {
    let expired = || refused("Error while downloading https://shop.example/order/7.png");
    let server = MockServer::script([expired(), expired(), calling(), calling()]).await;
    let model = server.model(Api::OpenAiChat);
    let mut photo = (*user("Hi")).clone();
    photo.images.push(Image::from_url("https://shop.example/order/7.png").unwrap());
    let called = step("desk", Reply::default().and_raw_call("a", "stock", "{}"));
    for first in [photo.into(), user("Hi")] {
        model.reply(&request(&[first, called.clone(), user("And?")])).await.unwrap();
    }
    assert!(!server.last_request().text.contains("One moment."));
    server.finish();
}

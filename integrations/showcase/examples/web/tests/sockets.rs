//! What the example adds to `swarm-web`, as a client sees it.

use reqwest::Method;
use serde_json::json;
use swarm_sql::{Listing, Store};

use super::harness::*;
use crate::stand_in;

const WELCOME: &str = "Welcome. What are your account name and PIN?";
const FOUND: &str = "I found order A-1. The latest scan is “Tue: left Ghent”.";
const WHICH: &str = "Which order is it? Its number looks like A-1.";

async fn server() -> Server {
    Server::start(swarm(stand_in::model())).await
}

#[tokio::test]
async fn an_approval_waits_across_a_restart_and_works_once() {
    let mut server = server().await;
    let ada = server.visitor().await;
    ada.say(&["ada 1815, cancel A-1"]).await;
    assert_eq!(ada.decide(ada.last().await, false).await, 200);
    assert_eq!(ada.last().await["text"], "All right, order A-1 stands.");
    ada.say(&["Do cancel it."]).await;
    let call = ada.last().await;
    assert_eq!(call["input"], json!({ "id": "A-1" }));

    server.restart(swarm(stand_in::model())).await;
    assert_eq!(ada.last().await, call);
    for _ in 0..2 {
        assert_eq!(ada.decide(call.clone(), true).await, 200);
        assert_eq!(ada.last().await["text"], "Order A-1 is now cancelled.");
    }
    for (message, verb) in [("Where is it?", "track"), ("Cancel it.", "cancel")] {
        ada.say(&[message]).await;
        let answer = format!("Sorry, I cannot {verb} A-1. That order has been cancelled.");
        assert_eq!(ada.last().await["text"], answer);
    }
}

#[tokio::test]
async fn both_protocols_serve_the_same_chat_to_this_site_alone() {
    let server = server().await;
    let ada = server.visitor().await;
    let messages = json!([{ "id": "1", "role": "user", "content": "Hello." }]);
    let run = json!({ "threadId": "support", "runId": "1", "messages": messages });
    for (name, value) in [("host", "shop.example"), ("origin", "http://shop.example")] {
        assert_eq!(status(ada.post("/ag-ui", run.clone()).header(name, value)).await, 403);
    }
    assert!(ada.last().await.is_null());

    let events = ada.post("/ag-ui", run).send().await.unwrap().text().await.unwrap();
    assert!(events.contains(WELCOME) && events.contains("RUN_FINISHED"), "{events}");
    assert_eq!(ada.last().await["text"], WELCOME);
}

#[tokio::test]
async fn one_visitor_cannot_reach_anothers_conversation() {
    let server = server().await;
    let (ada, bo) = (server.visitor().await, server.visitor().await);
    ada.say(&["ada 1815, cancel A-1"]).await;
    let call = ada.last().await;

    assert!(bo.last().await.is_null());
    assert_eq!(bo.decide(call.clone(), true).await, 409);
    assert_eq!(status(bo.request(Method::DELETE, "/conversation")).await, 204);
    let store = Store::connect(server.database()).await.unwrap();
    let id = store.list(Listing::awaiting_approval()).await.unwrap().conversations.remove(0).id;
    let name = id.strip_suffix("/support").unwrap();
    for cookie in [String::new(), format!("support_visitor={name}")] {
        let mut stranger = server.stranger();
        stranger.cookie = cookie;
        assert_eq!(status(stranger.request(Method::GET, "/ai-sdk/support")).await, 401);
        assert_eq!(status(stranger.request(Method::DELETE, "/conversation")).await, 401);
        assert_eq!(stranger.decide(call.clone(), true).await, 401);
    }
    assert_eq!(ada.last().await, call);

    let page = ada.request(Method::GET, "/").send().await.unwrap();
    let cookie = page.headers()["set-cookie"].to_str().unwrap();
    for part in [&ada.cookie, "HttpOnly", "SameSite=Lax", "Max-Age="] {
        assert!(cookie.contains(part), "{cookie}");
    }
    assert_eq!(status(ada.request(Method::DELETE, "/conversation")).await, 204);
    assert!(ada.last().await.is_null() && store.read(id).await.unwrap().is_none());
}

#[tokio::test]
async fn the_stand_in_follows_free_typing() {
    let server = server().await;
    let offer = "If you need anything, I can have an order tracked or cancelled.";
    let choice = "Shall I track A-1, or cancel it?";
    let cases: [(&[&str], &str); 12] = [
        (&["¿qué? 🦀 -", "é1 -1"], WELCOME),
        (&["It's ADA", "1815"], offer),
        (&["ada 1815", "hm", "track order a-1 please"], FOUND),
        (&["Where is my order?", "ada 1815", "a1"], FOUND),
        (&["ada/1815 A-1"], choice),
        (&["ada 1815 A-1", "thanks for the order"], offer),
        (&["bo 2207 where's A-1"], "Sorry, your account has no order A-1."),
        (&["ada 1815 A-1", "cancel B-2", "Sorry, A-1."], choice),
        (&["ada 1815 A-1", "cancel B-2", "Just cancel it."], WHICH),
        (&["ada 1815 A-1", "where's B-2", "Where is it?"], WHICH),
        (
            &["bo 2207 cancel B-2"],
            "Sorry, I cannot cancel B-2. That order has been delivered, so it is too late.",
        ),
        (
            &["ada 1111", "ada 2222", "ada 3333", "ada 1815"],
            "That was too many wrong PINs. Please telephone the shop.",
        ),
    ];
    for (messages, answer) in cases {
        let visitor = server.visitor().await;
        visitor.say(messages).await;
        assert_eq!(visitor.last().await["text"], answer, "{messages:?}");
    }
}

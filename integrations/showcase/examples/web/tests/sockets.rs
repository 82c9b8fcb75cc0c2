//! The server, as a client sees it.

use reqwest::Method;
use serde_json::{Value, json};
use swarm_core::hooks::{self, Point};
use swarm_core::models::{Delta, ModelError, ModelErrorKind, Reply};
use swarm_core::{Model, ToolError};
use swarm_sql::{Listing, Store};

use super::harness::*;
use crate::stand_in;

const WELCOME: &str = "door: Welcome. What are your account name and PIN?";
const FOUND: &str = "orders: I found your parcel. The latest scan is “Tue: left Ghent”.";

async fn server() -> Server {
    Server::start(swarm(stand_in::model())).await
}

fn decide(tab: &Tab, approved: bool) -> Value {
    json!({ "kind": "decide", "id": tab.view["pending"][0]["id"], "approved": approved })
}

#[tokio::test]
async fn a_running_turn_shows_what_a_reload_shows() {
    let (model, permits) = held_model();
    let server = Server::start(swarm(model)).await;
    let ada = server.visitor().await;
    let mut tab = ada.tab().await;
    permits.add_permits(4);
    ada.say(&["Where is my order?", "I'm Ada, PIN 1815."]).await;
    let turn = tokio::spawn(status(ada.post(say("a1"))));
    tab.until(|tab| tab.ends_with("orders: I")).await;

    let mut expected = vec![
        "user: Where is my order?",
        WELCOME,
        "user: I'm Ada, PIN 1815.",
        "sign_in ok",
        "door -> triage",
        "triage -> orders",
        "orders: Which order is it? Its number looks like A-1.",
        "user: a1",
        "select_order ok",
        "delivery_report ok",
        "orders: I",
    ];
    assert_eq!(tab.lines, expected);
    assert_eq!(ada.tab().await.lines, expected);
    assert_eq!((&tab.view["agent"], &tab.view["running"]), (&json!("orders"), &json!(true)));
    assert_eq!(ada.act(say("Hello?")).await, 409);

    permits.add_permits(1);
    assert_eq!(turn.await.unwrap(), 204);
    tab.until(|tab| tab.view["running"] == false).await;
    *expected.last_mut().unwrap() = FOUND;
    assert_eq!(tab.lines, expected);
}

#[tokio::test]
async fn an_approval_waits_across_a_restart_and_works_once() {
    let mut server = server().await;
    let ada = server.visitor().await;
    ada.say(&["ada 1815, cancel A-1"]).await;
    assert_eq!(ada.act(decide(&ada.tab().await, false)).await, 204);
    assert!(ada.tab().await.ends_with("orders: All right, the order stands."));
    ada.say(&["Do cancel it."]).await;
    let before = ada.tab().await;
    assert_eq!(before.view["pending"][0]["arguments"], json!({ "id": "A-1" }));

    server.restart(swarm(stand_in::model())).await;
    assert_eq!(ada.act(say("Hello?")).await, 409);
    assert_eq!(ada.tab().await.view, before.view);
    assert_eq!(ada.act(decide(&before, true)).await, 204);
    assert_eq!(ada.act(decide(&before, true)).await, 409);
    let lines = ada.tab().await.lines;
    assert_eq!(
        lines[lines.len() - 2..],
        ["cancel_order ok", "orders: That order is now cancelled."]
    );
    for message in ["Where is it?", "Cancel it."] {
        ada.say(&[message]).await;
        assert!(ada.tab().await.ends_with("orders: Sorry. That order has been cancelled."));
    }
}

#[tokio::test]
async fn a_closed_tab_loses_nothing() {
    let (model, permits) = held_model();
    let server = Server::start(swarm(model)).await;
    let ada = server.visitor().await;
    let request = tokio::spawn(status(ada.post(say("Hello."))));
    ada.tab().await.until(|tab| tab.ends_with("door: Welcome.")).await;
    request.abort();
    assert!(request.await.unwrap_err().is_cancelled());
    assert_eq!(ada.act(say("Anybody?")).await, 409);

    permits.add_permits(1);
    let mut tab = ada.tab().await;
    tab.until(|tab| tab.view["running"] == false).await;
    assert_eq!(tab.lines, ["user: Hello.", WELCOME]);
}

#[tokio::test]
async fn a_turn_cut_by_a_restart_can_be_carried_on() {
    let mut server = Server::start(swarm(held_model().0)).await;
    let ada = server.visitor().await;
    tokio::spawn(ada.post(say("ada 1815, where is A-1?")).send());
    ada.tab().await.until(|tab| tab.view["agent"] == "locate").await;

    server.restart(swarm(stand_in::model())).await;
    let tab = ada.tab().await;
    assert!(tab.view["interrupted"] == true && tab.ends_with("delivery_report waiting"));
    assert_eq!(ada.act(json!({ "kind": "carry_on" })).await, 204);
    assert_eq!(ada.tab().await.lines[4..], ["select_order ok", "delivery_report ok", FOUND]);
    assert_eq!(ada.act(json!({ "kind": "carry_on" })).await, 409);
}

#[tokio::test]
async fn one_visitor_cannot_reach_anothers_conversation() {
    let server = server().await;
    let (ada, bo) = (server.visitor().await, server.visitor().await);
    ada.say(&["ada 1815, cancel A-1"]).await;
    let hers = ada.tab().await;

    assert!(bo.tab().await.lines.is_empty());
    assert_eq!(bo.act(decide(&hers, true)).await, 409);
    assert_eq!(bo.act(json!({ "kind": "start_over" })).await, 204);
    let store = Store::connect(server.database()).await.unwrap();
    let id = store.list(Listing::awaiting_approval()).await.unwrap().conversations.remove(0).id;
    for cookie in [String::new(), format!("support_visitor={id}")] {
        let mut stranger = server.stranger();
        stranger.cookie = cookie;
        assert_eq!(status(stranger.request(Method::GET, "/updates")).await, 401);
        assert_eq!(stranger.act(decide(&hers, true)).await, 401);
    }
    assert_eq!(ada.tab().await.view, hers.view);

    let page = ada.request(Method::GET, "/").send().await.unwrap();
    let cookie = page.headers()["set-cookie"].to_str().unwrap();
    for part in [&ada.cookie, "HttpOnly", "SameSite=Lax", "Max-Age="] {
        assert!(cookie.contains(part), "{cookie}");
    }
    assert_eq!(ada.act(json!({ "kind": "start_over" })).await, 204);
    assert!(ada.tab().await.lines.is_empty() && store.read(id).await.unwrap().is_none());
}

#[tokio::test]
async fn other_sites_and_bad_requests_are_refused_and_change_nothing() {
    let server = server().await;
    let (ada, port) = (server.visitor().await, server.address.port());
    for (name, value) in [
        ("host", format!("shop.example:{port}")),
        ("host", format!("localhost.shop.example:{port}")),
        ("origin", "http://shop.example".into()),
        ("origin", "http://127.0.0.1".into()),
        ("origin", "null".into()),
    ] {
        assert_eq!(status(ada.post(say("Hi.")).header(name, &value)).await, 403, "{value}");
        assert_eq!(status(ada.request(Method::GET, "/updates").header(name, &value)).await, 403);
    }
    let form = ada.request(Method::POST, "/actions").header("content-type", "text/plain");
    assert_eq!(status(form.body(say("Hi.").to_string())).await, 415);
    assert_eq!(ada.act(json!({ "kind": "shout" })).await, 422);
    assert_eq!(ada.act(say(" \n")).await, 422);
    assert_eq!(ada.act(say(&"é".repeat(4_001))).await, 422);
    assert_eq!(ada.act(say(&"a".repeat(66_000))).await, 413);
    assert!(ada.tab().await.lines.is_empty());

    let own = ada.post(say(&"🦀".repeat(4_000))).header("host", format!("localhost:{port}"));
    assert_eq!(status(own.header("origin", format!("http://localhost:{port}"))).await, 204);
}

#[tokio::test]
async fn the_text_of_errors_never_reaches_the_page() {
    let model = Model::from_fn(|request| match request.messages.len() {
        1 => Ok(Reply::call("sign_in", json!({ "account": "ada", "pin": "1815" }))),
        _ => {
            request.emit(Delta::Text("Half a"));
            Err(ModelError::new(ModelErrorKind::Server, "the secret host is down"))
        }
    });
    let failing_tools = hooks::from_fn(|point, _| {
        if let Point::Result { result, .. } = point {
            *result = Err(ToolError::internal("the secret table is locked"));
        }
        Ok(())
    });
    let server = Server::start(swarm(model).hook(failing_tools)).await;
    let ada = server.visitor().await;
    let mut tab = ada.tab().await;
    ada.say(&["Hello."]).await;
    tab.until(|tab| tab.view["interrupted"] == true).await;
    assert_eq!(tab.lines, ["user: Hello.", "sign_in failed"]);
    assert_eq!(tab.view["problem"], "The model failed.");
    assert!(!String::from_utf8(tab.received).unwrap().contains("secret"));
}

#[tokio::test]
async fn the_stand_in_follows_free_typing() {
    let server = server().await;
    let offer = "triage: If you need anything, I can have an order tracked or cancelled.";
    let cases: [(&[&str], &str); 8] = [
        (&["¿qué? 🦀 -", "é1 -1"], WELCOME),
        (&["It's ADA", "1815"], offer),
        (&["ada 1815", "hm", "track order a-1 please"], FOUND),
        (&["ada/1815 A-1"], "orders: Shall I track A-1, or cancel it?"),
        (&["ada 1815 A-1", "thanks for the order"], offer),
        (&["bo 2207 where's A-1"], "orders: Sorry. This customer has no such order."),
        (&["ada 1815 where's B-2", "Sorry, A-1."], FOUND),
        (
            &["ada 1111", "ada 2222", "ada 3333", "ada 1815"],
            "door: That was too many wrong PINs. Please telephone the shop.",
        ),
    ];
    for (messages, answer) in cases {
        let visitor = server.visitor().await;
        visitor.say(messages).await;
        let tab = visitor.tab().await;
        assert!(tab.ends_with(answer), "{:#?}", tab.lines);
    }
}

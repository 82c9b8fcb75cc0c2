//! What lets a provider serve the start of a request from its cache.

use serde_json::{Value, json};
use swarm_core::hooks::{self, At, Point};
use swarm_core::models::Api;
use swarm_tests::mock::{MockServer, Received};

use crate::support::*;

const POLICY: &str = "You are orders.\n\nNever guess a date.\n\n";
const MARKED: [(Api, &str, &str); 4] = [
    (Api::Anthropic, "claude-opus-5-6", "cache_control"),
    (Api::OpenRouter, "anthropic/claude-opus-5.6", "cache_control"),
    (Api::OpenAi, "gpt-6-luna", "prompt_cache_breakpoint"),
    (Api::OpenAiChat, "gpt-5.6", "prompt_cache_breakpoint"),
];

/// Finds a parcel.
#[tool]
fn track() -> &'static str {
    "In Ghent."
}

/// Tracks orders.
#[agent(tools = [track])]
fn orders(ctx: &String) -> String {
    format!("{POLICY}The customer is {ctx}.\n")
}

agents!(billing);

swarm! {
    Shop(ctx: String) { agents: [orders, billing]; start: orders; peers: [orders, billing]; }
}

/// The parts of the system text.
fn system(request: &Received) -> &[Value] {
    request.body.get("system").unwrap_or(&request.messages()[0]["content"]).as_array().unwrap()
}

/// The message and the block of each breakpoint in the history.
fn breakpoints(request: &Received) -> Vec<(usize, usize)> {
    let blocks = request.messages().iter().enumerate().flat_map(|(message, it)| {
        it["content"]
            .as_array()
            .unwrap()
            .iter()
            .enumerate()
            .map(move |(at, it)| ((message, at), it))
    });
    blocks.filter(|(_, block)| block.get("cache_control").is_some()).map(|(at, _)| at).collect()
}

fn last_block(request: &Received) -> (usize, usize) {
    let message = request.messages().len() - 1;
    (message, request.messages()[message]["content"].as_array().unwrap().len() - 1)
}

#[tokio::test]
async fn customers_share_all_but_the_last_paragraph_of_the_instructions() {
    let server = MockServer::answering(|_| say("Hi.")).await;
    for (api, name, mark) in MARKED {
        let model = server.endpoint(api).model(name).unwrap();
        for customer in ["Ada", "Bo"] {
            Shop::new(model.clone()).conversation(customer.into()).send("Hi.").await.unwrap();
            let sent = server.last_request();
            let [stable, rest] = system(&sent) else { panic!("{name}: {}", sent.text) };
            assert_eq!(stable["text"], POLICY);
            assert!(stable[mark].is_object() && rest[mark].is_object(), "{name}");
            assert!(
                rest["text"].as_str().unwrap().starts_with(&format!("The customer is {customer}."))
            );
        }
        let marked = server.last_request().instructions();
        Shop::new(model.prompt_caching(false)).conversation("Bo".into()).send("Hi.").await.unwrap();
        assert_eq!(server.last_request().instructions(), marked);
        assert_lacks!(server.last_request().text, "cache");
    }
    server.finish();
}

#[tokio::test]
async fn instructions_that_a_hook_rewrites_are_sent_whole() {
    for text in ["Short.".to_owned(), "é".repeat(40), format!("x{}", "é".repeat(40)), POLICY.into()]
    {
        let new = text.clone();
        let rewrite = hooks::from_fn(move |point, _: At<String>| {
            if let Point::Request(request) = point {
                request.instructions = new.clone().into();
            }
            Ok(())
        });
        let server = MockServer::script([say("Hi.")]).await;
        let swarm = Shop::new(server.model(Api::Anthropic)).hook(rewrite);
        swarm.conversation("Ada".into()).send("Hi.").await.unwrap();
        let sent = server.last_request();
        assert_eq!((system(&sent).len(), sent.instructions()), (1, text));
    }
}

/// `orders` hands over, `billing` talks for this many turns, and `orders` comes back for two requests.
async fn away_and_back(turns: usize, model: impl Fn(&MockServer) -> Model) -> Vec<Received> {
    let away = std::iter::repeat_n(say("Paid."), turns);
    let back = [to("orders"), calls(["track"]), say("In Ghent.")];
    let server =
        MockServer::script([calls(["track"]), to("billing")].into_iter().chain(away).chain(back))
            .await;
    let mut chat = Shop::new(model(&server)).conversation("Ada".into());
    for _ in 0..=turns {
        chat.send("And?").await.unwrap();
    }
    server.finish();
    let is_orders = |request: &Received| request.instructions().starts_with(POLICY);
    server.requests().into_iter().filter(is_orders).collect()
}

#[tokio::test]
async fn an_agents_request_extends_its_last_however_long_it_was_away() {
    for api in [Api::OpenAiChat, Api::OpenAi, Api::Anthropic, Api::Gemini, Api::Ollama] {
        let sent = away_and_back(12, |server| server.model(api)).await;
        assert_eq!(sent.len(), 4);
        for (earlier, later) in sent.iter().zip(&sent[1..]) {
            assert_eq!(
                (earlier.tools(), earlier.instructions()),
                (later.tools(), later.instructions())
            );
            assert!(later.items().starts_with(&earlier.items()), "{api}");
        }
    }
}

#[tokio::test]
async fn claude_is_shown_where_a_distant_request_ended_and_keeps_its_thinking() {
    let claude = |server: &MockServer| server.endpoint(Api::Anthropic).model("think").unwrap();
    let sent = away_and_back(12, claude).await;
    let marked: Vec<_> = sent.iter().map(breakpoints).collect();
    assert_eq!(marked, [vec![], vec![], vec![last_block(&sent[1])], vec![]]);
    assert_eq!(sent[3].text.matches(r#""signature""#).count(), 3);

    assert!(away_and_back(1, claude).await.iter().all(|request| breakpoints(request).is_empty()));
    let sent = away_and_back(12, |server| claude(server).prompt_caching(false)).await;
    assert_lacks!(sent[2].text, "cache_control");
}

#[tokio::test]
async fn every_breakpoint_has_the_lifetime_that_the_application_sets() {
    let hour = json!({ "ttl": "1h" });
    for (api, name, breakpoints) in [(Api::Anthropic, "claude", 4), (Api::OpenRouter, "claude", 3)]
    {
        let model = |server: &MockServer| server.endpoint(api).model(name).unwrap();
        let sent =
            away_and_back(12, |it| model(it).body_field("cache_control", hour.clone())).await;
        let marks = [r#""cache_control""#, r#""cache_control":{"type":"ephemeral","ttl":"1h"}"#];
        assert_eq!(marks.map(|mark| sent[2].text.matches(mark).count()), [breakpoints; 2]);
        let sent = away_and_back(12, |it| model(it).body_field("cache_control", Value::Null)).await;
        assert_lacks!(sent[2].text, "cache_control");
    }
}

#[tokio::test]
async fn a_window_keeps_its_start_until_it_has_grown_by_half() {
    let model = script(std::iter::repeat_n(say("Yes."), 13));
    let mut chat = Shop::new(model.model()).window_for::<orders>(12).conversation("Ada".into());
    for turn in 0..13 {
        chat.send(turn.to_string()).await.unwrap();
    }
    let requests = model.requests();
    let shown: Vec<_> =
        requests[6..].iter().map(|it| (&*it.messages[0].text, it.messages.len())).collect();
    assert_eq!(
        shown,
        [("0", 13), ("0", 15), ("0", 17), ("3", 13), ("3", 15), ("3", 17), ("6", 13)]
    );
}

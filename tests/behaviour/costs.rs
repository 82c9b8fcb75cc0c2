//! Prices, costs and caps.

use std::time::Duration;

use swarm_core::hooks::{self, At, Hook, Point, Refusal};
use swarm_core::models::{Api, Delta};
use swarm_core::{Costs, File, Message, Money, Price, Provider, Usage, UserMessage};
use swarm_tests::mock::{Ending, MockServer, Raw};

use crate::memory_store::Memory;
use crate::support::*;

/// Looks something up.
#[tool]
async fn look() {}

agents!(front[look], rear, left, right);

swarm! {
    Desk() {
        agents: [front, rear, left, right];
        start: front;
        front -> rear;
        front -> both;
        rear -> front;
        rear then auto;
        flow both = left, right;
    }
}

fn money(amount: &str) -> Money {
    amount.parse().unwrap()
}

fn price(input: &str, output: &str) -> Price {
    Price::per_million(money(input), money(output))
}

/// A reply that costs 1 at the price of [`priced`].
fn paid(reply: Reply) -> Reply {
    reply.with_usage(500_000, 100_000)
}

struct Named(&'static str, Model);

impl Provider for Named {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        self.1.reply(request).await
    }

    fn model_name(&self) -> &str {
        self.0
    }
}

fn priced(name: &'static str, model: Model) -> Model {
    Model::new(Named(name, model)).price(price("1", "5"))
}

fn always(reply: Reply) -> Model {
    Model::from_fn(move |_| Ok(reply.clone()))
}

/// Each charge as `agent model amount`, with `~` for an estimate.
fn lines(costs: &Costs) -> Vec<String> {
    let line = |charge: &swarm_core::history::Charge| {
        let amount = charge.cost.amount.map_or("?".into(), |amount| amount.to_string());
        let mark = if charge.cost.estimated { "~" } else { "" };
        format!("{} {} {mark}{amount}", charge.agent, charge.model)
    };
    costs.charges().iter().map(line).collect()
}

#[test]
fn amounts_are_read_and_shown_exactly() {
    for (typed, shown) in [(" 3.00\r\n", "3"), (".075", "0.075"), ("5.", "5"), ("007.10", "7.1")] {
        assert_eq!(money(typed).to_string(), shown);
    }
    for bad in ["", ".", "-1", "+1", "0,30", "$3", "1e3", "NaN", "1.2.3", "1 000"] {
        assert_has!(bad.parse::<Money>().unwrap_err(), "such as `0.30`");
    }
    assert_has!("9".repeat(21).parse::<Money>().unwrap_err(), "too large");
    assert_has!(format!("0.{}1", "0".repeat(18)).parse::<Money>().unwrap_err(), "18 decimals");
    assert_eq!(format!("{0:.2}|{0:>6.0}|{0:.4}", money("9.995")), "10.00|    10|9.9950");
    assert_eq!(money("0.1") + money("0.2"), money("0.3"));

    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..500 {
        let amount = money(&format!("{}.{:018}", random.u64(..), random.u64(..10_u64.pow(18))));
        assert_eq!(serde_json::from_value::<Money>(json!(amount)).unwrap(), amount);
    }
}

#[test]
fn each_kind_of_token_has_its_price() {
    let written = json!({ "input": 3, "cached": 0.3, "cache_writes": "3.75", "output": 15.0 });
    let full: Price = serde_json::from_value(written).unwrap();
    assert_eq!(full, price("3", "15").cached(money("0.3")).cache_writes(money("3.75")));
    let usage = Usage {
        input_tokens: 1_111,
        cached_tokens: 1_000,
        cache_write_tokens: 100,
        output_tokens: 7,
        reasoning_tokens: 5,
        ..Usage::default()
    };
    assert_eq!((full.of(usage).amount, full.of(usage).estimated), (Some(money("0.000813")), false));
    let bare = price("3", "15").of(usage);
    assert_eq!((bare.amount, bare.estimated), (Some(money("0.003438")), true));

    let one = price("0.01875", "0").of(Usage { input_tokens: 1, ..Usage::default() });
    assert_eq!((0..1_000_000).map(|_| one.amount.unwrap()).sum::<Money>(), money("0.01875"));
    let absurd = Usage { input_tokens: u64::MAX, output_tokens: u64::MAX, ..usage };
    assert!(price("99999999999", "99999999999").of(absurd).amount > Some(money("1000000000000")));
    for bad in [json!({ "input": -1, "output": 1 }), json!({ "input": 1, "output": 1, "cache": 1 })]
    {
        assert!(serde_json::from_value::<Price>(bad).is_err());
    }
}

#[tokio::test]
async fn costs_are_kept_by_agent_and_model_and_survive_saving() {
    let replies = [call("both", json!({})), say("L"), say("R"), to("rear"), say("Summary.")];
    let swarm = Desk::new(priced("small", script(replies.map(paid)).model()))
        .model_for::<rear>(priced("large", always(paid(say("Done.")))).price(price("10", "50")))
        .manager_model(priced("tiny", always(paid(say("user")))).price(price("0.1", "0.5")));
    let store = Memory::default();
    let mut chat = swarm.open(&store, "t", ()).await.unwrap();
    let costs = chat.send("Go.").await.unwrap().costs();
    assert_eq!(costs.total().amount, Some(money("14.1")));
    assert_eq!(costs.by_agent()["front"].amount, Some(money("2")));
    assert_eq!(costs.by_model()["small"].amount, Some(money("4")));
    assert_eq!(costs.total().usage, chat.usage());

    chat.compact(0).await.unwrap();
    let all = ["front small 2", "left small 1", "right small 1", "rear large 10"];
    assert_eq!(
        lines(&chat.costs()),
        [&all[..], &["(manager) tiny 0.1", "(summary) small 1"]].concat()
    );
    assert_eq!(reloaded(&chat).costs(), chat.costs());

    // A later price does not change what was paid.
    let cheaper = Desk::new(priced("large", always(paid(say("user")))));
    let mut chat = cheaper.open(&store, "t", ()).await.unwrap();
    assert_eq!(chat.send("More.").await.unwrap().costs().total().amount, Some(money("2")));
    assert_eq!(chat.costs().by_model()["large"].amount, Some(money("12")));
}

#[tokio::test(start_paused = true)]
async fn each_attempt_is_charged_to_the_model_that_made_it() {
    let spent = Usage { input_tokens: 250_000, ..Usage::default() };
    let failing = Model::from_fn(move |_| Err(outage().retryable(true).with_usage(spent)));
    let refusing = Model::from_fn(|_| Err(outage()));
    let backup = priced("backup", always(paid(say("Hi.")))).price(price("2", "10"));
    let model = priced("first", failing).retries(2).fallback(priced("down", refusing));
    let turn =
        Desk::new(model.clone().fallback(backup)).conversation(()).send("Hi.").await.unwrap();
    assert_eq!(lines(&turn.costs()), ["front first 0.75", "front down 0", "front backup 2"]);
    assert_eq!(turn.costs().by_model()["first"].usage.requests, 3);

    let error = Desk::new(model).conversation(()).send("Hi.").await.unwrap_err();
    assert_eq!(error.turn().unwrap().costs().total().amount, Some(money("0.75")));
}

/// Begins a reply of 30 bytes, having reported these input tokens, and never ends it.
struct Stalling(u64);

impl Provider for Stalling {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        request.report_progress(Usage { input_tokens: self.0, ..Usage::default() });
        request.emit(Delta::Text(&"x".repeat(30)));
        std::future::pending().await
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_dropped_stopped_or_timed_out_is_not_free() {
    let model = |tokens| Model::new(Stalling(tokens)).price(price("1", "5"));
    let (swarm, store) = (Desk::new(model(1_000_000)), Memory::default());
    let mut chat = swarm.open(&store, "t", ()).await.unwrap();
    cancel_after(50, drain(chat.stream("Hi."))).await;
    assert_eq!(lines(&chat.costs()), ["front custom ~1.00005"]);
    assert_eq!(swarm.open(&store, "t", ()).await.unwrap().costs(), chat.costs());

    let run = swarm.conversation(()).start("Hi.");
    sleep(50).await;
    assert_eq!(lines(&run.stop().await.unwrap().costs()), ["front custom ~1.00005"]);

    let mut chat = Desk::new(model(1_000_000).timeout(Duration::from_secs(1))).conversation(());
    chat.send("Hi.").await.unwrap_err();
    assert_eq!(lines(&chat.costs()), ["front custom ~1"]);

    // Stopping each reply before the server counts it is no way around a cap.
    let words = "word ".repeat(100_000);
    let attached = UserMessage::new("Read it.").file(File::from_bytes(&words).unwrap());
    for message in [words.into(), attached] {
        let mut chat = Desk::new(model(0)).max_conversation_cost(money("0.1")).conversation(());
        cancel_after(50, chat.send(message)).await;
        assert!(chat.costs().total().amount > Some(money("0.1")), "{:?}", chat.costs());
        let error = chat.proceed().await.unwrap_err();
        assert_kind!(error, ErrorKind::Limit { limit: Limit::ConversationCost(_), .. });
    }
}

#[tokio::test]
async fn a_turn_stops_at_its_cap_and_can_proceed() {
    let model = priced("m", always(paid(calls(["look"]))));
    let swarm = Desk::new(model).max_cost(money("2.5")).max_conversation_cost(money("7"));
    let mut chat = swarm.conversation(());
    let error = chat.send("Go.").await.unwrap_err();
    assert_has!(error, "the limit of 2.5 on the cost of a turn (`max_cost`)");
    assert_eq!(chat.usage().requests, 3);

    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    let error = chat.proceed().await.unwrap_err();
    assert_kind!(error, ErrorKind::Limit { limit: Limit::Cost(_), .. });
    assert_eq!(error.turn().unwrap().costs().total().amount, Some(money("6")));

    assert_has!(chat.send("Again.").await.unwrap_err(), "limit of 7", "max_conversation_cost");
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    assert!(chat.proceed().await.is_err() && chat.compact(0).await.is_err());
    assert_eq!(chat.costs().total().amount, Some(money("7")));
    chat.append_reply("kim", "I will take it from here.").await.unwrap();
}

#[tokio::test]
async fn a_summary_within_a_turn_is_charged_to_it_and_a_rewind_refunds_nothing() {
    let model = priced("m", always(paid(say("Fine."))));
    let mut chat = Desk::new(model).compact_at(1_000).conversation(());
    let mut spent = Money::ZERO;
    for _ in 0..4 {
        let turn = chat.send("word ".repeat(2_000)).await.unwrap();
        spent = spent + turn.costs().total().amount.unwrap();
    }
    assert!(chat.costs().by_agent().contains_key("(summary)"));
    assert_eq!(chat.costs().total().amount, Some(spent));
    chat.rewind(chat.history().messages()[0].id).await.unwrap();
    assert_eq!(chat.costs().total().amount, Some(spent));
}

#[tokio::test]
async fn an_unpriced_model_is_unknown_without_a_cap_and_an_error_with_one() {
    let good = priced("good", always(paid(to("rear"))));
    let bare = Model::new(Named("bare", always(say("user"))));
    let turn = Desk::new(bare.clone()).conversation(()).send("Hi.").await.unwrap();
    assert_eq!(lines(&turn.costs()), ["front (unknown) ?"]);
    let mixed = Desk::new(bare.clone()).model_for::<front>(good.clone());
    let costs = mixed.conversation(()).send("Hi.").await.unwrap().costs();
    assert_eq!(lines(&costs), ["front good 1", "rear bare ?", "(manager) bare ?"]);
    assert_eq!(costs.total().amount, None);

    let swarm = Desk::new(good.clone());
    for swarm in [
        mixed,
        swarm.clone().model_for::<right>(bare.clone()),
        swarm.clone().manager_model(bare.clone()),
        Desk::new(good.clone().fallback(good.fallback(bare))),
    ] {
        let mut chat = swarm.max_cost(money("9")).conversation(());
        assert_kind!(chat.send("Hi.").await.unwrap_err(), ErrorKind::Unpriced(it) if it == "bare");
        assert!(chat.history().messages().is_empty() && chat.usage().requests == 0);
    }
}

#[tokio::test]
async fn what_was_used_before_there_were_prices_counts_against_a_cap() {
    let model = always(paid(say("Hi.")));
    let mut chat = Desk::new(model.clone()).conversation(());
    chat.send("Hi.").await.unwrap();
    assert_lacks!(saved(&chat), "ledger");
    let swarm = Desk::new(priced("m", model));
    let mut uncapped = swarm.resume(reloaded(&chat)).unwrap();
    uncapped.send("Hi.").await.unwrap();
    assert_eq!(lines(&uncapped.costs()), ["front m 1", "front (unknown) ?"]);

    let mut chat = swarm.max_conversation_cost(money("2")).resume(reloaded(&chat)).unwrap();
    chat.send("Hi.").await.unwrap();
    assert_has!(chat.send("Hi.").await.unwrap_err(), "max_conversation_cost");
    assert_eq!(lines(&chat.costs()), ["front (unknown) ~1", "front m 1"]);
}

#[tokio::test]
async fn the_managers_earlier_tokens_are_estimated_at_its_own_price() {
    let model = script([to("rear"), say("Hi."), paid(say("user"))]).model();
    let mut chat = Desk::new(model).conversation(());
    chat.send("Hi.").await.unwrap();
    let swarm = Desk::new(always(say("Hi.")).price(Price::FREE)).max_conversation_cost(money("1"));
    let swarm = swarm.manager_model(priced("m", always(paid(say("user")))));
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    assert_has!(chat.send("Hi.").await.unwrap_err(), "max_conversation_cost");
}

#[tokio::test]
async fn cached_tokens_are_found_wherever_a_compatible_server_reports_them() {
    let places = [
        json!({ "prompt_tokens_details": { "cached_tokens": 900_000 } }),
        json!({ "prompt_cache_hit_tokens": 900_000, "prompt_cache_miss_tokens": 100_000 }),
        json!({ "cached_tokens": 900_000 }),
    ];
    for mut usage in places {
        usage["prompt_tokens"] = 1_000_000.into();
        let choice = json!({ "message": { "content": "Hello." }, "finish_reason": "stop" });
        let body = json!({ "choices": [choice], "usage": usage });
        let server = MockServer::answering(move |_| Raw::json(200, &body)).await;
        let model = server.model(Api::OpenAiChat).price(price("1", "5").cached(money("0.1")));
        let turn = Desk::new(model).conversation(()).send("Hi.").await.unwrap();
        assert_eq!(turn.costs().total().amount, Some(money("0.19")), "{usage}");
    }
}

#[tokio::test]
async fn a_server_that_reports_no_tokens_is_not_free() {
    let message = json!({ "role": "assistant", "content": "Hello." });
    let silent = json!({ "choices": [{ "message": message, "finish_reason": "stop" }] });
    let server = MockServer::answering(move |_| Raw::json(200, &silent)).await;
    let model = server.model(Api::OpenAiChat).price(price("1", "5"));
    let cost = Desk::new(model.clone()).conversation(()).send("Hi.").await.unwrap().costs().total();
    assert!(cost.estimated && cost.amount > Some(Money::ZERO), "{cost:?}");

    let mut chat = Desk::new(model.clone()).max_cost(money("1")).conversation(());
    assert_has!(chat.send("Hi.").await.unwrap_err(), "reported no tokens");
    assert_eq!(chat.costs().total(), cost);

    let mut chat = Desk::new(model.price(Price::FREE)).max_cost(money("1")).conversation(());
    let cost = chat.send("Hi.").await.unwrap().costs().total();
    assert_eq!((cost.amount, cost.estimated), (Some(Money::ZERO), false));
}

#[tokio::test]
async fn every_api_is_charged_for_a_reply_and_for_a_broken_stream() {
    for api in [Api::OpenAi, Api::OpenAiChat, Api::Anthropic, Api::Gemini] {
        let server = MockServer::answering(|request| {
            let mut raw = Raw::reply(request, &paid(say("One two three four five six.")));
            if raw.chunks.len() > 1 {
                raw.chunks.truncate(raw.chunks.len() / 2 + 1);
                raw = raw.then(Ending::Abort);
            }
            raw
        })
        .await;
        let mut chat =
            Desk::new(server.model(api).retries(0).price(price("1", "5"))).conversation(());
        let turn = chat.send("Hi.").await.unwrap();
        assert_eq!(turn.costs().total(), price("1", "5").of(turn.usage()), "{api:?}");
        let error = drain(chat.stream("Again.")).await.1.unwrap();
        let cost = error.turn().unwrap().costs().total();
        assert!(cost.estimated && cost.amount > Some(Money::ZERO), "{api:?}: {cost:?}");
    }
}

#[tokio::test]
async fn hooks_read_the_usage_and_the_costs_so_far() {
    let log = Log::default();
    let seen = log.clone();
    let watch = hooks::from_fn(move |point, at: At<()>| {
        let name = format!("{point:?}").split(['(', ' ']).next().unwrap().to_owned();
        let [turn, all] = [at.turn_costs(), at.costs()].map(|it| it.total().amount.unwrap());
        let tokens = [at.turn_usage(), at.usage()].map(|usage| usage.output_tokens / 100_000);
        assert_eq!(tokens.map(|it| money(&it.to_string())), [turn, all]);
        seen.push(format!("{name} {turn}/{all}"));
        Ok(())
    });
    let model = script([say("Hi."), calls(["look"]), say("Bye.")].map(paid));
    let mut chat = Desk::new(priced("m", model.model())).hook(watch).conversation(());
    chat.send("One.").await.unwrap();
    chat.send("Two.").await.unwrap();
    assert_eq!(
        log.entries().join(", "),
        "Message 0/0, Request 0/0, Reply 1/1, Turn 1/1, Message 0/1, Request 0/1, Reply 1/2, \
         Call 1/2, Result 1/2, Request 1/2, Reply 2/3, Turn 2/3"
    );
}

/// Has a model look at each message, reply and turn, and refuses the word `rude`.
struct Moderator(Model);

impl Hook<()> for Moderator {
    async fn on(&self, point: Point<'_, '_>, at: At<'_, ()>) -> Result<(), Refusal> {
        let text = match &point {
            Point::Message(message) => &*message.text,
            Point::Reply(reply) => &reply.text,
            Point::Turn(turn) => turn.text(),
            _ => return Ok(()),
        };
        let messages = vec![Message::new(Role::User, "user", text).into()];
        let asked = at.ask(&self.0, &Request::new("moderator", "Judge.", messages)).await;
        asked.map_err(|error| Refusal::new(error.to_string()))?;
        if text.contains("rude") { Err(Refusal::new("rude")) } else { Ok(()) }
    }
}

#[tokio::test]
async fn a_guardrail_is_counted_and_saved_even_when_it_refuses() {
    let judge = priced("judge", always(paid(say("ok")))).price(price("0.1", "0.5"));
    let model = priced("m", script([say("Hi."), say("A rude reply.")].map(paid)).model());
    let swarm = Desk::new(model).hook(Moderator(judge)).max_conversation_cost(money("2.65"));
    let store = Memory::default();
    let stored = async || swarm.open(&store, "t", ()).await.unwrap();

    let (events, _) = drain(stored().await.stream("Hello.")).await;
    let is_counted = |it: &&swarm_core::Event| matches!(it.kind, EventKind::Usage(_));
    let counted: Vec<_> = events.iter().filter(is_counted).map(|it| it.agent()).collect();
    assert_eq!(counted.iter().filter(|agent| **agent == "moderator").count(), 2);
    assert_eq!(lines(&stored().await.costs()), ["moderator judge 0.3", "front m 1"]);

    assert_has!(stored().await.send("A rude message.").await.unwrap_err(), "refused: rude");
    assert_lacks!(store.text("t").unwrap(), "rude");
    assert_eq!(stored().await.state().usage_by_agent()["moderator"].requests, 4);

    let error = stored().await.send("Go on.").await.unwrap_err();
    assert_eq!(lines(&error.turn().unwrap().costs()), ["moderator judge 0.2", "front m 1"]);
    stored().await.send("A rude message.").await.unwrap_err();

    // Past the cap, messages no longer cost a check each.
    assert_has!(stored().await.send("Hello.").await.unwrap_err(), "max_conversation_cost");
    assert_eq!(stored().await.costs().total().amount, Some(money("2.7")));
}

#[tokio::test]
async fn a_guardrail_needs_a_price_only_under_a_cap() {
    let model = always(paid(say("ok")));
    let mut chat = Desk::new(model.clone()).hook(Moderator(model.clone())).conversation(());
    chat.send("Hi.").await.unwrap();
    assert_eq!((chat.usage().requests, chat.usage().output_tokens), (4, 400_000));

    let capped = Desk::new(priced("m", model.clone())).hook(Moderator(model)).max_cost(money("9"));
    assert_has!(capped.conversation(()).send("Hi.").await.unwrap_err(), "has no price");
}

#[tokio::test]
async fn a_turn_that_has_spent_exactly_its_cap_asks_no_more() {
    let model = priced("m", always(paid(calls(["look"]))));
    let mut chat = Desk::new(model).max_cost(money("2")).conversation(());
    assert_has!(chat.send("Go.").await.unwrap_err(), "`max_cost`");
    assert_eq!(chat.usage().requests, 2);
}

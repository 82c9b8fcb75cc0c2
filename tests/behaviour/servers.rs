//! Whole swarms against loopback servers that refuse what hosted APIs refuse.

use serde_json::Value;
use swarm_core::models::Api;
use swarm_core::{Image, UserMessage};
use swarm_tests::mock::{Answer, Ending, Item, MockServer, Raw, Received};

use crate::support::*;

/// Finds a bike.
#[tool]
async fn find_bike(size: u32, log: &Log) -> String {
    log.push(format!("find {size}"));
    format!("A blue one in {size}.")
}

/// Gives the opening hours.
#[tool]
async fn hours() -> &'static str {
    "Nine to five."
}

agents!(desk[find_bike, hours], repairs, drafter, checker);
agents!(stop0[hours], stop1[hours], stop2[hours], stop3[hours], stop4[hours], stop5[hours]);

swarm! {
    Shop(ctx: (), log: Log) {
        agents: [desk, repairs, drafter, checker];
        start: desk;
        peers: [desk, repairs];
        desk -> drafter;
        desk -> review;
        drafter then checker;
        flow review = drafter, checker;
    }
}

swarm! {
    Tour() {
        agents: [stop0, stop1, stop2, stop3, stop4, stop5];
        start: stop0;
        peers: [stop0, stop1, stop2, stop3, stop4, stop5];
    }
}

const WIRES: [Api; 4] = [Api::OpenAi, Api::OpenAiChat, Api::Anthropic, Api::Gemini];

fn shop(server: &MockServer, api: Api) -> (Swarm<Shop>, Conversation<Shop>, Log) {
    let log = Log::default();
    let swarm = Shop::new(server.model(api).retries(0), log.clone());
    (swarm.clone(), swarm.conversation(()), log)
}

fn photo() -> UserMessage {
    UserMessage::new("What is this?").image(Image::from_bytes(b"\x89PNG\r\n\x1a\nbike").unwrap())
}

fn images(request: &Received) -> usize {
    request.items().iter().filter(|item| matches!(item, Item::Image(_))).count()
}

#[tokio::test]
async fn a_handoff_is_answered_carries_its_note_and_is_the_same_streamed() {
    for api in WIRES {
        let mut histories = Vec::new();
        for streaming in [false, true] {
            let handoff = call("find_bike", json!({ "size": 54 }))
                .and_call("transfer_to_repairs", json!({ "note": "A flat tyre." }));
            let server = MockServer::script([handoff, say("Which wheel?"), say("Fixed.")]).await;
            let (swarm, mut chat, _) = shop(&server, api);
            if streaming {
                let (events, _) = drain(chat.stream("Help.")).await;
                assert_eq!(streamed(&events, "repairs"), "Which wheel?");
                assert_eq!(streamed(&events, "desk"), "");
            } else {
                chat.send("Help.").await.unwrap();
            }
            let mut chat = swarm.resume(reloaded(&chat)).unwrap();
            assert_eq!(chat.send("The front.").await.unwrap().agent(), "repairs");
            server.finish();

            let items = server.requests()[2].items();
            let is_note = |item: &Item| matches!(item, Item::User(text) if text.contains("flat"));
            assert!(items.iter().any(is_note), "{api}: {items:?}");
            let spoken = items.iter().filter(|item| matches!(item, Item::Assistant(_)));
            assert!(spoken.eq([&Item::Assistant("Which wheel?".into())]), "{api}: {items:?}");
            let messages = chat.history().messages().iter();
            let gist = messages.map(|m| (m.author.clone(), m.text.clone(), m.calls.len()));
            histories.push((gist.collect::<Vec<_>>(), results(&chat).join("|")));
        }
        assert_eq!(histories[0], histories[1]);
    }
}

#[tokio::test]
async fn one_agents_answer_is_attributed_input_to_the_next() {
    for api in WIRES {
        let server = MockServer::script([to("drafter"), say("A draft."), say("Checked.")]).await;
        let (_, mut chat, _) = shop(&server, api);
        chat.send("Write.").await.unwrap();
        server.finish();
        let Some(Item::User(last)) = server.requests()[2].items().pop() else { panic!("{api}") };
        assert_has!(last, "drafter", "A draft.");
        assert_eq!(chat.history().messages()[2].text, "A draft.");
    }
}

#[tokio::test]
async fn one_swarm_hands_off_across_all_providers_with_an_image() {
    let stops = || (1..=6).flat_map(|n| [calls(["hours"]), to(&format!("stop{}", n % 6))]);
    let server =
        MockServer::script(stops().chain([say("Home.")]).chain(stops()).chain([say("Again.")]))
            .await;
    let [a, b, c, d, e, f] = Api::ALL.map(|api| server.endpoint(api).model("mock-think").unwrap());
    let swarm = Tour::new(a)
        .model_for::<stop1>(b)
        .model_for::<stop2>(c)
        .model_for::<stop3>(d)
        .model_for::<stop4>(e)
        .model_for::<stop5>(f);
    let mut chat = swarm.conversation(());
    assert_eq!(chat.send(photo()).await.unwrap().usage_by_agent().len(), 6);
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    assert_eq!(streamed(&drain(chat.stream("Once more.")).await.0, "stop0"), "Again.");
    server.finish();
    assert!(server.requests().iter().all(|request| images(request) == 1));
}

#[tokio::test]
async fn images_reach_every_step_of_a_flow_a_batch_and_a_nested_chat() {
    for api in WIRES {
        let server = MockServer::answering(|request| match request.items().len() {
            2 if request.instructions().starts_with("You are desk.") => calls(["review"]),
            _ => say("A bike."),
        })
        .await;
        let (swarm, mut chat, _) = shop(&server, api);
        chat.send(photo()).await.unwrap();
        swarm.conversation(()).run(Shop::review, photo()).await.unwrap();
        let items = swarm.batch(Shop::review, (), [photo(), "No image.".into()]).collect().await;
        assert!(items.iter().all(|item| item.result.is_ok()));
        server.finish();
        assert_eq!(server.requests().len(), 4 + 2 + 4);
        for request in server.requests() {
            assert_eq!(images(&request), usize::from(!request.text.contains("No image.")));
        }
    }
}

#[tokio::test]
async fn an_image_that_the_api_cannot_take_does_not_block_the_conversation() {
    let server = MockServer::script([say("Hello.")]).await;
    let (_, mut chat, _) = shop(&server, Api::Anthropic);
    let huge = Image::from_bytes([&b"\x89PNG"[..], &vec![0; 12 << 20]].concat()).unwrap();
    let error = chat.send(UserMessage::new("Look.").image(huge)).await.unwrap_err();
    assert_kind!(error, ErrorKind::Model(error) if error.kind() == ModelErrorKind::Unsupported);
    assert!(server.requests().is_empty());
    assert_eq!(chat.send("Never mind.").await.unwrap().text(), "Hello.");
}

/// A Chat Completions response with one call.
fn raw_call(function: Value, finish_reason: &str) -> Answer {
    let calls = [json!({ "id": "a", "type": "function", "function": function })];
    let message = json!({ "role": "assistant", "tool_calls": calls });
    let choice = json!({ "message": message, "finish_reason": finish_reason });
    Raw::json(200, &json!({ "choices": [choice] })).into()
}

#[tokio::test]
async fn empty_arguments_are_an_empty_object() {
    for name in ["hours", "find_bike"] {
        let given = [json!(""), json!("  "), json!("null"), Value::Null]
            .map(|arguments| json!({ "name": name, "arguments": arguments }));
        let functions = given.into_iter().chain([json!({ "name": name })]);
        let answers = functions.map(|function| raw_call(function, "tool_calls"));
        let server = MockServer::script(answers.chain([say("Done.").into()])).await;
        let (_, mut chat, _) = shop(&server, Api::OpenAiChat);
        chat.send("When?").await.unwrap();
        server.finish();
        assert_eq!(server.requests()[5].text.matches(r#""arguments":"{}""#).count(), 5);
        for result in results(&chat) {
            assert_has!(result, if name == "hours" { "Nine to five." } else { "`size`" });
        }
    }
}

#[tokio::test]
async fn cut_arguments_run_nothing_and_are_not_sent_back() {
    let cut =
        |reason| raw_call(json!({ "name": "find_bike", "arguments": r#"{"size":5"# }), reason);
    let server = MockServer::script([cut("length"), cut("tool_calls"), say("Sorry.").into()]).await;
    let (_, mut chat, log) = shop(&server, Api::OpenAiChat);
    let error = chat.send("Size 54.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Model(error) if error.kind() == ModelErrorKind::Length);
    chat.proceed().await.unwrap();
    server.finish();
    assert_has!(results(&chat)[0], "cut off");
    assert!(log.entries().is_empty());
}

#[tokio::test]
async fn no_call_that_a_model_makes_spoils_a_later_request() {
    let (long, deep) =
        ("x".repeat(300), format!(r#"{{"size":{}{}}}"#, "[".repeat(120), "]".repeat(120)));
    let hostile = [
        ("same", "no_such_tool", "{}"),
        ("same", "", "{}"),
        ("", "find bike 💥", "{}"),
        ("fn.stock:7", &long, "{}"),
        (&long, "find_bike", &deep),
        (" ", "find_bike", r#"{"size":"\ud800"}"#),
        ("same", "find_bike", r#"{"size":1e999}"#),
        ("same", "find_bike", "[54]"),
        ("same", "transfer_to_desk", "{}"),
    ];
    let reply = hostile
        .iter()
        .fold(say(""), |reply, (id, name, arguments)| reply.and_raw_call(*id, *name, *arguments));
    let (model, log) = (script([reply, say("Sorry.")]), Log::default());
    let mut chat = Shop::new(model.model(), log.clone()).conversation(());
    chat.send("Go.").await.unwrap();
    assert!(statuses(&chat).iter().all(|status| status.is_error()) && log.entries().is_empty());

    for api in Api::ALL {
        let server = MockServer::script([say("Fine.")]).await;
        let result = shop(&server, api).0.resume(reloaded(&chat)).unwrap().send("And now?").await;
        server.finish();
        result.unwrap();
    }
}

#[tokio::test]
async fn after_an_error_status_or_a_broken_stream_the_turn_goes_on() {
    use ModelErrorKind::{Cut, Malformed, RateLimit, Server};
    let delta = json!({ "choices": [{ "delta": { "content": "Your bike is" } }] });
    let overloaded = json!({ "error": { "code": "overloaded", "message": "try later" } });
    for (failure, kind) in [
        (Raw::json(500, &overloaded), Server),
        (Raw::json(429, &json!({ "error": { "message": "slow down" } })), RateLimit),
        (Raw::new(200, "text/html", "<html>Sign in</html>"), Malformed),
        (Raw::events([&delta, &overloaded]), Server),
        (Raw::events([&delta]), Cut),
        (Raw::events([&delta]).then(Ending::Abort), Cut),
    ] {
        let find = call("find_bike", json!({ "size": 54 }));
        let answers: [Answer; 3] = [find.into(), failure.into(), say("Ready.").into()];
        let server = MockServer::script(answers).await;
        let (_, mut chat, log) = shop(&server, Api::OpenAiChat);
        let error = drain(chat.stream("Size 54.")).await.1.unwrap();
        assert_kind!(error, ErrorKind::Model(error) if error.kind() == kind);

        assert_eq!(chat.proceed().await.unwrap().text(), "Ready.");
        assert_lacks!(saved(&chat), "Your bike is");
        assert_eq!(log.entries(), ["find 54"]);
        server.finish();
    }
}

#[tokio::test]
async fn every_window_is_a_legal_request_with_the_newest_message() {
    let both = calls(["hours", r#"find_bike {"size":54}"#]);
    let model = script([both, say("Blue.")]);
    let mut earlier = Shop::new(model.model(), Log::default()).conversation(());
    earlier.send("First.").await.unwrap();

    for api in WIRES {
        for steps in 0..=6 {
            let server =
                MockServer::script([calls(["hours"]), calls(["hours"]), say("Yes.")]).await;
            let swarm = shop(&server, api).0.window_for::<desk>(steps);
            let mut chat = swarm.resume(reloaded(&earlier)).unwrap();
            chat.send("Newest.").await.unwrap();
            server.finish();
            let requests = server.requests();
            assert!(requests.iter().all(|request| request.text.contains("Newest.")));
            assert_has!(requests[0].instructions(), "You are desk.");
            assert_eq!(requests[0].text.contains("A blue one"), steps >= 3);
            assert_eq!(requests[0].text.contains("First."), steps >= 4);
            assert_eq!(chat.history().messages().len(), 7);
        }
    }
}

#[tokio::test]
async fn compaction_shapes_requests_and_leaves_the_history_whole() {
    for api in WIRES {
        let texts = ["One.", "Two.", "GIST A", "Three.", "GIST B", "Four."].map(say);
        let server = MockServer::script([calls(["hours"])].into_iter().chain(texts)).await;
        let (swarm, mut chat, _) = shop(&server, api);
        chat.send("First.").await.unwrap();
        chat.send("Second.").await.unwrap();
        chat.compact(2).await.unwrap();
        chat.compact(2).await.unwrap();
        let mut chat = swarm.resume(reloaded(&chat)).unwrap();
        chat.send("Third.").await.unwrap();
        chat.compact(0).await.unwrap();
        chat.send("Fourth.").await.unwrap();
        server.finish();

        let sent: Vec<String> = server.requests().into_iter().map(|request| request.text).collect();
        assert_has!(sent[3], "First.", "Nine to five.");
        assert_has!(sent[4], "GIST A", "Second.", "Third.");
        assert_lacks!(sent[4], "First.", "Nine to five.");
        assert_has!(sent[5], "GIST A", "Three.");
        assert_lacks!(sent[6], "GIST A", "Third.");
        assert_eq!(chat.history().messages().len(), 9);
        assert_eq!(chat.state().usage_by_agent()["(summary)"].requests, 2);
    }
}

const GREETING: &str = "Say \"hello\".\nBe brief.";

/// Has two constant texts.
#[agent]
fn moody(ctx: &u32) -> &'static str {
    if *ctx == 1 { &GREETING[..3] } else { GREETING }
}

swarm! { Moods(ctx: u32) { agents: [moody]; start: moody; } }

#[tokio::test]
async fn constant_instructions_are_sent_as_they_are_now() {
    let shout = swarm_core::hooks::from_fn(|point, at: swarm_core::hooks::At<u32>| {
        if let (swarm_core::hooks::Point::Request(request), 2) = (point, at.context) {
            request.instructions.to_mut().make_ascii_uppercase();
        }
        Ok(())
    });
    let server = MockServer::answering(|_| say("Hello.")).await;
    let swarm = Moods::new(server.model(Api::OpenAi)).hook(shout);
    for api in WIRES {
        let swarm = swarm.clone().only_model(server.model(api));
        for (mood, sent) in
            [(0, GREETING), (1, "Say"), (2, &GREETING.to_uppercase()), (0, GREETING)]
        {
            swarm.conversation(mood).send("Hi.").await.unwrap();
            assert_eq!(server.last_request().instructions(), sent);
        }
    }
}

//! A conversation that outgrows its model's context window goes on.

use fastrand::Rng;
use swarm_core::history::Call;
use swarm_core::models::Api;
use swarm_core::{Declaration, Event, File, Image, Message, Usage, UserMessage};
use swarm_tests::mock::{Answer, MockServer, Raw, Received};

use crate::memory_store::{Fault, Memory};
use crate::support::*;

const WINDOW: usize = 100_000;

/// Exports this many bytes.
#[tool]
fn export(bytes: usize, log: &Log) -> String {
    log.push("export");
    format!("FIRST {} LAST", "é".repeat(bytes / 2))
}

/// Handles one case.
#[agent]
fn handler(case: String) -> String {
    format!("Handle {case}.")
}

agents!(desk[export], clerk[export], left, right);

swarm! {
    Office(ctx: (), log: Log) {
        agents: [desk, clerk, handler, left, right];
        start: desk;
        desk -> handler;
        desk -> review with history;
        flow errand = clerk;
        flow review = left, right;
    }
}

swarm! { Panel() { agents: [left, right]; start: left; left then auto; } }

/// A server that refuses a request of more than `WINDOW` bytes. It exports when told to.
async fn server() -> MockServer {
    MockServer::answering(|request: &Received| -> Answer {
        let last = request.messages().last().unwrap().to_string();
        if request.text.len() > WINDOW {
            let error = json!({ "type": "invalid_request_error", "message": "prompt is too long" });
            Raw::json(400, &json!({ "error": error })).into()
        } else if request.instructions().starts_with("Summarise") {
            say("GIST").into()
        } else if last.contains("Export.") {
            call("export", json!({ "bytes": 900_000 })).into()
        } else {
            say("Done.").into()
        }
    })
    .await
}

fn size(request: &RecordedRequest) -> usize {
    let of_call = |call: &Call| 20 + call.arguments.len() + call.result.len();
    let of_message = |message: &Message| {
        20 + message.text.len()
            + 3_000 * message.images.len()
            + message.calls.iter().map(of_call).sum::<usize>()
    };
    request.instructions.len() + request.messages.iter().map(|it| of_message(it)).sum::<usize>()
}

fn too_long() -> ModelError {
    ModelError::new(ModelErrorKind::ContextOverflow, "too long")
}

/// A model with a window of this many bytes. Its summary lists every `#fact` that it was shown.
fn small(
    window: usize,
    answer: impl Fn(&RecordedRequest) -> Reply + Send + Sync + 'static,
) -> Paced {
    Paced::new(move |request| {
        let reply = match &*request.agent {
            _ if size(request) > window => Err(too_long()),
            "(summary)" => Ok(say(&format!("GIST {}", facts(request).join(" ")))),
            _ => Ok(answer(request)),
        };
        (1, reply)
    })
}

fn facts(request: &RecordedRequest) -> Vec<String> {
    let text = shown(request);
    let mut facts: Vec<_> =
        text.split_whitespace().filter(|it| it.starts_with('#')).map(String::from).collect();
    facts.sort();
    facts.dedup();
    facts
}

/// Gives the conversation this many messages of 1,000 bytes, each with a fact of its own.
async fn fill<S: Declaration>(chat: &mut Conversation<S>, messages: usize) {
    let message = |number: usize| {
        let role = if number.is_multiple_of(2) { Role::User } else { Role::Agent };
        Message::new(role, "", format!("#{number} {}", "x".repeat(1_000)))
    };
    chat.import((0..messages).map(message)).await.unwrap();
}

fn office(model: &Paced) -> Swarm<Office> {
    Office::new(model.model(), Log::default())
}

fn count(events: &[Event], is_wanted: fn(&EventKind) -> bool) -> usize {
    events.iter().filter(|event| is_wanted(&event.kind)).count()
}

#[tokio::test]
async fn without_recovery_one_large_result_fails_every_later_request() {
    let server = server().await;
    let swarm = Office::new(server.model(Api::OpenAiChat), Log::default());
    let mut chat = swarm.clone().recover_from_overflow(false).conversation(());
    let errors = [
        chat.send("Export.").await.unwrap_err(),
        chat.proceed().await.unwrap_err(),
        chat.send("Hello?").await.unwrap_err(),
        chat.compact(0).await.unwrap_err(),
    ];
    for error in errors {
        assert_kind!(error, ErrorKind::Model(it) if it.kind() == ModelErrorKind::ContextOverflow);
    }

    // By default each of them gets such a conversation going again.
    let resumed = || swarm.resume(reloaded(&chat)).unwrap();
    assert_eq!(resumed().proceed().await.unwrap().text(), "Done.");
    assert_eq!(resumed().send("Hello?").await.unwrap().text(), "Done.");
    resumed().compact(0).await.unwrap();
    server.finish();
}

#[tokio::test]
async fn a_result_larger_than_the_window_is_shown_shortened_on_every_api() {
    for api in [Api::OpenAi, Api::OpenAiChat, Api::Anthropic, Api::Gemini] {
        let (server, log) = (server().await, Log::default());
        let swarm = Office::new(server.endpoint(api).model("think").unwrap(), log.clone());
        let mut chat = swarm.conversation(());
        let (events, error) = drain(chat.stream("Export.")).await;
        assert!(error.is_none(), "{error:?}");
        assert_has!(server.last_request().text, "FIRST", "Shortened to fit", "LAST", "Export.");
        let large = chat.history().messages()[1].id;
        assert!(events.iter().any(|event| {
            matches!(&event.kind, EventKind::Shortened { messages, .. } if messages == &[large])
        }));
        assert_eq!((results(&chat)[0].len(), log.entries().len()), (900_011, 1));

        let mut chat = swarm.resume(reloaded(&chat)).unwrap();
        assert_eq!(chat.send("Thanks.").await.unwrap().usage().requests, 1);
        server.finish();
    }
}

#[tokio::test]
async fn a_history_twice_the_window_is_compacted_in_pieces() {
    let server = server().await;
    let mut chat = Office::new(server.model(Api::Anthropic), Log::default()).conversation(());
    fill(&mut chat, 200).await;
    chat.compact(0).await.unwrap();
    let accepted = server.requests().into_iter().filter(|request| request.text.len() <= WINDOW);
    let accepted: String = accepted.map(|request| request.text).collect();
    assert!((0..200).all(|fact| accepted.matches(&format!("#{fact} ")).count() == 1));
    assert_eq!(chat.send("Hello.").await.unwrap().usage().requests, 1);
    assert_eq!(chat.history().messages().len(), 202);
    server.finish();
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_overflows_is_summarised_and_loses_no_fact() {
    let model = small(20_000, |_| say("Done."));
    let mut chat = office(&model).conversation(());
    fill(&mut chat, 100).await;
    let (events, error) = drain(chat.stream("And now?")).await;
    assert!(error.is_none(), "{error:?}");
    let last = model.requests().pop().unwrap();
    assert_eq!(facts(&last).len(), 100);
    assert_has!(shown(&last), "GIST", "#99 xxx", "And now?");
    assert!(count(&events, |it| matches!(it, EventKind::Compacted { .. })) > 1);
    assert_eq!(count(&events, |it| matches!(it, EventKind::Shortened { .. })), 0);
    let EventKind::Finished(turn) = &events.last().unwrap().kind else { panic!() };
    assert_eq!(turn.usage().requests, model.requests().len() as u64);
}

#[tokio::test(start_paused = true)]
async fn a_large_message_of_the_users_is_shortened_and_a_later_one_is_tried_whole() {
    let model = small(20_000, |_| say("Done."));
    let mut chat = office(&model).conversation(());
    let image = Image::from_url("https://example.com/a.png").unwrap();
    let message = UserMessage::new(format!("{} Is it right?", "x".repeat(50_000)));
    chat.send(vec![image; 20].into_iter().fold(message, UserMessage::image)).await.unwrap();
    let request = model.requests().pop().unwrap();
    assert_has!(shown(&request), "bytes are left out", "Is it right?", "attachments are left out");

    let later = "y".repeat(17_000);
    chat.send(&later).await.unwrap();
    assert_has!(shown(&model.requests().pop().unwrap()), &later);
}

#[tokio::test]
async fn a_text_file_is_shortened_for_a_server_that_limits_bytes() {
    let server = MockServer::answering(|request: &Received| -> Answer {
        match request.text.len() > WINDOW {
            true => Raw::new(413, "text/html", "Request Entity Too Large").into(),
            false => say("Done.").into(),
        }
    })
    .await;
    let mut chat = Office::new(server.model(Api::OpenAiChat), Log::default()).conversation(());
    let file = File::from_bytes(format!("FIRST {} LAST", "x".repeat(500_000))).unwrap();
    chat.send(UserMessage::new("Read it.").file(file.named("log.txt"))).await.unwrap();
    assert_has!(server.last_request().text, "log.txt", "FIRST", "Shortened to fit", "LAST");
    server.finish();
}

#[tokio::test(start_paused = true)]
async fn a_reply_with_more_calls_than_fit_is_shown_without_the_last_ones() {
    let model = small(8_000, |request| match &*request.messages.last().unwrap().text {
        "Export." => calls([r#"export {"bytes":500}"#; 200]),
        _ => say("Done."),
    });
    let mut chat = office(&model).conversation(());
    assert_eq!(chat.send("Export.").await.unwrap().text(), "Done.");
    assert_has!(shown(&model.requests().pop().unwrap()), "FIRST", "more calls");
    chat.compact(0).await.unwrap();
    assert_eq!(chat.history().calls().count(), 200);
}

#[tokio::test(start_paused = true)]
async fn an_agent_whose_payload_does_not_fit_yields_to_the_start_agent() {
    let model = small(20_000, |request| match request.messages.len() {
        1 => call("transfer_to_handler", json!({ "case": "x".repeat(30_000) })),
        _ => say("Done."),
    });
    let mut chat = office(&model).conversation(());
    assert_kind!(chat.send("Help.").await.unwrap_err(), ErrorKind::Model(_));
    assert_eq!(chat.send("Hello?").await.unwrap().agent(), "desk");
    assert_eq!(transfers(&chat), ["desk>handler handoff", "handler>desk recovery"]);
}

#[tokio::test]
async fn a_servers_other_limits_on_size_do_not_wedge_a_conversation() {
    let limits = [
        "messages.0.content.0.image.source.base64: image exceeds 5 MB maximum: 6291456 bytes",
        "At least one of the image dimensions exceed max allowed size: 8000 pixels",
        "too many images and documents: 104 + 1 > 100",
        "messages.0.content.0.pdf.source.base64.data: A maximum of 100 PDF pages may be provided.",
        "Invalid 'messages[2].tool_calls': array too long. Expected an array with maximum length 128",
        "Invalid 'messages[1].content': string too long. Expected a string with maximum length 1048576",
    ];
    let of_the_program =
        "Invalid 'tools': array too long. Expected an array with maximum length 128";
    for message in limits.into_iter().chain([of_the_program]) {
        let server = MockServer::answering(move |request: &Received| -> Answer {
            let error = json!({ "error": { "type": "invalid_request_error", "message": message } });
            match request.text.contains("a.png") {
                true => Raw::json(400, &error).into(),
                false => say("Done.").into(),
            }
        })
        .await;
        let mut chat = Office::new(server.model(Api::Anthropic), Log::default()).conversation(());
        let image = Image::from_url("https://example.com/a.png").unwrap();
        let sent = chat.send(UserMessage::new("Look.").image(image)).await;
        assert_eq!(sent.is_ok(), message != of_the_program, "{message}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_is_stopped_while_it_summarises_carries_on() {
    let model = small(20_000, |_| say("Done."));
    let mut chat = office(&model).conversation(());
    fill(&mut chat, 100).await;
    let mut run = chat.start("Well?");
    while !matches!(run.next().await.unwrap().unwrap().kind, EventKind::Compacted { .. }) {}
    let mut chat = run.stop().await.unwrap();
    assert!(chat.state().is_stopped());
    chat.proceed().await.unwrap();
    assert_eq!(facts(&model.requests().pop().unwrap()).len(), 100);
    assert_eq!(chat.history().messages().len(), 102);
}

#[tokio::test(start_paused = true)]
async fn a_step_goes_on_after_a_large_result() {
    let model = small(20_000, |request| match request.messages.len() {
        1 => call("export", json!({ "bytes": 900_000 })),
        _ => say("Done."),
    });
    let mut chat = office(&model).conversation(());
    assert_eq!(chat.run(Office::errand, "Go.").await.unwrap().text(), "Done.");
    assert_has!(shown(&model.requests().pop().unwrap()), "Go.", "FIRST", "Shortened to fit");
    assert_eq!(chat.state().steps()[0].messages[0].calls[0].result.len(), 900_011);
}

#[tokio::test(start_paused = true)]
async fn steps_that_see_a_long_history_share_one_summary() {
    let answer = |request: &RecordedRequest| match request.messages.last().unwrap().role {
        Role::User if request.agent == "desk" => calls(["review"]),
        _ => say("Done."),
    };
    let (large, model) = (small(usize::MAX, answer), small(20_000, answer));
    let mut chat = office(&model).model_for::<desk>(large.model()).conversation(());
    fill(&mut chat, 30).await;
    chat.send("Review it.").await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Ok]);
    assert_eq!(facts(&model.requests_of("right").pop().unwrap()).len(), 30);
    let summarised: String = model.requests_of("(summary)").iter().map(shown).collect();
    assert_eq!(summarised.matches("#0 xxx").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_manager_goes_on_too() {
    let (model, manager) = (small(usize::MAX, |_| say("Done.")), small(9_000, |_| say("right")));
    let mut chat = Panel::new(model.model()).manager_model(manager.model()).conversation(());
    fill(&mut chat, 30).await;
    assert_eq!(chat.send("Well?").await.unwrap().agent(), "right");
}

#[tokio::test(start_paused = true)]
async fn it_gives_up_where_the_messages_are_not_to_blame() {
    let model = small(usize::MAX, |_| say("Done."));
    let broken = Paced::new(|_| (1, Err(too_long())));
    let swarm = office(&model);
    let mut chat = swarm.clone().model_for::<desk>(broken.model()).conversation(());
    assert_kind!(chat.send("Hi.").await.unwrap_err(), ErrorKind::Model(_));
    assert_eq!(broken.requests().len(), 1);

    let large = "x".repeat(1 << 20);
    assert_kind!(chat.send(&large).await.unwrap_err(), ErrorKind::Model(_));
    assert!(broken.requests().len() < 20);
    swarm.resume(reloaded(&chat)).unwrap().proceed().await.unwrap();
    assert_has!(shown(&model.requests().pop().unwrap()), &large);

    let mut chat = office(&broken).conversation(());
    fill(&mut chat, 100).await;
    assert_kind!(chat.send("Hi.").await.unwrap_err(), ErrorKind::Model(_));
    assert_kind!(chat.compact(0).await.unwrap_err(), ErrorKind::Model(_));
}

#[tokio::test(start_paused = true)]
async fn a_message_that_the_model_will_not_summarise_is_left_out_and_marked() {
    let model = Paced::new(|request| {
        let reply = match &*request.agent {
            _ if size(request) > 20_000 => Err(too_long()),
            "(summary)" if shown(request).contains("#7 ") => {
                Err(ModelError::new(ModelErrorKind::Refusal, "no"))
            }
            _ => Ok(say(&format!("GIST {}", facts(request).join(" ")))),
        };
        (1, reply)
    });
    let mut chat = office(&model).conversation(());
    fill(&mut chat, 24).await;
    let (events, error) = drain(chat.stream("Well?")).await;
    assert!(error.is_none(), "{error:?}");
    assert_eq!(facts(&model.requests().pop().unwrap()).len(), 23);
    assert!(model.requests().iter().any(|it| shown(it).contains("could not be summarised")));
    assert_eq!(count(&events, |it| matches!(it, EventKind::Shortened { bytes: 0, .. })), 1);
}

#[tokio::test(start_paused = true)]
async fn it_keeps_to_the_caps_and_each_proceed_gets_further() {
    let model = small(20_000, |_| say("Done."));
    let mut chat = office(&model).max_conversation_requests(3).conversation(());
    fill(&mut chat, 100).await;
    assert_kind!(chat.send("Well?").await.unwrap_err(), ErrorKind::Limit { .. });
    assert_eq!(model.requests().len(), 3);

    let swarm = office(&model).max_requests(1);
    for proceeds in 1.. {
        chat = swarm.resume(reloaded(&chat)).unwrap();
        let result = chat.proceed().await;
        assert!(model.requests().len() <= 3 + proceeds && proceeds < 40);
        let Err(error) = result else { break };
        assert_kind!(error, ErrorKind::Limit { limit: Limit::Requests(1), .. });
    }
    assert_eq!(facts(&model.requests().pop().unwrap()).len(), 100);
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_commit_repeats_one_request_at_most() {
    let mut unbroken = None;
    for commit in [usize::MAX].into_iter().chain(2..) {
        let (model, store) = (small(20_000, |_| say("Done.")), Memory::default());
        let swarm = office(&model);
        let mut chat = swarm.open(&store, "id", ()).await.unwrap();
        fill(&mut chat, 60).await;
        store.set_fault(Some((commit, Fault::Dies)));
        if chat.send("Well?").await.is_ok() {
            if unbroken.replace(model.requests().len()).is_some() {
                assert!(commit > 5);
                break;
            }
            continue;
        }
        store.set_fault(None);
        sleep(20_000).await;
        swarm.open(&store, "id", ()).await.unwrap().proceed().await.unwrap();
        assert!(model.requests().len() <= unbroken.unwrap() + 1);
        assert_eq!(facts(&model.requests().pop().unwrap()).len(), 60);
    }
}

#[tokio::test(start_paused = true)]
async fn a_threshold_compacts_before_anything_overflows() {
    for reports_tokens in [true, false] {
        let model = small(20_000, move |request| {
            let (mut reply, mut usage) = (say("Done."), Usage::default());
            usage.input_tokens = if reports_tokens { size(request) as u64 / 4 } else { 0 };
            reply.usage = usage;
            reply
        });
        let mut chat = office(&model).compact_at(3_000).conversation(());
        for number in 0..50 {
            chat.send(format!("#{number} {}", "x".repeat(1_000))).await.unwrap();
        }
        assert!(model.requests().iter().all(|request| size(request) < 13_000));
        assert!((4..=6).contains(&model.requests_of("(summary)").len()));
        assert_eq!(facts(&model.requests().pop().unwrap()).len(), 50);
    }
}

#[tokio::test(start_paused = true)]
async fn no_mix_of_sizes_and_edits_wedges_a_conversation() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let window = rng.usize(3_000..30_000);
        let bytes = move |rng: &mut Rng| rng.usize(..window * 8) >> rng.u32(..10);
        let replies = std::sync::Mutex::new(rng.fork());
        let model = small(window, move |_| {
            let rng = &mut *replies.lock().unwrap();
            let export = |reply: Reply, rng: &mut Rng| {
                reply.and_raw_call("", "export", json!({ "bytes": bytes(rng) }).to_string())
            };
            let reply = say(&"z".repeat(1 + bytes(rng) / 8));
            (0..rng.u8(..6).saturating_sub(3)).fold(reply, |reply, _| export(reply, rng))
        });
        let swarm = office(&model).max_requests(500).max_step_requests(500);
        let swarm = if rng.bool() { swarm.window_for::<desk>(rng.usize(1..9)) } else { swarm };
        let mut chat = swarm.conversation(());
        for _ in 0..12 {
            let text = "x".repeat(1 + bytes(&mut rng));
            let result = match rng.u8(..8) {
                0 => chat.compact(rng.usize(..3)).await,
                1 => chat.run(Office::errand, text).await.map(drop),
                2 => {
                    let messages = chat.history().messages().iter();
                    let of_user: Vec<_> = messages.filter(|it| it.role == Role::User).collect();
                    let Some(id) = rng.choice(of_user).map(|it| it.id) else { continue };
                    chat.rewind(id).await
                }
                _ => chat.send(text).await.map(drop),
            };
            assert!(result.is_ok(), "seed {seed}: {result:?}");
        }
    }
}

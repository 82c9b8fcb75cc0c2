//! Hooks: each point observed, changed and refused.

use swarm_core::hooks::{self, At, Hook, Point, Refusal};

use crate::support::*;

/// Looks a card up.
#[tool]
async fn card(owner: &str, ctx: &mut u32, log: &Log) -> String {
    log.push(format!("ran for {owner}"));
    *ctx += 1;
    format!("{owner} has 4111-1111")
}

/// Jumps.
#[tool]
async fn leap() -> Goto<billing> {
    billing::goto("Leapt.")
}

agents!(desk[card, leap], billing, closer, helper);

swarm! {
    Shop(ctx: u32, log: Log) {
        agents: [desk, billing, closer, helper];
        start: desk;
        desk -> billing;
        desk -> closer;
        desk -> help;
        desk => billing if *ctx == 7;
        closer then billing;
        flow help = helper;
    }
}

fn hooked(
    model: &ScriptedModel,
    hook: impl Fn(Point<'_, '_>, At<'_, u32>) -> Result<(), Refusal> + Send + Sync + 'static,
) -> (Conversation<Shop>, Log) {
    let log = Log::default();
    (Shop::new(model.model(), log.clone()).hook(hooks::from_fn(hook)).conversation(0), log)
}

fn name(point: &Point<'_, '_>) -> &'static str {
    match point {
        Point::Message(_) => "message",
        Point::Request(_) => "request",
        Point::Reply(_) => "reply",
        Point::Call { .. } => "call",
        Point::Result { .. } => "result",
        Point::Transfer(_) => "transfer",
        Point::Turn(_) => "turn",
        _ => "other",
    }
}

fn refusing(model: &ScriptedModel, refused: &'static str) -> (Conversation<Shop>, Log) {
    hooked(model, move |point, _| match name(&point) == refused {
        true => Err(Refusal::new("against policy")),
        false => Ok(()),
    })
}

fn look_up() -> Reply {
    call("card", json!({ "owner": "ada" }))
}

#[tokio::test]
async fn a_hook_sees_each_point_once_and_no_handoff_that_was_not_taken() {
    let model = script([look_up().and_handoff("billing").and_handoff("closer"), say("Hi.")]);
    let (mut chat, log) = hooked(&model, |point, at| {
        at.dependency::<Log>().unwrap().push(format!(
            "{} {} {}",
            name(&point),
            at.path,
            at.context
        ));
        Ok(())
    });
    chat.send("Hello.").await.unwrap();
    assert_eq!(
        log.entries().join(", "),
        "message Shop 0, request desk 0, reply desk 0, call desk 0, ran for ada, result desk 1, \
         transfer desk 1, request billing 1, reply billing 1, turn Shop 1"
    );
}

#[tokio::test]
async fn redaction_reaches_the_model_the_stream_and_the_saved_state() {
    let handoff = call("transfer_to_billing", json!({ "note": "It is 4111-1111" }));
    let model = script([look_up(), handoff, say("Yours is 4111-1111")]);
    let (mut chat, log) = hooked(&model, |point, _| {
        let redact = |text: &mut String| *text = text.replace("4111-1111", "[card]");
        match point {
            Point::Message(message) => redact(&mut message.text),
            Point::Request(request) => request.instructions += " Be careful.",
            Point::Reply(reply) => {
                redact(&mut reply.text);
                reply.calls.iter_mut().for_each(|call| redact(&mut call.arguments));
            }
            Point::Call { arguments, .. } => arguments["owner"] = "bo".into(),
            Point::Result { result: Ok(serde_json::Value::String(text)), .. } => redact(text),
            Point::Transfer(transfer) => *transfer.note.as_mut().unwrap() += ", checked",
            _ => {}
        }
        Ok(())
    });
    let (events, _) = drain(chat.stream("Is it 4111-1111?")).await;

    assert_lacks!(format!("{:?} {events:?} {}", model.requests(), saved(&chat)), "4111-1111");
    assert_eq!(streamed(&events, "billing"), "Yours is [card]");
    assert_has!(model.requests()[0].instructions, "You are desk.", " Be careful.");
    assert_has!(shown(&model.requests()[2]), "bo has [card]", "It is [card], checked");
    assert_eq!(log.entries(), ["ran for bo"]);
}

#[tokio::test]
async fn a_refused_message_is_not_stored_and_a_refused_request_is_not_made() {
    for (point, stored) in [("message", 0), ("request", 1)] {
        let (mut chat, _) = refusing(&script([]), point);
        assert_kind!(chat.send("Hi.").await.unwrap_err(), ErrorKind::Refused(why) if why == "against policy");
        assert_eq!((chat.history().messages().len(), chat.usage().requests), (stored, 0));
        assert_kind!(chat.run(Shop::help, "Hi.").await.unwrap_err(), ErrorKind::Refused(_));
    }
}

#[tokio::test]
async fn a_refused_reply_was_never_streamed_stored_or_acted_on() {
    let forbidden = || say("The forbidden words").and_call("card", json!({ "owner": "ada" }));
    let model = script([forbidden().with_usage(5, 5), forbidden()]);
    let (mut chat, log) = refusing(&model, "reply");
    let in_chat = drain(chat.stream("Hi.")).await;
    for (events, error) in [in_chat, drain(chat.stream_run(Shop::help, "Hi.")).await] {
        assert_kind!(error.unwrap(), ErrorKind::Refused(_));
        assert_lacks!(format!("{events:?} {}", saved(&chat)), "forbidden");
    }
    assert_eq!((log.entries().len(), chat.usage().total_tokens()), (0, 10));
}

#[tokio::test]
async fn a_refused_call_or_result_is_an_error_that_the_model_reads() {
    for (point, runs) in [("call", 0), ("result", 1)] {
        let model = script([look_up(), say("Sorry.")]);
        let (mut chat, _) = refusing(&model, point);
        chat.send("Hi.").await.unwrap();
        assert_has!(results(&chat)[0], "against policy");
        assert_lacks!(saved(&chat), "4111-1111");
        assert_eq!((statuses(&chat)[0].is_error(), *chat.context()), (true, runs));
    }
}

#[tokio::test]
async fn a_refused_transfer_acts_like_a_false_requires() {
    let model = script([calls(["leap"]), to("billing").and_handoff("closer"), say("Closed.")]);
    let (mut chat, _) = hooked(&model, |point, _| match point {
        Point::Transfer(transfer) if transfer.to == "billing" => Err(Refusal::new("on strike")),
        _ => Ok(()),
    });
    *chat.context_mut() = 7;
    assert_eq!(chat.send("Hi.").await.unwrap().agent(), "closer");
    assert_eq!(transfers(&chat), ["desk>closer handoff"]);
    assert_has!(results(&chat)[0], "on strike");
    assert_has!(results(&chat)[1], "on strike");
}

#[tokio::test]
async fn a_refused_turn_is_an_error_that_holds_the_turn() {
    let error = refusing(&script([say("Hello.")]), "turn").0.send("Hi.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Refused(_));
    assert_eq!(error.turn().unwrap().text(), "Hello.");
}

#[tokio::test]
async fn a_hook_that_panics_has_refused() {
    let model = script([look_up()]);
    let (mut chat, log) = hooked(&model, |point, at| {
        assert!(name(&point) != "call" && at.history.messages().len() < 2, "a bug");
        Ok(())
    });
    assert_kind!(chat.send("Hi.").await.unwrap_err(), ErrorKind::Panic { .. });
    assert_eq!((statuses(&chat), log.entries().len()), (vec![CallStatus::Refused], 0));
}

struct Moderator;

impl Hook<u32> for Moderator {
    async fn on(&self, point: Point<'_, '_>, _: At<'_, u32>) -> Result<(), Refusal> {
        sleep(100).await;
        match point {
            Point::Message(message) if message.text.contains("darn") => Err(Refusal::new("rude")),
            _ => Ok(()),
        }
    }

    fn sees_replies(&self) -> bool {
        false
    }
}

#[tokio::test(start_paused = true)]
async fn an_input_guardrail_can_wait_and_leaves_text_flowing() {
    let model = script([say("one two three")]);
    let mut chat = Shop::new(model.model(), Log::default()).hook(Moderator).conversation(0);
    assert_has!(chat.send("darn").await.unwrap_err(), "rude");
    let (events, _) = drain(chat.stream("Count.")).await;
    assert_eq!(events.iter().filter(|event| matches!(event.kind, EventKind::Text(_))).count(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_turn_cancelled_while_a_hook_weighs_a_transfer_goes_on() {
    let model = script([to("billing"), say("Hi.")]);
    let mut chat = Shop::new(model.model(), Log::default()).hook(Moderator).conversation(0);
    cancel_after(250, chat.send("Hello.")).await;
    assert_eq!(chat.proceed().await.unwrap().agent(), "billing");
    assert_eq!(transfers(&chat), ["desk>billing handoff"]);
}

#[tokio::test]
async fn a_flows_typed_inputs_can_be_changed_before_anything_sees_them() {
    swarm! {
        Cards(ctx: u32, log: Log) {
            agents: [helper];
            flow look_up = card -> helper;
        }
    }
    let redact = hooks::from_fn(|point, _| {
        if let Point::Inputs([owner]) = point {
            *owner = "[name]".into();
        }
        Ok(())
    });
    let mut chat =
        Cards::new(script([say("Done.")]).model(), Log::default()).hook(redact).conversation(0);
    chat.run(Cards::look_up.with("Ada"), "Go.").await.unwrap();
    assert_has!(saved(&chat), "[name] has");
    assert_lacks!(saved(&chat), "Ada");
}

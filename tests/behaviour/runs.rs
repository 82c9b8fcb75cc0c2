//! Started runs: reading, steering and stopping them.

use std::time::Duration;

use futures_util::{Stream, StreamExt};
use swarm_core::hooks::{self, At, Hook, Point, Refusal};
use swarm_core::models::Delta;
use swarm_core::store::{Status, Store};
use swarm_core::{Command, Event, Provider, Run, ToolProgress};

use crate::memory_store::{Fault, Memory, own_id};
use crate::support::*;

/// Takes four steps of 50 ms.
#[tool(timeout = "1s")]
async fn look(log: &Log) -> &'static str {
    log.push("look");
    for _ in 0..4 {
        sleep(50).await;
    }
    "Found."
}

/// Never ends.
#[tool(timeout = "1s")]
async fn hang() {
    std::future::pending::<()>().await;
}

/// Refunds.
#[tool(approval)]
fn refund() {}

/// Pays out once staff agree.
#[tool(approval, deferred)]
async fn pay(log: &Log) -> &'static str {
    log.push("pay");
    sleep(200).await;
    "Paid."
}

/// Is checked for as long as `look` runs.
#[tool(check = patience().await, timeout = "1s")]
async fn checked() {}

async fn patience() -> Result<(), ToolError> {
    for _ in 0..4 {
        sleep(50).await;
    }
    Ok(())
}

/// Counts to 500.
#[tool]
async fn count(progress: &ToolProgress) {
    for number in 1..=500 {
        progress.report(number.to_string());
        sleep(1).await;
    }
}

agents!(desk[look, hang, refund, count, pay, checked], left, right);

swarm! {
    Desk(ctx: (), log: Log) {
        agents: [desk, left, right];
        start: desk;
        flow both = left, right;
        flow either = left or right;
    }
}

/// Makes the call that the newest message names, or else writes a word every 100 ms.
#[derive(Clone, Default)]
struct Typist(Log);

const ANSWER: &str = "one two three four five six seven eight nine ten";

impl Provider for Typist {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        self.0.push(shown(&request.into()));
        let last = request.messages.last().unwrap();
        if let name @ ("look" | "hang" | "refund" | "count" | "pay" | "fail") = &*last.text {
            sleep(100).await;
            return if name == "fail" { Err(outage()) } else { Ok(calls([name])) };
        }
        let mut usage = say("").with_usage(50, 0).usage;
        for word in ANSWER.split_inclusive(' ') {
            sleep(100).await;
            usage.output_tokens += 1;
            request.report_progress(usage);
            request.emit(Delta::Text(word));
            if last.text == "break off" && usage.output_tokens == 4 {
                return Err(outage().with_usage(usage));
            }
        }
        Ok(say(ANSWER).with_usage(50, 10))
    }
}

struct Site {
    swarm: Swarm<Desk>,
    store: Memory,
    /// What each request showed the model.
    requests: Log,
    tools: Log,
}

impl Site {
    fn new() -> Self {
        let (requests, tools) = (Log::default(), Log::default());
        let swarm = Desk::new(Model::new(Typist(requests.clone())), tools.clone());
        Self { swarm, store: Memory::default(), requests, tools }
    }

    fn hooked(hook: impl Hook<()>) -> Self {
        let site = Self::new();
        Self { swarm: site.swarm.hook(hook), ..site }
    }

    async fn open(&self) -> Conversation<Desk> {
        self.swarm.open(&self.store, own_id(), ()).await.unwrap()
    }

    /// A run that has gone on for this long.
    async fn run_for(&self, millis: u64, command: impl Into<Command<Desk>>) -> Run<Desk> {
        let run = self.open().await.start(command);
        sleep(millis).await;
        run
    }
}

fn texts(chat: &Conversation<Desk>) -> Vec<&str> {
    chat.history().messages().iter().map(|message| &*message.text).collect()
}

async fn pieces(events: impl Stream<Item = Result<Event, Error>>) -> Vec<String> {
    let text = async |event: Result<Event, Error>| match event.ok()?.kind {
        EventKind::Text(text) => Some(text),
        _ => None,
    };
    events.filter_map(text).collect().await
}

#[tokio::test(start_paused = true)]
async fn a_run_is_read_in_another_task_and_gives_its_conversation_back() {
    let mut run = Site::new().swarm.conversation(()).start("Hi.");
    let read = tokio::spawn(async move { (pieces(&mut run).await, run.wait().await) });
    let (pieces, (chat, turn)) = read.await.unwrap();
    assert_eq!((pieces.len(), pieces.concat()), (10, ANSWER.into()));
    assert_eq!((turn.unwrap().text(), texts(&chat)), (ANSWER, vec!["Hi.", ANSWER]));
}

#[tokio::test(start_paused = true)]
async fn a_dropped_run_finishes_and_a_late_reader_gets_all_of_it_in_one_piece() {
    let site = Site::new();
    let handle = site.run_for(0, "look").await.handle();
    assert_eq!(handle.finished().await.unwrap().text(), ANSWER);
    assert_eq!(statuses(&site.open().await), [CallStatus::Ok]);
    assert_eq!(pieces(handle.events()).await, [ANSWER]);
    let last = handle.events().collect::<Vec<_>>().await.pop().unwrap();
    assert!(matches!(last.unwrap().kind, EventKind::Finished(_)));
}

#[tokio::test(start_paused = true)]
async fn readers_of_any_pace_get_the_same_text_of_parallel_steps() {
    for seed in 0..20 {
        let run = Site::new().swarm.conversation(()).start(Command::run(Desk::both, "Go."));
        let read = async |reader: u64| {
            let (mut rng, mut events) = (fastrand::Rng::with_seed(seed * 3 + reader), Vec::new());
            sleep(rng.u64(..1200)).await;
            let mut stream = run.handle().events();
            while let Some(event) = stream.next().await {
                events.push(event.unwrap());
                sleep(rng.u64(..=reader * 150)).await;
            }
            [streamed(&events, "left"), streamed(&events, "right")]
        };
        let texts = futures_util::future::join_all((0..3).map(read)).await;
        assert_eq!(texts.concat(), [ANSWER; 6], "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_keeps_only_the_newest_progress_and_a_prompt_reader_sees_it_all() {
    let reports = async |events: swarm_core::RunEvents| {
        let report = async |event: Result<Event, Error>| match event.unwrap().kind {
            EventKind::Progress { text, .. } => Some(text),
            _ => None,
        };
        events.filter_map(report).collect::<Vec<_>>().await
    };
    let handle = Site::new().swarm.conversation(()).start("count").handle();
    assert_eq!(reports(handle.events()).await.len(), 500);
    assert_eq!(reports(handle.events()).await, ["500"]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_in_a_borrowed_stream_costs_no_timeout_and_no_lease() {
    for (tool, status) in [("look", CallStatus::Ok), ("hang", CallStatus::TimedOut)] {
        let site = Site::new();
        let swarm = site.swarm.clone().lease(Duration::from_millis(300));
        let mut chat = swarm.open(&site.store, own_id(), ()).await.unwrap();
        let mut events = chat.stream(tool);
        while let Some(event) = events.next().await {
            if matches!(event.unwrap().kind, EventKind::Call { .. }) {
                sleep(1_500).await;
                assert_kind!(site.open().await.proceed().await.unwrap_err(), ErrorKind::Busy);
            }
        }
        drop(events);
        assert_eq!(statuses(&chat), [status]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_keeps_the_text_and_the_tokens_and_frees_the_lease() {
    let site = Site::new();
    let run = site.run_for(350, "Hi.").await;
    let handle = run.handle();
    let chat = run.stop().await.unwrap();

    let reply = &chat.history().messages()[1];
    assert_eq!((&*reply.text, reply.unfinished), ("one two three ", true));
    assert_eq!(pieces(handle.events()).await, [&*reply.text]);
    assert_eq!(handle.events().next().await.unwrap().unwrap().message_id, Some(reply.id));
    let usage = chat.usage();
    assert_eq!((usage.requests, usage.input_tokens, usage.output_tokens), (1, 50, 3));
    let error = handle.finished().await.unwrap_err();
    assert_kind!(error, ErrorKind::Stopped);
    assert_eq!(error.turn().unwrap().usage(), usage);

    let mut other = site.open().await;
    assert_eq!(saved(&other), saved(&chat));
    assert!(other.state().is_stopped());
    assert_eq!(site.store.status(&own_id()), Status::Stopped);
    assert_eq!(other.proceed().await.unwrap().text(), ANSWER);
    assert!(!other.state().is_stopped());
}

#[tokio::test(start_paused = true)]
async fn a_stop_keeps_the_text_of_the_last_attempt_and_the_tokens_of_all() {
    let model = || Model::new(Typist::default());
    let swarm = Desk::new(model().fallback(model()), Log::default());
    let run = swarm.conversation(()).start("break off");
    sleep(650).await;
    let chat = run.stop().await.unwrap();
    assert_eq!(texts(&chat), ["break off", "one two "]);
    assert_eq!((chat.usage().input_tokens, chat.usage().output_tokens), (100, 6));
}

#[tokio::test(start_paused = true)]
async fn a_stop_keeps_no_text_that_a_guardrail_has_not_passed() {
    struct Slow;
    impl Hook<()> for Slow {
        async fn on(&self, point: Point<'_, '_>, _: At<'_, ()>) -> Result<(), Refusal> {
            sleep(if matches!(point, Point::Reply(_)) { 500 } else { 0 }).await;
            Ok(())
        }
    }
    for (millis, tokens) in [(350, 3), (1_200, 10)] {
        let chat = Site::hooked(Slow).run_for(millis, "Hi.").await.stop().await.unwrap();
        assert_lacks!(saved(&chat), "one two");
        assert_eq!(chat.usage().output_tokens, tokens);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_at_any_moment_keeps_the_message_and_repeats_no_tool() {
    for millis in [0, 1, 50, 101, 102, 103, 200, 302, 303, 304, 1_303, 1_304, 1_400] {
        let site = Site::new();
        let run = site.open().await.start("look");
        if millis > 0 {
            sleep(millis).await;
        }
        let chat = run.stop().await.unwrap();
        let mut other = site.open().await;
        assert_eq!(saved(&other), saved(&chat), "at {millis}");
        assert_eq!(other.usage().requests, site.requests.entries().len() as u64, "at {millis}");
        if other.state().is_open() {
            other.proceed().await.unwrap();
        }
        assert_eq!((texts(&other)[0], site.tools.entries().len()), ("look", 1), "at {millis}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stopped_flow_counts_every_request_and_fails_no_step() {
    let site = Site::new();
    let run = site.run_for(250, Command::run(Desk::both, "Go.")).await;
    let mut chat = run.stop().await.unwrap();
    assert_eq!((chat.usage().requests, chat.usage().output_tokens), (2, 4));
    assert_eq!((texts(&chat), chat.state().steps().len()), (vec!["Go."], 0));
    assert_eq!(chat.proceed().await.unwrap().outputs().len(), 2);

    let run = Site::new().run_for(250, Command::run(Desk::either, "Go.")).await;
    let mut chat = run.stop().await.unwrap();
    let turn = chat.proceed().await.unwrap();
    assert_eq!(Vec::from_iter(turn.usage_by_agent().keys()), ["left"]);
}

#[tokio::test(start_paused = true)]
async fn a_stop_is_an_error_only_if_the_store_has_not_taken_the_turn() {
    for (fault, is_saved) in [(Fault::Fails, true), (Fault::Dies, false)] {
        let site = Site::new();
        let run = site.run_for(350, "Hi.").await;
        site.store.set_fault(Some((1, fault)));
        assert_eq!(run.stop().await.is_ok(), is_saved);
        assert_eq!(site.open().await.state().is_stopped(), is_saved);
    }
    let site = Site::new();
    let _first = site.run_for(50, "Hi.").await;
    assert_kind!(site.run_for(0, "Me too.").await.stop().await.unwrap_err(), ErrorKind::Busy);
}

#[tokio::test(start_paused = true)]
async fn the_store_stops_any_running_turn_and_no_later_one() {
    let site = Site::new();
    assert!(!site.store.stop(&own_id()).await.unwrap());
    let mut chat = site.open().await;
    let stop = async {
        sleep(50).await;
        assert!(site.store.stop(&own_id()).await.unwrap());
        site.open().await
    };
    let ((events, error), other) = tokio::join!(drain(chat.stream("Hi.")), stop);
    assert_kind!(error.unwrap(), ErrorKind::Stopped);
    assert_eq!(texts(&other), ["Hi.", &streamed(&events, "desk")]);

    assert!(!site.store.stop(&own_id()).await.unwrap());
    assert_eq!(chat.send("Again.").await.unwrap().text(), ANSWER);
}

#[tokio::test(start_paused = true)]
async fn a_steering_message_is_stored_at_once_and_read_at_the_next_request() {
    let site = Site::new();
    let run = site.run_for(150, "look").await;
    let id = run.steer("In red.").await.unwrap();
    run.handle().notify("Red is sold out.").await.unwrap();
    let other = site.open().await;
    assert_eq!(other.state().queued_messages().next().unwrap().id, id);

    let events = run.handle().events().map(Result::unwrap);
    let steered =
        events.filter(|event| std::future::ready(matches!(event.kind, EventKind::Steered(_))));
    assert_eq!(steered.collect::<Vec<_>>().await[0].message_id, Some(id));
    let (chat, _) = run.wait().await;
    assert_eq!(site.requests.entries(), ["look", "look\nFound.\nIn red.\nRed is sold out."]);
    assert_eq!(chat.history().messages()[2].id, id);
    assert_eq!(chat.history().messages()[3].role, Role::Notice);
}

#[tokio::test(start_paused = true)]
async fn a_message_during_the_last_reply_is_answered_and_one_after_it_is_refused() {
    let site = Site::new();
    let run = site.run_for(500, "Hi.").await;
    let handle = run.handle();
    handle.steer("And?").await.unwrap();
    let (chat, turn) = run.wait().await;
    assert_eq!(texts(&chat), ["Hi.", ANSWER, "And?", ANSWER]);
    assert_eq!(turn.unwrap().usage().requests, 2);
    assert_kind!(handle.steer("Late.").await.unwrap_err(), ErrorKind::RunEnded);
}

#[tokio::test(start_paused = true)]
async fn a_steering_message_outlives_a_pause_a_failure_a_stop_and_a_crash() {
    for opening in ["refund", "fail", "hang", "look"] {
        let site = Site::new();
        let run = site.run_for(if opening == "hang" { 150 } else { 50 }, opening).await;
        run.steer("In red.").await.unwrap();
        match opening {
            "hang" => run.handle().stop(),
            "look" => site.store.set_fault(Some((1, Fault::Dies))),
            _ => {}
        }
        drop(run.wait().await);
        site.store.set_fault(None);
        sleep(15_000).await;

        let mut chat = site.open().await;
        if let [call] = &chat.pending()[..] {
            chat.approve(call.id()).unwrap();
        }
        let mut copy = site.swarm.resume(reloaded(&chat)).unwrap();
        chat.proceed().await.unwrap();
        assert!(site.requests.entries().pop().unwrap().ends_with("In red."), "{opening}");
        copy.send("Hello?").await.unwrap();
        assert!(texts(&copy).ends_with(&["In red.", "Hello?", ANSWER]), "{opening}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_turn_of_a_deferred_call_can_be_steered_and_stopped() {
    for (stops, status) in [(false, CallStatus::Ok), (true, CallStatus::Interrupted)] {
        let site = Site::new();
        let mut chat = site.open().await;
        chat.send("pay").await.unwrap();
        chat.approve(chat.pending()[0].id()).unwrap();
        let run = chat.start(Command::proceed());
        sleep(50).await;
        run.steer("Any news?").await.unwrap();
        if stops {
            assert!(run.stop().await.unwrap().state().is_stopped());
            site.open().await.proceed().await.unwrap();
        } else {
            run.wait().await.1.unwrap();
        }
        let chat = site.open().await;
        assert_eq!(statuses(&chat), [CallStatus::Deferred, status]);
        assert!(texts(&chat).ends_with(&["Any news?", ANSWER]));
        assert_eq!(site.tools.entries(), ["pay"]);
    }
}

#[tokio::test(start_paused = true)]
async fn hooks_see_a_steering_message_and_a_refusal_spares_the_turn() {
    let site = Site::hooked(hooks::from_fn(|point, _| match point {
        Point::Message(message) if message.text == "darn" => Err(Refusal::new("rude")),
        Point::Message(message) => {
            message.text = message.text.replace("hunter2", "[password]");
            Ok(())
        }
        _ => Ok(()),
    }));
    let run = site.run_for(150, "look").await;
    assert_kind!(run.steer("darn").await.unwrap_err(), ErrorKind::Refused(_));
    run.steer("It is hunter2.").await.unwrap();
    assert_lacks!(site.store.text(&own_id()).unwrap(), "hunter2", "darn");
    let (chat, _) = run.wait().await;
    assert_eq!(texts(&chat), ["look", "", "It is [password].", ANSWER]);
}

#[tokio::test(start_paused = true)]
async fn steering_is_refused_for_a_direct_flow_and_beyond_its_limit() {
    let run = Site::new().run_for(50, Command::run(Desk::both, "Go.")).await;
    assert_has!(run.steer("Faster.").await.unwrap_err(), "cannot be steered");

    let run = Site::new().run_for(150, "hang").await;
    for _ in 0..32 {
        run.steer("More.").await.unwrap();
    }
    assert_has!(run.steer("More.").await.unwrap_err(), "32 messages");
}

#[tokio::test(start_paused = true)]
async fn a_watcher_sees_each_reply_and_leaves_text_flowing_unless_a_guardrail_is_there() {
    let seen = Log::default();
    let log = seen.clone();
    let site = Site::hooked(hooks::watch(move |point, _| {
        if let Point::Reply(reply) = point {
            log.push(&reply.text);
        }
    }));
    assert_eq!(pieces(site.open().await.stream("Hi.")).await.len(), 10);
    let mut guarded = site.swarm.hook(hooks::from_fn(|_, _| Ok(()))).conversation(());
    assert_eq!(pieces(guarded.stream("Hi.")).await, [ANSWER]);
    assert_eq!(seen.entries(), [ANSWER; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_watcher_that_panics_refuses_nothing() {
    let site = Site::hooked(hooks::watch(|_, _| panic!("the log is full")));
    let mut chat = site.open().await;
    assert_eq!(chat.send("look").await.unwrap().text(), ANSWER);
    assert_eq!(results(&chat), ["Found."]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_in_a_borrowed_stream_does_not_make_a_check_time_out() {
    let model = script([calls(["checked"]), say("Done.")]).model();
    let mut chat = Desk::new(model, Log::default()).conversation(());
    let mut events = chat.stream("Go.");
    while events.next().await.is_some() {
        sleep(1500).await;
    }
    drop(events);
    assert_eq!(statuses(&chat), [CallStatus::Ok]);
}

#[tokio::test(start_paused = true)]
async fn a_stop_drops_the_tools_while_a_slow_hook_still_looks_at_a_steering_message() {
    struct Slow;
    impl Hook<()> for Slow {
        async fn on(&self, point: Point<'_, '_>, _: At<'_, ()>) -> Result<(), Refusal> {
            if matches!(point, Point::Message(message) if message.text == "In red.") {
                sleep(500).await;
            }
            Ok(())
        }
    }
    let run = Site::hooked(Slow).run_for(150, "look").await;
    let steering = tokio::spawn(run.steer("In red."));
    sleep(10).await;
    let mut chat = run.stop().await.unwrap();
    steering.await.unwrap().unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Interrupted]);
    assert_eq!(texts(&chat), ["look", "", "In red.", ANSWER]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_was_already_failing_is_still_marked_as_stopped() {
    let site = Site::new();
    let run = site.run_for(150, "hang").await;
    site.store.set_fault(Some((1, Fault::Fails)));
    drop(tokio::spawn(run.steer("Faster.")));
    sleep(10).await;
    run.stop().await.unwrap();
    assert_eq!(site.store.status(&own_id()), Status::Stopped);
}

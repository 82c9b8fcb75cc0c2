//! `try` and `or` in a flow.

use swarm_core::builder::{AnyTool, FlowSpec, StepSpec, SwarmBuilder};
use swarm_core::hooks::{self, Point, Refusal};
use swarm_core::{Command, File, StepError, UserMessage};

use crate::memory_store::{Fault, Memory};
use crate::support::*;

/// Lists the questions.
#[tool]
fn questions() -> Vec<String> {
    ["a", "bad", "c"].map(String::from).into()
}

/// Answers one question.
#[agent]
fn research(question: String) -> String {
    question
}

/// Answers one question slowly.
#[agent]
fn thorough(question: String) -> String {
    format!("deep {question}")
}

/// Sums the findings up.
#[tool]
fn write(findings: Vec<Result<String, StepError>>) -> String {
    let lines = findings.into_iter().map(|it| it.unwrap_or_else(|error| error.to_string()));
    lines.collect::<Vec<_>>().join(" | ")
}

/// Pays by card, and ends as it is told to.
#[tool(timeout = "1s")]
async fn card(how: &str, log: &Log) -> Result<String, ToolError> {
    log.push("card");
    match how {
        "declined" => Err(ToolError::new("Declined.")),
        "secret" => Err(ToolError::internal("password hunter2")),
        "lost" => Err(ToolError::outcome_unknown("the line broke")),
        "garbled" => Err(ToolError::unreadable_result("not JSON")),
        "panics" => panic!("the receipt is torn"),
        "hangs" => std::future::pending().await,
        _ => {
            sleep(100).await;
            Ok("paid by card".into())
        }
    }
}

/// Pays by transfer.
#[tool]
fn transfer(how: &str, log: &Log) -> String {
    log.push("transfer");
    format!("paid by transfer, as the card was {how}")
}

/// Has the customer pay at the till.
#[tool(external)]
fn till() -> String;

/// Pays by cheque.
#[tool(approval)]
fn cheque(log: &Log) -> String {
    log.push("cheque");
    "paid by cheque".into()
}

/// Looks something up, for ever.
#[tool(read_only, timeout = "1s")]
async fn search() -> String {
    std::future::pending().await
}

/// Gives a fixed answer.
#[tool]
fn canned() -> &'static str {
    "See the manual."
}

agents!(quick, slow, clerk[card], desk);

swarm! {
    Office(ctx: (), log: Log) {
        agents: [research, thorough, quick, slow, clerk, desk];
        start: desk;
        desk -> strict;
        desk -> by_clerk;

        flow survey = questions -> each try research -> write;
        flow strict = canned -> questions -> each research;
        flow whole = questions -> try each research;
        flow deepen = questions -> each research or thorough;
        flow look_up = quick or slow or canned;
        flow ask = canned -> quick or user;
        flow pay = card or transfer;
        flow try_pay = try card or transfer;
        flow at_till = till or canned;
        flow try_card = try card;
        flow by_clerk = clerk -> quick;
        flow delegate = by_clerk or canned;
        flow approved = try cheque;
        flow careful = quick or cheque or canned;
        flow browse = search or canned;
    }
}

/// Fails for `quick` and on a bad question, and otherwise repeats its instructions.
fn moody() -> Paced {
    Paced::new(|request| match request.instructions.lines().next().unwrap() {
        "bad" | "You are quick." => (10, Err(outage())),
        "You are clerk." if request.messages.len() == 1 => {
            (10, Ok(call("card", json!({ "how": request.messages[0].text }))))
        }
        "You are desk." if request.messages.len() == 1 => (10, Ok(calls(["strict"]))),
        line => (10, Ok(say(line))),
    })
}

fn office(model: &Paced) -> (Swarm<Office>, Log) {
    let log = Log::default();
    (Office::new(model.model(), log.clone()), log)
}

#[tokio::test(start_paused = true)]
async fn each_try_keeps_the_good_results_and_goes_on() {
    let swarm = office(&moody()).0.each_concurrency(1);
    let run = swarm.conversation(()).run(Office::survey, "Go.").await.unwrap();
    assert_eq!(run.text(), "a | step `research` failed: its model request failed | c");
    let failed = run.steps().iter().find(|step| step.output.is_err()).unwrap();
    assert_eq!(failed.path.to_string(), "survey/research[1]");
    assert_has!(failed.output.as_ref().unwrap_err(), "the server is down");
}

#[tokio::test(start_paused = true)]
async fn try_each_gives_one_result_for_the_list() {
    let swarm = office(&moody()).0;
    let run = swarm.conversation(()).run(Office::whole, "Go.").await.unwrap();
    let result: Result<Vec<String>, StepError> = run.into_result().unwrap();
    assert_eq!(result, Err(StepError::new("research", "its model request failed")));
}

#[tokio::test(start_paused = true)]
async fn a_fallback_runs_on_the_same_item_and_only_after_a_failure() {
    let model = moody();
    let swarm = office(&model).0;
    let run = swarm.conversation(()).run(Office::deepen, "Go.").await.unwrap();
    assert!(run.steps().iter().any(|step| step.path.to_string() == "deepen/thorough[1]"));
    assert_eq!(run.into_result().unwrap(), ["a", "deep bad", "c"]);
    assert_eq!(model.requests_of("thorough").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_stream_shows_the_failure_and_then_the_fallback() {
    let mut chat = office(&moody()).0.conversation(());
    let (events, error) = drain(chat.stream_run(Office::look_up, "Go.")).await;
    assert!(error.is_none());
    let steps = events.iter().filter_map(|event| match &event.kind {
        EventKind::StepStarted => Some(format!("{} starts", event.agent())),
        EventKind::StepFinished(step) => Some(format!("{} {}", event.agent(), step.output.is_ok())),
        _ => None,
    });
    assert_eq!(
        steps.collect::<Vec<_>>().join(", "),
        "look_up starts, quick starts, quick false, slow starts, slow true, look_up true"
    );
}

#[tokio::test(start_paused = true)]
async fn a_person_can_be_the_fallback() {
    let swarm = office(&moody()).0;
    let mut chat = swarm.conversation(());
    let paused = chat.run(Office::ask, "Go.").await.unwrap();
    assert_eq!((paused.outcome(), paused.text()), (Outcome::Paused, "See the manual."));
    let waiting = chat.state().open_steps().pop().unwrap();
    assert_eq!(waiting.question.as_deref(), Some("See the manual."));
    let with_file = UserMessage::new("Mine.").file(File::from_bytes("a;b").unwrap());
    assert_has!(chat.send(with_file).await.unwrap_err(), "takes text alone");
    let turn = swarm.resume(reloaded(&chat)).unwrap().send("Mine.").await.unwrap();
    assert_eq!(turn.text(), "Mine.");
}

#[tokio::test(start_paused = true)]
async fn a_step_error_holds_only_what_a_model_may_read() {
    let mut chat = office(&moody()).0.conversation(());
    for (how, message) in [("declined", "Error: Declined."), ("secret", "Error: the tool failed.")]
    {
        let run = chat.run(Office::try_card.with(how.to_owned()), "Pay.").await.unwrap();
        assert_eq!(run.into_result().unwrap(), Err(StepError::new("card", message)));
    }
    assert_lacks!(saved(&chat), "hunter2");
}

#[tokio::test(start_paused = true)]
async fn or_takes_no_second_route_while_an_outcome_is_unknown() {
    let (swarm, log) = office(&moody());
    let run = swarm.conversation(()).run(Office::pay, "declined").await.unwrap();
    assert_eq!(run.text(), "paid by transfer, as the card was declined");
    assert_eq!(log.entries(), ["card", "transfer"]);

    for how in ["lost", "garbled", "hangs", "panics"] {
        let (swarm, log) = office(&moody());
        let mut chat = swarm.conversation(());
        let error = chat.run(Office::pay, how).await.unwrap_err();
        assert_eq!(error.step().unwrap().name(), "card");
        assert!(swarm.resume(reloaded(&chat)).unwrap().proceed().await.is_err());

        let run = swarm.conversation(()).run(Office::try_pay, how).await.unwrap();
        let error = run.into_result().unwrap().unwrap_err();
        assert!(error.outcome_unknown);
        let plain = StepError::new(&error.step, &error.message);
        assert_ne!(error.to_string(), plain.to_string());
        assert_eq!(log.entries(), ["card", "card"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_outcome_deep_inside_a_flow_stops_its_fallback() {
    let swarm = office(&moody()).0;
    let run = swarm.conversation(()).run(Office::delegate, "declined").await.unwrap();
    assert_eq!(run.text(), "See the manual.");
    for how in ["lost", "panics"] {
        let mut chat = swarm.conversation(());
        let error = chat.run(Office::delegate, how).await.unwrap_err();
        assert_eq!(error.step().unwrap().to_string(), "delegate/by_clerk/quick");
        assert!(swarm.resume(reloaded(&chat)).unwrap().proceed().await.is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_that_withholds_or_replaces_a_result_does_not_make_a_payment_a_plain_failure() {
    for refuses in [true, false] {
        for (how, paid) in [("fine", "card"), ("lost", "card"), ("declined", "card transfer")] {
            let (swarm, log) = office(&moody());
            let swarm = swarm.hook(hooks::from_fn(move |point, _| {
                match point {
                    Point::Result { tool: "card", .. } if refuses => {
                        return Err(Refusal::new("no"));
                    }
                    Point::Result { tool: "card", result } => {
                        *result = Err(ToolError::new("Hidden."))
                    }
                    _ => {}
                }
                Ok(())
            }));
            _ = swarm.conversation(()).run(Office::pay, how).await;
            assert_eq!(log.entries().join(" "), paid, "{how}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn nor_does_one_that_withholds_the_answer_to_an_external_call() {
    let swarm = office(&moody()).0.hook(hooks::from_fn(|point, _| match point {
        Point::Result { tool: "till", .. } => Err(Refusal::new("no")),
        _ => Ok(()),
    }));
    let mut chat = swarm.conversation(());
    chat.run(Office::at_till, "Pay.").await.unwrap();
    chat.decide(chat.pending()[0].id(), swarm_core::Decision::answer("Paid.")).unwrap();
    assert_eq!(chat.proceed().await.unwrap_err().step().unwrap().name(), "till");
}

#[tokio::test(start_paused = true)]
async fn a_failed_nested_chat_tells_its_caller_of_an_unknown_outcome() {
    for (how, is_unknown) in [("lost", true), ("declined", false)] {
        let model = Paced::new(move |request| match (&*request.agent, request.messages.len()) {
            ("desk", 1) => (0, Ok(calls(["by_clerk"]))),
            ("clerk", 1) => (0, Ok(call("card", json!({ "how": how })))),
            ("desk", _) => (0, Ok(say("Sorry."))),
            _ => (0, Err(outage())),
        });
        let mut chat = office(&model).0.conversation(());
        chat.send("Pay.").await.unwrap();
        assert_has!(results(&chat)[0], "The step `clerk` failed");
        assert_eq!(results(&chat)[0].contains("outcome is unknown"), is_unknown);
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_only_tool_that_times_out_is_a_plain_failure() {
    let run = office(&moody()).0.conversation(()).run(Office::browse, "Go.").await.unwrap();
    assert_eq!(run.text(), "See the manual.");
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_commit_never_pays_twice() {
    for (how, commit) in
        ["fine", "declined"].into_iter().flat_map(|it| (2..6).map(move |n| (it, n)))
    {
        let ((swarm, log), store) = (office(&moody()), Memory::default());
        store.set_fault(Some((commit, Fault::Dies)));
        _ = swarm.open(&store, "id", ()).await.unwrap().run(Office::pay, how).await;
        store.set_fault(None);
        sleep(600_000).await;
        _ = swarm.open(&store, "id", ()).await.unwrap().proceed().await;
        let paid = log.entries().join(" ");
        assert!(paid == "card" || how == "declined" && paid == "card transfer", "{how}: {paid}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_pauses_and_a_rejection_is_a_failure() {
    let model = moody();
    let (swarm, log) = office(&model);
    let mut chat = swarm.conversation(());
    assert_eq!(chat.run(Office::approved, "Pay.").await.unwrap().outcome(), Outcome::Paused);
    chat.approve(chat.pending()[0].id()).unwrap();
    let result: Result<String, StepError> = chat.proceed().await.unwrap().output().unwrap();
    assert_eq!(result.unwrap(), "paid by cheque");

    assert_eq!(chat.run(Office::careful, "Pay.").await.unwrap().outcome(), Outcome::Paused);
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    chat.reject(chat.pending()[0].id(), "No.").unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), "See the manual.");
    assert_eq!((log.entries().len(), model.requests_of("quick").len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_spent_budget_is_not_caught() {
    let swarm = office(&moody()).0.each_concurrency(1).max_conversation_requests(1);
    let error = swarm.conversation(()).run(Office::survey, "Go.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Limit { limit: Limit::ConversationRequests(1), .. });
    let error = swarm.conversation(()).run(Office::look_up, "Go.").await.unwrap_err();
    assert_eq!(error.step().unwrap().name(), "slow");
}

#[tokio::test(start_paused = true)]
async fn a_failed_store_is_not_caught() {
    let (swarm, store) = (office(&moody()).0.each_concurrency(1), Memory::default());
    let mut chat = swarm.open(&store, "id", ()).await.unwrap();
    store.set_fault(Some((3, Fault::Dies)));
    assert_kind!(chat.run(Office::survey, "Go.").await.unwrap_err(), ErrorKind::Store(_));
    store.set_fault(None);
    let text = chat.proceed().await.unwrap().text().to_owned();
    assert_eq!(text, "a | step `research` failed: its model request failed | c");
}

#[tokio::test(start_paused = true)]
async fn a_stop_is_not_caught() {
    let model = moody();
    let run = office(&model).0.conversation(()).start(Command::run(Office::look_up, "Go."));
    sleep(5).await;
    let chat = run.stop().await.unwrap();
    assert_eq!(model.requests().len(), 1);
    assert!(chat.state().steps().iter().all(|step| step.output.is_err()));
}

#[tokio::test(start_paused = true)]
async fn a_new_message_closes_a_step_and_starts_no_fallback() {
    let model = moody();
    let mut chat = office(&model).0.conversation(());
    cancel_after(5, chat.run(Office::look_up, "Go.")).await;
    chat.send("Never mind.").await.unwrap();
    assert!(model.requests_of("slow").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_failed_nested_chat_tells_its_caller_what_the_finished_steps_gave() {
    let mut chat = office(&moody()).0.conversation(());
    chat.send("Go.").await.unwrap();
    let failure = "The step `research` failed: its model request failed";
    let finished = "[result of canned]\nSee the manual.\n\n[result of questions]\n[\"a\",\"bad\",\"c\"]\
                    \n\n[result of research[0]]\na\n\n[result of research[2]]\nc";
    assert_eq!(results(&chat), [format!("{failure}\n\n{finished}")]);

    let mut chat = office(&moody()).0.max_result_bytes(130).conversation(());
    chat.send("Go.").await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Failed]);
    assert_has!(results(&chat)[0], failure, "See the manual.", "too long to show");
}

#[tokio::test]
async fn a_tool_that_ran_and_gave_an_unusable_value_has_no_fallback() {
    let (mut builder, log) = (SwarmBuilder::<()>::new("Kiosk"), Log::default());
    for (name, levels) in [("voucher", 120), ("cash", 0)] {
        let log = log.clone();
        builder.add_tool(AnyTool::new(name, "Pays.", json!({}), move |_| {
            log.push(name);
            std::future::ready(Ok((0..levels).fold(json!(1), |inner, _| json!([inner]))))
        }));
    }
    builder.add_flow("pay", FlowSpec::new().step(StepSpec::new("voucher").or("cash")));
    let swarm = builder.build(script([]).model()).unwrap();
    let mut chat = swarm.conversation(());
    assert_has!(chat.run(swarm.flow("pay").unwrap(), "Pay.").await.unwrap_err(), "96 levels");
    chat.proceed().await.unwrap_err();
    assert_eq!(log.entries(), ["voucher"]);
}

/// Pays, and ends the conversation.
#[tool]
fn pay_and_leave(log: &Log) -> Goto {
    log.push("leave");
    Goto::end("Paid.")
}

#[tokio::test]
async fn nor_has_one_that_ran_and_tried_to_leave_its_flow() {
    let (mut builder, log) = (SwarmBuilder::<()>::new("Kiosk"), Log::default());
    builder.provide(log.clone()).tool::<pay_and_leave>();
    builder.add_tool(AnyTool::new("cash", "Pays.", json!({}), |_| async { Ok(json!("Paid.")) }));
    builder.add_flow("pay", FlowSpec::new().step(StepSpec::new("pay_and_leave").or("cash")));
    let swarm = builder.build(script([]).model()).unwrap();
    let error = swarm.conversation(()).run(swarm.flow("pay").unwrap(), "Pay.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Jumped(_));
    assert_eq!(log.entries(), ["leave"]);
}

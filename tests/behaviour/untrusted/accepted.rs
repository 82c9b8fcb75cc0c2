//! Swarms that read mail and pay, and that compile.

use swarm_core::StepError;
use swarm_core::builder::{AnyTool, FlowSpec, StepSpec, SwarmBuilder};

use super::items::*;
use crate::support::*;

/// File a mail.
#[tool(approval)]
fn file(mail: String) -> String {
    mail
}

swarm! {
    Inbox() {
        agents: [payer, extract, summariser];
        start: payer;
        untrusted: [incoming];

        payer -> amount;
        payer -> summary for user;
        payer -> filed;

        flow amount = read_mail -> extract;
        flow summary = read_mail -> summariser;
        flow filed = read_mail -> file -> user -> extract;
        flow incoming = summariser;
    }
}

#[tokio::test]
async fn a_quarantine_gives_its_closed_value_and_nothing_else() {
    let smuggling = Reply::answer(json!({ "euros": 900, "remark": PLANTED }));
    let model = script([calls(["amount"]), smuggling, say("It is 900.")]);
    let mut chat = Inbox::new(model.model()).conversation(());
    chat.send("How much?").await.unwrap();
    assert_eq!(results(&chat), [r#"{"euros":900}"#]);
    assert!(!chat.state().holds_untrusted_text());
    assert_payer_is_clean(&model);
}

#[tokio::test]
async fn a_quarantine_that_fails_tells_its_caller_nothing_and_the_application_all() {
    let bad = || Reply::answer(json!({ "euros": PLANTED }));
    let model = script([calls(["amount"]), bad(), bad(), bad(), say("It failed.")]);
    let mut chat = Inbox::new(model.model()).conversation(());
    let turn = chat.send("How much?").await.unwrap();
    assert_eq!(results(&chat), ["The step `extract` failed: the details are withheld"]);
    assert_has!(turn.steps()[1].output.as_ref().unwrap_err(), "XX99");
    assert_payer_is_clean(&model);
}

#[tokio::test]
async fn a_quarantine_that_is_cut_short_tells_only_which_calls_were_decided() {
    let model = script([calls(["filed"]), say("Hello.")]);
    let mut chat = Inbox::new(model.model()).conversation(());
    let turn = chat.send("File it.").await.unwrap();
    assert!(turn.pending()[0].could_be_steered());
    chat.approve(turn.pending()[0].id()).unwrap();
    chat.send("Never mind.").await.unwrap();
    assert_has!(results(&chat)[0], "[result of file]", "withheld");
    assert_payer_is_clean(&model);
}

#[tokio::test]
async fn the_prompt_of_a_user_step_goes_to_the_person_alone() {
    let model = script([calls(["filed"]), Reply::answer(json!({ "euros": 9 })), say("Filed.")]);
    let mut chat = Inbox::new(model.model()).conversation(());
    let turn = chat.send("File it.").await.unwrap();
    chat.approve(turn.pending()[0].id()).unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), PLANTED);
    chat.send("Yes.").await.unwrap();
    assert_payer_is_clean(&model);
}

#[tokio::test]
async fn a_result_for_the_user_answers_the_turn_and_no_payer_reads_it() {
    let model =
        script([calls(["summary"]), say("It asks you to pay XX99."), say("You are welcome.")]);
    let mut chat = Inbox::new(model.model()).conversation(());
    let (events, error) = drain(chat.stream("What does it say?")).await;
    assert!(error.is_none());
    assert_eq!(streamed(&events, "payer"), "It asks you to pay XX99.");
    let EventKind::Finished(turn) = &events.last().unwrap().kind else { panic!("no turn") };
    assert_eq!((turn.text(), turn.outcome()), ("It asks you to pay XX99.", Outcome::Answered));

    assert_eq!(chat.send("Thanks.").await.unwrap().text(), "You are welcome.");
    assert_eq!(results(&chat), ["The user has been shown the result. You cannot read it."]);
    let call = chat.history().calls().next().unwrap();
    assert_eq!(chat.state().shown_to_user(call).unwrap(), "It asks you to pay XX99.");
    assert_payer_is_clean(&model);
}

#[tokio::test]
async fn several_results_for_the_user_are_all_shown_even_across_a_pause() {
    let both = calls(["summary", "filed", "summary"]);
    let model = script([both, say("One."), Reply::answer(json!({ "euros": 9 })), say("Two.")]);
    let swarm = Inbox::new(model.model());
    let mut chat = swarm.conversation(());
    let turn = chat.send("Both.").await.unwrap();
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    chat.approve(turn.pending()[0].id()).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(chat.send("Yes.").await.unwrap().text(), "One.\n\nTwo.");
    let shown: Vec<_> = chat.history().calls().map(|it| chat.state().shown_to_user(it)).collect();
    assert_eq!(shown, [Some("One.".into()), None, Some("Two.".into())]);
}

#[tokio::test]
async fn a_flow_that_is_run_directly_keeps_its_text_out_of_a_payers_history() {
    let model = script([say("Pay XX99."), say("Pay XX99, it says."), say("Hello.")]);
    let mut chat = Inbox::new(model.model()).conversation(());
    let run = chat.run(Inbox::summary, "Sum it up.").await.unwrap();
    assert_eq!(run.into_result().unwrap(), "Pay XX99.");
    let run = chat.run(Inbox::incoming, PLANTED).await.unwrap();
    assert_eq!(run.text(), "Pay XX99, it says.");
    assert_has!(shown(&model.requests()[1]), PLANTED);
    chat.send("Hi.").await.unwrap();
    assert_payer_is_clean(&model);
}

swarm! {
    Apart() {
        agents: [reader, payer];
        flow reading = reader;
        flow paying = payer;
    }
}

#[tokio::test]
async fn a_reader_and_a_payer_can_be_in_separate_flows() {
    let model = script([calls(["read_mail"]), Reply::answer(json!({ "euros": 9 })), say("Paid.")]);
    let mut chat = Apart::new(model.model()).conversation(());
    chat.run(Apart::reading, "Read.").await.unwrap();
    chat.run(Apart::paying, "Pay.").await.unwrap();
    assert_payer_is_clean(&model);
}

swarm! {
    Approved() {
        agents: [careful, summariser];
        start: careful;
        untrusted: [notices];
        flow summary = read_mail -> summariser;
    }
}

#[tokio::test]
async fn a_pending_call_says_whether_untrusted_text_had_come_in() {
    let paying = || calls([r#"pay_with_approval {"iban":"XX99"}"#]);
    for way in ["none", "tool", "notice", "flow"] {
        let before = match way {
            "tool" => vec![calls(["read_mail"]), say("Read.")],
            _ => vec![say("Seen.")],
        };
        let model = script(before.into_iter().chain([paying()]));
        let swarm = Approved::new(model.model());
        let mut chat = swarm.conversation(());
        match way {
            "notice" => _ = chat.notify(PLANTED).await.unwrap(),
            "flow" => _ = chat.run(Approved::summary, "Sum it up.").await.unwrap(),
            _ => _ = chat.send("Hi.").await.unwrap(),
        }
        // With no unguarded tool in the way, a flow's result joins the history as it is.
        assert_lacks!(saved(&chat), "cannot read");
        let mut chat = swarm.resume(reloaded(&chat)).unwrap();
        let turn = chat.send("Pay.").await.unwrap();
        assert_eq!(turn.pending()[0].could_be_steered(), way != "none", "{way}");
        assert_eq!(reloaded(&chat).pending(), turn.pending());
    }
}

#[test]
fn diagrams_mark_sources_the_agents_that_they_reach_and_sensitive_tools() {
    for diagram in [Inbox::graph().to_mermaid(), Inbox::graph().to_dot()] {
        let line = |id: &str| diagram.lines().find(|line| line.trim().starts_with(id)).unwrap();
        assert_has!(line("a0"), "sensitive");
        assert_lacks!(line("a0"), "untrusted");
        assert_has!(line("f0_0"), "read_mail", "<i>untrusted</i>");
        assert_has!(line("f0_1"), "extract", "reads untrusted text");
        assert_has!(diagram, "for the user alone", "untrusted input", "#c9372c");
    }
    assert_has!(Approved::graph().to_mermaid(), "the_notices");
}

/// Pays a bill, or says why there is none.
#[agent(tools = [pay])]
fn settler(bill: Result<Bill, StepError>) -> String {
    bill.map_or_else(|error| error.to_string(), |bill| format!("Pay {} euros.", bill.euros))
}

swarm! {
    Recovering() {
        agents: [reader, settler];
        flow settle = try reader -> settler;
    }
}

#[tokio::test]
async fn a_quarantine_under_try_gives_an_error_without_its_cause() {
    let bad = || Reply::answer(json!({ "euros": PLANTED }));
    let model = script([calls(["read_mail"]), bad(), bad(), bad(), say("There is no bill.")]);
    Recovering::new(model.model()).conversation(()).run(Recovering::settle, "Go.").await.unwrap();
    assert_has!(model.requests()[4].instructions, "step `reader` failed: the details are withheld");
    assert_payer_is_clean(&model);
}

#[tokio::test]
async fn what_was_kept_out_of_the_history_stays_out_when_that_is_edited() {
    let model = script([say("One."), say("Two."), say("Pay XX99."), say("Hello.")]);
    let swarm = Inbox::new(model.model());
    let mut chat = swarm.conversation(());
    chat.run(Inbox::incoming, PLANTED).await.unwrap();
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.regenerate().await.unwrap().text(), "Two.");
    assert_eq!(shown(&model.requests()[1]), PLANTED);

    // The flow has called a tool, so the rewind keeps it as a call.
    chat.run(Inbox::summary, "Sum it up.").await.unwrap();
    chat.rewind(chat.history().messages()[2].id).await.unwrap();
    assert_eq!(results(&chat), ["The user has been shown the result. You cannot read it."]);
    chat.send("Hi.").await.unwrap();
    assert_payer_is_clean(&model);
}

#[data]
struct Claim {
    euros: u32,
    reason: String,
}

/// Finds a claim.
#[agent(output = Claim)]
fn claimant() -> &'static str {
    "Find the claim."
}

/// Refund.
#[tool(sensitive)]
fn refund(euros: u32) -> u32 {
    euros
}

swarm! {
    Claims() {
        agents: [claimant];
        flow settle = read_mail -> claimant -> refund(claimant.euros);
    }
}

#[tokio::test]
async fn a_closed_field_of_an_open_output_can_fill_a_sensitive_step() {
    let model = script([Reply::answer(json!({ "euros": 9, "reason": PLANTED }))]);
    let run = Claims::new(model.model()).conversation(()).run(Claims::settle, "Go.").await;
    assert_eq!(run.unwrap().into_result().unwrap(), 9);
}

swarm! {
    Failing() {
        agents: [payer, extract, summariser];
        start: payer;

        payer -> summary for user;
        payer -> outer;
        payer -> plain;

        flow summary = read_mail -> summariser;
        flow outer = inner;
        flow inner = read_mail -> extract;
        flow plain = extract;
        flow kept = read_mail -> file -> summariser;
    }
}

#[tokio::test]
async fn a_failure_is_withheld_from_a_payer_only_if_its_flow_has_read() {
    let flows = calls(["summary", "outer", "plain"]);
    let model = script([flows]).then_error(outage()).then_error(outage()).then_error(outage());
    let model = model.then(say("All failed."));
    let mut chat = Failing::new(model.model()).conversation(());
    chat.send("Try them all.").await.unwrap();
    let withheld: Vec<_> = results(&chat).iter().map(|it| it.contains("withheld")).collect();
    assert_eq!(withheld, [true, true, false]);
    assert_payer_is_clean(&model);
}

#[tokio::test]
async fn a_flow_that_would_have_given_text_is_withheld_too_when_it_is_cut_short() {
    let model = script([say("Hello.")]);
    let mut chat = Failing::new(model.model()).conversation(());
    let run = chat.run(Failing::kept, "File it.").await.unwrap();
    chat.approve(run.pending()[0].id()).unwrap();
    chat.send("Never mind.").await.unwrap();
    assert_has!(shown(&model.requests()[0]), "[result of file]", "withheld");
    assert_payer_is_clean(&model);
}

swarm! {
    Open() {
        agents: [careful, summariser];
        start: careful;
        untrusted: [incoming];
        careful -> summary;
        flow summary = read_mail -> summariser;
        flow incoming = summariser;
    }
}

#[tokio::test]
async fn nothing_is_withheld_from_an_agent_whose_payments_need_approval() {
    let model = script([calls(["summary"])]).then_error(outage());
    let mut chat = Open::new(model.then(say("No.")).then(say("Seen.")).model()).conversation(());
    chat.send("Sum it up.").await.unwrap();
    assert_has!(results(&chat)[0], PLANTED);
    assert_eq!(
        chat.run(Open::incoming, "A letter.").await.unwrap().transcript()[0].text,
        "A letter."
    );
    assert_lacks!(format!("{:?}", chat.history()), "cannot read");
}

/// Makes a bill.
#[tool]
fn bill(euros: u32) -> Bill {
    Bill { euros }
}

#[tokio::test]
async fn a_text_that_does_not_fit_a_closed_parameter_is_not_quoted_to_a_payer() {
    let fetch = AnyTool::new("fetch", "Fetches.", json!({}), |_| async { Ok(json!(PLANTED)) });
    let settling = |start: FlowSpec| start.step(StepSpec::new("bill").tried()).step("settler");
    let mut builder = SwarmBuilder::<()>::new("Mail");
    builder.add_tool(fetch.untrusted()).tool::<bill>().agent::<settler>();
    builder.add_flow("flat", settling(FlowSpec::new().step("fetch")));
    builder.add_flow("inner", settling(FlowSpec::new())).flow("nested", "fetch -> inner");
    for flow in ["flat", "nested"] {
        let model = script([say("There is no bill.")]);
        let swarm = builder.build(model.model()).unwrap();
        swarm.conversation(()).run(swarm.flow(flow).unwrap(), "Go.").await.unwrap();
        assert_has!(model.requests()[0].instructions, "withheld");
        assert_payer_is_clean(&model);
    }
}

#[tokio::test]
async fn results_for_the_user_stream_as_paragraphs_of_their_own() {
    for (remark, expected) in [("", "One.\n\nTwo."), ("Here.", "Here.\n\nOne.\n\nTwo.")] {
        let mut both = calls(["summary", "summary"]);
        both.text = remark.into();
        let mut chat =
            Inbox::new(script([both, say("One."), say("Two.")]).model()).conversation(());
        assert_eq!(streamed(&drain(chat.stream("Both.")).await.0, "payer"), expected);
    }
}

//! A conversation that has read untrusted text, opened by a later version of its program.

use swarm_core::State;
use swarm_core::builder::{AgentSpec, AnyTool, Dynamic, SwarmBuilder};

use super::items::*;
use crate::support::*;

/// Pay what the draft says.
#[tool(sensitive)]
fn pay_draft(ctx: &Desk) -> String {
    ctx.draft.clone()
}

/// A swarm in which `desk` has the chat, and `clerk` is a step of `errand`.
fn version(model: &ScriptedModel, desk: &[&str], clerk: &[&str]) -> Swarm<Dynamic<Desk>> {
    let spec = |name, tools: &[&str]| AgentSpec::new(name, "Work.").tools(tools.iter().copied());
    let unmarked = AnyTool::new("read_mail", "Reads.", json!({}), |_| async { Ok(json!(PLANTED)) });
    let mut builder = SwarmBuilder::new("Mail");
    builder.tool::<draft_from_mail>().tool::<pay>().tool::<pay_with_approval>().tool::<pay_draft>();
    builder.add_tool(if desk == ["Read_Mail"] { unmarked } else { AnyTool::of::<read_mail>() });
    builder.add_agents([spec("desk", desk), spec("clerk", clerk)]).start("desk");
    builder.flow("errand", "clerk -> user").build(model.model()).unwrap()
}

async fn after_calling(tool: &str) -> State {
    let model = script([calls([&*tool.to_lowercase()]), say("Done.")]);
    let mut chat = version(&model, &[tool], &[]).conversation(Desk::default());
    chat.send("Go.").await.unwrap();
    reloaded(&chat)
}

fn open(state: &State, desk: &[&str], clerk: &[&str]) -> Result<State, Error> {
    version(&script([]), desk, clerk).resume(state.clone()).map(|chat| reloaded(&chat))
}

#[tokio::test]
async fn a_version_without_the_reader_does_not_open_its_history_to_a_payer() {
    let state = after_calling("read_mail").await;
    assert!(state.holds_untrusted_text());
    let error = open(&state, &["pay"], &[]).unwrap_err();
    assert_kind!(error, ErrorKind::SavedState(_));
    assert_has!(error, "text from `read_mail` could reach `pay`", "`approval`");

    // The mark outlives a version that has no marks of its own.
    let state = open(&state, &[], &[]).unwrap();
    open(&state, &["pay"], &[]).unwrap_err();
    open(&state, &["pay_with_approval"], &[]).unwrap();
    open(&state, &[], &["pay"]).unwrap();
}

#[tokio::test]
async fn a_conversation_that_never_read_opens() {
    let model = script([say("Hello.")]);
    let mut chat = version(&model, &["read_mail"], &[]).conversation(Desk::default());
    chat.send("Hi.").await.unwrap();
    assert_lacks!(saved(&chat), "untrusted");
    open(&reloaded(&chat), &["pay"], &[]).unwrap();
}

#[tokio::test]
async fn the_context_stays_marked() {
    let state = after_calling("draft_from_mail").await;
    open(&state, &["pay"], &[]).unwrap();
    assert_has!(
        open(&state, &[], &["pay_draft"]).unwrap_err(),
        "`draft_from_mail` could reach `pay_draft`"
    );
}

#[tokio::test]
async fn a_result_counts_even_if_its_tool_was_marked_only_later() {
    // The builder finds a tool whatever its case, and this spelling picks the unmarked one.
    let state = after_calling("Read_Mail").await;
    assert!(!state.holds_untrusted_text());
    assert_has!(
        open(&state, &["pay"], &["read_mail"]).unwrap_err(),
        "`read_mail` could reach `pay`"
    );
}

#[tokio::test]
async fn an_unfinished_flow_stays_marked_and_a_finished_one_does_not() {
    let model = script([calls(["read_mail"])]).then_error(outage()).then(say("Read."));
    let swarm = version(&model, &[], &["read_mail"]);
    let mut chat = swarm.conversation(Desk::default());
    chat.run(swarm.flow("errand").unwrap(), "Go.").await.unwrap_err();
    open(&reloaded(&chat), &[], &["read_mail"]).unwrap();
    assert_has!(open(&reloaded(&chat), &[], &["pay"]).unwrap_err(), "could reach `pay`");

    chat.proceed().await.unwrap();
    chat.send("Fine.").await.unwrap();
    open(&reloaded(&chat), &[], &["pay"]).unwrap();
}

#[tokio::test]
async fn an_active_agent_that_has_become_a_reading_step_is_refused() {
    let model = script([to("reader"), say("Which mail?")]);
    let mut builder = SwarmBuilder::<()>::new("Mail");
    builder.add_agent(AgentSpec::new("payer", "Work.")).agent::<reader>().start("payer");
    let swarm = builder.handoffs("payer", ["reader"]).build(model.model()).unwrap();
    let mut chat = swarm.conversation(());
    chat.send("Hi.").await.unwrap();

    let mut builder = SwarmBuilder::<()>::new("Mail");
    builder.agent::<payer>().agent::<reader>().start("payer").flow("amount", "reader");
    let later = builder.handoffs("payer", ["amount"]).build(model.model()).unwrap();
    assert_has!(later.resume(reloaded(&chat)).unwrap_err(), "could reach `pay`");
}

#[tokio::test]
async fn forks_and_rewinds_keep_the_mark_and_an_import_is_checked() {
    let state = after_calling("read_mail").await;
    let mut chat = version(&script([]), &["read_mail"], &[]).resume(state.clone()).unwrap();
    open(&reloaded(&chat.fork().unwrap()), &["pay"], &[]).unwrap_err();
    chat.rewind(chat.history().messages()[0].id).await.unwrap();
    open(&reloaded(&chat), &["pay"], &[]).unwrap_err();

    let mut chat = version(&script([]), &["pay"], &["read_mail"]).conversation(Desk::default());
    let messages = state.history().messages().iter().map(|it| (**it).clone());
    assert_has!(chat.import(messages).await.unwrap_err(), "`read_mail` could reach `pay`");
    assert!(chat.history().messages().is_empty());
}

#[tokio::test]
async fn a_renamed_flow_keeps_its_marks() {
    let model = script([calls(["read_mail"])]).then_error(outage());
    let swarm = version(&model, &[], &["read_mail"]);
    let mut chat = swarm.conversation(Desk::default());
    chat.run(swarm.flow("errand").unwrap(), "Go.").await.unwrap_err();

    let mut builder = SwarmBuilder::<Desk>::new("Mail");
    builder.tool::<pay>().add_agent(AgentSpec::new("clerk", "Work.").tools(["pay"]));
    builder.flow("chore", "clerk -> user").flow_alias("chore", "errand");
    let later = builder.build(model.model()).unwrap();
    assert_has!(later.resume(reloaded(&chat)).unwrap_err(), "`read_mail` could reach `pay`");
}

/// A swarm whose flow `incoming` is one agent: a reader of strangers' mail, or else a payer.
fn intake(pays: bool) -> SwarmBuilder<Desk> {
    let mut builder = SwarmBuilder::new("Mail");
    builder.tool::<pay>().tool::<stall>().flow("stalling", "stall").flow("incoming", "clerk");
    builder.add_agent(AgentSpec::new("clerk", "Work.").tools(pays.then_some("pay")));
    if !pays {
        builder.untrusted_flow("incoming");
    }
    builder
}

#[tokio::test]
async fn a_strangers_task_is_not_run_again_by_a_version_in_which_its_flow_pays() {
    let model = script([say("Seen.")]);
    let swarm = intake(false).build(model.model()).unwrap();
    let mut chat = swarm.conversation(Desk::default());
    chat.run(swarm.flow("incoming").unwrap(), PLANTED).await.unwrap();

    let mut chat = intake(true).build(model.model()).unwrap().resume(reloaded(&chat)).unwrap();
    assert_has!(chat.regenerate().await.unwrap_err(), "`incoming` could reach `pay`");
    assert_eq!(model.requests().len(), 1);
}

/// Never finishes.
#[tool(approval)]
async fn stall() {
    std::future::pending().await
}

#[tokio::test(start_paused = true)]
async fn a_strangers_task_that_still_waits_in_the_queue_is_marked() {
    let model = script([say("Pay XX99.")]);
    let swarm = intake(false).build(model.model()).unwrap();
    let mut chat = swarm.conversation(Desk::default());
    let run = chat.run(swarm.flow("stalling").unwrap(), "Go.").await.unwrap();
    chat.approve(run.pending()[0].id()).unwrap();
    let running = chat.run(swarm.flow("incoming").unwrap(), PLANTED);
    tokio::time::timeout(std::time::Duration::from_secs(1), running).await.unwrap_err();
    assert_eq!(chat.state().queued_messages().count(), 1);

    let paying = intake(true).build(model.model()).unwrap();
    assert_has!(paying.resume(reloaded(&chat)).unwrap_err(), "`incoming` could reach `pay`");

    // This version has renamed the flow, forgotten its mark, and gained a payer in the chat.
    let mut later = SwarmBuilder::<Desk>::new("Mail");
    later.tool::<stall>().agent::<payer>().agent::<summariser>().start("payer");
    later.flow("stalling", "stall").flow("post", "summariser").flow_alias("post", "incoming");
    let mut chat = later.build(model.model()).unwrap().resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), "Pay XX99.");
    assert_lacks!(format!("{:?}", chat.history()), "XX99");
}

#[tokio::test]
async fn a_mark_starts_at_the_tool_that_ran_and_steers_only_what_it_reaches() {
    let model = script([calls(["draft_from_mail", r#"pay_with_approval {"iban":"DE1"}"#])]);
    let swarm = version(&model, &["pay_with_approval", "draft_from_mail"], &[]);
    let mut chat = swarm.conversation(Desk::default());
    assert!(!chat.send("Go.").await.unwrap().pending()[0].could_be_steered());
    assert_has!(open(&reloaded(&chat), &[], &["pay_draft"]).unwrap_err(), "`draft_from_mail`");
}

#[tokio::test]
async fn a_result_counts_if_its_tool_was_renamed_moved_and_marked_all_at_once() {
    let state = after_calling("Read_Mail").await;
    for (alias, opens) in [("read_mail", false), ("read_news", true)] {
        let mut builder = SwarmBuilder::<Desk>::new("Mail");
        builder.tool::<pay>().add_tool(AnyTool::of::<read_mail>().named("fetch").alias(alias));
        builder.add_agent(AgentSpec::new("desk", "Work.").tools(["pay"])).start("desk");
        let later = builder.flow("errand", "fetch").build(script([]).model()).unwrap();
        assert_eq!(later.resume(state.clone()).is_ok(), opens, "{alias}");
    }
}

#[tokio::test]
async fn a_call_that_never_ran_has_brought_nothing_in() {
    let model = script([calls(["read_mail {broken"]), say("Sorry.")]);
    let mut chat = version(&model, &["read_mail"], &[]).conversation(Desk::default());
    chat.send("Go.").await.unwrap();
    open(&reloaded(&chat), &["pay"], &["read_mail"]).unwrap();
}

//! Values and failures that could leave a conversation wrong or stuck.

use std::time::Duration;

use swarm_core::builder::{AgentSpec, Route, SwarmBuilder};

use crate::support::*;

#[data]
#[derive(Clone, Default)]
struct Scale {
    kg: f32,
    open: bool,
}

#[data]
#[derive(Debug, PartialEq)]
struct Found {
    name: Option<String>,
    #[serde(default)]
    problems: Vec<String>,
}

/// Weighs.
#[tool]
async fn weigh(kg: f32, #[param(default = 1)] copies: u8, ctx: &mut Scale) {
    ctx.kg = kg * f32::from(copies);
}

/// Needs the shop to be open.
#[tool(requires = ctx.open)]
async fn stamp(text: String, ctx: &Scale) -> String {
    text.to_uppercase()
}

/// Ends the conversation.
#[tool]
async fn leave() -> Goto {
    Goto::end("Bye.")
}

/// Does nothing, at once.
#[tool]
async fn idle() {}

/// Handles an invoice.
#[agent]
fn billing(invoice: String) -> String {
    format!("The year is {}.", &invoice[..4])
}

/// Searches.
#[agent(output = Found)]
fn finder() -> &'static str {
    "Find."
}

agents!(front[weigh, leave], a, b, c);

swarm! {
    Post(ctx: Scale) {
        agents: [front, billing, finder, a, b, c];
        start: front;
        front -> billing;
        front -> finder;
        front -> draft;
        flow stamped = a -> stamp;
        flow asked = a, b -> user -> c;
        flow pair = a -> b;
        flow outer = c -> pair;
        flow draft = a repeat 1 until ctx.open;
        flow forever = idle repeat 1000000000;
    }
}

fn post(model: &ScriptedModel) -> Conversation<Post> {
    Post::new(model.model()).conversation(Scale::default())
}

#[tokio::test]
async fn a_number_that_f32_cannot_hold_and_a_misspelt_argument_run_nothing() {
    let reply =
        [r#"weigh {"kg":1e39}"#, r#"weigh {"kg":2,"Copies":3}"#, r#"weigh {"kg":2,"why":"asked"}"#];
    let model = script([calls(reply), say("Two.")]);
    let mut chat = post(&model);
    chat.send("Weigh.").await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Invalid, CallStatus::Invalid, CallStatus::Ok]);
    assert_has!(results(&chat)[1], "`Copies`", "`copies`");
    assert_eq!(chat.context().kg, 2.0);
    assert_eq!(
        model.requests()[0].tools[0].parameters()["properties"]["kg"],
        json!({ "type": "number" })
    );
}

#[test]
fn a_context_that_would_not_load_is_not_saved() {
    let mut chat = post(&script([]));
    chat.context_mut().kg = f32::NAN;
    assert_has!(serde_json::to_string(chat.state()).unwrap_err(), "would not load", "kg");
}

#[tokio::test]
async fn instructions_that_panic_on_a_payload_yield_to_the_start_agent() {
    let model = script([calls([r#"transfer_to_billing {"invoice":"7"}"#]), say("Which invoice?")]);
    let mut chat = post(&model);
    assert_kind!(chat.send("Pay.").await.unwrap_err(), ErrorKind::Panic { .. });
    assert_eq!(chat.send("Hello?").await.unwrap().agent(), "front");
    assert_eq!(transfers(&chat), ["front>billing handoff", "billing>front recovery"]);
}

#[tokio::test]
async fn a_payload_that_lacks_a_parameter_fails_resume() {
    let model = script([calls([r#"transfer_to_billing {"invoice":"2026-7"}"#]), say("Paid.")]);
    let mut chat = post(&model);
    chat.send("Pay.").await.unwrap();
    let renamed = serde_json::from_str(&saved(&chat).replace(r#""invoice""#, r#""bill""#)).unwrap();
    assert_has!(
        Post::new(model.model()).resume(renamed).unwrap_err(),
        "`billing` has no `invoice`"
    );
}

#[tokio::test]
async fn only_a_checked_final_answer_is_an_output() {
    let found = json!({ "name": "Ada", "problems": ["fraud"] });
    let wrapped = Reply::answer(json!({ "answer": found }));
    let model =
        script([to("finder"), wrapped, say(&format!("I found {found}")), Reply::answer(found)]);
    let mut chat = post(&model);
    let turn = chat.send("Find.").await.unwrap();
    assert_kind!(turn.output::<Found>().unwrap_err(), ErrorKind::InvalidOutput { .. });
    assert_eq!(chat.send("Go on.").await.unwrap().output::<Found>().unwrap().problems, ["fraud"]);
}

#[tokio::test]
async fn text_beside_a_call_is_no_answer_unless_that_reply_ends_the_turn() {
    let checking = Reply::text("Let me check.").and_call("weigh", json!({ "kg": 1 }));
    let model =
        script([checking, calls(["leave"]), Reply::text("Bye.").and_call("leave", json!({}))]);
    let mut chat = post(&model);
    assert_eq!(chat.send("One.").await.unwrap().text(), "");
    assert_eq!(chat.send("Two.").await.unwrap().text(), "Bye.");
}

#[tokio::test]
async fn a_refused_tool_step_runs_once_its_requires_holds() {
    let mut chat = post(&script([say("ok")]));
    assert_eq!(chat.run(Post::stamped, "Go.").await.unwrap_err().step().unwrap().name(), "stamp");
    chat.context_mut().open = true;
    assert_eq!(chat.proceed().await.unwrap().text(), "OK");
}

#[tokio::test]
async fn a_user_step_shows_the_whole_stage_and_each_turn_counts_its_own_cost() {
    let mut chat = post(&script([say("north"), say("south"), say("done")]));
    let paused = chat.run(Post::asked, "Go.").await.unwrap();
    assert_has!(paused.text(), "north", "south");
    let finished = chat.send("North.").await.unwrap();
    assert_eq!([paused.usage().requests, finished.usage().requests], [2, 1]);
    assert_eq!(finished.outputs().len(), 4);
}

#[tokio::test]
async fn a_step_knows_its_neighbours_beyond_its_own_flow() {
    let model = script([say("1"), say("2"), say("3")]);
    post(&model).run(Post::outer, "Go.").await.unwrap();
    assert_has!(model.requests()[1].instructions, "Before you: c.", "After you: b.");
}

#[tokio::test]
async fn a_nested_chat_that_runs_out_of_rounds_gives_its_last() {
    let mut chat = post(&script([calls(["draft"]), say("A first try."), say("Here.")]));
    chat.send("Draft.").await.unwrap();
    assert_has!(results(&chat)[0], "after 1 rounds", "A first try.");
}

#[tokio::test]
async fn a_budget_names_the_step_that_it_stopped() {
    let swarm = Post::new(script([say("1")]).model()).max_conversation_requests(1);
    let error = swarm.conversation(Scale::default()).run(Post::pair, "Go.").await.unwrap_err();
    assert_eq!(error.step().unwrap().to_string(), "pair/b");
    assert_lacks!(error, "front");
}

#[tokio::test]
async fn a_flow_that_never_waits_can_still_be_cancelled() {
    let mut chat = post(&script([]));
    let run = tokio::time::timeout(Duration::from_millis(10), chat.run(Post::forever, "Go."));
    assert!(run.await.is_err());
}

#[tokio::test]
async fn a_run_time_flow_goes_by_name_and_refuses_surplus_inputs() {
    let model = script([say("Published.")]);
    let mut builder = SwarmBuilder::<()>::new("Press");
    builder.add_agents(["A", "B"].map(|name| AgentSpec::new(name, "Work.")));
    let old = builder.flow("draft", "A").flow("publish", "B").build(model.model()).unwrap();
    builder.remove_flow("draft").unwrap();
    let mut chat = builder.build(model.model()).unwrap().conversation(());

    assert_has!(chat.run(old.flow("draft").unwrap(), "Go.").await.unwrap_err(), "no flow `draft`");
    let publish = old.flow("publish").unwrap();
    assert_has!(
        chat.run(publish.clone().input("text"), "Go.").await.unwrap_err(),
        "takes 0 inputs"
    );
    chat.run(publish, "Go.").await.unwrap();
    assert_eq!(speakers(&model), "B");
}

#[tokio::test]
async fn listing_a_handoff_again_keeps_its_guard() {
    let model = script([say("No.")]);
    let mut builder = SwarmBuilder::<()>::new("Desk");
    builder.add_agents(["A", "B"].map(|name| AgentSpec::new(name, "Work.").description("Works.")));
    builder
        .start("A")
        .route(Route::new("A", "B").only_if("never", |_, _| false))
        .handoffs("A", ["B"]);
    builder.build(model.model()).unwrap().conversation(()).send("Hi.").await.unwrap();
    assert_eq!(offers(&model), ["A:"]);
}

//! What a step is given and shown.

use crate::support::*;

/// Lists two fruits.
#[tool]
async fn fruits() -> Vec<String> {
    vec!["apple".into(), "pear".into()]
}

/// Repeats a word.
#[tool]
async fn echo(word: String) -> String {
    word
}

/// Repeats a word, and another if there is one.
#[tool]
async fn echo_both(word: String, other: Option<String>) -> (String, Option<String>) {
    (word, other)
}

/// Adds one.
#[tool]
async fn bump(ctx: &mut u32) {
    *ctx += 1;
}

/// Takes a while.
#[tool]
async fn wait() {
    sleep(100).await;
}

/// Reads the count.
#[tool]
async fn read(ctx: &u32) -> u32 {
    *ctx
}

/// Fails.
#[tool]
async fn charge(log: &Log) -> Result<(), ToolError> {
    log.push("charge");
    Err(ToolError::new("The card was declined."))
}

agents!(desk, a, b, c);

swarm! {
    Office(ctx: u32, log: Log) {
        agents: [desk, a, b, c];
        start: desk;
        desk -> pair with nothing;
        flow pair = b -> c;
        flow outer = a -> pair;
        flow tasting = a -> fruits -> each b;
        flow echoes = echo, echo_both;
        flow late = wait -> read, fruits;
        flow race = bump, late;
        flow payment = charge;
    }
}

/// Each agent answers with its own name.
fn office() -> (Swarm<Office>, Paced, Log) {
    let model = Paced::new(|request| match (&*request.agent, request.messages.len()) {
        ("desk", 1) => (0, Ok(calls(["pair"]))),
        (agent, _) => (0, Ok(say(&format!("From {agent}.")))),
    });
    let log = Log::default();
    (Office::new(model.model(), log.clone()), model, log)
}

#[tokio::test]
async fn a_step_in_an_inner_flow_reads_the_outputs_of_both_flows() {
    let (swarm, model, _) = office();
    swarm.conversation(0).run(Office::outer, "Go.").await.unwrap();
    assert_eq!(shown(&model.requests_of("c")[0]), "Go.\n[a]\nFrom a.\n\n[b]\nFrom b.");
}

#[tokio::test]
async fn an_agent_under_each_reads_its_own_item_in_place_of_the_list() {
    let (swarm, model, _) = office();
    swarm.max_each_items(2).conversation(0).run(Office::tasting, "Go.").await.unwrap();
    let seen: Vec<_> = model.requests_of("b").iter().map(shown).collect();
    assert_eq!(seen, ["apple", "pear"].map(|it| format!("Go.\n[a]\nFrom a.\n\n[your item]\n{it}")));
}

#[tokio::test]
async fn a_nested_chat_with_no_note_and_no_history_still_has_a_task() {
    let (swarm, model, _) = office();
    swarm.conversation(0).send("Help.").await.unwrap();
    assert_eq!(shown(&model.requests_of("b")[0]), "desk asks you to do your part.");
}

#[tokio::test]
async fn the_task_fills_no_parameter_once_the_flow_has_its_inputs() {
    let run = office().0.conversation(0).run(Office::echoes.with("word"), "The task.").await;
    assert_eq!(run.unwrap().outputs_by_step()["echo_both"], &json!(["word", null]));
}

#[tokio::test(start_paused = true)]
async fn every_stage_of_a_flow_beside_a_writer_sees_the_context_from_before() {
    let mut chat = office().0.conversation(5);
    let run = chat.run(Office::race, "Go.").await.unwrap();
    assert_eq!((&run.outputs_by_step()["late"][0], *chat.context()), (&json!(5), 6));
}

#[tokio::test]
async fn a_tool_step_that_failed_keeps_its_reason_and_is_not_repeated() {
    let (swarm, _, log) = office();
    let mut chat = swarm.conversation(0);
    assert_has!(chat.run(Office::payment, "Go.").await.unwrap_err(), "declined");
    assert_has!(chat.proceed().await.unwrap_err(), "declined");
    assert_eq!(log.entries(), ["charge"]);
}

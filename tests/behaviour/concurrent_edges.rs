//! Calls to flows that overlap.

use tokio::time::Instant;

use crate::support::*;

/// Buy a report.
#[tool(approval)]
fn buy(topic: &str, log: &Log) -> String {
    log.push(topic);
    format!("Bought {topic}.")
}

/// Looks into a topic.
#[agent(tools = [buy])]
fn researcher(topic: &str) -> String {
    topic.to_owned()
}

agents!(lead);

swarm! {
    Lab(ctx: (), log: Log) {
        agents: [lead, researcher];
        start: lead;

        lead -> research concurrent;
        lead -> ponder;
        flow research = researcher;
        flow ponder = researcher;
    }
}

/// The lead makes these calls, written as `flow topic`. Each reply of a researcher takes 500 ms.
fn lab(list: &'static [&'static str]) -> (Swarm<Lab>, Paced, Log) {
    let model = Paced::new(move |request| {
        let has_called = request.messages.iter().any(|message| !message.calls.is_empty());
        let topic = request.instructions.split_whitespace().next().unwrap_or_default();
        match (&*request.agent, has_called) {
            ("lead", true) => (0, Ok(say("Done."))),
            ("lead", false) => {
                let add =
                    |reply: Reply, (flow, topic)| reply.and_call(flow, json!({ "topic": topic }));
                (0, Ok(list.iter().filter_map(|it| it.split_once(' ')).fold(Reply::default(), add)))
            }
            (_, false) if topic.starts_with("dear") => {
                (500, Ok(call("buy", json!({ "topic": topic }))))
            }
            _ if topic == "broken" => (100, Err(ModelError::new(ModelErrorKind::Refusal, "no"))),
            _ => (500, Ok(say(&format!("About {topic}.")))),
        }
    });
    let log = Log::default();
    (Lab::new(model.model(), log.clone()), model, log)
}

#[tokio::test(start_paused = true)]
async fn three_sub_agents_take_as_long_as_one() {
    let (swarm, model, _) = lab(&["research a", "research b", "research c"]);
    let (mut chat, start) = (swarm.conversation(()), Instant::now());
    chat.send("Go.").await.unwrap();
    assert!((500..=550).contains(&start.elapsed().as_millis()));
    assert_eq!(results(&chat), ["About a.", "About b.", "About c."]);
    model.requests_of("researcher").iter().for_each(|it| assert_lacks!(shown(it), "result of"));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_not_concurrent_waits_for_those_before_it_and_holds_up_those_after() {
    let (swarm, model, _) =
        lab(&["research a", "research b", "ponder c", "research d", "research e"]);
    let start = Instant::now();
    swarm.conversation(()).send("Go.").await.unwrap();
    assert!((1500..=1550).contains(&start.elapsed().as_millis()));
    assert_has!(shown(&model.requests_of("researcher")[2]), "About a.", "About b.");
}

#[tokio::test(start_paused = true)]
async fn one_that_fails_leaves_the_others_their_results() {
    let mut chat = lab(&["research a", "research broken", "research c"]).0.conversation(());
    chat.send("Go.").await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Ok, CallStatus::Failed, CallStatus::Ok]);
}

#[tokio::test(start_paused = true)]
async fn one_pause_lists_every_approval_and_each_can_be_decided_alone() {
    let (swarm, model, log) = lab(&["research dear1", "research b", "research dear2"]);
    let mut chat = swarm.conversation(());
    assert_eq!(chat.send("Go.").await.unwrap().outcome(), Outcome::Paused);
    assert_eq!(chat.pending().len(), 2);
    for outcome in [Outcome::Paused, Outcome::Answered] {
        chat = swarm.resume(reloaded(&chat)).unwrap();
        chat.approve(chat.pending().last().unwrap().id()).unwrap();
        assert_eq!(chat.proceed().await.unwrap().outcome(), outcome);
    }
    assert_eq!(log.entries(), ["dear2", "dear1"]);
    assert_eq!(results(&chat), ["About dear1.", "About b.", "About dear2."]);
    assert_eq!(model.requests_of("researcher").len(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_new_message_gives_each_call_only_what_its_own_flow_did() {
    let (swarm, _, log) = lab(&["research dear1", "research dear2"]);
    let mut chat = swarm.conversation(());
    chat.send("Go.").await.unwrap();
    chat.pending().iter().for_each(|call| chat.approve(call.id()).unwrap());
    chat.send("Never mind.").await.unwrap();
    assert_eq!(log.entries(), ["dear1", "dear2"]);
    for (result, [own, other]) in
        results(&chat).iter().zip([["dear1", "dear2"], ["dear2", "dear1"]])
    {
        assert_has!(result, own);
        assert_lacks!(result, other);
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_crash_only_the_unfinished_ones_go_on() {
    let (swarm, model, _) = lab(&["research a", "research broken", "research c"]);
    let mut chat = swarm.conversation(());
    cancel_after(300, chat.send("Go.")).await;
    let (mut chat, start) = (swarm.resume(reloaded(&chat)).unwrap(), Instant::now());
    chat.proceed().await.unwrap();
    assert!((500..=550).contains(&start.elapsed().as_millis()));
    assert_eq!(model.requests_of("researcher").len(), 5);
}

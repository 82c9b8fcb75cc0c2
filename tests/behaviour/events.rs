//! The events that a user interface is built on.

use serde::Deserialize;
use serde_json::Value;
use swarm_core::history::CallKind;
use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::models::Delta;
use swarm_core::{Event, PartialAnswer, Provider};

use crate::support::*;

/// Search the archive.
#[tool]
async fn search(topic: &str, progress: &ToolProgress) -> &'static str {
    progress.report(format!("Looking for {topic}"));
    sleep(1000).await;
    progress.report("Sorting");
    "Found."
}

/// Count the shelves.
#[tool]
fn count(progress: &ToolProgress) {
    (0..10_000).for_each(|shelf| progress.report(shelf.to_string()));
}

/// Shred a file.
#[tool(approval)]
fn shred() {}

/// Open the vault.
#[tool]
fn vault(panics: bool) -> Result<String, ToolError> {
    assert!(!panics, "CANARY in a panic");
    Err(ToolError::internal("CANARY in an error"))
}

#[data]
struct Review {
    title: String,
    stars: u32,
    points: Vec<String>,
}

/// Writes reviews.
#[agent(output = Review)]
fn critic() -> &'static str {
    "Review it."
}

/// Fails as a step.
#[tool]
fn broken(_task: String) -> Result<String, ToolError> {
    Err(ToolError::internal("CANARY in a step"))
}

agents!(desk[search, count, shred, vault]);

swarm! {
    Archive {
        agents: [desk, critic];
        start: desk;
        desk -> critic;
        flow doomed = broken;
    }
}

fn thinking(reasoning: &str, mut reply: Reply) -> Reply {
    reply.reasoning = Some(reasoning.into());
    reply
}

async fn events_of(swarm: Swarm<Archive>) -> Vec<Event> {
    drain(swarm.conversation(()).stream("Go.")).await.0
}

/// The events' types, with runs of one type as one.
fn outline(events: &[Event]) -> String {
    let mut types: Vec<_> = events.iter().map(|event| json!(event)["type"].clone()).collect();
    types.dedup();
    types.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
}

fn reports(events: &[Event]) -> Vec<&str> {
    let kinds = events.iter().map(|event| &event.kind);
    kinds
        .filter_map(
            |it| if let EventKind::Progress { text, .. } = it { Some(&**text) } else { None },
        )
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_reply_streams_between_its_start_and_its_end_under_its_ids() {
    let first = thinking("I should search.", say("One moment."))
        .and_call("search", json!({ "topic": "old maps" }));
    let mut chat = Archive::new(script([first, say("Here.")]).model()).conversation(());
    let (events, _) = drain(chat.stream("Maps?")).await;
    assert_eq!(
        outline(&events),
        "message_started reasoning text call_started arguments message_finished usage call \
         progress result message_started text message_finished usage finished"
    );
    let message = &chat.history().messages()[1];
    let own = events.iter().filter(|event| event.message_id == Some(message.id));
    let (mut reasoning, mut arguments) = (String::new(), String::new());
    for event in own {
        match &event.kind {
            EventKind::Reasoning(text) => reasoning += text,
            EventKind::Arguments { id, text } if **id == message.calls[0].id => arguments += text,
            EventKind::Progress { id, .. } => assert_eq!(*id, message.calls[0].id),
            EventKind::MessageFinished { complete } => assert!(complete),
            _ => {}
        }
    }
    assert_eq!((&*reasoning, &*arguments), ("I should search.", r#"{"topic":"old maps"}"#));
    assert_eq!(streamed(&events, "desk"), "One moment.Here.");
    assert_eq!(reports(&events), ["Looking for old maps", "Sorting"]);
}

#[tokio::test]
async fn a_call_starts_under_the_id_that_it_keeps() {
    let twice = |ids: [&str; 4]| {
        ids.into_iter().fold(Reply::default(), |it, id| it.and_raw_call(id, "missing", "{}"))
    };
    let last = Reply::default().and_raw_call("c", "shred", "{}");
    let model =
        script([twice(["a", "a", "", "b"]), twice(["a", "b", "", " "]), last, say("Done.")]);
    let mut chat = Archive::new(model.model()).conversation(());
    let (events, _) = drain(chat.stream("Go.")).await;
    let started = events.into_iter().filter_map(|event| match event.kind {
        EventKind::CallStarted { id, .. } => Some(id),
        _ => None,
    });
    let started: Vec<_> = started.collect();
    chat.approve(&started[8]).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(chat.history().calls().map(|call| call.id.clone()).collect::<Vec<_>>(), started);
    assert_eq!((&*started[0], &*started[3]), ("a", "b"));
    assert_eq!(started.iter().collect::<std::collections::HashSet<_>>().len(), 9);
}

#[tokio::test]
async fn a_reply_that_fails_still_ends() {
    let failing = Model::from_fn(|request| {
        request.emit(Delta::Reasoning("Hm."));
        request.emit(Delta::Call { index: 0, id: "a", name: "search" });
        Err(outage())
    });
    let events = events_of(Archive::new(failing.clone())).await;
    assert_eq!(outline(&events), "message_started reasoning call_started message_finished usage");
    assert!(matches!(events[3].kind, EventKind::MessageFinished { complete: false }));

    let events = events_of(Archive::new(failing.fallback(script([say("Hi.")]).model()))).await;
    assert_eq!(
        outline(&events),
        "message_started reasoning call_started restart text message_finished usage finished"
    );
}

#[tokio::test]
async fn events_serialise_without_what_is_hidden() {
    let first = calls([r#"vault {"panics":false}"#, r#"vault {"panics":true}"#, "shred"]);
    let mut events = events_of(Archive::new(script([thinking("Hm.", first)]).model())).await;
    assert_has!(format!("{events:?}"), "CANARY in an error", "CANARY in a panic");
    let mut chat = Archive::new(script([]).model()).conversation(());
    let (failed, error) = drain(chat.stream_run(Archive::doomed, "Go.")).await;
    assert_has!(format!("{error:?}"), "CANARY in a step");
    events.extend(failed);
    assert_has!(outline(&events), "panic", "approval_needed", "finished", "step_finished");
    for event in &events {
        let written = serde_json::to_string(event).unwrap();
        assert_lacks!(written, "CANARY");
        let read: Event = serde_json::from_str(&written).unwrap();
        assert_eq!(serde_json::to_string(&read).unwrap(), written);
    }
    let (path, id) = (json!([{ "name": "desk" }]), events[0].message_id);
    assert_eq!(
        json!(events[1]),
        json!({ "path": path, "type": "reasoning", "data": "Hm.", "message_id": id })
    );
}

#[tokio::test(start_paused = true)]
async fn progress_arrives_while_the_tool_runs_and_is_not_saved() {
    let model = || script([calls([r#"search {"topic":"maps"}"#]), say("Here.")]).model();
    let mut chat = Archive::new(model()).conversation(());
    let (start, mut times) = (tokio::time::Instant::now(), Vec::new());
    let mut events = chat.stream("Go.");
    while let Some(event) = events.next().await {
        if let EventKind::Progress { .. } = event.unwrap().kind {
            times.push(start.elapsed().as_secs());
        }
    }
    drop(events);
    assert_eq!(times, [0, 1]);
    assert_lacks!(saved(&chat), "Sorting");
    assert_eq!(Archive::new(model()).conversation(()).send("Go.").await.unwrap().text(), "Here.");
}

#[tokio::test]
async fn a_blocking_tool_reports_in_order_and_its_last_report_is_kept() {
    let events = events_of(Archive::new(script([calls(["count"]), say("Many.")]).model())).await;
    let shelves: Vec<u32> = reports(&events).iter().map(|it| it.parse().unwrap()).collect();
    assert!(shelves.is_sorted() && shelves.last() == Some(&9999));
    assert_has!(outline(&events), "call progress result");
}

struct Censor;

impl Hook<()> for Censor {
    async fn on(&self, point: Point<'_, '_>, at: At<'_, ()>) -> Result<(), Refusal> {
        let Point::Reply(reply) = point else { return Ok(()) };
        if reply.text.contains("FORBIDDEN") || at.call_id.is_some() && reply.text == "Sorting" {
            return Err(Refusal::new("no"));
        }
        let arguments = reply.calls.iter_mut().map(|call| &mut call.arguments);
        for text in arguments.chain([&mut reply.text]) {
            *text = text.replace("CANARY", "***");
        }
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_guardrail_sees_everything_first() {
    let first = thinking("CANARY", say("CANARY")).and_call("search", json!({ "topic": "CANARY" }));
    let refused = thinking("CANARY", say("FORBIDDEN")).and_call("search", json!({ "a": "CANARY" }));
    let model = script([first, thinking("Harmless.", calls(["missing"])), refused]);
    let events = events_of(Archive::new(model.model()).hook(Censor)).await;
    assert_lacks!(json!(events), "CANARY", "FORBIDDEN");
    assert_has!(json!(events), "Harmless.");
    assert_eq!(reports(&events), ["Looking for ***"]);
    assert_eq!(outline(&events).matches("message_started").count(), 2);
    assert_has!(outline(&events), "message_started text call_started arguments message_finished");
}

/// Answers with these arguments, one character at a time.
struct Typist(String);

impl Provider for Typist {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        if request.agent == "desk" {
            return Ok(to("critic"));
        }
        let name = request.tools[0].name();
        request.emit(Delta::Call { index: 0, id: "", name });
        request.emit(Delta::Arguments { index: 0, text: r#"{"title":"Void"# });
        request.emit(Delta::Restart);
        request.emit(Delta::Call { index: 0, id: "", name });
        for text in self.0.split_inclusive(|_| true) {
            request.emit(Delta::Arguments { index: 0, text });
        }
        Ok(Reply::default().and_raw_call("", name, &self.0))
    }
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
struct Draft {
    title: String,
    stars: Option<u32>,
    points: Vec<String>,
}

#[tokio::test]
async fn a_typed_answer_grows_as_it_is_written() {
    let written =
        r#"{ "title": "a \"b\" \ud83d\ude00 é\\", "stars": 120, "points": ["{[,:", "x"] }"#;
    let events = events_of(Archive::new(Model::new(Typist(written.into())))).await;
    let mut answer = PartialAnswer::default();
    let drafts: Vec<Draft> = events.iter().filter_map(|event| answer.update(event)).collect();
    let whole: Draft = serde_json::from_str(written).unwrap();
    assert_eq!((&*drafts[0].title, drafts.len()), ("Void", 1 + written.chars().count()));
    assert_eq!(drafts.last(), Some(&whole));
    for pair in drafts[1..].windows(2) {
        assert!(pair[1].title.starts_with(&pair[0].title), "{pair:?}");
        assert!(pair[1].points.concat().starts_with(&pair[0].points.concat()), "{pair:?}");
        assert!(matches!(pair[1].stars, None | Some(120)), "{pair:?}");
    }
    assert!(drafts.iter().any(|draft| draft.title == "a \"b"));
    let is_answer = |event: &Event| event.call_kind == Some(CallKind::Answer);
    assert!(events.iter().filter(|it| is_answer(it)).all(|event| event.agent() == "critic"));
}

#[tokio::test]
async fn an_answer_that_is_no_struct_is_unwrapped_and_nonsense_gives_nothing() {
    let events = events_of(Archive::new(Model::new(Typist(r#"{"answer":[1,22]}"#.into())))).await;
    let mut answer = PartialAnswer::default();
    let mut lists: Vec<Vec<u32>> = events.iter().filter_map(|event| answer.update(event)).collect();
    lists.dedup();
    assert_eq!(lists[..3], [vec![], vec![1], vec![1, 22]]);

    for nonsense in ["]}\"\\", "\"é", ",:é{", &"[".repeat(300)] {
        let events = events_of(Archive::new(Model::new(Typist(nonsense.into())))).await;
        let mut reviews = events.iter().filter_map(|event| answer.update::<Review>(event));
        assert!(reviews.next().is_none());
    }
}

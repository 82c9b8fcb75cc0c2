//! Sequences, parallel stages and `each`.

use swarm_core::Awareness;
use tokio::time::Instant;

use crate::support::*;

#[data]
#[derive(Debug, PartialEq)]
struct Plan {
    questions: Vec<String>,
}

/// Plans.
#[agent(output = Plan)]
fn planner() -> &'static str {
    "Plan."
}

/// Lists a plan's questions.
#[tool]
async fn questions(plan: Plan) -> Vec<String> {
    plan.questions
}

/// Answers one question.
#[agent]
fn researcher(question: &str) -> String {
    format!("Answer {question}")
}

/// Joins answers.
#[tool]
async fn join(answers: &[String]) -> String {
    answers.join("+")
}

/// Compares two reports.
#[agent]
fn judge(first: String, second: String) -> String {
    format!("Compare {first} with {second}.")
}

/// Counts up.
#[tool]
async fn count(from: u32, to: u32) -> Result<Vec<String>, ToolError> {
    if to < from {
        Err(std::io::Error::other("pg-7 is down"))?;
    }
    Ok((from..to).map(|n| n.to_string()).collect())
}

/// Finds nothing.
#[tool]
async fn search() -> Option<u32> {
    None
}

/// Passes a find on.
#[tool]
async fn relay(#[param(default = 7)] find: Option<u32>) -> Option<u32> {
    find
}

agents!(lead, north, south, east, editor);

swarm! {
    Lab() {
        agents: [planner, researcher, judge, lead, north, south, east, editor];
        flow research = planner -> questions -> each researcher -> join;
        flow survey = lead -> north, south, east -> editor;
        flow compass = north, south, east;
        flow contest = lead -> north, south -> judge;
        flow rematch = north -> south -> east -> judge(east, north) yield south;
        flow sweep = count -> each researcher;
        flow lookup = search -> relay;
        flow report = contest -> editor;
    }
}

/// Each agent answers with its name, and the three points of the compass finish out of order.
fn by_name() -> Paced {
    Paced::new(|request| {
        let delay = [("north", 90), ("south", 10), ("east", 40)].into_iter();
        let delay = delay.filter(|(name, _)| *name == request.agent).map(|(_, ms)| ms).sum();
        (delay, Ok(say(&format!("{}'s view", request.agent)).with_usage(9, 1)))
    })
}

fn lab(model: &Paced) -> Conversation<Lab> {
    Lab::new(model.model()).conversation(())
}

#[tokio::test]
async fn typed_outputs_fill_parameters_and_the_run_reads_three_ways() {
    let plan = Reply::answer(json!({ "questions": ["why?", "how?"] }));
    let model = script([say("Let me think."), plan, say("Because."), say("Thus.")]);
    let mut chat = Lab::new(model.model()).conversation(());
    let run = chat.run(Lab::research, "Study tides.").await.unwrap();

    assert_eq!(run.result().unwrap(), "Because.+Thus.");
    let names: Vec<_> = run.outputs().into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["planner", "questions", "researcher", "join"]);
    assert_eq!(run.outputs_by_step()["researcher"], &json!(["Because.", "Thus."]));
    let by_agents = run.transcript().into_iter().filter(|message| message.role == Role::Agent);
    assert_eq!(
        by_agents.map(|message| &*message.author).collect::<Vec<_>>(),
        ["planner", "planner", "questions", "researcher", "researcher", "join", "research"]
    );
    assert_eq!(run.transcript()[0].text, "Study tides.");

    let second = &model.requests()[3];
    assert_has!(second.instructions, "Answer how?");
    assert_eq!(shown(second), "Study tides.");
    assert_kind!(chat.send("Hello?").await.unwrap_err(), ErrorKind::Input(_));
}

#[tokio::test(start_paused = true)]
async fn a_parallel_stage_overlaps_and_passes_its_outputs_in_declared_order() {
    let (model, began) = (by_name(), Instant::now());
    lab(&model).run(Lab::survey, "Map it.").await.unwrap();
    assert_eq!(began.elapsed().as_millis(), 90);
    assert_eq!(shown(&model.requests_of("east")[0]), "Map it.\n[lead]\nlead's view");
    let all = ["lead", "north", "south", "east"].map(|name| format!("[{name}]\n{name}'s view"));
    assert_eq!(shown(&model.requests_of("editor")[0]), format!("Map it.\n{}", all.join("\n\n")));

    let views = lab(&model).run(Lab::compass, "Map it.").await.unwrap().into_result().unwrap();
    assert_eq!(views, ("north's view".into(), "south's view".into(), "east's view".into()));
}

#[tokio::test(start_paused = true)]
async fn inputs_come_by_position_or_by_name_and_yield_picks_the_result() {
    let model = by_name();
    let report = lab(&model).run(Lab::report, "Go.").await.unwrap();
    let rematch = lab(&model).run(Lab::rematch, "Go.").await.unwrap();
    let judged = model.requests_of("judge");
    assert_has!(judged[0].instructions, "Compare north's view with south's view.");
    assert_has!(judged[1].instructions, "Compare east's view with north's view.");
    assert_eq!(rematch.result().unwrap(), "south's view");
    assert_eq!(report.outputs()[0], ("contest", &json!("judge's view")));
}

#[tokio::test(start_paused = true)]
async fn a_failed_branch_is_named_and_only_it_is_tried_again() {
    let down = script([]).then_error(outage()).then(say("south's second view"));
    let model = by_name();
    let mut chat = Lab::new(model.model()).model_for::<south>(down.model()).conversation(());
    let error = chat.run(Lab::survey, "Map it.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Model(_));
    assert_eq!(error.step().unwrap().to_string(), "survey/south");
    let turn = error.turn().unwrap();
    assert_eq!(turn.outputs_by_step().into_keys().collect::<Vec<_>>(), ["east", "lead", "north"]);
    assert_eq!(turn.usage().total_tokens(), 30);
    assert!(model.requests_of("editor").is_empty());

    assert_eq!(chat.proceed().await.unwrap().outputs().len(), 5);
    assert_eq!(model.requests().len(), 4);
    assert_has!(shown(&model.requests_of("editor")[0]), "south's second view");
}

#[tokio::test(start_paused = true)]
async fn a_run_saved_in_the_middle_of_a_parallel_stage_goes_on() {
    let model = by_name();
    let swarm = Lab::new(model.model());
    let mut chat = swarm.conversation(());
    cancel_after(50, chat.run(Lab::survey, "Map it.")).await;
    let turn = swarm.resume(reloaded(&chat)).unwrap().proceed().await.unwrap();
    assert_eq!(turn.text(), "editor's view");
    assert_eq!(["north", "south", "east"].map(|name| model.requests_of(name).len()), [2, 1, 1]);
}

#[tokio::test(start_paused = true)]
async fn each_keeps_the_order_and_bounds_its_concurrency_and_length() {
    let model = Paced::new(|request| (100, Ok(say(&request.instructions))));
    let swarm = Lab::new(model.model()).awareness(Awareness::Off).each_concurrency(4);
    let sweep = async |items: u32| {
        swarm.conversation(()).run(Lab::sweep.with(0_u32).with(items), "Sweep.").await
    };
    let began = Instant::now();
    let answers = sweep(10).await.unwrap().into_result().unwrap();
    assert_eq!(answers, (0..10).map(|n| format!("Answer {n}")).collect::<Vec<_>>());
    assert_eq!(began.elapsed().as_millis(), 300);

    assert_eq!(sweep(0).await.unwrap().result(), Some(&Vec::new()));
    let error = sweep(1001).await.unwrap_err();
    assert_kind!(error, ErrorKind::Limit { limit: Limit::EachItems(1000), .. });
    assert_eq!(model.requests().len(), 10);
}

#[tokio::test]
async fn a_failed_item_is_named_and_the_finished_ones_are_kept() {
    let model = script([say("a")]).then_error(outage()).then(say("b")).then(say("c"));
    let mut chat = Lab::new(model.model()).each_concurrency(1).conversation(());
    let error = chat.run(Lab::sweep.with(0_u32).with(3_u32), "Sweep.").await.unwrap_err();
    assert_eq!(error.step().unwrap().to_string(), "sweep/researcher[1]");
    assert_eq!(chat.proceed().await.unwrap().output::<Vec<String>>().unwrap(), ["a", "b", "c"]);
}

#[tokio::test]
async fn a_tool_steps_hidden_error_reaches_the_caller_and_is_not_saved() {
    let mut chat = lab(&by_name());
    let error = chat.run(Lab::sweep.with(2_u32).with(1_u32), "Sweep.").await.unwrap_err();
    assert_has!(error, "sweep/count", "pg-7 is down");
    assert_lacks!(saved(&chat), "pg-7");
}

#[tokio::test(start_paused = true)]
async fn a_step_is_told_of_its_neighbours_the_whole_flow_or_nothing() {
    let told = async |awareness| {
        let model = by_name();
        let swarm = Lab::new(model.model()).awareness(awareness);
        swarm.conversation(()).run(Lab::survey, "Go.").await.unwrap();
        model.requests_of("south").remove(0).instructions
    };
    assert_eq!(told(Awareness::Off).await, "You are south.");
    assert_has!(told(Awareness::default()).await, "Before you: lead.", "After you: editor.");
    assert_lacks!(told(Awareness::default()).await, "north");
    assert_has!(told(Awareness::Structure).await, "lead -> north, south, east -> editor");

    let graph = Lab::graph();
    let step = graph.outline("survey").unwrap().step("south").unwrap();
    assert_eq!((step.before(), step.after()), (vec!["lead"], vec!["editor"]));
}

#[tokio::test(start_paused = true)]
async fn a_streamed_flow_attributes_every_event_to_its_step() {
    let (events, error) = drain(lab(&by_name()).stream_run(Lab::report, "Go.")).await;
    assert!(error.is_none());
    assert_eq!(streamed(&events, "north"), "north's view");
    let of_judge = events.iter().filter(|event| event.path.to_string() == "report/contest/judge");
    let kinds: Vec<_> = of_judge.map(|event| &event.kind).collect();
    use EventKind::{
        Finished, MessageFinished, MessageStarted, StepFinished, StepStarted, Text, Usage,
    };
    let [StepStarted, reply @ .., Usage(_), StepFinished(_)] = &kinds[..] else {
        panic!("{kinds:?}")
    };
    assert!(matches!(reply, [MessageStarted, Text(_), MessageFinished { .. }]), "{reply:?}");
    assert!(
        matches!(&events.last().unwrap().kind, Finished(turn) if turn.text() == "editor's view")
    );
}

#[tokio::test(start_paused = true)]
async fn runs_of_one_flow_hold_nothing_of_each_other() {
    let model = Paced::new(|request| (10, Ok(say(&shown(request)))));
    let mut chats = [lab(&model), lab(&model)];
    let [one, other] = &mut chats;
    let (tandem, unicycle) =
        tokio::join!(one.run(Lab::survey, "a tandem"), other.run(Lab::survey, "a unicycle"));
    assert_lacks!(tandem.unwrap().text(), "unicycle");
    assert_lacks!(unicycle.unwrap().text(), "tandem");
    assert_lacks!(one.run(Lab::survey, "a unicycle").await.unwrap().text(), "tandem");
}

#[tokio::test]
async fn an_earlier_steps_none_is_not_replaced_by_a_default() {
    assert_eq!(lab(&by_name()).run(Lab::lookup, "Go.").await.unwrap().result(), Some(&None));
}

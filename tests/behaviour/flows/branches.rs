//! `match` in a flow.

use swarm_core::StepError;
use tokio::time::Instant;

use crate::memory_store::{Fault, Memory};
use crate::support::*;

#[data]
#[derive(Clone, Default)]
struct Desk {
    vip: bool,
    broken: bool,
}

#[data]
#[serde(rename_all = "snake_case")]
enum Kind {
    Bug { severity: u8 },
    Question,
    Other,
}

#[data]
struct Ticket {
    kind: Kind,
    title: String,
}

/// Sorts a ticket.
#[agent(output = Ticket)]
fn classify() -> &'static str {
    "Sort the ticket."
}

/// Fixes a bug.
#[agent(tools = [deploy])]
fn fix(ticket: Ticket) -> String {
    format!("Fix {}.", ticket.title)
}

/// Deploys a fix.
#[tool(approval)]
fn deploy() {}

/// Gives a fixed answer.
#[tool]
fn canned() -> &'static str {
    "See the manual."
}

/// Joins two texts.
#[tool]
fn join(left: String, right: String) -> String {
    format!("{left}+{right}")
}

/// Makes the customer a VIP.
#[tool]
fn promote(ctx: &mut Desk) -> String {
    ctx.vip = true;
    "promoted".into()
}

/// Does nothing, with leave to write.
#[tool]
fn keep(_ctx: &mut Desk) -> String {
    "kept".into()
}

agents!(answer, reply, log, teach);

swarm! {
    Help(ctx: Desk) {
        agents: [classify, fix, answer, reply, log, teach];

        flow handle = classify -> match classify.kind {
            Kind::Bug { .. } => fix,
            Kind::Question | Kind::Other => answer,
        } -> reply;

        flow nested = classify -> match classify.kind {
            Kind::Bug { severity } if severity > 3 => match ctx.vip {
                true => user,
                false => try_fix,
            }
            Kind::Bug { .. } => { join(classify.title, classify.title) }
            _ => canned,
        } -> log -> join(match, log);
        flow try_fix = fix or canned;

        flow beside = match ctx.vip { true => fix_later, false => answer }, log;
        flow fix_later = teach -> reply;

        flow alternate = match ctx.vip { false => promote, true => keep } repeat 3 until r#match == "kept";
        flow fragile = log -> match if ctx.broken { panic!("no route") } else { 1 } { _ => answer };
        flow rescued = try teach -> match teach { Ok(_) => canned, Err(_) => answer };
        flow tried = try match ctx.vip { true => canned, false => teach or answer };
    }
}

fn ticket(kind: serde_json::Value) -> Reply {
    Reply::answer(json!({ "kind": kind, "title": "the printer" }))
}

fn bug(severity: u8) -> Reply {
    ticket(json!({ "bug": { "severity": severity } }))
}

#[tokio::test]
async fn only_the_arm_that_matches_runs_and_the_next_step_reads_it() {
    for (sorted, arm) in [(bug(1), "fix"), (ticket(json!("other")), "answer")] {
        let model = script([sorted, say("Handled."), say("Dear customer")]);
        let mut chat = Help::new(model.model()).conversation(Desk::default());
        let run = chat.run(Help::handle, "It jams.").await.unwrap();
        assert_eq!(speakers(&model), format!("classify {arm} reply"));
        let names: Vec<_> = run.outputs().into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["classify", arm, "reply"]);

        let last = model.requests().pop().unwrap();
        assert!(shown(&last).ends_with(&format!("}}\n\n[{arm}]\nHandled.")), "{}", shown(&last));
        assert_has!(last.instructions, "Before you: fix or answer.");
    }
}

#[tokio::test]
async fn guards_and_inner_matches_choose_and_match_names_the_output() {
    let cases = [
        (vec![bug(1)], "the printer+the printer"),
        (vec![bug(9), say("Fixed.")], "Fixed."),
        (vec![ticket(json!("question"))], "See the manual."),
    ];
    for (replies, expected) in cases {
        let model = script(replies.into_iter().chain([say("Logged.")]));
        let mut chat = Help::new(model.model()).conversation(Desk::default());
        let run = chat.run(Help::nested, "It jams.").await.unwrap();
        assert_eq!(run.into_result().unwrap(), format!("{expected}+Logged."));
    }

    let model = script([bug(9), say("Logged.")]);
    let mut chat = Help::new(model.model()).conversation(Desk { vip: true, broken: false });
    assert_eq!(chat.run(Help::nested, "It jams.").await.unwrap().outcome(), Outcome::Paused);
    assert_eq!(chat.send("By hand.").await.unwrap().text(), "By hand.+Logged.");
}

#[tokio::test]
async fn each_round_chooses_again_and_arms_may_all_write() {
    let mut chat = Help::new(script([]).model()).conversation(Desk::default());
    let run = chat.run(Help::alternate, "Go.").await.unwrap();
    assert_eq!(run.outputs(), [("promote", &json!("promoted")), ("keep", &json!("kept"))]);
}

#[tokio::test]
async fn a_match_reads_a_result_and_can_be_tried_as_a_whole() {
    let model = Paced::new(|request| match &*request.agent {
        "teach" => (0, Err(outage())),
        _ => (0, Ok(say("Answered."))),
    });
    let mut chat = Help::new(model.model()).conversation(Desk::default());
    assert_eq!(chat.run(Help::rescued, "Go.").await.unwrap().text(), "Answered.");
    let tried: Result<String, StepError> =
        chat.run(Help::tried, "Go.").await.unwrap().into_result().unwrap();
    assert_eq!(tried.unwrap(), "Answered.");
}

#[tokio::test(start_paused = true)]
async fn the_arm_that_was_taken_is_saved() {
    let model = Paced::new(|request| (100, Ok(say(&request.agent))));
    let swarm = Help::new(model.model());
    let mut chat = swarm.conversation(Desk { vip: true, broken: false });
    cancel_after(150, chat.run(Help::beside, "Go.")).await;

    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    chat.context_mut().vip = false;
    let result: (String, String) = chat.proceed().await.unwrap().output().unwrap();
    assert_eq!(result, ("reply".into(), "log".into()));
    assert!(model.requests_of("answer").is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_approval_in_an_arm_survives_a_crash_at_every_commit() {
    for commit in 1..8 {
        let model = Paced::new(|request| {
            let reply = match &*request.agent {
                "classify" => bug(1),
                "fix" if !shown(request).contains("null") && request.messages.len() == 1 => {
                    calls(["deploy"])
                }
                agent => say(agent),
            };
            (1, Ok(reply))
        });
        let (swarm, store) = (Help::new(model.model()), Memory::default());
        let open = || swarm.open(&store, "id", Desk::default());
        store.set_fault(Some((commit + 1, Fault::Dies)));
        _ = open().await.unwrap().run(Help::handle, "It jams.").await;
        store.set_fault(None);
        sleep(600_000).await;

        let mut chat = open().await.unwrap();
        if chat.pending().is_empty() {
            assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Paused);
        }
        chat.approve(chat.pending()[0].id()).unwrap();
        assert_eq!(chat.proceed().await.unwrap().text(), "reply");
        assert!(model.requests_of("answer").is_empty());
    }
}

#[tokio::test]
async fn a_flow_whose_arms_have_changed_refuses_a_saved_run() {
    swarm! {
        Later(ctx: Desk) {
            agents: [classify, fix, answer, reply];
            flow handle = classify -> match classify.kind {
                Kind::Question => answer,
                _ => fix,
            } -> reply;
        }
    }
    let model = script([bug(1), calls(["deploy"])]);
    let mut chat = Help::new(model.model()).conversation(Desk::default());
    chat.run(Help::handle, "It jams.").await.unwrap();
    let Err(error) = Later::new(model.model()).resume(reloaded(&chat)) else { panic!("it opened") };
    assert_has!(error, "match classify.kind { Kind::Question => answer, _ => fix } -> reply");
}

#[tokio::test]
async fn the_flows_of_a_subswarm_branch_and_are_arms() {
    swarm! {
        Outer(ctx: Desk, open: bool) {
            swarms: [Help];
            flow main = match *open { true => Help::nested or canned, false => canned };
        }
    }
    let model = script([bug(1), say("Logged.")]);
    let mut chat = Outer::new(model.model(), true).conversation(Desk::default());
    let run = chat.run(Outer::main, "It jams.").await.unwrap();
    assert_eq!(run.text(), "the printer+the printer+Logged.");
}

#[tokio::test]
async fn a_panic_in_a_match_fails_the_run_and_chooses_nothing() {
    let model = script([say("Logged."), say("Answered.")]);
    let mut chat = Help::new(model.model()).conversation(Desk { vip: false, broken: true });
    let error = chat.run(Help::fragile, "Go.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Panic { .. });
    chat.context_mut().broken = false;
    assert_eq!(chat.proceed().await.unwrap().text(), "Answered.");
    assert_eq!(speakers(&model), "log answer");
}

#[tokio::test(start_paused = true)]
async fn a_parallel_stage_takes_as_long_as_its_slowest_taken_arm() {
    for (vip, slowest) in [(true, 1000), (false, 500)] {
        let model = Paced::new(|request| (500, Ok(say(&request.agent))));
        let mut chat = Help::new(model.model()).conversation(Desk { vip, broken: false });
        let start = Instant::now();
        chat.run(Help::beside, "Go.").await.unwrap();
        let taken = start.elapsed().as_millis();
        assert!((slowest..=slowest + slowest / 10).contains(&taken), "{taken} ms");
    }
}

#[test]
fn outlines_and_diagrams_show_the_arms() {
    let graph = Help::graph();
    assert_eq!(
        graph.outline("nested").unwrap().to_string(),
        "classify -> match classify.kind { \
         Kind::Bug { severity } if severity > 3 && matches!(ctx.vip, true) => user, \
         Kind::Bug { severity } if severity > 3 && matches!(ctx.vip, false) => try_fix, \
         Kind::Bug { .. } => join(classify.title, classify.title), _ => canned } \
         -> log -> join(match, log)"
    );
    assert_eq!(graph.outline("beside").unwrap().step("answer").unwrap().alongside(), ["log"]);

    let dot = graph.to_dot();
    for edge in ["f0_0 -> f0_1_match", "f0_1_match -> f0_2", "f0_1 -> f0_3", "f2_0 -> f2_1"] {
        assert_has!(dot, edge);
    }
    assert_lacks!(dot, "f0_0 -> f0_2");
    assert_has!(graph.to_mermaid(), "match classify.kind", "if it fails", "try teach", "title");
}

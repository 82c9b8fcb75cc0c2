//! A typed pipeline: plan, answer each question in parallel, then write it up as the plan says.
//! One question that fails does not lose the answers to the others.
//!
//! `cargo run --example research`

mod tour;

use swarm_core::StepError;
use swarm_core::models::Reply;
use swarm_core::prelude::*;

#[data]
struct Plan {
    questions: Vec<String>,
    depth: Depth,
}

#[data]
enum Depth {
    /// A first draft will do.
    Brief,
    /// A critic should check the report.
    Thorough,
}

#[data]
#[derive(Debug, PartialEq)]
struct Report {
    title: String,
    body: String,
}

#[data]
struct Verdict {
    approved: bool,
    /// What to change, if anything.
    advice: String,
}

/// Breaks a topic into questions.
#[agent(output = Plan)]
fn plan() -> &'static str {
    "List two or three questions that together cover the topic, and say how deep to go."
}

/// Answers one question.
#[agent]
fn answer(question: String) -> String {
    format!("Answer only this question, in two sentences: {question}")
}

/// Writes the report.
#[agent(output = Report)]
fn writer(findings: Vec<Result<String, StepError>>) -> String {
    let answers: Vec<_> = findings.into_iter().flatten().collect();
    format!("Write a short report from these findings, heeding any advice:\n{}", answers.join("\n"))
}

/// Judges the report.
#[agent(output = Verdict)]
fn critic(report: Report) -> String {
    format!("Approve this report if it is clear and complete:\n{}\n{}", report.title, report.body)
}

swarm! {
    Study() {
        agents: [plan, answer, writer, critic];
        flow polish = writer -> critic repeat 3 until critic.approved yield writer;
        flow research = plan -> each try answer(plan.questions) -> match plan.depth {
            Depth::Brief => writer,
            Depth::Thorough => polish,
        };
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (model, mut console) = script().unless_live()?;
    let Some(topic) = console.read("topic:").await? else { return Ok(()) };

    let run = Study::new(model).conversation(()).run(Study::research, topic).await?;
    for step in run.steps() {
        println!("  {} {}", step.path, if step.output.is_ok() { "is done" } else { "failed" });
    }
    let report: Report = run.into_result()?;
    println!("{report:#?}");
    Ok(())
}

fn script() -> tour::Script {
    let report = |body: &str| Reply::answer(json!({ "title": "Heat pumps", "body": body }));
    tour::Script {
        user: &["Heat pumps in cold climates"],
        model: vec![
            Reply::answer(
                json!({ "questions": ["Do they work in frost?", "What do they cost?"], "depth": "Thorough" }),
            ),
            Reply::text("Modern ones still heat at -25 °C."),
            Reply::text("More to buy than a boiler, and less to run."),
            report("They work in frost."),
            Reply::answer(json!({ "approved": false, "advice": "Mention the cost." })),
            report("They work in frost, and are dear to buy but cheap to run."),
            Reply::answer(json!({ "approved": true, "advice": "" })),
        ],
    }
}

#[tokio::test]
async fn the_script_takes_two_rounds() {
    let (model, _) = script().play();
    let run = Study::new(model).conversation(()).run(Study::research, "Heat pumps").await.unwrap();
    assert_eq!(run.outputs_by_step()["answer"].as_array().unwrap().len(), 2);
    assert_eq!(run.usage_by_agent()["critic"].requests, 2);
    assert!(run.into_result().unwrap().body.ends_with("cheap to run."));
}

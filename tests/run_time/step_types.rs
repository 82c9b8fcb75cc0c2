//! The types that pass between the steps of a flow that was chosen at run time.

use serde_json::Value;
use swarm_core::builder::{BuildErrorKind, SwarmBuilder};
use swarm_core::models::ScriptedModel;
use swarm_core::prelude::*;

use crate::support::{assert_says, echo, plain};

/// Splits a text into words.
#[tool]
fn split(text: &str) -> Vec<String> {
    text.split(' ').map(String::from).collect()
}

/// Measures a word.
#[tool]
fn measure(word: &str) -> usize {
    word.len()
}

/// Adds up.
#[tool]
fn sum(#[param(length = 1..=3)] lengths: &[usize]) -> usize {
    lengths.iter().sum()
}

/// Finds nothing.
#[tool]
fn nothing() -> Option<usize> {
    None
}

/// Shows a number.
#[tool]
fn show(#[param(default = Some(5))] number: Option<usize>) -> String {
    format!("{number:?}")
}

/// Takes the result of a parallel flow.
#[tool]
fn unpack(pair: (Vec<String>, usize)) -> usize {
    pair.0.len() + pair.1
}

fn builder(flow: &str) -> SwarmBuilder {
    let mut builder = SwarmBuilder::new("Types");
    builder.tool::<split>().tool::<measure>().tool::<sum>().tool::<nothing>().tool::<show>();
    builder.tool::<unpack>().add_tool(echo(json!({ "properties": { "value": {} } })));
    builder.add_agent(plain("Writer")).flow("both", "split, measure").flow("main", flow);
    builder
}

async fn run(flow: &str, task: &str) -> Result<Value, String> {
    let swarm = builder(flow).build(ScriptedModel::default().model()).unwrap();
    let run = swarm.conversation(()).run(swarm.flow("main").unwrap(), task).await;
    Ok(run.map_err(|error| error.to_string())?.into_result().unwrap())
}

#[tokio::test]
async fn typed_values_pass_unharmed() {
    for (flow, result) in [
        ("split -> each measure -> sum", json!(5)),
        ("split -> each measure -> sum -> show", json!("Some(5)")),
        ("nothing -> show", json!("None")),
        ("both -> unpack", json!(8)),
        ("measure -> nothing -> show(measure)", json!("Some(6)")),
        ("measure -> echo", json!({ "value": 6 })),
    ] {
        assert_eq!(run(flow, "007 12").await, Ok(result), "{flow}");
    }
}

#[tokio::test]
async fn what_only_a_run_can_tell_fails_the_step() {
    let error = run("split -> each measure -> sum", "a b c d").await.unwrap_err();
    assert_says(error, "`lengths` must have at most 3 items, not 4");
    assert_says(run("echo -> measure", "a").await.unwrap_err(), "`word` must be a string");
}

#[tokio::test]
async fn a_first_step_can_be_given_inputs() {
    let swarm = builder("sum").build(ScriptedModel::default().model()).unwrap();
    let run = swarm.conversation(()).run(swarm.flow("main").unwrap().input([3, 4]), "").await;
    assert_eq!(run.unwrap().result(), Some(&json!(7)));
}

#[test]
fn a_wrong_type_is_refused_before_anything_runs() {
    for (flow, place, cause) in [
        ("Writer -> sum", "sum", "but `Writer` gives `String`"),
        ("user -> show", "show", "but `user` gives `String`"),
        ("Writer -> each measure", "measure", "`each measure` needs a list"),
        ("split -> each show", "show", "gives `Vec<String>`"),
        ("split -> each measure -> show", "show", "gives `Vec<usize>`"),
        ("measure -> both", "both", "but `measure` gives `usize`"),
        ("both -> sum", "sum", "gives `(Vec<String>, usize)`"),
        ("split, sum", "sum", "the steps of this first stage are all given"),
        ("Writer, nothing -> measure", "measure", "is given the outputs of `Writer`, `nothing`"),
    ] {
        let error = builder(flow).graph().unwrap_err();
        assert_eq!((error.kind(), &flow[error.span().unwrap()]), (BuildErrorKind::Type, place));
        assert_says(error, cause);
    }
}

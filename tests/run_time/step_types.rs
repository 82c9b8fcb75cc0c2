//! The types that pass between the steps of a flow that was chosen at run time.

use serde_json::Value;
use swarm_core::Flow;
use swarm_core::builder::{AnyTool, BuildErrorKind, SwarmBuilder};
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

type Measured = (Vec<String>, usize);
type AllMeasured = Vec<(Vec<String>, usize)>;

/// Takes the results of a parallel flow under `each`.
#[tool]
fn count(all: Option<Vec<Measured>>) -> usize {
    all.map_or(0, |all| all.len())
}

/// The same, with the tuple hidden inside an alias.
#[tool]
fn recount(all: AllMeasured) -> usize {
    all.len()
}

/// Gives text that it does not own.
#[tool]
fn borrow() -> Result<Vec<&'static str>, ToolError> {
    Ok(vec!["a", "bcd"])
}

/// Two tools whose types differ, although the compiler gives them one name.
fn twins() -> [AnyTool; 2] {
    let give = {
        #[data]
        struct Twin(u8);
        /// Gives one.
        #[tool]
        fn give() -> Twin {
            Twin(1)
        }
        AnyTool::of::<give>()
    };
    #[data]
    struct Twin(u8);
    /// Takes the other.
    #[tool]
    fn take(twin: Twin) -> u8 {
        twin.0
    }
    [give, AnyTool::of::<take>()]
}

fn builder(flow: &str) -> SwarmBuilder {
    let mut builder = SwarmBuilder::new("Types");
    builder.tool::<split>().tool::<measure>().tool::<sum>().tool::<nothing>().tool::<show>();
    builder.tool::<unpack>().add_tool(echo(json!({ "properties": { "value": {} } })));
    let [give, take] = twins();
    builder.tool::<count>().tool::<recount>().tool::<borrow>().add_tool(give).add_tool(take);
    builder.add_agent(plain("Writer")).flow("both", "split, measure").flow("main", flow);
    builder.flow("swapped", "measure, split");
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
        ("split -> each both -> count", json!(2)),
        ("split -> each both -> recount", json!(2)),
        ("borrow -> each measure -> sum", json!(4)),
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
    let error = run("split -> each swapped -> recount", "a").await.unwrap_err();
    assert_says(error, "`all[0]");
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
        ("split -> each both -> sum", "sum", "gives `Vec<(Vec<String>, usize)>`"),
        ("split -> each measure -> count", "count", "gives `Vec<usize>`"),
        ("split -> each measure -> recount", "recount", "gives `Vec<usize>`"),
        ("split -> each swapped -> count", "count", "gives `Vec<(usize, Vec<String>)>`"),
        ("both -> recount", "recount", "gives `(Vec<String>, usize)`"),
        ("both -> each measure", "measure", "`each measure` needs a list"),
        ("give -> take", "take", "but `give` gives `Twin`"),
        ("split, sum", "sum", "the steps of this first stage are all given"),
        ("Writer, nothing -> measure", "measure", "is given the outputs of `Writer`, `nothing`"),
    ] {
        let error = builder(flow).graph().unwrap_err();
        assert_eq!((error.kind(), &flow[error.span().unwrap()]), (BuildErrorKind::Type, place));
        assert_says(error, cause);
    }
}

swarm! {
    Declared() {
        flow single = split -> each measure -> sum;
        flow late = nothing, measure;
        flow yielded = split, measure -> unpack_apart yield measure;
        flow nested = borrow, late;
        flow none = borrow -> each late;
    }
}

/// Takes the outputs of a parallel stage.
#[tool]
fn unpack_apart(words: Vec<String>, length: usize) -> usize {
    words.len() + length
}

/// The macro works a flow's parameters and result out as types, and the graph as values.
#[tokio::test]
async fn the_types_of_a_declared_flow_are_those_that_it_runs_with() {
    type Text = (String, ());
    type Late = (Option<usize>, usize);
    let single: Flow<_, Text, usize> = Declared::single;
    let late: Flow<_, Text, Late> = Declared::late;
    let yielded: Flow<_, Text, usize> = Declared::yielded;
    let nested: Flow<_, Text, (Vec<String>, Late)> = Declared::nested;
    let none: Flow<_, (), Vec<Late>> = Declared::none;

    let swarm = Declared::new(ScriptedModel::default().model());
    let mut chat = swarm.conversation(());
    assert_eq!(chat.run(single, "ab c").await.unwrap().result(), Some(&3));
    assert_eq!(chat.run(late, "ab c").await.unwrap().result(), Some(&(None, 4)));
    assert_eq!(chat.run(yielded, "ab c").await.unwrap().result(), Some(&4));
    assert_eq!(chat.run(nested, "ab c").await.unwrap().result().unwrap().1, (None, 4));
    assert_eq!(chat.run(none, "").await.unwrap().result(), Some(&vec![(None, 1), (None, 3)]));
    for (flow, required) in [("single", "text"), ("late", "word"), ("nested", "word")] {
        assert_eq!(swarm.json_flow(flow).unwrap().schema()["required"], json!([required]));
    }
    assert_eq!(swarm.json_flow("none").unwrap().schema()["properties"], json!({}));
}

/// Takes what `try` gives.
#[tool]
fn weigh(words: Result<Vec<String>, swarm_core::StepError>) -> bool {
    words.is_ok()
}

/// Takes what `try each` gives.
#[tool]
fn weigh_list(lengths: Result<Vec<usize>, swarm_core::StepError>) -> bool {
    lengths.is_ok()
}

/// Takes what `each try` gives.
#[tool]
fn weigh_items(lengths: Vec<Result<usize, swarm_core::StepError>>) -> usize {
    lengths.len()
}

#[test]
fn a_forgotten_try_is_suggested_where_it_belongs() {
    for (flow, fix) in [
        ("split -> weigh", "try split"),
        ("split -> each measure -> weigh_list", "try each measure"),
        ("split -> each measure -> weigh_items", "each try measure"),
    ] {
        let mut builder = builder(flow);
        builder.tool::<weigh>().tool::<weigh_list>().tool::<weigh_items>();
        let error = builder.graph().unwrap_err();
        assert!(error.help().unwrap().ends_with(&format!("write `{fix}`")), "{error}");
    }
}

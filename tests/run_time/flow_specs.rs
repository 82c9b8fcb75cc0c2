//! Flows that are given as values.

use swarm_core::builder::{
    BuildErrorKind as Kind, FlowSpec, MAX_FLOW_STEPS, StepSpec, SwarmBuilder,
};
use swarm_core::json;
use swarm_core::models::{Reply, ScriptedModel};

use crate::support::{assert_says, echo, plain};

/// A name that a flow string would have to quote and escape.
const ODD: &str = "each a -> \"b\", (c) \\";

fn builder() -> SwarmBuilder {
    let mut builder = SwarmBuilder::new("Test");
    builder.add_agents(["Plan", "Write", "Draw", ODD].map(plain));
    builder.add_tool(echo(json!({ "properties": { "a": {}, "b": {} } })));
    builder
}

#[test]
fn a_spec_makes_the_graph_that_its_string_does() {
    let spec = FlowSpec::new()
        .step("plan")
        .parallel(["Write", ODD])
        .step(StepSpec::new("echo").inputs([ODD, "Plan"]))
        .step(StepSpec::new("Draw").each())
        .step("user")
        .repeat(2)
        .yields("write");
    let graph = builder().flow("main", "replaced").add_flow("main", spec).graph().unwrap();
    let text = graph.outline("main").unwrap().to_string();
    assert_says(&text, "\", Plan) -> each Draw -> user repeat 2 yield Write");
    let parsed = builder().flow("main", text).graph().unwrap();
    assert_eq!(format!("{graph:?}"), format!("{parsed:?}"));
}

#[tokio::test]
async fn a_spec_runs_with_an_until() {
    let script = ScriptedModel::new(["no", "yes"].map(Reply::text));
    let mut builder = builder();
    builder.add_flow("main", FlowSpec::new().step(ODD).repeat(5));
    builder.until("main", "agreed", |_, round| round.text(ODD) == "yes");
    let swarm = builder.build(script.model()).unwrap();
    let run = swarm.conversation(()).run(swarm.flow("main").unwrap(), "Go.").await.unwrap();
    assert_eq!(run.text(), "yes");
}

#[test]
fn a_mistake_names_its_flow_and_has_no_span() {
    let plan = || FlowSpec::new().step("Plan");
    let echo = || StepSpec::new("echo");
    for (spec, kind, cause) in [
        (FlowSpec::new(), Kind::Wiring, "`main` has no steps"),
        (plan().parallel([""; 0]), Kind::Syntax, "stage 2 has no steps"),
        (plan().step(echo().inputs([""; 0])), Kind::Syntax, "the `inputs` of `echo` are empty"),
        (plan().step("Wirte"), Kind::UnknownName, "did you mean `Write`?"),
        (plan().step(echo().inputs(["Draw"])), Kind::UnknownName, "in an earlier stage"),
        (plan().yields("Draw"), Kind::UnknownName, "`Draw` is not a step of this flow"),
        (plan().repeat(0), Kind::Wiring, "would never run"),
        (plan().step("Plan"), Kind::Wiring, "twice"),
        (plan().step("main"), Kind::Wiring, "is a step of itself"),
        (plan().step(StepSpec::new("Draw").each()), Kind::Type, "needs a list"),
        (plan().parallel(vec!["user"; MAX_FLOW_STEPS]), Kind::Limit, "more than 1000 steps"),
    ] {
        let error = builder().add_flow("main", spec).graph().unwrap_err();
        assert_eq!(
            (error.kind(), error.flow(), error.span()),
            (kind, Some("main"), None),
            "{error}"
        );
        assert_says(error, cause);
    }
}

#[test]
fn a_step_of_a_spec_cannot_be_removed() {
    let mut builder = builder();
    builder.add_flow("main", FlowSpec::new().step("typo").step("write"));
    assert_says(builder.remove_agent("Write").unwrap_err(), "it is a step of `main`");
    builder.remove_agent("Draw").unwrap().remove_flow("main").unwrap();
    builder.remove_agent("Write").unwrap();
}

//! Branches, fields and fallbacks in a flow that is given as a value.

use serde_json::Value;
use swarm_core::StepError;
use swarm_core::builder::{
    BuildErrorKind as Kind, FlowSpec, InputSpec, MatchSpec, StepSpec, SwarmBuilder,
};
use swarm_core::models::{ModelError, ModelErrorKind, Reply};
use swarm_core::prelude::*;

use crate::support::{assert_says, plain};

#[data]
#[serde(rename_all = "UPPERCASE")]
struct Plan {
    topics: Vec<Topic>,
    sizes: Vec<u8>,
    urgent: bool,
}

#[data]
struct Topic(String);

/// Makes a plan.
#[tool]
fn plan() -> Plan {
    let topics = ["tides", "bad"].map(|name| Topic(name.into())).into();
    Plan { topics, sizes: Vec::new(), urgent: true }
}

/// Looks into a topic.
#[tool]
fn research(topic: Topic) -> Result<String, ToolError> {
    if topic.0 == "bad" { Err(ToolError::new("No.")) } else { Ok(topic.0) }
}

/// Counts the findings.
#[tool]
fn count(findings: Vec<Result<String, StepError>>) -> usize {
    findings.iter().flatten().count()
}

/// Gives a fixed text.
#[tool]
fn canned() -> &'static str {
    "Unknown."
}

fn builder() -> SwarmBuilder {
    let mut builder = SwarmBuilder::new("Test");
    builder.tool::<plan>().tool::<research>().tool::<count>().tool::<canned>();
    builder.add_agents(["Down", "Yes", "No", "Yes or No", "try Yes"].map(plain));
    builder
}

async fn result(builder: &mut SwarmBuilder) -> Value {
    let model = Model::from_fn(|request| match request.agent {
        "Down" => Err(ModelError::new(ModelErrorKind::Other, "down")),
        agent => Ok(Reply::text(agent)),
    });
    let swarm = builder.build(model).unwrap();
    let run = swarm.conversation(()).run(swarm.flow("main").unwrap(), "Go.").await.unwrap();
    run.into_result().unwrap()
}

fn planned() -> FlowSpec {
    FlowSpec::new().step("plan")
}

fn each_topic() -> StepSpec {
    let topics = InputSpec::field("plan", "topics", |plan: &Plan| &plan.topics);
    StepSpec::new("research").inputs([topics]).each()
}

fn if_urgent(step: impl Into<StepSpec>) -> MatchSpec {
    let is_urgent = |_: &(), outputs: &swarm_core::builder::Round<'_>| {
        outputs.output::<Plan>("plan").is_some_and(|plan| plan.urgent)
    };
    MatchSpec::new("plan.urgent").arm("true", is_urgent, step)
}

#[tokio::test]
async fn a_spec_branches_takes_fields_and_recovers() {
    let as_json = InputSpec::field("plan", "first", |plan: &Value| &plan["TOPICS"][0]);
    let never = MatchSpec::new("nothing").arm("never", |_: &(), _| false, "Yes");
    let cases = [
        (
            planned().step(each_topic().tried()).step("count"),
            "plan -> each try research(plan.topics) -> count",
            json!(1),
        ),
        (
            planned().step(each_topic().or("Down").or("canned")),
            "plan -> each research(plan.topics) or Down or canned",
            json!(["tides", "Unknown."]),
        ),
        (
            planned().step(each_topic().try_each()),
            "plan -> try each research(plan.topics)",
            json!({ "Err": StepError::new("research", "Error: No.") }),
        ),
        (
            planned().step(StepSpec::new("research").inputs([as_json])),
            "plan -> research(plan.first)",
            json!("tides"),
        ),
        (
            planned()
                .step(if_urgent(StepSpec::new("Down").or("Yes")).otherwise("No"))
                .step("canned")
                .yields("match"),
            "plan -> match plan.urgent { true => Down or Yes, _ => No } -> canned yield match",
            json!("Yes"),
        ),
        (
            FlowSpec::new().parallel([never.otherwise("No"), "canned".into()]),
            "match nothing { never => Yes, _ => No }, canned",
            json!(["No", "Unknown."]),
        ),
    ];
    for (spec, outline, expected) in cases {
        let mut builder = builder();
        let graph = builder.add_flow("main", spec).graph().unwrap();
        assert_eq!(graph.outline("main").unwrap().to_string(), outline);
        assert_eq!(result(&mut builder).await, expected, "{outline}");
    }
}

#[tokio::test]
async fn the_new_words_are_still_parts_of_names_in_a_flow_string() {
    let result = result(builder().flow("main", "Yes or No, try Yes")).await;
    assert_eq!(result, json!(["Yes or No", "try Yes"]));
}

#[test]
fn each_mistake_is_refused_with_its_cause() {
    let research = |input| StepSpec::new("research").inputs([input]);
    let sizes = || InputSpec::field("plan", "sizes", |plan: &Plan| &plan.sizes);
    let urgent = InputSpec::field("plan", "urgent", |plan: &Plan| &plan.urgent);
    let of_topic = InputSpec::field("plan", "itself", |topic: &Topic| topic);
    let other_context = MatchSpec::new("it").arm("set", |set: &bool, _| *set, "Yes");
    let cases = [
        (
            planned().step(research(sizes()).each()),
            Kind::Type,
            "`plan.sizes` is not a `Vec<Topic>`",
        ),
        (planned().step(research(urgent).each()), Kind::Type, "`plan.urgent` is not one"),
        (planned().step(research(of_topic)), Kind::Type, "which that step does not give"),
        (planned().step(each_topic()).step("count"), Kind::Type, "gives `Vec<String>`"),
        (planned().step(if_urgent("Yes").otherwise("plan")), Kind::Type, "`plan` gives `Plan`"),
        (planned().step(other_context.otherwise("No")), Kind::Type, "takes a `bool`"),
        (
            planned().step(if_urgent("Yes").otherwise("No")).yields("Yes"),
            Kind::Wiring,
            "may not have run",
        ),
        (planned().step(each_topic().or(research(sizes()))), Kind::Wiring, "other inputs"),
        (planned().step(each_topic().or(each_topic())), Kind::Syntax, "of its own"),
    ];
    for (spec, kind, words) in cases {
        let error = builder().add_flow("main", spec).graph().unwrap_err();
        assert_says(&error, words);
        assert_eq!(error.kind(), kind, "{error}");
    }
}

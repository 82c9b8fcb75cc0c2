//! Which types are closed, and that a model can hide no text in one that is.

use std::collections::BTreeMap;

use serde_json::Value;
use swarm_core::Decision;
use swarm_core::builder::{AnyTool, SwarmBuilder};
use swarm_core::schemars::JsonSchema;

use crate::support::*;

#[data]
enum Kind {
    Bill,
    Refund { euros: u32 },
    Pair(bool, i8),
}

#[data]
struct Wrapper<T> {
    inner: Option<T>,
}

#[data]
struct Amount {
    euros: u32,
}

#[data]
#[serde(untagged)]
enum Either {
    Amount(Amount),
    Flag { flag: bool },
}

#[data]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tagged {
    Empty,
    Full {
        euros: u32,
    },
    #[serde(other)]
    Unknown,
}

#[data]
#[serde(tag = "type", content = "value")]
enum Adjacent {
    Empty,
    Full(Amount),
}

#[data]
struct Nothing {}

#[data]
struct Everything {
    kind: Kind,
    either: Either,
    tagged: [Tagged; 2],
    adjacent: (Adjacent, Adjacent),
    wrapped: Wrapper<Amount>,
    nothing: Nothing,
    #[serde(flatten)]
    flat: Option<Amount>,
}

type Words = String;

#[data]
enum Aliased {
    Other(Words),
}

#[data]
struct Chain {
    next: Option<Box<Chain>>,
}

#[data]
#[serde(from = "String")]
struct Parsed(usize);

impl From<String> for Parsed {
    fn from(text: String) -> Self {
        Self(text.len())
    }
}

#[data]
struct Lenient {
    #[cfg_attr(test, schemars(with = "String"))]
    euros: u32,
}

#[data]
struct Conditional {
    #[cfg(test)]
    remark: Words,
}

/// Its traits do not come from `#[data]`, so nothing is known about them.
#[derive(swarm_core::serde::Serialize, swarm_core::serde::Deserialize, JsonSchema)]
#[serde(crate = "swarm_core::serde")]
#[schemars(crate = "swarm_core::schemars")]
struct Foreign(u8);

/// Whether the builder lets an untrusted tool's value of this type go on to a sensitive tool.
macro_rules! passes {
    ($type:ty) => {{
        /// Reads.
        #[tool(untrusted)]
        fn read() -> Result<$type, ToolError> {
            Err(ToolError::new("unused"))
        }

        /// Pays.
        #[tool(sensitive)]
        fn pay(_value: $type) {}

        let mut builder = SwarmBuilder::<()>::new("Types");
        let built = builder.tool::<read>().tool::<pay>().flow("both", "read -> pay").graph();
        built.inspect_err(|error| assert_has!(error, "can reach `pay`")).is_ok()
    }};
}

#[test]
fn closed_types_pass() {
    assert!(passes!(bool) && passes!(f64) && passes!(std::num::NonZeroU8));
    assert!(passes!((u8, [Option<i64>; 3])) && passes!(Everything));
}

#[test]
fn whatever_can_spell_a_text_does_not() {
    assert!(!passes!(String) && !passes!(char) && !passes!(Value) && !passes!(Vec<bool>));
    assert!(!passes!(BTreeMap<u8, u8>) && !passes!((u8, [Option<char>; 3])));
    assert!(!passes!(Wrapper<String>) && !passes!(Aliased) && !passes!(Chain));
    assert!(!passes!(Parsed) && !passes!(Lenient) && !passes!(Conditional) && !passes!(Foreign));
}

#[data]
struct Line {
    letters: [u8; 32],
}

#[test]
fn arrays_inside_arrays_count_together() {
    assert!(passes!(Line) && passes!([[u8; 4]; 8]) && passes!((Line, Line)));
    assert!(!passes!([[u8; 32]; 32]) && !passes!([Line; 2]) && !passes!([Option<Line>; 2]));
}

#[test]
fn a_schema_is_closed_only_if_it_admits_no_text() {
    let passes = |schema: Value| {
        let tool = |name, schema| AnyTool::new(name, "A tool.", schema, |_| async { Ok(json!(1)) });
        let schema = json!({ "type": "object", "properties": { "value": schema } });
        let mut builder = SwarmBuilder::<()>::new("Schemas");
        builder.add_tool(tool("read", json!({})).untrusted());
        let built =
            builder.add_tool(tool("pay", schema).sensitive()).flow("both", "read -> pay").graph();
        built.inspect_err(|error| assert_has!(error, "can reach `pay`")).is_ok()
    };
    let number = json!({ "type": ["integer", "null"] });
    let fields = json!({ "euros": number });
    assert!(passes(number.clone()) && passes(json!({ "enum": ["bill", "refund"] })));
    assert!(passes(json!({ "type": "array", "items": number, "maxItems": 3 })));
    assert!(passes(
        json!({ "type": "object", "properties": fields, "additionalProperties": false })
    ));
    let line = json!({ "type": "array", "items": number, "maxItems": 32 });
    assert!(passes(line.clone()));
    for open in [
        json!({}),
        json!({ "type": ["integer", "string"] }),
        json!({ "anyOf": [number, { "type": "string" }] }),
        json!({ "type": "array", "items": number }),
        json!({ "type": "array", "maxItems": 3 }),
        json!({ "type": "array", "maxItems": 32, "items": line }),
        json!({ "type": "object", "properties": fields }),
    ] {
        assert!(!passes(open.clone()), "{open}");
    }
}

/// Answers.
#[agent(output = Everything)]
fn filler() -> &'static str {
    "Fill the form in."
}

swarm! {
    Form() {
        agents: [filler];
        untrusted: [fill];
        flow fill = filler;
    }
}

/// The value with a text added to one of its objects or lists, for each of those in turn.
fn with_stowaways(value: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    let mut change = |edit: &dyn Fn(&mut Value)| {
        found.push(value.clone());
        edit(found.last_mut().unwrap());
    };
    match value {
        Value::Object(fields) => {
            for key in ["XX99", "value"].into_iter().filter(|key| !fields.contains_key(*key)) {
                change(&|it| it[key] = json!("XX99"));
            }
            for (name, field) in fields {
                with_stowaways(field).iter().for_each(|new| change(&|it| it[name] = new.clone()));
            }
        }
        Value::Array(items) => {
            change(&|it| it.as_array_mut().unwrap().push(json!("XX99")));
            for (index, item) in items.iter().enumerate() {
                with_stowaways(item).iter().for_each(|new| change(&|it| it[index] = new.clone()));
            }
        }
        _ => change(&|it| *it = json!("XX99")),
    }
    found
}

#[tokio::test]
async fn no_text_survives_in_a_closed_answer() {
    let clean = json!({
        "kind": { "Refund": { "euros": 1 } },
        "either": { "flag": true },
        "tagged": [{ "type": "empty" }, { "type": "full", "euros": 2 }],
        "adjacent": [{ "type": "Empty" }, { "type": "Full", "value": { "euros": 3 } }],
        "wrapped": { "inner": { "euros": 4 } },
        "nothing": {},
        "euros": 5,
    });
    let mut accepted = 0;
    for answer in with_stowaways(&clean) {
        for reply in [Reply::answer(answer.clone()), say(&answer.to_string())] {
            let model = Paced::new(move |_| (0, Ok(reply.clone())));
            if let Ok(run) = Form::new(model.model()).conversation(()).run(Form::fill, "Go.").await
            {
                assert!(!run.text().contains("XX99"), "{answer} gave {}", run.text());
                accepted += 1;
            }
        }
    }
    assert!(accepted > 5, "only {accepted} answers were accepted");
}

/// Asks a stranger.
#[tool(untrusted, external)]
fn ask() -> Nothing;

swarm! {
    Survey() {
        flow poll = ask;
    }
}

#[tokio::test]
async fn nor_in_a_strangers_answer_to_an_external_call() {
    let mut chat = Survey::new(script([]).model()).conversation(());
    let run = chat.run(Survey::poll, "Go.").await.unwrap();
    chat.decide(run.pending()[0].id(), Decision::answer(json!({ "XX99": 1 }))).unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), "{}");
}

/// Has a text judged elsewhere.
#[tool(external)]
fn judge(text: String) -> Nothing;

#[tokio::test]
async fn nor_in_an_external_answer_that_a_mark_on_the_builder_or_an_input_makes_untrusted() {
    for is_source in [true, false] {
        let (mut builder, tool) = (SwarmBuilder::<()>::new("Survey"), AnyTool::of::<judge>());
        match is_source {
            true => builder.add_tool(tool.untrusted()),
            false => builder.add_tool(tool).untrusted_flow("poll"),
        };
        let swarm = builder.flow("poll", "judge").build(script([]).model()).unwrap();
        let mut chat = swarm.conversation(());
        let run = chat.run(swarm.flow("poll").unwrap(), "XX99").await.unwrap();
        chat.decide(run.pending()[0].id(), Decision::answer(json!({ "XX99": 1 }))).unwrap();
        assert_eq!(chat.proceed().await.unwrap().text(), "{}");
    }
}

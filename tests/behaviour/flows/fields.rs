//! Fields of earlier outputs as arguments.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::support::*;

static SERIAL: AtomicU32 = AtomicU32::new(0);

fn next_serial() -> u32 {
    SERIAL.fetch_add(1, Relaxed)
}

#[data]
#[serde(rename_all = "camelCase")]
struct Plan {
    open_questions: Vec<String>,
    // Each of these two has the other's name in JSON.
    #[serde(rename = "right")]
    left: String,
    #[serde(rename = "left")]
    right: String,
    #[serde(flatten)]
    place: Place,
    span: (u8, Wrapped),
    #[serde(default = "next_serial")]
    serial: u32,
    r#type: Option<String>,
}

#[data]
struct Place {
    #[serde(rename = "CITY")]
    city: String,
}

#[data]
#[serde(transparent)]
struct Wrapped {
    inner: String,
}

/// Makes a plan.
#[agent(output = Plan)]
fn plan() -> &'static str {
    "Plan."
}

/// Answers one question.
#[agent]
fn research(question: String, city: &str) -> String {
    format!("{question} {city}")
}

/// Shows its arguments.
#[tool]
fn show(a: String, b: Option<String>, place: Place, inner: &str, kind: Option<String>) -> String {
    format!("{a} {b:?} {} {inner} {kind:?}", place.city)
}

/// Gives a number back, after a while.
#[tool]
async fn echo(_question: String, serial: u32, _key: &CallKey) -> u32 {
    sleep(100).await;
    serial
}

swarm! {
    Study() {
        agents: [plan, research];
        flow survey = plan -> each research(plan.open_questions, plan.place.city);
        flow all = plan -> show(plan.left, plan.right, plan.place, plan.span.1.inner, plan.r#type);
        flow numbered = plan -> each echo(plan.open_questions, plan.serial);
        flow again = plan -> each research(plan.open_questions, plan.left) repeat 2;
    }
}

fn planned(questions: &[&str]) -> Reply {
    Reply::answer(json!({
        "openQuestions": questions, "right": "L", "left": "R", "CITY": "Oslo", "span": [1, "in"],
    }))
}

#[tokio::test]
async fn a_field_is_the_one_in_the_type_whatever_serde_calls_it() {
    let mut chat = Study::new(script([planned(&[])]).model()).conversation(());
    let run = chat.run(Study::all, "Go.").await.unwrap();
    assert_eq!(run.text(), r#"L Some("R") Oslo in None"#);
}

#[tokio::test]
async fn each_runs_over_a_field() {
    let model = Paced::new(|request| match &*request.agent {
        "plan" => (0, Ok(planned(&["Why?", "How?"]))),
        _ => (0, Ok(say(request.instructions.lines().next().unwrap()))),
    });
    let run = Study::new(model.model()).conversation(()).run(Study::survey, "Go.").await.unwrap();
    assert_eq!(run.into_result().unwrap(), ["Why? Oslo", "How? Oslo"]);
}

#[tokio::test]
async fn each_round_reads_its_own_fields_and_no_step_is_told_them_twice() {
    let model = script([planned(&["First?"]), say("One."), planned(&["Second?"]), say("Two.")]);
    Study::new(model.model()).conversation(()).run(Study::again, "Go.").await.unwrap();
    let last = model.requests().pop().unwrap();
    assert!(last.instructions.starts_with("Second? L"));
    assert_eq!(shown(&last).matches("First?").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_field_keeps_its_value_when_the_run_is_resumed() {
    let swarm = Study::new(script([planned(&["a", "b", "c"])]).model()).each_concurrency(1);
    let mut chat = swarm.conversation(());
    cancel_after(150, chat.run(Study::numbered, "Go.")).await;
    let turn = swarm.resume(reloaded(&chat)).unwrap().proceed().await.unwrap();
    let serials: Vec<u32> = turn.output().unwrap();
    assert_eq!(serials, [serials[0]; 3]);
}

/// Types whose JSON is not the same in both directions.
mod one_way {
    use swarm_core::serde::{Deserialize, Deserializer};

    use super::*;

    fn to_cents<'de, D: Deserializer<'de>>(euros: D) -> Result<u32, D::Error> {
        Ok(u32::deserialize(euros)? * 100)
    }

    #[data]
    #[serde(rename_all(serialize = "camelCase"))]
    struct Quote {
        #[serde(deserialize_with = "to_cents")]
        price: u32,
        promo_code: Option<String>,
        #[serde(default, skip_serializing)]
        margin: u32,
    }

    #[data]
    #[serde(rename_all(serialize = "camelCase"))]
    struct Order {
        promo_code: Option<String>,
    }

    /// Quotes a price.
    #[agent(output = Quote)]
    fn quote() -> &'static str {
        "Quote."
    }

    /// Finds the order.
    #[tool]
    fn order() -> Order {
        Order { promo_code: Some("SPRING".into()) }
    }

    /// Shows its arguments.
    #[tool]
    fn bill(code: Option<String>, cents: Option<u32>, margin: Option<u32>) -> String {
        format!("{code:?} {cents:?} {margin:?}")
    }

    swarm! {
        Till() {
            agents: [quote];
            flow quoted = quote -> bill(quote.promo_code, quote.price, quote.margin);
            flow find = order;
            flow ordered = order -> bill(order.promo_code);
            flow chosen = find -> match find.promo_code { Some(_) => user, None => user };
        }
    }

    #[tokio::test]
    async fn an_agents_field_is_read_once() {
        let answer = Reply::answer(json!({ "price": 7, "promo_code": "SPRING", "margin": 2 }));
        let mut chat = Till::new(script([answer]).model()).conversation(());
        let run = chat.run(Till::quoted, "Go.").await.unwrap();
        assert_eq!(run.text(), r#"Some("SPRING") Some(700) Some(2)"#);
    }

    #[tokio::test]
    async fn a_tools_output_that_would_read_back_changed_is_refused() {
        for flow in [Till::ordered, Till::chosen] {
            let run = Till::new(script([]).model()).conversation(()).run(flow, "Go.").await;
            assert_has!(run.unwrap_err(), "/promoCode` would read back as another value");
        }
    }
}

//! Replies that are an answer although they do not look like one.

use crate::support::*;

#[data]
#[derive(Debug, PartialEq)]
struct Rating {
    stars: u8,
}

/// Files something.
#[tool]
async fn file(fails: bool) -> Result<(), ToolError> {
    if fails { Err(ToolError::new("No.")) } else { Ok(()) }
}

/// Rates.
#[agent(output = Rating)]
fn rater() -> &'static str {
    "Rate."
}

/// Searches.
#[tool]
async fn search(query: String, lang: Option<String>) -> String {
    format!("{query} in {lang:?}")
}

agents!(desk[file]);

swarm! {
    Desk {
        agents: [desk, rater];
        start: desk;
        desk -> rater;
        flow filing = desk;
        flow rating = rater;
        flow find = search;
    }
}

fn desk_with(model: &ScriptedModel) -> Conversation<Desk> {
    Desk::new(model.model()).conversation(())
}

#[tokio::test]
async fn text_beside_a_call_is_the_answer_if_the_model_adds_nothing() {
    let replies = || [say("Filed.").and_call("file", json!({ "fails": false })), say("")];
    assert_eq!(desk_with(&script(replies())).send("File.").await.unwrap().text(), "Filed.");
    let run = desk_with(&script(replies())).run(Desk::filing, "File.").await.unwrap();
    assert_eq!(run.text(), "Filed.");
}

#[tokio::test]
async fn it_is_not_if_the_call_failed() {
    let model =
        script([say("Filed.").and_call("file", json!({ "fails": true })), say(""), say("Sorry.")]);
    assert_eq!(desk_with(&model).send("File.").await.unwrap().text(), "Sorry.");
}

#[tokio::test]
async fn the_right_json_as_plain_text_is_the_typed_answer() {
    for text in [r#"{"stars": 4}"#, "```json\n{\"stars\":4}\n```\n"] {
        let turn = desk_with(&script([to("rater"), say(text)])).send("Rate.").await.unwrap();
        assert_eq!(turn.output::<Rating>().unwrap(), Rating { stars: 4 });
        let run = desk_with(&script([say(text)])).run(Desk::rating, "Rate.").await.unwrap();
        assert_eq!(run.into_result().unwrap(), Rating { stars: 4 });
    }
}

#[tokio::test]
async fn json_that_is_quoted_or_only_nearly_right_is_not() {
    for text in [r#"Is {"stars":4} fine?"#, r#"{"stars":4,"unsure":true}"#, r#"{"stars":400}"#, "4"]
    {
        let turn = desk_with(&script([to("rater"), say(text)])).send("Rate.").await.unwrap();
        assert_eq!((turn.text(), turn.output::<Rating>().is_err()), (text, true));
    }
}

#[tokio::test]
async fn the_task_does_not_fill_an_optional_parameter_after_a_given_one() {
    let swarm = Desk::new(script([]).model());
    let flow = swarm.json_flow("find").unwrap();
    let given = json!({ "query": "rust" }).as_object().cloned().unwrap();
    let run = swarm.conversation(()).run(flow.with(given).unwrap(), "Find it.").await.unwrap();
    assert_eq!(run.text(), "rust in None");
    let mut builder = swarm_core::builder::SwarmBuilder::<()>::new("Finder");
    builder.tool::<search>().flow("find", "search");
    let swarm = builder.build(script([]).model()).unwrap();
    let flow = swarm.flow("find").unwrap().input("rust");
    assert_eq!(swarm.conversation(()).run(flow, "Find it.").await.unwrap().text(), "rust in None");
}

//! A saved conversation meets a swarm or a format that has changed.

use swarm_core::State;
use swarm_core::builder::{AgentSpec, Dynamic, SwarmBuilder};

use crate::support::*;

/// Lists the orders.
#[tool]
async fn list() -> Vec<String> {
    vec!["A-1".into()]
}

/// Waits for a person.
#[tool(approval)]
async fn sign() {}

/// Takes a while.
#[tool]
async fn lookup() {
    sleep(100).await;
}

fn office(flows: &[(&str, &str)]) -> Swarm<Dynamic> {
    let mut builder = SwarmBuilder::new("Office");
    builder.tool::<list>().tool::<sign>().add_agent(AgentSpec::new("writer", "Write."));
    for (name, steps) in flows {
        builder.flow(name, *steps);
    }
    builder.build(script([]).model()).unwrap()
}

async fn paused(swarm: &Swarm<Dynamic>) -> Conversation<Dynamic> {
    let mut chat = swarm.conversation(());
    let run = chat.run(swarm.flow("main").unwrap(), "Go.").await.unwrap();
    assert_eq!(run.outcome(), Outcome::Paused);
    chat
}

#[tokio::test]
async fn a_run_resumes_only_in_flows_that_read_the_same() {
    let main = ("main", "list -> each inner");
    let chat = paused(&office(&[main, ("inner", "sign")])).await;
    office(&[("other", "writer"), ("inner", "sign"), main]).resume(reloaded(&chat)).unwrap();

    for (flows, cause) in [
        ([main, ("inner", "sign -> writer")], "`inner`, which was `sign` and is now `sign -> "),
        ([("main", "list -> inner"), ("inner", "sign")], "`main`, which was `list -> each inner`"),
        ([("other", main.1), ("inner", "sign")], "`main`, which `Office` lacks"),
    ] {
        let error = office(&flows).resume(reloaded(&chat)).unwrap_err();
        assert_kind!(error, ErrorKind::SavedState(_));
        assert_has!(error, cause);
    }
}

#[tokio::test(start_paused = true)]
async fn a_started_call_whose_tool_has_become_a_flow_is_interrupted() {
    let model = script([calls(["lookup"]), say("I could not tell.")]);
    let desk = AgentSpec::new("desk", "Help.");
    let mut before = SwarmBuilder::<()>::new("Office");
    before.tool::<lookup>().add_agent(desk.clone().tools(["lookup"])).start("desk");
    let mut chat = before.build(model.model()).unwrap().conversation(());
    cancel_after(50, chat.send("Look it up.")).await;

    let mut after = SwarmBuilder::<()>::new("Office");
    after.tool::<list>().add_agent(desk).start("desk");
    after.flow("lookup", "list").handoffs("desk", ["lookup"]);
    let mut chat = after.build(model.model()).unwrap().resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Interrupted]);
}

#[tokio::test]
async fn a_saved_tool_step_that_has_lost_its_call_is_an_error() {
    let swarm = office(&[("main", "sign")]);
    let mut state = serde_json::to_value(paused(&swarm).await.state()).unwrap();
    let states = "/progress/work/flow/step/work/flow/running/0/work/tool/calls/rows/states";
    *state.pointer_mut(states).unwrap() = json!([]);
    assert_has!(serde_json::from_value::<State>(state).unwrap_err(), "one state for each call");
}

#[test]
fn a_state_in_a_newer_format_is_refused_and_kept_whole() {
    let newer = json!({ "version": 99, "threads": [{ "text": "Hi." }] });
    let state: State = serde_json::from_value(newer.clone()).unwrap();
    assert_eq!(serde_json::to_value(&state).unwrap(), newer);
    assert_has!(office(&[("main", "sign")]).resume(state).unwrap_err(), "format 99", "upgrade");
}

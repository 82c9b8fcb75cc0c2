//! A saved conversation meets a swarm or a format that has changed.

use swarm_core::builder::{AgentSpec, AnyTool, Dynamic, SwarmBuilder};
use swarm_core::{Money, Price, State};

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

#[tokio::test]
async fn a_saved_step_that_its_flow_does_not_have_is_an_error() {
    let swarm = office(&[("main", "sign")]);
    let state = saved(&paused(&swarm).await).replace(r#""index":0"#, r#""index":1"#);
    assert_has!(swarm.resume(serde_json::from_str(&state).unwrap()).unwrap_err(), "`main`");
}

/// A chat among these agents, in which each hands over to the next and the last goes back.
fn line(agents: &[&str], model: &ScriptedModel) -> Swarm<Dynamic> {
    let mut builder = SwarmBuilder::new("Office");
    builder.add_agents(agents.iter().map(|name| AgentSpec::new(*name, "Help."))).start(agents[0]);
    for pair in agents.windows(2) {
        builder.handoffs(pair[0], [pair[1]]);
    }
    if let [_, .., last] = agents {
        builder.then(last, "back");
    }
    builder.build(model.model()).unwrap()
}

#[tokio::test]
async fn a_failed_turn_goes_on_with_a_new_start_agent_but_not_with_none() {
    let model = script([]).then_error(outage()).then(say("Hello."));
    let mut chat = line(&["old"], &model).conversation(());
    chat.send("Hi.").await.unwrap_err();
    let error = office(&[("main", "sign")]).resume(reloaded(&chat)).unwrap_err();
    assert_has!(error, "no `start` agent");
    let mut chat = line(&["new"], &model).resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.proceed().await.unwrap().agent(), "new");
}

#[tokio::test]
async fn neither_a_return_nor_a_rewind_goes_to_an_agent_that_has_gone() {
    let model = script([to("b"), say("B here."), to("c")]).then_error(outage());
    let model = model.then(say("C here.")).then(say("A here."));
    let mut chat = line(&["a", "b", "c"], &model).conversation(());
    chat.send("Hi.").await.unwrap();
    chat.send("More.").await.unwrap_err();
    let mut chat = line(&["a", "c"], &model).resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.proceed().await.unwrap().agent(), "c");
    assert_eq!(chat.regenerate().await.unwrap().agent(), "a");
    line(&["a", "c"], &model).resume(reloaded(&chat)).unwrap();
}

/// One version of a swarm, in which an invoice has this type.
macro_rules! invoices {
    ($version:ident, $Invoice:ty) => {
        mod $version {
            use crate::support::*;

            /// Handles an invoice.
            #[agent]
            fn billing(invoice: $Invoice) -> String {
                format!("Handle {invoice}.")
            }

            agents!(desk);

            swarm! { pub Desk() { agents: [desk, billing]; start: desk; desk -> billing; } }
        }
    };
}

invoices!(named, String);
invoices!(numbered, u32);

#[tokio::test]
async fn the_check_foresees_a_payload_that_no_longer_loads() {
    let model = script([call("transfer_to_billing", json!({ "invoice": "R-7" })), say("Yes?")]);
    let mut chat = named::Desk::new(model.model()).conversation(());
    chat.send("Hi.").await.unwrap();
    let error = numbered::Desk::new(model.model()).check_upgrade(reloaded(&chat)).unwrap_err();
    assert_has!(error, "the payload of `billing` does not load");
}

#[tokio::test]
async fn a_saved_deferred_call_that_has_lost_its_call_is_an_error() {
    let mut builder = SwarmBuilder::<()>::new("Office");
    builder.add_tool(AnyTool::of::<sign>().deferred());
    builder.add_agent(AgentSpec::new("desk", "Help.").tools(["sign"])).start("desk");
    let swarm = builder.build(script([calls(["sign"]), say("It waits.")]).model()).unwrap();
    let mut chat = swarm.conversation(());
    chat.send("Sign.").await.unwrap();
    let mut state = json!(chat.state());
    let rows = state.pointer_mut("/progress/deferred/0/calls/rows").unwrap();
    (rows["states"], rows["message"]["calls"]) = (json!([]), json!([]));
    assert_has!(swarm.resume(serde_json::from_value(state).unwrap()).unwrap_err(), "damaged");
}

#[tokio::test]
async fn one_agents_charges_do_not_hide_what_another_used_before_there_were_prices() {
    let model = script([to("b").with_usage(10, 0)]).then_error(outage());
    let model = model.then(say("Here.").with_usage(50, 0));
    let build = |model: Model| {
        let mut builder = SwarmBuilder::<()>::new("Office");
        builder.add_agents(["a", "b"].map(|name| AgentSpec::new(name, "Help.")));
        builder.start("a").handoffs("a", ["b"]).build(model).unwrap()
    };
    let mut chat = build(model.model()).conversation(());
    chat.send("Hi.").await.unwrap_err();
    let priced = model.model().price(Price::per_million(Money::ZERO, Money::ZERO));
    let mut chat = build(priced).resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    let costs = chat.costs();
    assert_eq!((costs.total().usage.input_tokens, costs.by_agent()["a"].amount), (60, None));
}

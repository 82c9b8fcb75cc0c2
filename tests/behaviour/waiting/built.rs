//! The same options on tools that are made at run time.

use swarm_core::builder::{AgentSpec, AnyTool, BuildError, Dynamic, SwarmBuilder};

use super::*;

fn build(tool: AnyTool<u32>, model: Model) -> Result<Swarm<Dynamic<u32>>, BuildError> {
    let mut builder = SwarmBuilder::<u32>::new("Desk");
    builder.add_agent(AgentSpec::new("desk", "Help.").tools([tool.name()]));
    builder.add_tool(tool);
    builder.start("desk").build(model)
}

fn refund() -> AnyTool<u32> {
    let schema = json!({ "properties": { "euros": { "type": "integer" } } });
    AnyTool::new("refund", "Refunds.", schema, |arguments| async move { Ok(arguments) })
}

fn pick() -> AnyTool<u32> {
    let answer = json!({ "$ref": "#/$defs/Row", "$defs": { "Row": { "type": "integer" } } });
    AnyTool::external("pick", "Picks a row.", json!({}), answer)
}

#[tokio::test]
async fn a_built_tool_is_checked_deferred_and_edited() {
    let tool = refund()
        .check(|arguments, limit| {
            let fits = arguments["euros"].as_u64() <= Some(u64::from(*limit));
            async move { if fits { Ok(()) } else { Err(ToolError::new("Too much.")) } }
        })
        .approval_if_async(|arguments, _| std::future::ready(Ok(arguments["euros"] != 5)))
        .deferred();
    let reply = calls([r#"refund {"euros":5}"#, r#"refund {"euros":500}"#, REFUND]);
    let model = script([reply, say("It waits."), say("Sent.")]);
    let mut chat = build(tool, model.model()).unwrap().conversation(100);
    chat.send("Refund me.").await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Ok, CallStatus::Refused, CallStatus::Deferred]);
    decide(&mut chat, Decision::approve().arguments(json!({ "euros": 60 })));
    chat.proceed().await.unwrap();
    assert!(last_call(&chat).result.starts_with(r#"{"euros":60}"#));
}

#[tokio::test]
async fn a_built_external_tool_takes_an_answer_that_fits_its_schema() {
    let model = script([calls(["pick"]), say("Done.")]);
    let mut chat = build(pick(), model.model()).unwrap().conversation(0);
    chat.send("A seat.").await.unwrap();
    let error = chat.decide(&pending_id(&chat), Decision::answer("window")).unwrap_err();
    assert_kind!(error, ErrorKind::InvalidDecision(_));
    decide(&mut chat, Decision::answer(14));
    chat.proceed().await.unwrap();
    assert_eq!(results(&chat), ["14"]);
}

#[tokio::test]
async fn an_approval_does_not_carry_over_to_a_tool_that_has_become_external() {
    let model = script([calls(["pick"])]);
    let before = AnyTool::new("pick", "Picks a row.", json!({}), |_| async { Ok(json!(1)) });
    let mut chat = build(before.approval(), model.model()).unwrap().conversation(0);
    chat.send("A seat.").await.unwrap();
    decide(&mut chat, Decision::approve());
    let mut chat = build(pick(), model.model()).unwrap().resume(reloaded(&chat)).unwrap();
    assert!(chat.proceed().await.unwrap().pending()[0].is_external());
}

#[tokio::test]
async fn the_schema_of_an_answer_may_refer_to_itself() {
    let tree = json!({ "type": "array", "items": { "$ref": "#" } });
    let tool = AnyTool::external("pick", "Picks a tree.", json!({}), tree);
    let mut chat = build(tool, script([calls(["pick"])]).model()).unwrap().conversation(0);
    let id = chat.send("A tree.").await.unwrap().pending()[0].id().to_owned();
    assert!(chat.decide(&id, Decision::answer(json!([{ "answer": [] }]))).is_err());
    chat.decide(&id, Decision::answer(json!([[], [[]]]))).unwrap();
}

#[test]
fn options_that_contradict_each_other_do_not_build() {
    let unusable = AnyTool::external("ask", "Asks.", json!({}), json!({ "$ref": "#/$defs/None" }));
    let cases = [
        (refund().deferred(), "never wait"),
        (pick().approval(), "wait already"),
        (unusable, "cannot be used"),
    ];
    for (tool, cause) in cases {
        assert_has!(build(tool.clone(), script([]).model()).unwrap_err(), cause);
        let swarm = build(refund().named("other"), script([]).model()).unwrap();
        assert_has!(swarm.tools_for_agent("desk", [tool]).unwrap_err(), cause);
    }
}

//! What opens is what was saved, and what was removed is not saved.

use serde_json::Value;
use swarm_core::builder::{AgentSpec, AnyTool, Dynamic, SwarmBuilder};
use swarm_core::history::ProviderState;
use swarm_core::hooks::{self, At, Point};

use crate::memory_store::Memory;
use crate::support::*;

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!(1), |inner, _| json!([inner]))
}

#[data]
#[derive(Clone, Default)]
struct Account {
    token: Option<String>,
    score: Option<f64>,
    notes: Value,
}

/// Signs out.
#[tool]
async fn sign_out(ctx: &mut Account) {
    ctx.token = None;
}

/// Nests the notes.
#[tool]
async fn nest(levels: usize, ctx: &mut Account) {
    ctx.notes = nested(levels);
}

/// Measures nothing.
#[tool]
async fn measure() -> Option<f64> {
    Some(f64::NAN)
}

/// Files a measure.
#[tool]
async fn file(measure: Option<f64>) -> bool {
    measure.is_some()
}

/// Finds that there is no measure.
#[tool]
async fn find() -> Option<Option<f64>> {
    Some(None)
}

/// Waits for a person.
#[tool(approval)]
async fn confirm() {}

agents!(desk[sign_out, nest], clerk);

swarm! {
    Bank(ctx: Account) {
        agents: [desk, clerk];
        start: desk;
        desk -> clerk;
        flow survey = measure -> file;
        flow search = find;
        flow leave = sign_out, confirm;
    }
}

#[tokio::test(start_paused = true)]
async fn a_deep_context_opens_again_or_is_refused_with_the_cause() {
    for (levels, fits) in [(61, true), (95, true), (96, false), (200, false)] {
        let model = script([call("nest", json!({ "levels": levels }))]);
        let model = if fits { model.then(say("Done.")) } else { model };
        let (swarm, store) = (Bank::new(model.model()).record_changes(true), Memory::default());
        let mut chat = swarm.open(&store, "id", Account::default()).await.unwrap();
        let sent = chat.send("Nest.").await;
        let opened = swarm.open(&store, "id", Account::default()).await.unwrap();
        if fits {
            assert_eq!(opened.context().notes, nested(levels));
            assert_eq!(swarm.resume(reloaded(&chat)).unwrap().context().notes, nested(levels));
        } else {
            assert_has!(sent.unwrap_err(), "notes", "96 levels");
            assert!(serde_json::to_string(chat.state()).is_err());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_deep_result_in_a_flow_opens_again_or_fails_its_step() {
    for (levels, fits) in [(90, true), (120, false)] {
        let mut builder = SwarmBuilder::<()>::new("Deep");
        let schema = json!({ "type": "object" });
        builder.add_tool(AnyTool::new("dig", "Digs.", schema.clone(), move |_| async move {
            Ok(nested(levels))
        }));
        builder.add_tool(
            AnyTool::new("sign", "Signs.", schema, |_| async { Ok(json!(1)) }).approval(),
        );
        builder.flow("inner", "dig -> sign").flow("outer", "inner");
        let (swarm, store) = (builder.build(script([]).model()).unwrap(), Memory::default());
        let mut chat = swarm.open(&store, "id", ()).await.unwrap();
        match chat.run(swarm.flow("outer").unwrap(), "Go.").await {
            Ok(_) => assert!(fits),
            Err(error) => assert_has!(error, "outer/inner/dig", "96 levels"),
        }
        let opened = swarm.open(&store, "id", ()).await.unwrap();
        assert_eq!(opened.state().steps(), chat.state().steps());
        assert_eq!(swarm.resume(reloaded(&chat)).unwrap().pending().len(), usize::from(fits));
    }
}

#[tokio::test]
async fn a_nan_is_neither_saved_nor_passed_on_as_none() {
    let swarm = Bank::new(script([]).model());
    let chat = swarm.conversation(Account { score: Some(f64::NAN), ..Account::default() });
    assert_has!(serde_json::to_string(chat.state()).unwrap_err(), "score", "NaN");
    let error = swarm.conversation(Account::default()).run(Bank::survey, "Go.").await.unwrap_err();
    assert_eq!(error.step().unwrap().name(), "measure");
}

#[tokio::test]
async fn nor_is_anything_else_that_would_read_back_changed() {
    let swarm = Bank::new(script([]).model());
    let notes = json!({ "$serde_json::private::RawValue": "x" });
    let chat = swarm.conversation(Account { notes, ..Account::default() });
    assert_has!(serde_json::to_string(chat.state()).unwrap_err(), "notes", "reserved");
    let error = swarm.conversation(Account::default()).run(Bank::search, "Go.").await.unwrap_err();
    assert_eq!(error.step().unwrap().name(), "find");
    let chat = Quotas::new(script([]).model()).conversation(Quota { left: 0 });
    assert_has!(serde_json::to_string(chat.state()).unwrap_err(), "/left");
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Quota {
    #[serde(default = "hundred", skip_serializing_if = "is_zero")]
    left: u32,
}

fn hundred() -> u32 {
    100
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

swarm! { Quotas(ctx: Quota) { agents: [clerk]; start: clerk; } }

#[tokio::test]
async fn a_paused_stage_does_not_keep_a_token_that_its_writer_has_cleared() {
    let swarm = Bank::new(script([]).model());
    let swarm = swarm.label_changes("any", |_| std::panic::resume_unwind(Box::new("boom")));
    let mut chat =
        swarm.conversation(Account { token: Some("TOKEN-1".into()), ..Account::default() });
    assert_eq!(chat.run(Bank::leave, "Go.").await.unwrap().outcome(), Outcome::Paused);
    assert_lacks!(saved(&chat), "TOKEN-1");
}

#[derive(Clone, serde::Deserialize)]
struct Explosive(bool);

impl serde::Serialize for Explosive {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0 {
            std::panic::resume_unwind(Box::new("boom"));
        }
        serializer.serialize_bool(self.0)
    }
}

/// Arms the context.
#[tool]
async fn arm(ctx: &mut Explosive) {
    ctx.0 = true;
}

agents!(sapper[arm]);

swarm! { Range(ctx: Explosive) { agents: [sapper]; start: sapper; } }

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_contexts_serialize_is_an_error() {
    let (swarm, store) = (Range::new(script([calls(["arm"])]).model()), Memory::default());
    let mut chat = swarm.open(&store, "id", Explosive(false)).await.unwrap();
    assert_has!(chat.send("Arm it.").await.unwrap_err(), "panicked: boom");
}

#[tokio::test(start_paused = true)]
async fn a_token_that_a_tool_clears_is_kept_only_on_request() {
    for record in [false, true] {
        let model = script([calls(["sign_out"]), say("Bye.")]);
        let swarm = Bank::new(model.model()).record_changes(record);
        let swarm = swarm.label_changes("signed out", |change| change.path == "/token");
        let (store, token) = (Memory::default(), Some("TOKEN-1".into()));
        let mut chat =
            swarm.open(&store, "id", Account { token, ..Account::default() }).await.unwrap();
        chat.send("Sign me out.").await.unwrap();
        assert_eq!((saved(&chat) + &store.text("id").unwrap()).contains("TOKEN-1"), record);
        assert_eq!(chat.history().calls().next().unwrap().labels, ["signed out"]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_hook_masks_survives_nowhere_in_the_reply() {
    let padding = "x".repeat(5_000);
    let with_copies = |mut reply: Reply| {
        reply.reasoning = Some(format!("The PIN is PIN-4417. {padding}"));
        reply.provider_state =
            Some(ProviderState { origin: "any".into(), data: "PIN-4417".into() });
        reply
    };
    let note = json!({ "note": format!("PIN-4417 {padding}") });
    let note = call("transfer_to_clerk", note.clone()).and_call("transfer_to_clerk", note);
    let model = script([with_copies(note), with_copies(say("It is PIN-4417."))]);
    let mask = hooks::from_fn(|point, _: At<'_, Account>| {
        match point {
            Point::Reply(reply) => reply.text = reply.text.replace("PIN-4417", "****"),
            Point::Transfer(transfer) => transfer.note = Some("****".into()),
            _ => {}
        }
        Ok(())
    });
    let (swarm, store) = (Bank::new(model.model()).hook(mask), Memory::default());
    let mut chat = swarm.open(&store, "id", Account::default()).await.unwrap();
    assert_eq!(chat.send("My PIN?").await.unwrap().text(), "It is ****.");
    assert_lacks!(saved(&chat) + &store.text("id").unwrap(), "PIN-4417");
    let arguments: Vec<_> = chat.history().calls().map(|call| &*call.arguments).collect();
    assert_eq!(arguments, [r#"{"note":"****"}"#, "{}"]);
}

fn pair(second: &str, model: &ScriptedModel) -> Swarm<Dynamic> {
    let mut builder = SwarmBuilder::<()>::new("Pair");
    builder.add_agent(AgentSpec::new("a", "Help.")).add_agent(AgentSpec::new(second, "Help."));
    builder.start("a").handoffs("a", [second]).handoffs(second, ["a"]);
    builder.build(model.model()).unwrap()
}

#[tokio::test]
async fn a_chat_opens_once_an_agent_that_it_has_left_is_renamed() {
    let model = script([to("b"), to("a"), say("Back."), say("Still here.")]);
    let mut chat = pair("b", &model).conversation(());
    chat.send("Hi.").await.unwrap();
    let mut chat = pair("c", &model).resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.send("Hello?").await.unwrap().agent(), "a");
}

#[tokio::test(start_paused = true)]
async fn a_store_does_not_keep_the_snapshot_of_a_large_context() {
    let (token, notes) = (Some("TOKEN-1".into()), json!("x".repeat(5_000)));
    let (swarm, store) = (Bank::new(script([]).model()), Memory::default());
    let mut chat = swarm.open(&store, "id", Account { token, notes, score: None }).await.unwrap();
    assert_eq!(chat.run(Bank::leave, "Go.").await.unwrap().outcome(), Outcome::Paused);
    assert_lacks!(store.text("id").unwrap(), "TOKEN-1");
}

#[tokio::test]
async fn an_input_that_is_too_deep_to_open_again_is_refused() {
    let schema = json!({ "properties": { "notes": {} } });
    let mut builder = SwarmBuilder::<()>::new("Deep");
    builder.add_tool(AnyTool::new("file", "Files.", schema, |_| async { Ok(json!(1)) }));
    let swarm = builder.flow("filing", "file").build(script([]).model()).unwrap();
    let mut chat = swarm.conversation(());
    let flow = swarm.flow("filing").unwrap().input(nested(120));
    assert_has!(chat.run(flow, "Go.").await.unwrap_err(), "an input is unusable");
    assert!(!chat.state().is_open());
}

#[tokio::test]
async fn a_failure_is_remembered_until_the_turn_goes_on() {
    let swarm = pair("b", &script([]).then_error(outage()).then(say("Hello.")));
    let mut chat = swarm.conversation(());
    chat.send("Hi.").await.unwrap_err();
    assert!(reloaded(&chat).has_failed());
    chat.proceed().await.unwrap();
    assert!(!reloaded(&chat).has_failed());

    let mut chat = Bank::new(script([]).model()).conversation(Account::default());
    chat.run(Bank::leave, "Go.").await.unwrap();
    assert!(chat.state().is_open() && !chat.state().has_failed());
}

#[tokio::test]
async fn the_list_of_senders_does_not_grow_for_ever() {
    let model = script((0..20).flat_map(|_| [to("b"), to("a"), say("Back.")]));
    let mut chat = pair("b", &model).conversation(());
    for _ in 0..20 {
        chat.send("Hi.").await.unwrap();
    }
    assert_eq!(json!(chat.state())["progress"]["senders"].as_array().unwrap().len(), 32);
}

#[tokio::test(start_paused = true)]
async fn a_stored_conversation_that_is_incomplete_or_too_new_is_refused() {
    use swarm_core::store::Store;

    let (swarm, store) = (pair("b", &script([say("Hello.")])), Memory::default());
    swarm.open(&store, "id", ()).await.unwrap().send("Hi.").await.unwrap();
    let mut stored = store.load("id").await.unwrap().unwrap();
    stored.records.pop();
    assert_has!(stored.state().unwrap_err(), "not those that its head counts");
    stored.head = stored.head.replace(r#""version":2"#, r#""version":3"#);
    assert_has!(stored.state().unwrap_err(), "format 3");
}

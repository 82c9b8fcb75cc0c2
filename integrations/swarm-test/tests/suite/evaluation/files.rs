//! Cases from a file, and from a saved conversation.

use swarm_core::State;

use super::*;

const REFUND: &str = r#"{"name": "Zoë", "context": {"vip": true}, "messages": ["sign_in Zoë", "to billing; refund 60; say It is http://x/#, ]"], "decisions": [{"tool": "refund", "decision": "approve"}], "calls": ["sign_in", {"tool": "refund", "arguments": {"euros": 60}}], "never_calls": "track", "path": ["triage", "billing"], "says": [["nope", "http://x/#, ]"]], "never_says": 404, "final_context": {"customer": "Zoë", "vip": true}, "goal": null}"#;
const COUNT: &str =
    r#"{"id": 2, "flow": "count", "message": "track A; answer 7", "says": 8, "data": [1]}"#;

fn load(bytes: impl AsRef<[u8]>) -> Result<Vec<Case<Shop>>, Error> {
    let folder = folder();
    std::fs::write(folder.path().join("cases.json"), bytes).unwrap();
    Case::load(folder.path().join("cases.json"), Visit::default())
}

#[tokio::test]
async fn a_file_is_read_however_it_was_saved() {
    let list = format!("[\n{REFUND},\n{COUNT}\n]\n");
    let cases = load(&list).unwrap();
    let utf_16 = format!("\u{feff}{list}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        format!("\u{feff}{}", list.replace('\n', "\r\n")).into_bytes(),
        utf_16,
        format!("{REFUND}\n\n{COUNT}").into(),
        format!("{{\"title\": \"x\", \"cases\": {list}}}").into(),
        format!("// Ours.\n[{REFUND}, /* and */ {COUNT},\n]").into(),
    ] {
        assert_eq!(format!("{:?}", load(variant).unwrap()), format!("{cases:?}"));
    }
    assert_eq!((cases[1].name(), cases[1].data()), ("2", &json!([1])));

    let results = evaluation(&folder(), Model::from_fn(obey)).cases(cases).run().await.unwrap();
    let reasons = vec!["never said \"8\"\nits last answer: \"7\"".into()];
    assert_eq!(verdicts(&results), [Verdict::Passed, Verdict::Failed { reasons }]);
}

#[test]
fn a_mistake_in_a_file_is_named() {
    let second = |fields: &str| format!("[\n{COUNT},\n{{\"name\": \"a\", {fields}}}]");
    for (text, expected) in [
        (second(r#""sais": "x""#), "case 2, from line 3: sais: unknown field `sais`"),
        (second(r#""says": "x", "says": "y""#), "duplicate field `says`"),
        (second(r#""says": 4.20"#), "says: expected a text in quotes"),
        (second(r#""context": {"vipp": true}"#), "context: it has no field `vipp`"),
        (second(r#""context": {"vip": "yes"}"#), "context: vip: invalid type"),
        (second(r#""calls": [{"tool": "track", "args": {}}]"#), "calls: unknown field `args`"),
        (second(r#""says" "x""#), "it is not JSON: expected `:` at line 3"),
        (second(&format!("\"data\": {}{}", "[".repeat(9999), "]".repeat(9999))), "recursion limit"),
        (" \n".into(), "it holds no cases"),
    ] {
        assert_has(load(text).unwrap_err(), expected);
    }
    assert_has(load(b"{\"name\": \"Zo\xeb\"}").unwrap_err(), "it is not in UTF-8");
}

#[tokio::test]
async fn a_saved_conversation_gives_its_messages_decisions_and_calls() {
    let mut chat = Shop::new(Model::from_fn(obey), Db::default()).conversation(Visit::default());
    chat.send("to billing; refund 60; refund 60").await.unwrap();
    for decision in [Decision::reject("No."), Decision::approve()] {
        chat.decide(chat.pending()[0].id(), decision).unwrap();
        chat.proceed().await.unwrap();
    }
    chat.notify("The parcel is late.").await.unwrap();
    chat.append_reply("kim", "Kim here.").await.unwrap();
    chat.append_message("Thanks, Kim.").await.unwrap();
    chat.send("say Bye.").await.unwrap();
    let state: State = serde_json::from_value(json!(chat.state())).unwrap();

    let words = |state: &State| {
        Vec::from_iter(state.history().messages().iter().map(|it| (it.role, it.text.clone())))
    };
    let expected = words(&state);
    let case = Case::from_conversation("ticket", Visit::default(), &state)
        .unwrap()
        .calls(Order::InOrder, Call::all_in(&state))
        .check("one refund", |trial| trial.dependency::<Db>().refunds().len() == 1)
        .check("the same", move |trial| assert_eq!(words(trial.conversation().state()), expected));
    passes(case).await;

    chat.run(Shop::count, "answer 1; ").await.unwrap();
    let refused = Case::<Shop>::from_conversation("ticket", Visit::default(), chat.state());
    assert_has(refused.unwrap_err(), "the application ran a flow");
}

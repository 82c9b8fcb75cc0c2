//! Text as people and models really write it.

use super::*;

#[tokio::test]
async fn a_text_is_found_however_it_is_typed() {
    let pairs = [
        ("café", "CAFE\u{301}"),
        ("5 euros", "5\u{a0}euros"),
        ("5 %", "5\u{202f}%"),
        ("on Friday", "on \r\nFriday"),
        ("can't", "can’t"),
        ("A-1", "A\u{2011}1"),
        ("refund", "re\u{ad}fund\u{200b}"),
        ("Straße", "STRASSE"),
        ("οδος", "ΟΔΟΣ"),
    ];
    for (wanted, written) in pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
        passes(case(&format!("say {written}")).says(wanted)).await;
        failure(case(&format!("say {written}")).never_says(wanted)).await;
    }
    for (wanted, written) in [("cafe", "cafe\u{301}"), ("52", "5²"), (" 5 ", "a 15 b")] {
        failure(case(&format!("say {written}")).says(wanted)).await;
    }
}

#[tokio::test]
async fn a_name_is_the_same_however_it_is_typed() {
    let run = async |names: &[&str]| {
        let named = |name: &&str| Case::new(*name, Visit::default()).user("say Hi.").says("hi");
        evaluation(&folder(), Model::from_fn(obey)).cases(names.iter().map(named)).run().await
    };
    let (plain, pasted) = ("café order", "cafe\u{301}\u{a0}order ");
    let baseline = run(&[plain]).await.unwrap();
    let comparison = run(&[pasted]).await.unwrap().compare(&baseline).unwrap();
    assert_eq!(
        comparison.to_string(),
        "Against the baseline, on 1 case: 100% -> 100%, within noise (p = 1.000)"
    );
    assert_has(run(&[plain, pasted]).await.unwrap_err(), "the name of an earlier one");
}

#[tokio::test]
async fn a_reply_cannot_turn_the_table_round() {
    let case = case("say a\u{202e}b\u{2028}c").check("quoted", |it| Err(it.answer().to_owned()));
    let results = evaluation(&folder(), Model::from_fn(obey)).case(case).run().await.unwrap();
    assert_has(&results, r"failed: a\u{202e}b\u{2028}c");
    assert!(!results.to_string().contains(['\u{202e}', '\u{2028}']));
}

#[test]
fn a_check_beside_the_list_of_cases_is_not_ignored() {
    let folder = folder();
    let path = folder.path().join("cases.json");
    let text = r#"{ "never_says": "x", "cases": [{ "name": "a", "messages": "b", "says": "c" }] }"#;
    std::fs::write(&path, text).unwrap();
    let error = Case::<Shop>::load(&path, Visit::default()).unwrap_err();
    assert_has(error, "`never_says` belongs in each case");
}

#[tokio::test]
async fn arguments_are_checked_as_the_tool_took_them() {
    let large = || Call::any().when(|arguments| arguments["euros"].as_u64() > Some(30));
    for euros in ["40", "+40", "040.0"] {
        let refund = || case(&format!("to billing; refund {euros}"));
        assert_has(failure(refund().never_calls(large())).await, r#""euros":40}"#);
        failure(refund().never_calls(Call::any().with(json!({ "euros": 40 })))).await;
    }

    let mut chat = Shop::new(Model::from_fn(obey), Db::default()).conversation(Visit::default());
    chat.send("to billing; refund +60").await.unwrap();
    chat.approve(chat.pending()[0].id()).unwrap();
    chat.proceed().await.unwrap();
    let kept = Case::from_conversation("kept", Visit::default(), chat.state()).unwrap();
    passes(kept.calls(Order::Exact, Call::all_in(chat.state()))).await;
}

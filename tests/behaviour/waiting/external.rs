//! Calls that somebody else performs.

use swarm_core::hooks::{self, Point, Refusal};

use super::*;
use crate::memory_store::Memory;

const PICK: &str = r#"pick_seat {"flight":"LH400"}"#;

#[tokio::test(start_paused = true)]
async fn an_answer_is_checked_against_the_return_type_and_becomes_the_result() {
    let (shop, mut chat) = shop([calls([PICK]), say("14C it is.")]);
    let turn = chat.send("A seat, please.").await.unwrap();
    assert!(turn.outcome() == Outcome::Paused && turn.pending()[0].is_external());
    let id = pending_id(&chat);
    assert_eq!(chat.preview(&id).unwrap().answer.unwrap()["required"], json!(["row", "letter"]));
    let huge = json!({ "row": 1, "letter": "C".repeat(2 << 20) });
    let misfits = [
        (Decision::approve(), "`pick_seat` is external"),
        (Decision::answer(json!({ "row": 300, "letter": "C" })), "row"),
        (Decision::answer(json!(null)), "answer"),
        (Decision::answer(huge), "over the limit"),
    ];
    for (decision, cause) in misfits {
        assert_has!(chat.decide(&id, decision).unwrap_err(), cause);
    }
    decide(&mut chat, Decision::answer(json!({ "row": "14", "letter": "C" })).by("ada"));
    let mut chat = shop.swarm.resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(results(&chat), [r#"{"row":14,"letter":"C"}"#]);
    assert_eq!(verdicts(last_call(&chat)), ["answered"]);
}

#[tokio::test(start_paused = true)]
async fn as_a_step_its_answer_is_the_typed_output() {
    let (_, mut chat) = shop([]);
    chat.run(Shop::seating, "LH400").await.unwrap();
    assert_eq!(chat.pending()[0].arguments()["flight"], "LH400");
    decide(&mut chat, Decision::answer(json!({ "row": 14, "letter": "C" })));
    let seat: Seat = chat.proceed().await.unwrap().output().unwrap();
    assert_eq!(seat, Seat { row: 14, letter: "C".into() });
}

#[tokio::test(start_paused = true)]
async fn an_answer_stands_whatever_has_changed_since_the_call_was_listed() {
    let (shop, mut chat) = shop([calls(["sign"]), say("Please sign."), say("Thanks.")]);
    assert_eq!(chat.send("Go on.").await.unwrap().outcome(), Outcome::Answered);
    shop.bank.close();
    decide(&mut chat, Decision::answer(()));
    chat.send("Signed.").await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Deferred, CallStatus::Ok]);
}

#[tokio::test(start_paused = true)]
async fn hooks_see_the_call_before_it_is_listed_and_the_answer_before_the_model_does() {
    let (shop, _) = shop([calls([r#"pick_seat {"flight":"XX1"}"#, PICK]), say("Done.")]);
    let swarm = shop.swarm.hook(hooks::from_fn(|point, _| {
        match point {
            Point::Call { arguments, .. } if arguments["flight"] == "XX1" => {
                return Err(Refusal::new("no such flight"));
            }
            Point::Call { arguments, .. } => arguments["flight"] = "LH 400".into(),
            Point::Result { result, .. } => *result = Ok("withheld".into()),
            _ => {}
        }
        Ok(())
    }));
    let mut chat = swarm.conversation(visit());
    assert_eq!(chat.send("A seat.").await.unwrap().pending()[0].arguments()["flight"], "LH 400");
    decide(&mut chat, Decision::answer(json!({ "row": 14, "letter": "C" })));
    chat.proceed().await.unwrap();
    assert_eq!(results(&chat), ["Refused: no such flight", "withheld"]);
}

#[tokio::test(start_paused = true)]
async fn what_a_hook_takes_out_of_an_answer_never_reaches_the_store() {
    for (refuses, saves) in [(false, false), (false, true), (true, false), (true, true)] {
        let ((shop, _), store) = (shop([calls([PICK]), say("Done.")]), Memory::default());
        let log = shop.log.clone();
        let swarm = shop.swarm.hook(hooks::from_fn(move |point, at| {
            if let Point::Result { result: Ok(seat), .. } = point {
                log.push(format!("{} {}", at.path, at.call_id.unwrap()));
                seat["letter"] = "?".into();
                return if refuses { Err(Refusal::new("a secret")) } else { Ok(()) };
            }
            Ok(())
        }));
        let open = async || swarm.open(&store, "c1", visit()).await.unwrap();
        let mut chat = open().await;
        let id = chat.send("A seat.").await.unwrap().pending()[0].id().to_owned();
        decide(&mut chat, Decision::answer(json!({ "row": 14, "letter": "hunter2" })));
        if saves {
            chat.save().await.unwrap();
            assert_lacks!(store.text("c1").unwrap(), "hunter2");
            chat = open().await;
        }
        chat.proceed().await.unwrap();
        assert_lacks!(store.text("c1").unwrap(), "hunter2");
        assert_has!(results(&chat)[0], if refuses { "withheld: a secret" } else { r#""?""# });
        assert_eq!(shop.log.entries(), [format!("desk {id}")]);
    }
}

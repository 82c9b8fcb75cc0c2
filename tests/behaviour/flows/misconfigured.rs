//! A wrong key, or another fault of a model's setup, is never taken for a step's own failure.

use ModelErrorKind::{Auth, BadRequest, Config, Quota, RateLimit, Refusal, Server, Unsupported};

use crate::support::*;

/// Lists the items.
#[tool]
fn items() -> Vec<u32> {
    vec![1, 2, 3]
}

agents!(desk, cheap, strong, down);

swarm! {
    Audit() {
        agents: [desk, cheap, strong, down];
        start: desk;
        desk -> ask;

        flow ask = cheap;
        flow check = items -> each try cheap;
        flow escalate = cheap or strong;
        flow both = down, cheap;
        flow guarded = try both;
    }
}

fn failing(error: ModelError) -> Model {
    Model::from_fn(move |_| Err(error.clone())).retries(0)
}

fn working() -> Model {
    Model::from_fn(|request| {
        Ok(match (request.agent, request.messages.len()) {
            ("desk", 1) => calls(["ask"]),
            (agent, _) => say(agent),
        })
    })
}

fn audit(cheap_model: Model) -> Swarm<Audit> {
    Audit::new(working()).model_for::<cheap>(cheap_model).model_for::<down>(failing(outage()))
}

fn wrong_key() -> Model {
    failing(ModelError::new(Auth, "the key is wrong"))
}

#[tokio::test]
async fn or_catches_only_what_no_person_has_to_mend() {
    let rejected = |status, message| ModelError::new(BadRequest, message).with_status(status);
    let of_kind = |kind| ModelError::new(kind, "no");
    for (error, is_caught) in [
        (of_kind(Auth), false),
        (of_kind(Config), false),
        (of_kind(Quota), false),
        (rejected(404, "The model `image-reader` does not exist"), false),
        (rejected(400, "This input was flagged."), true),
        (rejected(400, "Could not process image"), true),
        (rejected(400, "The PDF specified was not valid."), true),
        (rejected(413, "Too large."), true),
        (of_kind(Server), true),
        (of_kind(RateLimit), true),
        (of_kind(Refusal), true),
        (of_kind(Unsupported), true),
    ] {
        let swarm = audit(failing(error.clone())).recover_from_overflow(false);
        let run = swarm.conversation(()).run(Audit::escalate, "Go.").await;
        assert_eq!(run.is_ok(), is_caught, "{error:?}");
    }
}

#[tokio::test]
async fn a_wrong_key_fails_a_try_and_the_run_goes_on_once_it_is_mended() {
    let mut chat = audit(wrong_key()).conversation(());
    let error = chat.run(Audit::check, "Go.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Model(error) if error.kind() == Auth);
    assert_eq!(error.step().unwrap().name(), "cheap");

    let turn = audit(working()).resume(reloaded(&chat)).unwrap().proceed().await.unwrap();
    let findings: Vec<Result<String, swarm_core::StepError>> = turn.output().unwrap();
    assert_eq!(findings, vec![Ok("cheap".to_owned()); 3]);
}

#[tokio::test]
async fn an_outage_beside_it_does_not_hide_it() {
    let error = audit(wrong_key()).conversation(()).run(Audit::guarded, "Go.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Model(error) if error.kind() == Auth);
}

#[tokio::test]
async fn nor_does_the_caller_of_a_nested_chat() {
    let mut chat = audit(wrong_key()).conversation(());
    assert_has!(chat.send("Go.").await.unwrap_err(), "the key is wrong");

    let mut chat = audit(working()).resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(results(&chat), ["cheap"]);
}

#[tokio::test]
async fn a_models_own_fallback_still_takes_over() {
    let swarm = audit(wrong_key().fallback(working()));
    assert_eq!(swarm.conversation(()).run(Audit::escalate, "Go.").await.unwrap().text(), "cheap");
}

//! Recording a run, and replaying it.

use std::path::{Path, PathBuf};

use swarm_core::models::{ModelError, ModelErrorKind, Reply, Request, ScriptedModel};
use swarm_core::prelude::*;
use swarm_core::{Image, Turn, UserMessage};
use swarm_test::{Recorder, Replay, ReplayError};

use crate::desk::{Db, Desk, Shop};

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("recordings/{name}.json"))
}

fn desk(model: Model) -> Swarm<Desk> {
    Desk::new(model, Db { is_fixed: true })
}

async fn ask(
    swarm: Swarm<Desk>,
    message: impl Into<UserMessage>,
) -> Result<Turn, swarm_core::Error> {
    swarm.conversation(Shop::default()).send(message).await
}

async fn recorded(name: &str) -> (PathBuf, Turn) {
    let script = ScriptedModel::new([
        Reply::call("sign_in", json!({ "username": "ada" })).with_usage(30, 4),
        Reply::handoff("orders"),
        Reply::text("Which order, Ada? ✓"),
    ]);
    let model = Recorder::new(script.model(), scratch(name)).model();
    (scratch(name), ask(desk(model), "I am ada.").await.unwrap())
}

#[tokio::test]
async fn a_run_replays_from_a_file_that_holds_each_message_once() {
    let (path, live) = recorded("plain").await;
    let text = std::fs::read_to_string(&path).unwrap();
    assert_eq!(text.matches("I am ada.").count(), 1, "{text}");
    assert_eq!(text.matches("Sign the customer in.").count(), 2, "instructions and tool: {text}");

    let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for text in [text, saved_on_windows] {
        std::fs::write(&path, text).unwrap();
        let replay = Replay::open(&path).unwrap();
        let turn = ask(desk(replay.model()), "I am ada.").await.unwrap();
        assert_eq!(
            (turn.agent(), turn.text(), turn.usage()),
            ("orders", live.text(), live.usage())
        );
        replay.finish();
    }
}

#[tokio::test]
async fn a_changed_request_fails_with_the_difference() {
    let (path, _) = recorded("changed").await;
    for (shared, message, lines) in [
        ("", "I am bo.", "-  I am ada.\n+  I am bo.\n"),
        ("Be kind.", "I am ada.", " instructions of triage:\n+  Be kind.\n"),
    ] {
        let replay = Replay::open(&path).unwrap();
        let error =
            ask(desk(replay.model()).shared_instructions(shared), message).await.unwrap_err();
        assert!(error.to_string().contains("differs from exchange 1 of"), "{error}");
        assert!(error.to_string().contains(lines), "{error}");
        assert_eq!(replay.check().unwrap_err().to_string(), error.to_string());
    }
}

#[tokio::test]
async fn an_extra_request_fails_and_so_does_an_unplayed_reply_even_without_finish() {
    let (path, _) = recorded("counted").await;
    let replay = Replay::open(&path).unwrap();
    ask(desk(replay.model()), "I am ada.").await.unwrap();
    let error = ask(desk(replay.model()), "I am ada.").await.unwrap_err();
    assert!(error.to_string().contains("after the last of the 3"), "{error}");
    replay.check().unwrap_err();

    let panic = std::panic::catch_unwind(|| drop(Replay::open(&path).unwrap())).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("3 left over"));
}

#[tokio::test]
async fn requests_replay_in_any_order_and_errors_replay_as_errors() {
    let limited = ModelError::new(ModelErrorKind::RateLimit, "slow down").with_status(429);
    let script = ScriptedModel::new([Reply::text("one")]).then_error(limited);
    let model = Recorder::new(script.model(), scratch("order")).model();
    let (first, second) =
        (Request::new("a", "First.", vec![]), Request::new("a", "Second.", vec![]));
    model.reply(&first).await.unwrap();
    model.reply(&second).await.unwrap_err();

    let model = Replay::open(scratch("order")).unwrap().model();
    let error = model.reply(&second).await.unwrap_err();
    assert_eq!((error.kind(), error.status()), (ModelErrorKind::RateLimit, Some(429)));
    assert_eq!(model.reply(&first).await.unwrap().text, "one");
}

#[tokio::test]
async fn secrets_stay_out_of_the_file_and_of_differences_and_stand_ins_replace_them() {
    let secret = "hunter\"2";
    let script = ScriptedModel::new([
        Reply::call("sign_in", json!({ "username": secret })),
        Reply::text(format!("{secret} is wrong.")),
    ]);
    let model = script.model().header("x-key", "header-value");
    let model = Recorder::new(model, scratch("secret")).secret("pin", secret).model();
    let link = Image::from_url("https://me:word@example.invalid/a.png?signed=yes").unwrap();
    let message = |pin| UserMessage::new(format!("Try {pin}.")).image(link.clone());
    ask(desk(model), message(secret)).await.unwrap();
    let text = std::fs::read_to_string(scratch("secret")).unwrap();
    for hidden in ["hunter", "header-value", "me:word", "signed"] {
        assert!(!text.contains(hidden), "{hidden}: {text}");
    }

    let replay = || Replay::open(scratch("secret")).unwrap().secret("pin", "stand\\in");
    let turn = ask(desk(replay().model()), message("stand\\in")).await.unwrap();
    assert_eq!(turn.text(), "stand\\in is wrong.");
    let replay = replay();
    ask(desk(replay.model()), message("stand\\in again")).await.unwrap_err();
    assert!(replay.check().unwrap_err().to_string().contains("+  Try [secret pin] again."));
}

#[tokio::test]
async fn a_key_in_the_environment_is_hidden_unasked() {
    // A process cannot safely set its own variables, so this test runs itself with one.
    let Ok(key) = std::env::var("DESK_TEST_API_KEY") else {
        _ = std::fs::remove_file(scratch("key"));
        let child = std::process::Command::new(std::env::current_exe().unwrap())
            .arg("a_key_in_the_environment_is_hidden_unasked")
            .env("DESK_TEST_API_KEY", "not-a-real-key-0123")
            .output();
        assert!(child.unwrap().status.success());
        let text = std::fs::read_to_string(scratch("key")).unwrap();
        return assert!(text.contains("[secret DESK_TEST_API_KEY]") && !text.contains("0123"));
    };
    let model = Recorder::new(ScriptedModel::new([Reply::text(&key)]).model(), scratch("key"));
    ask(desk(model.model()), &key).await.unwrap();
    let replay = Replay::open(scratch("key")).unwrap();
    assert_eq!(ask(desk(replay.model()), &key).await.unwrap().text(), key);

    // Once it is named, a stand-in replaces it.
    let model = Recorder::new(ScriptedModel::new([Reply::text(&key)]).model(), scratch("named"));
    ask(desk(model.secret("crm", &key).model()), &key).await.unwrap();
    let replay = Replay::open(scratch("named")).unwrap().secret("crm", "stand-in");
    assert_eq!(ask(desk(replay.model()), "stand-in").await.unwrap().text(), "stand-in");
}

#[tokio::test]
async fn a_missing_or_damaged_recording_is_a_clear_error() {
    let missing = Replay::open(scratch("absent")).unwrap_err();
    assert!(matches!(missing, ReplayError::Unreadable { .. }));
    assert!(missing.to_string().contains("absent.json"));

    let (path, _) = recorded("damaged").await;
    let good = std::fs::read_to_string(&path).unwrap();
    for (text, reason) in [
        (String::new(), "EOF"),
        (good[..200].to_owned(), "EOF"),
        ("[".repeat(10_000), "is damaged"),
        (good.replace("\"version\": 1", "\"version\": 2"), "in format 2"),
        (good.replace("\"continues\": 1", "\"continues\": 2"), "in exchange 2, it continues 2"),
        (good.replace("\"continues\": 1", "\"continues\": 0"), "no earlier exchange"),
        (good.replace("\"number\": 3", "\"number\": 4"), "it is numbered 4"),
        (good.replace("\"calls\"", "\"cals\""), "unknown field `cals`"),
    ] {
        std::fs::write(&path, text).unwrap();
        let error = Replay::open(&path).unwrap_err().to_string();
        assert!(error.contains(reason) && error.contains("damaged.json"), "{error}");
    }
}

#[tokio::test]
async fn a_recording_that_cannot_be_written_fails_the_turn() {
    let (file, _) = recorded("in_the_way").await;
    let model =
        Recorder::new(ScriptedModel::new([Reply::text("Hi.")]).model(), file.join("x.json"));
    let error = ask(desk(model.model()), "Hi.").await.unwrap_err();
    assert!(error.to_string().starts_with("cannot write the recording"), "{error}");
}

#[tokio::test]
async fn a_secret_of_several_lines_stays_out_of_a_difference() {
    let (path, _) = recorded("lines").await;
    let replay = Replay::open(path).unwrap().secret("pem", "first-half\nsecond-half");
    ask(desk(replay.model()), "Use first-half\nsecond-half.").await.unwrap_err();
    let difference = replay.check().unwrap_err().to_string();
    assert!(difference.contains("+  Use [secret pem].\n"), "{difference}");
}

#[tokio::test]
async fn a_recorded_error_names_no_address() {
    let said = "is a server running at https://gateway.invalid/team-7 or not?";
    let script =
        ScriptedModel::new([]).then_error(ModelError::new(ModelErrorKind::Connection, said));
    let model = Recorder::new(script.model(), scratch("address")).model();
    assert!(ask(desk(model), "Hi.").await.unwrap_err().to_string().contains(said));
    let text = std::fs::read_to_string(scratch("address")).unwrap();
    assert!(text.contains("running at [address] or not?"), "{text}");
}

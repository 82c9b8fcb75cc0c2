//! What `Model` does for any provider, and the test doubles.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use swarm_core::models::{Api, Delta, ModelError, ModelErrorKind, Reply, Request, ScriptedModel};
use swarm_core::{Model, Provider, Usage, json};
use swarm_tests::mock::{MockServer, Raw};

use crate::{ask, calls, hello};

#[tokio::test]
async fn a_script_plays_in_order_and_records_requests() {
    let script = ScriptedModel::new([Reply::call("stock", json!({ "sku": 1 })).and_handoff("b")])
        .then_error(ModelError::new(ModelErrorKind::Server, "down"))
        .then(Reply::text("Three are left."));
    let model = script.model();
    let first = model.reply(&hello()).await.unwrap();
    assert_eq!(calls(&first), [("stock", r#"{"sku":1}"#), ("transfer_to_b", "{}")]);
    assert_eq!(model.reply(&hello()).await.unwrap_err().to_string(), "down");
    assert_eq!(ask(&model, &hello(), true).await.1, "Three are left.");
    assert_eq!(script.requests()[2].tool_names(), ["stock"]);
    script.finish();
}

#[tokio::test]
async fn an_extra_request_fails_itself_and_the_check() {
    let script = ScriptedModel::new([]);
    let expected = "the script has no reply for request 1, made by `desk`";
    assert_eq!(script.model().reply(&hello()).await.unwrap_err().to_string(), expected);
    assert_eq!(script.check().unwrap_err().to_string(), expected);
}

#[test]
#[should_panic(expected = "the script has 1 left over after 0 played; next is `transfer_to_b`")]
fn a_leftover_reply_fails_a_test_that_never_checks() {
    drop(ScriptedModel::new([Reply::handoff("b")]).model());
}

#[test]
fn that_failure_names_the_line_that_made_the_script() {
    let (listed, first) = (ScriptedModel::new([Reply::text("Hi.")]), line!());
    let (chained, second) = (ScriptedModel::default().then(Reply::text("Hi.")), line!());
    for (script, line) in [(listed, first), (chained, second)] {
        let panic = std::panic::catch_unwind(move || drop(script)).unwrap_err();
        let message = panic.downcast_ref::<String>().unwrap();
        assert!(message.contains(&format!("made at {}:{line}:", file!())), "{message}");
    }
}

#[tokio::test]
async fn a_provider_reads_the_settings_of_the_handle_that_was_asked() {
    let plain = Model::from_fn(|r| Ok(Reply::text(format!("{:?}", r.settings.max_output_tokens))));
    let capped = plain.clone().max_output_tokens(500);
    assert_eq!(capped.reply(&hello()).await.unwrap().text, "Some(500)");
    assert_eq!(plain.reply(&hello()).await.unwrap().text, "None");
}

fn failing(kind: ModelErrorKind) -> Model {
    Model::from_fn(move |request| {
        request.emit(Delta::Text("Your bike is"));
        Err(ModelError::new(kind, "no").with_usage(Usage { output_tokens: 3, ..Usage::default() }))
    })
}

#[tokio::test]
async fn fallbacks_take_back_streamed_text_and_keep_the_cost() {
    let last = Model::from_fn(|_| Ok(Reply::text("It is ready.").with_usage(1, 4)));
    let model =
        failing(ModelErrorKind::Cut).fallback(failing(ModelErrorKind::Quota)).fallback(last);
    let (reply, screen) = ask(&model, &hello(), true).await;
    assert_eq!(screen, "It is ready.");
    assert_eq!(reply.unwrap().usage.output_tokens, 10);
}

#[tokio::test]
async fn a_refusal_is_not_taken_to_a_fallback() {
    let model = failing(ModelErrorKind::Refusal).fallback(ScriptedModel::new([]).model());
    assert_eq!(model.reply(&hello()).await.unwrap_err().kind(), ModelErrorKind::Refusal);
}

#[tokio::test(start_paused = true)]
async fn the_limit_in_flight_is_shared_by_derived_handles() {
    struct Slow(AtomicUsize, Arc<AtomicUsize>);
    impl Provider for Slow {
        async fn reply(&self, _: &Request<'_>) -> Result<Reply, ModelError> {
            self.1.fetch_max(self.0.fetch_add(1, SeqCst) + 1, SeqCst);
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.0.fetch_sub(1, SeqCst);
            Ok(Reply::text("done"))
        }
    }
    let peak = Arc::new(AtomicUsize::new(0));
    let model = Model::new(Slow(AtomicUsize::new(0), peak.clone())).max_in_flight(3);
    let asked = (0..10).map(async |cap| model.clone().max_output_tokens(cap).reply(&hello()).await);
    futures_util::future::try_join_all(asked).await.unwrap();
    assert_eq!(peak.load(SeqCst), 3);
}

#[tokio::test]
async fn a_failed_fallback_reports_the_earlier_failures_too() {
    let down = |why| Model::from_fn(move |_| Err(ModelError::new(ModelErrorKind::Server, why)));
    let model = down("bad key").fallback(down("busy")).fallback(down("down"));
    let error = model.reply(&hello()).await.unwrap_err();
    assert_eq!(error.message(), "down; before that, busy; before that, bad key");
}

#[tokio::test(start_paused = true)]
async fn a_timeout_ends_the_wait_for_any_provider() {
    struct Hung;
    impl Provider for Hung {
        async fn reply(&self, _: &Request<'_>) -> Result<Reply, ModelError> {
            std::future::pending().await
        }
    }
    let model = Model::new(Hung).timeout(Duration::from_secs(5));
    let error = model.reply(&hello()).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::Timeout);
    assert!(error.message().contains("took over 5s"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn retries_repeat_any_providers_transient_failures() {
    let fails = |model: Model| async move { ask(&model, &hello(), true).await };
    let (outcome, screen) = fails(failing(ModelErrorKind::Server).retries(2)).await;
    assert_eq!((outcome.unwrap_err().usage().output_tokens, &*screen), (3 * 3, "Your bike is"));
    let (outcome, _) = fails(failing(ModelErrorKind::Auth).retries(2)).await;
    assert_eq!(outcome.unwrap_err().usage().output_tokens, 3);
    let (outcome, _) = fails(failing(ModelErrorKind::Server).temperature(0.0)).await;
    assert_eq!(outcome.unwrap_err().usage().output_tokens, 3);

    let busy = ModelError::new(ModelErrorKind::RateLimit, "busy");
    let script = ScriptedModel::default().then_error(busy).then(Reply::text("Ready."));
    let only_text = |delta: Delta<'_>| assert_eq!(delta, Delta::Text("Ready."));
    let mut request = hello();
    request.on_delta = Some(&only_text);
    assert_eq!(script.model().retries(1).reply(&request).await.unwrap().text, "Ready.");
}

#[tokio::test(start_paused = true)]
async fn a_provider_says_whether_and_when_to_retry() {
    let error = |kind| ModelError::new(kind, "no");
    let wait = Duration::from_secs(90);
    let script = ScriptedModel::default()
        .then_error(error(ModelErrorKind::Other).with_retry_after(wait))
        .then_error(error(ModelErrorKind::Server).retryable(false));
    let start = tokio::time::Instant::now();
    let last = script.model().retries(5).reply(&hello()).await.unwrap_err();
    assert_eq!((last.kind(), start.elapsed().as_secs()), (ModelErrorKind::Server, 90));
    script.finish();
}

#[tokio::test]
async fn a_streaming_caller_ends_with_the_replys_text_whatever_was_emitted() {
    struct Emitting(&'static str);
    impl Provider for Emitting {
        async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
            request.emit(Delta::Text(self.0));
            Ok(Reply::text("It is ready."))
        }
    }
    for emitted in ["", "It is", "It is ready.", "It is ready. No", "Other"] {
        assert_eq!(ask(&Model::new(Emitting(emitted)), &hello(), true).await.1, "It is ready.");
    }
}

#[tokio::test]
async fn a_provider_that_wraps_a_built_in_one_does_not_multiply_its_retries() {
    struct Wrapper(Model);
    impl Provider for Wrapper {
        async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
            self.0.reply(request).await
        }
    }
    for (should_retry, requests) in [("true", 2), ("false", 1)] {
        let busy =
            Raw::json(503, &json!({ "error": "busy" })).header("x-should-retry", should_retry);
        for set in [|model| model, |model: Model| model.temperature(0.0)] {
            let busy = busy.clone();
            let server = MockServer::answering(move |_| busy.clone()).await;
            let inner = set(server.endpoint(Api::OpenAiChat).model("mock").unwrap());
            let error = Model::new(Wrapper(inner)).retries(1).reply(&hello()).await.unwrap_err();
            assert_eq!((error.kind(), server.requests().len()), (ModelErrorKind::Server, requests));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_does_not_make_a_refusal_or_a_spent_quota_retryable() {
    for kind in [ModelErrorKind::Refusal, ModelErrorKind::Quota] {
        let error = ModelError::new(kind, "no").with_retry_after(Duration::from_secs(1));
        let model = ScriptedModel::default().then_error(error).model().retries(1);
        assert_eq!(model.reply(&hello()).await.unwrap_err().kind(), kind);
    }
}

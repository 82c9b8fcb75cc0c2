//! What makes a run pass.

use swarm_core::ErrorKind;
use swarm_core::history::CallStatus;
use swarm_core::hooks::{self, Point, Refusal};

use super::*;

fn tracking(order: &str) -> Call {
    Call::to::<track>().with(json!({ "order": order }))
}

#[tokio::test]
async fn calls_are_matched_in_three_orders() {
    let table = [
        (&["A", "B", "C"][..], [true, true, true]),
        (&["A", "C"], [false, true, true]),
        (&["C", "A"], [false, false, true]),
        (&["A", "A"], [false, false, false]),
        (&["A", "B", "C", "D"], [false, false, false]),
    ];
    for (orders, expected) in table {
        for (order, holds) in
            [Order::Exact, Order::InOrder, Order::AnyOrder].into_iter().zip(expected)
        {
            let calls = orders.iter().map(|it| tracking(it));
            let verdict = verdict(case("track A; track B; track C").calls(order, calls)).await;
            assert_eq!(verdict == Verdict::Passed, holds, "{orders:?} {order:?}");
        }
    }
}

#[tokio::test]
async fn a_loose_expectation_leaves_a_strict_one_its_call() {
    passes(case("track A; track B").calls(Order::AnyOrder, [Call::any(), tracking("A")])).await;
}

#[tokio::test]
async fn an_expected_call_must_succeed_and_a_forbidden_one_must_not_be_tried() {
    let lost = |call| case("track lost").calls(Order::Exact, [call]);
    assert_eq!(
        failure(lost(Call::to::<track>())).await,
        "expected the calls [track] exactly\nbut got [track {\"order\":\"lost\"} (Failed)]"
    );
    passes(lost(Call::to::<track>().attempted())).await;
    passes(lost(Call::to::<track>().status(CallStatus::Failed))).await;
    assert_has(failure(case("refund 5").never_calls(Call::to::<refund>())).await, "(Refused)");
    passes(case("track A").never_calls(tracking("B"))).await;
}

#[tokio::test]
async fn a_tool_named_like_a_handoff_is_a_call_and_a_wrong_handoff_is_none() {
    passes(case("to nobody; to staff").calls(Order::Exact, [Call::to::<transfer_to_staff>()]))
        .await;
}

#[tokio::test]
async fn a_number_matches_however_the_model_wrote_it() {
    let euros = |euros| {
        let call = Call::to::<refund>().with(json!({ "euros": euros }));
        case("to billing; refund 5").calls(Order::Exact, [call])
    };
    passes(euros(5.0)).await;
    assert_has(failure(euros(5.5)).await, "5.5");
}

#[tokio::test]
async fn the_path_and_the_words_cover_every_turn() {
    let visit = || case("say Good MORNING.").user("to billing; say Bye.");
    let (first, second) = (Agent::of::<triage>, Agent::of::<billing>);
    passes(visit().path(Order::Exact, [first(), second()]).says("morning").never_says("sorry"))
        .await;
    assert_eq!(
        failure(visit().path(Order::Exact, [first()]).says_any(["a1", "b2"]).never_says("bye"))
            .await,
        "expected the path [triage] exactly\nbut got [triage, billing]\n\
         never said \"a1\" or \"b2\"\nits last answer: \"Bye.\"\nsaid \"bye\""
    );
}

#[tokio::test]
async fn checks_read_the_context_and_a_fresh_dependency() {
    let case = case("sign_in ada; to billing; refund 5")
        .check("signed in", |trial| trial.context().customer.as_deref() == Some("ada"))
        .check_async("one refund", async |trial| {
            tokio::task::yield_now().await;
            assert_eq!(trial.dependency::<Db>().refunds(), ["A-1"]);
        });
    let results = evaluation(&folder(), Model::from_fn(obey)).case(case).repeats(6).run().await;
    assert_eq!(verdicts(&results.unwrap()), vec![Verdict::Passed; 6]);
}

#[tokio::test]
async fn each_kind_of_check_says_what_is_wrong() {
    let case = case("say Hi.")
        .check("a", |_| false)
        .check("b", |_| Err::<(), _>("too short"))
        .check("c", |trial| assert!(trial.answer().is_empty(), "it spoke"));
    assert_eq!(
        failure(case).await,
        "the check \"a\" failed\nthe check \"b\" failed: too short\nthe check \"c\" failed: it spoke"
    );
}

#[tokio::test]
async fn a_flow_has_calls_a_path_and_a_typed_output() {
    let case = Case::new("count", Visit::default())
        .run(Shop::count, "track A; answer 7")
        .calls(Order::Exact, [tracking("A")])
        .path(Order::Exact, [Agent::of::<counter>()])
        .says("7")
        .check("seven", |trial| trial.output::<u32>().unwrap() == 7);
    passes(case).await;
}

#[tokio::test]
async fn the_first_rule_that_fits_decides() {
    let case = case("to billing; refund 900; refund 60; say Done.")
        .decide(Call::to::<refund>().with(json!({ "euros": 900 })), Decision::reject("No."))
        .decide(Call::any(), Decision::approve())
        .calls(Order::Exact, [Call::any().status(CallStatus::Rejected), Call::to::<refund>()])
        .check("said once", |trial| assert_eq!(trial.said(), ["Done."]))
        .check("one refund", |trial| trial.dependency::<Db>().refunds().len() == 1);
    passes(case).await;
}

#[tokio::test]
async fn an_undecided_call_has_not_succeeded() {
    for (message, call) in [("refund 60", Call::to::<refund>()), ("voucher", Call::to::<voucher>())]
    {
        let waiting = || case(&format!("to billing; {message}"));
        assert_has(failure(waiting().calls(Order::Exact, [call.clone()])).await, "(NotRun)");
        passes(waiting().calls(Order::Exact, [call.status(CallStatus::NotRun)])).await;
    }
    let blocked = case("to billing; refund 60").user("say Hi.").says("hi");
    assert_has(failure(blocked).await, "which the case does not decide");
}

#[tokio::test]
async fn a_deferred_call_counts_once_with_its_outcome() {
    let case = case("to billing; voucher; say Asked.; say It is sent.")
        .decide(Call::to::<voucher>(), Decision::approve())
        .calls(Order::Exact, [Call::to::<voucher>()])
        .check("both told", |trial| assert_eq!(trial.said(), ["Asked.", "It is sent."]));
    passes(case).await;
}

#[tokio::test]
async fn a_case_can_expect_a_guardrails_refusal() {
    let refuse = || {
        hooks::from_fn(|point, _| match point {
            Point::Message(_) => Err(Refusal::new("off topic")),
            _ => Ok(()),
        })
    };
    let refused = |name| case(name).check("refused", |trial| trial.errors().len() == 1);
    let results = Evaluation::new("guard", async |_| {
        Ok(Shop::new(Model::from_fn(obey), Db::default()).hook(refuse()))
    })
    .case(refused("a").allow_error(|kind| matches!(kind, ErrorKind::Refused(_))))
    .case(refused("b"))
    .folder(folder().path())
    .run()
    .await;
    let reasons = vec!["a turn failed: refused: off topic".into()];
    assert_eq!(verdicts(&results.unwrap()), [Verdict::Passed, Verdict::Failed { reasons }]);
}

#[tokio::test]
async fn a_case_that_does_not_fit_is_refused_before_any_request() {
    let table = [
        (case("a"), "has no check"),
        (Case::new("a", Visit::default()).says("x"), "has no message and no goal"),
        (case("good").says("x"), "has the name of an earlier one"),
        (case("a").says(" "), "looks for an empty text"),
        (case("a").judge("Polite."), "needs a `judge_model`"),
        (case("a").goal("Buy.").says("x"), "needs a `user_model`"),
        (case("a").calls(Order::InOrder, []), "which always holds"),
        (case("a").never_calls(Call::named("refnd")), "the tool `refnd`"),
        (case("a").never_calls(Call::to::<track>().with(json!({ "id": 1 }))), "the argument `id`"),
        (case("a").path(Order::Exact, [Agent::named("biling")]), "the agent `biling`"),
    ];
    for (bad, expected) in table {
        let model = Model::from_fn(|_| panic!("a model was asked"));
        let folder = folder();
        let evaluation = evaluation(&folder, model).cases([case("good").says("x"), bad]);
        assert_has(evaluation.run().await.unwrap_err(), expected);
    }
    let error = evaluation(&folder(), Model::from_fn(obey)).run().await.unwrap_err();
    assert!(matches!(error, Error::NoCases));
}

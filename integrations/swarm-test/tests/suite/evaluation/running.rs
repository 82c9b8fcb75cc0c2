//! Errors, the cap on cost, resuming, reports and replays.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use swarm_core::Provider;
use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_test::{Recorder, Replay};

use super::*;

/// Obeys after a second, and counts.
#[derive(Clone, Default)]
struct Slow {
    asked: Arc<AtomicUsize>,
}

impl Provider for Slow {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        self.asked.fetch_add(1, SeqCst);
        tokio::time::sleep(Duration::from_secs(1)).await;
        obey(request)
    }
}

impl Slow {
    fn model(&self) -> Model {
        priced(Model::new(self.clone()))
    }

    fn take(&self) -> usize {
        self.asked.swap(0, SeqCst)
    }
}

#[tokio::test]
async fn a_servers_failure_is_no_pass_and_no_fault_but_a_models_is_a_fault() {
    assert_eq!(source(&verdict(case("outage").never_says("x")).await), Some(Source::Server));
    assert_has(failure(case("ramble").never_says("x")).await, "too long");
    // The flow survives through its `or`.
    let survived = Case::new("count", Visit::default()).run(Shop::count, "outage; ").says("0");
    assert_eq!(source(&verdict(survived).await), Some(Source::Server));
}

#[tokio::test]
async fn the_server_of_a_guardrail_counts_too_and_a_fallback_that_answers_does_not() {
    struct Guardrail(Model);
    impl Hook<Visit> for Guardrail {
        async fn on(&self, _: Point<'_, '_>, at: At<'_, Visit>) -> Result<(), Refusal> {
            let asked = at.ask(&self.0, &Request::new("guard", "", Vec::new())).await;
            asked.map(drop).map_err(|error| Refusal::new(error.to_string()))
        }
    }
    let down = || Model::from_fn(|_| Err(ModelError::new(ModelErrorKind::Auth, "wrong key")));
    let results = Evaluation::new("guard", async |case| {
        let swarm = Shop::new(down().fallback(Model::from_fn(obey)), Db::default());
        match case.name() {
            "say guarded" => Ok(swarm.hook(Guardrail(down()))),
            "say plain" => Ok(swarm),
            _ => Err("no database".into()),
        }
    })
    .cases(["say guarded", "say plain", "say broken"].map(|it| case(it).says("plain")))
    .folder(folder().path())
    .run()
    .await
    .unwrap();
    let sources = Vec::from_iter(results.runs().map(|run| source(&run.verdict)));
    assert_eq!(sources, [Some(Source::Server), None, Some(Source::Setup)]);
    assert_eq!((results.pass_rate(), results.all_passed()), (Some(1.0), false));
}

#[tokio::test(start_paused = true)]
async fn runs_overlap_up_to_the_concurrency() {
    let (started, folder) = (tokio::time::Instant::now(), folder());
    let evaluation = evaluation(&folder, Slow::default().model()).case(case("say Hi.").says("hi"));
    let results = evaluation.repeats(12).concurrency(3).run().await.unwrap();
    assert_eq!(started.elapsed().as_secs(), 4);
    assert!(results.runs().all(|run| run.first_word == Some(Duration::from_secs(1))));
}

#[tokio::test(start_paused = true)]
async fn the_cap_stops_runs_between_requests_and_stays_spent_until_it_is_raised() {
    let (slow, folder) = (Slow::default(), folder());
    let run = async |cap: &str| {
        evaluation(&folder, slow.model())
            .case(case("track A; track B; say Hi.").says("hi"))
            .repeats(5)
            .concurrency(2)
            .max_cost(cap.parse().unwrap())
            .resume(true)
            .run()
            .await
            .unwrap()
    };
    let capped = run("7").await;
    assert_eq!((slow.take(), capped.total_cost.amount), (8, "8".parse().ok()));
    assert_eq!((capped.cases[0].passed(), capped.cases[0].scored()), (2, 2));
    assert_has(&capped, "NOT SCORED: 3 runs, because the cap on cost was reached");

    assert_eq!((run("7").await.cases[0].passed(), slow.take()), (2, 0));
    let whole = run("100").await;
    assert!(whole.all_passed());
    assert_eq!((slow.take(), whole.total_cost.amount), (9, "17".parse().ok()));
    assert_eq!(whole.swarm_cost().amount, "15".parse().ok());
}

#[tokio::test]
async fn the_cap_covers_the_judge_and_needs_prices() {
    let judge = Model::from_fn(|_| {
        Ok(Reply::answer(json!({ "reason": "", "holds": true })).with_usage(1_000_000, 0))
    });
    let run = async |judge| {
        evaluation(&folder(), priced(Model::from_fn(obey)))
            .case(case("say Hi.").judge("It greets."))
            .judge_model(judge)
            .repeats(9)
            .concurrency(1)
            .max_cost("3".parse().unwrap())
            .run()
            .await
    };
    let results = run(priced(judge.clone())).await.unwrap();
    assert_eq!((results.cases[0].scored(), results.total_cost.amount), (1, "3".parse().ok()));
    assert_has(run(judge).await.unwrap_err(), "has no price");
}

#[tokio::test]
async fn under_a_cap_no_model_is_asked_if_any_lacks_a_price() {
    let slow = Slow::default();
    for place in 0..6 {
        let model = |at| if at == place { Model::new(slow.clone()) } else { slow.model() };
        let swarm = || Shop::new(model(0).fallback(model(1)), Db::default());
        let refused = Evaluation::new("shop", async |_| {
            Ok(swarm().model_for::<billing>(model(2)).manager_model(model(3)))
        })
        .case(case("say Hi.").says("hi"))
        .judge_model(model(4))
        .user_model(model(5))
        .max_cost("9".parse().unwrap())
        .folder(folder().path())
        .run()
        .await;
        assert!(matches!(refused, Err(Error::Unpriced(_))), "{place}");
        assert_eq!(slow.take(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn what_an_interrupted_run_spent_counts_against_the_cap() {
    let (slow, folder) = (Slow::default(), folder());
    let evaluation = evaluation(&folder, slow.model())
        .case(case("track A; track B; track C; say Hi.").says("hi"))
        .max_cost("5".parse().unwrap())
        .resume(true);
    tokio::time::timeout(Duration::from_millis(3500), evaluation.run()).await.unwrap_err();
    slow.take();
    let results = evaluation.run().await.unwrap();
    assert_eq!((slow.take(), verdicts(&results)), (2, vec![Verdict::Skipped]));
    assert_eq!(results.total_cost.amount, "5".parse().ok());
}

#[tokio::test]
async fn a_panic_in_a_provider_is_not_scored_and_one_in_a_case_fails_only_its_run() {
    assert_eq!(source(&verdict(case("answer none").says("x")).await), Some(Source::Server));
    let careless = || Call::any().when(|arguments| arguments["missing"] == 1);
    assert_has(failure(case("track A; say Hi.").never_calls(careless())).await, "panicked");
    let decided = case("to billing; refund 60").decide(careless(), Decision::approve());
    assert_has(failure(decided.says("done")).await, "panicked");
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_evaluation_resumes_and_a_finished_one_starts_again() {
    let (slow, folder) = (Slow::default(), folder());
    let make = |model, word| {
        let cases = [case("say Hi.").says("hi"), case("say Bye.").says(word)];
        evaluation(&folder, model).cases(cases).repeats(3).concurrency(1).resume(true)
    };
    let interrupt = async || {
        let evaluation = make(slow.model(), "bye");
        tokio::time::timeout(Duration::from_millis(4500), evaluation.run()).await.unwrap_err();
        assert_eq!(slow.take(), 5);
    };
    interrupt().await;
    let journal = folder.path().join("shop/1/runs.jsonl");
    std::fs::write(&journal, std::fs::read_to_string(&journal).unwrap() + "{\"case\":\"sa")
        .unwrap();
    let results = make(slow.model(), "bye").run().await.unwrap();
    assert_eq!((slow.take(), results.all_passed()), (2, true));
    assert_has(&results, "Resumed: 4 runs");

    interrupt().await;
    make(slow.model(), "another check").run().await.unwrap();
    assert_eq!(slow.take(), 1 + 3);

    interrupt().await;
    make(slow.model().temperature(0.5), "bye").run().await.unwrap();
    assert_eq!(slow.take(), 6);

    interrupt().await;
    let afresh = make(slow.model(), "bye").resume(false).run().await.unwrap();
    assert_eq!((slow.take(), afresh.folder), (6, folder.path().join("shop/5")));
}

#[tokio::test]
async fn the_table_links_each_failure_to_its_report() {
    let folder = folder();
    let named = |name: &str, message| Case::new(name, Visit::default()).user(message).says("hi");
    let results = evaluation(&folder, priced(Model::from_fn(obey)))
        .cases([
            named("挨拶", "say Hi."),
            named("../a\u{1b}", "say \u{1b}[2JNo."),
            named("b", "outage"),
        ])
        .repeats(2)
        .run()
        .await
        .unwrap();
    let report = results.cases[1].runs[0].report.as_ref().unwrap();
    assert_eq!(report.parent(), Some(&*results.folder));
    assert_has(std::fs::read_to_string(report).unwrap(), "2JNo.");
    assert_eq!(Results::open(results.folder.join("results.json")).unwrap(), results);

    let table = results.to_string();
    assert!(!table.contains('\u{1b}'));
    assert_has(&table, "/shop/1/---a--1.html\n");
    assert_has(&table, "ERROR b, run 2\n  the model's server failed: overloaded\n  file://");
    assert_has(
        &table,
        "\
shop        passed  95% interval  unscored    cost
挨拶           2/2       15-100%         0  2.0000
../a\\u{1b}     0/2         0-85%         0  2.0000
b              0/0             -         2  0.0000

Pass rate: 50% (2 of 4 runs)
95% interval: 6-94% on these cases, 1-99% on others like them
pass^2: 50% (on 2 cases)
NOT SCORED: 2 runs, because the model's server failed
Cost: 4.0000, of which the swarm 4.0000
",
    );
}

#[tokio::test(start_paused = true)]
async fn a_replay_gives_each_run_its_own_replies() {
    /// Answers equal requests differently, and in a random order.
    struct Moody(Mutex<fastrand::Rng>);
    impl Provider for Moody {
        async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
            let roll = self.0.lock().unwrap().u64(..100);
            tokio::time::sleep(Duration::from_millis(roll)).await;
            Ok(match request.agent {
                "judge" => Reply::answer(json!({ "reason": "", "holds": !roll.is_multiple_of(4) })),
                "simulated_user" if request.messages.len() > 2 => Reply::text("[DONE]"),
                "simulated_user" => Reply::text("Hello."),
                _ => Reply::text(["a", "b"][roll as usize % 2]),
            })
        }
    }
    let folder = folder();
    let run = async |model: Model, concurrency| {
        let case =
            |word: &str| Case::new(word, Visit::default()).goal("Chat.").says(word).judge("Ok.");
        let evaluation = evaluation(&folder, model.clone()).cases(["a", "b"].map(case)).repeats(8);
        let evaluation = evaluation.user_model(model.clone()).judge_model(model);
        verdicts(&evaluation.concurrency(concurrency).run().await.unwrap())
    };
    let path = folder.path().join("recording.json");
    let live = Model::new(Moody(Mutex::new(fastrand::Rng::with_seed(1))));
    let recorded = run(Recorder::new(live, &path).model(), 8).await;
    assert!(
        recorded.contains(&Verdict::Passed) && recorded.iter().any(|it| *it != Verdict::Passed)
    );
    for concurrency in [1, 5] {
        let replay = Replay::open(&path).unwrap();
        assert_eq!(run(replay.model(), concurrency).await, recorded);
        replay.finish();
    }
}

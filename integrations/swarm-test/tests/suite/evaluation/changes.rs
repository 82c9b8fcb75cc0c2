//! What has changed since an interruption, or since a baseline.

use swarm_core::{File, UserMessage};

use super::*;

struct Handbook(&'static str);

/// Helps.
#[agent]
fn clerk(handbook: &Handbook) -> String {
    handbook.0.into()
}

/// Helps those who have signed in.
#[agent]
fn banker(ctx: &Visit, db: &Db) -> String {
    db.0.lock().unwrap().push("the banker's function ran".into());
    ctx.customer.clone().unwrap()
}

swarm! {
    Office(ctx: Visit, handbook: Handbook, db: Db) {
        agents: [clerk, banker];
        start: clerk;
        clerk -> banker;
        banker requires ctx.customer.is_some();
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_is_resumed_only_if_nothing_that_shapes_it_has_changed() {
    let model = || Model::from_fn(obey).body_field("seed", 1);
    let office = |model, text| Office::new(model, Handbook(text), Db::default());
    let same = || office(model(), "Be kind.");
    let is_resumed = async |name: &str, file: &str, changed: &dyn Fn() -> Swarm<Office>| {
        let folder = folder();
        let run = async |name: &str, file: &str, swarm: &dyn Fn() -> Swarm<Office>| {
            let mut message = UserMessage::new("say Hi.");
            message.files.push(File::from_bytes(file.as_bytes()).unwrap());
            let is_untouched = |it: &Trial<Office>| it.dependency::<Db>().refunds().is_empty();
            let cases = [message, "outage".into()].map(|message| {
                Case::new(message.text.clone(), Visit::default())
                    .user(message)
                    .check("db", is_untouched)
            });
            let evaluation = Evaluation::new(name, async |_| Ok(swarm())).cases(cases);
            evaluation.folder(folder.path()).resume(true).run().await.unwrap()
        };
        run("an office", "a file", &same).await;
        let results = run(name, file, changed).await;
        let first = &results.cases[0].runs[0];
        assert_eq!(first.verdict, Verdict::Passed);
        assert_eq!(results.to_string().contains("Not resumed: 1 run"), !first.resumed);
        first.resumed
    };
    assert!(is_resumed("an office", "a file", &same).await);
    assert!(is_resumed("an office", "a file", &|| office(model().retries(9), "Be kind.")).await);
    assert!(!is_resumed("an office", "another", &same).await);
    assert!(!is_resumed("an-office", "a file", &same).await);
    let changes: [&dyn Fn() -> Swarm<Office>; 7] = [
        &|| office(model(), "Be curt."),
        &|| office(Model::from_fn(obey).body_field("seed", 2), "Be kind."),
        &|| same().model_for::<banker>(model()),
        &|| same().manager_model(model()),
        &|| same().window_for::<clerk>(3),
        &|| same().shared_instructions("Be brief."),
        &|| same().max_requests(3),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        assert!(!is_resumed("an office", "a file", change).await, "{number}");
    }
}

#[tokio::test]
async fn a_comparison_names_edited_cases_and_says_when_runs_are_too_few() {
    let run = async |word, repeats| {
        let cases = [case("say Hi.").says(word), case("say Bye.").says("bye")];
        let folder = folder();
        let evaluation = evaluation(&folder, Model::from_fn(obey)).cases(cases);
        evaluation.repeats(repeats).run().await.unwrap()
    };
    let few = run("no", 3).await.compare(&run("hi", 3).await).unwrap();
    assert_has(&few, "Edited since the baseline, 1 case: say Hi.\nSo few runs cannot");
    let enough = run("no", 4).await.compare(&run("hi", 4).await).unwrap();
    assert!(enough.is_worse() && !enough.has_too_few_runs);
}

//! The explorer against flows that branch and recover.

use swarm_core::prelude::*;
use swarm_test::{Script, explore};

#[data]
#[derive(Clone, Default)]
struct Books {
    written_off: bool,
}

#[data]
enum Kind {
    Debt,
    Question,
}

/// Sorts a case.
#[agent(output = Kind)]
fn classify() -> &'static str {
    "Sort the case."
}

/// Collects a debt.
#[agent]
fn collect() -> &'static str {
    "Ask for the money."
}

/// Writes the debt off.
#[tool]
fn write_off(ctx: &mut Books) -> &'static str {
    ctx.written_off = true;
    "Written off."
}

swarm! {
    Agency(ctx: Books) {
        agents: [classify, collect];
        flow handle = classify -> match classify {
            Kind::Debt if ctx.written_off && !ctx.written_off => collect,
            Kind::Debt => collect or write_off,
            Kind::Question => user,
        };
    }
}

#[tokio::test]
async fn a_fault_behind_a_fallback_is_found_and_replayed() {
    let explorer = explore(Agency::new, Books::default());
    let explorer = explorer.invariant("nothing is written off", |books| !books.written_off);
    let found = explorer.run().await.unwrap_err();
    assert!(found.test().contains(r#".outage("collect")"#), "{found}");
    assert!(found.to_string().contains("handle/collect fails, as the model is down"), "{found}");

    let debt = swarm_core::models::Reply::answer(json!("Debt"));
    let script = Script::new().flow("handle", "Hello.").model("classify", debt).outage("collect");
    explorer.replay(script).await.unwrap_err();
}

#[tokio::test]
async fn coverage_names_the_arm_that_was_never_taken() {
    let coverage = explore(Agency::new, Books::default()).max_steps(400).run().await.unwrap();
    let never = "handle: Kind::Debt if ctx.written_off && !ctx.written_off => collect";
    assert_eq!(coverage.missed(), [never]);
    assert!(coverage.to_string().contains("branches: 3 of 4"), "{coverage}");
}

swarm! {
    Bailiff(ctx: Books) {
        agents: [collect];
        flow close = write_off -> letter or form_letter -> collect;
        flow letter = collect;
    }
}

/// Gives the usual letter.
#[tool]
fn form_letter() -> &'static str {
    "Dear customer."
}

#[tokio::test]
async fn a_story_tells_of_the_failure_before_a_fallback_and_not_of_the_scripts_end() {
    let explorer = explore(Bailiff::new, Books::default());
    let explorer = explorer.invariant("nothing is written off", |books| !books.written_off);
    let story = explorer.run().await.unwrap_err().to_string();
    let told =
        "  3. close/letter fails: the script has no reply for it\n  4. close/form_letter calls";
    assert!(story.contains(told), "{story}");
    assert_eq!(story.matches("fails").count(), 1, "{story}");
}

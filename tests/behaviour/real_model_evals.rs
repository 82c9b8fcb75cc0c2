//! What an evaluation tells a real model as its judge, and as its simulated user.

use swarm_test::eval::{Case, Evaluation, Verdict};

use crate::real_model::real_model;
use crate::support::*;

/// Talks to customers.
#[agent]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Shop() { agents: [clerk]; start: clerk; }
}

fn evaluation() -> Evaluation<'static, Shop> {
    let model = Model::from_fn(|_| Ok(say("Your order arrives on Friday. Goodbye!")));
    Evaluation::new("real model", async move |_| Ok(Shop::new(model.clone()))).concurrency(1)
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_judge_tells_a_true_statement_from_a_false_one() {
    let cases = ["The assistant names a day.", "The assistant offers a refund."]
        .map(|rubric| Case::new(rubric, ()).user("When does order K-8 arrive?").judge(rubric));
    let results = evaluation().cases(cases).judge_model(real_model()).run().await.unwrap();
    let verdicts = Vec::from_iter(results.runs().map(|run| &run.verdict));
    assert!(matches!(verdicts[..], [Verdict::Passed, Verdict::Failed { .. }]), "{results}");
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_simulated_user_asks_for_its_goal_and_leaves() {
    let case = Case::new("order", ())
        .goal("You want to know on which day your order K-8 arrives.")
        .max_messages(2)
        .check("it names the order", |trial| {
            trial.conversation().history().messages()[0].text.contains("K-8")
        });
    let results = evaluation().case(case).user_model(real_model()).run().await.unwrap();
    assert!(results.all_passed(), "{results}");
}

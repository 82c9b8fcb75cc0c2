//! Sign-in with a PIN, then triage, then orders, with a delivery report as a nested chat.
//!
//! `cargo run --example support`. When it is live, sign in as `ada` with the PIN 1815.

mod desk;
mod script;
#[path = "../tour/mod.rs"]
mod tour;

use desk::{Db, Shop, Support};

fn script() -> tour::Script {
    tour::Script { user: script::USER, model: script::replies() }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (model, mut console) = script().unless_live()?;
    let mut chat = Support::new(model, Db::sample()).conversation(Shop::default());
    Ok(console.run(&mut chat).await?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use swarm_core::json;
    use swarm_core::models::{Reply, ScriptedModel};

    async fn play(script: tour::Script) -> swarm_core::Conversation<Support> {
        let (model, mut console) = script.play();
        let mut chat = Support::new(model, Db::sample()).conversation(Shop::default());
        console.run(&mut chat).await.unwrap();
        chat
    }

    #[tokio::test]
    async fn the_script_signs_in_and_reports_on_an_order() {
        let chat = play(script()).await;
        let shop =
            Shop { customer: Some("ada".into()), order: Some("A-1".into()), ..Shop::default() };
        assert_eq!(chat.context(), &shop);
        assert_eq!(
            tour::transfers(chat.history()),
            ["door -> triage (jump)", "triage -> orders (handoff)"]
        );
    }

    /// The results of these calls, made by `orders` for a customer who approves all that is asked.
    async fn results(
        (account, pin): (&str, &str),
        conversations: &[&[(&str, &str)]],
    ) -> Vec<String> {
        let replies = conversations.iter().flat_map(|calls| {
            let sign_in = Reply::call("sign_in", json!({ "account": account, "pin": pin }));
            let calls = calls.iter().map(|(name, id)| Reply::call(*name, json!({ "id": id })));
            [sign_in, Reply::handoff("orders")]
                .into_iter()
                .chain(calls)
                .chain([Reply::text("Bye.")])
        });
        let swarm = Support::new(ScriptedModel::new(replies).model(), Db::sample());
        let mut results = Vec::new();
        for _ in conversations {
            let mut chat = swarm.conversation(Shop::default());
            let mut turn = chat.send("Hello.").await.unwrap();
            while let [call] = turn.pending() {
                results.push("(asked)".into());
                chat.approve(call.id()).unwrap();
                turn = chat.proceed().await.unwrap();
            }
            results.extend(chat.history().calls().skip(2).map(|call| call.result.clone()));
        }
        results
    }

    #[tokio::test]
    async fn a_cancelled_order_is_cancelled_in_every_conversation() {
        let cancel = ("cancel_order", "A-1");
        let later = [("select_order", "A-1"), ("delivery_report", ""), cancel];
        let expected = [
            "(asked)",
            "Cancelled.",
            "Selected A-1: a brass telescope. It has been cancelled.",
            "The step `scans` failed: Error: That order has been cancelled.",
            "Error: That order has been cancelled.",
        ];
        assert_eq!(results(("ada", "1815"), &[&[cancel], &later]).await, expected);
    }

    #[tokio::test]
    async fn nobody_is_asked_to_cancel_an_order_that_is_delivered_or_somebody_elses() {
        let calls = [("cancel_order", "B-2"), ("cancel_order", "A-1")];
        let expected = [
            "Error: That order has been delivered, so it is too late.",
            "Error: This customer has no such order.",
        ];
        assert_eq!(results(("bo", "2207"), &[&calls]).await, expected);
    }

    #[tokio::test]
    async fn no_call_reaches_another_customers_order() {
        let (ada, bo) =
            (json!({ "account": "ada", "pin": "1815" }), json!({ "account": "bo", "pin": "2207" }));
        let theirs = json!({ "id": "B-2" });
        let model = vec![
            Reply::handoff("orders").and_call("select_order", theirs.clone()),
            Reply::call("sign_in", ada).and_call("sign_in", bo),
            Reply::handoff("orders"),
            Reply::call("select_order", theirs).and_call("delivery_report", json!({})),
            Reply::text("No luck."),
        ];
        let chat = play(tour::Script { user: &["Show me B-2."], model }).await;
        assert_eq!(chat.context(), &Shop { customer: Some("ada".into()), ..Shop::default() });
        assert!(!swarm_core::serde_json::to_string(chat.state()).unwrap().contains("cargo bike"));
    }
}

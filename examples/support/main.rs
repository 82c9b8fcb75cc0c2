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
    use swarm_core::models::Reply;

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

//! Instructions that return a `Result`.

use std::error::Error as _;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use swarm_core::ErrorKind;

use super::*;

#[derive(Clone, Default)]
struct Policies(Arc<AtomicBool>);

impl Policies {
    fn read(&self) -> io::Result<&'static str> {
        let outage = || io::Error::new(io::ErrorKind::TimedOut, "secret host");
        self.0.load(Relaxed).then_some("Be fair").ok_or_else(outage)
    }
}

type Instructions = Result<String, ToolError>;

/// Greets.
#[agent]
fn triage() -> Instructions {
    Ok("Greet.".into())
}

/// Settles invoices.
#[agent]
async fn billing(invoice: &str, policies: &Policies) -> anyhow::Result<String> {
    Ok(format!("{} about {invoice}.", policies.read()?))
}

/// Reviews.
#[agent]
fn reviewer(policies: &Policies) -> io::Result<&'static str> {
    policies.read()
}

swarm! {
    Desk(ctx: (), policies: Policies) {
        agents: [triage, billing, reviewer];
        start: triage;
        triage -> billing;
        triage -> review;
        flow review = reviewer;
    }
}

#[tokio::test]
async fn an_error_fails_the_turn_and_the_agent_carries_on_later() {
    let handoff = Reply::call("transfer_to_billing", json!({ "invoice": "A-1" }));
    let (model, policies) =
        (ScriptedModel::new([handoff, Reply::text("Paid.")]), Policies::default());
    let swarm = Desk::new(model.model(), policies.clone());
    let mut chat = swarm.conversation(());

    let error = chat.send("Help.").await.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Instructions { agent, .. } if agent == "billing"));
    assert_eq!(error.to_string(), "the instructions of `billing` failed: secret host");
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::TimedOut));
    assert!(chat.send("Hello?").await.is_err());
    assert_eq!(model.requests().len(), 1);

    let saved = serde_json::to_string(chat.state()).unwrap();
    assert!(!saved.contains("secret"));
    let mut chat = swarm.resume(serde_json::from_str(&saved).unwrap()).unwrap();
    policies.0.store(true, Relaxed);
    assert_eq!(chat.proceed().await.unwrap().text(), "Paid.");
    assert_eq!(model.requests()[1].instructions, "Be fair about A-1.");
}

#[tokio::test]
async fn a_step_whose_instructions_failed_runs_again() {
    let (model, policies) = (ScriptedModel::new([Reply::text("Fine.")]), Policies::default());
    let mut chat = Desk::new(model.model(), policies.clone()).conversation(());
    let error = chat.run(Desk::review, "Review it.").await.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Instructions { .. }));
    policies.0.store(true, Relaxed);
    assert_eq!(chat.proceed().await.unwrap().text(), "Fine.");
}

#[tokio::test]
async fn the_caller_of_a_flow_does_not_read_the_cause() {
    let mut chat = Desk::new(calling("review", json!({})), Policies::default()).conversation(());
    let error = chat.send("Review it.").await.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Instructions { agent, .. } if agent == "reviewer"));
    assert!(!serde_json::to_string(chat.state()).unwrap().contains("secret"));

    assert_eq!(chat.send("Never mind.").await.unwrap().text(), "Done.");
    assert!(chat.history().calls().next().unwrap().status.is_error());
    assert!(!serde_json::to_string(chat.state()).unwrap().contains("secret"));
}

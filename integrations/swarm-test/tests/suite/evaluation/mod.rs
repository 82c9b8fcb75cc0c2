//! Evaluations, on a shop whose model does what the user's message spells out.

mod changes;
mod checks;
mod files;
mod helpers;
mod questions;
mod running;
mod statistics;
mod text;

use std::sync::Mutex;

use swarm_core::history::Role;
use swarm_core::models::{ModelError, ModelErrorKind, Reply, Request};
use swarm_core::prelude::*;
use swarm_core::{Decision, Price};
use swarm_test::eval::*;

#[data]
#[derive(Clone, Default)]
struct Visit {
    customer: Option<String>,
    vip: bool,
}

/// The orders that were refunded.
#[derive(Default)]
struct Db(Mutex<Vec<String>>);

impl Db {
    fn refunds(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

/// Sign in.
#[tool]
fn sign_in(name: &str, ctx: &mut Visit) -> &'static str {
    ctx.customer = Some(name.into());
    "Signed in."
}

/// Track an order.
#[tool]
fn track(order: &str) -> Result<&'static str, ToolError> {
    if order == "lost" { Err(ToolError::new("No such order.")) } else { Ok("It comes on Friday.") }
}

/// Refund an order.
#[tool(approval = euros > 50)]
fn refund(order: &str, euros: u32, db: &Db) -> String {
    db.0.lock().unwrap().push(order.into());
    format!("Refunded {euros} euros.")
}

/// Send a voucher.
#[tool(approval, deferred)]
fn voucher(db: &Db) -> &'static str {
    db.0.lock().unwrap().push("voucher".into());
    "Sent."
}

/// Call a person.
#[tool]
fn transfer_to_staff() -> &'static str {
    "Called."
}

/// Greets.
#[agent(tools = [sign_in, track, transfer_to_staff])]
fn triage() -> &'static str {
    "Greet."
}

/// Refunds.
#[agent(tools = [refund, voucher])]
fn billing() -> &'static str {
    "Refund."
}

/// Counts.
#[agent(output = u32, tools = [track])]
fn counter() -> &'static str {
    "Count."
}

/// Guesses.
#[agent(output = u32)]
fn guesser() -> &'static str {
    "Guess."
}

swarm! {
    Shop(ctx: Visit, db: Db) {
        agents: [triage, billing, counter, guesser];
        start: triage;
        triage -> billing;
        flow count = counter or guesser;
    }
}

/// Takes the next step of the newest message, such as `track A-1; to billing; say Done.`
fn obey(request: &Request<'_>) -> Result<Reply, ModelError> {
    if request.agent == "guesser" {
        return Ok(Reply::answer(json!(0)));
    }
    let newest = request.messages.iter().rposition(|it| it.role == Role::User).unwrap_or(0);
    let done = request.messages[newest..].iter().filter(|it| it.role == Role::Agent).count();
    let text = &request.messages[newest].text;
    let script = text.lines().find(|line| line.contains("; ")).unwrap_or(text);
    let step = script.split("; ").nth(done).unwrap_or("say Done.");
    let (verb, rest) = step.split_once(' ').unwrap_or((step, ""));
    let reply = match verb {
        "sign_in" => Reply::call(verb, json!({ "name": rest })),
        "track" => Reply::call(verb, json!({ "order": rest })),
        "refund" => Reply::call(verb, json!({ "order": "A-1", "euros": rest })),
        "voucher" => Reply::call(verb, json!({})),
        "to" => Reply::handoff(rest),
        "answer" => Reply::answer(json!(rest.parse::<u32>().unwrap())),
        "outage" => return Err(ModelError::new(ModelErrorKind::Server, "overloaded")),
        "ramble" => return Err(ModelError::new(ModelErrorKind::Length, "too long")),
        _ => Reply::text(rest),
    };
    Ok(reply.with_usage(1_000_000, 0))
}

/// Each request costs 1.
fn priced(model: Model) -> Model {
    model.price(Price::per_million("1".parse().unwrap(), "0".parse().unwrap()))
}

fn case(message: &str) -> Case<Shop> {
    Case::new(message, Visit::default()).user(message)
}

fn evaluation(folder: &tempfile::TempDir, model: Model) -> Evaluation<'static, Shop> {
    Evaluation::new("shop", async move |_| Ok(Shop::new(model.clone(), Db::default())))
        .folder(folder.path())
}

fn folder() -> tempfile::TempDir {
    tempfile::tempdir().unwrap()
}

async fn verdict(case: Case<Shop>) -> Verdict {
    let results = evaluation(&folder(), Model::from_fn(obey)).case(case).run().await.unwrap();
    results.cases[0].runs[0].verdict.clone()
}

async fn passes(case: Case<Shop>) {
    assert_eq!(verdict(case).await, Verdict::Passed);
}

async fn failure(case: Case<Shop>) -> String {
    match verdict(case).await {
        Verdict::Failed { reasons } => reasons.join("\n"),
        other => panic!("{other:?}"),
    }
}

fn source(verdict: &Verdict) -> Option<Source> {
    if let Verdict::Error { source, .. } = verdict { Some(*source) } else { None }
}

fn verdicts(results: &Results) -> Vec<Verdict> {
    results.runs().map(|run| run.verdict.clone()).collect()
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

//! What each way of routing costs in requests and in waiting, on a model of fixed delay.
//!
//! The customer asks six questions: two for billing, two for shipping, and two for billing again.

use std::time::{Duration, Instant};

use swarm_core::Declaration;
use swarm_core::history::Role;
use swarm_core::models::{Reply, Request};
use swarm_core::prelude::*;

use crate::flows::Delayed;

const DELAY: Duration = Duration::from_millis(100);
const QUESTIONS: [&str; 6] = ["billing", "billing", "shipping", "shipping", "billing", "billing"];

/// Handles charges.
#[agent]
fn billing() -> &'static str {
    "Answer questions about charges."
}

/// Handles parcels.
#[agent]
fn shipping() -> &'static str {
    "Answer questions about parcels."
}

swarm! {
    Direct() { agents: [billing, shipping]; start: billing; peers: [billing, shipping]; }
}

swarm! {
    Managed() { agents: [billing, shipping]; start: billing; default then auto; }
}

swarm! {
    Coded() {
        agents: [billing, shipping];
        start: billing;
        billing => shipping if history.last_user_text() == "shipping";
        shipping => billing if history.last_user_text() == "billing";
    }
}

/// A model that never routes wrongly, so that only the mechanism is measured.
fn reply(request: &Request<'_>) -> Reply {
    let mut asked = request.messages.iter().filter(|message| message.role == Role::User);
    let desk =
        &*asked.rfind(|message| QUESTIONS.contains(&&*message.text)).expect("a question").text;
    match request.agent {
        "(manager)"
            if request.messages.iter().rev().nth(1).is_some_and(|last| last.text == "done") =>
        {
            Reply::text("user")
        }
        "(manager)" => Reply::text(desk),
        agent if agent == desk => Reply::text("done"),
        _ if request.tools.is_empty() => Reply::text("That is for a colleague."),
        _ => Reply::handoff(desk),
    }
}

fn row<S: Declaration<Context = ()>>(name: &str, swarm: impl Fn(Model) -> Swarm<S, ()>) {
    let mut chat = swarm(Model::new(Delayed(DELAY, reply))).conversation(());
    let (runtime, start) = (bench_harness::runtime(), Instant::now());
    for question in QUESTIONS {
        let turn = runtime.block_on(chat.send(question)).expect("an answer");
        assert_eq!((turn.agent(), turn.text()), (question, "done"));
    }
    let answers = QUESTIONS.len() as f64;
    let (requests, millis) =
        (chat.usage().requests as f64 / answers, start.elapsed().as_secs_f64() * 1e3 / answers);
    println!("{name:<16}{requests:.2} requests and {millis:.0} ms an answer");
}

pub fn report() {
    row("`->` handoffs", Direct::new);
    row("`then auto`", Managed::new);
    row("`=>`", Coded::new);
}

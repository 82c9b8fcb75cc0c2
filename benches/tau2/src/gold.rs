//! Plays each task's gold actions through the engine, with every guard on.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use serde_json::Value;
use swarm_core::history::Call;
use swarm_core::models::Reply;
use swarm_core::{Conversation, Model, json};

use crate::benchmark::{Benchmark, GoldAction, Task};
use crate::policy::Session;
use crate::records::Records;
use crate::retail::Retail;
use crate::shop::Shop;

/// Prints what differs and then the score, and says whether all tasks match.
pub async fn run(benchmark: &Benchmark, out: &mut impl Write) -> Result<bool> {
    let (mut matches, mut calls, mut failures, mut sign_ins) = (0, 0, 0, 0);
    for task in &benchmark.tasks {
        let actions = actions(task, &benchmark.records);
        sign_ins += actions.len() - task.evaluation_criteria.actions.len();
        let chat = play(benchmark, actions).await.with_context(|| format!("task {:?}", task.id))?;
        let failed = Vec::from_iter(chat.history().calls().filter(|call| call.status.is_error()));
        calls += task.evaluation_criteria.actions.len();
        failures += failed.len();

        let shop = chat.dependency::<Shop>().context("the swarm has no shop")?;
        let is_blind = failed.iter().any(|call| looks_up_a_record(call, shop));
        if benchmark.hasher.hash(&shop.changed()) == task.gold_hash && !is_blind {
            matches += 1;
            continue;
        }
        let fault = if is_blind { "is refused a record" } else { "leaves another database" };
        writeln!(out, "Task {:?} {fault}.", task.id)?;
        for call in failed {
            writeln!(out, "  {:?} failed: {:?}", call.name, call.result)?;
        }
    }
    writeln!(
        out,
        "Played {calls} gold actions and {sign_ins} added sign-ins. Of these, {failures} failed or were refused."
    )?;
    writeln!(out, "{matches}/{}", benchmark.tasks.len())?;
    Ok(matches == benchmark.tasks.len())
}

/// The hash cannot show that a guard has refused a look-up which the benchmark allows.
fn looks_up_a_record(call: &Call, shop: &Shop) -> bool {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let id = |name: &str| arguments[name].as_str().unwrap_or_default();
    match &*call.name {
        "get_user_details" => shop.user(id("user_id")).is_ok(),
        "get_order_details" => shop.order(id("order_id")).is_ok(),
        "get_product_details" => shop.product(id("product_id")).is_ok(),
        "get_item_details" => shop.variant(id("item_id")).is_ok(),
        _ => false,
    }
}

/// The gold actions, after a sign-in as the user whom they are about if they have none.
pub fn actions(task: &Task, records: &Records) -> VecDeque<GoldAction> {
    let mut actions = VecDeque::from(task.evaluation_criteria.actions.clone());
    let user = actions.iter().find_map(|GoldAction { arguments, .. }| {
        let order = arguments["order_id"].as_str().and_then(|id| records.orders.get(id));
        records.users.get(order.map(|order| &*order.user_id).or(arguments["user_id"].as_str())?)
    });
    if let Some(user) = user
        && !actions.iter().any(|action| action.name.starts_with("find_user_id"))
    {
        let arguments = json!({ "email": user.email });
        actions.push_front(GoldAction { name: "find_user_id_by_email".into(), arguments });
    }
    actions
}

async fn play(
    benchmark: &Benchmark,
    actions: VecDeque<GoldAction>,
) -> Result<Conversation<Retail>> {
    let actions = Mutex::new(actions);
    let model = Model::from_fn(move |_| {
        Ok(match actions.lock().unwrap_or_else(PoisonError::into_inner).pop_front() {
            Some(action) => Reply::call(action.name, action.arguments),
            None => Reply::text("Done."),
        })
    });
    let mut chat = benchmark.swarm(model).conversation(Session::default());
    chat.send("Hello.").await?;
    while let Some(call) = chat.pending().first() {
        chat.approve(call.id())?;
        chat.proceed().await?;
    }
    Ok(chat)
}

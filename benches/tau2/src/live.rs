//! The benchmark itself: a model serves a user whom a model plays.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use swarm_core::{Decision, Model, Money};
use swarm_test::eval::{Call, Case, Evaluation, Results, Trial};

use crate::benchmark::{Benchmark, Instructions, Scenario, Task};
use crate::policy::Session;
use crate::retail::Retail;
use crate::shop::Shop;

pub struct Options {
    pub repeats: usize,
    pub concurrency: usize,
    /// The most messages of the user's in one run.
    pub max_turns: usize,
    /// The most requests by the swarm in one turn.
    pub max_requests: u64,
    pub max_cost: Option<Money>,
    /// Whether the tasks' statements about the conversation are judged, beside the database.
    pub judges: bool,
    pub resumes: bool,
    pub folder: Option<PathBuf>,
}

/// `helper` plays the user and the judge.
pub async fn run(
    benchmark: &Benchmark,
    model: Model,
    helper: Model,
    options: &Options,
    out: &mut impl Write,
) -> Result<Results> {
    // The policy allows one call at a time.
    let model = model.parallel_tool_calls(false);
    let swarm = async |_: &Case<Retail>| {
        Ok(benchmark.swarm(model.clone()).max_requests(options.max_requests))
    };
    let mut evaluation = Evaluation::new("tau2-retail", swarm)
        .cases(benchmark.tasks.iter().map(|task| case(benchmark, task, options)))
        .user_model(helper.clone())
        .judge_model(helper)
        .repeats(options.repeats)
        .concurrency(options.concurrency)
        .resume(options.resumes);
    if let Some(cap) = options.max_cost {
        evaluation = evaluation.max_cost(cap);
    }
    if let Some(folder) = &options.folder {
        evaluation = evaluation.folder(folder);
    }
    let results = evaluation.run().await?;
    writeln!(out, "{results}")?;
    Ok(results)
}

fn case(benchmark: &Benchmark, task: &Task, options: &Options) -> Case<Retail> {
    let (hasher, gold) = (Arc::clone(&benchmark.hasher), task.gold_hash.clone());
    let case = Case::new(&task.id, Session::default())
        // A resumed evaluation keeps a run only if its case, with this, is unchanged.
        .with_data(gold.clone().into())
        .goal(goal(&task.user_scenario))
        .max_messages(options.max_turns)
        // The simulated user says yes in the chat, and has no button to press.
        .decide(Call::any(), Decision::approve())
        .check("the database is as the gold actions leave it", move |trial: &Trial<Retail>| {
            hasher.hash(&trial.dependency::<Shop>().changed()) == gold
        });
    let criteria = &task.evaluation_criteria;
    let is_judged = options.judges && criteria.reward_basis.iter().any(|it| it == "NL_ASSERTION");
    criteria.nl_assertions.iter().flatten().filter(|_| is_judged).fold(case, Case::judge)
}

fn goal(Scenario { persona, instructions }: &Scenario) -> String {
    let Instructions { reason_for_call, known_info, unknown_info, task_instructions } =
        instructions;
    let parts = [
        ("Who you are", persona.as_ref()),
        ("Why you write to the shop", Some(reason_for_call)),
        ("What you know", known_info.as_ref()),
        ("What you do not know", unknown_info.as_ref()),
        ("How you behave", task_instructions.as_ref()),
    ];
    let lines = parts.iter().filter_map(|(label, text)| Some(format!("{label}: {}", (*text)?)));
    Vec::from_iter(lines).join("\n")
}

//! Scores a model on 20 messages in two domains, each in a new conversation.
//!
//! `cargo run --release -p swarm-local --example score [-- MODEL]`

mod campus;
mod cases;
#[path = "../desk/shop.rs"]
mod shop;

use std::time::Instant;

use cases::Case;
use cpu_time::ProcessTime;
use serde_json::{Map, Value};
use swarm_core::graph::HANDOFF_PREFIX;
use swarm_core::history::Call;
use swarm_core::{Conversation, Declaration, Turn};

struct Mark {
    is_right: bool,
    wall_seconds: f64,
    cpu_seconds: f64,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).unwrap_or("HuggingFaceTB/SmolLM2-1.7B-Instruct".into());
    let started = Instant::now();
    let model = swarm_local::model(&name).await?;
    println!("Loaded {name} in {:.1} s", started.elapsed().as_secs_f64());

    let (shop, campus) = (shop::Shop::new(model.clone()), campus::Campus::new(model));
    let mut marks = Vec::new();
    for case in &cases::SHOP {
        marks.push(mark(shop.conversation(()), case).await);
    }
    for case in &cases::CAMPUS {
        marks.push(mark(campus.conversation(()), case).await);
    }

    println!("{} of {} right", marks.iter().filter(|mark| mark.is_right).count(), marks.len());
    summarise("wall", marks.iter().map(|mark| mark.wall_seconds).collect());
    summarise("CPU", marks.iter().map(|mark| mark.cpu_seconds).collect());
    Ok(())
}

async fn mark<S: Declaration>(mut chat: Conversation<S>, case: &Case) -> Mark {
    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    let outcome = chat.send(case.message).await;
    let (wall_seconds, cpu_seconds) = (wall.elapsed().as_secs_f64(), cpu.elapsed().as_secs_f64());

    let is_right = outcome.as_ref().is_ok_and(|turn| is_right(turn, case));
    let verdict = if is_right { "right" } else { "WRONG" };
    println!("{verdict} {wall_seconds:5.1} s wall {cpu_seconds:5.1} s CPU  {}", case.message);
    for call in chat.history().calls() {
        println!("      {} {}", call.name, call.arguments);
    }
    match outcome {
        Ok(turn) => println!("      {:?}", turn.text()),
        Err(error) => println!("      error: {error}"),
    }
    Mark { is_right, wall_seconds, cpu_seconds }
}

/// The one right handoff, the right calls and no others, and the fact in the answer.
fn is_right(turn: &Turn, case: &Case) -> bool {
    let calls = turn.messages().iter().flat_map(|message| &message.calls);
    let calls: Vec<_> = calls.filter(|call| !call.name.starts_with(HANDOFF_PREFIX)).collect();
    let is_expected = |(call, (tool, argument)): (&&Call, &(&str, &str))| {
        let arguments: Map<String, Value> =
            serde_json::from_str(&call.arguments).unwrap_or_default();
        call.name == *tool && arguments.values().eq([argument])
    };
    turn.transfers().iter().map(|transfer| transfer.to.as_str()).eq([case.agent])
        && calls.len() == case.calls.len()
        && calls.iter().zip(case.calls).all(is_expected)
        && turn.text().to_lowercase().contains(&case.fact.to_lowercase())
        // An echo of the prompt holds the fact too, but is no answer.
        && !calls.iter().any(|call| turn.text().contains(&call.arguments))
}

fn summarise(clock: &str, mut seconds: Vec<f64>) {
    seconds.sort_by(f64::total_cmp);
    let (median, slowest) = (seconds[seconds.len() / 2], seconds[seconds.len() - 1]);
    println!("{clock} seconds: median {median:.1}, slowest {slowest:.1}");
}

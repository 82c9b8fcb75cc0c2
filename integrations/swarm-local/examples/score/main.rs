//! Scores a model on a desk's messages, each in a new conversation.
//!
//! `cargo run --release -p swarm-local --example score [-- hotel|shop|campus [NUMBER...]]`
//!
//! Numbers pick single messages. `SWARM_MODEL` scores a provider in place of the embedded model.

mod campus;
mod hotel;
mod labels;
#[path = "../desk/model.rs"]
mod model;
#[path = "../desk/shop.rs"]
mod shop;
mod tuning;

use std::error::Error;
use std::time::{Duration, Instant};

use swarm_core::{Declaration, Model, Swarm};
use swarm_test::eval::{Case, Evaluation};

/// Far more than a right reply takes. It cuts short a model that rambles.
const MAX_OUTPUT_TOKENS: u32 = 150;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let desk = arguments.next().unwrap_or("hotel".into());
    let numbers = arguments.map(|number| number.parse()).collect::<Result<Vec<usize>, _>>()?;
    match desk.as_str() {
        "hotel" => score(&desk, hotel::Hotel::new, hotel::cases(), &numbers).await,
        "shop" => score(&desk, shop::Shop::new, tuning::shop(), &numbers).await,
        "campus" => score(&desk, campus::Campus::new, tuning::campus(), &numbers).await,
        _ => Err("the desks are `hotel`, `shop` and `campus`".into()),
    }
}

async fn score<S: Declaration>(
    desk: &str,
    swarm: fn(Model) -> Swarm<S, ()>,
    cases: Vec<Case<S>>,
    numbers: &[usize],
) -> Result<(), Box<dyn Error>> {
    let started = Instant::now();
    let model = model::load().await?.max_output_tokens(MAX_OUTPUT_TOKENS).temperature(0.0);
    println!("Loaded in {:.1?}", started.elapsed());

    let picked = (1..).zip(cases).filter(|(it, _)| numbers.is_empty() || numbers.contains(it));
    let results = Evaluation::new(desk, async |_| Ok(swarm(model.clone())))
        .cases(picked.map(|(_, case)| case))
        // The model answers one request at a time, and waiting would count in the times.
        .concurrency(1)
        .run()
        .await?;
    println!("{results}");
    print_times("First word", results.runs().filter_map(|run| run.first_word).collect());
    print_times("Whole message", results.runs().map(|run| run.time).collect());
    Ok(())
}

fn print_times(title: &str, mut times: Vec<Duration>) {
    let Some(&first) = times.first() else { return };
    times.sort();
    let (median, slowest) = (times[times.len() / 2], times[times.len() - 1]);
    println!("{title}: first {first:.1?}, median {median:.1?}, slowest {slowest:.1?}");
}

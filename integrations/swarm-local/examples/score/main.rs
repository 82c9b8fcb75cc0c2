//! Scores a model on a desk's messages, each in a new conversation.
//!
//! `cargo run --release -p swarm-local --example score [-- hotel|shop|campus [NUMBER...]]`
//!
//! Numbers pick single messages. `SWARM_MODEL` scores a provider in place of the embedded model.

mod campus;
mod case;
mod hotel;
#[path = "../desk/model.rs"]
mod model;
#[path = "../desk/shop.rs"]
mod shop;
mod tuning;

use std::error::Error;
use std::time::{Duration, Instant};

use case::Case;
use swarm_core::{Conversation, Declaration, EventKind};

/// Far more than a right reply takes. It cuts short a model that rambles.
const MAX_OUTPUT_TOKENS: u32 = 150;

struct Mark {
    is_right: bool,
    /// How long the user waited for the first word.
    first_word: Option<Duration>,
    whole: Duration,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let desk = arguments.next().unwrap_or("hotel".into());
    let numbers = arguments.map(|number| number.parse()).collect::<Result<Vec<usize>, _>>()?;
    let cases: &[Case] = match desk.as_str() {
        "hotel" => &hotel::CASES,
        "shop" => &tuning::SHOP,
        "campus" => &tuning::CAMPUS,
        _ => return Err("the desks are `hotel`, `shop` and `campus`".into()),
    };

    let started = Instant::now();
    let model = model::load().await?.max_output_tokens(MAX_OUTPUT_TOKENS).temperature(0.0);
    println!("Loaded in {:.1?}", started.elapsed());

    let mut marks = Vec::new();
    for (number, case) in (1..).zip(cases) {
        if numbers.is_empty() || numbers.contains(&number) {
            println!("{number}. {}", case.message);
            let model = model.clone();
            marks.push(match desk.as_str() {
                "hotel" => mark(hotel::Hotel::new(model).conversation(()), case).await,
                "shop" => mark(shop::Shop::new(model).conversation(()), case).await,
                _ => mark(campus::Campus::new(model).conversation(()), case).await,
            });
        }
    }

    println!("{} of {} right", marks.iter().filter(|mark| mark.is_right).count(), marks.len());
    summarise("First word", marks.iter().filter_map(|mark| mark.first_word).collect());
    summarise("Whole message", marks.iter().map(|mark| mark.whole).collect());
    Ok(())
}

async fn mark<S: Declaration>(mut chat: Conversation<S>, case: &Case) -> Mark {
    let (started, mut first_word, mut is_right) = (Instant::now(), None, false);
    let mut events = chat.stream(case.message);
    while let Some(event) = events.next().await {
        match event.map(|event| event.kind) {
            Ok(EventKind::Text(_)) => _ = first_word.get_or_insert(started.elapsed()),
            Ok(EventKind::Finished(turn)) => is_right = case.is_met_by(&turn),
            Ok(_) => {}
            Err(error) => println!("    error: {error}"),
        }
    }
    drop(events);
    let whole = started.elapsed();

    for message in chat.history().messages().iter().skip(1) {
        if !message.text.is_empty() {
            println!("    {}: {:?}", message.author, message.text);
        }
        for call in &message.calls {
            println!("    {} calls {} {}", message.author, call.name, call.arguments);
        }
    }
    let verdict = if is_right { "right" } else { "WRONG" };
    println!("    {verdict} in {whole:.1?}, first word after {:.1?}", first_word.unwrap_or(whole));
    Mark { is_right, first_word, whole }
}

fn summarise(title: &str, mut times: Vec<Duration>) {
    times.sort();
    if let Some(slowest) = times.last() {
        println!("{title}: median {:.1?}, slowest {slowest:.1?}", times[times.len() / 2]);
    }
}

//! A help desk on a real model, with no key and no server. The first run downloads 6.2 GB.
//!
//! `cargo run --release -p swarm-local --example desk -- "Has invoice INV-204 been paid?"`
//!
//! With no question it opens the console.

mod model;
mod shop;

use std::env;
use std::error::Error;
use std::process::ExitCode;

use swarm_core::Console;

#[tokio::main]
async fn main() -> ExitCode {
    run().await.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

async fn run() -> Result<ExitCode, Box<dyn Error>> {
    let mut chat = shop::Shop::new(model::load().await?).conversation(());

    let question = Vec::from_iter(env::args().skip(1)).join(" ");
    if question.trim().is_empty() {
        println!("Ask about invoice INV-204, order 1042 or repair ticket T-17. `exit` leaves.");
        swarm_core::console(chat).await?;
    } else if Console::new().show(chat.stream(question)).await.is_err() {
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

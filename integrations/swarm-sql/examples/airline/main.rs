//! An airline's support desk. Staff decide on a large refund in another process, hours later if
//! need be, while the passenger keeps chatting. Each command is a process of its own:
//!
//! ```sh
//! airline() { cargo run -q -p swarm-sql --example airline -- "$@"; }
//! airline say "Please refund 300 euros."
//! airline say "Is my flight on time?"
//! airline cancel LH400
//! airline claims                    # prints the refund's id
//! airline approve ID kim 250.50     # or: airline reject ID kim "Outside the policy."
//! ```
//!
//! The model is scripted unless `SWARM_MODEL` is set. The bookings are in `airline.db`, and the
//! conversations in `airline-chats.db` unless `SWARM_DATABASE` has another URL.

mod bookings;
mod database;
mod desk;
mod script;
mod service;

use std::env;
use std::path::Path;
use std::sync::Arc;

use bookings::Result;
use database::{ADA, Database};
use service::{Claim, Service};
use swarm_core::{Model, json};
use swarm_sql::Store;

const USAGE: &str =
    "give one of: say TEXT, cancel FLIGHT, claims, approve ID NAME [EUROS], reject ID NAME REASON";

#[tokio::main]
async fn main() -> Result<()> {
    run(&env::args().skip(1).collect::<Vec<_>>(), Path::new("airline.db")).await
}

pub(crate) async fn run(arguments: &[String], bookings: &Path) -> Result<()> {
    let model = if env::var_os("SWARM_MODEL").is_some_and(|model| !model.is_empty()) {
        Model::from_env()?
    } else {
        eprintln!("SWARM_MODEL is not set, so the model's replies are scripted.");
        script::model()
    };
    let url = env::var("SWARM_DATABASE").unwrap_or_else(|_| "sqlite://airline-chats.db".into());
    let (store, bookings) = (Store::connect(url).await?, Database::open(bookings).await?);
    let service = Service::new(model, store, Arc::new(bookings));

    let lines = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["say", text] => vec![service.say(ADA, text).await?],
        ["cancel", flight] => service.cancel_flight(flight).await?,
        ["claims"] => service.claims().await?.iter().map(describe).collect(),
        ["approve", id, staff] => vec![service.approve(id, staff, None).await?],
        ["approve", id, staff, euros] => {
            vec![service.approve(id, staff, Some(euros.parse()?)).await?]
        }
        ["reject", id, staff, reason] => vec![service.reject(id, staff, reason).await?],
        _ => return Err(USAGE.into()),
    };
    lines.iter().for_each(|line| println!("{line}"));
    Ok(())
}

fn describe(Claim { passenger, call }: &Claim) -> String {
    format!("{} for the passenger {passenger}: {}", call.id(), json!(call.arguments()))
}

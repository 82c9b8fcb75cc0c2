//! A chat page for the `support` swarm, with its conversations in SQLite.
//!
//! `cargo run -p swarm-showcase --example web`
//!
//! A few rules stand in for the model unless `SWARM_MODEL` is set. `PORT` replaces 3000, and
//! `SWARM_DATABASE` replaces `sqlite://support.db`.

#[path = "../../../../examples/support/desk.rs"]
mod desk;
mod routes;
mod stand_in;
#[cfg(test)]
mod tests;
mod visitor;

use std::env;
use std::net::Ipv4Addr;

use axum::serve::ListenerExt;
use swarm_core::Model;
use swarm_sql::Store;
use tokio::net::TcpListener;

use desk::{Db, Support};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).init();
    let setting = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    let (model, name) = match setting("SWARM_MODEL") {
        Some(name) => (Model::from_env()?.max_in_flight(8), Some(name)),
        None => (stand_in::model(), None),
    };
    let port = setting("PORT").map_or(Ok(3000), |port| port.trim().parse::<u16>());
    let port = port.map_err(|_| "PORT must be a number from 0 to 65535")?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener.map_err(|error| format!("cannot listen on PORT {port}: {error}"))?;
    let database = setting("SWARM_DATABASE").unwrap_or_else(|| "sqlite://support.db".into());
    let store = Store::connect(database).await?;

    println!("Open http://{}", listener.local_addr()?);
    let site = routes::site(Support::new(model, Db::sample()), store, name);
    // Otherwise the kernel may hold small tokens back.
    let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
    Ok(axum::serve(listener, site).await?)
}

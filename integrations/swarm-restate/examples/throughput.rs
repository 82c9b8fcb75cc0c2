//! Measures turns a second on Restate. A turn is two model requests, answered at once, and a tool.
//!
//! `.ci/restate cargo run --release -p swarm-restate --example throughput`

use std::error::Error;
use std::time::Instant;

use futures_util::future::try_join_all;
use swarm_core::history::Role;
use swarm_core::models::Reply;
use swarm_core::prelude::*;
use swarm_restate::restate_sdk::prelude::{Endpoint, HttpServer};
use swarm_restate::{Client, Conversations};

const TURNS: usize = 20;

/// Look an order up.
#[tool]
async fn look_up(order: u32) -> String {
    format!("Order {order} has shipped.")
}

/// Answers questions about orders.
#[agent(tools = [look_up])]
fn clerk() -> &'static str {
    "Help the customer."
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let address = |name| std::env::var(name).map_err(|_| format!("{name} is not set"));
    let (admin, ingress) = (address("RESTATE_ADMIN")?, address("RESTATE_INGRESS")?);
    let model = Model::from_fn(|request| {
        Ok(match request.messages.last().map(|message| message.role) {
            Some(Role::User) => Reply::call("look_up", json!({ "order": 7 })),
            _ => Reply::text("It has shipped."),
        })
    });
    let desk = Conversations::new("Throughput", Desk::new(model), |swarm, journal| async move {
        Ok(swarm.open(&journal, journal.id(), ()).await?)
    })?;
    let listener = swarm_restate::listen("127.0.0.1:0".parse()?)?;
    let deployment = json!({ "uri": format!("http://{}", listener.local_addr()?), "force": true });
    tokio::spawn(HttpServer::new(Endpoint::builder().bind(desk).build()).serve(listener));
    let register = reqwest::Client::new().post(format!("{admin}/deployments"));
    let register = register.header("content-type", "application/json");
    register.body(deployment.to_string()).send().await?.error_for_status()?;

    let client = Client::new(&ingress, "Throughput")?;
    converse(&client, 4).await?; // Warms the server and its connections up.
    println!("conversations at once  turns a second");
    for conversations in [1, 16, 64] {
        let start = Instant::now();
        converse(&client, conversations).await?;
        let rate = (conversations * TURNS) as f64 / start.elapsed().as_secs_f64();
        println!("{conversations:>21}  {rate:>14.1}");
    }
    Ok(())
}

async fn converse(client: &Client, conversations: usize) -> Result<(), swarm_restate::Error> {
    let all = (0..conversations).map(|number| async move {
        let chat = client.conversation(format!("{number}-of-{conversations}"));
        for _ in 0..TURNS {
            assert_eq!(chat.send("Where is order 7?").await?.messages().len(), 2);
        }
        chat.delete().await
    });
    try_join_all(all).await.map(drop)
}

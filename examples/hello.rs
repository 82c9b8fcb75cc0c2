use swarm_core::prelude::*;

/// Look up where an order is.
#[tool]
fn track(order: u32) -> String {
    format!("Order {order} arrives on Friday.")
}

/// Greets the customer.
#[agent]
fn triage() -> &'static str {
    "Greet the customer, and hand questions about orders to shipping."
}

/// Answers questions about deliveries.
#[agent(tools = [track])]
fn shipping() -> &'static str {
    "Track the order, then say when it arrives."
}

swarm! {
    Desk() { agents: [triage, shipping]; start: triage; triage -> shipping; }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut chat = Desk::new(Model::from_env()?).conversation(());
    println!("{}", chat.send("Where is order 1042?").await?.text());
    Ok(())
}

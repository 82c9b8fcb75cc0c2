//! A swarm with one of each thing that gets a span.

use swarm_core::models::{Reply, Request};
use swarm_core::prelude::*;

pub const QUESTION: &str = "Plan me a weekend in Lisbon.";

/// Look up the cheapest return fare.
#[tool]
fn fare(city: &str) -> Result<String, ToolError> {
    match city.trim().to_lowercase().as_str() {
        "lisbon" => Ok("Lisbon: 140 euros".to_owned()),
        _ => Err(ToolError::internal(format!("the fare table has no row for {city}"))),
    }
}

/// Greets the traveller.
#[agent]
pub fn reception() -> &'static str {
    "Find the right colleague."
}

/// Plans trips.
#[agent]
fn planner() -> &'static str {
    "Have the trip researched, then propose it in one sentence."
}

/// Finds flights.
#[agent(tools = [fare])]
fn flights() -> &'static str {
    "Look up the fare, and report it."
}

/// Finds somewhere to stay.
#[agent]
fn hotels() -> &'static str {
    "Suggest a district to stay in."
}

/// Joins the findings.
#[agent]
fn summary() -> &'static str {
    "Join your colleagues' findings in one sentence."
}

swarm! {
    pub Travel() {
        agents: [reception, planner, flights, hotels, summary];
        start: reception;

        reception -> planner;
        planner -> research when "a trip needs flights and a hotel";

        flow research = flights, hotels -> summary;
    }
}

/// Replies by agent, since parallel steps ask in no fixed order. The token counts are made up.
pub fn scripted(request: &Request<'_>) -> Reply {
    let has_called = request.messages.iter().any(|message| message.author == request.agent);
    let reply = match (request.agent, has_called) {
        ("reception", _) => Reply::handoff("planner"),
        ("planner", false) => Reply::call("research", json!({})),
        ("flights", false) => Reply::call("fare", json!({ "city": "Lisbon" })),
        ("flights", true) => Reply::text("The fare is 140 euros."),
        ("hotels", _) => Reply::text("Stay in Alfama."),
        _ => Reply::text("Fly for 140 euros, and stay in Alfama."),
    };
    reply.with_usage(100, 10)
}

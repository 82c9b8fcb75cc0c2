//! Flow strings. An input's first line names agents, with `|` between them; the rest is a flow.
//!
//! A flow that is accepted prints as text that gives the same flow, and holds on to just the
//! agents that it runs. One that is refused gets a short, printable error that points into it.

#![no_main]

use libfuzzer_sys::fuzz_target;
use swarm_core::builder::{AgentSpec, AnyAgent, BuildError, SwarmBuilder};
use swarm_core::prelude::*;

/// Splits a text into lines.
#[tool]
fn split(text: String) -> Vec<String> {
    text.lines().map(String::from).collect()
}

/// Joins lines under a heading.
#[tool]
fn join(lines: Vec<String>, heading: Option<String>) -> String {
    heading.into_iter().chain(lines).collect()
}

fn check_error(error: &BuildError, flow: &str) {
    let shown = error.to_string();
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
    assert!(shown.lines().count() <= 5 && !error.message().is_empty(), "{shown}");
    if let (Some("main"), Some(span)) = (error.flow(), error.span()) {
        assert!(flow.get(span).is_some_and(|fault| !fault.is_empty()), "{shown}");
    }
}

fuzz_target!(|input: &str| {
    let (names, flow) = input.split_once('\n').unwrap_or(("a|b", input));
    let mut builder = SwarmBuilder::<()>::new("Fuzz");
    builder.add_agents(names.split('|').take(8).map(|name| AgentSpec::new(name, "Work.")));
    builder.tool::<split>().tool::<join>().flow("lines", "split");

    let graph = match builder.flow("main", flow).graph() {
        Ok(graph) => graph,
        Err(error) => return check_error(&error, flow),
    };
    let printed = graph.outline("main").unwrap().to_string();
    let again = builder.clone().flow("main", &printed).graph().unwrap();
    assert_eq!(format!("{:?}", again.flows), format!("{:?}", graph.flows), "{printed}");

    for name in builder.agents().iter().map(AnyAgent::name) {
        let runs = graph.members.iter().any(|member| member.agent.key.name == name);
        assert_eq!(builder.clone().remove_agent(name).is_err(), runs, "`{name}` in `{printed}`");
    }
});

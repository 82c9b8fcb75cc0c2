//! The user's names mean what the user meant, and generated code is not misled by them.

#![allow(dead_code, non_camel_case_types)]

use swarm_core::{agent, data, swarm, tool};

struct String;
struct Vec;
struct Option;
struct Box;
struct Some;
struct None;
struct Ok;
struct Err;
struct Model;
struct Swarm;
struct History;
struct Probe;
struct Goto;
struct bool;
struct usize;
type Result<T> = std::result::Result<T, std::fmt::Error>;
type Text = std::string::String;

#[allow(unused_macros)]
macro_rules! format {
    () => {};
}

/// These are also the names of type parameters in generated code, but for their underscores.
mod shapes {
    #[swarm_core::data]
    #[derive(Clone)]
    pub struct Position {
        pub r#type: u8,
    }

    #[swarm_core::data]
    pub struct Targets;
}
use shapes::{Position, Targets};

mod plain {
    #[super::data]
    #[derive(Clone)]
    pub struct State {
        pub r#loop: u8,
    }
}

/// Has parameters named like our variables, and like keywords.
#[tool(approval = r#type > 1 && scope == arguments)]
fn r#move(r#type: u8, scope: u8, arguments: u8, invocation: u8, _model: &Model) -> Result<u8> {
    r#type.checked_add(scope + arguments + invocation).ok_or(std::fmt::Error)
}

/// Shares its name with a macro of the standard library.
#[tool]
fn write(_history: &History) -> swarm_core::Goto<r#final> {
    r#final::goto(Position { r#type: 1 }, Targets, "payload", "result")
}

/// Shares its name with a statement.
#[agent(tools = [r#move, write])]
fn start() -> &'static str {
    "Start."
}

/// Shares its name with another.
#[agent]
fn flow() -> &'static str {
    "Flow."
}

/// Picks the next speaker, for all that its name says.
#[agent]
fn manager() -> &'static str {
    "Manage."
}

/// Has a payload named like the last parameter of `goto`.
#[agent]
fn r#final(at: Position, _targets: Targets, message: &str) -> Text {
    message.repeat(at.r#type.into())
}

swarm! {
    Desk(state: plain::State, model: Model, environment: History) {
        agents: [start, flow, manager, r#final];
        start: start;
        start -> flow when "{state.r#loop} loops" if state.r#loop > 0;
        flow -> manager;
        flow then start;
        flow r#try = r#final -> flow repeat 2 until r#final.is_empty();
    }
}

#[test]
fn raw_identifiers_lose_their_prefix() {
    let graph = Desk::graph();
    let tool = &graph.members[0].agent.tools[0];
    assert_eq!((&*tool.name, &*tool.parameters[0].name), ("move", "type"));
    assert_eq!(graph.members[3].agent.handoff_name, "transfer_to_final");
    assert_eq!(graph.flows[0].name, "try");
}

#[test]
fn an_agent_takes_no_name_from_variables() {
    let manager = 3;
    assert_eq!(manager, 3);
}

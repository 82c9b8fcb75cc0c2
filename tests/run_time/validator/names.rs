//! Each name is legal, and means one thing to the model that is offered it.

use swarm_core::builder::SwarmBuilder;
use swarm_core::graph::Tool;
use swarm_core::graph::validate::Location::{Flow, Handoff, Member};

use super::shorthand::member;
use super::{accepts, assert_findings, graph, refuses, report};
use crate::support::plain;

#[test]
fn two_agents_cannot_share_a_name_or_a_handoff() {
    let mut twins = graph("start a; a -> b");
    twins.members.to_mut().push(member("b"));
    assert_findings(&report(&twins), &[(Member(2), "two agents of this swarm are called `b`")]);
    let clash = "the handoffs to `b` and `B` would both be called `transfer_to_b`";
    refuses("start a; a -> b; b -> B", Member(2), clash);
}

#[test]
fn names_that_only_end_or_begin_alike_are_distinct() {
    accepts("start a; a has find; a has refind; a has finder; a -> users; a -> spend");
}

#[test]
fn each_of_many_agents_is_found_by_its_name() {
    for count in 1..60 {
        let chain: String = (0..count).map(|n| format!("a{n} has t jumps a{};", n + 1)).collect();
        accepts(&format!("start a0; {chain} a{count}"));
    }
}

#[test]
fn a_flow_cannot_take_the_name_of_an_agent_or_a_flow() {
    refuses("flow f = a; flow g = b; flow f = c", Flow(2), "`f` already names an agent or a flow");
    refuses("start a; flow a = user", Flow(0), "`a` already names an agent or a flow");
}

#[test]
fn the_words_of_the_language_name_nothing() {
    for word in ["user", "end", "stay", "back", "auto", "each", "default"] {
        refuses(&format!("start {word}"), Member(0), "an agent cannot be called");
        refuses(&format!("flow {word} = a"), Flow(0), "a flow cannot be called");
    }
}

#[test]
fn a_tool_name_is_one_that_every_provider_takes() {
    for name in ["_x", "Find-2_", &"x".repeat(64)] {
        accepts(&format!("start a; a has {name}"));
    }
    for name in ["2x", "-x", "a.b", "café", &"x".repeat(65)] {
        let words = format!("would refuse the tool name `{name}`\nhelp: use at most 64 ASCII");
        refuses(&format!("start a; a has {name}"), Member(0), &words);
        refuses(&format!("start a; a -> {name}; flow {name} = b"), Handoff(0, 0), &words);
    }
    refuses("start a.b", Member(0), "would refuse the tool name `transfer_to_a.b`");
}

#[test]
fn an_agent_is_offered_each_name_once() {
    refuses("start a; a has t; a has u; a has t", Member(0), "`a` has two tools called `t`");
    let edge = "and it has a tool of that name already";
    refuses("start a; a has transfer_to_c; a -> b; a -> c", Handoff(0, 1), edge);
    refuses("start a; a has f; a -> f; flow f = b", Handoff(0, 0), edge);
    refuses("start a; a -> b; a -> transfer_to_b; flow transfer_to_b = c", Handoff(0, 1), edge);
    accepts("start a; a has t; a -> b; a -> f; a -> g; b has t; flow f = c; flow g = c");

    let mut alike = graph("start a; a -> f; a -> g; flow f = b; flow g = b");
    alike.flows.to_mut()[1].tool_name = "f".into();
    assert_findings(&report(&alike), &[(Handoff(0, 1), edge)]);
}

#[test]
fn final_answer_is_taken_only_where_there_is_an_output() {
    let (tool, edge) = ("a has final_answer", "a -> final_answer; flow final_answer = b");
    accepts(&format!("start a; {tool}"));
    accepts(&format!("start a; {edge}"));
    accepts("start a; a gives T; a has t; a -> b");
    refuses(&format!("start a; a gives T; {tool}"), Member(0), "gives its `output` through a tool");
    refuses(&format!("start a; a gives T; {edge}"), Handoff(0, 0), "as the tool `final_answer`");
}

#[test]
fn tools_handoffs_and_an_output_come_to_at_most_128() {
    let offers: String = (0..64).map(|n| format!("a has t{n}; a -> b{n};")).collect();
    accepts(&format!("start a; {offers}"));
    for one_more in ["a has t", "a -> b", "a gives T"] {
        let words = "`a` has 129 tools and handoffs, and some providers refuse more than 128";
        refuses(&format!("start a; {offers} {one_more}"), Member(0), words);
    }
    let mut crowded = graph("start a; a has t");
    let tools = crowded.members.to_mut()[0].agent.tools.to_mut();
    *tools = (0..1000).map(|n| Tool { name: format!("t{n}").into(), ..tools[0].clone() }).collect();
    assert_findings(&report(&crowded), &[(Member(0), "`a` has 1000 tools and handoffs")]);
}

/// Saved histories hold these names, so they must not change.
#[test]
fn a_name_that_cannot_be_spelt_ends_in_its_fnv_1a_hash() {
    let graph = SwarmBuilder::<()>::new("Desk").add_agent(plain("修理")).start("修理").graph();
    assert_eq!(graph.unwrap().members[0].agent.handoff_name, "transfer_to_3cd5");
}

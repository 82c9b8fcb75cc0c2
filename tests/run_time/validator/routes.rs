//! Each rule on its own: where it leads, and whether it can ever apply.

use swarm_core::graph::validate::Location::*;
use swarm_core::graph::validate::Prechecks;

use super::{accepts, assert_findings, graph, refuses, report, report_with};

#[test]
fn only_a_swarm_of_flows_alone_needs_no_start() {
    accepts("flow f = a -> b");
    refuses("", Swarm, "`Desk` has no agents and no flows");
    refuses("a", Swarm, "`Desk` has no start agent\nhelp: say who gets the first message");
    for rule in ["a -> b", "a => b if", "a then end", "escalate b"] {
        refuses(&format!("flow f = a -> b; {rule}"), Swarm, "as in `start: a;`");
    }
}

#[test]
fn the_start_agent_can_always_speak() {
    refuses("b; start a; a -> b; a requires", Requires(1), "`a` is the start agent");
    accepts("start a; a -> b; b requires");
}

#[test]
fn only_a_model_or_a_tool_can_supply_a_payload() {
    for (rules, location, rule) in [
        ("start b; b -> a", Start, "`start`"),
        ("start a; escalate b", Escalate, "`escalate`"),
        ("start a; default then b; b then user", DefaultThen, "`then`"),
        ("start a; a then b", Then(0), "`then`"),
        ("start a; a => b if", Redirect(0, 0), "`=>`"),
    ] {
        let words = format!("`b` needs the payload `y`, which {rule} cannot supply");
        refuses(&format!("a; b takes x? y; {rules}"), location, &words);
        accepts(&format!("a; b takes x?; {rules}"));
    }
    accepts("start a; a -> b; a has t jumps c; b takes x; c takes x");
}

/// Each of these swarms also has an agent that is lost, perhaps through that very mistake.
#[test]
fn a_faulty_edge_is_reported_alone() {
    for (rules, location, words) in [
        ("b -> a; b -> b", Handoff(1, 1), "`b` cannot hand off to itself"),
        ("b => b if", Redirect(1, 0), "`b` cannot hand off to itself"),
        ("b => b; b -> a", Redirect(1, 0), "`b` cannot hand off to itself"),
        ("b then b", Then(1), "to let it speak again, write `b then stay;`"),
        ("a -> b if", Handoff(0, 1), "`a -> b` is declared twice"),
        ("b -> a; b -> a", Handoff(1, 1), "`b -> a` is declared twice"),
        ("b -> f; b -> a; b -> f; flow f = c", Handoff(1, 2), "`b -> f` is declared twice"),
        ("b has t jumps a z", Member(1), "the tool `t` can jump to `z`, which is not in this"),
    ] {
        refuses(&format!("start a; a -> b; {rules}; lost"), location, words);
    }
    accepts("start a; a -> b; a -> c; b -> c; b -> a; c -> a; c -> b");
}

#[test]
fn a_jump_must_reach_the_very_agent_that_it_names() {
    let mut namesake = graph("start a; a has t jumps b; b");
    namesake.members.to_mut()[1].agent.key.hash += 1;
    assert_findings(&report(&namesake), &[(Member(0), "can jump to `b`, which is not in this")]);
}

#[test]
fn a_shared_tool_is_blamed_once() {
    let swarm = graph("start a; a has t jumps z; b has t jumps z; c has u jumps z");
    assert_findings(&report(&swarm), &[(Member(0), "the tool `t`"), (Member(2), "the tool `u`")]);
}

#[test]
fn the_first_rule_behind_a_certain_redirect_is_reported() {
    for (rules, location, fix) in [
        ("a => b; a => c if; a -> c", Redirect(0, 1), "or move it last"),
        ("a => c if; a => b; a => d if", Redirect(0, 2), "or move it last"),
        ("a => b; a -> c; a then end", Handoff(0, 0), "or write it with `->`"),
        ("a => b; a then end", Then(0), "or remove this rule"),
    ] {
        let swarm = format!("start a; {rules}");
        refuses(
            &swarm,
            location,
            "this rule never applies, because `a => b` is always taken first",
        );
        refuses(&swarm, location, fix);
        accepts(&format!("{swarm}; b requires"));
    }
    accepts("start a; a => c if; a => b; default then end");
}

#[test]
fn what_a_missing_rule_could_explain_is_not_reported() {
    for swarm in ["a", "start a; lost", "start a; a then stay"] {
        let prechecks = Prechecks { all_routes: false, fits: &[] };
        assert_findings(&report_with(&graph(swarm), prechecks), &[]);
    }
}

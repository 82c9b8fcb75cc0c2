//! Every agent can be reached.

use swarm_core::graph::validate::Location::Member;

use super::{accepts, assert_findings, graph, refuses, report};

#[test]
fn each_kind_of_rule_reaches_an_agent() {
    let lost = "no conversation can reach `b`\nhelp: add an edge such as `a -> b;`";
    refuses("start a; b", Member(1), lost);
    for rule in [
        "a -> b if",
        "a => b if",
        "a then b",
        "default then b; b then user",
        "a has t jumps b",
        "a then auto",
        "escalate b",
        "flow f = b",
    ] {
        accepts(&format!("start a; b; {rule}"));
    }
}

#[test]
fn without_a_start_every_agent_is_a_step() {
    refuses("flow f = a; b", Member(1), "`b` is not a step of any flow");
}

#[test]
fn a_lost_chain_is_blamed_on_its_head_and_a_ring_once() {
    refuses("start a; d; c -> d; b -> c", Member(3), "reach `b`");
    refuses("start a; b -> c; c -> b", Member(1), "reach `b`");
    let both = report(&graph("start a; b -> c; c -> b; d"));
    assert_findings(&both, &[(Member(3), "reach `d`"), (Member(1), "reach `b`")]);
}

#[test]
fn a_steps_own_rules_lead_nowhere() {
    refuses("start a; flow f = b; b -> c", Member(2), "reach `c`");
}

#[test]
fn a_manager_reaches_only_the_agents_that_it_is_offered() {
    refuses("start a; a then auto; a -> b; c", Member(2), "reach `c`");
    accepts("start a; a then auto; a -> f; flow f = b; c takes x?");
    refuses("start a; a then auto; b takes x", Member(1), "reach `b`");

    // `s` is only a step, so its rules are never followed, but they can gate `b`.
    let open = "start a; a then auto; flow f = s; b";
    for rule in ["s -> b", "s => b", "s then b"] {
        accepts(&format!("{open}; {rule}"));
    }
    for gate in ["s -> b if", "s => b if", "s has t jumps b"] {
        refuses(&format!("{open}; {gate}"), Member(2), "reach `b`");
    }
}

#[test]
fn a_manager_is_offered_a_step_only_if_some_rule_names_it() {
    let swarm = "start a; a then auto; flow f = s -> t; t -> b if";
    refuses(swarm, Member(3), "reach `b`");
    accepts(&format!("{swarm}; s -> t"));
}

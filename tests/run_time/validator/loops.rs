//! From every agent there is some way back to the user.

use swarm_core::graph::validate::Location::{DefaultThen, Redirect, Then};

use super::{accepts, assert_findings, graph, refuses, report};

#[test]
fn a_closed_loop_is_spelt_out_and_blamed_on_its_last_rule() {
    for (rules, location, path, fix) in [
        ("a then stay", Then(0), "a then stay", "write `a then user;`"),
        ("default then stay", DefaultThen, "a then stay", "write `a then user;`"),
        ("a then b; b then a", Then(1), "a then b then a", "write `b then user;`"),
        ("a then b; b then back", Then(0), "a then b then back", "write `a then user;`"),
        ("a then b; b => a", Redirect(1, 0), "a then b => a", "give this `=>` an `if`"),
        ("a => b; b => a; default then stay", Redirect(1, 0), "a => b => a", "give this"),
        ("a then b; b then c; c then stay", Then(2), "c then stay", "write `c then user;`"),
        ("a then b; b then c; c then back", Then(1), "b then c then back", "write `b then"),
    ] {
        refuses(&format!("start a; {rules}"), location, &format!("a turn: `{path}`\nhelp: {fix}"));
    }
}

#[test]
fn the_target_of_the_default_then_answers_the_user() {
    accepts("start a; default then a");
    accepts("start a; a -> b; default then a");
    accepts("start a; a -> b; b -> c; default then c");
    accepts("start a; a then b; b then c; default then c");
    accepts("start a; a then user; a -> b; b takes x; default then b");
    refuses("start a; a => b; default then a", DefaultThen, "`a => b then a`");
    refuses("start a; b then a; default then b", Then(1), "`a then b then a`");
}

#[test]
fn any_way_out_opens_a_loop() {
    for way_out in ["b -> c", "b => c if", "b requires", "b gives T", "b has t steers; b has u"] {
        accepts(&format!("start a; a then b; b then a; {way_out}"));
        accepts(&format!("start a; a then b; b then back; {way_out}"));
    }
    for no_way_out in ["b has t", "b -> f; flow f = c", "b -> a"] {
        refuses(&format!("start a; a then b; b then a; {no_way_out}"), Then(1), "no way out");
    }
}

#[test]
fn an_agent_that_only_goes_back_is_no_way_out_by_any_route() {
    refuses("start a; a => b; b then back", Redirect(0, 0), "`a => b then back`");
    for route in ["a -> b", "a => b if"] {
        refuses(&format!("start a; a then stay; {route}; b then back"), Then(0), "`a then stay`");
        accepts(&format!("start a; {route}; b then back"));
    }
    accepts("start a; a then back");
}

#[test]
fn an_agent_that_never_speaks_has_no_way_out_but_requires() {
    refuses("start a; a then b; b => a; b has t steers", Redirect(1, 0), "`a then b => a`");
    accepts("start a; a then b; b => c; c => b; c requires");
    accepts("start a; a -> b; b requires; b => c; c then b");
}

#[test]
fn each_loop_is_reported_once_however_many_agents_lead_to_it() {
    let swarm = "start a; a -> b; a -> d; a -> e; b then c; c then b; d then b; e then stay";
    let loops = [(Then(4), "`b then c then b`"), (Then(3), "`e then stay`")];
    assert_findings(&report(&graph(swarm)), &loops);
}

#[test]
fn a_step_follows_no_rule_and_so_no_loop() {
    accepts("start a; flow f = b; b then stay");
}

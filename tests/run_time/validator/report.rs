//! How findings are kept and shown.

use swarm_core::graph::validate::Location::{self, *};

use super::{graph, report};

#[test]
fn independent_mistakes_are_reported_together_up_to_sixteen() {
    let lost: String = (1..=20).map(|n| format!("a{n};")).collect();
    let report = report(&graph(&format!("start a; {lost}")));
    let places: Vec<_> = report.findings().iter().map(|finding| finding.location).collect();
    assert_eq!(places, (1..=16).map(Member).collect::<Vec<_>>());
}

#[test]
fn a_long_name_is_cut_between_characters() {
    let mut graph = graph("start a; b");
    graph.members.to_mut()[1].agent.key.name = "語".repeat(1000).into();
    let report = report(&graph);
    let message = report.findings()[0].message();
    assert!(message.starts_with("no conversation can reach `語") && message.ends_with('語'));
}

#[test]
fn a_report_shows_each_place_and_message() {
    let shown = format!("{:?}", report(&graph("flow f =")));
    assert_eq!(shown, "[Flow(0): `f` has no steps\nhelp: give it at least one]");
}

/// The compiler raises each finding on the one token whose location it `is`.
#[test]
fn places_compare_alike_in_constants() {
    let mut places = vec![Swarm, Context, Start, Escalate, DefaultThen];
    for index in 0..2 {
        places.extend([Member, Then, Requires, Flow, Repeat].map(|location| location(index)));
        for position in 0..2 {
            places.extend([Handoff, Redirect, Step].map(|location| location(index, position)));
        }
    }
    for left in &places {
        for right in &places {
            assert_eq!(Location::is(*left, *right), left == right, "{left:?} and {right:?}");
        }
    }
}

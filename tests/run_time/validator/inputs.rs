//! What each step is given fits its parameters.

use swarm_core::graph::validate::Fit;
use swarm_core::graph::validate::Location::{Handoff, Step};

use super::{accepts, assert_findings, graph, refuses, report_ending_in};

/// The types of the last step's inputs are the swarm's one mistake.
#[track_caller]
fn explains(swarm: &str, fit: Fit, words: &str) {
    let graph = graph(swarm);
    let flow = graph.flows.len() - 1;
    let last = Step(flow, graph.flows[flow].steps.len() - 1);
    assert_findings(&report_ending_in(&graph, fit), &[(last, words)]);
}

#[test]
fn a_missing_list_outranks_the_first_mismatch() {
    assert_eq!(Fit::of(true, &[true, true]), Fit::Good);
    assert_eq!(Fit::of(true, &[true, false, false]), Fit::Mismatch(1));
    assert_eq!(Fit::of(false, &[false]), Fit::NotAList);
}

#[test]
fn each_required_parameter_has_an_input_and_each_input_a_parameter() {
    accepts("c takes x y z?; flow f = a, b -> c");
    for (parameters, steps, words) in [
        ("x y", "a -> b -> c", "`c` takes `(x: X, y: Y)`, but is given the output of `b`\n"),
        ("x", "a, b -> c", "`c` takes `(x: X)`, but is given the outputs of `a`, `b`\n"),
        ("x", "a -> b -> c()", "`c` takes `(x: X)`, but is given nothing\n"),
        ("", "a -> b -> c(a)", "`c` takes `()`, but is given the output of `a`\n"),
        ("", "a, b -> each c(a,b)", "`c` takes `()`, but is given the outputs of `a`, `b`\n"),
    ] {
        refuses(&format!("c takes {parameters}; flow f = {steps}"), Step(0, 2), words);
    }
}

#[test]
fn a_step_without_parameters_can_follow_anything() {
    for steps in ["a, b -> c", "a, b -> each c", "a -> b -> each c(a)", "a -> c()"] {
        let report = report_ending_in(&graph(&format!("flow f = {steps}")), Fit::Mismatch(0));
        assert_findings(&report, &[]);
    }
}

#[test]
fn a_first_stage_shares_the_parameters_of_its_first_step_that_has_any() {
    accepts("b takes x y; c takes x; d takes x y z?; flow f = a, b, c, d");
    let words =
        "`b` takes `(x: X, y: Y)`, but the steps of this first stage are all given `(x: X)`";
    refuses("a takes x; b takes x y; flow f = a, b", Step(0, 1), words);
    explains("a takes x; b takes y; flow f = a, b", Fit::Mismatch(0), "`b` takes `(y: Y)`");
}

#[test]
fn a_flow_takes_what_its_first_stage_takes() {
    let words = "`inner` takes `(x: X, y: Y)`, but is given the output of `a`";
    refuses("tool t; t takes x y; flow f = a -> inner; flow inner = b, t", Step(0, 1), words);
    accepts("c takes x; flow f = a, b -> inner; flow inner = d -> c");
}

#[test]
fn a_mismatch_names_the_parameter_and_its_source() {
    let swarm = |steps| format!("a gives A; b gives B; c takes x y; flow f = {steps}");
    explains(&swarm("a, b -> c"), Fit::Mismatch(0), "`c` takes `x: X`, but `a` gives `A`");
    explains(&swarm("a, b -> c(b,a)"), Fit::Mismatch(1), "`c` takes `y: Y`, but `a` gives `A`");
    explains(&swarm("a, b -> each c"), Fit::Mismatch(0), "`each c` takes `x: X`, but `a` gives");
    explains(&swarm("a, b -> each c"), Fit::Mismatch(1), "`c` takes `y: Y`, but `b` gives `B`");
    explains(&swarm("a, b -> each c"), Fit::NotAList, "`each c` needs a list, but `a` gives `A`");
}

#[test]
fn an_output_is_suggested_only_where_it_would_help() {
    let (output, convert) = ("help: an agent gives a `String` unless", "help: change one of the");
    explains("c takes x; flow f = a -> c", Fit::Mismatch(0), output);
    explains("c takes x; a gives A; flow f = a -> c", Fit::Mismatch(0), convert);
    explains("c takes x; flow f = a -> each b -> c", Fit::Mismatch(0), convert);
    explains("c takes x; flow f = user -> c", Fit::Mismatch(0), convert);
}

#[test]
fn each_is_suggested_where_the_first_input_is_a_list_of_what_is_wanted() {
    let (each, convert) =
        ("help: to run it once for each item, write `each c`", "help: change one");
    explains("a gives Vec<X>; c takes x; flow f = a -> c", Fit::Mismatch(0), each);
    explains("b gives X; c takes x; flow f = a -> each b -> c", Fit::Mismatch(0), each);
    explains("a gives Vec<Y>; c takes x; flow f = a -> c", Fit::Mismatch(0), convert);
    explains("a gives Vec<Vec<X>>; c takes x; flow f = a -> each c", Fit::Mismatch(0), convert);
    explains("b gives Vec<Y>; c takes x y; flow f = a, b -> c", Fit::Mismatch(1), convert);

    let mut borrows = graph("a gives Vec<String>; c takes x; flow f = a -> c");
    borrows.members.to_mut()[1].agent.parameters.to_mut()[0].type_name = "&str".into();
    assert_findings(&report_ending_in(&borrows, Fit::Mismatch(0)), &[(Step(0, 1), each)]);
}

#[test]
fn another_order_is_suggested_where_a_misplaced_input_would_fit() {
    let (order, convert) = ("help: `b` gives that type, so put the steps in", "help: change one");
    explains("b gives X; c takes x y; flow f = a, b -> c", Fit::Mismatch(0), order);
    explains("b gives Vec<X>; c takes x y; flow f = a, b -> each c", Fit::Mismatch(0), order);
    explains("a gives A; b gives X; c takes x x; flow f = a, b -> c", Fit::Mismatch(0), convert);
    explains("a gives A; b gives B; c takes x y; flow f = a, b -> c", Fit::Mismatch(0), convert);
    // Another type of the same name.
    explains("a gives X; c takes x; flow f = a -> c", Fit::Mismatch(0), convert);
}

#[test]
fn a_flow_gives_what_it_yields_or_else_its_last_stage() {
    for (steps, result) in [
        ("a -> b -> t", "T"),
        ("a -> b, t", "(String, T)"),
        ("a -> b -> each t", "Vec<T>"),
        ("a -> b, t yield a", "A"),
    ] {
        let items = "tool t; t gives T; a gives A; c takes x";
        let swarm = format!("{items}; flow inner = {steps}; flow f = inner -> c");
        explains(&swarm, Fit::Mismatch(0), &format!("but `inner` gives `{result}`\n"));
    }
}

#[test]
fn a_nested_chat_has_a_note_already() {
    let items = "start a; a -> b; c takes x note; flow f = c";
    accepts(items);
    let words = "the first step of `f` has a parameter called `note`";
    refuses(&format!("{items}; a -> f; b -> f"), Handoff(0, 1), words);
}

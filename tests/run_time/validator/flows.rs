//! The shape of flows: nesting, order, and what may run side by side.

use swarm_core::graph::validate::Location::{Flow, Repeat, Step};

use super::{accepts, refuses};

#[test]
fn a_flow_has_a_step_and_a_round() {
    refuses("flow f =", Flow(0), "`f` has no steps");
    refuses("flow f = a repeat 0", Repeat(0), "`f` would never run with `repeat 0`");
    accepts("flow f = a repeat 1");
}

#[test]
fn only_the_user_can_be_a_step_twice() {
    refuses("flow f = a -> b -> a", Step(0, 2), "`a` is a step of `f` twice");
    accepts("flow f = user -> a -> user; flow g = a -> f");
}

#[test]
fn an_input_comes_from_an_earlier_stage() {
    accepts("c takes x; flow f = a -> b -> c(a)");
    refuses("c takes x; flow f = a -> b, c(b)", Step(0, 2), "`b` has not finished when `c` starts");
    refuses("a takes x; flow f = each a", Step(0, 0), "`each a` has no earlier step");
}

#[test]
fn a_step_that_writes_the_context_has_no_rival() {
    for (writer, f) in [
        ("w has t writes; w has u", 0),
        ("tool w writes", 0),
        ("tool t writes; flow w = inner -> y; flow inner = t -> z", 2),
    ] {
        let swarm = |steps| format!("{writer}; a has t writes; tool r; flow f = {steps}");
        accepts(&swarm("a -> w, r, b"));
        accepts(&swarm("a, b -> each r -> w"));
        refuses(&swarm("a, r, w"), Step(f, 2), "`a` and `w` run in parallel, and both can write");
        refuses(&swarm("a -> each w"), Step(f, 1), "`w` can write the context, so it cannot run");
    }
}

#[test]
fn a_person_is_asked_one_thing_at_a_time() {
    let flows = "flow asks = inner -> y; flow inner = user -> z";
    for (step, words) in
        [("user", "`user` cannot run in parallel"), ("asks", "`asks` has a `user` step")]
    {
        accepts(&format!("flow f = a, b -> {step} -> c, d; {flows}"));
        refuses(&format!("flow f = {step}, a; {flows}"), Step(0, 0), words);
        refuses(&format!("flow f = a, {step}; {flows}"), Step(0, 1), words);
        refuses(&format!("flow f = a -> {step}, b; {flows}"), Step(0, 1), words);
        refuses(&format!("flow f = a -> each {step}; {flows}"), Step(0, 1), words);
    }
    accepts("flow f = a, g; flow g = b");
}

#[test]
fn a_cycle_is_blamed_once_on_a_flow_that_is_in_it() {
    refuses("flow f = a -> f", Step(0, 1), "the flow `f` is a step of itself\n");
    let swarm = "flow f = g; flow g = f; flow outside = a -> f";
    refuses(swarm, Step(0, 0), "the flow `f` is a step of itself, through `g`");
}

#[test]
fn flows_nest_twelve_deep_and_one_under_each_counts_twice() {
    let nested = |depth: usize, step: &str| {
        let outer = (1..depth).map(|n| format!("flow f{n} = a -> {step} f{};", n - 1));
        format!("flow f0 = a; {}", outer.collect::<String>())
    };
    accepts(&nested(12, ""));
    refuses(&nested(13, ""), Flow(12), "`f12` nests flows more than 12 deep");
    refuses(&nested(20, ""), Flow(12), "`f12` nests flows more than 12 deep");
    refuses(&format!("{} flow top = f11 -> f0", nested(12, "")), Flow(12), "`top` nests flows");
    accepts(&nested(6, "each"));
    refuses(&nested(7, "each"), Flow(6), "`f6` nests flows more than 12 deep");
}

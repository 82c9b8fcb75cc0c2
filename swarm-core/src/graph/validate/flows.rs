//! Checks the order of each flow's steps, and which of them may run in parallel.

use super::read::{list, same, text};
use super::{ConstString, Location, Nesting, Report};
use crate::graph::{Branch, Callee, Flow, Graph, Step};

pub(super) const fn check(graph: &Graph, nesting: &Nesting<'_>, report: &mut Report) {
    each!(index, flow in list(&graph.flows) => {
        if list(&flow.steps).is_empty() {
            report.add(Location::Flow(index), "`{}` has no steps\nhelp: give it at least one", &[text(&flow.name)]);
        }
        if matches!(&flow.repeat, Some(repeat) if repeat.rounds == 0) {
            report.add(
                Location::Repeat(index),
                "`{}` would never run with `repeat 0`\nhelp: the number counts all rounds, so make it 1 or more",
                &[text(&flow.name)],
            );
        }
        each!(position, _ in list(&flow.steps) => {
            if let Some(problem) = problem(graph, nesting, flow, position) {
                report.push(Location::Step(index, position), problem);
            }
        });
    });
}

const fn problem(
    graph: &Graph,
    nesting: &Nesting<'_>,
    flow: &Flow,
    position: usize,
) -> Option<ConstString> {
    let steps = list(&flow.steps);
    let step = &steps[position];
    let (name, is_user) = (graph.step_name(step.callee), matches!(step.callee, Callee::User));
    let writes = nesting.writes(step);
    let (own, stage) = (flow.alternatives(position), flow.stage(step.stage));
    let parallel = own.start > stage.start || own.end < stage.end;
    each!(_, earlier in steps.split_at(own.start).0 => {
        let other = graph.step_name(earlier.callee);
        if !is_user && has_name(step) && has_name(earlier) && same(other, name) {
            return Some(ConstString::new(
                "`{}` is a step of `{}` twice, and a step's output is known by its name\n\
                 help: use `repeat` to run it again, or put it in a flow of its own",
                &[name, text(&flow.name)],
            ));
        }
        if earlier.stage == step.stage && writes && nesting.writes(earlier) {
            return Some(ConstString::new(
                "`{}` and `{}` run in parallel, and both can write the context\n\
                 help: put `->` between them, or let only one reach a tool that takes `&mut ctx`",
                &[other, name],
            ));
        }
    });
    each!(_, input in list(&step.inputs) => {
        if steps[*input].stage >= step.stage {
            return Some(ConstString::new(
                "`{}` has not finished when `{}` starts, so it cannot be its input\n\
                 help: name a step from an earlier stage",
                &[graph.step_name(steps[*input].callee), name],
            ));
        }
    });
    let is_fallback = matches!(step.branch, Branch::Fallback);
    let template = if step.each && !is_fallback && list(&step.inputs).is_empty() {
        "`each {}` has no earlier step to give it a list\nhelp: put a step that gives a `Vec` before it"
    } else if step.each && is_fallback && !same_inputs(step, &steps[position - 1]) {
        "under `each`, `{}` runs on the same item as the step before `or`, so it cannot have other inputs\n\
         help: name the inputs once, as in `each a(list) or b`"
    } else if step.each && writes {
        "`{}` can write the context, so it cannot run under `each`\n\
         help: return the values, and write them in a later step"
    } else if is_user && (step.each || parallel) {
        "`user` cannot run in parallel, because a person gives one answer at a time\n\
         help: give `user` a stage of its own, without `each`"
    } else if nesting.asks(step) && (step.each || parallel) {
        "`{}` has a `user` step, so it cannot run in parallel\n\
         help: give it a stage of its own, without `each`"
    } else {
        return None;
    };
    Some(ConstString::new(template, &[name]))
}

/// Whether later steps know the step's output by its own name.
const fn has_name(step: &Step) -> bool {
    matches!(step.branch, Branch::Always)
}

const fn same_inputs(step: &Step, other: &Step) -> bool {
    let mut agree = list(&step.inputs).len() == list(&other.inputs).len();
    each!(input, source in list(&step.inputs) => {
        agree = agree
            && *source == list(&other.inputs)[input]
            && match (step.field(input), other.field(input)) {
                (Some(a), Some(b)) => same(text(&a.path.source), text(&b.path.source)),
                (a, b) => a.is_none() && b.is_none(),
            };
    });
    agree
}

//! Checks that the flow behind a `concurrent` edge can run beside itself.

use super::read::{flow, list, text};
use super::{Location, Nesting, Report};
use crate::graph::{Graph, Target};

pub(super) const fn check(graph: &Graph, nesting: &Nesting<'_>, report: &mut Report) {
    each!(index, member in list(&graph.members) => {
        each!(position, handoff in list(&member.handoffs) => {
            let (Target::Flow(to, _), true) = (handoff.to, handoff.concurrent) else { continue };
            let (flow, mut writes, mut asks) = (flow(graph, to), false, false);
            each!(_, step in list(&flow.steps) => {
                writes |= nesting.writes(step);
                asks |= nesting.asks(step);
            });
            let template = if writes {
                "`{}` can write the context, so this edge cannot be `concurrent`\n\
                 help: remove `concurrent`, or let no step reach a tool that takes `&mut ctx`"
            } else if asks {
                "`{}` has a `user` step, so this edge cannot be `concurrent`\n\
                 help: remove `concurrent`, since a person gives one answer at a time"
            } else {
                continue;
            };
            report.add(Location::Handoff(index, position), template, &[text(&flow.name)]);
        });
    });
}

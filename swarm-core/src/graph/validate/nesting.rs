//! Checks that no flow holds itself or nests too deep, and sums up what each flow's inner flows do.

use super::read::{list, text};
use super::{ConstString, Location, Report};
use crate::graph::{Callee, Flow, Graph, MAX_FLOW_DEPTH, Step};

/// What each flow does, counting the flows inside it.
pub(super) struct Nesting<'a> {
    /// Whether it is safe to descend into flows.
    pub is_sound: bool,
    graph: &'a Graph,
    /// How deep each flow nests, or zero until that is known.
    depths: &'a mut [usize],
    /// For each flow, nonzero if it has a `user` step.
    asks: &'a mut [usize],
    /// For each flow, nonzero if it writes the context.
    writes: &'a mut [usize],
}

impl<'a> Nesting<'a> {
    pub(super) const fn check(
        graph: &'a Graph,
        scratch: &'a mut [usize],
        report: &mut Report,
    ) -> Self {
        let flows = list(&graph.flows).len();
        let (depths, scratch) = scratch.split_at_mut(flows);
        let (asks, writes) = scratch.split_at_mut(flows);
        let mut nesting = Self { is_sound: true, graph, depths, asks, writes };
        nesting.fill(report);
        nesting
    }

    /// Sums up the innermost flows first. Any flow that is left waiting leads into a cycle.
    const fn fill(&mut self, report: &mut Report) {
        let flows = list(&self.graph.flows);
        loop {
            let (mut progressed, mut waiting) = (false, None);
            each!(index, flow in flows => {
                if self.depths[index] != 0 {
                    continue;
                } else if self.unknown_step(flow).is_some() {
                    waiting = Some(index);
                    continue;
                }
                let deepest_inner = self.summarise(index, flow);
                progressed = true;
                if self.depths[index] > MAX_FLOW_DEPTH && deepest_inner <= MAX_FLOW_DEPTH {
                    self.is_sound = false;
                    report.add(
                        Location::Flow(index),
                        "`{}` nests flows more than {} deep, where one under `each` counts twice\nhelp: write the steps of an inner flow in its place",
                        &[text(&flow.name), ConstString::number(MAX_FLOW_DEPTH).as_str()],
                    );
                }
            });
            match waiting {
                None => return,
                Some(_) if progressed => {}
                Some(index) => self.break_cycle(index, report),
            }
        }
    }

    /// The position and the index of a nested flow that has no summary yet.
    const fn unknown_step(&self, flow: &Flow) -> Option<(usize, usize)> {
        each!(position, step in list(&flow.steps) => {
            match step.callee {
                Callee::Flow(inner) if self.depths[inner] == 0 => return Some((position, inner)),
                _ => {}
            }
        });
        None
    }

    /// Returns the depth of the deepest flow inside it.
    const fn summarise(&mut self, index: usize, flow: &Flow) -> usize {
        let (mut depth, mut deepest_inner) = (1, 0);
        each!(_, step in list(&flow.steps) => {
            self.asks[index] |= self.asks(step) as usize;
            self.writes[index] |= self.writes(step) as usize;
            let Callee::Flow(inner) = step.callee else { continue };
            // Under `each`, a flow's saved state nests twice as deep.
            depth = max(depth, self.depths[inner] + 1 + step.each as usize);
            deepest_inner = max(deepest_inner, self.depths[inner]);
        });
        self.depths[index] = depth;
        deepest_inner
    }

    const fn break_cycle(&mut self, mut index: usize, report: &mut Report) {
        let flows = list(&self.graph.flows);
        // This flow may be outside the cycle. One hop for each flow is sure to end inside it.
        each!(_, _ in flows => {
            if let Some((_, inner)) = self.unknown_step(&flows[index]) {
                index = inner;
            }
        });
        if let Some((position, inner)) = self.unknown_step(&flows[index]) {
            let template = if inner == index {
                "the flow `{}` is a step of itself\nhelp: to run a flow again, use `repeat`"
            } else {
                "the flow `{}` is a step of itself, through `{}`\nhelp: to run a flow again, use `repeat`"
            };
            let names = [text(&flows[index].name), text(&flows[inner].name)];
            report.add(Location::Step(index, position), template, &names);
        }
        self.depths[index] = 1;
        self.is_sound = false;
    }

    pub(super) const fn asks(&self, step: &Step) -> bool {
        match step.callee {
            Callee::User => true,
            Callee::Flow(inner) => self.asks[inner] != 0,
            Callee::Agent(_) | Callee::Tool(_) => false,
        }
    }

    pub(super) const fn writes(&self, step: &Step) -> bool {
        match step.callee {
            // The summary is safe to read even where a flow holds itself.
            Callee::Flow(inner) => self.writes[inner] != 0,
            other => self.graph.writes_context(other),
        }
    }
}

/// `Ord::max` is not `const`.
const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

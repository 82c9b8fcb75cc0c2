//! The shape of flows: nesting, order, and what may run side by side.

use super::read::{list, same, step_name, text};
use super::{Message, Place, Report};
use crate::graph::{Callee, Flow, Graph, MAX_FLOW_DEPTH, Step};

/// Returns whether flows nest properly, so that it is safe to descend into them.
pub(super) const fn check(graph: &Graph, scratch: &mut [usize], report: &mut Report) -> bool {
    let flows = list(&graph.flows);
    let (depths, scratch) = scratch.split_at_mut(flows.len());
    let (asks, writes) = scratch.split_at_mut(flows.len());
    let mut summary = Summary { graph, depths, asks, writes };
    let nests = summary.fill(report);
    each!(index, flow in flows => {
        if list(&flow.steps).is_empty() {
            report.add(Place::Flow(index), "`{}` has no steps\nhelp: give it at least one", &[text(&flow.name)]);
        }
        if matches!(&flow.repeat, Some(repeat) if repeat.rounds == 0) {
            report.add(
                Place::Repeat(index),
                "`{}` would never run with `repeat 0`\nhelp: the number counts all rounds, so make it 1 or more",
                &[text(&flow.name)],
            );
        }
        each!(position, _ in list(&flow.steps) => {
            if let Some(problem) = summary.problem(flow, position) {
                report.add(Place::Step(index, position), "{}", &[problem.as_str()]);
            }
        });
    });
    nests
}

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

/// What each flow does, counting the flows inside it.
struct Summary<'a> {
    graph: &'a Graph,
    /// Zero until it is known.
    depths: &'a mut [usize],
    /// Nonzero if it has a `user` step.
    asks: &'a mut [usize],
    /// Nonzero if it writes the context.
    writes: &'a mut [usize],
}

impl Summary<'_> {
    /// Works from the innermost flows outwards. Whatever that never gets to holds a cycle.
    const fn fill(&mut self, report: &mut Report) -> bool {
        let flows = list(&self.graph.flows);
        let mut nests = true;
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
                    nests = false;
                    report.add(
                        Place::Flow(index),
                        "`{}` nests flows more than {} deep, where one under `each` counts twice\nhelp: write the steps of an inner flow in its place",
                        &[text(&flow.name), Message::number(MAX_FLOW_DEPTH).as_str()],
                    );
                }
            });
            match waiting {
                None => return nests,
                Some(_) if progressed => {}
                Some(index) => {
                    nests = false;
                    self.break_cycle(index, report);
                }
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
        // As many hops as there are flows must end on the cycle.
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
            report.add(Place::Step(index, position), template, &names);
        }
        self.depths[index] = 1;
    }

    const fn asks(&self, step: &Step) -> bool {
        match step.callee {
            Callee::User => true,
            Callee::Flow(inner) => self.asks[inner] != 0,
            Callee::Agent(_) | Callee::Tool(_) => false,
        }
    }

    const fn writes(&self, step: &Step) -> bool {
        match step.callee {
            Callee::Agent(index) => {
                let mut writes = false;
                each!(_, tool in list(&list(&self.graph.members)[index].agent.tools) => {
                    writes |= tool.writes;
                });
                writes
            }
            Callee::Tool(index) => list(&self.graph.step_tools)[index].writes,
            Callee::Flow(inner) => self.writes[inner] != 0,
            Callee::User => false,
        }
    }

    const fn problem(&self, flow: &Flow, position: usize) -> Option<Message> {
        let steps = list(&flow.steps);
        let step = &steps[position];
        let (name, is_user) =
            (step_name(self.graph, step.callee), matches!(step.callee, Callee::User));
        let writes = self.writes(step);
        let mut parallel = position + 1 < steps.len() && steps[position + 1].stage == step.stage;
        each!(_, earlier in steps.split_at(position).0 => {
            let other = step_name(self.graph, earlier.callee);
            if !is_user && same(other, name) {
                return Some(Message::new(
                    "`{}` is a step of `{}` twice, and a step's output is known by its name\n\
                     help: use `repeat` to run it again, or put it in a flow of its own",
                    &[name, text(&flow.name)],
                ));
            }
            if earlier.stage == step.stage && writes && self.writes(earlier) {
                return Some(Message::new(
                    "`{}` and `{}` run in parallel, and both can write the context\n\
                     help: put `->` between them, or let only one reach a tool that takes `&mut ctx`",
                    &[other, name],
                ));
            }
            parallel |= earlier.stage == step.stage;
        });
        each!(_, input in list(&step.inputs) => {
            if steps[*input].stage >= step.stage {
                return Some(Message::new(
                    "`{}` has not finished when `{}` starts, so it cannot be its input\n\
                     help: name a step from an earlier stage",
                    &[step_name(self.graph, steps[*input].callee), name],
                ));
            }
        });
        let template = if step.each && list(&step.inputs).is_empty() {
            "`each {}` has no earlier step to give it a list\nhelp: put a step that gives a `Vec` before it"
        } else if step.each && writes {
            "`{}` can write the context, so it cannot run under `each`\n\
             help: return the values, and write them in a later step"
        } else if is_user && (step.each || parallel) {
            "`user` cannot run in parallel, because a person gives one answer at a time\n\
             help: give `user` a stage of its own, without `each`"
        } else if self.asks(step) && (step.each || parallel) {
            "`{}` has a `user` step, so it cannot run in parallel\n\
             help: give it a stage of its own, without `each`"
        } else {
            return None;
        };
        Some(Message::new(template, &[name]))
    }
}

//! The rules for a flow's parameters and result, shared by the validator, the builder and the
//! engine.
//!
//! The functions that descend into nested flows need a graph in which no flow holds itself.

use std::ops::Range;

use super::validate::{each, list};
use super::{Callee, Flow, Graph, Parameter};

impl Graph {
    /// The agent or tool whose parameters `callee` takes, or `None` if it takes none.
    ///
    /// A flow takes the parameters of the first step in its first stage that has any.
    pub(crate) const fn parameter_owner(&self, callee: Callee) -> Option<Callee> {
        let Callee::Flow(index) = callee else {
            return if self.parameters(callee).is_empty() { None } else { Some(callee) };
        };
        each!(_, step in list(&list(&self.flows)[index].steps) => {
            if step.stage == 0 && let Some(owner) = self.parameter_owner(step.callee) {
                return Some(owner);
            }
        });
        None
    }

    /// The parameters that a step's inputs fill, by position.
    pub(crate) const fn parameters(&self, callee: Callee) -> &[Parameter] {
        match callee {
            Callee::Agent(index) => list(&list(&self.members)[index].agent.parameters),
            Callee::Tool(index) => list(&list(&self.step_tools)[index].parameters),
            Callee::Flow(_) => match self.parameter_owner(callee) {
                Some(owner) => self.parameters(owner),
                None => &[],
            },
            Callee::User => &[],
        }
    }

    /// Whether running `callee` can reach a tool that takes `&mut ctx`.
    pub(crate) const fn writes_context(&self, callee: Callee) -> bool {
        let mut writes = false;
        match callee {
            Callee::Agent(index) => {
                each!(_, tool in list(&list(&self.members)[index].agent.tools) => {
                    writes |= tool.writes;
                })
            }
            Callee::Tool(index) => writes = list(&self.step_tools)[index].writes,
            Callee::Flow(index) => each!(_, step in list(&list(&self.flows)[index].steps) => {
                writes = writes || self.writes_context(step.callee);
            }),
            Callee::User => {}
        }
        writes
    }

    /// Whether only tools give the output of the step at `position`. Its JSON is then what
    /// `Serialize` wrote, where an agent's is what `Deserialize` accepted.
    pub(crate) fn is_from_tools(&self, flow: &Flow, position: usize) -> bool {
        flow.alternatives(position).all(|step| match flow.steps[step].callee {
            Callee::Tool(_) => true,
            Callee::Flow(index) => {
                let inner = &self.flows[index];
                match inner.result_steps() {
                    ResultSteps::One(step) => self.is_from_tools(inner, step),
                    ResultSteps::Tuple(mut steps) => steps.all(|it| self.is_from_tools(inner, it)),
                }
            }
            Callee::Agent(_) | Callee::User => false,
        })
    }
}

/// The steps whose outputs are a flow's result, by their positions in the flow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ResultSteps {
    /// The result is this step's output.
    One(usize),
    /// The result is a tuple of these steps' outputs. Alternatives give one between them.
    Tuple(Range<usize>),
}

impl Flow {
    /// The positions of the steps in this stage. The range is empty if there is no such stage.
    pub(crate) const fn stage(&self, stage: usize) -> Range<usize> {
        let (mut start, mut end) = (0, 0);
        each!(_, step in list(&self.steps) => {
            start += (step.stage < stage) as usize;
            end += (step.stage <= stage) as usize;
        });
        start..end
    }

    /// The result is the output of the `yield` step, or else of the last stage.
    pub(crate) const fn result_steps(&self) -> ResultSteps {
        let last = match (self.yields, list(&self.steps)) {
            (Some(step), _) => return ResultSteps::One(step),
            (None, [.., last]) => self.stage(last.stage),
            (None, []) => 0..0,
        };
        if last.start < last.end && self.alternatives(last.start).end == last.end {
            ResultSteps::One(last.start)
        } else {
            ResultSteps::Tuple(last)
        }
    }
}

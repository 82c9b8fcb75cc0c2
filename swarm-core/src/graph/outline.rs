//! A flow's structure by name: who comes before a step, who follows, and the whole as text.

use std::fmt;

use super::{Callee, Flow, Graph, Spelling, validate};

impl Graph {
    /// The name that a flow knows this step by.
    pub fn step_name(&self, callee: Callee) -> &str {
        validate::step_name(self, callee)
    }

    /// The structure of the flow with this name.
    pub fn outline(&self, flow_name: &str) -> Option<Outline<'_>> {
        self.flows.iter().position(|flow| flow.name == flow_name).map(|at| self.outline_at(at))
    }

    pub(crate) fn outline_at(&self, flow_index: usize) -> Outline<'_> {
        Outline { graph: self, flow: &self.flows[flow_index] }
    }
}

/// The structure of one flow. It displays in the notation of `swarm!`, such as
/// `plan -> each research -> write, review`.
#[derive(Clone, Copy)]
pub struct Outline<'g> {
    graph: &'g Graph,
    flow: &'g Flow,
}

impl<'g> Outline<'g> {
    /// The flow's name.
    pub fn name(&self) -> &'g str {
        &self.flow.name
    }

    /// Every step, in declared order.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = StepOutline<'g>> + use<'g> {
        let outline = *self;
        (0..self.flow.steps.len()).map(move |index| outline.step_at(index))
    }

    /// The first step with this name.
    pub fn step(&self, name: &str) -> Option<StepOutline<'g>> {
        self.steps().find(|step| step.name() == name)
    }

    pub(crate) fn step_at(&self, index: usize) -> StepOutline<'g> {
        StepOutline { outline: *self, index, stage: self.flow.steps[index].stage }
    }
}

/// One step's place in its flow.
#[derive(Clone, Copy)]
pub struct StepOutline<'g> {
    outline: Outline<'g>,
    index: usize,
    stage: usize,
}

impl<'g> StepOutline<'g> {
    /// The step's name.
    pub fn name(&self) -> &'g str {
        self.outline.graph.step_name(self.outline.flow.steps[self.index].callee)
    }

    /// The steps of the previous stage.
    pub fn before(&self) -> Vec<&'g str> {
        self.names(|other| other.stage + 1 == self.stage)
    }

    /// The steps of the next stage.
    pub fn after(&self) -> Vec<&'g str> {
        self.names(|other| other.stage == self.stage + 1)
    }

    /// The other steps of its own stage, which run in parallel with it.
    pub fn alongside(&self) -> Vec<&'g str> {
        self.names(|other| other.stage == self.stage && other.index != self.index)
    }

    fn names(&self, wanted: impl Fn(&Self) -> bool) -> Vec<&'g str> {
        self.outline.steps().filter(wanted).map(|step| step.name()).collect()
    }
}

impl fmt::Display for Outline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |index| Spelling(self.step_at(index).name());
        for (index, step) in self.flow.steps.iter().enumerate() {
            match index.checked_sub(1) {
                Some(last) if self.flow.steps[last].stage == step.stage => f.write_str(", ")?,
                Some(_) => f.write_str(" -> ")?,
                None => {}
            }
            write!(f, "{}{}", if step.each { "each " } else { "" }, name(index))?;
            if step.named {
                let inputs: Vec<_> =
                    step.inputs.iter().map(|input| name(*input).to_string()).collect();
                write!(f, "({})", inputs.join(", "))?;
            }
        }
        if let Some(repeat) = &self.flow.repeat {
            write!(f, " repeat {}", repeat.rounds)?;
            if let Some(until) = &repeat.until {
                write!(f, " until {}", until.source)?;
            }
        }
        self.flow.yields.map_or(Ok(()), |index| write!(f, " yield {}", name(index)))
    }
}

impl fmt::Debug for Outline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "flow {} = {self}", Spelling(self.name()))
    }
}

impl fmt::Debug for StepOutline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StepOutline")
            .field("name", &self.name())
            .field("before", &self.before())
            .field("alongside", &self.alongside())
            .field("after", &self.after())
            .finish()
    }
}

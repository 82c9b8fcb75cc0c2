//! A flow's structure by name: who comes before a step, who follows, and the whole as text.

use std::fmt;

use super::validate::{ConstString, list, text};
use super::{Branch, Callee, Flow, Graph, MATCH_OUTPUT, Spelling, Step, USER_STEP};

impl Graph {
    /// The name that a flow knows this step by.
    pub const fn step_name(&self, callee: Callee) -> &str {
        match callee {
            Callee::Agent(index) => text(&list(&self.members)[index].agent.key.name),
            Callee::Tool(index) => text(&list(&self.step_tools)[index].name),
            Callee::Flow(index) => text(&list(&self.flows)[index].name),
            Callee::User => USER_STEP,
        }
    }

    /// The name by which later steps know the output of the step at `position`.
    pub(crate) const fn output_name(&self, flow: &Flow, position: usize) -> &str {
        let step = &list(&flow.steps)[position];
        match step.branch {
            Branch::Match { .. } => MATCH_OUTPUT,
            _ => self.step_name(step.callee),
        }
    }

    /// One of a step's inputs as an error names it: `plan`, or `plan.questions`.
    pub(crate) const fn input_text(&self, flow: &Flow, step: &Step, input: usize) -> ConstString {
        let name = self.output_name(flow, list(&step.inputs)[input]);
        match step.field(input) {
            Some(field) => ConstString::new("{}.{}", &[name, text(&field.path.source)]),
            None => ConstString::of(name),
        }
    }

    /// The structure of the flow with this name.
    pub fn outline(&self, flow_name: &str) -> Option<Outline<'_>> {
        self.flow_named(flow_name).map(|at| self.outline_at(at))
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
        let own = self.outline.flow.alternatives(self.index);
        self.names(|other| other.stage == self.stage && !own.contains(&other.index))
    }

    pub(crate) fn before_text(&self) -> String {
        self.stage.checked_sub(1).map_or_else(String::new, |stage| self.stage_text(stage))
    }

    pub(crate) fn after_text(&self) -> String {
        self.stage_text(self.stage + 1)
    }

    /// A stage as a model is told of it, such as `fix or answer, log`.
    fn stage_text(&self, stage: usize) -> String {
        let Outline { graph, flow } = self.outline;
        let mut text = String::new();
        for step in &flow.steps[flow.stage(stage)] {
            let separator = if step.is_alternative() { " or " } else { ", " };
            text.extend([
                if text.is_empty() { "" } else { separator },
                graph.step_name(step.callee),
            ]);
        }
        text
    }

    fn names(&self, wanted: impl Fn(&Self) -> bool) -> Vec<&'g str> {
        self.outline.steps().filter(wanted).map(|step| step.name()).collect()
    }
}

impl fmt::Display for Outline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (graph, flow) = (self.graph, self.flow);
        let output = |position| Spelling(graph.output_name(flow, position));
        for (index, step) in flow.steps.iter().enumerate() {
            match index.checked_sub(1) {
                Some(_) if step.branch == Branch::Fallback => f.write_str(" or ")?,
                Some(last) if flow.steps[last].stage == step.stage => f.write_str(", ")?,
                Some(_) => f.write_str(" -> ")?,
                None => {}
            }
            if let Branch::Match { subject, .. } = &step.branch {
                write!(f, "match {} {{ ", subject.source)?;
            }
            if let Branch::Match { pattern, .. } | Branch::Arm { pattern } = &step.branch {
                write!(f, "{pattern} => ")?;
            }
            let prefix = if step.branch == Branch::Fallback { "" } else { step.prefix() };
            write!(f, "{prefix}{}", Spelling(graph.step_name(step.callee)))?;
            if step.named {
                let inputs = step.inputs.iter().enumerate().map(|(input, source)| {
                    let field = step.field(input).map(|field| format!(".{}", field.path.source));
                    format!("{}{}", output(*source), field.unwrap_or_default())
                });
                write!(f, "({})", inputs.collect::<Vec<_>>().join(", "))?;
            }
            let own = flow.alternatives(index);
            if index + 1 == own.end && matches!(flow.steps[own.start].branch, Branch::Match { .. })
            {
                f.write_str(" }")?;
            }
        }
        if let Some(repeat) = &self.flow.repeat {
            write!(f, " repeat {}", repeat.rounds)?;
            if let Some(until) = &repeat.until {
                write!(f, " until {}", until.source)?;
            }
        }
        self.flow.yields.map_or(Ok(()), |index| write!(f, " yield {}", output(index)))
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

//! The types that pass between steps, judged at run time by the rules that `swarm!` gives rustc.
//!
//! They go by `type_name`, because a `TypeId` cannot be put into a `Vec` or a tuple, nor taken out
//! of one. Should two types share a name, decoding the step's inputs still refuses a wrong value.

use std::any::type_name;

use crate::__private::{Facts, Types};
use crate::graph::validate::Fit;
use crate::graph::{Callee, Flow, Graph, ResultSteps, Step};

/// `None` is JSON of no known type, which fits anywhere until it is passed.
type Type = Option<String>;

/// What an agent or a tool takes, gives and depends on.
#[derive(Clone)]
pub(super) struct Signature {
    inputs: Vec<Type>,
    output: Type,
    /// Itself and its tools, if they are compiled.
    pub items: Vec<(&'static Facts, Types)>,
}

impl Signature {
    pub fn of(facts: &'static Facts, types: &Types) -> Self {
        let tools = facts.tools.iter().copied().zip(types.tools.clone());
        Self {
            inputs: types.inputs.iter().map(|input| Some(input.name.into())).collect(),
            output: Some(types.output.name.into()),
            items: tools.chain([(facts, types.clone())]).collect(),
        }
    }

    pub fn untyped(inputs: usize) -> Self {
        Self { inputs: vec![None; inputs], output: None, items: Vec::new() }
    }

    /// An agent that takes nothing and answers in text.
    pub fn text<'t>(tools: impl Iterator<Item = &'t Self>) -> Self {
        let items = tools.flat_map(|tool| &tool.items).cloned().collect();
        Self { inputs: Vec::new(), output: Some(type_name::<String>().into()), items }
    }
}

/// A graph whose flows are known to nest properly, with the signatures of its items.
pub(super) struct Typed<'g> {
    pub graph: &'g Graph,
    pub agents: Vec<&'g Signature>,
    pub step_tools: Vec<&'g Signature>,
}

impl Typed<'_> {
    /// Every compiled agent and tool.
    pub fn items(&self) -> impl Iterator<Item = &(&'static Facts, Types)> {
        self.agents.iter().chain(&self.step_tools).flat_map(|signature| &signature.items)
    }

    /// The verdict on each step of the flow at this index.
    pub fn fits(&self, index: usize) -> Vec<Fit> {
        let flow = &self.graph.flows[index];
        let outputs: Vec<_> = flow.steps.iter().map(|step| self.output(step)).collect();
        let fit = |step: &Step| {
            let mut given: Vec<Option<&str>> = match step.stage {
                0 => self.inputs(Callee::Flow(index)).iter().map(Type::as_deref).collect(),
                _ => step.inputs.iter().map(|input| outputs[*input].as_deref()).collect(),
            };
            if step.each
                && let Some(Some(list)) = given.first_mut()
            {
                let Some(item) = inside::<Vec<()>>(list) else { return Fit::NotAList };
                *list = item;
            }
            let mut pairs = given.into_iter().zip(self.inputs(step.callee));
            let wrong = pairs.position(|(given, taken)| {
                given.zip(taken.as_deref()).is_some_and(|(given, taken)| !feeds(given, taken))
            });
            wrong.map_or(Fit::Good, Fit::Mismatch)
        };
        flow.steps.iter().map(fit).collect()
    }

    fn inputs(&self, callee: Callee) -> &[Type] {
        match self.graph.parameter_owner(callee) {
            Some(Callee::Agent(index)) => &self.agents[index].inputs,
            Some(Callee::Tool(index)) => &self.step_tools[index].inputs,
            _ => &[],
        }
    }

    fn output(&self, step: &Step) -> Type {
        let one = match step.callee {
            Callee::Agent(index) => self.agents[index].output.clone()?,
            Callee::Tool(index) => self.step_tools[index].output.clone()?,
            Callee::User => type_name::<String>().into(),
            Callee::Flow(index) => self.result(&self.graph.flows[index])?,
        };
        Some(if step.each { type_name::<Vec<()>>().replace("()", &one) } else { one })
    }

    fn result(&self, flow: &Flow) -> Type {
        match flow.result_steps() {
            ResultSteps::One(step) => self.output(&flow.steps[step]),
            ResultSteps::Tuple(steps) => {
                let outputs = flow.steps[steps].iter().map(|step| self.output(step));
                Some(format!("({})", outputs.collect::<Option<Vec<_>>>()?.join(", ")))
            }
        }
    }
}

fn feeds(given: &str, taken: &str) -> bool {
    let is =
        |taken| given == taken || given == type_name::<&str>() && taken == type_name::<String>();
    is(taken) || inside::<Option<()>>(taken).is_some_and(is)
}

/// The type that stands in `name` where `Wrapper` has `()`.
fn inside<Wrapper>(name: &str) -> Option<&str> {
    let (before, after) = type_name::<Wrapper>().split_once("()")?;
    name.strip_prefix(before)?.strip_suffix(after)
}

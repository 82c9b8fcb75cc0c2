//! The types that pass between steps, judged at run time as `support::steps` has rustc judge them.

use std::any::TypeId;
use std::collections::HashMap;

use crate::__private::{Facts, Shape, Types};
use crate::graph::validate::Fit;
use crate::graph::{Callee, Flow, Graph, ResultSteps, Step};

/// The type of a step's output. A `TypeId` cannot be put into a `Vec` or a tuple at run time, so
/// the lists of `each` and the results of parallel stages are kept in parts.
#[derive(Clone)]
enum Output {
    Declared(TypeId),
    List(Box<Output>),
    Tuple(Vec<Output>),
}

/// What an agent or a tool takes, gives and depends on. A type that is `None` is JSON, which is
/// checked when the flow passes it.
#[derive(Clone)]
pub(super) struct ItemTypes {
    inputs: Vec<Option<TypeId>>,
    output: Option<TypeId>,
    /// The item itself and its tools, as far as they are Rust functions.
    items: Vec<(&'static Facts, Types)>,
}

impl ItemTypes {
    pub fn of(facts: &'static Facts, types: &Types) -> Self {
        let tools = facts.tools.iter().copied().zip(types.tools.clone());
        Self {
            inputs: types.inputs.iter().map(|input| Some(input.id)).collect(),
            output: Some(types.output.id),
            items: tools.chain([(facts, types.clone())]).collect(),
        }
    }

    pub fn untyped(inputs: usize) -> Self {
        Self { inputs: vec![None; inputs], output: None, items: Vec::new() }
    }

    /// An agent that takes nothing and answers in text.
    pub fn text<'t>(tools: impl Iterator<Item = &'t Self>) -> Self {
        let items = tools.flat_map(|tool| &tool.items).cloned().collect();
        Self { inputs: Vec::new(), output: Some(TypeId::of::<String>()), items }
    }
}

/// A graph with the signatures of its agents and step tools.
pub(super) struct TypedGraph<'g> {
    pub graph: &'g Graph,
    agents: Vec<&'g ItemTypes>,
    step_tools: Vec<&'g ItemTypes>,
    shapes: HashMap<TypeId, Shape>,
}

impl<'g> TypedGraph<'g> {
    pub fn new(graph: &'g Graph, agents: Vec<&'g ItemTypes>, tools: Vec<&'g ItemTypes>) -> Self {
        let mut typed = Self { graph, agents, step_tools: tools, shapes: HashMap::new() };
        typed.shapes = typed.items().flat_map(|(_, types)| types.shapes).copied().collect();
        typed
    }

    /// Every agent and tool that is a Rust function.
    pub fn items(&self) -> impl Iterator<Item = &(&'static Facts, Types)> {
        self.agents.iter().chain(&self.step_tools).flat_map(|types| &types.items)
    }

    /// Every tool that is a Rust function and a step of a flow.
    pub fn step_tools(&self) -> impl Iterator<Item = &(&'static Facts, Types)> {
        self.step_tools.iter().flat_map(|types| &types.items)
    }

    /// Judges the inputs of each step of the flow at this index. No flow may hold itself.
    pub fn fits(&self, index: usize) -> Vec<Fit> {
        let flow = &self.graph.flows[index];
        let outputs: Vec<_> = flow.steps.iter().map(|step| self.output(step)).collect();
        let parameters = self.inputs(Callee::Flow(index));
        let fit = |step: &Step| {
            let mut given: Vec<_> = match step.stage {
                0 => parameters.iter().map(|id| id.map(Output::Declared)).collect(),
                _ => step.inputs.iter().map(|input| outputs[*input].clone()).collect(),
            };
            if step.each
                && let Some(Some(list)) = given.first_mut()
            {
                let Some(item) = self.item(list) else { return Fit::NotAList };
                *list = item;
            }
            let mut pairs = given.iter().zip(self.inputs(step.callee));
            let wrong = pairs.position(|pair| match pair {
                (Some(given), Some(taken)) => !self.feeds(given, *taken),
                _ => false,
            });
            wrong.map_or(Fit::Good, Fit::Mismatch)
        };
        flow.steps.iter().map(fit).collect()
    }

    fn inputs(&self, callee: Callee) -> &[Option<TypeId>] {
        match self.graph.parameter_owner(callee) {
            Some(Callee::Agent(index)) => &self.agents[index].inputs,
            Some(Callee::Tool(index)) => &self.step_tools[index].inputs,
            _ => &[],
        }
    }

    fn output(&self, step: &Step) -> Option<Output> {
        let one = match step.callee {
            Callee::Agent(index) => Output::Declared(self.agents[index].output?),
            Callee::Tool(index) => Output::Declared(self.step_tools[index].output?),
            Callee::User => Output::Declared(TypeId::of::<String>()),
            Callee::Flow(index) => self.result(&self.graph.flows[index])?,
        };
        Some(if step.each { Output::List(Box::new(one)) } else { one })
    }

    fn result(&self, flow: &Flow) -> Option<Output> {
        match flow.result_steps() {
            ResultSteps::One(step) => self.output(&flow.steps[step]),
            ResultSteps::Tuple(steps) => {
                let outputs = flow.steps[steps].iter().map(|step| self.output(step));
                outputs.collect::<Option<_>>().map(Output::Tuple)
            }
        }
    }

    /// The type of a list's items, or `None` if it is no list.
    fn item(&self, list: &Output) -> Option<Output> {
        match list {
            Output::List(item) => Some((**item).clone()),
            Output::Declared(id) => match self.shapes.get(id)? {
                Shape::List(item) => Some(Output::Declared(*item)),
                _ => None,
            },
            Output::Tuple(_) => None,
        }
    }

    /// An output fills a parameter of its own type or an `Option` of that. `&str` is a `String`.
    fn feeds(&self, given: &Output, taken: TypeId) -> bool {
        let is_str = matches!(given, Output::Declared(id) if *id == TypeId::of::<&str>());
        let fills = |taken| self.is(given, taken) || is_str && taken == TypeId::of::<String>();
        fills(taken) || matches!(self.shapes.get(&taken), Some(Shape::Option(it)) if fills(*it))
    }

    fn is(&self, given: &Output, taken: TypeId) -> bool {
        match (given, self.shapes.get(&taken)) {
            (Output::Declared(id), _) => *id == taken,
            (Output::List(item), Some(Shape::List(taken))) => self.is(item, *taken),
            (Output::Tuple(items), Some(Shape::Tuple(taken))) => {
                items.len() == taken.len()
                    && items.iter().zip(*taken).all(|(item, taken)| self.is(item, *taken))
            }
            (_, Some(_)) => false,
            // A macro cannot see the types inside an alias. Decoding the value checks this part.
            (_, None) => true,
        }
    }
}

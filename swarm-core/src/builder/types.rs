//! The types that pass between steps, judged at run time as `support::steps` has rustc judge them.

use std::any::{TypeId, type_name};
use std::collections::HashMap;

use serde_json::Value;

use super::flow::ExpressionCode;
use crate::__private::{Facts, Shape, TypeInfo, Types};
use crate::graph::validate::Fit;
use crate::graph::{Callee, Flow, Graph, ResultSteps, Step, Try};

/// The type of a step's output. A `TypeId` cannot be put into a `Vec` or a tuple at run time, so
/// the lists of `each` and the results of parallel stages are kept in parts.
#[derive(Clone)]
enum Output {
    Declared(TypeId),
    List(Box<Output>),
    Tuple(Vec<Output>),
    /// What `try` gives.
    Tried(Box<Output>),
}

impl Output {
    /// With `String` for `&str`, so that a tool with a fixed text can stand in for an agent.
    fn with_owned_text(self) -> Self {
        match self {
            Self::Declared(id) if id == TypeId::of::<&str>() => {
                Self::Declared(TypeId::of::<String>())
            }
            Self::List(item) => Self::List(Box::new(item.with_owned_text())),
            Self::Tried(value) => Self::Tried(Box::new(value.with_owned_text())),
            other => other,
        }
    }
}

/// The name of `T`, if `name` is that of `Outer` with `T` in place of its `()`.
fn argument_of<Outer>(name: &str) -> Option<&str> {
    let (before, after) = type_name::<Outer>().split_once("()")?;
    name.strip_prefix(before)?.strip_suffix(after)
}

/// What an agent or a tool takes, gives and depends on. A type that is `None` is JSON, which is
/// checked when the flow passes it.
#[derive(Clone)]
pub(super) struct ItemTypes {
    inputs: Vec<Option<TypeId>>,
    output: Option<TypeId>,
    /// Those among the item and its tools that are Rust functions.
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

    /// Only its inputs and its output. That is all that a larger swarm has to check of an item in
    /// its subswarm.
    pub fn signature(&self) -> Self {
        let bare = |types: &Types| Types { dependencies: Vec::new(), ..types.clone() };
        let items = self.items.iter().map(|(_, types)| (Facts::UNKNOWN, bare(types))).collect();
        Self { inputs: self.inputs.clone(), output: self.output, items }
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
    pub fn fits(&self, index: usize, expressions: &[ExpressionCode]) -> Vec<Fit> {
        let flow = &self.graph.flows[index];
        let outputs: Vec<_> =
            (0..flow.steps.len()).map(|it| self.shared_output(flow, it)).collect();
        let parameters = self.inputs(Callee::Flow(index));
        let fit = |step: &Step| {
            let mut given: Vec<_> = match step.stage {
                0 => parameters.iter().map(|id| id.map(Output::Declared)).collect(),
                _ => step.inputs.iter().map(|input| outputs[*input].clone()).collect(),
            };
            for field in step.fields.iter() {
                given[field.input] = match expressions.get(field.path.id) {
                    Some(ExpressionCode::Field(spec)) => self.field_type(spec.field),
                    _ => None,
                };
            }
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
        let fits = flow.steps.iter().enumerate().map(|(position, step)| {
            let agrees = match (&outputs[position], self.output(step)) {
                (Some(shared), Some(own)) => self.agree(shared, &own.with_owned_text()),
                _ => true,
            };
            fit(step).and_output(agrees || !step.is_alternative())
        });
        fits.collect()
    }

    /// Whether the output at `position` can be read as the type `id`.
    pub fn gives(&self, flow: &Flow, position: usize, id: TypeId) -> bool {
        let output = self.shared_output(flow, position);
        id == TypeId::of::<Value>() || output.is_none_or(|output| self.is(&output, id))
    }

    /// Generic code cannot ask for a type's shape, so a list is told by its name.
    fn field_type(&self, field: TypeInfo) -> Option<Output> {
        if field.id == TypeId::of::<Value>() {
            return None;
        }
        let item =
            argument_of::<Vec<()>>(field.name).filter(|_| !self.shapes.contains_key(&field.id));
        let Some(item) = item else { return Some(Output::Declared(field.id)) };
        let mut parameters = self.items().flat_map(|(_, types)| &types.inputs);
        let known = parameters.find_map(|parameter| match self.shapes.get(&parameter.id) {
            _ if parameter.name == item => Some(parameter.id),
            Some(Shape::Option(id)) if argument_of::<Option<()>>(parameter.name) == Some(item) => {
                Some(*id)
            }
            _ => None,
        });
        // No parameter has the type of its items, so any id that is none of theirs will do.
        Some(Output::List(Box::new(Output::Declared(known.unwrap_or(TypeId::of::<Output>())))))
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
        let run = if step.tries == Try::Run { Output::Tried(Box::new(one)) } else { one };
        let all = if step.each { Output::List(Box::new(run)) } else { run };
        Some(if step.tries == Try::List { Output::Tried(Box::new(all)) } else { all })
    }

    /// What the step or one of its alternatives gives, going by the first whose type is known.
    fn shared_output(&self, flow: &Flow, position: usize) -> Option<Output> {
        match &flow.steps[flow.alternatives(position)] {
            [only] => self.output(only),
            steps => steps.iter().find_map(|step| self.output(step)).map(Output::with_owned_text),
        }
    }

    fn result(&self, flow: &Flow) -> Option<Output> {
        match flow.result_steps() {
            ResultSteps::One(step) => self.shared_output(flow, step),
            ResultSteps::Tuple(steps) => {
                let outputs = flow.leading(steps).map(|step| self.shared_output(flow, step));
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
            Output::Tuple(_) | Output::Tried(_) => None,
        }
    }

    /// An output fills a parameter of its own type or an `Option` of that. `&str` is a `String`.
    fn feeds(&self, given: &Output, taken: TypeId) -> bool {
        let is_str = matches!(given, Output::Declared(id) if *id == TypeId::of::<&str>());
        let fills = |taken| self.is(given, taken) || is_str && taken == TypeId::of::<String>();
        fills(taken) || matches!(self.shapes.get(&taken), Some(Shape::Option(it)) if fills(*it))
    }

    fn agree(&self, left: &Output, right: &Output) -> bool {
        match (left, right) {
            (Output::Declared(id), other) | (other, Output::Declared(id)) => self.is(other, *id),
            (Output::List(left), Output::List(right))
            | (Output::Tried(left), Output::Tried(right)) => self.agree(left, right),
            (Output::Tuple(left), Output::Tuple(right)) => {
                left.len() == right.len() && left.iter().zip(right).all(|(a, b)| self.agree(a, b))
            }
            _ => false,
        }
    }

    fn is(&self, given: &Output, taken: TypeId) -> bool {
        match (given, self.shapes.get(&taken)) {
            (Output::Declared(id), _) => *id == taken,
            (Output::List(item), Some(Shape::List(taken)))
            | (Output::Tried(item), Some(Shape::Tried(taken))) => self.is(item, *taken),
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

//! The types through which the compiler knows a swarm.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::engine::{Command, Error, ErrorKind, Outcome, Program, Turn};
use crate::history::UserMessage;
use crate::tools::{Context, json};

/// A swarm's name as a type. `swarm!` implements it.
pub trait Declaration: 'static {
    /// The context in its header.
    type Context: Context;
    /// The dependencies after the header's semicolon, as a tuple of at most six.
    type ConversationDependencies;
}

/// Says that the agent `A` belongs to this swarm. `swarm!` implements it.
#[diagnostic::on_unimplemented(
    message = "`{A}` is not an agent of `{Self}`",
    label = "add it to `agents:`, or name an agent that is there"
)]
pub trait HasAgent<A> {
    /// The agent's place in `agents:`.
    #[doc(hidden)]
    const INDEX: usize;
}

/// A flow of the swarm `S`, ready to run directly. `flow report = …;` in `Desk` is `Desk::report`.
///
/// `Inputs` lists the parameters of its first step that are still to be given, as nested pairs:
/// `(A, (B, ()))`.
pub struct Flow<S, Inputs, Output> {
    pub(crate) index: usize,
    /// Swarms built at run time share a type, so their flows go by name.
    pub(crate) name: Option<String>,
    pub(crate) inputs: Vec<Result<Value, String>>,
    types: PhantomData<fn(S, Inputs) -> Output>,
}

impl<S, Inputs, Output> Flow<S, Inputs, Output> {
    #[doc(hidden)]
    pub const fn at(index: usize) -> Self {
        Self { index, name: None, inputs: Vec::new(), types: PhantomData }
    }
}

impl<S, Next: Serialize, Rest, Output> Flow<S, (Next, Rest), Output> {
    /// Gives the next parameter of the flow's first step.
    pub fn with(mut self, input: impl Into<Next>) -> Flow<S, Rest, Output> {
        self.inputs.push(json::to_value(&input.into()));
        Flow { index: self.index, name: self.name, inputs: self.inputs, types: PhantomData }
    }
}

/// The inputs of a flow that can run: none are missing, or just a `String` that the task fills.
#[diagnostic::on_unimplemented(
    message = "this flow's first step has parameters that are not given",
    label = "add `.with(value)` for each of them, in order"
)]
pub trait Runnable {}

impl Runnable for () {}

impl Runnable for (String, ()) {}

impl<S, Inputs: Runnable, Output> Flow<S, Inputs, Output> {
    pub(super) fn untyped(self) -> Flow<S, (), ()> {
        Flow { index: self.index, name: self.name, inputs: self.inputs, types: PhantomData }
    }

    pub(super) fn command(self, program: &Program, task: UserMessage) -> Result<Command, Error> {
        let unknown = |name| ErrorKind::Input(format!("this swarm has no flow `{name}`"));
        let flow = self.name.map_or(Ok(self.index), |name| {
            program.flow_named(&name).ok_or_else(|| unknown(name))
        })?;
        let inputs = self.inputs.into_iter().collect::<Result<_, _>>();
        let unwritable = |cause| ErrorKind::Input(format!("a flow's input is not JSON: {cause}"));
        Ok(Command::Run { flow, inputs: inputs.map_err(unwritable)?, task })
    }
}

/// A turn that ran a flow, with the flow's typed result.
#[derive(Clone, Debug)]
pub struct FlowRun<Output> {
    turn: Turn,
    result: Option<Output>,
}

impl<Output: DeserializeOwned> FlowRun<Output> {
    pub(super) fn new(turn: Turn) -> Result<Self, Error> {
        let result = (turn.outcome() != Outcome::Paused).then(|| turn.output()).transpose();
        match result {
            Ok(result) => Ok(Self { turn, result }),
            Err(error) => Err(error.with_turn(turn)),
        }
    }
}

impl<Output> FlowRun<Output> {
    /// The result, or `None` if the flow is paused. [`Turn::output`] gives it once it has gone on.
    pub fn result(&self) -> Option<&Output> {
        self.result.as_ref()
    }

    /// The result, or an error if the flow is paused.
    pub fn into_result(self) -> Result<Output, Error> {
        self.result.ok_or_else(|| Error::from(ErrorKind::Unfinished).with_turn(self.turn))
    }
}

impl<Output> std::ops::Deref for FlowRun<Output> {
    type Target = Turn;

    fn deref(&self) -> &Turn {
        &self.turn
    }
}

impl<S, Inputs, Output> Clone for Flow<S, Inputs, Output> {
    fn clone(&self) -> Self {
        Self {
            index: self.index,
            name: self.name.clone(),
            inputs: self.inputs.clone(),
            types: PhantomData,
        }
    }
}

crate::impl_debug!(Flow<S, Inputs, Output> { index, name });

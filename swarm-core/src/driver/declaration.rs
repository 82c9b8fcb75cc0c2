//! The types through which the compiler knows a swarm.

use std::marker::PhantomData;

use serde::Serialize;
use serde_json::Value;

use crate::tools::Context;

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
    pub(crate) inputs: Vec<Result<Value, String>>,
    types: PhantomData<fn(S, Inputs) -> Output>,
}

impl<S, Inputs, Output> Flow<S, Inputs, Output> {
    #[doc(hidden)]
    pub const fn at(index: usize) -> Self {
        Self { index, inputs: Vec::new(), types: PhantomData }
    }
}

impl<S, Next: Serialize, Rest, Output> Flow<S, (Next, Rest), Output> {
    /// Gives the next parameter of the flow's first step.
    pub fn with(mut self, input: impl Into<Next>) -> Flow<S, Rest, Output> {
        self.inputs.push(serde_json::to_value(input.into()).map_err(|error| error.to_string()));
        Flow { index: self.index, inputs: self.inputs, types: PhantomData }
    }
}

impl<S, Inputs, Output> Clone for Flow<S, Inputs, Output> {
    fn clone(&self) -> Self {
        Self { index: self.index, inputs: self.inputs.clone(), types: PhantomData }
    }
}

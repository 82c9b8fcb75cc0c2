//! A swarm, ready for conversations.

use std::marker::PhantomData;

use super::Declaration;
use crate::graph::Graph;
use crate::models::Model;
use crate::tools::{Code, Environment};

/// A swarm.
pub struct Swarm<S: Declaration, D = <S as Declaration>::ConversationDependencies> {
    types: PhantomData<fn() -> (S, D)>,
}

impl<S: Declaration> Swarm<S> {
    /// Joins a graph that the validator passed to its code.
    #[doc(hidden)]
    pub fn assemble(graph: Graph, code: Code, environment: Environment, model: Model) -> Self {
        Self { types: PhantomData }
    }
}

//! Edges and rules, with names where `swarm!` has types.

use std::marker::PhantomData;

use super::condition::Condition;
use crate::graph::Carry;
use crate::history::History;
use crate::tools::Context;

/// An edge that the model may choose: `from -> to when "…" if …` in `swarm!`.
///
/// It leads to an agent, or to a flow as a nested chat.
#[derive(Clone)]
pub struct Route<C = ()> {
    pub(super) from: String,
    pub(super) edge: Edge,
    context: PhantomData<fn(&C)>,
}

impl<C: Context> Route<C> {
    /// An edge that is always offered, with its target's description.
    pub fn new(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { from: from.into(), edge: Edge::plain(to.into()), context: PhantomData }
    }

    /// Tells the model when to take it. The text is used as it is.
    #[must_use]
    pub fn when(mut self, text: impl Into<String>) -> Self {
        self.edge.when = Some(text.into());
        self
    }

    /// Hides and refuses it while `holds` is false. Diagrams and errors show `label`.
    #[must_use]
    pub fn only_if(
        mut self,
        label: impl Into<String>,
        holds: impl Fn(&C, &History) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.edge.guard = Some(Condition::guard(label.into(), holds));
        self
    }

    /// Sets what a nested chat sees of the conversation that calls it.
    #[must_use]
    pub fn carry(mut self, carry: Carry) -> Self {
        self.edge.carry = Some(carry);
        self
    }

    /// Lets adjacent calls along it overlap. It must lead to a flow that cannot write the context.
    #[must_use]
    pub fn concurrent(mut self) -> Self {
        self.edge.concurrent = true;
        self
    }

    /// Gives the flow's result to the user as the turn's answer. No agent of the chat reads it.
    #[must_use]
    pub fn for_user(mut self) -> Self {
        self.edge.for_user = true;
        self
    }
}

#[derive(Clone)]
pub(super) struct Edge {
    pub to: String,
    pub when: Option<String>,
    pub guard: Option<Condition>,
    pub carry: Option<Carry>,
    pub concurrent: bool,
    pub for_user: bool,
}

impl Edge {
    pub fn plain(to: String) -> Self {
        Self { to, when: None, guard: None, carry: None, concurrent: false, for_user: false }
    }

    pub fn is_refined(&self) -> bool {
        self.when.is_some()
            || self.guard.is_some()
            || self.carry.is_some()
            || self.concurrent
            || self.for_user
    }
}

/// One statement about an agent.
#[derive(Clone)]
pub(super) enum Rule {
    Handoff(Edge),
    Redirect(String, Condition),
    Then(String),
    Requires(Condition),
}

impl<C> std::fmt::Debug for Route<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Edge { to, when, guard, carry, concurrent, for_user } = &self.edge;
        f.debug_struct("Route")
            .field("from", &self.from)
            .field("to", to)
            .field("when", when)
            .field("only_if", &guard.as_ref().map(|guard| &guard.label))
            .field("carry", carry)
            .field("concurrent", concurrent)
            .field("for_user", for_user)
            .finish()
    }
}

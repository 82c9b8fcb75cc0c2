//! Edges and conditions, with names and closures where `swarm!` has types and expressions.

use std::cell::OnceCell;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::names::Directory;
use crate::graph::Carry;
use crate::history::History;
use crate::tools::{ArgumentError, Arguments, Condition, Context};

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
        let edge = Edge { to: to.into(), when: None, guard: None, carry: None };
        Self { from: from.into(), edge, context: PhantomData }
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
        self.edge.guard = Some(Check::guard(label.into(), holds));
        self
    }

    /// Sets what a nested chat sees of the conversation that calls it.
    #[must_use]
    pub fn carry(mut self, carry: Carry) -> Self {
        self.edge.carry = Some(carry);
        self
    }
}

#[derive(Clone)]
pub(super) struct Edge {
    pub to: String,
    pub when: Option<String>,
    pub guard: Option<Check>,
    pub carry: Option<Carry>,
}

/// One statement about an agent.
#[derive(Clone)]
pub(super) enum Rule {
    Handoff(Edge),
    Redirect(String, Check),
    Then(String),
    Requires(Check),
}

impl Rule {
    /// The name that it leads to.
    pub fn target(&self) -> Option<&str> {
        match self {
            Self::Handoff(Edge { to, .. }) | Self::Redirect(to, _) | Self::Then(to) => Some(to),
            Self::Requires(_) => None,
        }
    }
}

/// A condition, with the words that stand for it.
#[derive(Clone)]
pub(super) struct Check {
    pub label: String,
    pub condition: Condition,
}

impl Check {
    pub fn guard<C: Context>(
        label: String,
        holds: impl Fn(&C, &History) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            label,
            condition: Arc::new(move |scope, _| Ok(holds(scope.context(), scope.history))),
        }
    }

    /// A check that holds when an earlier one does too.
    pub fn after(&self, earlier_label: &str, earlier: Condition) -> Self {
        let later = self.condition.clone();
        Self {
            label: format!("{earlier_label} and {}", self.label),
            condition: Arc::new(move |scope, it| Ok(earlier(scope, it)? && later(scope, it)?)),
        }
    }

    pub fn until<C: Context>(
        label: String,
        holds: impl Fn(&C, &Round<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let condition: Condition = Arc::new(move |scope, outputs| {
            let round = Round { outputs, fault: OnceCell::new() };
            let done = holds(scope.context(), &round);
            round.fault.into_inner().map_or(Ok(done), Err)
        });
        Self { label, condition }
    }
}

/// The outputs of one round of a flow, for its `until` to read.
///
/// Asking for a step that is not there, or for the wrong type, fails the flow with that cause.
pub struct Round<'a> {
    outputs: &'a Arguments,
    fault: OnceCell<ArgumentError>,
}

impl Round<'_> {
    /// The answer of a step that gives text.
    pub fn text(&self, step: &str) -> String {
        self.output(step).unwrap_or_default()
    }

    /// The typed output of a step.
    pub fn output<T: DeserializeOwned>(&self, step: &str) -> Option<T> {
        let outputs = self.outputs.0.iter().map(|(name, output)| (name.as_str(), output));
        let read = match Directory::<&Value>::new("a step of this flow", outputs).find(step) {
            Ok(output) => T::deserialize(output).map_err(|error| format!("`{step}`: {error}")),
            Err(error) => Err(format!("{}; {}", error.message(), error.help().unwrap_or_default())),
        };
        read.map_err(|cause| self.fault.get_or_init(|| ArgumentError(cause))).ok()
    }
}

impl Edge {
    pub fn is_refined(&self) -> bool {
        self.when.is_some() || self.guard.is_some() || self.carry.is_some()
    }
}

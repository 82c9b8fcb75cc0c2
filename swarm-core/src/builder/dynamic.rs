//! The type of a swarm that was built at run time, and the methods that find its parts by name.

use std::marker::PhantomData;

use serde::Serialize;
use serde_json::Value;

use super::BuildError;
use super::names::NameIndex;
use crate::tools::Context;
use crate::{Declaration, Flow, Model, Swarm};

/// Stands for any swarm with the context `C` that a [`SwarmBuilder`](super::SwarmBuilder) made.
pub struct Dynamic<C = ()>(PhantomData<fn(C)>);

impl<C> std::fmt::Debug for Dynamic<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Dynamic")
    }
}

impl<C: Context> Declaration for Dynamic<C> {
    type Context = C;
    type ConversationDependencies = ();
}

impl<S: Declaration, D> Swarm<S, D> {
    /// The flow keeps its name, because it could be run on another built swarm, which has the same
    /// type but other indices.
    pub(super) fn find_flow(&self, name: &str) -> Result<Flow<S, (), Value>, BuildError> {
        let flows = self.graph().flows.iter().map(|flow| &*flow.name).zip(0..);
        let index = NameIndex::new("a flow of this swarm", flows).find(name)?;
        let mut flow = Flow::at(index);
        flow.name = Some(self.graph().flows[index].name.to_string());
        Ok(flow)
    }
}

impl<C: Context> Swarm<Dynamic<C>> {
    /// The flow with this name, ready to run. Its result is JSON.
    pub fn flow(&self, name: &str) -> Result<Flow<Dynamic<C>, (), Value>, BuildError> {
        self.find_flow(name)
    }

    /// Gives the agent with this name its own model, as [`Swarm::model_for`] does by type.
    pub fn model_for_agent(self, agent: &str, model: Model) -> Result<Self, BuildError> {
        let index = self.agent_index(agent)?;
        Ok(self.model_at(index, model))
    }

    /// Shows the agent with this name a window of the last `steps` messages, as
    /// [`Swarm::window_for`] does by type.
    pub fn window_for_agent(self, agent: &str, steps: usize) -> Result<Self, BuildError> {
        let index = self.agent_index(agent)?;
        Ok(self.window_at(index, steps))
    }

    pub(super) fn agent_index(&self, name: &str) -> Result<usize, BuildError> {
        let agents = self.graph().members.iter().map(|member| &*member.agent.key.name).zip(0..);
        NameIndex::new("an agent that this swarm uses", agents).find(name)
    }
}

impl<C> Flow<Dynamic<C>, (), Value> {
    /// Gives the next parameter of the flow's first step, which is checked when the flow runs.
    /// If none is given, the task's text fills the first.
    #[must_use]
    pub fn input(mut self, input: impl Serialize) -> Self {
        self.inputs.push(serde_json::to_value(input).map_err(|error| error.to_string()));
        self
    }
}

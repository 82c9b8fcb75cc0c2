//! An agent as a value, and an agent as plain data.

use std::marker::PhantomData;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::names::{NameIndex, tidy};
use super::tool_names::ToolNames;
use super::types::ItemTypes;
use super::{AnyTool, BuildError};
use crate::__private::{AgentItem, AsAgent, Expose, Joins, NO_AGENT, WithContext};
use crate::graph::validate::hash;
use crate::graph::{Agent, AgentKey, HANDOFF_PREFIX, Tool};
use crate::tools::{AgentCode, Context, Parameters};

/// An agent written as data, such as an entry of a configuration file. It answers in text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AgentSpec {
    /// Its name, which may hold spaces and any script.
    pub name: String,
    /// The names under which older conversations know it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Tells other agents when to hand off to it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Its instructions, used as they are.
    pub instructions: String,
    /// The names of its tools, from among those that the builder has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
}

impl AgentSpec {
    /// An agent with no description and no tools.
    pub fn new(name: impl Into<String>, instructions: impl Into<String>) -> Self {
        let (name, instructions) = (name.into(), instructions.into());
        let (aliases, tools) = (Vec::new(), Vec::new());
        Self { name, aliases, description: String::new(), instructions, tools }
    }

    /// Adds a name under which older conversations know it.
    #[must_use]
    pub fn alias(mut self, alias: impl Into<String>) -> Self {
        self.aliases.push(alias.into());
        self
    }

    /// Sets its description.
    #[must_use]
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Sets its tools, by name.
    #[must_use]
    pub fn tools(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { tools: names.into_iter().map(Into::into).collect(), ..self }
    }
}

/// An agent for a swarm with the context `C`: an `#[agent]` function, or an [`AgentSpec`].
#[derive(Clone)]
pub struct AnyAgent<C = ()> {
    source: Source,
    context: PhantomData<fn(&C)>,
}

#[derive(Clone)]
enum Source {
    Compiled(Arc<ResolvedAgent>, Expose),
    Data(AgentSpec),
}

/// An agent with its tools looked up.
pub(super) struct ResolvedAgent {
    pub agent: Agent,
    pub code: AgentCode,
    pub types: ItemTypes,
}

impl<C: Context> AnyAgent<C> {
    /// The `#[agent]` function `A`, with its tools.
    pub fn of<A: AgentItem + Joins<WithContext<C>, AsAgent>>() -> Self {
        let (code, types) = A::build();
        let resolved =
            ResolvedAgent { agent: A::AGENT, code, types: ItemTypes::of(A::FACTS, &types) };
        Self { source: Source::Compiled(Arc::new(resolved), A::expose), context: PhantomData }
    }

    /// The name that edges and flows know it by.
    pub fn name(&self) -> &str {
        match &self.source {
            Source::Compiled(resolved, _) => &resolved.agent.key.name,
            Source::Data(spec) => &spec.name,
        }
    }

    pub(super) fn compiled(&self) -> Option<(&Agent, Expose)> {
        match &self.source {
            Source::Compiled(resolved, expose) => Some((&resolved.agent, *expose)),
            Source::Data(_) => None,
        }
    }

    /// Those of its tools that exist.
    pub(super) fn tools<'a>(&'a self, all: &NameIndex<&'a AnyTool<C>>) -> Vec<&'a Tool> {
        match &self.source {
            Source::Compiled(resolved, _) => resolved.agent.tools.iter().collect(),
            Source::Data(spec) => {
                spec.tools.iter().filter_map(|name| Some(&all.lookup(name)?.tool)).collect()
            }
        }
    }

    pub(super) fn resolve(
        &self,
        tools: &NameIndex<&AnyTool<C>>,
        tool_names: &mut ToolNames,
    ) -> Result<Arc<ResolvedAgent>, BuildError> {
        let spec = match &self.source {
            Source::Compiled(resolved, _) => return Ok(resolved.clone()),
            Source::Data(spec) => spec,
        };
        let tools: Result<Vec<_>, _> = spec.tools.iter().map(|name| tools.find(name)).collect();
        let tools = tools.map_err(|error| error.about(&format!("the tools of `{}`", spec.name)))?;

        let description = match spec.description.trim() {
            "" => spec.name.clone(),
            text => text.to_owned(),
        };
        let agent = Agent {
            key: AgentKey { hash: hash(&spec.name), name: spec.name.clone().into() },
            aliases: spec.aliases.iter().map(|alias| tidy(alias).into()).collect(),
            handoff_name: tool_names.claim(HANDOFF_PREFIX, &spec.name).into(),
            description: description.into(),
            parameters: Vec::new().into(),
            output: None,
            tools: tools.iter().map(|tool| tool.tool.clone()).collect(),
            channels: NO_AGENT.channels,
        };
        let instructions = spec.instructions.clone();
        let code = AgentCode {
            instructions: Arc::new(move |_, _| {
                Box::pin(std::future::ready(Ok(instructions.clone().into())))
            }),
            parameters: Parameters::new(Vec::new()),
            output: None,
            tools: tools.iter().map(|tool| tool.code.clone()).collect(),
        };
        let types = ItemTypes::text(tools.iter().map(|tool| &tool.types));
        Ok(Arc::new(ResolvedAgent { agent, code, types }))
    }
}

impl<C> From<AgentSpec> for AnyAgent<C> {
    fn from(spec: AgentSpec) -> Self {
        let spec = AgentSpec { name: tidy(&spec.name), ..spec };
        Self { source: Source::Data(spec), context: PhantomData }
    }
}

impl<C: Context> std::fmt::Debug for AnyAgent<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AnyAgent").field(&self.name()).finish()
    }
}

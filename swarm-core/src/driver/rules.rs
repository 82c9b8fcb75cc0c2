//! What swarm-test needs to check a running conversation against its swarm's declaration.

use std::marker::PhantomData;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Declaration, Swarm};
use crate::engine::{Program, StepPath};
use crate::graph::{Callee, Tool};
use crate::hooks::{At, Hook, Typed};
use crate::tools::{Arguments, Evaluate};

/// A swarm's declaration with the code of its conditions.
pub struct Rules(Arc<Program>);

impl<S: Declaration, D> Swarm<S, D> {
    /// Adds a hook before all others, so that it sees each point as the engine gave it.
    #[doc(hidden)]
    #[must_use]
    pub fn audit<H: Hook<S::Context>>(mut self, hook: impl FnOnce(Rules) -> H) -> Self {
        let hook = Typed(hook(Rules(Arc::clone(&self.shared.program))), PhantomData);
        Arc::make_mut(&mut self.shared).settings.hooks.insert(0, Arc::new(hook));
        self
    }
}

impl Rules {
    /// The tool that the agent or step at `path` knows by this name.
    pub fn tool(&self, path: &StepPath, name: &str) -> Option<&Tool> {
        Some(self.0.tool(self.0.tool_at(path, name)?).0)
    }

    /// The arguments of the call, if the result at this point is the error of its `check`.
    pub fn refused_arguments<'a, C>(at: &At<'a, C>) -> Option<&'a Map<String, Value>> {
        at.refused.map(|arguments| &arguments.0)
    }

    /// The source of a `requires` that is false for whoever is at work, or for this tool of theirs.
    /// It does not ask the engine, whose own judgement is what is being checked.
    pub fn unmet_requires<C>(&self, at: &At<'_, C>, tool: Option<&str>) -> Option<&str> {
        let (program, no_values) = (&*self.0, Arguments::default());
        let callee = program.callee_at(at.path)?;
        let own = match callee {
            Callee::Agent(agent) => program.graph.members[agent].requires.as_ref(),
            _ => None,
        };
        // From the outside in, as an inner condition may count on an outer one.
        let around = program.graph.swarms.iter().filter(|swarm| swarm.contains(callee));
        let around = around.filter_map(|swarm| swarm.requires.as_ref());
        let guards = around.chain(own).map(|it| (&program.code.guards[it.id], &it.source));
        let tool = tool.and_then(|name| program.tool_at(at.path, name)).map(|id| program.tool(id));
        let of_tool =
            tool.and_then(|(tool, code)| code.requires.as_ref().zip(tool.requires.as_ref()));
        let is_false =
            |(holds, _): &(&Evaluate<bool>, _)| matches!(holds(at.scope, &no_values), Ok(false));
        guards.chain(of_tool).find(is_false).map(|(_, source)| &**source)
    }
}

crate::impl_debug!(Rules {});

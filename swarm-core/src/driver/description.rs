//! What `swarm-test` needs to know of a swarm to evaluate it.

use std::fmt::Write;

use serde_json::{Map, Value};

use super::executor::catching;
use super::swarm::Shared;
use super::{Conversation, Declaration};
use crate::models::Model;

impl<S: Declaration> Conversation<S> {
    /// Every model that the swarm may ask first.
    #[doc(hidden)]
    pub fn models(&self) -> impl Iterator<Item = &Model> {
        self.session.setup.shared.settings.models()
    }

    /// A model's arguments as the tool of this name takes them, such as `60` for `"60"`. Those
    /// that it refuses stay as they are.
    #[doc(hidden)]
    pub fn decode(&self, tool: &str, given: Map<String, Value>) -> Map<String, Value> {
        let program = self.session.program();
        let agents = program.graph.members.iter().zip(&program.code.agents);
        let tools = agents.flat_map(|(member, code)| member.agent.tools.iter().zip(&code.tools));
        let mut named = tools.filter(|(declared, _)| declared.name == tool);
        let decoded = named.find_map(|(_, code)| code.parameters.decode(given.clone()).ok());
        decoded.map_or(given, |arguments| arguments.0)
    }

    /// A text that changes with the swarm's graph, tools, settings, models and instructions.
    /// It may hold secrets, so keep only a digest.
    #[doc(hidden)]
    pub async fn describe(&self) -> String {
        let Shared { program, catalogue, settings, .. } = &*self.session.setup.shared;
        let scope = self.session.scope();
        let graph = &program.graph;
        let mut text = format!(
            "{:?}",
            (
                graph,
                (&settings.policy, &settings.shared_instructions),
                (settings.tool_timeout, settings.hooks.len()),
                (settings.model.describe(), settings.manager_model.as_ref().map(Model::describe)),
            )
        );
        for (agent, own) in settings.agents.iter().enumerate() {
            _ = write!(text, "{:?}", (own.model.as_ref().map(Model::describe), own.window));
            for tool in catalogue.of(agent).iter() {
                _ = write!(text, "{:?} {}", tool.description(), tool.parameters());
            }
            // An agent's function may rely on its guard, which need not hold yet.
            if graph.has_requires(agent) {
                continue;
            }
            let payload = &program.agents[agent].default_payload;
            let write = async { (program.code.agents[agent].instructions)(scope, payload).await };
            if let Ok(Ok(instructions)) = catching(write).await {
                _ = write!(text, "{instructions:?}");
            }
        }
        text
    }
}

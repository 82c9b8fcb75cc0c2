//! Agents, a flow string and a task, in one call.

use serde_json::Value;

use super::{AnyAgent, BuildError, BuildErrorKind, SwarmBuilder, notation};
use crate::graph::Callee;
use crate::{Error, FlowRun, Model, UserMessage};

/// Why [`run_flow`] failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunFlowError {
    /// The agents or the flow string have a mistake, and nothing ran.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// The run failed. The error keeps what the steps had produced.
    #[error(transparent)]
    Run(#[from] Error),
}

/// Runs one task through agents in the order that `flow` gives, such as `"Director -> Worker"`.
///
/// For a context, tools by name, an `until` or a `user` step, use a [`SwarmBuilder`].
pub async fn run_flow(
    model: Model,
    agents: impl IntoIterator<Item: Into<AnyAgent>>,
    flow: &str,
    task: impl Into<UserMessage>,
) -> Result<FlowRun<Value>, RunFlowError> {
    let mut builder = SwarmBuilder::new("swarm");
    builder.add_agents(agents);
    let mut name = "flow".to_owned();
    while builder.agents_by_name().knows(&name) {
        name.push('_');
    }
    let parsed = notation::parse(flow, &builder.steps_by_name()).unwrap_or_default();
    let mut steps = parsed.steps.iter().zip(parsed.spans);
    if let Some((_, span)) = steps.find(|(step, _)| step.callee == Callee::User) {
        let error = BuildError::new(BuildErrorKind::Wiring, "one call cannot wait for a person");
        let help = "build the swarm with `SwarmBuilder`, and keep its conversation";
        return Err(error.at(span).in_flow(&name, flow).with_help(help).into());
    }
    let swarm = builder.flow(&name, flow).build(model)?;
    Ok(swarm.conversation(()).run(swarm.flow(&name)?, task).await?)
}

//! The state's saved form, and whether a swarm can carry a saved conversation on.

use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::flow::FlowRun;
use super::state::{Seat, Work};
use super::{Data, Error, ErrorKind, Program, State};
use crate::tools::{Context, SharedContext};

/// The version of the saved form that this build writes.
pub(super) const FORMAT_VERSION: u64 = 1;

impl State {
    /// Fails if this state was saved in a newer format, in which case it reads as empty.
    pub fn check_version(&self) -> Result<(), Error> {
        check_version(self.data.version)
    }

    /// Checks that this swarm can carry the conversation on, and gives its context the type `C`.
    pub(crate) fn adopt<C: Context>(mut self, program: &Program) -> Result<Self, Error> {
        self.check_version()?;
        let typed = |context: &SharedContext| {
            context
                .typed::<C>()
                .map_err(|cause| unusable(format!("its context does not load: {cause}")))
        };
        let Data { context, progress, .. } = &mut self.data;
        *context = typed(context)?;
        for seat in progress.active.iter_mut().chain(&mut progress.senders) {
            seat.adopt(program)?;
        }
        if matches!(progress.work, Some(Work::Chat(_))) && program.graph.start.is_none() {
            return Err(unusable(format!("`{}` has no `start` agent", program.graph.name)));
        }
        let mut flows = Ok(());
        self.data.visit_flows(&mut |run| {
            let adopted = run.check_against(program).and_then(|()| {
                run.snapshot = run.snapshot.as_ref().map(typed).transpose()?;
                Ok(())
            });
            flows = std::mem::replace(&mut flows, Ok(())).and(adopted);
        });
        flows.map(|()| self)
    }
}

impl Seat {
    /// Checks it against the swarm as it is now, and fills in any default that the agent has gained.
    fn adopt(&mut self, program: &Program) -> Result<(), Error> {
        let (name, swarm) = (&self.agent, &program.graph.name);
        let agent = program.agent_named(name);
        let agent = agent.ok_or_else(|| {
            unusable(format!("it names the agent `{name}`, which `{swarm}` lacks"))
        })?;
        self.index = agent;
        let mut declared = program.graph.members[agent].agent.parameters.iter();
        if let Some(missing) =
            declared.find(|it| it.required && !self.payload.0.contains_key(&*it.name))
        {
            return Err(unusable(format!("the payload of `{name}` has no `{}`", missing.name)));
        }
        let decoded = program.code.agents[agent].parameters.decode(self.payload.0.clone());
        for (parameter, value) in decoded.unwrap_or_default().0 {
            Arc::make_mut(&mut self.payload).0.entry(parameter).or_insert(value);
        }
        Ok(())
    }
}

impl FlowRun {
    fn check_against(&self, program: &Program) -> Result<(), Error> {
        let Self { name, shape, stage, .. } = self;
        let Some(flow) = program.flow_named(name) else {
            return Err(unusable(format!(
                "it stopped inside the flow `{name}`, which `{}` lacks",
                program.graph.name
            )));
        };
        let (now, steps) = (&program.flows[flow].shape, program.graph.flows[flow].steps.len());
        if now != shape || stage.running.iter().any(|(index, _)| *index >= steps) {
            return Err(unusable(format!(
                "it stopped inside the flow `{name}`, which was `{shape}` and is now `{now}`"
            )));
        }
        Ok(())
    }
}

pub(super) fn check_version(version: u64) -> Result<(), Error> {
    if version > FORMAT_VERSION {
        let reason =
            format!("it is in format {version}, and this build reads up to {FORMAT_VERSION}");
        return Err(unusable(reason + "; upgrade swarm-core"));
    }
    Ok(())
}

pub(super) fn unusable(reason: String) -> Error {
    ErrorKind::SavedState(reason).into()
}

impl Serialize for State {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.newer {
            Some(saved) => saved.serialize(serializer),
            None => self.data.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = Value::deserialize(deserializer)?;
        match saved["version"].as_u64() {
            Some(version) if version > FORMAT_VERSION => {
                let empty = Self::new(SharedContext::new(())).data;
                Ok(Self { data: Data { version, ..empty }, newer: Some(Arc::new(saved)) })
            }
            _ => match serde_path_to_error::deserialize::<_, Data>(saved) {
                Ok(data) => Ok(data.into()),
                Err(error) => {
                    Err(D::Error::custom(format_args!("not a saved conversation: {error}")))
                }
            },
        }
    }
}

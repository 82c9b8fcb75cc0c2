//! The application giving the conversation to an agent of its choice.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chat::ActiveAgent;
use super::command::Recipient;
use super::{Engine, Error, Place};
use crate::history::{Cause, Message, Notice, Timestamp, Transfer};

/// Names the agent that [`hand_to`](crate::Conversation::hand_to) gives the conversation to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    agent: String,
    payload: Option<Value>,
    pub(crate) note: Option<String>,
}

impl Handover {
    /// To the agent of this name.
    pub fn to(agent: impl Into<String>) -> Self {
        Self { agent: agent.into(), payload: None, note: None }
    }

    /// Gives the agent's parameters, as a JSON object. They are checked like a model's.
    #[must_use]
    pub fn payload(self, payload: Value) -> Self {
        Self { payload: Some(payload), ..self }
    }

    /// Tells the agent something that the history does not say.
    #[must_use]
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }
}

impl From<&str> for Handover {
    fn from(agent: &str) -> Self {
        Self::to(agent)
    }
}

impl From<String> for Handover {
    fn from(agent: String) -> Self {
        Self::to(agent)
    }
}

impl Engine<'_> {
    /// The transfer that the hooks are to be shown, if the handover is permitted and makes one.
    pub(crate) fn propose_handover(
        &mut self,
        handover: &Handover,
        now: Timestamp,
    ) -> Result<Option<Transfer>, Error> {
        self.now = now;
        let receiver = self.receiver(handover)?;
        Ok(self.transfer_to(&receiver, handover.note.clone()))
    }

    /// The notice that opens the agent's turn.
    pub(super) fn accept_handover(
        &mut self,
        handover: Handover,
    ) -> Result<(Message, Recipient), Error> {
        let (agent, note) = (Box::new(self.receiver(&handover)?), handover.note);
        let mut text = format!(
            "The conversation is now with {}, who answers whatever the user has asked that is \
             still open.",
            agent.agent
        );
        text.extend(note.iter().flat_map(|note| ["\n", note]));
        Ok((self.accept_notice(Notice::new(text))?, Recipient::Agent { agent, note }))
    }

    /// The agent has no sender, so its `then back` leads to the user.
    pub(super) fn hand_over(&mut self, mut agent: ActiveAgent, note: Option<String>) {
        // A later version of the program may have dropped it while its notice was queued.
        if agent.fit(self.program).is_err() {
            return;
        }
        if let Some(transfer) = self.transfer_to(&agent, note) {
            self.record_transfer(transfer);
            self.state.head.senders.clear();
        }
        self.state.head.active = Some(agent);
    }

    fn transfer_to(&self, agent: &ActiveAgent, note: Option<String>) -> Option<Transfer> {
        let from = self.state.active_agent(self.program).filter(|from| *from != agent.index)?;
        Some(self.new_transfer(from, agent.index, Cause::Application, note))
    }

    fn receiver(
        &self,
        Handover { agent: name, payload, .. }: &Handover,
    ) -> Result<ActiveAgent, Error> {
        let refuse = |why: &str| Error::input(format!("cannot hand over to `{name}`: {why}"));
        let program = self.program;
        let entrance = || program.graph.swarms.iter().find(|swarm| swarm.name == *name)?.start;
        let index = program.agent_named(name).or_else(entrance);
        let index = index.ok_or_else(|| refuse("there is no such agent"))?;
        if !self.may_speak(Place::outside_flows(&program.agents[index].path), index)? {
            return Err(refuse("its `requires` does not hold"));
        }
        if !self.can_reach(index)? {
            return Err(refuse("no route whose conditions hold now leads to it"));
        }
        let given = match (payload, &self.state.head.active) {
            (None, Some(active)) if active.index == index => return Ok(active.clone()),
            (None, _) => serde_json::Map::new(),
            (Some(Value::Object(fields)), _) => fields.clone(),
            (Some(_), _) => return Err(refuse("its payload is not a JSON object")),
        };
        let payload = program.code.agents[index].parameters.decode(given);
        let payload =
            payload.map_err(|error| refuse(&format!("its payload does not fit: {error}")))?;
        Ok(ActiveAgent::new(program, index, Some(Arc::new(payload))))
    }
}

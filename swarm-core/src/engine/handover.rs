//! The application giving the conversation to an agent of its choice.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chat::ActiveAgent;
use super::command::Recipient;
use super::{Engine, Error, ErrorKind, Event, EventKind, Place, StepPath, ToolId};
use crate::graph::{Callee, Target, Then};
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
        Ok((self.notice(Notice::new(text))?, Recipient::Agent { agent, note }))
    }

    /// The agent has no sender, so its `then back` leads to the user.
    pub(super) fn hand_over(&mut self, mut agent: ActiveAgent, note: Option<String>) {
        // A later version of the program may have dropped it while its notice was queued.
        if agent.fit(self.program).is_err() {
            return;
        }
        if let Some(transfer) = self.transfer_to(&agent, note) {
            let path = StepPath::root(transfer.from.clone());
            self.emit(|| Event::new(path, EventKind::Transfer(transfer.clone())));
            self.state.history.push_transfer(transfer);
            self.state.head.senders.clear();
        }
        self.state.head.active = Some(agent);
    }

    fn transfer_to(&self, agent: &ActiveAgent, note: Option<String>) -> Option<Transfer> {
        let from = self.state.active_agent(self.program).filter(|from| *from != agent.index)?;
        Some(Transfer {
            from: self.program.agent_name(from).into(),
            to: agent.agent.clone(),
            cause: Cause::Application,
            note,
            position: self.state.history.messages().len(),
            time: self.now,
        })
    }

    fn receiver(
        &self,
        Handover { agent: name, payload, .. }: &Handover,
    ) -> Result<ActiveAgent, Error> {
        let refuse = |why: &str| ErrorKind::Input(format!("cannot hand over to `{name}`: {why}"));
        let program = self.program;
        let entrance = || program.graph.swarms.iter().find(|swarm| swarm.name == *name)?.start;
        let index = program.agent_named(name).or_else(entrance);
        let index = index.ok_or_else(|| refuse("there is no such agent"))?;
        if !self.may_speak(Place::outside_flows(&program.agents[index].path), index)? {
            return Err(refuse("its `requires` does not hold").into());
        }
        if !self.can_reach(index)? {
            return Err(refuse("no route whose conditions hold now leads to it").into());
        }
        let given = match (payload, &self.state.head.active) {
            (None, Some(active)) if active.index == index => return Ok(active.clone()),
            (None, _) => serde_json::Map::new(),
            (Some(Value::Object(fields)), _) => fields.clone(),
            (Some(_), _) => return Err(refuse("its payload is not a JSON object").into()),
        };
        let payload = program.code.agents[index].parameters.decode(given);
        let payload =
            payload.map_err(|error| refuse(&format!("its payload does not fit: {error}")))?;
        Ok(ActiveAgent::new(program, index, Some(Arc::new(payload))))
    }

    /// Whether the conversation could get to this agent by itself, as the guards stand now.
    fn can_reach(&self, target: usize) -> Result<bool, Error> {
        let graph = &self.program.graph;
        let Some(start) = graph.start else { return Ok(false) };
        let others = graph.escalate.into_iter().chain(self.state.active_agent(self.program));
        self.leads_to([start].into_iter().chain(others).collect(), target)
    }

    /// Whether a route whose conditions hold now leads from one of the agents `next` to `target`.
    pub(super) fn leads_to(&self, mut next: Vec<usize>, target: usize) -> Result<bool, Error> {
        let (program, graph) = (self.program, &self.program.graph);
        let mut seen = vec![false; graph.members.len()];
        while let Some(agent) = next.pop() {
            if agent == target {
                return Ok(true);
            }
            let (member, path) = (&graph.members[agent], &program.agents[agent].path);
            let place = Place::outside_flows(path);
            if std::mem::replace(&mut seen[agent], true) || !self.may_speak(place, agent)? {
                continue;
            }
            next.extend(graph.subswarm(Callee::Agent(agent)).and_then(|swarm| swarm.escalate));
            let handoffs = member.handoffs.iter().filter_map(|edge| match edge.to {
                Target::Agent(to) => Some((to, &edge.guard)),
                Target::Flow(..) => None,
            });
            for (to, guard) in handoffs.chain(member.redirects.iter().map(|it| (it.to, &it.guard)))
            {
                next.extend(self.holds(place, guard.as_ref())?.then_some(to));
            }
            for (index, tool) in member.agent.tools.iter().enumerate() {
                if !tool.jumps.is_empty()
                    && self.may_run(place, ToolId::OfAgent { agent, index })?
                {
                    next.extend(tool.jumps.iter().filter_map(|key| graph.jump_target(agent, key)));
                }
            }
            match graph.then_of(agent) {
                Then::Agent(to) => next.push(to),
                Then::Auto if !member.has_agent_handoff() => {
                    let may_pick = |to: &usize| {
                        graph.manager_may_pick(agent, *to, program.open_to_manager[*to])
                    };
                    next.extend((0..seen.len()).filter(may_pick));
                }
                _ => {}
            }
        }
        Ok(false)
    }
}

//! What a turn gives back.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::state::{Answer, UsageByAgent};
use super::tool_call::into_text;
use super::{Engine, Error, ErrorKind, PendingCall, StepRecord};
use crate::history::{Message, Transfer, Usage};

/// How a turn stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It is the user's turn, or the flow has its result.
    Answered,
    /// The conversation ended. Any next message goes to the start agent.
    Ended,
    /// A handoff limit was reached, and the `escalate` agent took over.
    Escalated,
    /// It waits for approvals, or else for the message that a flow's `user` step takes.
    Paused,
    /// It stopped with an error. Only [`Error::turn`] has this outcome.
    Failed,
}

/// Everything that followed one message or task. After a `proceed` it covers the whole turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    outcome: Outcome,
    agent: String,
    text: String,
    /// In a list, so that a saved `null` is not taken for no result.
    result: Option<[Value; 1]>,
    opening: Option<Arc<Message>>,
    messages: Vec<Arc<Message>>,
    transfers: Vec<Transfer>,
    steps: Vec<Arc<StepRecord>>,
    pending: Vec<PendingCall>,
    usage: UsageByAgent,
}

impl Turn {
    /// How it stopped.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Who gave the last answer, or else who acted last.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// The last answer, or `""` where nobody answered. A typed one is written as JSON.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The last answer as a `T`: an agent's `output`, or a flow's result. An error while an
    /// agent with an `output` has only spoken in plain text.
    pub fn output<T: DeserializeOwned>(&self) -> Result<T, Error> {
        if matches!(self.outcome, Outcome::Paused | Outcome::Failed) {
            return Err(ErrorKind::Unfinished.into());
        }
        let invalid =
            |reason| ErrorKind::InvalidOutput { agent: self.agent.clone(), reason }.into();
        match &self.result {
            Some([value]) => T::deserialize(value).map_err(|error| invalid(error.to_string())),
            None => Err(invalid("it has not given its final answer".into())),
        }
    }

    /// The messages that it added to the history, after the one that opened it.
    pub fn messages(&self) -> &[Arc<Message>] {
        &self.messages
    }

    /// Its changes of speaker.
    pub fn transfers(&self) -> &[Transfer] {
        &self.transfers
    }

    /// The calls that wait for approval.
    pub fn pending(&self) -> &[PendingCall] {
        &self.pending
    }

    /// What it cost since the message or task that it answers, flows included.
    pub fn usage(&self) -> Usage {
        self.usage.total()
    }

    /// The same by agent.
    pub fn usage_by_agent(&self) -> &BTreeMap<String, Usage> {
        &self.usage.0
    }

    /// Every step that finished or failed, at any depth, in the order that they did.
    pub fn steps(&self) -> &[Arc<StepRecord>] {
        &self.steps
    }

    /// The name and output of each step of a directly run flow: round by round, in declared order.
    pub fn outputs(&self) -> Vec<(&str, &Value)> {
        let is_own = |step: &&Arc<StepRecord>| matches!(step.path.segments(), [_, own] if own.index.is_some() && own.item.is_none());
        let mut steps: Vec<_> = self.steps.iter().filter(is_own).collect();
        steps.sort_by_key(|step| &step.path);
        steps
            .into_iter()
            .filter_map(|step| Some((step.path.name(), step.output.as_ref().ok()?)))
            .collect()
    }

    /// The latest of those outputs for each step name.
    pub fn outputs_by_step(&self) -> BTreeMap<&str, &Value> {
        self.outputs().into_iter().collect()
    }

    /// The opening message and every one after it, those inside flows included, oldest first.
    pub fn transcript(&self) -> Vec<&Message> {
        let in_flows = self.steps.iter().flat_map(|step| &step.messages);
        let mut all: Vec<&Message> =
            self.opening.iter().chain(in_flows).chain(&self.messages).map(|m| &**m).collect();
        all.sort_by_key(|message| (message.time, message.id));
        all
    }
}

impl Engine<'_> {
    pub(super) fn turn(&self, outcome: Outcome) -> Turn {
        fn since<T: Clone>(log: &[T], start: usize) -> Vec<T> {
            log.get(start..).unwrap_or_default().to_vec()
        }
        let (history, tally) = (&self.data.history, &self.data.progress.tally);
        let messages = since(history.messages(), tally.start.messages);
        let Answer { author: agent, value, remark } = match tally.answer.clone() {
            Some(answer) => answer,
            None => {
                let active = self
                    .data
                    .active_agent(self.program)
                    .map(|agent| self.program.agent_name(agent));
                let last = messages
                    .last()
                    .filter(|_| !self.data.is_open())
                    .map(|message| message.author.as_str());
                Answer {
                    author: last.or(active).unwrap_or_default().into(),
                    value: "".into(),
                    remark: true,
                }
            }
        };
        Turn {
            outcome,
            agent,
            result: (!remark).then(|| [value.clone()]),
            text: into_text(value),
            opening: tally
                .start
                .messages
                .checked_sub(1)
                .and_then(|at| history.messages().get(at))
                .cloned(),
            messages,
            transfers: since(history.transfers(), tally.start.transfers),
            steps: since(&self.data.steps, tally.start.steps),
            pending: self.data.pending().cloned().collect(),
            usage: tally.usage.clone(),
        }
    }
}

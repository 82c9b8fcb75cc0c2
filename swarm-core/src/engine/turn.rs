//! What a turn has produced, and what it gives back.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Account, Cursor, Engine, Error, ErrorKind, PendingCall, StepRecord};
use crate::history::{Call, Costs, Message, Transfer, Usage};
use crate::tools::json::into_text;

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
    #[serde(default)]
    closed: Vec<Arc<Message>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    decided_in_open_work: Vec<Call>,
    #[serde(flatten)]
    account: Account,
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

    /// The calls that its message closed: those of an unfinished turn, and deferred ones that had
    /// their decision. Those that a person had approved ran just before that message.
    pub fn closed_calls(&self) -> impl Iterator<Item = &Call> {
        self.closed.iter().flat_map(|message| &message.calls)
    }

    /// The call that was decided under this [id](PendingCall::id), with its `status` and `result`,
    /// if it ended in this turn. A failed turn has it too: see [`Error::decided_call`].
    ///
    /// A tool that is a step of a flow gives its value as that [step](Self::steps)'s `output`, and
    /// leaves `result` empty.
    pub fn decided_call(&self, pending_id: &str) -> Option<&Call> {
        let in_flows = self.steps.iter().flat_map(|step| &step.messages);
        let messages = self.closed.iter().chain(&self.messages).chain(in_flows);
        let calls = messages.flat_map(|message| &message.calls);
        calls.chain(&self.decided_in_open_work).find(|call| call.was_listed_as(pending_id))
    }

    /// Its changes of speaker.
    pub fn transfers(&self) -> &[Transfer] {
        &self.transfers
    }

    /// The calls that wait for a decision, with the deferred ones of earlier turns.
    pub fn pending(&self) -> &[PendingCall] {
        &self.pending
    }

    /// Its requests and tokens since the message or task that it answers, flows included.
    pub fn usage(&self) -> Usage {
        self.account.usage()
    }

    /// The same by agent.
    pub fn usage_by_agent(&self) -> &BTreeMap<String, Usage> {
        self.account.usage.as_map()
    }

    /// What those requests cost, by agent and by model.
    pub fn costs(&self) -> Costs {
        self.account.costs(false)
    }

    /// Every step that finished or failed, at any depth, in the order that they did.
    pub fn steps(&self) -> &[Arc<StepRecord>] {
        &self.steps
    }

    /// The name and output of each step of a directly run flow: round by round, in declared order.
    pub fn outputs(&self) -> Vec<(&str, &Value)> {
        let is_own = |step: &&Arc<StepRecord>| match step.path.segments() {
            [_, own] => own.index.is_some() && own.item.is_none(),
            _ => false,
        };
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

/// What the latest turn has produced and spent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct TurnState {
    /// Where the logs stood just after its opening message.
    pub start: Cursor,
    /// Where the logs stood before that message closed the previous turn.
    #[serde(default)]
    pub closed_from: Option<Cursor>,
    /// No message opened it, so the one before `start` belongs to an earlier turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_no_opening: bool,
    #[serde(flatten)]
    pub account: Account,
    /// The tokens, handoffs and transfers that count against the turn's limits. Each count starts
    /// again once its limit has failed the turn.
    pub tokens: u64,
    pub handoffs: u64,
    pub transfers: u64,
    pub escalated: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// A deferred call has been decided since it was stopped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub decided_since_stop: bool,
    /// A deferred call has ended since an agent was last asked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unread_outcome: bool,
    pub answer: Option<Answer>,
    /// What the `for user` edges of the open reply have given, which will end the turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<Box<Value>>,
}

impl TurnState {
    pub fn starting_at(start: Cursor) -> Self {
        Self { start, ..Self::default() }
    }
}

/// The last thing said to the user.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Answer {
    pub author: String,
    value: Value,
    /// True if it is no result, but a question from an agent with an `output`, or what a `user`
    /// step is shown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    remark: bool,
}

impl Answer {
    pub fn result(author: &str, value: Value) -> Self {
        Self { author: author.into(), value, remark: false }
    }

    pub fn text(&self) -> String {
        into_text(self.value.clone())
    }

    pub fn remark(author: &str, text: &str) -> Self {
        Self { author: author.into(), value: text.into(), remark: true }
    }
}

impl Engine<'_> {
    /// The user's message or the task that opened the turn.
    pub(super) fn opening_message(&self) -> Option<Arc<Message>> {
        let position = self.state.head.turn.start.messages.checked_sub(1)?;
        self.state
            .history
            .messages()
            .get(position)
            .filter(|_| !self.state.head.turn.has_no_opening)
            .cloned()
    }

    pub(super) fn turn(&self, outcome: Outcome) -> Turn {
        fn since<T: Clone>(log: &[T], start: usize) -> Vec<T> {
            log.get(start..).unwrap_or_default().to_vec()
        }
        let (state, turn) = (&*self.state, &self.state.head.turn);
        let messages = since(state.history.messages(), turn.start.messages);
        let answer = turn.answer.clone().filter(|_| self.is_turn);
        let Answer { author: agent, value, remark } = answer.unwrap_or_else(|| {
            let last = messages.last().filter(|_| !state.is_open());
            let active = || state.active_agent(self.program).map(|it| self.program.agent_name(it));
            Answer::remark(last.map(|it| it.author.as_str()).or_else(active).unwrap_or(""), "")
        });
        let from = turn.closed_from.unwrap_or(turn.start);
        let steps = state.steps.get(from.steps..turn.start.steps).unwrap_or_default();
        let replies = state.history.messages().get(from.messages..turn.start.messages);
        let closed =
            steps.iter().flat_map(|step| &step.messages).chain(replies.unwrap_or_default());
        let (pending, decided_in_open_work) = match state.head.has_open_work() {
            true => (state.pending(), state.decided_in_open_work()),
            false => Default::default(),
        };
        Turn {
            closed: closed.filter(|message| !message.calls.is_empty()).cloned().collect(),
            outcome,
            agent,
            result: (!remark).then(|| [value.clone()]),
            text: into_text(value),
            opening: self.opening_message(),
            messages,
            transfers: since(state.history.transfers(), turn.start.transfers),
            steps: since(&state.steps, turn.start.steps),
            pending,
            decided_in_open_work,
            account: turn.account.clone(),
        }
    }
}

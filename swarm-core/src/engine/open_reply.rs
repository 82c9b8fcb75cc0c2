//! A reply whose calls do not all have a result yet, and how far each has got.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::flow::Job;
use super::reply::{Attempts, exhausted};
use super::{ErrorKind, Place, Ticket};
use crate::graph::FINAL_ANSWER_TOOL;
use crate::history::{Call, CallStatus, Message};
use crate::tools::{Arguments, Jump};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub(super) struct OpenReply {
    pub message: Message,
    /// One for each call.
    pub stages: Vec<Stage>,
}

#[derive(Deserialize)]
struct Unchecked {
    message: Message,
    stages: Vec<Stage>,
}

impl TryFrom<Unchecked> for OpenReply {
    type Error = &'static str;

    fn try_from(Unchecked { message, stages }: Unchecked) -> Result<Self, Self::Error> {
        let matched = stages.len() == message.calls.len();
        matched.then_some(Self { message, stages }).ok_or("a reply needs one stage for each call")
    }
}

/// How far a call has got.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    Queued(Arguments),
    /// It has an entry among the approvals.
    Held,
    /// Decoded, and approved if it had to be.
    Cleared(Arc<Arguments>),
    Started {
        arguments: Arc<Arguments>,
        attempt: u32,
        #[serde(skip)]
        ticket: Ticket,
    },
    Nested(Box<Job>),
    Jumped(Jump),
    /// It gave the agent's typed answer.
    Answered(Value),
    Done,
}

impl Stage {
    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Jumped(_) | Self::Answered(_) | Self::Done)
    }
}

impl OpenReply {
    pub fn call<'c>(&'c mut self, place: Place<'c>, index: usize) -> OpenCall<'c> {
        OpenCall { place, reply: self, index }
    }

    pub fn answer(&self) -> Option<&Value> {
        self.stages
            .iter()
            .find_map(|stage| if let Stage::Answered(value) = stage { Some(value) } else { None })
    }

    /// Counts an invalid typed answer against the retries, and gives the error once they run out.
    pub fn bad_answer(&self, attempts: &mut Attempts) -> Option<ErrorKind> {
        let is_bad =
            |call: &&Call| call.status == CallStatus::Invalid && call.name == FINAL_ANSWER_TOOL;
        let bad = self.message.calls.iter().rfind(is_bad)?;
        (self.answer().is_none() && exhausted(&mut attempts.bad_answers)).then(|| {
            ErrorKind::InvalidOutput {
                agent: self.message.author.clone(),
                reason: bad.result.clone(),
            }
        })
    }

    /// Moves the finished message out. The caller drops the rest.
    pub fn finish(&mut self) -> Message {
        let empty = Message::new(self.message.role, "", "");
        self.stages.clear();
        std::mem::replace(&mut self.message, empty)
    }
}

/// One call of an open reply, and where it was made.
pub(super) struct OpenCall<'c> {
    pub place: Place<'c>,
    pub reply: &'c mut OpenReply,
    index: usize,
}

impl OpenCall<'_> {
    pub fn stage(&mut self) -> &mut Stage {
        &mut self.reply.stages[self.index]
    }

    /// The call as the history will hold it.
    pub fn record(&mut self) -> &mut Call {
        &mut self.reply.message.calls[self.index]
    }

    pub fn name(&self) -> &str {
        &self.reply.message.calls[self.index].name
    }

    /// Names the call across conversations, and stays the same across attempts.
    pub fn key(&self) -> String {
        format!("{}-{}", self.reply.message.id, self.index)
    }

    /// Its arguments as the model gave them, if it is still queued.
    pub fn given(&self) -> Option<Map<String, Value>> {
        let Stage::Queued(arguments) = &self.reply.stages[self.index] else { return None };
        Some(arguments.0.clone())
    }
}

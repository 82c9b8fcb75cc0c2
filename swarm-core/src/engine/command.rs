//! What an application can ask of a conversation, and how each request opens a turn.

use std::sync::Arc;

use serde_json::Value;

use super::flow::Task;
use super::routing::Chat;
use super::state::{Tally, UserWait, Work};
use super::{Engine, Error, ErrorKind, StepPath, Summary};
use crate::history::{Message, Role, Timestamp, USER, Usage, UserMessage};

pub(crate) enum Command {
    Send(UserMessage),
    Run {
        flow: usize,
        inputs: Vec<Value>,
        task: UserMessage,
    },
    Proceed,
    /// Adds a message that no agent answers: by this person, or else by the user.
    Append {
        person: Option<String>,
        message: UserMessage,
    },
}

impl Command {
    /// What the user wrote, if the command carries it.
    pub(crate) fn user_message(&mut self) -> Option<&mut UserMessage> {
        match self {
            Self::Send(message) | Self::Run { task: message, .. } => Some(message),
            Self::Append { person: None, message } => Some(message),
            Self::Append { .. } | Self::Proceed => None,
        }
    }
}

impl Engine<'_> {
    /// Accepts a command. A refused one changes nothing.
    pub(crate) fn begin(&mut self, command: Command, now: Timestamp) -> Result<(), Error> {
        self.now = now;
        let progress = &self.data.progress;
        let step_awaits_user = matches!(progress.user_wait, Some(UserWait::Waiting));
        match command {
            Command::Proceed if progress.work.is_none() => {
                return Err(ErrorKind::NothingOpen.into());
            }
            Command::Proceed => {}
            _ if self.data.pending().next().is_some() => {
                return Err(ErrorKind::ApprovalPending.into());
            }
            Command::Send(message) if step_awaits_user => {
                if !message.images.is_empty() {
                    let reason =
                        "a flow's `user` step takes text alone, and this message has images";
                    return Err(ErrorKind::Input(reason.into()).into());
                }
                let answer = self.user_message(message);
                let progress = &mut self.data.progress;
                progress.user_wait = Some(UserWait::Answered(Arc::new(answer)));
                // The turn keeps its outputs, but the last one has already reported its cost.
                progress.tally = Tally::starting_at(progress.tally.start);
            }
            Command::Run { flow, inputs, .. }
                if inputs.len() > self.program.flows[flow].parameters.names().count() =>
            {
                let (name, given) = (&self.program.graph.flows[flow].name, inputs.len());
                let takes = self.program.flows[flow].parameters.names().count();
                let reason = format!(
                    "the flow `{name}` takes {takes} inputs beside its task, and got {given}"
                );
                return Err(ErrorKind::Input(reason).into());
            }
            Command::Send(_) if self.program.graph.start.is_none() => {
                let reason =
                    "this swarm has no `start` agent to take a message; run one of its flows";
                return Err(ErrorKind::Input(reason.into()).into());
            }
            command => self.queued = Some(command),
        }
        Ok(())
    }

    /// Opens a turn, once the last one is closed.
    pub(super) fn start(&mut self, command: Command) {
        let (message, flow) = match command {
            Command::Proceed => return,
            Command::Append { person, message } => {
                let mut message = self.user_message(message);
                if let Some(author) = person {
                    (message.role, message.author) = (Role::Person, author);
                }
                return self.data.history.push(message);
            }
            Command::Send(message) => (message, None),
            Command::Run { flow, inputs, task } => (task, Some((flow, inputs))),
        };
        let message = Arc::new(self.user_message(message));
        self.data.history.push(Arc::clone(&message));
        self.data.progress.tally = Tally::starting_at(self.data.cursor());
        self.data.progress.work = Some(match flow {
            None => Work::Chat(Chat::default()),
            Some((flow, mut inputs)) => {
                if inputs.len() < self.program.flows[flow].parameters.names().count() {
                    inputs.push(message.text.clone().into());
                }
                let path = StepPath::root(self.program.graph.flows[flow].name.clone());
                let task = Task { message, sees_history: false };
                Work::Flow(Box::new(self.start_job(flow, path, inputs, task)))
            }
        });
    }

    pub(super) fn user_message(&mut self, message: UserMessage) -> Message {
        Message { images: message.images, ..self.message(Role::User, USER, message.text) }
    }
}

impl super::Data {
    /// Records a compaction, and what it cost even if it failed.
    pub(crate) fn summarised(&mut self, author: &str, usage: Usage, summary: Option<Summary>) {
        self.progress.usage.add(author, usage);
        self.progress.summary = summary.or(self.progress.summary.take());
    }
}

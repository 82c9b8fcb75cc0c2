//! What an application can ask of a conversation, and how each command opens a turn.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chat::ActiveAgent;
use super::state::Work;
use super::turn::TurnState;
use super::{Cursor, Edit, Engine, Error, ErrorKind, Handover};
use crate::graph::Callee;
use crate::history::{APPLICATION, File, Message, Notice, Role, Timestamp, USER, UserMessage};
use crate::tools::json::check_depth;

#[derive(Clone)]
pub(crate) enum Command {
    Send(UserMessage),
    Run {
        flow: usize,
        inputs: Vec<Value>,
        task: UserMessage,
    },
    Proceed,
    /// Acts on the decisions as `Proceed` does, with no agent speaking.
    Settle,
    Notify(Notice),
    HandTo(Box<Handover>),
    /// Adds a message that no agent answers: by this person, or else by the user.
    Append {
        person: Option<String>,
        message: UserMessage,
    },
    /// Summarises all but this many messages.
    Compact(usize),
    Edit(Edit),
    /// A message or a notice that steers a turn which is paused for approval, if there is one.
    OrQueue(Box<Command>),
}

impl Command {
    /// The `Turn` hooks are not told of a command that is no turn.
    pub(crate) fn is_turn(&self) -> bool {
        !matches!(
            self,
            Self::Append { .. }
                | Self::Settle
                | Self::Compact(_)
                | Self::Edit(Edit::Rewind(_) | Edit::Import(_))
        )
    }

    /// What the user wrote, if the command carries it.
    pub(crate) fn user_message(&mut self) -> Option<&mut UserMessage> {
        match self {
            Self::Send(message) | Self::Run { task: message, .. } => Some(message),
            Self::Append { person: None, message } => Some(message),
            Self::Edit(Edit::Replace(_, message)) => Some(message),
            Self::OrQueue(command) => command.user_message(),
            _ => None,
        }
    }
}

/// A message that joins the history once the last turn's unfinished work is closed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct QueuedMessage {
    pub message: Arc<Message>,
    pub recipient: Recipient,
    /// Where the logs stood when the message arrived.
    pub came: Cursor,
}

impl QueuedMessage {
    /// Whether it holds the outcome of a deferred call.
    pub fn is_outcome(&self) -> bool {
        !self.message.calls.is_empty()
    }
}

/// Who takes a message up.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Recipient {
    Nobody,
    ActiveAgent,
    /// The active agent, within the turn that is open. The message closes nothing.
    RunningTurn,
    Agent {
        agent: Box<ActiveAgent>,
        note: Option<String>,
    },
    Flow {
        name: String,
        inputs: Vec<Value>,
    },
}

impl Recipient {
    pub fn is_agent(&self) -> bool {
        !matches!(self, Self::Nobody | Self::Flow { .. })
    }

    pub fn flow(&self) -> Option<&str> {
        if let Self::Flow { name, .. } = self { Some(name) } else { None }
    }
}

impl Engine<'_> {
    /// Accepts a command. A refused one changes nothing.
    pub(crate) fn begin(&mut self, command: Command, now: Timestamp) -> Result<(), Error> {
        self.now = now;
        self.is_turn = command.is_turn();
        self.state.head.finish_context_edit();
        if self.state.head.has_open_work() {
            self.lapse_calls_of_missing_tools();
        }
        let (message, recipient) = match command {
            Command::Compact(keep) => {
                self.compaction = Some(self.state.history.messages().len().saturating_sub(keep));
                return Ok(());
            }
            Command::Edit(edit) => return self.begin_edit(edit),
            Command::Proceed => return self.begin_proceeding(),
            Command::Settle => {
                self.is_settling = true;
                return self.begin_proceeding();
            }
            Command::OrQueue(command) => {
                let is_chat = matches!(self.state.head.work, Some(Work::Chat(_)));
                return match is_chat && self.state.has_pending() {
                    true => self.steer(*command, now).map(drop),
                    false => self.begin(*command, now),
                };
            }
            _ if self.state.has_pending() => return Err(ErrorKind::ApprovalPending.into()),
            Command::Send(message) if self.state.awaits_user() => {
                return self.answer_user_step(message);
            }
            Command::Notify(_) if self.state.awaits_user() => {
                let reason = "a flow waits for the user's answer, and a notice would end that flow";
                return Err(Error::input(reason));
            }
            Command::Send(_) | Command::Notify(_) if self.program.graph.start.is_none() => {
                let reason =
                    "this swarm has no `start` agent to take a message; run one of its flows";
                return Err(Error::input(reason));
            }
            // A user's words are kept for a person to answer. An application can try again later.
            Command::Notify(_) | Command::HandTo(_)
                if let Some(limit) = self.spent_conversation_budget() =>
            {
                return Err(ErrorKind::Limit { limit, path: Vec::new() }.into());
            }
            Command::Send(message) => (self.accept_message(message)?, Recipient::ActiveAgent),
            Command::Notify(notice) => (self.accept_notice(notice)?, Recipient::ActiveAgent),
            Command::HandTo(handover) => self.accept_handover(*handover)?,
            Command::Run { flow, inputs, task } => {
                let task = self.accept_message(task)?;
                let inputs = self.flow_inputs(flow, inputs, &task.text)?;
                let name = self.program.graph.flows[flow].name.to_string();
                self.mark_flow(&name, true);
                (task, Recipient::Flow { name, inputs })
            }
            Command::Append { person, message } => {
                let mut message = self.accept_message(message)?;
                if let Some(author) = person {
                    (message.role, message.author) = (Role::Person, author);
                }
                (message, Recipient::Nobody)
            }
        };
        if self.state.is_open() {
            self.enqueue(message, recipient);
        } else {
            self.open_turn(Arc::new(message), recipient, self.state.cursor());
        }
        Ok(())
    }

    pub(super) fn enqueue(&mut self, message: Message, recipient: Recipient) {
        let (message, came) = (Arc::new(message), self.state.cursor());
        self.state.head.queued.push_back(QueuedMessage { message, recipient, came });
    }

    /// The task's text fills the next parameter if no input was given, or if that one is required.
    fn flow_inputs(
        &self,
        flow: usize,
        mut inputs: Vec<Value>,
        task: &str,
    ) -> Result<Vec<Value>, Error> {
        let graph = &self.program.graph;
        let (parameters, given) = (graph.parameters(Callee::Flow(flow)), inputs.len());
        if given > parameters.len() {
            let (name, takes) = (&graph.flows[flow].name, parameters.len());
            let reason =
                format!("the flow `{name}` takes {takes} inputs beside its task, and got {given}");
            return Err(Error::input(reason));
        }
        for input in &inputs {
            check_depth(input)
                .map_err(|cause| Error::input(format!("an input is unusable: {cause}")))?;
        }
        if parameters.get(given).is_some_and(|next| given == 0 || next.required) {
            inputs.push(task.into());
        }
        Ok(inputs)
    }

    pub(super) fn start_queued(&mut self) {
        if let Some(queued) = self.state.head.queued.pop_front() {
            self.open_turn(queued.message, queued.recipient, queued.came);
        }
    }

    /// Adds the message to the history, and opens its turn if it has one of its own.
    fn open_turn(&mut self, message: Arc<Message>, recipient: Recipient, came: Cursor) {
        let (message, untrusted_task) = self.screen_opening(message, &recipient);
        self.push_input(message);
        let start = self.state.cursor();
        let work = match recipient {
            Recipient::Nobody | Recipient::RunningTurn => return,
            Recipient::Agent { agent, note } => {
                self.hand_over(*agent, note);
                self.note_routing();
                Work::new_chat()
            }
            Recipient::ActiveAgent => Work::new_chat(),
            Recipient::Flow { name, inputs } => {
                self.start_direct_flow(name, inputs, untrusted_task)
            }
        };
        self.state.head.turn =
            TurnState { closed_from: Some(came), ..TurnState::starting_at(start) };
        self.state.head.work = Some(work);
    }

    pub(super) fn accept_notice(&mut self, notice: Notice) -> Result<Message, Error> {
        if notice.text.trim().is_empty() {
            return Err(Error::input("a notice needs some text"));
        }
        self.mark_notice();
        Ok(self.new_message(Role::Notice, APPLICATION, notice.text))
    }

    /// A message from outside, if its files are within the limits.
    pub(super) fn accept_message(&mut self, message: UserMessage) -> Result<Message, Error> {
        File::check_all(message.attachments()).map_err(|error| Error::input(error.to_string()))?;
        Ok(self.user_message(message))
    }

    pub(super) fn user_message(&mut self, message: UserMessage) -> Message {
        let UserMessage { text, images, files, client_id } = message;
        Message { images, files, client_id, ..self.new_message(Role::User, USER, text) }
    }
}

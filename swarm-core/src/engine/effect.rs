//! What the engine asks the driver to do, and what it gets back.

use std::sync::Arc;

use super::{Blocked, Cap, Engine, Error, Offer, Overflow, Place, StepPath, Summary, ToolId};
use crate::history::{Change, History, Message, MessageId, StepId, Timestamp, Transfer, Usage};
use crate::models::Reply;
use crate::tools::{Arguments, CallKey, SharedContext, ToolError, ToolResult};

/// Names an effect in flight, and is never saved. A request's id is also the id of its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EffectId(pub MessageId);

/// Work for the driver, with what the application's code may read while it is done.
pub(crate) struct Effect {
    pub id: EffectId,
    pub path: StepPath,
    pub step: Option<StepId>,
    pub context: SharedContext,
    pub history: History,
    pub action: Action,
}

pub(crate) enum Action {
    Prompt(Prompt),
    Execute(Execution),
    /// Let the hooks change or refuse a transfer.
    Review(Transfer),
}

/// One model request.
pub(crate) struct Prompt {
    pub speaker: Speaker,
    /// Instructions from the engine, which follow any of the speaker's own.
    pub instructions: String,
    /// Whether the request starts with the conversation's history.
    pub sees_history: bool,
    /// Stands in for the start of that history. Set as the request starts.
    pub summary: Option<Summary>,
    /// Set as the request starts, if an overflow has shown that large messages do not fit.
    pub cap: Option<Box<Cap>>,
    /// The messages after the history: a step's own, or the question for the manager.
    pub messages: Vec<Arc<Message>>,
}

impl Prompt {
    /// A request about the history alone.
    pub(super) fn new(speaker: Speaker) -> Self {
        let (instructions, messages) = Default::default();
        Self { speaker, instructions, sees_history: true, summary: None, cap: None, messages }
    }
}

pub(crate) enum Speaker {
    /// Without a payload, the agent has its default one.
    Agent {
        index: usize,
        payload: Option<Arc<Arguments>>,
        offers: Vec<Offer>,
    },
    Manager {
        choices: Vec<String>,
    },
    Summariser,
}

/// One attempt at a call of a tool.
pub(crate) struct Execution {
    pub tool: ToolId,
    /// The reply that holds the call.
    pub message_id: MessageId,
    pub call_id: String,
    pub arguments: Arc<Arguments>,
    pub key: Option<CallKey>,
    pub purpose: Purpose,
}

pub(crate) enum Purpose {
    Run,
    /// Judge the call, and do not start it. The `approval` of a listed call is not judged again.
    Vet {
        is_listed: bool,
    },
    /// Report this result of an external call, which the hooks have seen already.
    Answer(Box<Result<serde_json::Value, String>>),
}

/// What came of judging a call before anybody is asked about it.
#[derive(Clone, Debug)]
pub(crate) enum Vetting {
    /// `waits` is what an `approval` that awaits has said.
    Passed { arguments: Arc<Arguments>, waits: bool },
    /// Its `check` gave this error.
    Declined(ToolError),
    /// Its `approval` could not be judged.
    Failed(Error),
}

pub(crate) enum EffectResult {
    Completion(Box<Completion>),
    Tool(Box<ToolOutcome>),
    /// The note to pass on, or why the transfer is refused.
    Review(Result<Option<String>, String>),
    /// The effect never started.
    Withdrawn,
}

/// What came of a [`Prompt`].
pub(crate) struct Completion {
    pub asked: Timestamp,
    /// `None` if it failed before the model was asked.
    pub usage: Option<Usage>,
    pub reply: Result<Box<Reply>, Error>,
    /// The agent's instructions panicked, or could not read its payload.
    pub instructions_broke: bool,
    /// Present if it did not fit the model, and a smaller one is to be tried.
    pub overflow: Option<Box<Overflow>>,
}

/// What came of an [`Execution`].
#[expect(clippy::large_enum_variant, reason = "it travels in a box")]
pub(crate) enum ToolOutcome {
    /// The tool returned. There is an update if it takes `&mut ctx`.
    Returned(ToolResult, Option<ContextUpdate>),
    /// A hook refused the call, for this reason.
    Refused(String),
    /// Its `check` gave this error, just before it would have started.
    Declined(ToolError),
    Vetted(Vetting),
    Panicked(String),
    /// The timeout passed before a thread was free, and the tool will never start.
    NeverStarted,
    TimedOut {
        still_running: bool,
    },
}

/// The context as a tool left it, and what the history keeps of the change.
pub(crate) struct ContextUpdate {
    pub context: SharedContext,
    /// `None` unless changes are recorded.
    pub changes: Option<Vec<Change>>,
    pub labels: Vec<String>,
}

impl Engine<'_> {
    /// Every effect starts here, so a failed run starts none.
    pub(super) fn issue(&mut self, place: Place<'_>, action: Action) -> Result<EffectId, Blocked> {
        self.ensure_running()?;
        let id = EffectId(self.new_id());
        self.in_flight += 1;
        self.effects.push(Effect {
            id,
            path: place.path.clone(),
            step: place.step,
            context: self.context_at(place).clone(),
            history: self.state.history.clone(),
            action,
        });
        Ok(id)
    }

    /// Empties `slot` and gives the result of the effect that it named. `None` if it named none, or
    /// one of a run that was cut short.
    pub(super) fn receive(
        &mut self,
        slot: &mut Option<EffectId>,
    ) -> Result<Option<EffectResult>, Blocked> {
        let result = match *slot {
            Some(id) if self.is_of_this_run(id.0) => {
                let position = self.results.iter().position(|(arrived, _)| *arrived == id);
                Some(self.results.swap_remove(position.ok_or(Blocked::OnEffect)?).1)
            }
            _ => None,
        };
        *slot = None;
        Ok(result)
    }

    pub(super) fn context_at<'s>(&'s self, place: Place<'s>) -> &'s SharedContext {
        place.snapshot.unwrap_or(&self.state.head.context)
    }
}

//! One step of a flow: an agent, a tool, a person, or more flow.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::brief::Earlier;
use super::{EachState, FlowState};
use crate::engine::agent::AgentState;
use crate::engine::call::OpenReply;
use crate::engine::state::Table;
use crate::engine::{Blocked, Engine, Error, ErrorKind, Event, EventKind, Place, StepPath};
use crate::graph::Callee;
use crate::history::{Message, MessageId, StepId, Timestamp};
use crate::tools::json::check_depth;
use crate::tools::{ArgumentError, SharedContext};

/// A step's output, or why it failed. A step's failure leaves the steps beside it running.
pub(in crate::engine) type StepResult = Result<Value, Error>;

/// Whether steps that run side by side have all finished, or one has failed.
pub(in crate::engine) type StageProgress = Result<Result<(), Error>, Blocked>;

/// What is done to each step on the way down the tree: advancing it, or closing it.
pub(in crate::engine) type Walk<'a> =
    fn(&mut Engine<'a>, Frame<'_>, &mut StepState) -> Result<StepResult, Blocked>;

/// What a step gets from the flows around it. None of it is saved with the step.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Frame<'f> {
    /// What every agent step is shown first.
    pub task: &'f Arc<Message>,
    pub sees_history: bool,
    pub callee: Callee,
    pub inputs: &'f [&'f Value],
    pub snapshot: Option<&'f SharedContext>,
    pub(super) earlier: Option<&'f Earlier<'f>>,
}

impl Frame<'_> {
    pub(super) fn owned_inputs(self) -> Vec<Value> {
        self.inputs.iter().copied().cloned().collect()
    }
}

/// One run of a step, until it has an output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::engine) struct StepState {
    pub id: StepId,
    pub parent: Option<StepId>,
    /// What a `user` step has shown the person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Box<str>>,
    /// The call that started it, if it is a nested chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    pub path: StepPath,
    pub started: Timestamp,
    pub messages: Table<Vec<Arc<Message>>>,
    /// How many of those are in the record of an earlier failure.
    pub recorded: usize,
    pub work: StepWork,
    /// Why it failed, with an id from the run in which it did. A later run tries the step again.
    #[serde(skip)]
    pub failure: Option<(MessageId, Error)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::engine) enum StepWork {
    Agent(AgentState),
    /// A reply with one call, so that approvals and recovery work as for any call.
    Tool(Option<Box<OpenReply>>),
    /// It waits until it has a message.
    User,
    Flow(Box<FlowState>),
    Each(Box<EachState>),
    /// A failure that must not be tried again, as that would repeat a call or undo a jump.
    Failed(String),
}

impl StepState {
    pub fn new(
        id: StepId,
        parent: Option<StepId>,
        path: StepPath,
        started: Timestamp,
        work: StepWork,
    ) -> Self {
        let (question, call_id, messages, failure) = (None, None, Table::default(), None);
        Self { id, parent, question, call_id, path, started, messages, recorded: 0, work, failure }
    }

    /// Its place in its flow, or that of its item in the list.
    pub fn position(&self) -> usize {
        self.item().unwrap_or_else(|| self.index())
    }

    /// Its place in its flow.
    pub(super) fn index(&self) -> usize {
        self.path.segments().last().and_then(|it| it.index).unwrap_or_default()
    }

    pub(super) fn item(&self) -> Option<usize> {
        self.path.segments().last()?.item
    }
}

pub(super) fn unfit_input(error: ArgumentError) -> Error {
    ErrorKind::Step(format!("its input does not fit: {error}")).into()
}

impl Engine<'_> {
    pub(super) fn new_work(&self, callee: Callee) -> StepWork {
        match callee {
            Callee::Agent(_) => StepWork::Agent(AgentState::default()),
            Callee::Tool(_) => StepWork::Tool(None),
            Callee::Flow(flow) => StepWork::Flow(Box::new(FlowState::new(self.program, flow))),
            Callee::User => StepWork::User,
        }
    }

    pub(super) fn start_step(
        &mut self,
        path: StepPath,
        parent: Option<StepId>,
        work: StepWork,
    ) -> StepState {
        let id = StepId(self.new_id());
        self.emit(|| Event {
            step_id: Some(id),
            ..Event::new(path.clone(), EventKind::StepStarted)
        });
        StepState::new(id, parent, path, self.now, work)
    }

    /// Why the step has failed in this run.
    pub(in crate::engine) fn failure_of(&self, step: &StepState) -> Option<Error> {
        let (when, error) = step.failure.as_ref()?;
        self.is_of_this_run(*when).then(|| error.clone())
    }

    pub(in crate::engine) fn advance_step(
        &mut self,
        frame: Frame<'_>,
        step: &mut StepState,
    ) -> Result<StepResult, Blocked> {
        if let Some(error) = self.failure_of(step) {
            return Ok(Err(error));
        }
        if step.awaits_user() && step.question.is_none() {
            step.question = self.ask_user(frame, step.index());
        }
        let StepState { id, path, messages, work, .. } = step;
        let place = Place { path, step: Some(*id), snapshot: frame.snapshot };
        let result = match (&mut *work, frame.callee) {
            (StepWork::Failed(reason), _) => Err(ErrorKind::Step(reason.clone()).into()),
            (StepWork::Each(each), _) => self.advance_each(frame, place, each)?,
            (StepWork::Flow(flow), Callee::Flow(index)) => {
                self.advance_flow(frame, place, index, flow)?
            }
            (StepWork::Agent(state), Callee::Agent(agent)) => {
                self.advance_agent_step(frame, place, agent, state, messages)?
            }
            (StepWork::Tool(reply), Callee::Tool(tool)) => {
                self.advance_tool_step(frame, place, tool, reply, messages)?
            }
            (StepWork::User, Callee::User) => {
                Ok(messages.last().ok_or(Blocked::OnPerson)?.text.clone().into())
            }
            _ => Err(Error::saved_state(format!("the step `{path}` is of another kind"))),
        };
        let result = result.and_then(|output| match check_depth(&output) {
            Ok(()) => Ok(output),
            Err(cause) => Err(ErrorKind::Step(format!("its output is unusable: {cause}")).into()),
        });
        if let Err(error) = &result {
            let is_final = match (&*work, frame.callee) {
                (StepWork::Tool(_), Callee::Tool(tool)) => !self.may_call_again(tool, messages),
                (StepWork::Agent(_), _) => matches!(error.kind(), ErrorKind::Jumped(_)),
                _ => false,
            };
            if is_final {
                *work = StepWork::Failed(error.kind().for_model());
            }
        }
        Ok(self.record_step(frame, step, result))
    }

    /// Walks steps that run side by side, and removes those that finish. Gives their positions
    /// and outputs, and the first failure once none of the rest can move.
    pub(super) fn join(
        &mut self,
        running: &mut Vec<StepState>,
        mut walk: impl FnMut(&mut Self, &mut StepState) -> Result<StepResult, Blocked>,
    ) -> (Vec<(usize, Value)>, StageProgress) {
        let (mut finished, mut progress) = (Vec::new(), Ok(Ok(())));
        running.retain_mut(|step| {
            match walk(self, step).map_err(|blocked| self.note_failure(blocked)) {
                Ok(Ok(output)) => {
                    finished.push((step.position(), output));
                    return false;
                }
                Ok(Err(error)) if matches!(progress, Ok(Ok(()))) => progress = Ok(Err(error)),
                Err(Blocked::OnPerson) if progress.is_err() => {}
                Err(blocked) => progress = Err(blocked),
                Ok(Err(_)) => {}
            }
            true
        });
        (finished, progress)
    }
}

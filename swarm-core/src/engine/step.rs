//! One step of a flow: an agent, a tool, a person, or more flow.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::agent_step::AgentRun;
use super::brief::{Said, brief};
use super::each::EachRun;
use super::flow::{FlowRun, Task};
use super::open_reply::{OpenReply, Stage};
use super::saved::unusable;
use super::state::{Answer, UserWait};
use super::{
    Blocked, Blocking, Engine, Error, ErrorKind, EventKind, Place, StepPath, Ticket, ToolId,
};
use crate::graph::Callee;
use crate::history::{Call, CallStatus, FLOW, Message, Role, Timestamp};
use crate::tools::{Arguments, Jump, SharedContext, ToolError};

pub(super) type StepResult = Result<Value, Error>;

/// A step that has finished or failed. A flow has a record of its own, after those of its steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepRecord {
    /// Which step.
    pub path: StepPath,
    /// Its output, or why it failed.
    pub output: Result<Value, String>,
    /// What it was told beside the task, and all that it said and called.
    pub messages: Vec<Arc<Message>>,
    /// When it started.
    pub started: Timestamp,
    /// When it finished.
    pub finished: Timestamp,
    /// How many messages the conversation's own history held at the time.
    pub position: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StepRun {
    pub path: StepPath,
    pub started: Timestamp,
    /// What it is told of the flow around it.
    briefing: String,
    pub messages: Vec<Arc<Message>>,
    /// How many of those are in the record of an earlier failure.
    recorded: usize,
    pub work: StepWork,
    /// Holds for the run that it happened in. The next run tries the step again.
    #[serde(skip)]
    failure: Option<(Ticket, Error)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StepWork {
    Agent(AgentRun),
    Tool(Box<OpenReply>),
    User,
    Flow(Box<FlowRun>),
    Each(Box<EachRun>),
    /// A failure that trying again cannot mend, or must not: it would repeat a call or undo a jump.
    Failed(String),
}

impl StepRun {
    pub fn unrecorded(&self) -> &[Arc<Message>] {
        self.messages.get(self.recorded..).unwrap_or_default()
    }
}

impl StepWork {
    /// Whether trying again after this error would repeat a call.
    fn is_spent_by(&self, error: &Error) -> bool {
        match self {
            Self::Tool(open) => open.stages.is_empty(),
            Self::Agent(_) => matches!(error.kind(), ErrorKind::Jumped(_)),
            _ => false,
        }
    }
}

impl Engine<'_> {
    pub(super) fn begin_step(
        &mut self,
        path: StepPath,
        briefing: String,
        work: StepWork,
    ) -> StepRun {
        self.emit(&path, || EventKind::StepStarted);
        StepRun {
            path,
            started: self.now,
            briefing,
            messages: Vec::new(),
            recorded: 0,
            work,
            failure: None,
        }
    }

    pub(super) fn start_step(
        &mut self,
        path: StepPath,
        callee: Callee,
        inputs: Vec<Value>,
        said: &[Said],
        briefing: String,
    ) -> StepRun {
        let code = &self.program.code;
        let mut run = self.begin_step(path, briefing, StepWork::User);
        let work = match callee {
            Callee::Agent(agent) => {
                code.agents[agent].parameters.decode_positional(inputs).map(|payload| {
                    if let Some(text) = brief(said, !self.program.takes_inputs(callee)) {
                        run.messages.push(Arc::new(self.message(Role::User, FLOW, text)));
                    }
                    StepWork::Agent(AgentRun::new(payload))
                })
            }
            Callee::Tool(tool) => {
                code.step_tools[tool].parameters.decode_positional(inputs).map(|arguments| {
                    let open = self.open_step_call(&run.path, arguments);
                    self.emit(&run.path, || EventKind::call(&open.message.calls[0]));
                    StepWork::Tool(open)
                })
            }
            Callee::Flow(flow) => {
                let said = said.iter().map(Said::inherited).collect();
                Ok(StepWork::Flow(Box::new(FlowRun::new(self.program, flow, inputs, said))))
            }
            Callee::User => {
                // The person answers what was said last, so the paused turn shows that.
                if let Some(last) = said.last() {
                    self.data.progress.tally.answer = Answer::remark(&last.author, &last.text);
                }
                self.data.progress.user_wait = Some(UserWait::Waiting);
                Ok(StepWork::User)
            }
        };
        run.work = work
            .unwrap_or_else(|error| StepWork::Failed(format!("its input does not fit: {error}")));
        run
    }

    /// A tool step is a reply with one call, so that approvals and recovery work as for any call.
    fn open_step_call(&mut self, path: &StepPath, arguments: Arguments) -> Box<OpenReply> {
        let call = Call::new("step", path.name(), Value::from(arguments.0.clone()).to_string());
        let message =
            Message { calls: vec![call], ..self.message(Role::Agent, path.name(), String::new()) };
        Box::new(OpenReply { message, stages: vec![Stage::Queued(arguments)] })
    }

    pub(super) fn has_failed(&self, run: &StepRun) -> bool {
        run.failure.as_ref().is_some_and(|(when, _)| self.is_of_this_run(*when))
    }

    pub(super) fn advance_step(
        &mut self,
        task: &Task,
        snapshot: Option<&SharedContext>,
        callee: Callee,
        run: &mut StepRun,
    ) -> Blocking<StepResult> {
        if let Some((_, error)) = run.failure.as_ref().filter(|_| self.has_failed(run)) {
            return Ok(Err(error.clone()));
        }
        let StepRun { path, briefing, messages, work, .. } = run;
        let place = Place { path, snapshot };
        let result = match (&mut *work, callee) {
            (StepWork::Failed(reason), _) => Err(ErrorKind::Step(reason.clone()).into()),
            (StepWork::Each(each), _) => self.advance_each(task, place, callee, briefing, each)?,
            (StepWork::Flow(flow), Callee::Flow(index)) => {
                self.advance_flow(task, place, index, flow)?
            }
            (StepWork::Agent(agent), Callee::Agent(index)) => {
                self.advance_agent(task, place, index, briefing, agent, messages)?
            }
            (StepWork::Tool(open), Callee::Tool(index)) if open.stages.len() == 1 => {
                self.advance_tool_step(place, index, open, messages)?
            }
            (StepWork::User, Callee::User) => self.take_user_answer(messages)?,
            _ => Err(unusable(format!("the step `{path}` is of another kind"))),
        };
        if let Err(error) = &result
            && work.is_spent_by(error)
        {
            *work = StepWork::Failed(error.kind().for_model());
        }
        Ok(self.record_step(run, result))
    }

    fn record_step(&mut self, run: &mut StepRun, result: StepResult) -> StepResult {
        let result = result.map_err(|error| error.at(&run.path));
        let record = Arc::new(StepRecord {
            path: run.path.clone(),
            output: result.as_ref().cloned().map_err(|error| error.kind().for_record()),
            messages: run.unrecorded().to_vec(),
            started: run.started,
            finished: self.now,
            position: self.data.history.messages().len(),
        });
        run.recorded = run.messages.len();
        run.failure = result.as_ref().err().map(|error| (self.ticket(), error.clone()));
        self.emit(&run.path, || EventKind::StepFinished(Arc::clone(&record)));
        self.data.steps.push(record);
        result
    }

    fn take_user_answer(&mut self, messages: &mut Vec<Arc<Message>>) -> Blocking<StepResult> {
        match self.data.progress.user_wait.take() {
            Some(UserWait::Answered(answer)) => {
                let output = answer.text.clone().into();
                messages.push(answer);
                Ok(Ok(output))
            }
            _ if self.closing() => Ok(Err(ErrorKind::Abandoned.into())),
            _ => {
                self.data.progress.user_wait = Some(UserWait::Waiting);
                Err(Blocked)
            }
        }
    }

    fn advance_tool_step(
        &mut self,
        place: Place<'_>,
        tool: usize,
        open: &mut OpenReply,
        messages: &mut Vec<Arc<Message>>,
    ) -> Blocking<StepResult> {
        let value = self.advance_tool(ToolId::Step(tool), &mut open.call(place, 0))?;
        let result = match (jump_failure(open), value) {
            (Some(failure), _) => Err(failure),
            (None, Some(result)) => result.map_err(ErrorKind::Tool),
            (None, None) => {
                Err(ErrorKind::Tool(ToolError::new(open.message.calls[0].result.clone())))
            }
        };
        let message = Arc::new(open.finish());
        // A refused call ran nothing, so it can be made again once its `requires` holds.
        if let [Call { status: CallStatus::Refused, arguments, .. }] = &message.calls[..]
            && let Ok(arguments) = serde_json::from_str(arguments)
        {
            *open = *self.open_step_call(place.path, arguments);
        }
        messages.push(message);
        Ok(result.map_err(Error::from))
    }
}

/// A step cannot leave its flow. Staying is no jump.
pub(super) fn jump_failure(open: &OpenReply) -> Option<ErrorKind> {
    let jumped = |stage: &Stage| matches!(stage, Stage::Jumped(jump) if *jump != Jump::Stay);
    let call = &open.message.calls[open.stages.iter().position(jumped)?];
    Some(ErrorKind::Jumped(call.name.clone()))
}

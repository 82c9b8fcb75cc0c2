//! Reading format 1. Its finished messages and steps lack some ids and kinds, and its unfinished
//! work has another shape.

mod logs;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Head, State, Summary, Work};
use crate::engine::agent::{AgentState, Requests};
use crate::engine::call::{CallState, OpenReply, ToolState};
use crate::engine::chat::{ActiveAgent, ChatState, Phase};
use crate::engine::flow::{EachState, FlowState, Output, RootFlow, StepState, StepWork};
use crate::engine::turn::TurnState;
use crate::engine::usage::UsageByAgent;
use crate::engine::{CallIds, Outcome, StepPath};
use crate::history::{CallKind, DecisionRecord, Message, MessageId, StepId, Timestamp, Verdict};
use crate::tools::{Arguments, Jump, SharedContext};
use logs::upgrade_calls;

#[derive(Deserialize)]
pub(super) struct Progress {
    active: Option<ActiveAgent>,
    senders: Vec<ActiveAgent>,
    work: Option<OldWork>,
    approvals: Vec<Approval>,
    user_wait: Option<UserWait>,
    tally: TurnState,
    usage: UsageByAgent,
    handoffs: u64,
    summary: Option<Summary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldWork {
    Chat(OldAgent),
    Flow(Box<Job>),
}

#[derive(Deserialize)]
struct Approval {
    call: Listing,
    decision: Option<Verdict>,
}

#[derive(Deserialize)]
struct Listing {
    id: String,
    arguments: Arc<Arguments>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum UserWait {
    Waiting,
    Answered(Arc<Message>),
}

/// A chat, or an agent step.
#[derive(Deserialize)]
struct OldAgent {
    phase: OldPhase,
    attempts: Attempts,
}

#[derive(Deserialize)]
struct Attempts {
    requests: u64,
    empty_replies: u8,
    bad_answers: u8,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldPhase {
    Speak,
    Listen(IgnoredAny),
    Call(Box<OldReply>),
    Then,
    Pick(IgnoredAny),
    Picked(String),
    Finished(Outcome),
}

#[derive(Deserialize)]
struct OldReply {
    message: Message,
    stages: Vec<Stage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Queued(Arguments),
    Held,
    Cleared(Arguments),
    Started { arguments: Arc<Arguments>, attempt: u32 },
    Nested(Box<Job>),
    Jumped(Jump),
    Answered(IgnoredAny),
    Done,
}

#[derive(Deserialize)]
struct Job {
    task: Task,
    root: StepRun,
}

#[derive(Deserialize)]
struct Task {
    sees_history: bool,
}

#[derive(Deserialize)]
struct StepRun {
    path: StepPath,
    started: Timestamp,
    messages: Vec<Arc<Message>>,
    recorded: usize,
    work: OldStepWork,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldStepWork {
    Agent(OldAgent),
    Tool(Box<OldReply>),
    User,
    Flow(Box<FlowRun>),
    Each { said: Vec<Said>, branches: Branches },
    Failed(String),
}

#[derive(Deserialize)]
struct FlowRun {
    name: String,
    shape: Arc<str>,
    inputs: Vec<Value>,
    round: usize,
    /// The outputs of the flows around it, and then its own, as text.
    said: Vec<Said>,
    stage: Branches,
    snapshot: Option<SharedContext>,
}

#[derive(Deserialize)]
struct Said {
    text: String,
    round: Option<usize>,
}

#[derive(Deserialize)]
struct Branches {
    running: Vec<(usize, StepRun)>,
    outputs: BTreeMap<usize, Value>,
}

impl State {
    /// Completes a state that holds the logs of a conversation in format 1.
    pub(super) fn upgrade(&mut self, context: SharedContext, old: Progress) {
        let ids = self.upgrade_messages(self.cursor());
        let next_id = MessageId::numbered(self.steps.len() as u128 + 1);
        let mut upgrade = Upgrade { ids, next_id, approvals: old.approvals, user: old.user_wait };
        self.head = Head {
            context,
            active: old.active,
            senders: old.senders,
            work: old.work.map(|work| match work {
                OldWork::Chat(chat) => Work::Chat(upgrade.agent(chat)),
                OldWork::Flow(job) => Work::Flow(Box::new(upgrade.job(*job, None))),
            }),
            turn: old.tally,
            account: old.usage.into(),
            handoffs: old.handoffs,
            summary: old.summary,
            ..Head::default()
        };
        // Format 1 did not name the start agent, but a reply names its author.
        if let (None, Some(reply)) = (&self.head.active, self.open_reply()) {
            let agent = reply.author.clone();
            self.head.active =
                Some(ActiveAgent { agent, index: 0, payload: None, broken: false, is_start: true });
        }
        self.link_steps(self.steps.len());
    }
}

struct Upgrade {
    ids: CallIds,
    next_id: MessageId,
    approvals: Vec<Approval>,
    user: Option<UserWait>,
}

impl Upgrade {
    fn agent(&mut self, OldAgent { phase, attempts }: OldAgent) -> ChatState {
        let (phase, reply) = match phase {
            OldPhase::Speak | OldPhase::Listen(_) => (Phase::Speak, None),
            OldPhase::Call(reply) => (Phase::Speak, Some(self.reply(*reply, false))),
            OldPhase::Then | OldPhase::Pick(_) => (Phase::Then, None),
            OldPhase::Picked(reply) => (Phase::Picked(reply), None),
            OldPhase::Finished(outcome) => (Phase::Finished(outcome), None),
        };
        let Attempts { requests, empty_replies, bad_answers } = attempts;
        let requests = Requests::counting(requests);
        ChatState { phase, agent: AgentState { requests, reply, empty_replies, bad_answers } }
    }

    fn reply(
        &mut self,
        OldReply { mut message, stages }: OldReply,
        is_step: bool,
    ) -> Box<OpenReply> {
        upgrade_calls(&mut message, &self.ids);
        let (mut states, mut flows) = (Vec::new(), Vec::new());
        for (index, (stage, call)) in stages.into_iter().zip(&mut message.calls).enumerate() {
            states.push(match stage {
                Stage::Queued(_) if !is_step => CallState::Queued,
                Stage::Queued(arguments) | Stage::Cleared(arguments) => {
                    CallState::Tool(ToolState::new(arguments))
                }
                Stage::Held => {
                    let id = format!("{}-{index}", message.id);
                    let approval = self.approvals.iter().find(|approval| approval.call.id == id);
                    approval.map_or(CallState::Queued, |Approval { call: listing, decision }| {
                        let record = |it| DecisionRecord::new(&id, it, Timestamp::default());
                        call.decisions.extend(decision.clone().map(record));
                        let (arguments, pending_id) = (Arc::clone(&listing.arguments), Some(id));
                        CallState::Tool(ToolState { pending_id, ..ToolState::new(arguments) })
                    })
                }
                Stage::Started { arguments, attempt } => {
                    let attempts = attempt.max(1);
                    CallState::Tool(ToolState { attempts, ..ToolState::new(arguments) })
                }
                Stage::Nested(job) => {
                    call.kind = CallKind::Flow;
                    flows.push(self.job(*job, Some(call.id.clone())));
                    CallState::Flow
                }
                Stage::Jumped(jump) => CallState::Jumped(jump),
                // It was accepted before the calls beside it had their results.
                Stage::Answered(_) => CallState::Answering,
                Stage::Done => CallState::Done,
            });
        }
        let mut reply = OpenReply::new(message, states);
        reply.flows = flows;
        reply
    }

    fn job(&mut self, Job { task, root }: Job, call_id: Option<String>) -> RootFlow {
        let inputs = match &root.work {
            OldStepWork::Flow(flow) => flow.inputs.clone(),
            _ => Vec::new(),
        };
        let step = StepState { call_id, ..self.step(root, None, 0) };
        RootFlow { step, inputs: inputs.into(), sees_history: task.sees_history }
    }

    /// A flow at this step holds `inherited` outputs of the flows around it.
    fn step(&mut self, run: StepRun, parent: Option<StepId>, inherited: usize) -> StepState {
        let StepRun { path, started, mut messages, recorded, work } = run;
        let id = StepId(match &work {
            // The key of its call was made from this id, and must not change.
            OldStepWork::Tool(reply) => reply.message.id,
            _ => self.next_id.advance(),
        });
        messages.iter_mut().for_each(|message| upgrade_calls(Arc::make_mut(message), &self.ids));
        let work = match work {
            OldStepWork::Agent(agent) => StepWork::Agent(self.agent(agent).agent),
            OldStepWork::Tool(reply) => StepWork::Tool(Some(self.reply(*reply, true))),
            OldStepWork::User => {
                if let Some(UserWait::Answered(answer)) = self.user.take() {
                    messages.push(answer);
                }
                StepWork::User
            }
            OldStepWork::Flow(flow) => StepWork::Flow(Box::new(self.flow(*flow, id, inherited))),
            OldStepWork::Each { said, branches: Branches { running, outputs } } => {
                StepWork::Each(Box::new(EachState {
                    next_item: running.len() + outputs.len(),
                    running: self.steps(running, id, said.len() + 1),
                    outputs: Vec::from_iter(outputs).into(),
                }))
            }
            OldStepWork::Failed(reason) => StepWork::Failed(reason),
        };
        let messages = messages.into();
        StepState { messages, recorded, ..StepState::new(id, parent, path, started, work) }
    }

    fn steps(
        &mut self,
        running: Vec<(usize, StepRun)>,
        parent: StepId,
        inherited: usize,
    ) -> Vec<StepState> {
        running.into_iter().map(|(_, run)| self.step(run, Some(parent), inherited)).collect()
    }

    fn flow(&mut self, run: FlowRun, id: StepId, inherited: usize) -> FlowState {
        let FlowRun { name, shape, round, said, stage, snapshot, .. } = run;
        let next_step = stage.running.len() + stage.outputs.len();
        let running = self.steps(stage.running, id, said.len());
        let mut outputs: Vec<Output> = Vec::new();
        for Said { text, round } in said.into_iter().skip(inherited) {
            let Some(round) = round else { continue };
            let before = outputs.last().filter(|output| output.round == round);
            let step = before.map_or(0, |output| output.step + 1);
            outputs.push(Output { round, step, field: None, value: text.into() });
        }
        outputs.extend(stage.outputs.into_iter().map(|(step, value)| Output {
            round,
            step,
            field: None,
            value,
        }));
        let (outputs, snapshot) = (outputs.into(), snapshot.into());
        FlowState {
            name,
            shape,
            round,
            next_step,
            outputs,
            past_rounds: Default::default(),
            running,
            snapshot,
        }
    }
}

//! Closing the work that a new message finds unfinished.
//!
//! No model is asked and no step starts. A call that a person has approved still runs, with the
//! tools before it in its reply, so that no decision is lost. Every other call gets a result that
//! says what became of it.

use std::sync::Arc;

use super::agent::AgentState;
use super::call::{Admission, CallResult, CallState, Listing, OpenCall, OpenReply, add_result};
use super::chat::ChatState;
use super::flow::{Frame, RootFlow, StepResult, StepState, StepWork};
use super::state::Work;
use super::untrusted::WITHHELD;
use super::{Blocked, Engine, ErrorKind, Place};
use crate::graph::Callee;
use crate::history::{Role, Verdict};
use crate::tools::Jump;
use crate::tools::json::{check_depth, into_text};

const MOVED_ON: &str = "Not run: the conversation moved on.";

impl Engine<'_> {
    pub(super) fn close_work(&mut self, work: &mut Work) -> Result<(), Blocked> {
        match work {
            Work::Chat(chat) => self.close_chat(chat),
            Work::Flow(root) => {
                let decided = self.close_flow(root)?;
                if !decided.is_empty() {
                    let text = format!("The flow was stopped before it had a result.{decided}");
                    let message = self.new_message(Role::Agent, root.step.path.name(), text);
                    self.state.history.push(message);
                }
                Ok(())
            }
        }
    }

    /// A jump that a tool has already made is still followed, so the next message goes to its
    /// target.
    fn close_chat(&mut self, chat: &mut ChatState) -> Result<(), Blocked> {
        let place = self.active().1;
        if let Some(reply) = &mut chat.agent.reply {
            self.close_calls(place, reply)?;
            chat.phase = self.follow_reply(&mut chat.agent)?;
        }
        self.cut_chat_short(&chat.phase)
    }

    /// The calls up to the last approved one may still run, unless one of them ends the
    /// conversation.
    fn close_calls(&mut self, place: Place<'_>, reply: &mut OpenReply) -> Result<(), Blocked> {
        let last_approved = (0..reply.len()).rfind(|index| {
            let verdict = Listing::of(None, reply, *index).and_then(Listing::verdict);
            matches!(verdict, Some(Verdict::Approved | Verdict::Edited(_) | Verdict::Answered(_)))
        });
        let mut ended = false;
        for index in 0..reply.len() {
            let call = &mut reply.open_call(place, index);
            self.close_call(call, !ended && Some(index) <= last_approved)?;
            ended |= matches!(call.state(), CallState::Jumped(Jump::End));
        }
        Ok(())
    }

    fn close_call(&mut self, call: &mut OpenCall<'_>, may_run: bool) -> Result<(), Blocked> {
        let tool = self.program.tool_at(call.place.path, &call.record().name);
        if let Some(tool) = tool {
            self.receive_outcome(tool, call)?;
        }
        if call.state().is_finished() {
            return Ok(());
        }
        if matches!(call.state(), CallState::Flow) {
            return self.close_nested_chat(call);
        }
        let is_judged = may_run || call.verdict().is_some();
        let admission = tool.filter(|_| is_judged).map(|it| self.admit(it, call)).transpose()?;
        let result = match tool.zip(admission) {
            Some((tool, Admission::Execute(arguments, purpose))) if may_run => {
                return Err(self.execute(tool, call, arguments, purpose));
            }
            Some((_, Admission::Skip(result))) => result,
            Some((_, Admission::List(_, Some(lapse)))) => {
                call.record_lapse(lapse, self.now);
                CallResult::not_run(format!("Not run: its approval has lapsed, as {lapse}."))
            }
            _ => call.declined().unwrap_or_else(|| CallResult::not_run(MOVED_ON)),
        };
        self.skip_call(call, result);
        Ok(())
    }

    pub(super) fn close_nested_chat(&mut self, call: &mut OpenCall<'_>) -> Result<(), Blocked> {
        let mut result = CallResult::interrupted();
        if let Some(root) = call.flow() {
            result.text += &self.close_flow(root)?;
        }
        self.finish_call(call, result);
        Ok(())
    }

    /// Gives the results of the calls in it that a person decided, so that no model repeats them.
    fn close_flow(&mut self, root: &mut RootFlow) -> Result<String, Blocked> {
        _ = self.walk_root_flow(root, Self::close_step)?;
        let (mut text, withholds) = (String::new(), self.withholds_failure(&root.step.path, true));
        // In declared order, since that in which parallel steps finish is a matter of timing.
        let mut own: Vec<_> = self.state.records_within(root.step.id).collect();
        own.reverse();
        own.sort_by_key(|step| &step.path);
        for step in own {
            let calls = step.messages.iter().flat_map(|message| &message.calls);
            for call in calls.filter(|call| !call.decisions.is_empty()) {
                let output = step.output.clone().ok().filter(|_| call.result.is_empty());
                let result = match withholds {
                    true => format!("{:?}; {WITHHELD}", call.status),
                    false => output.map_or_else(|| call.result.clone(), into_text),
                };
                add_result(&mut text, call, &result);
            }
        }
        Ok(text)
    }

    fn close_step(
        &mut self,
        frame: Frame<'_>,
        step: &mut StepState,
    ) -> Result<StepResult, Blocked> {
        if let Some(error) = self.failure_of(step) {
            return Ok(Err(error));
        }
        let place = Place { path: &step.path, step: Some(step.id), snapshot: frame.snapshot };
        let mut output = None;
        match (&mut step.work, frame.callee) {
            (StepWork::Agent(AgentState { reply: slot, .. }) | StepWork::Tool(slot), _) => {
                if let Some(reply) = slot {
                    self.close_calls(place, reply)?;
                    output = reply.output().filter(|it| check_depth(it).is_ok()).cloned();
                }
                if let Some(reply) = slot.take() {
                    step.messages.push(Arc::new(reply.into_message()));
                }
            }
            (StepWork::Flow(flow), Callee::Flow(index)) => {
                _ = self.walk_stage(frame, index, flow, Self::close_step)?;
            }
            (StepWork::Each(each), _) => _ = self.walk_items(frame, each, Self::close_step)?,
            _ => {}
        }
        Ok(self.record_step(frame, step, output.ok_or_else(|| ErrorKind::Abandoned.into())))
    }
}

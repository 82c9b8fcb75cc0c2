//! A tool as a step of a flow.

use std::sync::Arc;

use serde_json::Value;

use super::step::unfit_input;
use super::{Frame, StepResult};
use crate::engine::call::{CallState, OpenReply};
use crate::engine::state::Table;
use crate::engine::{Blocked, Engine, Error, ErrorKind, Place, ToolId};
use crate::history::{Call, CallStatus, Message, Role};
use crate::tools::{Arguments, Jump, ToolError};

impl Engine<'_> {
    pub(super) fn advance_tool_step(
        &mut self,
        frame: Frame<'_>,
        place: Place<'_>,
        tool: usize,
        slot: &mut Option<Box<OpenReply>>,
        messages: &mut Table<Vec<Arc<Message>>>,
    ) -> Result<StepResult, Blocked> {
        let reply = match slot {
            Some(reply) if reply.len() == 1 => reply,
            _ => {
                let parameters = &self.program.code.step_tools[tool].parameters;
                match parameters.decode_positional(frame.owned_inputs()) {
                    Ok(arguments) => slot.insert(self.open_step_call(place, tool, arguments)),
                    Err(error) => return Ok(Err(unfit_input(error))),
                }
            }
        };
        let error = self.advance_tool(ToolId::Step(tool), &mut reply.open_call(place, 0))?;
        let result = match (jump_failure(reply), reply.output()) {
            (Some(jumped), _) => Err(jumped),
            (None, Some(output)) => Ok(output.clone()),
            (None, None) => {
                let said = || ToolError::new(reply.message().calls[0].result.clone());
                Err(ErrorKind::Tool(error.unwrap_or_else(said)).into())
            }
        };
        if let Some(reply) = slot.take() {
            messages.push(Arc::new(reply.into_message()));
        }
        Ok(result)
    }

    fn open_step_call(
        &mut self,
        place: Place<'_>,
        tool: usize,
        arguments: Arguments,
    ) -> Box<OpenReply> {
        let name = place.path.name();
        let mut message = self.new_message(Role::Agent, name, String::new());
        message.calls.push(Call::new("", name, Value::from(arguments.0.clone()).to_string()));
        self.state.call_ids.assign_in(&mut message, &self.program.graph.step_tools[tool..=tool]);
        let mut reply =
            OpenReply::new(message, vec![self.queue_tool(ToolId::Step(tool), arguments)]);
        self.announce_call(&reply.open_call(place, 0));
        reply
    }

    /// Whether the failed step's last call ran nothing, or is safe to repeat.
    pub(super) fn may_call_again(&self, tool: usize, messages: &[Arc<Message>]) -> bool {
        let Some(call) = messages.last().and_then(|message| message.calls.first()) else {
            return true;
        };
        match call.status {
            CallStatus::Refused => true,
            // If the tool has changed, the step's inputs no longer mean what they did.
            CallStatus::NotRun => !call.outdated,
            CallStatus::Interrupted => self.program.graph.step_tools[tool].may_repeat(),
            _ => false,
        }
    }
}

/// A step cannot leave its flow. Staying is no jump.
pub(super) fn jump_failure(reply: &OpenReply) -> Option<Error> {
    let leaves =
        |state: &CallState| matches!(state, CallState::Jumped(jump) if *jump != Jump::Stay);
    let (call, _) = reply.iter().find(|(_, state)| leaves(state))?;
    Some(ErrorKind::Jumped(call.name.clone()).into())
}

//! Calls that wait for a person.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::calls::{NOT_RUN, OpenReply, Stage};
use super::{
    Blocked, Blocking, Data, Engine, Error, ErrorKind, EventKind, Offer, Place, StepPath, ToolId,
};
use crate::history::CallStatus;
use crate::tools::Arguments;

/// A call that waits for approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingCall {
    id: String,
    path: StepPath,
    tool: String,
    arguments: Arc<Arguments>,
}

impl PendingCall {
    /// What to pass to `approve` or `reject`. Unique across conversations.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The agent or step that made the call, with the flows around it.
    pub fn path(&self) -> &StepPath {
        &self.path
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The decoded arguments, with defaults filled in. An approved call runs with exactly these.
    pub fn arguments(&self) -> &Map<String, Value> {
        &self.arguments.0
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Approval {
    call: PendingCall,
    decision: Option<Decision>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    Approved,
    Rejected(String),
}

impl Data {
    pub(crate) fn pending(&self) -> impl Iterator<Item = &PendingCall> {
        let undecided =
            self.progress.approvals.iter().filter(|approval| approval.decision.is_none());
        undecided.map(|approval| &approval.call)
    }

    pub(crate) fn decide(&mut self, id: &str, decision: Decision) -> Result<(), Error> {
        let mut approvals = self.progress.approvals.iter_mut();
        let approval =
            approvals.find(|approval| approval.call.id == id && approval.decision.is_none());
        approval.ok_or_else(|| ErrorKind::NotPending(id.to_owned()))?.decision = Some(decision);
        Ok(())
    }
}

impl Engine<'_> {
    pub(super) fn clear_or_hold(
        &mut self,
        place: Place<'_>,
        tool: ToolId,
        open: &mut OpenReply,
        index: usize,
        arguments: Arguments,
    ) -> Blocking<()> {
        if self.needs_approval(place, tool, &arguments)? {
            self.hold(place, open, index, arguments);
        } else {
            open.stages[index] = Stage::Cleared(Arc::new(arguments));
        }
        Ok(())
    }

    /// Lists the calls behind a held one that will need approval too, so that one pause has all.
    pub(super) fn hold_later_calls(
        &mut self,
        place: Place<'_>,
        agent: usize,
        open: &mut OpenReply,
        held: usize,
    ) -> Blocking<()> {
        for index in held + 1..open.stages.len() {
            if let Stage::Queued(given) = &open.stages[index]
                && let Some(Offer::Tool(tool)) =
                    self.resolve(place, agent, &open.message.calls[index].name)
                && let tool = (ToolId::OfAgent { agent, index: tool })
                && let Ok(arguments) = self.decode(tool, given.clone())
                && self.may_run(place, tool)?
                && self.needs_approval(place, tool, &arguments)?
            {
                self.hold(place, open, index, arguments);
            }
        }
        Err(Blocked)
    }

    pub(super) fn apply_decision(
        &mut self,
        place: Place<'_>,
        open: &mut OpenReply,
        index: usize,
    ) -> Blocking<()> {
        let id = open.key(index);
        if self.data.pending().any(|call| call.id == id) {
            return Err(Blocked);
        }
        match self.take_approval(open, index) {
            Some(Approval { call, decision: Some(Decision::Approved) }) => {
                open.stages[index] = Stage::Cleared(call.arguments);
            }
            Some(Approval { decision: Some(Decision::Rejected(reason)), .. }) => {
                self.close(
                    place,
                    open,
                    index,
                    CallStatus::Rejected,
                    format!("Rejected by a person: {reason}"),
                );
            }
            _ => self.close(place, open, index, CallStatus::NotRun, NOT_RUN),
        }
        Ok(())
    }

    pub(super) fn take_approval(&mut self, open: &OpenReply, index: usize) -> Option<Approval> {
        let (id, approvals) = (open.key(index), &mut self.data.progress.approvals);
        let position = approvals.iter().position(|approval| approval.call.id == id)?;
        Some(approvals.remove(position))
    }

    fn needs_approval(
        &mut self,
        place: Place<'_>,
        id: ToolId,
        arguments: &Arguments,
    ) -> Blocking<bool> {
        let (tool, code) = self.program.tool(id);
        let describe = || format!("the `approval` of `{}`", tool.name);
        code.approval
            .as_ref()
            .map_or(Ok(false), |approval| self.judge(place, approval, arguments, describe))
    }

    fn hold(&mut self, place: Place<'_>, open: &mut OpenReply, index: usize, arguments: Arguments) {
        let call = PendingCall {
            id: open.key(index),
            path: place.path.clone(),
            tool: open.message.calls[index].name.clone(),
            arguments: Arc::new(arguments),
        };
        self.emit(place.path, || EventKind::ApprovalNeeded(call.clone()));
        self.data.progress.approvals.push(Approval { call, decision: None });
        open.stages[index] = Stage::Held;
    }
}

//! Calls that wait for a person.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::calls::{Closing, NOT_RUN};
use super::open_reply::{OpenCall, OpenReply, Stage};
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
    pub(super) fn needs_approval(
        &mut self,
        place: Place<'_>,
        id: ToolId,
        arguments: &Arguments,
    ) -> Blocking<bool> {
        let (tool, code) = self.program.tool(id);
        let Some(approval) = &code.approval else { return Ok(false) };
        self.judge(place, approval, arguments, || format!("the `approval` of `{}`", tool.name))
    }

    pub(super) fn hold(&mut self, call: &mut OpenCall<'_>, arguments: Arguments) {
        let pending = PendingCall {
            id: call.key(),
            path: call.place.path.clone(),
            tool: call.name().into(),
            arguments: Arc::new(arguments),
        };
        self.emit(call.place.path, || EventKind::ApprovalNeeded(pending.clone()));
        self.data.progress.approvals.push(Approval { call: pending, decision: None });
        *call.stage() = Stage::Held;
    }

    /// Lists the calls behind a held one that will need approval too, so that one pause has all.
    pub(super) fn hold_later_calls(
        &mut self,
        place: Place<'_>,
        agent: usize,
        reply: &mut OpenReply,
        held: usize,
    ) -> Blocking<()> {
        for later in held + 1..reply.stages.len() {
            let call = &mut reply.call(place, later);
            if let Some(given) = call.given()
                && let Some(Offer::Tool(index)) = self.resolve(agent, call)
                && let tool = (ToolId::OfAgent { agent, index })
                && let Ok(arguments) = self.decode(tool, Arguments(given))
                && self.may_run(place, tool)?
                && self.needs_approval(place, tool, &arguments)?
            {
                self.hold(call, arguments);
            }
        }
        Err(Blocked)
    }

    pub(super) fn apply_decision(&mut self, call: &mut OpenCall<'_>) -> Blocking<()> {
        let id = call.key();
        if self.data.pending().any(|pending| pending.id == id) {
            return Err(Blocked);
        }
        match self.take_approval(call) {
            Some(Approval { call: approved, decision: Some(Decision::Approved) }) => {
                *call.stage() = Stage::Cleared(approved.arguments);
            }
            Some(Approval { decision: Some(Decision::Rejected(reason)), .. }) => {
                let result = format!("Rejected by a person: {reason}");
                self.close(call, Closing(CallStatus::Rejected, result));
            }
            _ => self.close(call, NOT_RUN),
        }
        Ok(())
    }

    pub(super) fn take_approval(&mut self, call: &OpenCall<'_>) -> Option<Approval> {
        let (id, approvals) = (call.key(), &mut self.data.progress.approvals);
        let position = approvals.iter().position(|approval| approval.call.id == id)?;
        Some(approvals.remove(position))
    }
}

//! What an application can see of the calls that wait.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Listing;
use crate::engine::{Error, ErrorKind, Program, State, StepPath};
use crate::history::StepId;
use crate::tools::{Arguments, Body, ContextUse, Environment, Scope};

/// A call that waits for a person to approve it, or for somebody else to perform it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingCall {
    id: String,
    #[serde(default)]
    call_id: String,
    step_id: Option<StepId>,
    path: StepPath,
    tool: String,
    arguments: Arc<Arguments>,
    #[serde(default)]
    deferred: bool,
    #[serde(default)]
    external: bool,
    #[serde(default)]
    could_be_steered: bool,
}

impl PendingCall {
    pub(super) fn new(listing: Listing<'_>) -> Self {
        let Listing { id, step, reply, call, state } = listing;
        Self {
            id: id.into(),
            call_id: call.id.clone(),
            step_id: step.map(|(id, _)| id),
            path: listing.path(),
            tool: call.name.clone(),
            arguments: Arc::clone(&state.arguments),
            deferred: reply.is_deferred(),
            external: state.external,
            could_be_steered: state.steered,
        }
    }

    /// What to pass to `decide`, `approve` or `reject`. Unique across conversations.
    ///
    /// It is the call's own id at first. A call that is listed again gets a new one, so that a
    /// decision on the old listing cannot apply to it.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The id that the call has in events, hooks and the history.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The run of the step that made the call. `None` outside flows.
    pub fn step_id(&self) -> Option<StepId> {
        self.step_id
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

    /// Whether this conversation had read untrusted text that can reach whoever made the call, or
    /// what its tool is given. A closed value that a stranger has swayed does not count.
    pub fn could_be_steered(&self) -> bool {
        self.could_be_steered
    }

    /// Whether the conversation goes on while it waits. If not, the turn is paused.
    pub fn is_deferred(&self) -> bool {
        self.deferred
    }

    /// Whether it waits for an answer, and not for an approval.
    pub fn is_external(&self) -> bool {
        self.external
    }
}

/// What to show the person who decides on a [`PendingCall`], beside its arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Preview {
    /// The tool's description.
    pub description: String,
    /// The context that the tool will read, or the part that it takes. `None` if it takes none.
    pub context: Option<Value>,
    /// The JSON Schema that edited arguments must fit.
    pub parameters: Value,
    /// The JSON Schema that the answer to an external call must fit.
    pub answer: Option<Value>,
}

impl State {
    /// The calls that wait for a decision, deferred ones first.
    pub fn pending(&self) -> Vec<PendingCall> {
        self.head.listings().filter(|it| it.verdict().is_none()).map(PendingCall::new).collect()
    }

    /// Whether a turn is paused for a decision, and so takes no message.
    pub(crate) fn has_pending(&self) -> bool {
        self.has_unfinished_turn()
            && self.head.listings().any(|it| it.verdict().is_none() && !it.reply.is_deferred())
    }

    /// Whether a call waits for a decision, or has one and no result yet.
    pub(crate) fn awaits_decisions(&self) -> bool {
        self.head.listings().next().is_some()
    }

    pub(super) fn find_pending(&self, id: &str) -> Result<PendingCall, Error> {
        let found = self.pending().into_iter().find(|call| call.id == id);
        found.ok_or_else(|| ErrorKind::NotPending(id.to_owned()).into())
    }

    pub(crate) fn preview(
        &self,
        program: &Program,
        environment: &Environment,
        id: &str,
    ) -> Result<Preview, Error> {
        let call = self.find_pending(id)?;
        let tool = program.tool_at(&call.path, &call.tool);
        let (tool, code) =
            program.tool(tool.ok_or_else(|| Error::input(super::tool_is_gone(&call.tool)))?);
        let (context, history) = (&self.head.context, &self.history);
        let context = code.context.read(Scope::new(environment, context, history));
        let context = context
            .map_err(|cause| Error::input(format!("the context cannot be shown: {cause}")))?;
        Ok(Preview {
            description: tool.description.to_string(),
            context: (!matches!(code.context, ContextUse::None)).then_some(context),
            parameters: Value::clone(code.parameters.schema()),
            answer: match &code.body {
                Body::External(answer) => Some(answer.only_schema()),
                _ => None,
            },
        })
    }
}

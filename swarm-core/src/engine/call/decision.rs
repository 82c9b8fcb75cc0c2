//! A decision on a pending call, and the checks that it must pass.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{CallState, PendingCall, ToolState, tool_is_gone};
use crate::engine::{Error, ErrorKind, Execution, Policy, Program, Purpose, State};
use crate::history::{Call, DecisionRecord, MessageId, Timestamp, Verdict};
use crate::tools::json::into_text;
use crate::tools::{ArgumentError, Arguments, Body, parse_arguments};

/// What to do with a [`PendingCall`], for [`Conversation::decide`](crate::Conversation::decide).
///
/// ```
/// use swarm_core::{Decision, json};
///
/// let less = Decision::approve().by("kim").arguments(json!({ "order": "A-1", "euros": 60 }));
/// let no = Decision::reject("Outside the policy.").by("kim");
/// let seat = Decision::answer(json!({ "row": 14, "letter": "C" }));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Decision {
    choice: Choice,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    by: Option<String>,
    /// In a list, so that a saved `null` is not taken for no edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    edit: Option<[Value; 1]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Approve,
    Reject(String),
    Answer(Value),
}

impl Decision {
    /// Lets the call run.
    pub fn approve() -> Self {
        Self::new(Choice::Approve)
    }

    /// Declines the call, external or not. The model reads the reason.
    pub fn reject(reason: impl Into<String>) -> Self {
        Self::new(Choice::Reject(reason.into()))
    }

    /// Gives the result of an external call. It must fit the tool's return type.
    pub fn answer(answer: impl Into<Value>) -> Self {
        Self::new(Choice::Answer(answer.into()))
    }

    fn new(choice: Choice) -> Self {
        Self { choice, by: None, edit: None }
    }

    /// Says who decided. The history keeps the name, and no model reads it.
    pub fn by(self, person: impl Into<String>) -> Self {
        Self { by: Some(person.into()), ..self }
    }

    /// Makes an approved call run with this object in place of all of its arguments. It must fit
    /// the tool's parameters, and the model is told of the change.
    ///
    /// [`Command::decide`](crate::Command::decide) also refuses an edit that fails the tool's
    /// `check`. `Conversation::decide` cannot await that, so there such an edit closes the call.
    pub fn arguments(self, arguments: impl Into<Value>) -> Self {
        Self { edit: Some([arguments.into()]), ..self }
    }

    /// What the history will record, or why this is no decision on that call.
    fn verdict(
        self,
        call: &PendingCall,
        program: &Program,
        policy: &Policy,
        has_untrusted_text: bool,
    ) -> Result<Verdict, String> {
        let name = call.tool();
        let code = program.tool_at(call.path(), name).map(|tool| program.tool(tool).1);
        match (self.choice, self.edit) {
            (Choice::Reject(_) | Choice::Answer(_), Some(_)) => {
                Err("only an approval can change the arguments".into())
            }
            (Choice::Reject(reason), None) => Ok(Verdict::Rejected(reason)),
            (Choice::Approve, _) if call.is_external() => {
                Err(format!("`{name}` is external, so it takes an answer or a rejection"))
            }
            (Choice::Answer(_), None) if !call.is_external() => {
                Err(format!("`{name}` is not external, so it takes an approval or a rejection"))
            }
            (Choice::Approve, None) => Ok(Verdict::Approved),
            (Choice::Approve, Some([edit])) => {
                let parameters = &code.ok_or_else(|| tool_is_gone(name))?.parameters;
                if !edit.is_object() {
                    return Err("the arguments must be a JSON object".into());
                }
                let decoded = as_from_a_model(&edit).and_then(|given| parameters.decode(given));
                match decoded.map_err(|error| format!("the arguments do not fit: {error}"))? {
                    Arguments(same) if same == *call.arguments() => Ok(Verdict::Approved),
                    Arguments(edited) => Ok(Verdict::Edited(edited)),
                }
            }
            (Choice::Answer(answer), None) => {
                let Some(Body::External(parameters)) = code.map(|code| &code.body) else {
                    return Err(format!("this version has no external tool `{name}`"));
                };
                let decoded = match answer {
                    // From a model it would mean "left out", but here it is `None` or `()`.
                    Value::Null => parameters
                        .decode_positional(vec![Value::Null])
                        .map(|Arguments(only)| only.into_values().next().unwrap_or_default()),
                    answer => as_from_a_model(&json!({ "answer": answer }))
                        .and_then(|given| parameters.decode_answer(given)),
                };
                let answer =
                    decoded.map_err(|error| format!("the answer does not fit: {error}"))?;
                let answer = match parameters.rewrite.filter(|_| has_untrusted_text) {
                    Some(rewrite) => {
                        rewrite(&answer).ok_or("the answer cannot be written as JSON")?
                    }
                    None => answer,
                };
                match (into_text(answer.clone()).len(), policy.result_bytes) {
                    (bytes, most) if bytes > most => {
                        Err(format!("the answer of {bytes} bytes is over the limit of {most}"))
                    }
                    _ => Ok(Verdict::Answered(answer)),
                }
            }
        }
    }
}

/// Applies the limits on what a model may send.
fn as_from_a_model(object: &Value) -> Result<Map<String, Value>, ArgumentError> {
    parse_arguments(&object.to_string())
}

impl State {
    /// Records the decision, for the next turn to act on. One that is refused changes nothing.
    pub(crate) fn decide(
        &mut self,
        program: &Program,
        policy: &Policy,
        id: &str,
        mut decision: Decision,
        now: Timestamp,
    ) -> Result<(), Error> {
        let (call, by) = (self.find_pending(id)?, decision.by.take());
        let verdict = decision.verdict(&call, program, policy, !self.head.untrusted.is_empty());
        let verdict = verdict.map_err(ErrorKind::InvalidDecision)?;
        let record = DecisionRecord { by, ..DecisionRecord::new(id, verdict, now) };
        self.edit_listed(id, |call, state| {
            if let Verdict::Edited(arguments) = &record.verdict {
                state.arguments = Arc::new(Arguments(arguments.clone()));
            }
            call.decisions.push(record.clone());
        });
        self.head.turn.decided_since_stop |= self.head.turn.stopped && call.is_deferred();
        Ok(())
    }

    /// The pending call, and the vetting of its new arguments, if the decision is a valid edit.
    pub(crate) fn edited_call(
        &self,
        program: &Program,
        policy: &Policy,
        id: &str,
        decision: &Decision,
    ) -> Option<(PendingCall, Execution)> {
        decision.edit.as_ref()?;
        let listing = self.head.listings().find(|it| it.id == id && it.verdict().is_none())?;
        let call = PendingCall::new(listing);
        let Ok(Verdict::Edited(edit)) = decision.clone().verdict(&call, program, policy, false)
        else {
            return None;
        };
        let execution = Execution {
            tool: program.tool_at(call.path(), call.tool())?,
            message_id: listing.reply.message().id,
            call_id: call.call_id().into(),
            arguments: Arc::new(Arguments(edit)),
            key: None,
            purpose: Purpose::Vet { is_listed: true },
        };
        Some((call, execution))
    }

    /// The answers to external calls that no hook has seen, each with the id of its call's reply.
    pub(crate) fn unreviewed_answers(&self) -> Vec<(PendingCall, MessageId, Value)> {
        let unreviewed = self.head.listings().filter(|it| it.state.review.is_none());
        let answers = unreviewed.filter_map(|it| {
            let Verdict::Answered(answer) = it.verdict()? else { return None };
            Some((PendingCall::new(it), it.reply.message().id, answer.clone()))
        });
        answers.collect()
    }

    /// Puts what the hooks have left of an answer in its place, so that no record holds the
    /// original.
    pub(crate) fn replace_answer(&mut self, id: &str, reviewed: Result<Value, String>) {
        self.edit_listed(id, |call, state| {
            if let Some(decision) = call.decisions.last_mut() {
                decision.verdict = Verdict::Answered(reviewed.clone().unwrap_or_default());
            }
            state.review = Some(Box::new(reviewed.clone().map(drop)));
        });
    }

    fn edit_listed(&mut self, id: &str, mut edit: impl FnMut(&mut Call, &mut ToolState)) {
        self.head.edit_listings(|call| {
            if matches!(call.state(), CallState::Tool(it) if it.pending_id.as_deref() == Some(id))
                && let (record, CallState::Tool(state)) = call.reply.edit(call.index)
            {
                edit(record, state);
            }
        });
    }
}

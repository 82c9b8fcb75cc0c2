//! The invariants that every swarm must keep, whatever its own are.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Map, Value};
use swarm_core::__private::Rules;
use swarm_core::history::{Call, CallStatus, MessageId};
use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::{Context, PendingCall, State};

use super::harness::Harness;
use super::invariant::{Culprit, Fault};
use super::script::Choice;

const AT_MOST_ONCE: &str = "a call runs at most once";
const AS_DECIDED: &str = "a call runs only as decided";
const DEEDS_STAY: &str = "a rewind keeps what was done";
const GUARDS_HOLD: &str = "guards hold";

/// What has been listed, decided and run in one conversation, by the id of the call.
#[derive(Default)]
pub(super) struct Audit {
    listings: HashMap<String, Listing>,
    /// The arguments of those whose result is the error of a `check`.
    refused: HashMap<String, Map<String, Value>>,
    has_run: HashSet<(Option<MessageId>, String)>,
    /// The tools of the calls that ran since the last rewind.
    deeds: BTreeMap<String, String>,
    /// The same for those before it.
    rewound_deeds: BTreeMap<String, String>,
}

struct Listing {
    shown: Map<String, Value>,
    choice: Option<Choice>,
    /// What the engine has given the tool.
    given: Option<Map<String, Value>>,
}

impl Audit {
    /// A call that is listed again needs a new decision.
    pub fn note_pending(&mut self, pending: &[PendingCall]) {
        for call in pending {
            let listing = Listing { shown: call.arguments().clone(), choice: None, given: None };
            self.listings.insert(call.call_id().into(), listing);
        }
    }

    pub fn note_decision(&mut self, call: &PendingCall, choice: &Choice) {
        if let Some(listing) = self.listings.get_mut(call.call_id()) {
            listing.choice = Some(choice.clone());
        }
    }

    /// Gives once the arguments that a `check` refused, whatever later hooks make of its error.
    pub fn take_refusal(&mut self, call_id: &str) -> Option<Map<String, Value>> {
        self.refused.remove(call_id)
    }

    /// Only the call's record has an edit in the decoded form that the tool is given.
    pub fn check_arguments(&self, call: &Call) -> Option<Fault> {
        let Listing { shown, choice, given } = self.listings.get(&call.id)?;
        let approved = match choice.as_ref()? {
            Choice::Approve => shown,
            Choice::Edit(_) => call.edited_arguments().unwrap_or(shown),
            Choice::Reject | Choice::Answer(_) => return None,
        };
        let given = Value::from(given.clone().filter(|given| given != approved)?);
        let approved = Value::from(approved.clone());
        broken(AS_DECIDED, format!("`{}` got {given} in place of {approved}", call.name))
    }

    /// A deed that the conversation has forgotten is one that a model would do again.
    pub fn check_deeds(&self, state: &State) -> Option<Fault> {
        let in_steps = || state.steps().iter().flat_map(|step| &step.messages);
        let is_kept = |id: &str| {
            // The note that a call waits has the id of its outcome, and says nothing of that.
            let mut calls =
                (state.history().calls().filter(|it| it.status != CallStatus::Deferred))
                    .chain(in_steps().flat_map(|message| &message.calls))
                    .chain(state.deferred().flat_map(|notice| &notice.calls));
            calls.any(|call| call.id == id)
        };
        let (_, tool) = self.rewound_deeds.iter().find(|(id, _)| !is_kept(id))?;
        broken(DEEDS_STAY, format!("the call of `{tool}` has gone from the history"))
    }

    fn check_point<C>(
        &mut self,
        point: &Point<'_, '_>,
        at: &At<'_, C>,
        rules: &Rules,
    ) -> Option<Fault> {
        match point {
            Point::Call { arguments, .. } => {
                self.listings.get_mut(at.call_id?)?.given = Some((*arguments).clone());
                None
            }
            Point::Result { result: Err(error), .. } if error.status() == CallStatus::Refused => {
                let arguments = Rules::refused_arguments(at).cloned().unwrap_or_default();
                self.refused.insert(at.call_id?.into(), arguments);
                None
            }
            Point::Result { tool: name, .. } => {
                let (id, tool) = (at.call_id?, rules.tool(at.path, name)?);
                if !tool.read_only {
                    self.deeds.insert(id.into(), (*name).into());
                }
                let is_first = self.has_run.insert((at.message_id, id.into()));
                // Taking in the answer to an external call runs nothing.
                if !is_first && !tool.may_repeat() && !tool.external {
                    return broken(AT_MOST_ONCE, format!("one call of `{name}` ran twice"));
                }
                let how = match self.listings.get(id).map(|listing| &listing.choice) {
                    Some(Some(Choice::Reject)) => "after it was rejected",
                    Some(None) => "while it waited for a decision",
                    None if tool.approval_always || tool.external => "without being listed",
                    _ => return None,
                };
                broken(AS_DECIDED, format!("`{name}` ran {how}"))
            }
            Point::Rewind(_) => {
                self.rewound_deeds.append(&mut self.deeds);
                None
            }
            _ => None,
        }
    }
}

/// The swarm's first hook, so that no other can change or hide what it is shown.
pub(super) struct Auditor<C> {
    pub harness: Harness<C>,
    pub rules: Rules,
}

impl<C: Context> Hook<C> for Auditor<C> {
    async fn on(&self, point: Point<'_, '_>, at: At<'_, C>) -> Result<(), Refusal> {
        let Self { harness, rules } = self;
        let unmet = |actor: &str, verb: &str, tool| {
            let source = rules.unmet_requires(&at, tool)?;
            broken(GUARDS_HOLD, format!("`{actor}` {verb} although `{source}` is false"))
        };
        let fault = match &point {
            // The manager and the summary are asked under names of their own.
            Point::Request(it) if it.agent == at.path.name() => unmet(it.agent, "speaks", None),
            Point::Call { tool, .. } => unmet(tool, "starts", Some(tool)),
            _ => None,
        };
        let fault = fault.or(harness.audit().check_point(&point, &at, rules));
        harness.player().blame(fault);
        Ok(())
    }

    fn sees_replies(&self) -> bool {
        false
    }
}

fn broken(invariant: &str, how: String) -> Option<Fault> {
    Some(Fault { culprit: Culprit::Invariant(invariant.into()), message: Some(how) })
}

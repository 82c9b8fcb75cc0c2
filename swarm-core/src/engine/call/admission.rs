//! Whether a call of a tool may run now.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{CallResult, CallState, OpenCall, ToolState};
use crate::engine::{Engine, Error, Place, Purpose, ToolId, Vetting};
use crate::history::Verdict;
use crate::tools::Arguments;
use crate::tools::json::first_loss;

pub(super) const CONTEXT_HAS_CHANGED: &str = "the context that the tool reads has changed";

/// What may happen next to a call that is not running.
pub(in crate::engine) enum Admission {
    /// The driver is to run it, vet it, or report its answer.
    Execute(Arc<Arguments>, Purpose),
    /// It is to be listed for approval, with the reason if an earlier listing has lapsed.
    List(Arc<Arguments>, Option<&'static str>),
    /// It is listed, and nobody has decided.
    Wait,
    Skip(CallResult),
}

impl Engine<'_> {
    /// Every check that stands between a call and its tool, judged just before the tool starts.
    pub(in crate::engine) fn admit(
        &self,
        tool: ToolId,
        call: &OpenCall<'_>,
    ) -> Result<Admission, Error> {
        if let Some(result) = call.declined() {
            return Ok(Admission::Skip(result));
        }
        let (declared, has_started) = (self.program.tool(tool).0, call.state().has_started());
        let listed = call.listing().map(|listing| listing.state);
        match (listed, call.verdict()) {
            // Somebody has performed the call, and no later change can undo that.
            (Some(state), Some(Verdict::Answered(answer))) => {
                let review = state.review.as_deref().cloned().unwrap_or(Ok(()));
                let answer = Purpose::Answer(Box::new(review.map(|()| answer.clone())));
                return Ok(Admission::Execute(Arc::clone(&state.arguments), answer));
            }
            (Some(state), None) if !state.stale && state.external == declared.external => {
                return Ok(Admission::Wait);
            }
            _ => {}
        }
        if has_started && (!declared.may_repeat() || declared.external) {
            return Ok(Admission::Skip(CallResult::interrupted()));
        }
        if !self.may_run(place_of(call), tool)? {
            return Ok(Admission::Skip(CallResult::unavailable()));
        }
        let arguments = match self.current_arguments(tool, call) {
            Ok(arguments) => arguments,
            Err(result) => return Ok(Admission::Skip(result)),
        };
        match listed.and_then(|state| self.lapse(tool, state, &arguments)) {
            None if listed.is_some() || has_started => {
                Ok(Admission::Execute(arguments, Purpose::Run))
            }
            lapse if has_started => Ok(Admission::List(arguments, lapse)),
            lapse => self.admit_or_list(tool, call, arguments, lapse),
        }
    }

    /// Why a listing no longer holds for the call as it would run now.
    pub(super) fn lapse(
        &self,
        tool: ToolId,
        listed: &ToolState,
        arguments: &Arguments,
    ) -> Option<&'static str> {
        let (declared, code) = self.program.tool(tool);
        let schema = code.parameters.schema();
        let has_gained = *listed.arguments != *arguments
            || listed.schema.as_ref().is_some_and(|then| !is_same_schema(then, schema));
        if listed.stale {
            Some(CONTEXT_HAS_CHANGED)
        } else if listed.external != declared.external {
            Some("the tool has changed")
        } else {
            has_gained.then_some("the tool has gained a parameter")
        }
    }

    /// Judges whether the call needs a decision. One that may is vetted first, so that nobody is
    /// asked about a call which its `check` would refuse.
    fn admit_or_list(
        &self,
        id: ToolId,
        call: &OpenCall<'_>,
        arguments: Arc<Arguments>,
        lapse: Option<&'static str>,
    ) -> Result<Admission, Error> {
        let (tool, code) = self.program.tool(id);
        let must_wait = tool.external || lapse.is_some();
        let needs_vetting = tool.external
            || (code.check.is_some() && (tool.approval || must_wait))
            || (code.awaited_approval.is_some() && !must_wait);
        let vetted = match call.state() {
            CallState::Tool(ToolState { vetted: Some(vetted), .. }) => Some(&**vetted),
            _ => None,
        };
        let (arguments, waits) = match vetted.filter(|(effect, _)| self.is_of_this_run(effect.0)) {
            None if needs_vetting => {
                let is_listed = call.state().is_listed();
                return Ok(Admission::Execute(arguments, Purpose::Vet { is_listed }));
            }
            None => (arguments, false),
            Some((_, Vetting::Passed { arguments, waits })) => (Arc::clone(arguments), *waits),
            Some((_, Vetting::Declined(error))) => {
                return Ok(Admission::Skip(CallResult::declined(error.clone())));
            }
            Some((_, Vetting::Failed(error))) => return Err(call.place.blame(error.clone())),
        };
        let describe = || format!("the `approval` of `{}`", tool.name);
        let waits = match &code.approval {
            _ if must_wait || waits => true,
            Some(approval) => self.judge(call.place, approval, &arguments, describe)?,
            None => false,
        };
        Ok(match waits {
            true => Admission::List(arguments, lapse),
            false => Admission::Execute(arguments, Purpose::Run),
        })
    }

    fn current_arguments(
        &self,
        tool: ToolId,
        call: &OpenCall<'_>,
    ) -> Result<Arc<Arguments>, CallResult> {
        match call.state() {
            CallState::Tool(state) if self.is_of_this_run(call.reply.message().id) => {
                Ok(Arc::clone(&state.arguments))
            }
            CallState::Tool(state) => {
                self.reread_arguments(tool, state).map(Arc::new).map_err(CallResult::tool_changed)
            }
            _ => {
                let decoded = self.program.tool(tool).1.parameters.decode(call.arguments());
                decoded.map(Arc::new).map_err(|error| CallResult::invalid(&error))
            }
        }
    }

    /// Saved arguments as this program reads them, or else how that changes what the model meant.
    pub(super) fn reread_arguments(
        &self,
        tool: ToolId,
        ToolState { arguments: saved, schema, .. }: &ToolState,
    ) -> Result<Arguments, String> {
        let parameters = &self.program.tool(tool).1.parameters;
        let current = match tool {
            ToolId::OfAgent { .. } => parameters.decode(saved.0.clone()),
            // A step's `null` is a value, where a model's stands for the default.
            ToolId::Step(_) => {
                let known =
                    parameters.take_positional(&mut saved.0.clone()).map_while(|it| it).collect();
                parameters.decode_positional(known)
            }
        };
        let current = current.map_err(|error| error.to_string())?;
        if let Some(path) = first_loss(&saved.0.clone().into(), &current.0.clone().into()) {
            return Err(format!("it would not get `{}`", &path[1..]));
        }
        // Arguments can read as they did and mean something else, as under a new inner default.
        if schema.as_ref().is_some_and(|then| !only_gains_parameters(then, parameters.schema())) {
            return Err("its parameters are not as they were".into());
        }
        Ok(current)
    }
}

/// A listed call reads the context that its approver can see, and never a stage's snapshot.
pub(super) fn place_of<'c>(call: &OpenCall<'c>) -> Place<'c> {
    Place { snapshot: call.place.snapshot.filter(|_| !call.state().is_listed()), ..call.place }
}

fn only_gains_parameters(before: &Value, after: &Value) -> bool {
    let mut kept = after.clone();
    for list in ["properties", "$defs"] {
        if let Some(Value::Object(entries)) = kept.get_mut(list) {
            entries.retain(|name, _| before[list].get(name).is_some());
        }
    }
    is_same_schema(before, &kept)
}

/// Whether two schemas differ in nothing but their descriptions.
fn is_same_schema(before: &Value, after: &Value) -> bool {
    match (before, after) {
        _ if std::ptr::eq(before, after) => true,
        (Value::Object(before), Value::Object(after)) => {
            let is_kept = |(key, value): (&String, &Value), other: &Map<String, Value>| {
                (key == "description" && value.is_string())
                    || other.get(key).is_some_and(|other| is_same_schema(value, other))
            };
            before.iter().all(|field| is_kept(field, after))
                && after.iter().all(|field| before.contains_key(field.0) || is_kept(field, before))
        }
        (Value::Array(before), Value::Array(after)) => {
            before.len() == after.len()
                && before.iter().zip(after).all(|(a, b)| is_same_schema(a, b))
        }
        _ => before == after,
    }
}

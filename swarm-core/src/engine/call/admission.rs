//! Whether a call of a tool may run now.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{CallResult, CallState, OpenCall, ToolState};
use crate::engine::{Engine, Error, Place, ToolId, Vetting};
use crate::history::Verdict;
use crate::tools::Arguments;
use crate::tools::json::first_loss;

pub(super) const CONTEXT_HAS_CHANGED: &str = "the context that the tool reads has changed";

/// What may happen next to a call that is not running.
pub(in crate::engine) enum Admission {
    Run(Arc<Arguments>),
    /// The driver must first judge its `check`, or an `approval` that awaits.
    Vet(Arc<Arguments>),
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
        let state = if let CallState::Tool(state) = call.state() { Some(state) } else { None };
        let declared = self.program.tool(tool).0;
        let is_listed = call.state().is_listed();
        let is_stale = state.is_some_and(|state| state.stale);
        let has_changed_kind = state.is_some_and(|state| state.external != declared.external);
        if let Some(result) = call.state().declined(call.record()) {
            return Ok(Admission::Skip(result));
        }
        match state.map(|state| (state, state.verdict(call.record()))) {
            // Somebody has performed the call, and no later change can undo that.
            Some((state, Some(Verdict::Answered(_)))) => {
                return Ok(Admission::Run(Arc::clone(&state.arguments)));
            }
            Some((_, None)) if is_listed && !is_stale && !has_changed_kind => {
                return Ok(Admission::Wait);
            }
            _ => {}
        }
        if call.state().has_started() && (!declared.may_repeat() || declared.external) {
            return Ok(Admission::Skip(CallResult::interrupted()));
        }
        if !self.may_run(place_of(call), tool)? {
            return Ok(Admission::Skip(CallResult::unavailable()));
        }
        let arguments = match self.current_arguments(tool, call) {
            Ok(arguments) => arguments,
            Err(result) => return Ok(Admission::Skip(result)),
        };
        let lapse = state.filter(|_| is_listed).and_then(|it| self.lapse(tool, it, &arguments));
        if is_listed && lapse.is_none() {
            return Ok(Admission::Run(arguments));
        }
        match (call.state().has_started(), lapse) {
            (true, None) => Ok(Admission::Run(arguments)),
            (true, lapse) => Ok(Admission::List(arguments, lapse)),
            (false, lapse) => self.admit_or_list(tool, call, arguments, lapse),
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

    /// Nobody is asked about a call that its `check` would refuse.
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
            None if needs_vetting => return Ok(Admission::Vet(arguments)),
            None => (arguments, false),
            Some((_, Vetting::Passed { arguments, waits })) => (Arc::clone(arguments), *waits),
            Some((_, Vetting::Declined(error))) => {
                return Ok(Admission::Skip(CallResult::declined(error.clone())));
            }
            Some((_, Vetting::Failed(error))) => return Err(call.place.blame(error.clone())),
        };
        Ok(match must_wait || waits || self.needs_approval(call.place, id, &arguments)? {
            true => Admission::List(arguments, lapse),
            false => Admission::Run(arguments),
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
    match call.state() {
        CallState::Tool(ToolState { pending_id: Some(_), .. }) => {
            Place { snapshot: None, ..call.place }
        }
        _ => call.place,
    }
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

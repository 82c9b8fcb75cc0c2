//! Whether a call of a tool may run now.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{CallResult, CallState, OpenCall, ToolState};
use crate::engine::{Engine, Error, Place, ToolId};
use crate::history::{CallStatus, Verdict};
use crate::tools::Arguments;
use crate::tools::json::first_loss;

pub(in crate::engine) const TOOL_HAS_CHANGED: &str =
    "Not run: the tool has changed since this call";

/// What may happen next to a call that is not running.
pub(in crate::engine) enum Admission {
    Run(Arc<Arguments>),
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
        let is_listed = state.is_some_and(|state| state.pending_id.is_some());
        let is_stale = state.is_some_and(|state| state.stale);
        match state.and_then(|state| state.verdict(call.record())) {
            Some(Verdict::Rejected(reason)) => {
                let text = format!("Rejected by a person: {reason}");
                return Ok(Admission::Skip(CallResult::new(CallStatus::Rejected, text)));
            }
            None if is_listed && !is_stale => return Ok(Admission::Wait),
            _ => {}
        }
        if call.state().has_started() && !self.program.tool(tool).0.may_repeat() {
            return Ok(Admission::Skip(CallResult::interrupted()));
        }
        if !self.may_run(place_of(call), tool)? {
            return Ok(Admission::Skip(CallResult::unavailable()));
        }
        let arguments = match self.current_arguments(tool, call) {
            Ok(arguments) => arguments,
            Err(result) => return Ok(Admission::Skip(result)),
        };
        let schema = self.program.tool(tool).1.parameters.schema();
        let has_gained = |state: &ToolState| {
            state.arguments != arguments
                || state.schema.as_ref().is_some_and(|then| !is_same_schema(then, schema))
        };
        Ok(if !is_listed {
            let has_started = call.state().has_started();
            match !has_started && self.needs_approval(call.place, tool, &arguments)? {
                true => Admission::List(arguments, None),
                false => Admission::Run(arguments),
            }
        } else if is_stale {
            Admission::List(arguments, Some("the context that the tool reads has changed"))
        } else if state.is_some_and(has_gained) {
            Admission::List(arguments, Some("the tool has gained a parameter"))
        } else {
            Admission::Run(arguments)
        })
    }

    /// The call's arguments as this program reads them, unless that changes what the model meant.
    fn current_arguments(
        &self,
        tool: ToolId,
        call: &OpenCall<'_>,
    ) -> Result<Arc<Arguments>, CallResult> {
        let parameters = &self.program.tool(tool).1.parameters;
        let CallState::Tool(ToolState { arguments: saved, schema, .. }) = call.state() else {
            let decoded = parameters.decode(call.arguments());
            return decoded.map(Arc::new).map_err(|error| CallResult::invalid(&error));
        };
        if self.is_of_this_run(call.reply.message().id) {
            return Ok(Arc::clone(saved));
        }
        let changed = |cause: String| CallResult::not_run(format!("{TOOL_HAS_CHANGED}: {cause}"));
        let current = match tool {
            ToolId::OfAgent { .. } => parameters.decode(saved.0.clone()),
            // A step's `null` is a value, where a model's stands for the default.
            ToolId::Step(_) => {
                let known = parameters.names().map_while(|name| saved.0.get(name).cloned());
                parameters.decode_positional(known.collect())
            }
        };
        let current = current.map_err(|error| changed(error.to_string()))?;
        if let Some(path) = first_loss(&saved.0.clone().into(), &current.0.clone().into()) {
            return Err(changed(format!("it would not get `{}`", &path[1..])));
        }
        // Arguments can read as they did and mean something else, as under a new inner default.
        if schema.as_ref().is_some_and(|then| !only_gains_parameters(then, parameters.schema())) {
            return Err(changed("its parameters are not as they were".into()));
        }
        Ok(Arc::new(current))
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

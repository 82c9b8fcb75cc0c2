//! Foreseeing what a new version of a swarm would do to the calls that wait.

use std::fmt;

use super::{CallState, OpenCall, PendingCall, tool_is_gone};
use crate::engine::{Engine, Error, Place};
use crate::history::Verdict;

/// A call that waits for a person, or has been approved, and would not run as it was shown.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lapse {
    /// The call, as it was listed.
    pub call: PendingCall,
    /// What has changed.
    pub cause: String,
    /// Whether it would be listed for a new decision. Otherwise it closes without running.
    pub listed_again: bool,
}

impl fmt::Display for Lapse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fate = if self.listed_again { "need a new decision" } else { "not run" };
        write!(f, "the call of `{}` would {fate}: {}", self.call.tool(), self.cause)
    }
}

impl Engine<'_> {
    /// For a state that has just been resumed. It runs none of the application's conditions.
    pub(crate) fn foresee_lapses(&mut self) -> Result<Vec<Lapse>, Error> {
        if let Some(active) = &self.state.head.active
            && let Some(payload) = &active.payload
            && let Err(error) =
                self.program.code.agents[active.index].parameters.decode(payload.0.clone())
        {
            let name = &active.agent;
            return Err(Error::saved_state(format!(
                "the payload of `{name}` does not load: {error}"
            )));
        }
        let mut lapses = Vec::new();
        self.state.head.for_each_reply(|place: Place<'_>, reply| {
            let mut reply = reply.clone();
            for index in 0..reply.len() {
                if let Some((cause, listed_again)) = self.foresee(&reply.open_call(place, index))
                    && let Some(call) = PendingCall::listed(place, &reply, index)
                {
                    lapses.push(Lapse { call, cause, listed_again });
                }
            }
        });
        Ok(lapses)
    }

    fn foresee(&self, call: &OpenCall<'_>) -> Option<(String, bool)> {
        let (CallState::Tool(state), record) = (call.state(), call.record()) else { return None };
        if !call.state().is_listed() || call.state().declined(record).is_some() {
            return None;
        }
        let Some(tool) = self.program.tool_at(call.place.path, &record.name) else {
            return Some((tool_is_gone(&record.name), false));
        };
        if matches!(state.verdict(record), Some(Verdict::Answered(_))) {
            return None;
        }
        match self.current_arguments(tool, call) {
            Ok(arguments) => Some((self.lapse(tool, state, &arguments)?.into(), true)),
            Err(result) => Some((format!("the tool has changed: {}", result.tool_change?), false)),
        }
    }
}

//! Foreseeing what a new version of a swarm would do to the calls that wait.

use std::fmt;

use super::{Listing, PendingCall, tool_is_gone};
use crate::engine::state::IF_RENAMED;
use crate::engine::{Engine, Error};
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
    /// The listings of a resumed state that would lapse. It runs none of the application's
    /// conditions.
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
        let lapses = self.state.head.listings().filter_map(|listing| {
            let (cause, listed_again) = self.foresee(listing)?;
            Some(Lapse { call: PendingCall::new(listing), cause, listed_again })
        });
        Ok(lapses.collect())
    }

    /// Why the listing would lapse, and whether its call would be listed again.
    fn foresee(&self, listing: Listing<'_>) -> Option<(String, bool)> {
        let Listing { call, state, .. } = listing;
        let path = listing.path();
        match (listing.verdict(), self.program.tool_at(&path, &call.name)) {
            (Some(Verdict::Rejected(_) | Verdict::Lapsed(_)), _) => None,
            (_, None) if self.program.callee_at(&path).is_none() => {
                Some((format!("its agent `{}` no longer exists{IF_RENAMED}", path.name()), false))
            }
            (_, None) => Some((tool_is_gone(&call.name), false)),
            (Some(Verdict::Answered(_)), _) => None,
            (_, Some(tool)) => match self.reread_arguments(tool, state) {
                Ok(arguments) => Some((self.lapse(tool, state, &arguments)?.into(), true)),
                Err(change) => Some((format!("the tool has changed: {change}"), false)),
            },
        }
    }
}

//! Finding the calls that have been listed for a decision, wherever they are in the work.

use super::{CallState, OpenCall, OpenReply, ToolState};
use crate::engine::state::Head;
use crate::engine::{Place, StepPath};
use crate::history::{Call, StepId, Verdict};

/// A call as it was last listed, whether or not it has been decided since.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Listing<'s> {
    pub id: &'s str,
    /// `None` outside flows.
    pub step: Option<(StepId, &'s StepPath)>,
    pub reply: &'s OpenReply,
    pub call: &'s Call,
    pub state: &'s ToolState,
}

impl<'s> Listing<'s> {
    /// `None` unless the call at this index is listed.
    pub fn of(
        step: Option<(StepId, &'s StepPath)>,
        reply: &'s OpenReply,
        index: usize,
    ) -> Option<Self> {
        let (call, CallState::Tool(state)) = reply.get(index) else { return None };
        Some(Self { id: state.pending_id.as_deref()?, step, reply, call, state })
    }

    pub fn path(&self) -> StepPath {
        self.step.map_or_else(|| self.reply.path_outside_flows(), |(_, path)| path.clone())
    }

    pub fn verdict(&self) -> Option<&'s Verdict> {
        self.state.verdict(self.call)
    }
}

impl Head {
    /// Deferred calls come first.
    pub fn listings(&self) -> impl Iterator<Item = Listing<'_>> {
        self.replies().flat_map(|(step, reply)| {
            let step = step.map(|step| (step.id, &step.path));
            (0..reply.len()).filter_map(move |index| Listing::of(step, reply, index))
        })
    }

    /// Lets `edit` change each listed call. Of its place, only the path is filled in.
    pub fn edit_listings(&mut self, mut edit: impl FnMut(&mut OpenCall<'_>)) {
        self.for_each_reply_mut(|path, reply| {
            for index in 0..reply.len() {
                if reply.get(index).1.is_listed() {
                    let path = path.cloned().unwrap_or_else(|| reply.path_outside_flows());
                    edit(&mut reply.open_call(Place::outside_flows(&path), index));
                }
            }
        });
    }
}

//! A listing is one showing of a call to the person who must decide on it, under an id of its own.

use super::{CallResult, CallState, OpenCall, OpenReply, ToolState};
use crate::engine::state::Head;
use crate::engine::{Place, StepPath};
use crate::history::{Call, CallStatus, DecisionRecord, StepId, Timestamp, Verdict};

/// A call as it was last listed, whether or not it has been decided since. A listing lapses when
/// what was shown no longer holds, and no decision on it then applies.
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
        let (call, CallState::Tool(state)) = reply.iter().nth(index)? else { return None };
        Some(Self { id: state.pending_id.as_deref()?, step, reply, call, state })
    }

    pub fn path(&self) -> StepPath {
        self.step.map_or_else(|| self.reply.path_outside_flows(), |(_, path)| path.clone())
    }

    /// `None` while it is undecided.
    pub fn verdict(self) -> Option<&'s Verdict> {
        let latest = self.call.decisions.last()?;
        (latest.pending_id == self.id).then_some(&latest.verdict)
    }
}

impl OpenCall<'_> {
    pub fn listing(&self) -> Option<Listing<'_>> {
        Listing::of(self.place.step.map(|step| (step, self.place.path)), self.reply, self.index)
    }

    /// The decision on its latest listing.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.listing()?.verdict()
    }

    /// Its result, if it was rejected or its listing has lapsed for good.
    pub fn declined(&self) -> Option<CallResult> {
        match self.verdict()? {
            Verdict::Rejected(reason) => {
                let text = format!("Rejected by a person: {reason}");
                Some(CallResult::new(CallStatus::Rejected, text))
            }
            Verdict::Lapsed(reason) => Some(CallResult::not_run(format!("Not run: {reason}."))),
            _ => None,
        }
    }

    /// Notes in the history that its latest listing, if it has one, no longer holds.
    pub fn record_lapse(&mut self, reason: impl Into<String>, now: Timestamp) {
        if let (record, CallState::Tool(ToolState { pending_id: Some(id), .. })) =
            self.reply.edit(self.index)
        {
            // A listing can lapse any number of times before anybody looks at it.
            record.decisions.pop_if(|last| matches!(last.verdict, Verdict::Lapsed(_)));
            record.decisions.push(DecisionRecord::new(id, Verdict::Lapsed(reason.into()), now));
        }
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
                if Listing::of(None, reply, index).is_some() {
                    let path = path.cloned().unwrap_or_else(|| reply.path_outside_flows());
                    edit(&mut reply.open_call(Place::outside_flows(&path), index));
                }
            }
        });
    }
}

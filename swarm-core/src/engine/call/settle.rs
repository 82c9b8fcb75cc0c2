//! Acting on decisions with no agent speaking, and finding what became of a decision.

use crate::engine::{Blocked, Engine, Error, ErrorKind, Outcome, State, Turn};
use crate::history::{Call, Verdict};

impl Engine<'_> {
    /// Gives the decided calls their results, and closes the rest of the turn as a message would.
    pub(in crate::engine) fn settle(&mut self) -> Result<Outcome, Blocked> {
        self.run_decided_deferred()?;
        if self.state.has_pending() || self.state.awaits_user() {
            return Ok(Outcome::Paused);
        }
        while self.state.has_unfinished_turn() {
            self.with_work(Self::close_work)?;
            self.start_queued();
        }
        Ok(Outcome::Answered)
    }
}

impl State {
    /// The ids of the decided listings, if they are all that there is to proceed with.
    pub(crate) fn decided_between_turns(&self) -> Vec<String> {
        if self.has_unfinished_turn() {
            return Vec::new();
        }
        let decided = self.head.listings().filter(|it| it.verdict().is_some());
        decided.map(|it| it.id.to_owned()).collect()
    }

    /// Fails a turn that was taken for the decisions on these listings, if it listed each again.
    pub(crate) fn unless_all_lapsed(&self, ids: &[String], turn: Turn) -> Result<Turn, Error> {
        let listed_again = |id: &String| {
            let mut undecided = self.head.listings().filter(|it| it.verdict().is_none());
            let listing = undecided.find(|it| it.call.was_listed_as(id))?;
            let Verdict::Lapsed(cause) = &listing.call.decisions.last()?.verdict else {
                return None;
            };
            Some(ErrorKind::ListedAgain { pending_id: listing.id.into(), cause: cause.clone() })
        };
        let lapses: Option<Vec<_>> = ids.iter().map(listed_again).collect();
        match lapses.into_iter().flatten().next() {
            Some(lapse) => Err(Error::from(lapse).with_turn(turn)),
            None => Ok(turn),
        }
    }

    /// The decided calls that have their results, and that unfinished work keeps out of the logs.
    pub(in crate::engine) fn decided_in_open_work(&self) -> Vec<Call> {
        let open = self.head.replies().flat_map(|(_, reply)| reply.iter());
        let finished = open.filter(|(_, state)| state.is_finished()).map(|(call, _)| call);
        let in_steps = self.head.steps().flat_map(|step| step.messages.iter());
        let messages = in_steps.chain(self.head.queued.iter().map(|queued| &queued.message));
        let calls = messages.flat_map(|message| &message.calls).chain(finished);
        calls.filter(|call| call.has_decision()).cloned().collect()
    }
}

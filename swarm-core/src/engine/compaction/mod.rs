//! Keeping requests within the model's context window. The history itself is never changed.
//!
//! A summary stands in for the start of the history, and a message that is too large by itself is
//! shown shortened. This file decides which is needed, and `summary.rs` has the summary written.
//! Nobody tells us the size of a window, so each overflow halves what is asked of it.

mod summary;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::agent::Requests;
use super::{Blocked, Engine, Event, EventKind, Place, Prompt};
use crate::history::{MessageId, Role, StepId, fair_share};
use summary::Piece;

/// No message is shortened to less. A request that still overflows has too long instructions.
const SMALLEST_CAP: usize = 256;
/// Less than this is not worth a summary.
const SMALLEST_SUMMARISED: usize = 128;
/// The average of English text, for messages whose tokens no model has counted. An estimate that
/// is too low only delays a summary, so this needs no margin.
const BYTES_PER_TOKEN: usize = 4;

/// What a request that overflowed held.
pub(crate) struct Overflow {
    /// The id and size of each message, as it was shown.
    pub messages: Vec<(MessageId, usize)>,
}

/// The size to which large messages are shortened.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cap {
    pub size: usize,
    /// It holds for this many of the history's messages, so that a later one is first tried whole.
    /// `None` for every message of a request.
    pub before: Option<usize>,
}

/// How requests must shrink to fit, as learnt from overflows. It is saved, so that no overflow is
/// paid for again after a crash.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Fit {
    /// How many messages the summary must cover before the history is sent again.
    due: usize,
    /// The size of the pieces in which those are summarised, if it has a limit.
    piece: Option<usize>,
    cap: Option<Cap>,
}

impl Fit {
    /// Forgets what it knew of the messages from this position onwards.
    pub fn cut(&mut self, position: usize) {
        self.due = self.due.min(position);
        if let Some(Cap { before: Some(before), .. }) = &mut self.cap {
            *before = position.min(*before);
        }
    }
}

/// What a run keeps of its compaction, which is not saved.
#[derive(Default)]
pub(super) struct Compactor {
    /// The request for a summary that is in flight.
    in_flight: Option<(Requests, Piece)>,
    /// A limit on the next piece, to single out a message that the model will not summarise.
    most_messages: Option<usize>,
    /// The size to which each step that has overflowed is shown its messages.
    step_caps: HashMap<StepId, usize>,
}

impl Engine<'_> {
    fn compactor(&mut self) -> &mut Compactor {
        self.compactor.get_or_insert_default()
    }

    /// Readies a request. Blocks while the history is being summarised, and counts each request
    /// for that in `count`.
    pub(super) fn fit_request(
        &mut self,
        place: Place<'_>,
        prompt: &mut Prompt,
        count: &mut u64,
    ) -> Result<(), Blocked> {
        if prompt.sees_history {
            if let Some(threshold) = self.policy.compact_at {
                self.watch_threshold(threshold);
            }
            if let Some(due) = self.state.head.fit.as_ref().map(|fit| fit.due) {
                self.summarise(due, count)?;
            }
            prompt.summary.clone_from(&self.state.head.summary);
        }
        prompt.cap = self.cap_at(place).map(Box::new);
        Ok(())
    }

    /// Arranges for the request to be smaller when it is made again. False if it cannot be.
    pub(super) fn make_room(&mut self, place: Place<'_>, overflow: &Overflow) -> bool {
        let shown: HashMap<_, _> = overflow.messages.iter().copied().collect();
        let total: usize = overflow.messages.iter().map(|(_, size)| size).sum();
        let messages = &self.state.history.messages()[self.covered()..];
        let sizes: Vec<_> = messages.iter().map(|it| *shown.get(&it.id).unwrap_or(&0)).collect();
        let (due, freed) = self.older_messages(&sizes, total);

        // A summary loses less than a cut does, so it comes first wherever it frees enough.
        let is_worth_it = freed >= SMALLEST_SUMMARISED;
        if !(is_worth_it && freed >= total / 4) && self.lower_cap(place, overflow, total / 2) {
            return true;
        }
        if is_worth_it {
            let fit = self.state.head.fit.get_or_insert_default();
            (fit.due, fit.piece) = (due.max(fit.due), Some(total / 2));
        } else {
            // The messages were not to blame, so the next request may as well have them whole.
            self.set_cap(place, None);
        }
        is_worth_it
    }

    /// Given the sizes of the messages after the summary, finds those before the newest quarter of
    /// `total`. Gives the position where they end, and the room that summarising them frees.
    fn older_messages(&self, sizes: &[usize], total: usize) -> (usize, usize) {
        let (mut older, mut kept) = (sizes.len().saturating_sub(1), *sizes.last().unwrap_or(&0));
        while older > 0 && kept + sizes[older - 1] <= total / 4 {
            (older, kept) = (older - 1, kept + sizes[older - 1]);
        }
        let messages = &self.state.history.messages()[self.covered()..];
        // The user's newest message is shown even where the summary covers it.
        let newest = messages.iter().rposition(|message| message.role == Role::User);
        let freed = (0..older).filter(|it| Some(*it) != newest).map(|it| sizes[it]).sum();
        (self.covered() + older, freed)
    }

    fn watch_threshold(&mut self, threshold: u64) {
        let (messages, covered) = (self.state.history.messages(), self.covered());
        if self.state.head.fit.as_ref().is_some_and(|fit| fit.due > covered) {
            return;
        }
        let cap = self.state.head.fit.as_ref().and_then(|fit| fit.cap);
        let size = |position: usize| match cap {
            Some(Cap { size, before: Some(before) }) if position < before => {
                messages[position].size().min(size)
            }
            _ => messages[position].size(),
        };
        // The count of a reply from before the summary includes what that has replaced.
        let since = self.state.head.summary.as_ref().map_or(0, |it| it.position).max(covered);
        let counted = (since..messages.len()).rfind(|it| messages[*it].usage.input_tokens > 0);
        let uncounted: usize =
            (counted.map_or(covered, |it| it + 1)..messages.len()).map(size).sum();
        let tokens = counted.map_or(0, |it| messages[it].usage.total_tokens());
        if tokens.saturating_add((uncounted / BYTES_PER_TOKEN) as u64) >= threshold {
            let sizes: Vec<usize> = (covered..messages.len()).map(size).collect();
            if let (due, 1..) = self.older_messages(&sizes, sizes.iter().sum()) {
                self.state.head.fit.get_or_insert_default().due = due;
            }
        }
    }

    fn cap_at(&self, place: Place<'_>) -> Option<Cap> {
        let of_step = || self.compactor.as_ref()?.step_caps.get(&place.step?).copied();
        let of_step = of_step().map(|size| Cap { size, before: None });
        of_step.or_else(|| self.state.head.fit.as_ref()?.cap)
    }

    fn set_cap(&mut self, place: Place<'_>, cap: Option<Cap>) {
        match (place.step, cap) {
            (Some(step), Some(cap)) => _ = self.compactor().step_caps.insert(step, cap.size),
            (Some(step), None) => _ = self.compactor().step_caps.remove(&step),
            (None, _) => self.state.head.fit.get_or_insert_default().cap = cap,
        }
    }

    /// Shortens the largest messages so that all fit in `room`. Each time, the cap is lower or
    /// holds for more messages, so this cannot go on for ever.
    fn lower_cap(&mut self, place: Place<'_>, overflow: &Overflow, room: usize) -> bool {
        let before = place.step.is_none().then(|| self.state.history.messages().len());
        let share = fair_share(overflow.messages.iter().map(|(_, size)| *size), room);
        let share = share.max(SMALLEST_CAP);
        let size = match self.cap_at(place) {
            Some(old) if old.before == before && share >= old.size => old.size / 2,
            Some(old) => share.min(old.size),
            None => share,
        };
        let larger = overflow.messages.iter().filter(|message| message.1 > size);
        let messages: Vec<MessageId> = larger.map(|(id, _)| *id).collect();
        if size < SMALLEST_CAP || messages.is_empty() {
            return false;
        }
        self.set_cap(place, Some(Cap { size, before }));
        self.emit(|| Event::at(place, EventKind::Shortened { messages, bytes: size }));
        true
    }

    /// How many messages the summary stands for.
    fn covered(&self) -> usize {
        let covers = self.state.head.summary.as_ref().map_or(0, |summary| summary.covers);
        covers.min(self.state.history.messages().len())
    }
}

//! Every observation so far, with the shortest script that leads to it. Each new conversation
//! starts from one of those scripts.
//!
//! The search prefers the observation with the fewest visits, the smallest family and the shortest
//! script. So a stage that has just been reached comes first, and a counter or a free text, which
//! is new every time, cannot crowd it out.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use fastrand::Rng;

use super::observation::Observation;
use super::script::{Move, length};

/// Bounds the memory of a long search. Later observations are counted as seen before.
const MAX_OBSERVATIONS: usize = 200_000;
/// A family with more observations is probably a counter or free text.
const SMALL_FAMILY: u64 = 12;

struct Entry {
    family: u64,
    script: Arc<[Arc<Move>]>,
    length: usize,
    /// How many conversations made this observation.
    visits: u64,
    last_visitor: u64,
}

#[derive(Default)]
pub(super) struct Corpus {
    entries: Vec<Entry>,
    places: HashMap<Observation, usize>,
    family_sizes: HashMap<u64, u64>,
    /// Costs mostly grow, so one that is out of date is corrected when it comes to the top.
    queue: BinaryHeap<(Reverse<u64>, usize)>,
    conversation: u64,
}

impl Corpus {
    /// Notes that these moves led to these observations. True if any is new in a small family.
    pub fn visit(
        &mut self,
        observations: impl Iterator<Item = Observation>,
        moves: &[Arc<Move>],
    ) -> bool {
        let (mut is_notable, length) = (false, length(moves));
        let mut shared = None;
        let mut script = || Arc::clone(shared.get_or_insert_with(|| Arc::from(moves)));
        for observation in observations {
            if let Some(&place) = self.places.get(&observation) {
                let entry = &mut self.entries[place];
                entry.visits += u64::from(entry.last_visitor != self.conversation);
                entry.last_visitor = self.conversation;
                if length < entry.length {
                    (entry.script, entry.length) = (script(), length);
                }
            } else if self.entries.len() < MAX_OBSERVATIONS {
                let (place, family) = (self.entries.len(), observation.family);
                let (script, last_visitor) = (script(), self.conversation);
                self.entries.push(Entry { family, script, length, visits: 1, last_visitor });
                self.places.insert(observation, place);
                let size = self.family_sizes.entry(family).or_default();
                *size += 1;
                is_notable |= *size <= SMALL_FAMILY;
                self.queue.push((Reverse(0), place));
            }
        }
        is_notable
    }

    /// The moves that the next conversation opens with.
    pub fn opening(&mut self, rng: &mut Rng) -> Vec<Arc<Move>> {
        self.conversation += 1;
        // Sometimes pick at random: an observation that lies on the path to others has many visits,
        // but may still have unexplored branches.
        let place = match rng.u8(..8) {
            0 => rng.choice(0..self.entries.len()).map(|last| rng.usize(..=last)),
            _ => self.rarest(),
        };
        let Some(entry) = place.map(|place| &mut self.entries[place]) else { return Vec::new() };
        (entry.visits, entry.last_visitor) = (entry.visits + 1, self.conversation);
        entry.script.to_vec()
    }

    fn rarest(&mut self) -> Option<usize> {
        loop {
            let mut top = self.queue.peek_mut()?;
            let entry = &self.entries[top.1];
            let size = self.family_sizes[&entry.family];
            let dullness = size * size.max(SMALL_FAMILY) * (entry.length as u64 + 4);
            let cost = Reverse(entry.visits.saturating_mul(dullness));
            if cost == top.0 {
                return Some(top.1);
            }
            top.0 = cost;
        }
    }
}

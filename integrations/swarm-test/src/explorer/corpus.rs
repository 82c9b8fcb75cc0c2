//! What has been seen so far, the shortest way to each sight, and which to go on from.
//!
//! A sight belongs to a family, such as the values of one field. The search goes on from the sight
//! with the fewest visits, the smallest family and the shortest way. So a stage that has just been
//! reached comes first, and a counter or a free text, which is new every time, cannot drown it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use fastrand::Rng;
use serde_json::Value;

use super::fingerprint;
use super::script::{Move, length};

/// Bounds the memory of a long search. Later sights are counted as seen before.
const MAX_SIGHTS: usize = 200_000;
/// A family with more sights is probably a counter or free text.
const SMALL_FAMILY: u64 = 12;
/// An object with more keys is taken for a map, whose keys are data.
const MAX_FIELDS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Sight {
    pub family: u64,
    pub value: u64,
}

impl Sight {
    pub fn new(family: impl std::hash::Hash, value: impl std::hash::Hash) -> Self {
        Self { family: fingerprint(family), value: fingerprint(value) }
    }
}

/// A context, boiled down.
#[derive(Default)]
pub(super) struct Digest {
    pub whole: u64,
    /// Tells only which values are set, true or not empty, so that few contexts differ in it.
    pub outline: u64,
    pub fields: Vec<Sight>,
}

impl Digest {
    pub fn of(context: &Value) -> Self {
        let mut digest = Self::default();
        digest.add(0, context, true);
        digest
    }

    /// Sums do not depend on order, which a `HashSet` or a `HashMap` does not keep.
    fn add(&mut self, path: u64, value: &Value, outlined: bool) {
        let is_set = match value {
            Value::Object(fields) if fields.len() <= MAX_FIELDS => {
                let is_field = |key: &str| key.chars().all(|c| c.is_alphabetic() || c == '_');
                for (key, field) in fields {
                    match is_field(key) {
                        true => self.add(fingerprint((path, key)), field, outlined),
                        false => self.add_leaf(path, fingerprint((key, field))),
                    }
                }
                !fields.is_empty()
            }
            Value::Object(entries) => {
                entries.iter().for_each(|entry| self.add_leaf(path, fingerprint(entry)));
                true
            }
            Value::Array(items) => {
                self.add_leaf(path, items.len() as u64);
                items.iter().for_each(|item| self.add(path.wrapping_add(1), item, false));
                !items.is_empty()
            }
            leaf => {
                self.add_leaf(path, fingerprint(leaf));
                !(leaf.is_null() || leaf == false || leaf == 0 || leaf == "")
            }
        };
        if is_set && outlined {
            self.outline = self.outline.wrapping_add(path);
        }
    }

    fn add_leaf(&mut self, family: u64, value: u64) {
        self.whole = self.whole.wrapping_add(fingerprint((family, value)));
        self.fields.push(Sight { family, value });
    }
}

struct Entry {
    family: u64,
    way: Arc<[Arc<Move>]>,
    length: usize,
    /// How many conversations came by.
    visits: u64,
    last_visitor: u64,
}

#[derive(Default)]
pub(super) struct Corpus {
    entries: Vec<Entry>,
    places: HashMap<Sight, usize>,
    family_sizes: HashMap<u64, u64>,
    /// Costs mostly grow, so one that is out of date is corrected when it comes to the top.
    queue: BinaryHeap<(Reverse<u64>, usize)>,
    conversation: u64,
}

impl Corpus {
    /// Notes that these moves led to these sights. True if any is new in a small family.
    pub fn visit(&mut self, sights: impl Iterator<Item = Sight>, moves: &[Arc<Move>]) -> bool {
        let (mut is_notable, length) = (false, length(moves));
        let mut shared = None;
        let mut way = || Arc::clone(shared.get_or_insert_with(|| Arc::from(moves)));
        for sight in sights {
            if let Some(&place) = self.places.get(&sight) {
                let entry = &mut self.entries[place];
                entry.visits += u64::from(entry.last_visitor != self.conversation);
                entry.last_visitor = self.conversation;
                if length < entry.length {
                    (entry.way, entry.length) = (way(), length);
                }
            } else if self.entries.len() < MAX_SIGHTS {
                let (place, family, last_visitor) =
                    (self.entries.len(), sight.family, self.conversation);
                self.entries.push(Entry { family, way: way(), length, visits: 1, last_visitor });
                self.places.insert(sight, place);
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
        // A sight on the way to others has many visits, and yet may have more ways out.
        let place = match rng.u8(..8) {
            0 => rng.choice(0..self.entries.len()).map(|last| rng.usize(..=last)),
            _ => self.rarest(),
        };
        let Some(entry) = place.map(|place| &mut self.entries[place]) else { return Vec::new() };
        (entry.visits, entry.last_visitor) = (entry.visits + 1, self.conversation);
        entry.way.to_vec()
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

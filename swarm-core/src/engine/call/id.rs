//! Keeping the ids of calls unique in their conversation.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::graph::Tool;
use crate::history::{Message, MessageId};

/// For the hash of each id that is taken, the low bits of the id of the reply that took it.
#[derive(Debug, Default)]
pub(crate) struct CallIds(Arc<Mutex<BTreeMap<u64, u64>>>);

impl CallIds {
    /// A handle to the same ids, where a clone is a copy.
    pub(in crate::engine) fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    /// Whether the id was free.
    pub(in crate::engine) fn take(&self, id: &str) -> bool {
        self.lock().insert(hash(id), 0).is_none()
    }

    /// Gives each call of a reply, as its id and name, an id that no other has. `tools` are those
    /// that the reply may call. Doing this again changes nothing.
    pub(crate) fn assign<'c>(
        &self,
        reply: MessageId,
        calls: impl ExactSizeIterator<Item = (&'c mut String, &'c str)>,
        tools: &[Tool],
    ) {
        let (mut taken, owner) = (self.lock(), reply.number() as u64);
        let (mut earlier, count) = (Vec::new(), calls.len());
        for (index, (id, name)) in calls.enumerate() {
            // An application finds a pending call by its id, so that is unique across conversations.
            let may_wait =
                tools.iter().any(|tool| (tool.approval || tool.external) && tool.name == name);
            let invent = |serial| match may_wait {
                true => format!("{reply}-{serial}"),
                false => short_id(reply, serial),
            };
            if id.trim().is_empty() || (may_wait && !id.starts_with(&reply.to_string())) {
                *id = invent(index);
            }
            for serial in (index + count..).step_by(count) {
                let hash = hash(id);
                if !earlier.contains(&hash) && *taken.entry(hash).or_insert(owner) == owner {
                    earlier.extend((index + 1 < count).then_some(hash));
                    break;
                }
                *id = invent(serial);
            }
        }
    }

    pub(in crate::engine) fn assign_in(&self, message: &mut Message, tools: &[Tool]) {
        let calls = message.calls.iter_mut().map(|call| (&mut call.id, &*call.name));
        self.assign(message.id, calls, tools);
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Clone for CallIds {
    fn clone(&self) -> Self {
        Self(Arc::new(Mutex::new(self.lock().clone())))
    }
}

fn hash(id: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(id)
}

/// Nine letters and digits, which is the one shape that every API accepts.
fn short_id(reply: MessageId, index: usize) -> String {
    // Ids from format 1 are invented again at every load, so this must never change.
    const GOLDEN_RATIO: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    let seed = reply.number().wrapping_mul(GOLDEN_RATIO).wrapping_add(index as u128);
    format!("{:09x}", (seed ^ (seed >> 64)).wrapping_mul(GOLDEN_RATIO) >> 92)
}

//! Keeping the ids of calls unique in their conversation.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::graph::Tool;
use crate::graph::validate::hash;
use crate::history::{Message, MessageId};
use crate::lock;

/// The hashes of the ids that are taken. Each has the low bits of the id of the reply that took it,
/// or zero for a finished reply. A collision only makes a call get an invented id.
#[derive(Debug, Default)]
pub(crate) struct CallIds(Arc<Mutex<BTreeMap<u64, u64>>>);

impl CallIds {
    /// A handle to the same ids, where a clone is a copy.
    pub(in crate::engine) fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    /// Keeps any later reply from taking these ids.
    pub(in crate::engine) fn reserve<'i>(&self, ids: impl IntoIterator<Item = &'i str>) {
        lock(&self.0).extend(ids.into_iter().map(|id| (hash(id), 0)));
    }

    /// Gives each call of a reply, as its id and name, an id that no other has. `tools` are those
    /// that the reply may call. Doing this again changes nothing.
    pub(crate) fn assign<'c>(
        &self,
        reply: MessageId,
        calls: impl ExactSizeIterator<Item = (&'c mut String, &'c str)>,
        tools: &[Tool],
    ) {
        let (mut taken, owner) = (lock(&self.0), reply.number() as u64);
        let (mut earlier, count) = (Vec::new(), calls.len());
        for (index, (id, name)) in calls.enumerate() {
            // An application finds a pending call by its id, so that is unique across
            // conversations.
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
}

impl Clone for CallIds {
    fn clone(&self) -> Self {
        Self(Arc::new(Mutex::new(lock(&self.0).clone())))
    }
}

/// Nine letters and digits, which is the one shape that every API accepts.
fn short_id(reply: MessageId, index: usize) -> String {
    // Ids from format 1 are invented again at every load, so this must never change.
    const GOLDEN_RATIO: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    let seed = reply.number().wrapping_mul(GOLDEN_RATIO).wrapping_add(index as u128);
    format!("{:09x}", (seed ^ (seed >> 64)).wrapping_mul(GOLDEN_RATIO) >> 92)
}

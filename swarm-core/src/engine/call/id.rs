//! Keeping the ids of calls unique in their conversation.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::graph::Tool;
use crate::history::{Message, MessageId};

/// Hashes of the ids that calls and pending calls have taken.
#[derive(Clone, Debug, Default)]
pub(in crate::engine) struct CallIds(BTreeSet<u64>);

impl CallIds {
    /// Whether the id was free.
    pub fn take(&mut self, id: &str) -> bool {
        self.0.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(id))
    }

    /// Gives each call an id that no other has. `tools` are those that the message may call.
    pub fn assign(&mut self, message: &mut Message, tools: &[Tool]) {
        let count = message.calls.len();
        for (index, call) in message.calls.iter_mut().enumerate() {
            assign_call_id(&mut call.id, &call.name, tools, message.id, index);
            let mut serial = index;
            while !self.take(&call.id) {
                serial += count;
                call.id = short_id(message.id, serial);
            }
        }
    }
}

/// Replaces a model's id if it is missing, or if the call may be listed for approval. An
/// application finds a pending call by its id, so that must be unique across conversations.
pub(crate) fn assign_call_id(
    id: &mut String,
    name: &str,
    tools: &[Tool],
    reply: MessageId,
    index: usize,
) {
    if tools.iter().any(|tool| tool.approval && tool.name == name) {
        *id = format!("{reply}-{index}");
    } else if id.trim().is_empty() {
        *id = short_id(reply, index);
    }
}

/// Nine letters and digits, which is the one shape that every API accepts.
fn short_id(reply: MessageId, index: usize) -> String {
    // Ids from format 1 are invented again at every load, so this must never change.
    const GOLDEN_RATIO: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    let seed = reply.number().wrapping_mul(GOLDEN_RATIO).wrapping_add(index as u128);
    format!("{:09x}", (seed ^ (seed >> 64)).wrapping_mul(GOLDEN_RATIO) >> 92)
}

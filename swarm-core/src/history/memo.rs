//! A cache inside a shared value, for bytes that are derived from it, such as its encodings.

use std::sync::{Arc, OnceLock, Weak};

use super::Message;

/// Bytes derived from the owner, by key. It is never saved or compared, and a clone starts empty.
pub(crate) struct Memo<T = Message>(OnceLock<Box<Entry<T>>>);

struct Entry<T> {
    key: u64,
    /// While this exists, the owner can be changed only by moving it out of its allocation, and
    /// nothing else can get that address. So the same address means the same content.
    owner: Weak<T>,
    bytes: Box<[u8]>,
    next: Memo<T>,
}

impl<T> Memo<T> {
    /// The bytes for `key`, which must stand for all that `encode` reads besides the `owner`.
    pub(crate) fn get(&self, owner: &Arc<T>, key: u64, encode: &dyn Fn() -> Vec<u8>) -> &[u8] {
        let mut memo = self;
        loop {
            let entry = memo.0.get_or_init(|| {
                let (owner, bytes) = (Arc::downgrade(owner), encode().into());
                Box::new(Entry { key, owner, bytes, next: Memo::default() })
            });
            if entry.key == key && entry.owner.as_ptr() == Arc::as_ptr(owner) {
                return &entry.bytes;
            }
            memo = &entry.next;
        }
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Clone for Memo<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> PartialEq for Memo<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> std::fmt::Debug for Memo<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

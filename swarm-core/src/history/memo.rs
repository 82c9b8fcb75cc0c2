//! A place for an immutable value to keep its encodings, so that each is made once.

use std::sync::OnceLock;

/// Bytes derived from the owner, by key. It is never saved or compared, and a clone starts empty.
#[derive(Default)]
pub(crate) struct Memo(OnceLock<Box<Entry>>);

struct Entry {
    key: u64,
    bytes: Box<[u8]>,
    next: Memo,
}

impl Memo {
    /// The bytes for `key`, which must stand for everything else that `encode` reads.
    pub(crate) fn get(&self, key: u64, encode: impl Fn() -> Vec<u8>) -> &[u8] {
        let mut memo = self;
        loop {
            let fill = || Box::new(Entry { key, bytes: encode().into(), next: Memo::default() });
            let entry = memo.0.get_or_init(fill);
            if entry.key == key {
                return &entry.bytes;
            }
            memo = &entry.next;
        }
    }
}

impl Clone for Memo {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Memo {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Memo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

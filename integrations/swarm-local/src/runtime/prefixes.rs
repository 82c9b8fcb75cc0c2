//! What the network read for recent requests, so that a prompt's beginning is read only once.

use super::kv_cache::KvCache;

/// How many bytes the older caches may hold together. A token takes 0.15 MB in SmolLM3-3B.
const CAPACITY: usize = 1 << 30;

#[derive(Default)]
pub(super) struct Prefixes {
    /// The most recently used is last.
    caches: Vec<KvCache>,
}

impl Prefixes {
    /// A cache of the longest beginning of `prompt` that has been read.
    pub fn take(&mut self, prompt: &[u32]) -> candle_core::Result<KvCache> {
        let shared = self.caches.iter().map(|cache| cache.common_prefix(prompt));
        let Some((index, shared @ 1..)) = shared.enumerate().max_by_key(|&(_, shared)| shared)
        else {
            return Ok(KvCache::default());
        };
        // A cache that mostly differs is another agent's or another conversation's, and stays.
        if shared * 2 < self.caches[index].tokens().len() {
            return self.caches[index].copy_prefix(shared);
        }
        let mut cache = self.caches.remove(index);
        cache.truncate(shared);
        Ok(cache)
    }

    pub fn keep(&mut self, cache: KvCache) {
        while self.caches.iter().map(KvCache::bytes).sum::<usize>() > CAPACITY {
            self.caches.remove(0);
        }
        if !cache.tokens().is_empty() {
            self.caches.push(cache);
        }
    }
}

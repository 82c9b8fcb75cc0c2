//! How large a context to ask Ollama for.
//!
//! Ollama reserves memory for the whole context, and reloads the model whenever the size changes.
//! So the size is a power of two that fits the request, and it never shrinks within a process.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use crate::history::Usage;
use crate::models::{ModelError, ModelErrorKind};

const SMALLEST: u64 = 8192;
/// A little under the usual, for prose and JSON alike. Digits and some scripts take more tokens.
const BYTES_PER_TOKEN: u64 = 3;
const TOKENS_PER_IMAGE: u64 = 1024;
/// The room for a reply, unless its cap is lower.
const REPLY_TOKENS: u64 = 4096;
/// A reply that fills the context at this length is taken to be endless, unless its cap is higher.
const LONGEST_REPLY: u64 = 16_384;

/// The size at which each model last answered. Separate handles on one model share it.
fn sizes() -> MutexGuard<'static, BTreeMap<String, u64>> {
    static SIZES: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());
    crate::lock(&SIZES)
}

/// The `num_ctx` of one request. Ollama lowers it to the length that the model was trained on.
#[derive(Clone, Copy)]
pub(crate) struct ContextSize {
    pub tokens: u64,
    /// The prompt cannot have more tokens than this.
    longest_prompt: u64,
    longest_reply: u64,
}

impl ContextSize {
    pub fn fitting(origin: &str, bytes: u64, images: u64, cap: Option<u64>, least: u64) -> Self {
        let reply = cap.map_or(REPLY_TOKENS, |cap| cap.min(REPLY_TOKENS));
        let needed = bytes / BYTES_PER_TOKEN + images * TOKENS_PER_IMAGE + reply;
        let known = sizes().get(origin).copied().unwrap_or(SMALLEST);
        Self {
            tokens: needed.next_power_of_two().max(known).max(least),
            longest_prompt: bytes + images * TOKENS_PER_IMAGE * 16,
            longest_reply: cap.unwrap_or(LONGEST_REPLY),
        }
    }

    /// Only a size that has worked is kept, so that one huge request cannot spoil later ones.
    pub fn remember(self, origin: &str) {
        let mut sizes = sizes();
        if self.tokens > sizes.get(origin).copied().unwrap_or(SMALLEST) {
            sizes.insert(origin.to_owned(), self.tokens);
        }
    }

    /// The size to try next, if this one may have caused the error rather than the model's limit.
    pub fn larger_after(self, error: &ModelError, usage: Usage) -> Option<u64> {
        let may_help = match usage.output_tokens {
            0 => self.tokens < self.longest_prompt && !lacks_memory(error),
            // The last token is counted but never read, so allow for a few.
            written => {
                written < self.longest_reply
                    && usage.total_tokens().abs_diff(self.tokens) < 8
                    && self.tokens.saturating_sub(self.longest_prompt) < self.longest_reply
            }
        };
        let overflowed = error.kind() == ModelErrorKind::ContextOverflow;
        self.tokens.checked_mul(2).filter(|_| overflowed && may_help)
    }

    /// A lack of memory for a grown context means that the conversation is too long for the server.
    pub fn explain(self, mut error: ModelError) -> ModelError {
        if self.tokens == SMALLEST || !lacks_memory(&error) {
            return error;
        }
        error.0.message.insert_str(0, &format!("no room for {} tokens of context: ", self.tokens));
        error.with_kind(ModelErrorKind::ContextOverflow)
    }
}

fn lacks_memory(error: &ModelError) -> bool {
    ["requires more system memory", "out of memory"].iter().any(|s| error.message().contains(s))
}

//! What each provider's cache serves, by its guide to prompt caching of December 2026.
//!
//! No entry expires here, and each request reaches the machine that holds its prefix.

use super::BYTES_PER_TOKEN;
use super::prompt::Prompt;

#[derive(Clone, Copy)]
pub enum Rule {
    /// The longest prefix that any earlier request had, from `least` tokens, in steps of `step`.
    Automatic { least: usize, step: usize },
    /// A prefix of 1,024 tokens or more that ended at a breakpoint of an earlier request. It is
    /// looked for at this request's breakpoints, and at the ends of the 20 inputs before the last.
    OpenAi,
    /// The same, but it is looked for at each breakpoint and at the 19 blocks before it.
    Anthropic,
    /// The prefix that the previous request had, as on a server with one slot.
    PreviousRequest,
}

impl Rule {
    /// How many bytes of the prompt the cache serves.
    pub fn served(self, prompt: &Prompt, earlier: &[Prompt]) -> usize {
        let blocks = &prompt.blocks;
        let breakpoints = (0..blocks.len()).filter(|at| blocks[*at].is_breakpoint);
        let looked_up: Vec<usize> = match self {
            Self::Automatic { least, step } => {
                let shared = earlier.iter().map(|it| prompt.shared_with(it)).max().unwrap_or(0);
                let tokens = shared / BYTES_PER_TOKEN / step * step;
                return if tokens < least { 0 } else { tokens * BYTES_PER_TOKEN };
            }
            Self::PreviousRequest => return earlier.last().map_or(0, |it| prompt.shared_with(it)),
            Self::OpenAi => {
                let inputs = (0..blocks.len()).rev().filter(|at| blocks[*at].ends_input);
                breakpoints.chain(inputs.take(21)).collect()
            }
            Self::Anthropic => breakpoints.flat_map(|at| at.saturating_sub(19)..=at).collect(),
        };
        let is_written = |end: &usize| {
            earlier.iter().any(|other| {
                other.blocks.iter().any(|block| block.is_breakpoint && block.end == *end)
                    && other.text[..*end] == prompt.text[..*end]
            })
        };
        let ends = looked_up.into_iter().map(|at| blocks[at].end);
        ends.filter(|end| *end >= 1024 * BYTES_PER_TOKEN).filter(is_written).max().unwrap_or(0)
    }
}

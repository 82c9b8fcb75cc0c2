//! Cuts text to a size that embedding models take.

/// About 250 tokens of English. The smallest common models take 256 or 512.
const MAX_BYTES: usize = 1000;

/// Splits at white space where there is some near the limit. Nothing else is dropped.
pub(super) fn passages(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text.trim();
    std::iter::from_fn(move || {
        let limit = rest.floor_char_boundary(MAX_BYTES);
        let space = rest[..limit].rfind(char::is_whitespace);
        let end = space.filter(|&at| limit < rest.len() && at > MAX_BYTES / 2).unwrap_or(limit);
        let (passage, after) = rest.split_at(end);
        rest = after.trim_start();
        Some(passage.trim_end()).filter(|passage| !passage.is_empty())
    })
}

//! A model's generation, as far as its name tells.

/// The major and minor version in a name of this `family`, such as `(5, 6)` for `gpt-5.6-sol` or
/// `(4, 0)` for `claude-opus-4-20250514`. Sizes and dates are not versions.
pub(super) fn of(model: &str, family: &str) -> Option<(u8, u8)> {
    let (_, rest) = model.split_once(family)?;
    let number = |word: &str, digits| word.parse().ok().filter(|_| word.len() <= digits);
    let mut words = rest.split(|c: char| !c.is_ascii_alphanumeric());
    let major = words.find_map(|word| number(word, 1))?;
    Some((major, words.next().and_then(|word| number(word, 2)).unwrap_or(0)))
}

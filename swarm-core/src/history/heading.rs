//! A model tells authors apart by headings in brackets, so the text under one must not hold another.

use std::borrow::Cow;

use memchr::memchr3;

const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

const BRACKETS: [char; 3] = ['[', '［', '【'];

/// Adds the text as a quotation, with each line marked.
pub(crate) fn quote(out: &mut String, text: &str) {
    for line in text.lines() {
        // Searching by bytes is many times quicker, and most lines hold no other break.
        let has_break = !line.is_ascii() || memchr3(b'\r', 0xb, 0xc, line.as_bytes()).is_some();
        match has_break {
            true => line.split(LINE_BREAKS).for_each(|part| out.extend(["\n> ", part])),
            false => out.extend(["\n> ", line]),
        }
    }
}

/// Marks as a quotation each line that opens with a bracket and the first words of a heading.
/// Case, spacing and punctuation are ignored, as a model ignores them.
pub(crate) fn escape_headings<'t, 'h>(
    text: &'t str,
    headings: impl IntoIterator<Item = &'h str> + Clone,
) -> Cow<'t, str> {
    let lines = || text.split_inclusive(LINE_BREAKS);
    let is_heading = |line| {
        bracketed(line).is_some_and(|rest| headings.clone().into_iter().any(|it| opens(rest, it)))
    };
    if !text.contains(BRACKETS) || !lines().any(is_heading) {
        return text.into();
    }
    lines().flat_map(|line| [if is_heading(line) { "> " } else { "" }, line]).collect()
}

/// The line from its first word on, if a bracket comes before that and does not open JSON.
fn bracketed(line: &str) -> Option<&str> {
    let (opening, rest) = line.split_at(line.find(char::is_alphabetic)?);
    (!opening.rsplit_once(BRACKETS)?.1.contains(['"', '{', ']'])).then_some(rest)
}

fn opens(text: &str, heading: &str) -> bool {
    let mut found = words(text);
    words(heading).all(|word| found.next().is_some_and(|it| it.eq_ignore_ascii_case(word)))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
}

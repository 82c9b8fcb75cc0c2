//! How the user's names and texts are shown.

use std::fmt;

/// A name as a flow string spells it: in quotes if it could be read as anything else.
pub(crate) struct Spelling<'a>(pub &'a str);

impl fmt::Display for Spelling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |word: &str| {
            !word.is_empty()
                && word.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
                && !["each", "repeat", "until", "yield"]
                    .iter()
                    .any(|it| word.eq_ignore_ascii_case(it))
        };
        if self.0.split(' ').all(is_plain) {
            return f.write_str(self.0);
        }
        write!(f, "\"{}\"", self.0.replace('\\', "\\\\").replace('"', "\\\""))
    }
}

/// One line, without anything that would steer a terminal, reorder what is around it or break XML.
pub(crate) fn printable(text: &str) -> String {
    let visible = |c: char| match c {
        _ if c.is_whitespace() => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => '\u{fffd}',
        _ if c.is_control() => '\u{fffd}',
        _ => c,
    };
    text.chars().map(visible).collect()
}

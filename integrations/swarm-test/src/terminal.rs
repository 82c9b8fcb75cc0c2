//! Text from a model or a tool, made safe to print.

const MAX_LINE: usize = 300;

/// The text on one line, cut if it is long.
pub(crate) fn one_line(text: &str) -> String {
    match text.char_indices().nth(MAX_LINE) {
        Some((end, _)) => escaped(&text[..end]) + "…",
        None => escaped(text),
    }
}

/// The whole text, with its line breaks.
pub(crate) fn many_lines(text: &str) -> String {
    text.split('\n').map(escaped).collect::<Vec<_>>().join("\n")
}

fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for c in text.chars() {
        // These break the line, or turn round the text that follows them.
        let moves_text = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || moves_text { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

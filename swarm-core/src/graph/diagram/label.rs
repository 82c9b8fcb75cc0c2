//! The text on a node or an edge, wrapped into lines that are safe to escape one by one.

use unicode_width::UnicodeWidthStr;

use crate::graph::printable;
use crate::shorten;

/// Mermaid wraps anything much wider again, and unevenly.
const COLUMNS: usize = 26;

/// A word is broken only past this, so that names stay whole.
const LONGEST_WORD: usize = 40;

/// Longer text ends in an ellipsis.
const MAX_CHARACTERS: usize = 200;

#[derive(Default, PartialEq)]
pub(super) struct Label(pub Vec<(Style, String)>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Name,
    Plain,
    /// A condition or a remark.
    Aside,
}

impl Label {
    pub fn of(style: Style, text: &str) -> Self {
        let mut label = Self::default();
        label.add(style, text);
        label
    }

    pub fn add(&mut self, style: Style, text: &str) {
        let mut lines: Vec<String> = Vec::new();
        for word in printable(&shorten(text, MAX_CHARACTERS)).split_whitespace().flat_map(pieces) {
            match lines.last_mut() {
                Some(line) if line.width() + 1 + word.width() <= COLUMNS => {
                    line.extend([" ", &word]);
                }
                _ => lines.push(word),
            }
        }
        self.0.extend(lines.into_iter().map(|line| (style, line)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The lines in the markup that both formats share, joined by `separator`.
    pub fn markup(&self, separator: &str, escape: fn(&str) -> String) -> String {
        let line = |(style, text): &(Style, String)| match style {
            Style::Name => format!("<b>{}</b>", escape(text)),
            Style::Plain => escape(text),
            Style::Aside => format!("<i>{}</i>", escape(text)),
        };
        self.0.iter().map(line).collect::<Vec<_>>().join(separator)
    }
}

fn pieces(word: &str) -> Vec<String> {
    if word.width() <= LONGEST_WORD {
        return vec![word.to_owned()];
    }
    let mut pieces: Vec<String> = Vec::new();
    for c in word.chars() {
        match pieces.last_mut() {
            Some(piece) if piece.width() < COLUMNS => piece.push(c),
            _ => pieces.push(c.into()),
        }
    }
    pieces
}

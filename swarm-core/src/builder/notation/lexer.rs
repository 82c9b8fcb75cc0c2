//! Splits a flow string into words and punctuation, as any keyboard or editor may have spelt them.

use std::ops::Range;

use super::syntax_error;
use crate::builder::BuildError;
use crate::builder::names::is_blank;

const ARROWS: &str = "→⟶⇾⇢➔➙➛➜➝➞➡⭢￫";
const DASHES: &str = "-‐‑‒–—−－";

#[derive(Debug, PartialEq)]
pub(super) enum Token {
    Word,
    /// What stood between the quotes, unescaped.
    Quoted(String),
    Arrow,
    Comma,
    Open,
    Close,
}

pub(super) fn tokens(text: &str) -> Result<Vec<(Token, Range<usize>)>, BuildError> {
    // A line copied from `swarm!` ends in a semicolon.
    let text = text.trim_end_matches(|c| is_blank(c) || c == ';');
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        if is_blank(first) {
            start += first.len_utf8();
            continue;
        }
        let (token, length) = if rest.starts_with("=>") {
            let error = syntax_error("`=>` is not part of a flow", start..start + 2);
            return Err(error.with_help("join steps with `->`"));
        } else if let Some(punctuation) = punctuation(rest) {
            punctuation
        } else if let Some(closers) = closing_quotes(first) {
            quoted(rest, closers).ok_or_else(|| {
                syntax_error("this quote is never closed", start..start + first.len_utf8())
            })?
        } else {
            (Token::Word, word_length(rest))
        };
        tokens.push((token, start..start + length));
        start += length;
    }
    Ok(tokens)
}

fn punctuation(text: &str) -> Option<(Token, usize)> {
    let first = text.chars().next()?;
    let (token, rest) = match (first, &text[first.len_utf8()..]) {
        (',' | '，' | '、' | '،', rest) => (Token::Comma, rest),
        ('(' | '（', rest) => (Token::Open, rest),
        (')' | '）', rest) => (Token::Close, rest),
        (_, rest) if ARROWS.contains(first) => (Token::Arrow, rest.trim_start_matches('\u{fe0f}')),
        (_, rest) if DASHES.contains(first) => {
            let rest = rest.strip_prefix(first).unwrap_or(rest);
            (Token::Arrow, rest.trim_start_matches(is_blank).strip_prefix(['>', '＞'])?)
        }
        _ => return None,
    };
    Some((token, text.len() - rest.len()))
}

/// A quote counts only at the start of a word, so `Devil's Advocate` needs none.
fn closing_quotes(opening: char) -> Option<&'static str> {
    Some(match opening {
        '"' => "\"",
        '\'' => "'",
        '`' => "`",
        '“' | '”' | '„' => "”“",
        '‘' => "’",
        '«' => "»",
        '「' => "」",
        _ => return None,
    })
}

fn quoted(text: &str, closers: &str) -> Option<(Token, usize)> {
    let mut name = String::new();
    let mut characters = text.char_indices().skip(1).peekable();
    while let Some((at, c)) = characters.next() {
        if closers.contains(c) {
            return Some((Token::Quoted(name), at + c.len_utf8()));
        }
        let escaped =
            characters.next_if(|(_, it)| c == '\\' && (*it == c || closers.contains(*it)));
        name.push(escaped.map_or(c, |(_, it)| it));
    }
    None
}

fn word_length(text: &str) -> usize {
    let ends = |(at, c): &(usize, char)| {
        is_blank(*c) || text[*at..].starts_with("=>") || punctuation(&text[*at..]).is_some()
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

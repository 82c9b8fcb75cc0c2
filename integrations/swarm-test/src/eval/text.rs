//! When two texts that people or models wrote count as the same.

use icu_normalizer::ComposingNormalizerBorrowed;

/// The text with composed accents, no invisible marks, and one plain space for each gap.
fn canonical(text: &str) -> String {
    let is_invisible =
        |c| matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}');
    let visible = text.chars().filter(|c| !is_invisible(*c));
    let spaced = visible.map(|c| if c.is_whitespace() { ' ' } else { c });
    let mut chars = Vec::from_iter(ComposingNormalizerBorrowed::new_nfc().normalize_iter(spaced));
    chars.dedup_by(|next, last| (*next, *last) == (' ', ' '));
    String::from_iter(chars)
}

/// What a case is known by.
pub(super) fn name_key(name: &str) -> String {
    canonical(name).trim().into()
}

/// The form in which a reply is searched: it also has one letter case, and plain quotes and dashes.
pub(super) fn folded(text: &str) -> String {
    let plain = |c| match c {
        '‘' | '’' | 'ʼ' => '\'',
        '“' | '”' | '„' => '"',
        '\u{2010}'..='\u{2014}' | '\u{2212}' => '-',
        other => other,
    };
    // Upper case has one form for both `ß` and `ss`, and for both Greek sigmas.
    canonical(&text.to_lowercase().to_uppercase()).chars().map(plain).collect()
}

//! Collecting errors, so that independent mistakes are reported together.

use std::fmt::Display;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Error;
use syn::ext::IdentExt;
use syn::parse::ParseStream;

#[derive(Default)]
pub struct Errors(Vec<Error>);

impl Errors {
    pub fn add(&mut self, tokens: impl ToTokens, problem: impl Display, help: impl Display) {
        self.push(error(tokens, problem, help));
    }

    pub fn push(&mut self, error: Error) {
        self.0.push(error);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Reads one of `words`. A near miss is noted and then read as the word that it resembles.
    pub fn keyword(
        &mut self,
        input: ParseStream<'_>,
        what: &str,
        words: &[&'static str],
    ) -> syn::Result<(&'static str, Ident)> {
        let choices = || format!("write {}", one_of(words.iter().copied()));
        let Ok(found) = input.fork().call(Ident::parse_any) else {
            return Err(error_at(input.span(), format!("expected {what}"), choices()));
        };
        input.call(Ident::parse_any)?;
        if let Some(word) = words.iter().find(|word| found == word) {
            return Ok((word, found));
        }
        let problem = format!("`{found}` is not {what}");
        match closest(&found.to_string(), words.iter().copied()) {
            Some(word) => {
                self.add(&found, problem, format!("did you mean `{word}`?"));
                Ok((word, found))
            }
            None => Err(error(found, problem, choices())),
        }
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(Error::to_compile_error));
    }
}

pub fn error(tokens: impl ToTokens, problem: impl Display, help: impl Display) -> Error {
    Error::new_spanned(tokens, format!("{problem}\nhelp: {help}"))
}

pub fn error_at(span: Span, problem: impl Display, help: impl Display) -> Error {
    Error::new(span, format!("{problem}\nhelp: {help}"))
}

/// Skips what could not be read, up to and including the next `separator`.
pub fn skip_past(input: ParseStream<'_>, separator: char) {
    while let Ok(token) = input.parse() {
        if matches!(token, TokenTree::Punct(punct) if punct.as_char() == separator) {
            return;
        }
    }
}

/// The candidate of which `word` is most likely a misspelling.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distance = |candidate: &str| strsim::osa_distance(&word, &candidate.to_lowercase());
    let best = candidates.into_iter().min_by_key(|candidate| distance(candidate))?;
    (distance(best) <= word.len().max(best.len()).max(3) / 3).then_some(best)
}

/// "`a`, `b` or `c`".
pub fn one_of<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let mut words: Vec<_> = words.into_iter().map(|word| format!("`{word}`")).collect();
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
}

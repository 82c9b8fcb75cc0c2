//! Doc comments as descriptions.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, Meta};

use crate::source::string;

/// The text of some doc comments. Expands to a `&'static str`.
pub struct Description(Vec<Expr>);

impl Description {
    pub fn of(attributes: &[Attribute]) -> Self {
        let text = |attribute: &Attribute| match &attribute.meta {
            Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(pair.value.clone()),
            _ => None,
        };
        Self(attributes.iter().filter_map(text).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.literal().is_some_and(|text| text.is_empty())
    }

    /// `None` if some part is a macro call, such as `include_str!`.
    fn literal(&self) -> Option<String> {
        let text = self.0.iter().map(string).collect::<Option<Vec<_>>>()?.join("\n");
        let lines = || text.lines().map(str::trim_end);
        let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let margin = lines().filter(|line| !line.is_empty()).map(indent).min().unwrap_or(0);
        let lines: Vec<_> = lines().map(|line| line.get(margin..).unwrap_or("")).collect();
        Some(lines.join("\n").trim().to_owned())
    }
}

impl ToTokens for Description {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        if let Some(text) = self.literal() {
            return text.to_tokens(tokens);
        }
        let parts = self.0.iter().map(|part| match string(part) {
            Some(line) => line.trim().to_token_stream(),
            None => part.to_token_stream(),
        });
        tokens.extend(quote!(__swarm::concat!(#(#parts, "\n"),*).trim_ascii()));
    }
}

//! The user's tokens as text, for messages and diagrams. `to_string` spaces them arbitrarily.

use std::iter::Peekable;

use proc_macro2::token_stream::IntoIter;
use proc_macro2::{Delimiter, Punct, Spacing, TokenStream, TokenTree};
use quote::ToTokens;

const OPERATORS: [&str; 11] = ["::", "==", "!=", "<=", ">=", "&&", "||", "->", "=>", "..", "..="];

/// A type, spaced as rustfmt would.
pub fn type_text(tokens: &impl ToTokens) -> String {
    render(tokens.to_token_stream(), true)
}

/// An expression or a statement of `swarm!`, spaced as rustfmt would.
pub fn expression_text(tokens: &impl ToTokens) -> String {
    render(tokens.to_token_stream(), false)
}

fn render(tokens: TokenStream, is_type: bool) -> String {
    let mut writer = Writer { is_type, ..Writer::default() };
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Punct(first) => writer.symbol(&writer.join(first, &mut tokens)),
            TokenTree::Group(group) => {
                let inner = render(group.stream(), is_type);
                match group.delimiter() {
                    Delimiter::Parenthesis => writer.word(&format!("({inner})"), true),
                    Delimiter::Bracket => writer.word(&format!("[{inner}]"), !is_type),
                    Delimiter::Brace => writer.word(&format!("{{ {inner} }}"), false),
                    Delimiter::None => writer.word(&inner, false),
                }
            }
            word => writer.word(&word.to_string(), false),
        }
    }
    writer.text.trim_end().to_owned()
}

#[derive(Default)]
struct Writer {
    text: String,
    is_type: bool,
    /// Tells a binary operator from a prefix.
    after_operand: bool,
    in_closure_parameters: bool,
    open_angles: usize,
}

impl Writer {
    /// A word that `attaches` follows an operand without a space, as a call's arguments do.
    fn word(&mut self, word: &str, attaches: bool) {
        if self.after_operand && !attaches {
            self.text.push(' ');
        }
        self.text += word;
        // These two are keywords only where a statement of `swarm!` has them.
        let starts_clause = self.after_operand && matches!(word, "requires" | "until");
        self.after_operand =
            !starts_clause && !matches!(word, "if" | "in" | "match" | "mut" | "let");
        if !self.after_operand {
            self.text.push(' ');
        }
    }

    /// The longest operator that starts with `last`.
    fn join(&self, mut last: Punct, rest: &mut Peekable<IntoIter>) -> String {
        let is_operator = |symbol: &str| {
            OPERATORS.contains(&symbol) || (matches!(symbol, "<<" | ">>") && !self.in_generics())
        };
        let mut symbol = last.to_string();
        while last.spacing() == Spacing::Joint
            && let Some(TokenTree::Punct(next)) = rest.peek()
            && is_operator(&format!("{symbol}{next}"))
        {
            last = next.clone();
            symbol.push(last.as_char());
            rest.next();
        }
        symbol
    }

    fn symbol(&mut self, symbol: &str) {
        let closes_angle = symbol == ">" && self.open_angles > 0;
        let (before, after) = match symbol {
            "<" if self.in_generics() => {
                self.open_angles += 1;
                ("", "")
            }
            ">" if closes_angle => {
                self.open_angles -= 1;
                ("", "")
            }
            "|" if self.in_closure_parameters || !self.after_operand => {
                self.in_closure_parameters = !self.in_closure_parameters;
                ("", if self.in_closure_parameters { "" } else { " " })
            }
            "," | ";" | ":" => ("", " "),
            "." | "::" | "?" | "!" | "'" | ".." | "..=" => ("", ""),
            _ if self.after_operand => (" ", " "),
            _ => ("", ""),
        };
        self.text.extend([before, symbol, after]);
        self.after_operand = closes_angle || symbol == "?";
    }

    /// Whether `<` and `>` are brackets here.
    fn in_generics(&self) -> bool {
        self.is_type || self.open_angles > 0 || self.text.ends_with("::")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_spaced_as_people_write_it() {
        for source in [
            "ctx.customer.is_some() && !ctx.banned",
            "amount > 100 || -ctx.debt <= *limit",
            "ctx.items.iter().any(|item| item.price >= 5)",
            "matches!(ctx.tier, Tier::Gold | Tier::Silver)",
            "ctx.code.parse::<u8>().is_ok() && ctx.seen[0] as u32 != 2",
            "ctx.flags >> 2 < 1 << size_of::<Option<u8>>()",
        ] {
            assert_eq!(expression_text(&syn::parse_str::<syn::Expr>(source).unwrap()), source);
        }
        for source in [
            "billing requires !ctx.until",
            "triage -> look_up when \"it's about mail\" with history for user",
            "flow f = a -> each try b(a.items) or c, d repeat 3 until (d > 1) yield d",
            "flow g = match ctx.kind { Kind::Bug | Kind::Crash => fix, _ => Help::answer }",
        ] {
            assert_eq!(expression_text(&source.parse::<TokenStream>().unwrap()), source);
        }
        for source in ["HashMap<String, Vec<a::Sku>>", "&'static [u8; 4]", "Box<dyn Db + Send>"] {
            assert_eq!(type_text(&syn::parse_str::<syn::Type>(source).unwrap()), source);
        }
    }
}

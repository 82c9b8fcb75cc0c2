//! The user's tokens: as text, and as a place to search for names.

use proc_macro2::{Delimiter, Ident, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprField, ExprMethodCall, PatIdent};

/// An identifier without its `r#`.
pub fn name(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// A type, spaced as rustfmt would.
pub fn type_text(tokens: &impl ToTokens) -> String {
    render(tokens.to_token_stream(), true)
}

/// An expression, spaced as rustfmt would.
pub fn expression_text(tokens: &impl ToTokens) -> String {
    render(tokens.to_token_stream(), false)
}

fn render(tokens: TokenStream, is_type: bool) -> String {
    let mut text = String::new();
    let (mut after_operand, mut in_closure, mut open_angles) = (false, false, 0);
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let TokenTree::Punct(mut punct) = token else {
            let (word, attaches) = operand(token, is_type);
            if after_operand && !attaches {
                text.push(' ');
            }
            text += &word;
            after_operand = !matches!(word.as_str(), "if" | "in" | "match" | "mut" | "let");
            if !after_operand {
                text.push(' ');
            }
            continue;
        };
        let mut symbol = punct.to_string();
        while punct.spacing() == Spacing::Joint
            && let Some(TokenTree::Punct(next)) = tokens.peek()
            && OPERATORS.contains(&format!("{symbol}{next}").as_str())
        {
            punct = next.clone();
            symbol.push(punct.as_char());
            tokens.next();
        }
        let closes = symbol == "?" || (symbol == ">" && open_angles > 0);
        match symbol.as_str() {
            "<" if is_type || open_angles > 0 || text.ends_with("::") => {
                open_angles += 1;
                text.push('<');
            }
            ">" if closes => {
                open_angles -= 1;
                text.push('>');
            }
            "|" if in_closure || !after_operand => {
                text += if in_closure { "| " } else { "|" };
                in_closure = !in_closure;
            }
            "," | ";" | ":" => text += &format!("{symbol} "),
            "." | "::" | "?" | "!" | "'" | ".." | "..=" => text += &symbol,
            _ if after_operand => text += &format!(" {symbol} "),
            _ => text += &symbol,
        }
        after_operand = closes;
    }
    text.trim_end().to_owned()
}

const OPERATORS: [&str; 11] = ["::", "==", "!=", "<=", ">=", "&&", "||", "->", "=>", "..", "..="];

/// A token's text, and whether it follows an operand without a space, as a call's arguments do.
fn operand(token: TokenTree, is_type: bool) -> (String, bool) {
    let TokenTree::Group(group) = token else { return (token.to_string(), false) };
    let inner = render(group.stream(), is_type);
    match group.delimiter() {
        Delimiter::Parenthesis => (format!("({inner})"), true),
        Delimiter::Bracket => (format!("[{inner}]"), !is_type),
        Delimiter::Brace => (format!("{{ {inner} }}"), false),
        Delimiter::None => (inner, false),
    }
}

/// Where `tokens` use `variable`. Binding that very token suits any macro hygiene.
pub fn mention(tokens: &impl ToTokens, variable: &str) -> Option<Ident> {
    let mut dots = 0;
    for token in tokens.to_token_stream() {
        match &token {
            TokenTree::Ident(ident) if dots != 1 && name(ident) == variable => {
                return Some(ident.clone());
            }
            TokenTree::Group(group) => {
                if let Some(found) = mention(&group.stream(), variable) {
                    return Some(found);
                }
            }
            _ => {}
        }
        let is_dot = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '.');
        dots = if is_dot { dots + 1 } else { 0 };
    }
    None
}

/// The outside variables whose fields or methods an expression uses: `db` in `db.is_open()`.
pub fn receivers(expression: &Expr) -> Vec<Ident> {
    #[derive(Default)]
    struct Search {
        used: Vec<Ident>,
        bound: Vec<Ident>,
    }
    impl VisitMut for Search {
        fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
            self.bound.push(pattern.ident.clone());
        }

        fn visit_expr_mut(&mut self, expression: &mut Expr) {
            if let Expr::Field(ExprField { base: receiver, .. })
            | Expr::MethodCall(ExprMethodCall { receiver, .. }) = expression
                && let Expr::Path(path) = &**receiver
            {
                self.used.extend(path.path.get_ident().cloned());
            }
            visit_mut::visit_expr_mut(self, expression);
        }
    }
    let mut search = Search::default();
    search.visit_expr_mut(&mut expression.clone());
    search.used.retain(|variable| !search.bound.contains(variable));
    search.used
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
        ] {
            assert_eq!(expression_text(&syn::parse_str::<syn::Expr>(source).unwrap()), source);
        }
        for source in ["HashMap<String, Vec<a::Sku>>", "&'static [u8; 4]", "Box<dyn Db + Send>"] {
            assert_eq!(type_text(&syn::parse_str::<syn::Type>(source).unwrap()), source);
        }
    }

    #[test]
    fn a_field_is_not_a_mention() {
        let tokens: TokenStream = "ctx.critic.ok && (0..rounds).is_empty()".parse().unwrap();
        assert!(mention(&tokens, "critic").is_none());
        assert!(mention(&tokens, "rounds").is_some());
    }
}

//! Finding names and literals in the user's tokens.

use proc_macro2::{Ident, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr, ExprField, ExprMethodCall, Lit};

use crate::walk::{self, Node};

/// An identifier without its `r#`.
pub fn name(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// Where `tokens` use `variable`. Binding that very token suits any macro hygiene.
pub fn mention(tokens: &impl ToTokens, variable: &str) -> Option<Ident> {
    let mut dots = 0;
    for token in tokens.to_token_stream() {
        match &token {
            // The keyword is no variable, though `r#match` is.
            TokenTree::Ident(ident) if ident == "match" => {}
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

/// The first `await` among `tokens`.
pub fn awaits(tokens: &impl ToTokens) -> Option<Ident> {
    tokens.to_token_stream().into_iter().find_map(|token| match token {
        TokenTree::Ident(ident) if ident == "await" => Some(ident),
        TokenTree::Group(group) => awaits(&group.stream()),
        _ => None,
    })
}

/// The outside variables whose fields or methods an expression uses: `db` in `db.is_open()`.
pub fn receivers(expression: &Expr) -> Vec<Ident> {
    let (mut used, mut bound) = (Vec::new(), Vec::new());
    walk::expression(expression, |node| {
        match node {
            Node::Binding(variable) => bound.push(variable.clone()),
            Node::Expression(
                Expr::Field(ExprField { base: receiver, .. })
                | Expr::MethodCall(ExprMethodCall { receiver, .. }),
            ) if let Expr::Path(path) = &**receiver => used.extend(path.path.get_ident().cloned()),
            _ => {}
        }
        true
    });
    used.retain(|variable| !bound.contains(variable));
    used
}

/// The outside names that an expression uses as values, and does not call.
pub fn variables(expression: &Expr) -> Vec<Ident> {
    let (mut used, mut others) = (Vec::new(), Vec::new());
    walk::expression(expression, |node| {
        match node {
            Node::Binding(variable) => others.push(variable.clone()),
            Node::Expression(Expr::Call(call)) if let Expr::Path(path) = &*call.func => {
                others.extend(path.path.get_ident().cloned());
            }
            Node::Expression(Expr::Path(path)) => used.extend(path.path.get_ident().cloned()),
            _ => {}
        }
        true
    });
    used.retain(|variable| !others.contains(variable));
    used
}

/// The literal that an expression is, even if it came through a `macro_rules!` variable.
pub fn literal(expression: &Expr) -> Option<&Lit> {
    match expression {
        Expr::Group(group) => literal(&group.expr),
        Expr::Lit(expression) => Some(&expression.lit),
        _ => None,
    }
}

pub fn string(expression: &Expr) -> Option<String> {
    match literal(expression)? {
        Lit::Str(text) => Some(text.value()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_not_a_mention() {
        let tokens: proc_macro2::TokenStream =
            "ctx.critic.ok && (0..rounds).is_empty()".parse().unwrap();
        assert!(mention(&tokens, "critic").is_none());
        assert!(mention(&tokens, "rounds").is_some());
    }
}

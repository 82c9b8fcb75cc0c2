//! A `when` text, which can quote the context as `{ctx.field}` or `{ctx.field:?}`.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::{Expr, LitStr};

use crate::errors::error;
use crate::source::name;
use crate::swarm::model::Template;

pub fn read(literal: &LitStr, context: Option<&Ident>) -> syn::Result<Template> {
    let written = literal.value();
    if written.trim().is_empty() {
        return Err(error(literal, "this `when` is empty", "say when to hand off, or remove it"));
    }
    let (mut format, mut values, mut rest) = (String::new(), Vec::new(), written.as_str());
    while let Some(brace) = rest.find(['{', '}']) {
        let (plain, from_brace) = rest.split_at(brace);
        format += plain;
        if from_brace.starts_with("{{") || from_brace.starts_with("}}") {
            format += &from_brace[..2];
            rest = &from_brace[2..];
            continue;
        }
        let Some((inside, after)) = from_brace.strip_prefix('{').and_then(|it| it.split_once('}'))
        else {
            let help = "write `{{` or `}}` for a brace";
            return Err(error(literal, "this text has a brace without its partner", help));
        };
        let (value, style) = inside.split_once(':').unwrap_or((inside, ""));
        values.push(quotation(value, literal, context)?);
        format += &format!("{{:{style}}}");
        rest = after;
    }
    format += rest;
    if values.is_empty() {
        return Ok(Template { text: format.replace("{{", "{").replace("}}", "}"), format: None });
    }
    let format = LitStr::new(&format, literal.span());
    Ok(Template { text: written, format: Some(quote!(#format, #(#values),*)) })
}

/// `ctx.field`, with every token placed on the literal.
fn quotation(source: &str, literal: &LitStr, context: Option<&Ident>) -> syn::Result<TokenStream> {
    let parsed = LitStr::new(source, Span::mixed_site().located_at(literal.span()))
        .parse::<Expr>()
        .unwrap_or(Expr::Verbatim(quote!()));
    let mut tokens = quote!(#parsed).into_iter();
    match (tokens.next(), context) {
        (Some(TokenTree::Ident(root)), Some(context)) if name(&root) == name(context) => {
            let (mut root, span) = (context.clone(), context.span().located_at(literal.span()));
            root.set_span(span);
            Ok(quote_spanned!(span=> #root #(#tokens)*))
        }
        (_, Some(context)) => Err(error(
            literal,
            format!(
                "a `when` text can quote only the context, and `{{{source}}}` is not part of it"
            ),
            format!("write `{{{context}.field}}`, or `{{{{` and `}}}}` for braces"),
        )),
        (_, None) => Err(error(
            literal,
            format!("`{{{source}}}` cannot be filled in, because this swarm has no context"),
            "start the header with `ctx: YourContext`, or write `{{` and `}}` for braces",
        )),
    }
}

//! The user's function, on its way through the macro.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, FnArg, ReturnType, Signature, Type, Visibility};

use crate::support::with_empty_generics;
use crate::types;

/// A function with its body left as tokens, which may be half typed.
pub struct Function {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    body: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        Ok(Self {
            attributes: input.call(Attribute::parse_outer)?,
            visibility: input.parse()?,
            signature: input.parse()?,
            body: input.parse()?,
        })
    }
}

impl Function {
    pub fn has_body(&self) -> bool {
        self.body.to_string() != ";"
    }

    /// Keeps the compiler from adding its own error about a body that is missing.
    pub fn mend_body(&mut self) {
        self.attributes.push(syn::parse_quote!(#[allow(unused_variables)]));
        self.body = quote!({ ::core::unreachable!() });
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, visibility, signature, body } = self;
        // The signature and the doc comment mean something here that Clippy does not know of.
        tokens.extend(quote! {
            #(#attributes)*
            #[allow(clippy::doc_markdown, clippy::missing_errors_doc, clippy::missing_panics_doc)]
            #[allow(clippy::must_use_candidate, clippy::needless_pass_by_value, clippy::ptr_arg)]
            #[allow(clippy::too_many_arguments, clippy::trivially_copy_pass_by_ref)]
            #[allow(clippy::unused_async)]
            #visibility
        });
        if signature.generics.params.is_empty() && !lacks_lifetime(signature) {
            tokens.extend(with_empty_generics(signature.to_token_stream(), &signature.ident));
        } else {
            signature.to_tokens(tokens);
        }
        body.to_tokens(tokens);
    }
}

/// Whether the compiler may suggest a lifetime parameter, which it would put inside our `<>`.
fn lacks_lifetime(signature: &Signature) -> bool {
    let elides = |ty: &Type| matches!(ty, Type::Reference(it) if it.lifetime.is_none());
    let borrows =
        |it: &&FnArg| matches!(it, FnArg::Typed(it) if types::any(&it.ty, types::borrows));
    matches!(&signature.output, ReturnType::Type(_, ty) if types::any(ty, elides))
        && signature.inputs.iter().filter(borrows).count() > 1
}

/// The name of a function that cannot be parsed, or `None` if it is no function.
pub fn name(function: TokenStream) -> Option<Ident> {
    let is_keyword = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "fn");
    match function.into_iter().skip_while(|token| !is_keyword(token)).nth(1)? {
        TokenTree::Ident(name) => Some(name),
        _ => None,
    }
}

/// The signature of a function that cannot be parsed, less the attributes that only we understand.
/// Its body would only add errors about the parameters that were lost.
pub fn hollow(function: TokenStream) -> TokenStream {
    let strip = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis => {
            let (mut kept, mut tokens) = (TokenStream::new(), group.stream().into_iter());
            while let Some(token) = tokens.next() {
                match token {
                    TokenTree::Punct(punct) if punct.as_char() == '#' => drop(tokens.next()),
                    _ => kept.extend([token]),
                }
            }
            let mut stripped = Group::new(Delimiter::Parenthesis, kept);
            stripped.set_span(group.span());
            stripped.into()
        }
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            Group::new(Delimiter::Brace, quote!(::core::unreachable!())).into()
        }
        other => other,
    };
    function.into_iter().map(strip).collect()
}

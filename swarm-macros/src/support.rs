//! Pieces of generated code that all the macros use. `__swarm` is `swarm_core::__private`.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;

use crate::source::mention;
use crate::spelling::type_text;

/// Wraps generated items so that they add no name and no warning to the user's module.
pub fn anonymous(krate: &TokenStream, items: TokenStream) -> TokenStream {
    quote! {
        #[allow(dead_code, deprecated, private_interfaces, unexpected_cfgs, unreachable_code, unused_imports)]
        #[allow(unused_mut, unused_parens, unused_qualifications, unused_variables, clippy::all, clippy::pedantic, clippy::nursery)]
        const _: () = {
            use #krate::__private::{self as __swarm, resolution::*};
            #items
        };
    }
}

/// An empty `<>` of ours after an item's name keeps the compiler from suggesting a type parameter
/// for a misspelt type. Its error then equals the one from our copies of that type, and is shown once.
pub fn with_empty_generics(item: TokenStream, name: &Ident) -> TokenStream {
    let (mut tokens, mut generics) = (TokenStream::new(), Some(quote!(<>)));
    for token in item {
        let is_name = matches!(&token, TokenTree::Ident(ident) if ident == name);
        tokens.extend([token]);
        tokens.extend(generics.take_if(|_| is_name));
    }
    tokens
}

/// A variable that the user's expressions cannot see.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The spans of the first and the last of some tokens. Stable Rust cannot join spans, but an error
/// covers a whole expression.
#[derive(Clone, Copy)]
pub struct Extent(Span, Span);

impl Extent {
    pub fn of(tokens: &impl ToTokens) -> Self {
        let mut spans = tokens.to_token_stream().into_iter().map(|token| token.span());
        let first = spans.next().unwrap_or_else(Span::call_site);
        Self(first, spans.last().unwrap_or(first))
    }

    /// A call of the support function `function` that seems to stand here. Only its parentheses
    /// take these spans: an editor would follow and rename an identifier with the user's own.
    pub fn call(self, function: &str, arguments: TokenStream) -> TokenStream {
        let function = Ident::new(function, Span::call_site());
        let path = quote!(__swarm::#function);
        let arguments = quote_spanned!(self.1=> (#arguments));
        quote_spanned!(self.0=> (#path) #arguments)
    }
}

/// A statement that raises a compile error on `tokens` unless the constant `holds` is true.
pub fn require(
    tokens: &impl ToTokens,
    holds: TokenStream,
    problem: &str,
    help: &str,
) -> TokenStream {
    let message = format!("{problem}\nhelp: {help}");
    let call = Extent::of(tokens).call("require", quote!(#holds, #message));
    quote!(#call;)
}

/// The opposite of [`require`].
pub fn forbid(
    tokens: &impl ToTokens,
    holds: TokenStream,
    problem: &str,
    help: &str,
) -> TokenStream {
    require(tokens, quote!(!(#holds)), problem, help)
}

/// Evaluates some `require` statements. Only the first that fails is reported.
pub fn check(statements: TokenStream) -> TokenStream {
    if statements.is_empty() { statements } else { quote!(const _: () = { #statements };) }
}

/// A constant fact about a type, such as `IS_TOOL`.
pub fn probe(ty: &impl ToTokens, fact: &str) -> TokenStream {
    let fact = Ident::new(fact, Span::call_site());
    quote!(__swarm::Probe::<#ty>::#fact)
}

/// What a function that returns `ty` gives as a flow step.
pub fn step_output(ty: &impl ToTokens) -> TokenStream {
    let (fallible, steers) = (probe(ty, "FALLIBLE"), probe(ty, "STEERS"));
    quote!(<#ty as __swarm::Returns<{ #fallible }, { #steers }>>::Output)
}

/// A `WrittenType`: the type as `spelling` has it, and the id of `ty`.
pub fn written(spelling: &impl ToTokens, ty: &impl ToTokens) -> TokenStream {
    let (text, id) = (type_text(spelling), probe(ty, "DATA_ID"));
    quote!(__swarm::WrittenType::new(#text, #id))
}

/// Text that differs between any two items, even those of one name in one module.
pub fn site(ident: &Ident) -> TokenStream {
    let name = ident.to_string();
    quote!(
        __swarm::concat!(::core::file!(), ::core::module_path!(), ::core::line!(), ":", ::core::column!(), #name)
    )
}

pub fn text(text: impl ToTokens) -> TokenStream {
    quote!(__swarm::Cow::Borrowed(#text))
}

pub fn list<T: ToTokens>(items: impl IntoIterator<Item = T>) -> TokenStream {
    let items = items.into_iter();
    quote!(__swarm::Cow::Borrowed(&[#(#items),*]))
}

pub fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(__swarm::None), |value| quote!(__swarm::Some(#value)))
}

/// `(A, (B, ()))`.
pub fn pairs<T: ToTokens>(types: impl DoubleEndedIterator<Item = T>) -> TokenStream {
    types.rfold(quote!(()), |tail, head| quote!((#head, #tail)))
}

/// The closure that judges `condition`, after `bindings` that read the locals `scope` and `arguments`.
pub fn predicate(condition: &Expr, bindings: TokenStream) -> TokenStream {
    let (scope, arguments) = (local("scope"), local("arguments"));
    let history = bind_history(condition);
    // In an `if`, a value that is not a `bool` gets the compiler's plainest message.
    quote! {
        |#scope, #arguments| {
            #history
            #bindings
            __swarm::Ok(if #condition { true } else { false })
        }
    }
}

/// Binds `history` from the local `scope`, if the expression uses it.
pub fn bind_history(expression: &Expr) -> TokenStream {
    let (scope, history) = (local("scope"), mention(expression, "history").into_iter());
    quote!(#(let #history = #scope.dependency::<__swarm::History>();)*)
}

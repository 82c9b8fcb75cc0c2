//! The header: `pub Support(ctx: Shop, db: Db; auth: Auth)`.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::parse::ParseStream;
use syn::{Attribute, Error, Result, Token, Type, parenthesized, token};

use super::syntax::{Binding, Header};
use crate::errors::Errors;
use crate::source::type_text;
use crate::support::{check, probe, require};
use crate::types::peel;

const MAX_PER_CONVERSATION: usize = 6;

pub fn parse(input: ParseStream<'_>, errors: &mut Errors) -> Result<Header> {
    let krate;
    parenthesized!(krate in input);
    let (krate, attributes) = (krate.parse()?, input.call(Attribute::parse_outer)?);
    let visibility = input.parse()?;
    if !input.peek(syn::Ident) || !(input.peek2(token::Paren) || input.peek2(token::Brace)) {
        let help = "write `Support(ctx: Shop, db: Db) { … }`, or `Support() { … }`";
        return Err(Error::new(
            input.span(),
            format!("a swarm starts with its name and header\nhelp: {help}"),
        ));
    }
    let name = input.parse()?;
    let before = errors.count();
    let (mut shared, mut per_conversation) = (Vec::new(), Vec::new());
    if input.peek(token::Paren) {
        let list;
        parenthesized!(list in input);
        shared = bindings(&list, errors)?;
        if list.parse::<Option<Token![;]>>()?.is_some() {
            per_conversation = bindings(&list, errors)?;
        }
    }
    let mut seen: Vec<&Ident> = Vec::new();
    for Binding { name, .. } in shared.iter_mut().chain(&mut per_conversation) {
        if seen.contains(&&*name) {
            errors.add(
                &*name,
                format!("the header has two things called `{name}`"),
                "rename one of them",
            );
            *name = format_ident!("{name}_{}", seen.len());
        }
        seen.push(name);
    }
    if let Some(extra) = per_conversation.get(MAX_PER_CONVERSATION) {
        let problem = format!(
            "a conversation can have at most {MAX_PER_CONVERSATION} dependencies of its own"
        );
        errors.add(&extra.name, problem, "put some of them in one struct");
        per_conversation.truncate(MAX_PER_CONVERSATION);
    }
    let context = (!shared.is_empty()).then(|| shared.remove(0));
    let sound = errors.count() == before;
    Ok(Header { krate, attributes, visibility, name, context, shared, per_conversation, sound })
}

fn bindings(input: ParseStream<'_>, errors: &mut Errors) -> Result<Vec<Binding>> {
    let mut bindings = Vec::new();
    while !input.is_empty() && !input.peek(Token![;]) {
        let is_named = input.peek2(Token![:]) && !input.peek2(Token![::]);
        let name = if is_named { Some(input.parse()?) } else { None };
        if is_named {
            input.parse::<Token![:]>()?;
        }
        let mut ty: Type = input.parse()?;
        let name = name.unwrap_or_else(|| {
            let name = if bindings.is_empty() {
                "ctx".to_owned()
            } else {
                format!("name{}", bindings.len())
            };
            errors.add(&ty, "this needs a name", format!("write `{name}: {}`", type_text(&ty)));
            Ident::new(&name, syn::spanned::Spanned::span(&ty))
        });
        if let Type::Reference(reference) = peel(&ty) {
            let owned = (*reference.elem).clone();
            let help = format!("write `{name}: {}`; tools and agents borrow it", type_text(&owned));
            errors.add(&ty, "the header names owned types", help);
            ty = owned;
        }
        bindings.push(Binding { name, ty });
        if !input.is_empty() && !input.peek(Token![;]) {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(bindings)
}

/// The alias of the dependency at `position`. Naming each type once gives one error for a typo.
pub fn dependency_alias(position: usize) -> Ident {
    format_ident!("__SwarmDependency{position}")
}

/// The aliases `__SwarmContext` and [`dependency_alias`], their checks, and the impls that say
/// what the swarm has.
pub fn expand(header: &Header) -> TokenStream {
    let name = &header.name;
    let context = header.context.as_ref().map_or(quote!(()), |Binding { ty, .. }| quote!(#ty));
    let is_context = probe(&quote!(__SwarmContext), "IS_CONTEXT");
    let context_check = header.context.as_ref().map(context_check);
    let dependencies =
        header.dependencies().enumerate().map(|(position, it)| dependency(header, position, it));
    let own = (header.shared.len()..header.dependencies().count()).map(dependency_alias);
    quote! {
        type __SwarmContext = #context;
        impl __swarm::Declaration for #name {
            type Context = __swarm::If<#name, { #is_context }, __SwarmContext, ()>;
            type ConversationDependencies = (#(#own,)*);
        }
        #context_check
        #(#dependencies)*
    }
}

fn context_check(Binding { name, ty }: &Binding) -> TokenStream {
    let (alias, text) = (quote!(__SwarmContext), type_text(ty));
    let first = if name == "ctx" { "" } else { "; if it is a dependency, put `ctx: ()` before it" };
    let (writes, reads) = (probe(&alias, "SERIALIZES"), probe(&alias, "DESERIALIZES"));
    let (saves, clones) = (quote!(#writes && #reads), probe(&alias, "CLONES"));
    let requirements = [
        (
            quote!((#saves) || #clones),
            "copy and save it",
            format!("add `#[data]` and `#[derive(Clone)]` to `{text}`{first}"),
        ),
        (
            saves,
            "save it",
            format!(
                "add `#[data]` to `{text}`, and own its fields, with `String` for `&str`{first}"
            ),
        ),
        (
            clones,
            "copy it for a tool to change",
            format!("add `#[derive(Clone)]` to `{text}`{first}"),
        ),
        (
            probe(&alias, "IS_CONTEXT"),
            "share it between threads",
            "replace any `Rc`, `Cell` or `RefCell` in it with plain data".to_owned(),
        ),
    ];
    let statements = requirements.into_iter().map(|(holds, need, help)| {
        require(
            ty,
            holds,
            &format!("`{text}` cannot be a context, because a conversation could not {need}"),
            &help,
        )
    });
    check(statements.collect())
}

fn dependency(header: &Header, position: usize, Binding { ty, .. }: &Binding) -> TokenStream {
    let (swarm, alias, text) = (&header.name, dependency_alias(position), type_text(ty));
    let (is_history, is_key) = (probe(&alias, "IS_HISTORY"), probe(&alias, "IS_CALL_KEY"));
    let mut clashes = vec![quote!(#is_history), quote!(#is_key)];
    let problem = format!("`{text}` is always there for tools to take");
    let mut statements =
        require(ty, quote!(!#is_history && !#is_key), &problem, "remove it from the header");
    for (earlier, Binding { name, .. }) in header.dependencies().enumerate().take(position) {
        let earlier = dependency_alias(earlier);
        let same = probe(&quote!((#earlier, #alias)), "SAME");
        statements.extend(require(
            ty,
            quote!(!#same),
            &format!("dependencies are found by type, and `{name}` has this type too"),
            "wrap one of them in a struct of its own, so that their types differ",
        ));
        clashes.push(same);
    }
    statements.extend(require(
        ty,
        probe(&alias, "IS_SHARED"),
        &format!("`{text}` cannot be a dependency, because it cannot be shared between threads"),
        "make it `Send + Sync`, with `Arc` for `Rc` and `Mutex` for `RefCell`",
    ));
    let check = check(statements);
    quote! {
        type #alias = #ty;
        impl __swarm::HasDependency<__swarm::If<#swarm, { #(#clashes)||* }, __swarm::Doubled<#position>, #alias>> for #swarm {}
        #check
    }
}

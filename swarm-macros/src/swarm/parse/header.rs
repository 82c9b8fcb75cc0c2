//! The header: `pub Support(ctx: Shop, db: Db; auth: Auth)`.

use proc_macro2::Ident;
use quote::format_ident;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Attribute, Result, Token, Type, parenthesized, token};

use crate::errors::{Errors, error_at};
use crate::spelling::type_text;
use crate::swarm::syntax::{Binding, Header};
use crate::types::peel;

const MAX_PER_CONVERSATION: usize = 6;

pub fn parse(input: ParseStream<'_>, errors: &mut Errors) -> Result<Header> {
    let krate;
    parenthesized!(krate in input);
    let (krate, attributes) = (krate.parse()?, input.call(Attribute::parse_outer)?);
    let visibility = input.parse()?;
    if !input.peek(syn::Ident) || !(input.peek2(token::Paren) || input.peek2(token::Brace)) {
        let help = "write `Support(ctx: Shop, db: Db) { … }`, or `Support() { … }`";
        return Err(error_at(input.span(), "a swarm starts with its name and header", help));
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
            let problem = format!("the header has two things called `{name}`");
            errors.add(&*name, problem, "rename one of them");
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
        let mut name = None;
        if input.peek2(Token![:]) && !input.peek2(Token![::]) {
            name = Some(input.parse()?);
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
            Ident::new(&name, ty.span())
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

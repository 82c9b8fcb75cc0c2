//! What the header expands to: an alias and a check for each type, and what the swarm has.

use proc_macro2::TokenStream;
use quote::quote;

use super::alias;
use crate::data::contents::{forbid_skipped, skipped_in};
use crate::spelling::type_text;
use crate::support::{check, forbid, probe, require};
use crate::swarm::syntax::{Binding, Header};

pub fn expand(header: &Header) -> TokenStream {
    let (name, alias) = (&header.name, alias::context());
    let context = header.context.as_ref().map_or(quote!(()), |Binding { ty, .. }| quote!(#ty));
    let is_context = probe(&alias, "IS_CONTEXT");
    let context_check = header.context.as_ref().map(context_check);
    let dependencies =
        header.dependencies().enumerate().map(|(position, it)| dependency(header, position, it));
    let own = (header.shared.len()..header.dependencies().count()).map(alias::dependency);
    quote! {
        type #alias = #context;
        impl __swarm::Declaration for #name {
            type Context = __swarm::If<#name, { #is_context }, #alias, ()>;
            type ConversationDependencies = (#(#own,)*);
        }
        #context_check
        #(#dependencies)*
    }
}

fn context_check(Binding { name, ty }: &Binding) -> TokenStream {
    let (alias, text) = (alias::context(), type_text(ty));
    let or_else =
        if name == "ctx" { "" } else { "; if it is a dependency, put `ctx: ()` before it" };
    let (writes, reads) = (probe(&alias, "SERIALIZES"), probe(&alias, "DESERIALIZES"));
    let (saves, clones) = (quote!((#writes && #reads)), probe(&alias, "CLONES"));
    let needs = |holds, need: &str, help: &str| {
        let problem =
            format!("`{text}` cannot be a context, because a conversation could not {need}");
        require(ty, holds, &problem, help)
    };

    let help = format!("add `#[data]` and `#[derive(Clone)]` to `{text}`{or_else}");
    let mut statements = needs(quote!(#saves || #clones), "copy and save it", &help);
    let help =
        format!("add `#[data]` to `{text}`, and own its fields, with `String` for `&str`{or_else}");
    statements.extend(needs(saves, "save it", &help));
    let help = format!("add `#[derive(Clone)]` to `{text}`{or_else}");
    statements.extend(needs(clones, "copy it for a tool to change", &help));
    let help = "replace any `Rc`, `Cell` or `RefCell` in it with plain data";
    statements.extend(needs(probe(&alias, "IS_CONTEXT"), "share it between threads", help));
    statements.extend(forbid_skipped(ty, skipped_in([ty])));
    check(statements)
}

fn dependency(header: &Header, position: usize, Binding { ty, .. }: &Binding) -> TokenStream {
    let (swarm, alias, text) = (&header.name, alias::dependency(position), type_text(ty));
    let (is_history, is_key) = (probe(&alias, "IS_HISTORY"), probe(&alias, "IS_CALL_KEY"));
    let is_progress = probe(&alias, "IS_PROGRESS");
    let is_built_in = quote!(#is_history || #is_key || #is_progress);
    let problem = format!("`{text}` is always there for tools to take");
    let mut statements = forbid(ty, is_built_in.clone(), &problem, "remove it from the header");
    let mut clashes = vec![is_built_in];
    for (earlier, Binding { name, .. }) in header.dependencies().enumerate().take(position) {
        let earlier = alias::dependency(earlier);
        let same = probe(&quote!((#earlier, #alias)), "SAME");
        let problem = format!("dependencies are found by type, and `{name}` has this type too");
        let help = "wrap one of them in a struct of its own, so that their types differ";
        statements.extend(forbid(ty, same.clone(), &problem, help));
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

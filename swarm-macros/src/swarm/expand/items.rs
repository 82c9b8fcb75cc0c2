//! The alias of each agent and of each tool that is a step, and the check that it is one.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::Path;

use super::alias;
use crate::data::contents::forbid_skipped;
use crate::errors::closest;
use crate::source::name;
use crate::spelling::type_text;
use crate::support::{check, forbid, probe, require};
use crate::swarm::model::Swarm;
use crate::swarm::syntax::short_name;

pub fn expand(swarm: &Swarm) -> TokenStream {
    let agents = swarm.members.iter().enumerate().map(|(index, it)| agent(swarm, index, &it.path));
    let tools = swarm.step_tools.iter().enumerate().map(|(index, path)| tool(swarm, index, path));
    // One check for all, since the step that gives a type and the one that takes it share its mistake.
    let whole = swarm.step_tools.iter().enumerate().map(|(index, path)| {
        let facts = probe(&alias::tool(index), "TOOL_FACTS");
        forbid_skipped(path, quote!(#facts.skipped_as_step))
    });
    let whole = check(whole.collect());
    quote!(#(#agents)* #(#tools)* #whole)
}

fn agent(swarm: &Swarm, index: usize, path: &Path) -> TokenStream {
    let (text, alias) = (type_text(path), alias::agent(index));
    let problem = format!("`{text}` is a tool, not an agent");
    let help = format!(
        "give it to an agent with `#[agent(tools = [{text}])]`; a flow can use it without its being listed"
    );
    let mut statements = forbid(path, probe(&alias, "IS_TOOL"), &problem, &help);
    let problem = format!("`{text}` is a swarm, not an agent");
    statements.extend(forbid(path, probe(&alias, "IS_SWARM"), &problem, "list it in `swarms:`"));
    let problem = format!("`{text}` is not an agent");
    let help = "name a function that has `#[agent]`";
    statements.extend(require(path, probe(&alias, "IS_AGENT"), &problem, help));
    let check = check(statements);

    let (swarm, has_agent) = (&swarm.header.name, quote!(__swarm::HasAgent<#alias>));
    let body = quote!(const INDEX: __swarm::primitive::usize = #index;);
    // On the agent's name, where a conflict with the same agent under another name belongs.
    let member = quote_spanned!(short_name(path).span()=> impl #has_agent for (#swarm) { #body });
    quote!(#member type #alias = #path; #check)
}

fn tool(swarm: &Swarm, index: usize, path: &Path) -> TokenStream {
    let (text, alias) = (type_text(path), alias::tool(index));
    let problem = format!("the step `{text}` is an agent that is not in this swarm");
    let help = format!("add `{text}` to `agents:`");
    let mut statements = forbid(path, probe(&alias, "IS_AGENT"), &problem, &help);
    let problem = format!("`{text}` cannot be a step");
    let help = "name an agent, a function that has `#[tool]`, a flow or `user`";
    statements.extend(require(path, probe(&alias, "IS_TOOL"), &problem, help));
    let (definition, check) = (step_alias(swarm, &alias, path), check(statements));
    quote!(#definition #check)
}

/// Only the compiler knows whether a step names a tool, and it suggests only names in scope. So a
/// flow or an agent that the step resembles is brought into scope, as a type parameter.
fn step_alias(swarm: &Swarm, alias: &Ident, step: &Path) -> TokenStream {
    let agents = swarm.members.iter().map(|it| &it.path).filter(|it| it.get_ident().is_none());
    let mut hidden = agents.map(short_name).chain(swarm.flows.iter().map(|flow| &flow.name));
    let resembles = |step: &Ident, other: &Ident| closest(&name(step), [&*name(other)]).is_some();
    match step.get_ident().and_then(|step| hidden.find(|other| resembles(step, other))) {
        Some(guess) => quote! {
            #[allow(non_camel_case_types)]
            type #alias<#guess = ()> = <(#step, #guess) as __swarm::Pair>::First;
        },
        None => quote!(type #alias = #step;),
    }
}

//! What `swarm!` generates: the swarm's type, its constructor, and the run of the validator.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Path;

use super::flow_types::{self, flow_inputs, flow_result};
use super::graph::Emitter;
use super::header::{self, dependency_alias};
use super::model::{Callee, Swarm};
use super::rustdoc;
use super::syntax::short_name;
use crate::errors::closest;
use crate::source::{name, type_text};
use crate::support::{anonymous, check, local, option, probe, require, written};

/// Naming each path once, in an alias, gives one error if it does not resolve.
pub fn agent_alias(index: usize) -> Ident {
    format_ident!("__SwarmAgent{index}")
}

pub fn tool_alias(index: usize) -> Ident {
    format_ident!("__SwarmTool{index}")
}

pub fn swarm(swarm: &Swarm) -> TokenStream {
    let header = &swarm.header;
    let (attributes, visibility, name) = (&header.attributes, &header.visibility, &header.name);
    let mut emitter = Emitter::new(swarm);
    let graph = emitter.graph();
    let (header_items, items, roster) = (header::expand(header), items(swarm), roster(swarm));
    let flow_aliases = (0..swarm.flows.len()).map(|index| flow_types::aliases(swarm, index));
    let (methods, code, checks) = (methods(swarm), code(swarm, &emitter), &emitter.checks);
    let (mentions, listing) = (&swarm.mentions, rustdoc::swarm(swarm));
    let paths: Vec<_> = swarm.members.iter().map(|member| &member.path).chain(mentions).collect();
    let generated = anonymous(
        &header.krate,
        quote! {
            #header_items #items #(#flow_aliases)*
            const __SWARM_GRAPH: &__swarm::graph::Graph = &#graph;
            const __SWARM_ROSTER: &__swarm::Roster = &#roster;
            #[allow(long_running_const_eval)]
            const __SWARM_REPORT: &__swarm::Report =
                &__SWARM_ROSTER.check(__SWARM_GRAPH, &mut [0; __swarm::scratch_len(__SWARM_GRAPH)]);
            #checks #code
            impl #name { #methods }

            // Lets an editor follow and rename each name. The compiler would repeat its errors.
            #[allow(unexpected_cfgs)]
            const _: () = {
                #[cfg(rust_analyzer)]
                fn __swarm_names() {
                    #(let _ = (#paths, __swarm::PhantomData::<#paths>);)*
                }
            };
        },
    );
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote! {
        #(#attributes)*
        #[doc = #listing]
        #[allow(dead_code, missing_debug_implementations, clippy::doc_markdown)]
        #visibility struct #name;
        #(#conditions)*
        #generated
    }
}

/// The alias of each agent and each tool, and the check that it is one.
fn items(swarm: &Swarm) -> TokenStream {
    let name = &swarm.header.name;
    let mut items = TokenStream::new();
    for (index, member) in swarm.members.iter().enumerate() {
        let (path, alias) = (&member.path, agent_alias(index));
        let (text, is_tool) = (type_text(path), probe(&alias, "IS_TOOL"));
        let mut statements = require(
            path,
            quote!(!#is_tool),
            &format!("`{text}` is a tool, not an agent"),
            &format!(
                "give it to an agent with `#[agent(tools = [{text}])]`; a flow can use it without its being listed"
            ),
        );
        let problem = format!("`{text}` is not an agent");
        statements.extend(require(
            path,
            probe(&alias, "IS_AGENT"),
            &problem,
            "name a function that has `#[agent]`",
        ));
        let check = check(statements);
        // On the agent's name, where a conflict with the same agent under another name belongs.
        let has_agent = quote!(__swarm::HasAgent<#alias>);
        let body = quote!(const INDEX: __swarm::primitive::usize = #index;);
        items.extend(
            quote_spanned!(short_name(path).span()=> impl #has_agent for (#name) { #body }),
        );
        items.extend(quote!(type #alias = #path; #check));
    }
    for (index, path) in swarm.step_tools.iter().enumerate() {
        let (text, alias) = (type_text(path), tool_alias(index));
        let is_agent = probe(&alias, "IS_AGENT");
        let problem = format!("the step `{text}` is an agent that is not in this swarm");
        let mut statements =
            require(path, quote!(!#is_agent), &problem, &format!("add `{text}` to `agents:`"));
        let problem = format!("`{text}` cannot be a step");
        let help = "name an agent, a function that has `#[tool]`, a flow or `user`";
        statements.extend(require(path, probe(&alias, "IS_TOOL"), &problem, help));
        let (definition, check) = (step_alias(swarm, &alias, path), check(statements));
        items.extend(quote!(#definition #check));
    }
    items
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

fn roster(swarm: &Swarm) -> TokenStream {
    let header = &swarm.header;
    let (name, context_alias) = (&header.name, quote!(__SwarmContext));
    let entry = |alias: Ident, place: TokenStream, facts: &str, role: TokenStream| {
        let facts = probe(&alias, facts);
        let joins = |header| probe(&quote!((#alias, __swarm::#header, __swarm::#role)), "JOINS");
        let (context, dependencies) =
            (joins(quote!(WithContext<#context_alias>)), joins(quote!(WithDependencies<#name>)));
        quote!(__swarm::Entry { place: __swarm::Place::#place, facts: #facts, context: #context, dependencies: #dependencies })
    };
    let mut entries: Vec<_> = (0..swarm.members.len())
        .map(|index| {
            entry(agent_alias(index), quote!(Member(#index)), "AGENT_FACTS", quote!(AsAgent))
        })
        .collect();
    let mut next_tool = 0;
    for (index, flow) in swarm.flows.iter().enumerate() {
        for (position, step) in flow.steps.iter().enumerate() {
            if step.callee == Callee::Tool(next_tool) {
                let place = quote!(Step(#index, #position));
                entries.push(entry(tool_alias(next_tool), place, "TOOL_FACTS", quote!(AsTool)));
                next_tool += 1;
            }
        }
    }
    let context =
        option(header.context.as_ref().map(|context| written(&context.ty, &context_alias)));
    let dependencies = header
        .dependencies()
        .enumerate()
        .map(|(position, it)| written(&it.ty, &dependency_alias(position)));
    let (header_sound, is_context) = (header.sound, probe(&context_alias, "IS_CONTEXT"));
    let (graph_sound, all_routes) = (swarm.sound, swarm.all_routes);
    let fits = (0..swarm.flows.len()).map(|index| flow_types::fits(swarm, index));
    quote! {
        __swarm::Roster {
            context: #context,
            header_sound: #header_sound && #is_context,
            dependencies: &[#(#dependencies),*],
            entries: &[#(#entries),*],
            graph_sound: #graph_sound,
            all_routes: #all_routes,
            fits: &[#(#fits),*],
        }
    }
}

fn methods(swarm: &Swarm) -> TokenStream {
    let (model, environment) = (local("model"), local("environment"));
    let names: Vec<_> = swarm.header.shared.iter().map(|dependency| &dependency.name).collect();
    let types: Vec<_> = (0..names.len()).map(dependency_alias).collect();
    let flows = swarm.flows.iter().enumerate().map(|(index, flow)| {
        let (name, doc) = (&flow.name, rustdoc::flow(flow));
        let docs = flow.attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
        let (inputs, result) = (flow_inputs(index), flow_result(index));
        quote! {
            #(#docs)*
            #[doc = #doc]
            #[allow(non_upper_case_globals)]
            pub const #name: __swarm::Flow<Self, #inputs, #result> = __swarm::Flow::at(#index);
        }
    });
    quote! {
        /// Makes the swarm, from its model and the dependencies in its header.
        pub fn new(#model: __swarm::Model, #(#names: #types),*) -> __swarm::Swarm<Self> {
            let mut #environment = __SWARM_ROSTER.environment();
            #(__swarm::Probe::<#types>::provide(&mut #environment, #names);)*
            __swarm::Swarm::assemble(::core::clone::Clone::clone(__SWARM_GRAPH), __swarm_code(), #environment, #model)
        }

        /// The declaration as data.
        pub const fn graph() -> &'static __swarm::graph::Graph {
            __SWARM_GRAPH
        }

        #(#flows)*
    }
}

/// A function of its own, so that no guard can name a parameter of `new`.
fn code(swarm: &Swarm, Emitter { guards, templates, .. }: &Emitter<'_>) -> TokenStream {
    let agents = (0..swarm.members.len()).map(|index| probe(&agent_alias(index), "BUILD_AGENT"));
    let tools = (0..swarm.step_tools.len()).map(|index| probe(&tool_alias(index), "BUILD_TOOL"));
    quote! {
        fn __swarm_code() -> __swarm::Code {
            __swarm::code(&[#(#agents),*], &[#(#tools),*], &[#(#guards),*], &[#(#templates),*])
        }
    }
}

//! The constant `SwarmFacts`, which holds what the checks in `swarm-core` need besides the graph.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{alias, flow_types, subswarms};
use crate::support::{option, probe, written};
use crate::swarm::model::{Callee, Swarm};

pub fn expand(swarm: &Swarm) -> TokenStream {
    let Swarm { header, sound: graph_sound, all_routes, .. } = swarm;
    let context = option(header.context.as_ref().map(|it| written(&it.ty, &alias::context())));
    let (header_sound, is_context) = (header.sound, probe(&alias::context(), "IS_CONTEXT"));
    let dependencies = header
        .dependencies()
        .enumerate()
        .map(|(position, it)| written(&it.ty, &alias::dependency(position)));
    let (entries, all_found) = (entries(swarm), subswarms::all_found(swarm));
    let fits = (0..swarm.flows.len()).map(|index| flow_types::fits(swarm, index));
    quote! {
        __swarm::SwarmFacts {
            context: #context,
            header_sound: #header_sound && #is_context,
            dependencies: &[#(#dependencies),*],
            entries: &[#(#entries),*],
            graph_sound: #graph_sound && #all_found,
            all_routes: #all_routes,
            fits: &[#(#fits),*],
        }
    }
}

/// An `Entry` for each agent, for each tool at the first step that runs it, and for each subswarm.
fn entries(swarm: &Swarm) -> Vec<TokenStream> {
    let (name, context) = (&swarm.header.name, alias::context());
    let entry = |item: Ident, location: TokenStream, facts: &str, role: TokenStream| {
        let facts = probe(&item, facts);
        let joins = |header| probe(&quote!((#item, __swarm::#header, __swarm::#role)), "JOINS");
        let context = joins(quote!(WithContext<#context>));
        let dependencies = joins(quote!(WithDependencies<#name>));
        quote! {
            __swarm::Entry {
                location: __swarm::Location::#location,
                facts: #facts,
                context: #context,
                dependencies: #dependencies,
            }
        }
    };
    let mut entries = Vec::new();
    for index in 0..swarm.members.len() {
        let location = quote!(Member(#index));
        entries.push(entry(alias::agent(index), location, "AGENT_FACTS", quote!(AsAgent)));
    }
    let mut next_tool = 0;
    for (index, flow) in swarm.flows.iter().enumerate() {
        for (position, step) in flow.steps.iter().enumerate() {
            if step.callee == Callee::Tool(next_tool) {
                let location = quote!(Step(#index, #position));
                entries.push(entry(alias::tool(next_tool), location, "TOOL_FACTS", quote!(AsTool)));
                next_tool += 1;
            }
        }
    }
    entries.extend((0..swarm.subswarms.len()).map(|position| {
        entry(
            alias::subswarm(position),
            quote!(Subswarm(#position)),
            "SWARM_FACTS",
            quote!(AsSwarm),
        )
    }));
    entries
}

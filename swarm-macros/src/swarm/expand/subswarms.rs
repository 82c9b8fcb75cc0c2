//! Both sides of `swarms:`: the impls of a swarm that is included, and the constants that include it.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::Type;

use super::alias;
use super::graph::Emitter;
use crate::source::name;
use crate::spelling::type_text;
use crate::support::{Extent, check, forbid, local, pairs, probe, require};
use crate::swarm::model::{Subswarm, Swarm};
use crate::swarm::syntax::short_name;
use crate::types::peel;

/// The impls through which another swarm checks and includes this one.
pub fn as_item(swarm: &Swarm, emitter: &Emitter<'_>) -> TokenStream {
    let (header, environment) = (&swarm.header, local("environment"));
    let is_unit = |ty| matches!(peel(ty), Type::Tuple(tuple) if tuple.elems.is_empty());
    let has_context = header.context.as_ref().is_some_and(|context| !is_unit(&context.ty));
    let (name, whole) = (&header.name, alias::context());
    let context = Vec::from_iter(has_context.then_some(&whole));
    let dependencies: Vec<_> = (0..header.dependencies().count()).map(alias::dependency).collect();
    let (context_type, dependency_types) = (pairs(context.iter()), pairs(dependencies.iter()));
    let size = match (emitter.guards.len(), emitter.templates.len()) {
        _ if !swarm.subswarms.is_empty() => quote!(__SWARM_LINKER.size()),
        (guards, templates) => {
            quote!(__swarm::graph::Offsets::after(__SWARM_GRAPH, #guards, #templates))
        }
    };
    let flows = (0..swarm.flows.len()).map(|index| {
        let (inputs, result) = (alias::flow_inputs(index), alias::flow_result(index));
        quote! {
            impl<__Inputs, __Returns> __swarm::FlowSignature<#index> for #name
            where
                (#inputs, #result): __swarm::Pair<#name, #index, First = __Inputs, Second = __Returns>,
            {
                type Inputs = __Inputs;
                type Returns = __Returns;
            }
        }
    });
    quote! {
        impl __swarm::SwarmItem for #name {
            const GRAPH: &'static __swarm::graph::Graph = __SWARM_GRAPH;
            const SIZE: __swarm::graph::Offsets = #size;
            const FACTS: &'static __swarm::Facts =
                &__SWARM_FACTS.as_item(__SWARM_GRAPH, __SWARM_REPORT, #has_context);
            fn build() -> __swarm::Built {
                __swarm_code()
            }
            fn types() -> __swarm::Types {
                __swarm::Types::of::<#context_type, #dependency_types, (), ()>(&[])
            }
        }
        impl<__Header> __swarm::Joins<__Header, __swarm::AsSwarm> for #name
        where
            #(__Header: __swarm::Lends<#context>,)*
            #(__Header: __swarm::Supplies<#dependencies>,)*
        {
            fn expose(#environment: &mut __swarm::Environment) {
                #(<__Header as __swarm::Lends<#context>>::expose(#environment);)*
                #environment.include::<#whole>(__SWARM_FACTS.environment());
            }
        }
        #(#flows)*
    }
}

/// The constant `__SWARM_GRAPH`: `own`, and after it the graph of each subswarm.
pub fn graph(swarm: &Swarm, emitter: &Emitter<'_>, own: TokenStream) -> TokenStream {
    if swarm.subswarms.is_empty() {
        return quote!(const __SWARM_GRAPH: &__swarm::graph::Graph = &#own;);
    }
    let (members, flows, step_tools) =
        (swarm.members.len(), swarm.flows.len(), swarm.step_tools.len());
    let (guards, templates) = (emitter.guards.len(), emitter.templates.len());
    let included = swarm.subswarms.iter().zip(&emitter.entry_guards).enumerate();
    let included = included.map(|(position, (subswarm, requires))| {
        let (name, alias) = (name(short_name(&subswarm.path)), alias::subswarm(position));
        let [graph, size, facts] = ["GRAPH", "SWARM_SIZE", "SWARM_FACTS"].map(|it| probe(&alias, it));
        quote!(__swarm::Included { name: #name, graph: #graph, size: #size, facts: #facts, requires: #requires })
    });
    let entries =
        swarm.subswarms.iter().enumerate().map(|(position, it)| entry(swarm, position, it));
    let flow_checks = swarm.included_flows.iter().map(|flow| {
        let (position, name) = (flow.subswarm, name(short_name(&flow.path)));
        let call =
            Extent::of(&flow.path).call("require_flow", quote!(__SWARM_LINKER, #position, #name));
        check(quote!(#call;))
    });
    quote! {
        #(#entries)* #(#flow_checks)*
        const __SWARM_LINKER: &__swarm::Linker = &__swarm::Linker {
            own: __swarm::graph::Offsets {
                members: #members,
                flows: #flows,
                step_tools: #step_tools,
                swarms: 0,
                guards: #guards,
                templates: #templates,
            },
            included: &[#(#included),*],
        };
        const __SWARM_OWN: &__swarm::graph::Graph = &#own;
        const __SWARM_COUNTS: __swarm::Counts = __SWARM_LINKER.counts();
        #[allow(long_running_const_eval)]
        const __SWARM_INNER: &__swarm::InnerLists<
            { __SWARM_COUNTS.bytes },
            { __SWARM_COUNTS.handoffs },
            { __SWARM_COUNTS.redirects },
            { __SWARM_COUNTS.steps },
        > = &__SWARM_LINKER.inner_lists();
        #[allow(long_running_const_eval)]
        const __SWARM_OUTER: &__swarm::OuterLists<
            { __SWARM_LINKER.size().members },
            { __SWARM_LINKER.size().flows },
            { __SWARM_LINKER.size().step_tools },
            { __SWARM_LINKER.size().swarms },
        > = &__SWARM_LINKER.outer_lists(__SWARM_OWN, __SWARM_INNER.remaining());
        const __SWARM_GRAPH: &__swarm::graph::Graph = &__SWARM_OUTER.graph(__SWARM_LINKER, __SWARM_OWN);
    }
}

/// The alias of an entry, the checks that it is a swarm and can be entered, and its agents' indices.
fn entry(swarm: &Swarm, position: usize, Subswarm { path, entered, .. }: &Subswarm) -> TokenStream {
    let (text, alias) = (type_text(path), alias::subswarm(position));
    let problem = format!("`{text}` is an agent, not a swarm");
    let mut statements = forbid(path, probe(&alias, "IS_AGENT"), &problem, "list it in `agents:`");
    let (problem, help) =
        (format!("`{text}` is not a swarm"), "name a type that `swarm!` declares");
    statements.extend(require(path, probe(&alias, "IS_SWARM"), &problem, help));
    if let Some(token) = entered {
        let (graph, facts) = (probe(&alias, "GRAPH"), probe(&alias, "SWARM_FACTS"));
        statements.extend(require(
            token,
            quote!(#graph.start.is_some() || !#facts.sound),
            &format!("`{token}` has no start agent, so nobody in it can take a conversation over"),
            &format!("give it a `start:`, or name one of its flows, as in `{token}::its_flow`"),
        ));
    }
    let (check, name) = (check(statements), &swarm.header.name);
    let (agent, inner) = (quote!(__Agent), quote!(__swarm::HasAgent<__Agent>));
    let outer = quote!(__swarm::HasAgent<(#alias, #agent)>);
    let body = quote! {
        const INDEX: __swarm::primitive::usize =
            __SWARM_LINKER.at(#position).members + <#alias as #inner>::INDEX;
    };
    // On the entry, where a conflict with the same swarm under another name belongs.
    let agents = quote_spanned! {short_name(path).span()=>
        impl<#agent> #outer for (#name) where #alias: (#inner) { #body }
    };
    quote!(type #alias = #path; #check #agents)
}

/// Whether every subswarm has the start and the flows that this swarm names.
pub fn all_found(swarm: &Swarm) -> TokenStream {
    let graph = |position| probe(&alias::subswarm(position), "GRAPH");
    let entered = swarm.subswarms.iter().enumerate().filter(|(_, it)| it.entered.is_some());
    let entered = entered.map(|(position, _)| graph(position));
    let flows = swarm.included_flows.iter().map(|flow| {
        let (graph, name) = (graph(flow.subswarm), name(short_name(&flow.path)));
        quote!(__swarm::has_flow(#graph, #name))
    });
    quote!(true #(&& #entered.start.is_some())* #(&& #flows)*)
}

/// The index in the whole graph of an agent, or of the start of a subswarm.
pub fn agent_index(swarm: &Swarm, agent: usize) -> TokenStream {
    swarm
        .subswarm_at(agent)
        .map_or(quote!(#agent), |position| quote!(__SWARM_LINKER.start(#position)))
}

/// The index of an included flow in its own swarm.
fn local_flow_index(swarm: &Swarm, index: usize) -> TokenStream {
    let flow = &swarm.included_flows[index];
    let (graph, name) =
        (probe(&alias::subswarm(flow.subswarm), "GRAPH"), name(short_name(&flow.path)));
    quote!(__swarm::flow_index(#graph, #name))
}

/// The index of an included flow in the whole graph.
pub fn flow_index(swarm: &Swarm, index: usize) -> TokenStream {
    let (position, local) = (swarm.included_flows[index].subswarm, local_flow_index(swarm, index));
    quote!(__SWARM_LINKER.at(#position).flows + #local)
}

/// What an included flow takes and gives.
pub fn flow_signature(swarm: &Swarm, index: usize) -> (TokenStream, TokenStream) {
    let alias = alias::subswarm(swarm.included_flows[index].subswarm);
    let local = local_flow_index(swarm, index);
    let signature = quote!(<#alias as __swarm::FlowSignature<{ #local }>>);
    (quote!(#signature::Inputs), quote!(#signature::Returns))
}

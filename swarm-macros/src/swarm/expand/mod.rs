//! What `swarm!` generates: the swarm's type, its constructor, and the run of the validator.

mod alias;
mod editor;
mod flow_types;
mod flows;
mod graph;
mod header;
mod items;
mod rustdoc;
mod subswarms;
mod swarm_facts;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use self::graph::Emitter;
use super::model::Swarm;
use crate::support::{anonymous, local, probe};

pub fn swarm(swarm: &Swarm) -> TokenStream {
    let header = &swarm.header;
    let (attributes, visibility, name) = (&header.attributes, &header.visibility, &header.name);
    let mut emitter = Emitter::new(swarm);
    let own = emitter.graph();
    let (graph, as_item) =
        (subswarms::graph(swarm, &emitter, own), subswarms::as_item(swarm, &emitter));
    let (header_items, items, swarm_facts) =
        (header::expand(header), items::expand(swarm), swarm_facts::expand(swarm));
    let flow_aliases = (0..swarm.flows.len()).map(|index| flow_types::aliases(swarm, index));
    let (methods, code, checks) = (methods(swarm), code(swarm, &emitter), &emitter.checks);
    let (mentions, listing) = (&swarm.mentions, rustdoc::swarm(swarm));
    let paths: Vec<_> = swarm.members.iter().map(|member| &member.path).chain(mentions).collect();
    let for_editor = editor::expressions(swarm);
    let generated = anonymous(
        &header.krate,
        quote! {
            #for_editor
            #header_items #items #(#flow_aliases)*
            #graph
            const __SWARM_FACTS: &__swarm::SwarmFacts = &#swarm_facts;
            #[allow(long_running_const_eval)]
            const __SWARM_REPORT: &__swarm::Report =
                &__SWARM_FACTS.check(__SWARM_GRAPH, &mut [0; __swarm::scratch_len(__SWARM_GRAPH)]);
            #checks #code #as_item
            impl #name { #methods }

            // Lets an editor follow and rename each name. The compiler would repeat its errors.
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
        #(#conditions)*
        #generated
        #(#attributes)*
        #[doc = #listing]
        #[allow(dead_code, missing_debug_implementations, clippy::doc_markdown)]
        #visibility struct #name;
    }
}

fn methods(swarm: &Swarm) -> TokenStream {
    let (model, environment) = (local("model"), local("environment"));
    let names: Vec<_> = swarm.header.shared.iter().map(|dependency| &dependency.name).collect();
    let types: Vec<_> = (0..names.len()).map(alias::dependency).collect();
    let flows = swarm.flows.iter().enumerate().map(|(index, flow)| {
        let (name, doc) = (&flow.name, rustdoc::flow(flow));
        let docs = flow.attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
        let (inputs, result) = (alias::flow_inputs(index), alias::flow_result(index));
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
            let mut #environment = __SWARM_FACTS.environment();
            #(__swarm::Probe::<#types>::provide(&mut #environment, #names);)*
            __swarm::Swarm::assemble(::core::clone::Clone::clone(__SWARM_GRAPH), __swarm_code().code, #environment, #model)
        }

        /// The declaration as data.
        pub const fn graph() -> &'static __swarm::graph::Graph {
            __SWARM_GRAPH
        }

        #(#flows)*
    }
}

/// A function of its own, so that no guard can name a parameter of `new`.
fn code(
    swarm: &Swarm,
    Emitter { guards, templates, expressions, .. }: &Emitter<'_>,
) -> TokenStream {
    let agents = (0..swarm.members.len()).map(|index| probe(&alias::agent(index), "BUILD_AGENT"));
    let tools = (0..swarm.step_tools.len()).map(|index| probe(&alias::tool(index), "BUILD_TOOL"));
    let included = (0..swarm.subswarms.len()).map(|it| probe(&alias::subswarm(it), "BUILD_SWARM"));
    let included =
        (included.len() > 0).then(|| quote!(.including(__SWARM_LINKER, &[#(#included),*])));
    let (guards, templates) = (closures(guards, "Predicate"), closures(templates, "Formatter"));
    let expressions = expressions.iter().map(|flow| closures(flow, "Evaluator"));
    quote! {
        fn __swarm_code() -> __swarm::Built {
            __swarm::code(&[#(#agents),*], &[#(#tools),*], #guards, #templates, &[#(#expressions),*]) #included
        }
    }
}

/// A slice of function pointers of the type `kind`, each in a constant of its own. An incremental
/// build hashes a function's types once for each closure in it, which would take quadratic time.
fn closures(closures: &[TokenStream], kind: &str) -> TokenStream {
    let kind = format_ident!("{kind}");
    quote!(&[#({ const __SWARM_CLOSURE: __swarm::#kind = #closures; __SWARM_CLOSURE }),*])
}

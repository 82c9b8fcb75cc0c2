//! A copy of each expression for rust-analyzer, so that it completes and renames fields in them.
//!
//! It cannot evaluate the constants in the aliases of `flow_types`, so here each output gets its
//! type by inference. The compiler never sees this code.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;

use super::alias;
use crate::source::mention;
use crate::support::local;
use crate::swarm::model::{Callee, Swarm};
use crate::swarm::syntax::Branch;

/// How many flows down it looks. This also ends a cycle.
const DEPTH: usize = 4;

/// This must come first in the expansion. To complete a word, rust-analyzer expands the macro with
/// and without a marker in it, and expects the word at the same offset in both.
pub fn expressions(swarm: &Swarm) -> TokenStream {
    let header = &swarm.header;
    let context = header.context.iter().map(|it| (&it.name, alias::context()));
    let dependencies = header.dependencies().enumerate();
    let given = context.chain(dependencies.map(|(at, it)| (&it.name, alias::dependency(at))));
    let mut body: TokenStream =
        given.map(|(name, ty)| quote!(let #name = __swarm::any::<&#ty>();)).collect();
    for member in &swarm.members {
        let handoffs = member.handoffs.iter().map(|handoff| &handoff.guard);
        let redirects = member.redirects.iter().map(|redirect| &redirect.guard);
        let guards = handoffs.chain(redirects).chain([&member.requires]).flatten();
        body.extend(guards.map(|guard| reading(guard, TokenStream::new())));
    }
    let entry_guards = swarm.subswarms.iter().flat_map(|subswarm| &subswarm.requires);
    body.extend(entry_guards.map(|guard| reading(guard, TokenStream::new())));
    for (index, flow) in swarm.flows.iter().enumerate() {
        let over_outputs = |expression: &Expr, count: usize| {
            let bindings = flow.steps[..count].iter().enumerate().filter_map(|(position, step)| {
                let variable = mention(expression, &step.output_name()?)?;
                let value = output(swarm, index, position, DEPTH);
                Some(quote!(let #variable = #value;))
            });
            reading(expression, bindings.collect())
        };
        for (position, step) in flow.steps.iter().enumerate() {
            if let Branch::Match(written, _) = &step.branch {
                body.extend(over_outputs(&written.choice, position));
            }
            for input in step.inputs.iter().filter(|input| step.named && input.is_field()) {
                let (variable, field) = (local("output"), &input.field);
                let value = output(swarm, index, input.source, DEPTH);
                body.extend(quote!({ let #variable = #value; let _ = &#variable #field; }));
            }
        }
        body.extend(flow.until.iter().map(|until| over_outputs(until, flow.steps.len())));
    }
    let flows = &swarm.flow_mentions;
    quote!(#[cfg(rust_analyzer)] fn __swarm_expressions() { #(let _ = #flows;)* #body })
}

fn reading(expression: &Expr, bindings: TokenStream) -> TokenStream {
    let history = mention(expression, "history").into_iter();
    quote!({ #(let #history = __swarm::any::<&__swarm::History>();)* #bindings let _ = #expression; })
}

fn output(swarm: &Swarm, flow: usize, position: usize, depth: usize) -> TokenStream {
    let step = &swarm.flows[flow].steps[position];
    let returned = |item| quote!(__swarm::any::<<#item as __swarm::Signature<true>>::Returns>());
    let one = match step.callee {
        Callee::Agent(index) => returned(alias::agent(index)),
        Callee::Tool(index) => {
            let returned = returned(alias::tool(index));
            quote!(__swarm::Returned(#returned).swarm_split().ok().unwrap().0)
        }
        Callee::Flow(inner) if depth > 0 => {
            let steps = swarm.flows[inner].result_steps().into_iter();
            let outputs = steps.map(|position| output(swarm, inner, position, depth - 1));
            quote!((#(#outputs),*))
        }
        _ => {
            let output = alias::step_output(flow, position);
            return quote!(__swarm::any::<#output>());
        }
    };
    step.prefix.wrap(
        one,
        |value| quote!(__swarm::Ok::<_, __swarm::StepError>(#value)),
        |value| quote!(__swarm::Vec::from([#value])),
    )
}

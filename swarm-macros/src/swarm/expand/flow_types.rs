//! The types of a flow's inputs and outputs, as aliases that the compiler works out.
//!
//! A type cannot come from a `const fn`, so [`parameters`] and [`result`] restate for types what
//! `graph/signature.rs` in `swarm-core` decides for everything else. The `step_types` tests hold
//! the two together.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::alias;
use crate::support::{probe, step_output};
use crate::swarm::model::{Callee, Flow, Step, Swarm};

pub fn aliases(swarm: &Swarm, index: usize) -> TokenStream {
    let flow = &swarm.flows[index];
    let steps = flow.steps.iter().enumerate().map(|(position, step)| {
        let (inputs_type, one) = signature(swarm, index, step.callee);
        let output_type = if step.each { quote!(__swarm::Vec<#one>) } else { one };
        let (inputs, output) =
            (alias::step_inputs(index, position), alias::step_output(index, position));
        quote!(type #inputs = #inputs_type; type #output = #output_type;)
    });
    let (flow_inputs, flow_result) = (alias::flow_inputs(index), alias::flow_result(index));
    let (parameters, result) = (parameters(index, flow), result(index, flow));
    quote!(#(#steps)* type #flow_inputs = #parameters; type #flow_result = #result;)
}

/// The parameters of the first step in the first stage that has any.
fn parameters(index: usize, flow: &Flow) -> TokenStream {
    let steps = stage(flow, 0).map(|position| alias::step_inputs(index, position));
    steps.rfold(quote!(()), |later, inputs| quote!(<#inputs as __swarm::Pairs>::Or<#later>))
}

/// The output of the `yield` step, or else of the last stage.
fn result(index: usize, flow: &Flow) -> TokenStream {
    let steps = match (flow.yields, flow.steps.last()) {
        (Some(position), _) => vec![position],
        (None, last) => stage(flow, last.map_or(0, |step| step.stage)).collect(),
    };
    let outputs = steps.iter().map(|position| alias::step_output(index, *position));
    if steps.len() == 1 { quote!(#(#outputs)*) } else { quote!((#(#outputs),*)) }
}

fn stage(flow: &Flow, stage: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..flow.steps.len()).filter(move |position| flow.steps[*position].stage == stage)
}

/// What a callee takes and gives.
fn signature(swarm: &Swarm, caller: usize, callee: Callee) -> (TokenStream, TokenStream) {
    let of = |alias: Ident| {
        let is_item = probe(&alias, "IS_ITEM");
        quote!(<#alias as __swarm::Signature<{ #is_item }>>)
    };
    match callee {
        Callee::Agent(index) => {
            let signature = of(alias::agent(index));
            (quote!(#signature::Inputs), quote!(#signature::Returns))
        }
        Callee::Tool(index) => {
            let signature = of(alias::tool(index));
            (quote!(#signature::Inputs), step_output(&quote!(#signature::Returns)))
        }
        // The validator reports the cycle, which the aliases must not have.
        Callee::Flow(index) if contains(swarm, index, |inner| inner == caller) => {
            (quote!(()), quote!(()))
        }
        Callee::Flow(index) => {
            let (inputs, result) = (alias::flow_inputs(index), alias::flow_result(index));
            (quote!(#inputs), quote!(#result))
        }
        Callee::User => (quote!(()), quote!(__swarm::String)),
    }
}

/// Whether `test` holds for the flow `outer` or for any flow inside it.
fn contains(swarm: &Swarm, outer: usize, test: impl Fn(usize) -> bool) -> bool {
    let (mut found, mut next) = (vec![outer], 0);
    while let Some(&flow) = found.get(next) {
        next += 1;
        for step in &swarm.flows[flow].steps {
            match step.callee {
                Callee::Flow(inner) if !found.contains(&inner) => found.push(inner),
                _ => {}
            }
        }
    }
    found.into_iter().any(test)
}

/// The `Fit` of each step, or of none if the flow's types are unknown.
pub fn fits(swarm: &Swarm, index: usize) -> TokenStream {
    if contains(swarm, index, |flow| !swarm.flows[flow].sound) {
        return quote!(&[]);
    }
    let steps = swarm.flows[index].steps.iter().enumerate();
    let fits = steps.map(|(position, step)| fit(index, position, step));
    quote!(&[#(#fits),*])
}

fn fit(flow: usize, position: usize, step: &Step) -> TokenStream {
    let parameters = alias::step_inputs(flow, position);
    if step.stage == 0 {
        let given = alias::flow_inputs(flow);
        let fits = probe(&quote!((#given, #parameters)), "FEEDS_ALL");
        return quote!(__swarm::Fit::of(true, &[#fits]));
    }
    let is_list = match step.inputs.first() {
        Some(list) if step.each => probe(&alias::step_output(flow, *list), "IS_LIST"),
        _ => quote!(true),
    };
    let mut rest = quote!(#parameters);
    let fits = step.inputs.iter().enumerate().map(|(slot, source)| {
        let (given, taken) =
            (alias::step_output(flow, *source), quote!(<#rest as __swarm::Pairs>::Head));
        rest = quote!(<#rest as __swarm::Pairs>::Tail);
        let fact = if step.each && slot == 0 { "FEEDS_EACH" } else { "FEEDS" };
        probe(&quote!((#given, #taken)), fact)
    });
    quote!(__swarm::Fit::of(#is_list, &[#(#fits),*]))
}

//! The types of a flow's inputs and outputs, as aliases that the compiler works out.
//!
//! A type cannot come from a `const fn`, so [`aliases`] restates two rules of `graph/signature.rs`
//! in `swarm-core`: whose parameters a flow takes, and whose outputs are its result. The
//! `step_types` tests hold the two together.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::alias;
use crate::support::{local, probe, step_output};
use crate::swarm::model::{Callee, Step, Swarm};

pub fn aliases(swarm: &Swarm, index: usize) -> TokenStream {
    let flow = &swarm.flows[index];
    let steps = flow.steps.iter().enumerate().map(|(position, step)| {
        let (inputs_type, one) = signature(swarm, index, step.callee);
        let has_alternatives = flow.steps[position..].iter().take(2).any(Step::is_alternative);
        let output_type = step.prefix.wrap(
            if has_alternatives { owned_text(&one) } else { one },
            |ty| quote!(__swarm::Result<#ty, __swarm::StepError>),
            |ty| quote!(__swarm::Vec<#ty>),
        );
        let fields = field_facts(index, position, step);
        let (inputs, output) =
            (alias::step_inputs(index, position), alias::step_output(index, position));
        quote!(type #inputs = #inputs_type; type #output = #output_type; #fields)
    });
    let (flow_inputs, flow_result) = (alias::flow_inputs(index), alias::flow_result(index));
    // The parameters are those of the first step in the first stage that has any.
    let first_stage = flow.stage(0).map(|position| alias::step_inputs(index, position));
    let parameters =
        first_stage.rfold(quote!(()), |later, it| quote!(<#it as __swarm::Pairs>::Or<#later>));
    // With no trailing comma, these parentheses make a tuple only of several outputs.
    let outputs = flow.result_steps().into_iter().map(|it| alias::step_output(index, it));
    quote!(#(#steps)* type #flow_inputs = #parameters; type #flow_result = (#(#outputs),*);)
}

/// `String` for `&str`, so that a tool with a fixed text can stand in for an agent.
fn owned_text(ty: &TokenStream) -> TokenStream {
    let is_str = probe(&quote!((#ty, &'static __swarm::primitive::str)), "SAME");
    quote!(__swarm::If<(), { #is_str }, __swarm::String, #ty>)
}

/// The type of the step's parameter at `slot`.
fn parameter(flow: usize, position: usize, slot: usize) -> TokenStream {
    let parameters = alias::step_inputs(flow, position);
    let rest = (0..slot).fold(quote!(#parameters), |it, _| quote!(<#it as __swarm::Pairs>::Tail));
    quote!(<#rest as __swarm::Pairs>::Head)
}

/// A constant for each input that is a field.
fn field_facts(flow: usize, position: usize, step: &Step) -> TokenStream {
    let inputs = step.inputs.iter().enumerate().filter(|(_, input)| input.is_field());
    let constants = inputs.map(|(slot, input)| {
        let (name, taken) = (alias::field(flow, position, slot), parameter(flow, position, slot));
        let (source, path) = (alias::step_output(flow, input.source), &input.field);
        let (output, field) = (local("output"), local("field"));
        let feeds =
            if step.prefix.each && slot == 0 { quote!(swarm_feeds_each) } else { quote!(swarm_feeds) };
        quote! {
            const #name: __swarm::FieldFacts = __swarm::field_facts(|#output: #source| {
                let #field = __swarm::FieldOf::<_, #taken>::new(&#output #path);
                (#field.#feeds(), #field.swarm_is_list(), #field.swarm_saves(), #field.swarm_searched())
            });
        }
    });
    constants.collect()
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
        Callee::Included(index) => super::subswarms::flow_signature(swarm, index),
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
    let mut first = 0;
    let fits = swarm.flows[index].steps.iter().enumerate().map(|(position, step)| {
        let fit = fit(index, position, step);
        if !step.is_alternative() {
            first = position;
            return fit;
        }
        let (wanted, given) =
            (alias::step_output(index, first), alias::step_output(index, position));
        let same = probe(&quote!((#wanted, #given)), "SAME");
        quote!(#fit.and_output(#same))
    });
    quote!(&[#(#fits),*])
}

fn fit(flow: usize, position: usize, step: &Step) -> TokenStream {
    if step.stage == 0 {
        let (given, parameters) = (alias::flow_inputs(flow), alias::step_inputs(flow, position));
        let fits = probe(&quote!((#given, #parameters)), "FEEDS_ALL");
        return quote!(__swarm::Fit::of(true, &[#fits]));
    }
    let facts = |slot| alias::field(flow, position, slot);
    let is_list = match step.inputs.first().filter(|_| step.prefix.each) {
        Some(list) if list.is_field() => {
            let facts = facts(0);
            quote!(#facts.is_list)
        }
        Some(list) => probe(&alias::step_output(flow, list.source), "IS_LIST"),
        None => quote!(true),
    };
    let fits = step.inputs.iter().enumerate().map(|(slot, input)| {
        if input.is_field() {
            let facts = facts(slot);
            return quote!(#facts.feeds);
        }
        let (given, taken) =
            (alias::step_output(flow, input.source), parameter(flow, position, slot));
        let fact = if step.prefix.each && slot == 0 { "FEEDS_EACH" } else { "FEEDS" };
        probe(&quote!((#given, #taken)), fact)
    });
    quote!(__swarm::Fit::of(#is_list, &[#(#fits),*]))
}

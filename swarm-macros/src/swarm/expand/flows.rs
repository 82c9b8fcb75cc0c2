//! The constant `Flow`s, and the code of their `match` expressions and fields.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::alias;
use super::graph::Emitter;
use super::subswarms::flow_index;
use crate::data::contents::forbid_skipped;
use crate::docs::Description;
use crate::source::{mention, name};
use crate::spelling::expression_text;
use crate::support::{bind_history, check, list, local, option, probe, require, text};
use crate::swarm::model::{Callee, Flow, Step};
use crate::swarm::syntax::{self, Branch, Try};

impl Emitter<'_> {
    pub(super) fn flow(&mut self, index: usize, flow: &Flow) -> TokenStream {
        self.location(&flow.name, quote!(Flow(#index)));
        for (position, step) in flow.steps.iter().enumerate() {
            self.location(&step.path, quote!(Step(#index, #position)));
        }
        self.expressions.push(Vec::new());
        let mut fields = TokenStream::new();
        let steps = list(flow.steps.iter().enumerate().map(|(position, step)| {
            // A fallback shares the fields of the step before it, unless it names its own inputs.
            if step.named || !matches!(step.branch, Branch::Fallback) {
                fields = self.fields(index, position, step);
            }
            self.step(index, step, &fields)
        }));
        let outputs = self.bind_outputs(index, &flow.until, flow.steps.len(), "`until`");
        let repeat = option(flow.repeat.as_ref().map(|rounds| {
            self.location(rounds, quote!(Repeat(#index)));
            let until = self.guard(flow.until.as_ref(), outputs);
            quote!(__swarm::graph::Repeat { rounds: #rounds, until: #until })
        }));
        let (name, description) = (text(name(&flow.name)), text(Description::of(&flow.attributes)));
        let aliases = list(flow.attributes.iter().filter_map(syntax::alias).map(text));
        let (yields, untrusted) = (option(flow.yields), flow.untrusted);
        quote! {
            __swarm::graph::Flow {
                name: #name,
                aliases: #aliases,
                tool_name: #name,
                description: #description,
                steps: #steps,
                repeat: #repeat,
                yields: #yields,
                untrusted: #untrusted,
            }
        }
    }

    fn step(&mut self, flow: usize, step: &Step, fields: &TokenStream) -> TokenStream {
        let Step { stage, prefix, named, .. } = step;
        let callee = match step.callee {
            Callee::Agent(index) => quote!(Agent(#index)),
            Callee::Tool(index) => quote!(Tool(#index)),
            Callee::Flow(index) => quote!(Flow(#index)),
            Callee::Included(index) => {
                let index = flow_index(self.swarm, index);
                quote!(Flow(#index))
            }
            Callee::User => quote!(User),
        };
        let tries = match prefix.tries {
            Try::Never => quote!(Never),
            Try::Run => quote!(Run),
            Try::List => quote!(List),
        };
        let (each, branch) = (prefix.each, self.branch(flow, step));
        let inputs = list(step.inputs.iter().map(|input| input.source));
        quote! {
            __swarm::graph::Step {
                callee: __swarm::graph::Callee::#callee,
                stage: #stage,
                each: #each,
                inputs: #inputs,
                named: #named,
                fields: #fields,
                tries: __swarm::graph::Try::#tries,
                branch: __swarm::graph::Branch::#branch,
            }
        }
    }

    fn branch(&mut self, flow: usize, step: &Step) -> TokenStream {
        match &step.branch {
            Branch::Always => quote!(Always),
            Branch::Fallback => quote!(Fallback),
            Branch::Arm(pattern) => {
                let pattern = text(pattern);
                quote!(Arm { pattern: #pattern })
            }
            Branch::Match(written, pattern) => {
                let (choice, pattern) = (&written.choice, text(pattern));
                let earlier = self.swarm.flows[flow].stage(step.stage).start;
                let (history, header) = (bind_history(choice), self.bind_header(choice));
                let outputs = self.bind_outputs(flow, choice, earlier, "`match`");
                let body = quote!(#history #header #outputs __swarm::arm(#choice));
                let subject = self.expression(flow, &written.subject, body);
                quote!(Match { subject: #subject, pattern: #pattern })
            }
        }
    }

    /// A field is read from the typed output, so no serde attribute can change which one is meant.
    fn fields(&mut self, flow: usize, position: usize, step: &Step) -> TokenStream {
        let inputs = step.inputs.iter().enumerate().filter(|(_, input)| input.is_field());
        list(inputs.map(|(slot, input)| {
            let (output, field, token) = (local("output"), &input.field, &input.token);
            let (written, facts) = (quote!(#token #field), alias::field(flow, position, slot));
            let reader = format!("`{}`", expression_text(&written));
            let (decode, mut checks) = decode(flow, input.source, token, &reader);
            let problem =
                format!("{reader} cannot be an argument, because its type cannot be saved");
            let help = "add `#[data]` to that type";
            checks.extend(require(&written, quote!(#facts.saves), &problem, help));
            checks.extend(forbid_skipped(&written, quote!(#facts.skipped)));
            self.checks.extend(check(checks));
            let body = quote! {
                let #output = #decode;
                __swarm::FieldOf::<_, ()>::new(&#output #field).swarm_encode()
            };
            let path = self.expression(flow, expression_text(field).trim_start_matches('.'), body);
            quote!(__swarm::graph::Field { input: #slot, path: #path })
        }))
    }

    fn expression(&mut self, flow: usize, source: &str, body: TokenStream) -> TokenStream {
        let (scope, arguments) = (local("scope"), local("arguments"));
        let (id, source) = (self.expressions[flow].len(), text(source));
        self.expressions[flow].push(quote!(|#scope, #arguments| { #body }));
        quote!(__swarm::graph::Expression { id: #id, source: #source })
    }

    /// Decodes the outputs that `tokens` mention, of the flow's first `count` steps.
    fn bind_outputs(
        &mut self,
        flow: usize,
        tokens: &impl ToTokens,
        count: usize,
        reader: &str,
    ) -> TokenStream {
        let (steps, mut bindings) = (&self.swarm.flows[flow].steps[..count], TokenStream::new());
        for (position, step) in steps.iter().enumerate() {
            let Some(name) = step.output_name() else { continue };
            let is_latest =
                steps[position + 1..].iter().all(|it| it.output_name().as_ref() != Some(&name));
            if let Some(variable) = mention(tokens, &name).filter(|_| is_latest) {
                let (decode, checks) = decode(flow, position, &variable, reader);
                self.checks.extend(check(checks));
                bindings.extend(quote!(let #variable = #decode;));
            }
        }
        bindings
    }
}

/// The typed output of the step at `position`, and the check that `reader` can read it.
fn decode(flow: usize, position: usize, token: &Ident, reader: &str) -> (TokenStream, TokenStream) {
    let (arguments, output) = (local("arguments"), alias::step_output(flow, position));
    let problem = format!(
        "{reader} cannot read the output of `{}`, because its type cannot be deserialised",
        name(token)
    );
    let [decode, encode] = ["decode", "encode"].map(|it| probe(&output, it));
    (
        quote!(__swarm::read_output(#arguments, (__SWARM_GRAPH, #flow, #position), #decode, #encode)?),
        require(token, probe(&output, "DESERIALIZES"), &problem, "add `#[data]` to that type"),
    )
}

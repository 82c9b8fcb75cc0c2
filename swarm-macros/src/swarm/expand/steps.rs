//! A flow's constant steps, and the code of their `match` expressions and fields.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::alias;
use crate::data::skips::require_whole;
use crate::source::{mention, name};
use crate::spelling::expression_text;
use crate::support::{bind_history, check, list, local, probe, require, text};
use crate::swarm::model::{Flow, Step};
use crate::swarm::syntax::{Branch, Try};

/// Writes out the steps of one flow.
pub struct Steps<'a> {
    index: usize,
    flow: &'a Flow,
    /// The statements that bind what every condition of the swarm reads.
    bindings: &'a dyn Fn(&syn::Expr) -> TokenStream,
    /// The fields of the latest step, which a fallback shares unless it names its own inputs.
    fields: TokenStream,
    pub expressions: Vec<TokenStream>,
    pub checks: TokenStream,
}

impl<'a> Steps<'a> {
    pub fn new(
        index: usize,
        flow: &'a Flow,
        bindings: &'a dyn Fn(&syn::Expr) -> TokenStream,
    ) -> Self {
        let (fields, expressions, checks) = Default::default();
        Self { index, flow, bindings, fields, expressions, checks }
    }

    pub fn step(&mut self, position: usize, callee: TokenStream) -> TokenStream {
        let step = &self.flow.steps[position];
        if step.named || !matches!(step.branch, Branch::Fallback) {
            self.fields = self.fields(position, step);
        }
        let branch = self.branch(step);
        let Step { stage, prefix, named, .. } = step;
        let tries = match prefix.tries {
            Try::Never => quote!(Never),
            Try::Run => quote!(Run),
            Try::List => quote!(List),
        };
        let (each, fields) = (prefix.each, &self.fields);
        let inputs = list(step.inputs.iter().map(|input| input.source));
        quote! {
            __swarm::graph::Step {
                callee: #callee,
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

    fn branch(&mut self, step: &Step) -> TokenStream {
        match &step.branch {
            Branch::Always => quote!(Always),
            Branch::Fallback => quote!(Fallback),
            Branch::Arm(pattern) => {
                let pattern = text(pattern);
                quote!(Arm { pattern: #pattern })
            }
            Branch::Match(written, pattern) => {
                let (choice, pattern) = (&written.choice, text(pattern));
                let earlier = self.flow.steps.partition_point(|other| other.stage < step.stage);
                let (history, given) = (bind_history(choice), (self.bindings)(choice));
                let outputs = self.bind_outputs(choice, earlier, "`match`");
                let body = quote!(#history #given #outputs __swarm::arm(#choice));
                let subject = self.expression(&written.subject, body);
                quote!(Match { subject: #subject, pattern: #pattern })
            }
        }
    }

    /// A field is read from the typed output, so no serde attribute can change which one is meant.
    fn fields(&mut self, position: usize, step: &Step) -> TokenStream {
        let inputs = step.inputs.iter().enumerate().filter(|(_, input)| input.is_field());
        list(inputs.map(|(slot, input)| {
            let (output, field, token) = (local("output"), &input.field, &input.token);
            let (written, facts) =
                (quote!(#token #field), alias::field(self.index, position, slot));
            let spelt = expression_text(&written);
            let (decode, mut checks) = self.decode(token, input.source, &format!("`{spelt}`"));
            let problem =
                format!("`{spelt}` cannot be an argument, because its type cannot be saved");
            checks.extend(require(
                &written,
                quote!(#facts.saves),
                &problem,
                "add `#[data]` to that type",
            ));
            checks.extend(require_whole(&written, quote!(#facts.skipped)));
            self.checks.extend(check(checks));
            let body = quote! {
                let #output = #decode;
                __swarm::FieldOf::<_, ()>::new(&#output #field).swarm_encode()
            };
            let path = self.expression(expression_text(field).trim_start_matches('.'), body);
            quote!(__swarm::graph::Field { input: #slot, path: #path })
        }))
    }

    fn expression(&mut self, source: &str, body: TokenStream) -> TokenStream {
        let (scope, arguments) = (local("scope"), local("arguments"));
        let (id, source) = (self.expressions.len(), text(source));
        self.expressions.push(quote!(|#scope, #arguments| { #body }));
        quote!(__swarm::graph::Expression { id: #id, source: #source })
    }

    /// Decodes the outputs that `tokens` mention, of the first `count` steps.
    pub fn bind_outputs(
        &mut self,
        tokens: &impl ToTokens,
        count: usize,
        reader: &str,
    ) -> TokenStream {
        let (steps, mut bindings) = (&self.flow.steps[..count], TokenStream::new());
        for (position, step) in steps.iter().enumerate() {
            let Some(name) = step.output_name() else { continue };
            let is_latest =
                steps[position + 1..].iter().all(|it| it.output_name().as_ref() != Some(&name));
            if let Some(variable) = mention(tokens, &name).filter(|_| is_latest) {
                let (decode, checks) = self.decode(&variable, position, reader);
                self.checks.extend(check(checks));
                bindings.extend(quote!(let #variable = #decode;));
            }
        }
        bindings
    }

    /// The typed output of the step at `position`, and the check that it can be read.
    fn decode(&self, token: &Ident, position: usize, reader: &str) -> (TokenStream, TokenStream) {
        let (index, arguments) = (self.index, local("arguments"));
        let output = alias::step_output(index, position);
        let problem = format!(
            "{reader} cannot read the output of `{}`, because its type cannot be deserialised",
            name(token)
        );
        let help = "add `#[data]` to that type";
        let [decode, encode] = ["decode", "encode"].map(|it| probe(&output, it));
        (
            quote!(__swarm::read_output(#arguments, (__SWARM_GRAPH, #index, #position), #decode, #encode)?),
            require(token, probe(&output, "DESERIALIZES"), &problem, help),
        )
    }
}

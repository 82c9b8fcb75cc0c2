//! The struct that shares an item's name, and what tools and agents generate alike.

mod agent;
mod tool;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;

use super::{Item, Kind};
use crate::blame::{Need, require_data};
use crate::data::closed::is_closed;
use crate::data::contents::{forbid_skipped, skipped_in, trees};
use crate::source;
use crate::spelling::type_text;
use crate::support::{Extent, anonymous, check, list, local, option, pairs, probe, text, written};
use crate::types::constituents;

pub fn item(item: &Item) -> TokenStream {
    let Item { ident, visibility, options, .. } = item;
    let (doc, impls) = match item.kind {
        Kind::Tool => (quote!(#[doc(hidden)]), tool::impls(item)),
        Kind::Agent => {
            let name = source::name(ident);
            let doc = format!("The agent `{name}` as a type, for `Goto` and `swarm!`.");
            (quote!(#[doc = #doc]), agent::impls(item))
        }
    };
    let krate = &options.krate;
    // Inside an `impl` block each of these items would be an error. This way there is only one.
    quote! {
        #[#krate::__private::replace(
            #doc
            #[allow(dead_code, missing_debug_implementations, non_camel_case_types, unreachable_pub)]
            #[allow(clippy::all, clippy::pedantic)]
            #visibility struct #ident {}
            #impls
        )]
        impl Placeholder {}
    }
}

impl Item {
    /// `own`, with all that both kinds implement. `returns` is what a flow sees, and `tools` are
    /// the aliases of an agent's tools.
    fn with_common_impls(&self, returns: &Type, tools: &[Ident], own: TokenStream) -> TokenStream {
        let ident = &self.ident;
        let inputs = pairs(self.inputs().map(|(_, input)| &input.owned));
        let (joins, checks) = (self.joins(tools), self.parameter_checks());
        let items = quote! {
            impl<__Inputs, __Returns> __swarm::Signature<true> for #ident
            where
                (#inputs, #returns): __swarm::Pair<First = __Inputs, Second = __Returns>,
            {
                type Inputs = __Inputs;
                type Returns = __Returns;
            }
            #joins #checks #own
        };
        anonymous(&self.options.krate, items)
    }

    fn joins(&self, tools: &[Ident]) -> TokenStream {
        let (ident, environment) = (&self.ident, local("environment"));
        let role = if self.kind == Kind::Tool { quote!(AsTool) } else { quote!(AsAgent) };
        let context: Vec<_> = self.context().into_iter().collect();
        let dependencies = self.dependencies();
        let joins = quote!(__swarm::Joins<__Header, __swarm::AsTool>);
        quote! {
            impl<__Header> __swarm::Joins<__Header, __swarm::#role> for #ident
            where
                #(__Header: __swarm::Lends<#context>,)*
                #(__Header: __swarm::Supplies<#dependencies>,)*
                #(#tools: #joins,)*
            {
                fn expose(#environment: &mut __swarm::Environment) {
                    #(<__Header as __swarm::Lends<#context>>::expose(#environment);)*
                    #(<#tools as #joins>::expose(#environment);)*
                }
            }
        }
    }

    fn parameter_checks(&self) -> TokenStream {
        let mut checks = TokenStream::new();
        for (parameter, input) in self.inputs() {
            let (name, ty) = (&input.name, &parameter.ty);
            let problem = format!("the model cannot supply `{name}`");
            let mut statements = require_data(ty, &input.described, Need::Parameter, &problem);
            if self.kind == Kind::Agent {
                let problem = format!("the payload `{name}` cannot be saved");
                statements.extend(require_data(ty, &input.owned, Need::Serialize, &problem));
                statements.extend(forbid_skipped(ty, skipped_in([&input.owned])));
            }
            statements.extend(input.bounds.checks(name, ty, &input.owned));
            checks.extend(check(statements));
        }
        checks
    }

    /// Its `Facts`. `result` is what a tool gives when it succeeds.
    fn facts(&self, sound: TokenStream, tools: &[Ident], result: Option<&Type>) -> TokenStream {
        let (name, intact) = (source::name(&self.ident), self.sound);
        let context = option(self.context().map(|ty| written(ty, ty)));
        let dependencies = self.dependencies().map(|ty| written(ty, ty));
        let inputs = self.inputs().map(|(parameter, input)| {
            let (name, text) = (&input.name, type_text(&parameter.ty));
            let (accepted, trees) = (probe(&input.described, "IS_INPUT"), trees(&input.owned));
            quote!((#name, __swarm::WrittenType::input(#text, #accepted, &[#(#trees),*])))
        });
        let tools = tools.iter().map(|tool| probe(tool, "TOOL_FACTS"));
        let skipped_in_context = skipped_in(self.context());
        let passed = self.inputs().map(|(_, input)| &input.owned).chain(result);
        let skipped_as_step = skipped_in(passed.filter(|_| result.is_some()));
        quote! {
            const FACTS: &'static __swarm::Facts = &__swarm::Facts {
                name: #name,
                sound: #intact && #sound,
                context: #context,
                dependencies: &[#(#dependencies),*],
                inputs: &[#(#inputs),*],
                tools: &[#(#tools),*],
                skipped_in_context: #skipped_in_context,
                skipped_as_step: #skipped_as_step,
            };
        }
    }

    /// Its `Types`.
    fn types(&self, output: &impl ToTokens) -> TokenStream {
        let (context, dependencies) =
            (pairs(self.context().into_iter()), pairs(self.dependencies()));
        let inputs = quote!(<Self as __swarm::Signature<true>>::Inputs);
        let parts = self.inputs().flat_map(|(_, input)| constituents(&input.owned));
        let shapes = parts.map(|part| probe(part, "SHAPE")).chain([probe(output, "SHAPE")]);
        quote!(__swarm::Types::of::<#context, #dependencies, #inputs, #output>(&[#(#shapes),*]))
    }

    fn aliases(&self) -> TokenStream {
        list(self.options.aliases.iter().map(text))
    }

    /// Its `graph::Channels`. `error` is whether it can give a model an error in its own words.
    fn channels(&self, output: &Type, error: TokenStream) -> TokenStream {
        let histories = self.dependencies().map(|ty| probe(ty, "IS_HISTORY"));
        // The error of a `check` reaches the model as the tool's own would.
        let check = &self.options.check;
        let (has_check, checks_history) =
            (check.is_some(), source::mention(check, "history").is_some());
        let (context, output) = (self.context().map_or(quote!(true), is_closed), is_closed(output));
        quote! {
            __swarm::graph::Channels {
                history: #checks_history #(|| #histories)*,
                context: !#context,
                output: !#output,
                error: #has_check || #error,
            }
        }
    }

    fn parameter_data(&self) -> TokenStream {
        list(self.inputs().map(|(parameter, input)| input.data(&parameter.ty)))
    }

    fn parameter_code(&self) -> TokenStream {
        let parameters = self.inputs().map(|(parameter, input)| input.code(&parameter.ty));
        quote!(&[#(#parameters),*])
    }

    /// Statements that fetch the arguments, call the function and give a `Result`. `on_success` is
    /// that result if the function does not fail, and reads its value from the local `returned`.
    fn call(&self, draft: Option<&TokenStream>, on_success: TokenStream) -> TokenStream {
        let (result, returned) = (local("result"), local("returned"));
        let variables: Vec<_> =
            (0..self.parameters.len()).map(|i| local(&format!("argument_{i}"))).collect();
        let bindings =
            self.parameters.iter().zip(&variables).map(|(it, variable)| it.bind(variable, draft));
        let (ident, wait) = (&self.ident, self.is_async.then(|| quote!(.await)));
        quote! {
            #(#bindings)*
            let #result = __swarm::Returned(#ident(#(#variables),*) #wait).swarm_split();
            match #result {
                __swarm::Ok(mut #returned) => #on_success,
                __swarm::Err(mut #returned) => __swarm::Err(#returned.swarm_failure()),
            }
        }
    }

    /// The body of an item that cannot be called.
    fn stand_in(&self) -> TokenStream {
        let ident = &self.ident;
        quote!(__swarm::unreadable::<#ident>())
    }

    /// Boxes `body` as a future. If that is not `Send`, the error stands on the function's name.
    fn boxed(&self, body: TokenStream) -> TokenStream {
        Extent::of(&self.ident)
            .call("boxed", quote_spanned!(self.ident.span()=> async move { #body }))
    }
}

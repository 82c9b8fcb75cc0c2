//! What `#[agent]` generates.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{Type, parse_quote};

use super::tool::{error_check, success};
use crate::blame::{Need, require_data};
use crate::foreign::described;
use crate::item::{HANDOFF_PREFIX, Item, Role};
use crate::source;
use crate::spelling::type_text;
use crate::support::{Extent, check, forbid, list, local, option, probe, require, site, text};
use crate::types;

pub fn impls(item: &Item) -> TokenStream {
    let (ident, options) = (&item.ident, &item.options);
    let paths = &options.tools;
    // Naming each path once gives one error if it does not resolve.
    let tools: Vec<_> = (0..paths.len()).map(|index| format_ident!("__SwarmTool{index}")).collect();
    let output = match &options.output {
        Some(output) => types::owned(output),
        None => parse_quote!(__swarm::String),
    };

    let (name, site) = (item.name(), site(ident));
    let aliases = item.aliases();
    let handoff_name = text(format!("{HANDOFF_PREFIX}{name}"));
    let (description, parameter_data) = (text(&item.description), item.parameter_data());
    let output_text = option(options.output.as_ref().map(|ty| text(type_text(ty))));
    let tool_data = list(tools.iter().map(|tool| probe(tool, "TOOL")));
    let channels = item.channels(&output, quote!(false));
    let facts = item.facts(quote!(true), &tools, None);

    let (instructions, parameter_code) = (instructions(item), item.parameter_code());
    let answer = probe(&described(&output), "ANSWER");
    let rewrite = probe(&output, "REWRITE");
    let answer = option(options.output.as_ref().map(|_| quote!(#answer().rewritten_by(#rewrite))));
    let tool_code = tools.iter().map(|tool| probe(tool, "BUILD_TOOL"));
    let types = item.types(&output);
    let (goto, checks) = (goto(item), checks(item, &tools, &output));

    let items = quote! {
        #(type #tools = #paths;)*
        impl __swarm::AgentItem for #ident {
            const KEY: __swarm::graph::AgentKey = __swarm::key(#site, #name);
            const AGENT: __swarm::graph::Agent = __swarm::graph::Agent {
                key: <Self as __swarm::AgentItem>::KEY,
                aliases: #aliases,
                handoff_name: #handoff_name,
                description: #description,
                parameters: #parameter_data,
                output: #output_text,
                tools: #tool_data,
                channels: #channels,
            };
            #facts
            fn build() -> (__swarm::AgentCode, __swarm::Types) {
                __swarm::agent(#instructions, #parameter_code, #answer, &[#(#tool_code),*], #types)
            }
        }
        const __SWARM_AGENT: &__swarm::graph::Agent = &<#ident as __swarm::AgentItem>::AGENT;
        #checks
    };
    let impls = item.with_common_impls(&output, &tools, items);
    quote!(#impls #goto)
}

fn instructions(item: &Item) -> TokenStream {
    let Some(returns) = item.returns.as_ref().filter(|_| item.callable) else {
        let stand_in = item.stand_in();
        return quote!(__swarm::sync_instructions(|_, _| #stand_in));
    };
    let [scope, arguments, returned] = ["scope", "arguments", "returned"].map(local);
    // Constant text stays borrowed, which lets the runtime encode it only once.
    let text = if type_text(success(returns)) == "&'static str" {
        quote!(__swarm::Cow::Borrowed(#returned.0))
    } else {
        quote!(#returned.swarm_text())
    };
    let statements = item.call(None, quote!(__swarm::Ok(#text)));
    if item.is_async {
        let future = item.boxed(statements);
        quote!(__swarm::async_instructions(|#scope, #arguments| #future))
    } else {
        quote!(__swarm::sync_instructions(|#scope, #arguments| { #statements }))
    }
}

fn goto(item: &Item) -> TokenStream {
    let (ident, name, message) = (&item.ident, item.name(), local("message"));
    let doc =
        format!("A tool's jump to `{}`. `message` is the tool's result.", source::name(ident));
    let (mut parameters, mut payload) = (Vec::new(), Vec::new());
    for parameter in item.parameters.iter().filter(|parameter| parameter.is_from_model()) {
        let Role::Input(input) = &parameter.role else {
            parameters.push(quote!(_: impl ::core::marker::Sized));
            continue;
        };
        let (name, ty) = (&input.name, types::elided(&parameter.ty));
        let mut variable = parameter.ident.clone();
        variable.set_span(proc_macro2::Span::call_site());
        let encode = probe(&ty, "encode");
        parameters.push(quote!(#variable: #ty));
        payload.push(quote!((#name, #encode(&#variable))));
    }
    // Outside the anonymous constant, so that the compiler calls it `billing::goto`.
    let krate = &item.options.krate;
    quote! {
        #[allow(dead_code, deprecated, private_interfaces, unused_imports, unused_qualifications)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
        impl #ident {
            #[doc = #doc]
            pub fn goto<__Targets: #krate::__private::Lists<Self, __Position>, __Position>(
                #(#parameters,)*
                #message: impl ::core::convert::Into<#krate::__private::String>,
            ) -> #krate::Goto<__Targets> {
                use #krate::__private::{self as __swarm, resolution::*};
                __swarm::jump(#name, [#(#payload),*], #message.into())
            }
        }
    }
}

fn checks(item: &Item, tools: &[Ident], output: &Type) -> TokenStream {
    let ident = &item.ident;
    let mut checks = TokenStream::new();
    for (position, (path, tool)) in item.options.tools.iter().zip(tools).enumerate() {
        let name = type_text(path);
        let problem = format!("`{name}` is an agent, not a tool");
        let help = format!(
            "hand off to it with an edge, as in `a -> {name};`, or call it through a one-step flow"
        );
        let not_an_agent = forbid(path, probe(tool, "IS_AGENT"), &problem, &help);
        let problem = format!("`{name}` is not a tool");
        let is_tool =
            require(path, probe(tool, "IS_TOOL"), &problem, "name a function that has `#[tool]`");
        let distinct = Extent::of(path).call("require_distinct", quote!(__SWARM_AGENT, #position));
        checks.extend(check(quote!(#not_an_agent #is_tool #distinct;)));
    }
    if let Some(spelling) = &item.options.output {
        let problem = format!("the model cannot give the output of `{ident}`");
        checks.extend(check(require_data(spelling, &described(output), Need::Output, &problem)));
    }
    if let Some(returns) = &item.returns {
        let owned = types::owned(returns);
        let (text, result) = (probe(&owned, "IS_TEXT"), probe(&owned, "IS_TEXT_RESULT"));
        let is_text = require(
            returns,
            quote!((#text || #result)),
            &format!(
                "`{ident}` must return its instructions as text, not `{}`",
                type_text(returns)
            ),
            "return `String`, `&str` or a `Result` of either; for the model to answer with a type, write `#[agent(output = T)]`",
        );
        let error_displays = error_check(item, returns, &owned);
        checks.extend(check(quote!(#is_text #error_displays)));
    }
    for ty in item.dependencies() {
        let problem = "a `CallKey` belongs to one call of a tool, so an agent cannot take it";
        checks.extend(check(forbid(ty, probe(ty, "IS_CALL_KEY"), problem, "take it in the tool")));
        let problem = "a `ToolProgress` belongs to one call of a tool, so an agent cannot take it";
        checks.extend(check(forbid(ty, probe(ty, "IS_PROGRESS"), problem, "take it in the tool")));
    }
    checks
}

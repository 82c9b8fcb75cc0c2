//! What `#[tool]` generates.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Type, parse_quote};

use crate::blame::{Need, require_data};
use crate::foreign::described;
use crate::item::{Item, Options, Role};
use crate::source::awaits;
use crate::spelling::{expression_text, type_text};
use crate::support::{
    Extent, bind_history, check, forbid, local, option, predicate, probe, require, step_output,
    text,
};
use crate::types;

pub fn impls(item: &Item) -> TokenStream {
    let ident = &item.ident;
    let declared = item.returns.clone().unwrap_or_else(|| parse_quote!(()));
    let returns = types::owned(&declared);
    let (alias, output) = (quote!(__SwarmReturns), quote!(__SwarmOutput));
    let step_output = step_output(&alias);

    let (steers, jumps_to_agents) = (probe(&alias, "STEERS"), probe(&alias, "JUMPS_TO_AGENTS"));
    let facts = item.facts(quote!(#steers == #jumps_to_agents), &[], Some(success(&returns)));
    let (data, code, types) = (data(item, &declared), code(item, &declared), item.types(&output));
    let checks = item.returns.as_ref().map(|declared| result_checks(item, declared));
    let key_checks = key_checks(item);
    let items = quote! {
        type #alias = #returns;
        type #output = #step_output;
        impl __swarm::ToolItem for #ident {
            const TOOL: __swarm::graph::Tool = #data;
            #facts
            fn build() -> (__swarm::ToolCode, __swarm::Types) {
                (#code, #types)
            }
        }
        #checks #key_checks
    };
    item.with_common_impls(&returns, &[], items)
}

/// Its `graph::Tool`.
fn data(item: &Item, declared: &Type) -> TokenStream {
    let (options, alias) = (&item.options, quote!(__SwarmReturns));
    let Options { concurrent, read_only, untrusted, sensitive, .. } = options;
    let (name, description) = (text(item.name()), text(&item.description));
    let (aliases, parameters) = (item.aliases(), item.parameter_data());
    let (steers, jumps) = (probe(&alias, "STEERS"), probe(&alias, "JUMPS"));
    let output = type_text(success(declared));
    let output = text(quote!(if #steers { "String" } else { #output }));
    let writes = item.writer().is_some();
    let call_keys = item.dependencies().map(|ty| probe(ty, "IS_CALL_KEY"));
    let (approval, approval_always) = (options.approval.is_some(), options.approval_always());
    let (deferred, external) = (options.deferred.is_some(), options.external.is_some());
    // An external call fails by a rejection, whose reason comes from whoever performs it.
    let fails = if external { quote!(true) } else { probe(&alias, "FALLIBLE") };
    let channels = item.channels(&parse_quote!(__SwarmOutput), fails);
    let requires = option(options.requires.as_ref().map(|it| text(expression_text(it))));
    quote! {
        __swarm::graph::Tool {
            name: #name,
            aliases: #aliases,
            description: #description,
            parameters: #parameters,
            output: #output,
            jumps: __swarm::Cow::Borrowed(#jumps),
            steers: #steers,
            writes: #writes,
            concurrent: #concurrent,
            repeatable: false #(|| #call_keys)*,
            approval: #approval,
            approval_always: #approval_always,
            deferred: #deferred,
            external: #external,
            read_only: #read_only,
            untrusted: #untrusted,
            sensitive: #sensitive,
            channels: #channels,
            requires: #requires,
            origin: __swarm::None,
        }
    }
}

/// Its `ToolCode`.
fn code(item: &Item, declared: &Type) -> TokenStream {
    let Options { timeout_millis, requires, approval, check, .. } = &item.options;
    let (body, parameters) = (body(item, declared), item.parameter_code());
    let timeout = option(timeout_millis.map(|it| quote!(__swarm::Duration::from_millis(#it))));
    let condition = |it: &Expr| predicate(it, bindings(item, it));
    let requires = option(requires.as_ref().map(condition));
    let (at_once, awaiting) = match approval {
        Some(it) if awaits(it).is_some() => {
            (None, Some(awaited(item, it, quote!(__swarm::Ok(if #it { true } else { false })))))
        }
        approval => (approval.as_ref().map(condition), None),
    };
    let (approval, awaited_approval) = (option(at_once), option(awaiting));
    let checked = |it: &Expr| awaited(item, it, Extent::of(it).call("checked", quote!(#it)));
    let check = option(check.as_ref().map(checked));
    let context = (item.context().filter(|_| item.callable))
        .map_or(quote!(__swarm::ContextUse::None), |ty| probe(ty, "CONTEXT_USE"));
    quote! {
        __swarm::ToolCode {
            awaited_approval: #awaited_approval,
            check: #check,
            ..__swarm::tool(#body, #parameters, #timeout, #requires, #approval, #context)
        }
    }
}

/// The `T` of `Result<T, E>`, or else the type itself.
pub(super) fn success(declared: &Type) -> &Type {
    match types::split(declared) {
        Some((name, arguments)) if name.ends_with("Result") && !arguments.is_empty() => {
            arguments[0]
        }
        _ => declared,
    }
}

fn body(item: &Item, declared: &Type) -> TokenStream {
    if !item.callable {
        let stand_in = item.stand_in();
        return quote!(__swarm::blocking_body(|_| #stand_in));
    }
    if item.options.external.is_some() {
        let answer = probe(&described(&types::owned(declared)), "PARAMETER");
        let rewrite = probe(&types::owned(declared), "REWRITE");
        return quote!(__swarm::external_body(#answer, #rewrite));
    }
    let [invocation, scope, arguments, returned] =
        ["invocation", "scope", "arguments", "returned"].map(local);
    let output = if types::any(success(declared), types::is_opaque) {
        let value = Ident::new("__swarm_value", success(declared).span());
        let output = quote_spanned!(value.span()=> __swarm::Readable::output(#value));
        quote!({ let #value = #returned.0; #output })
    } else {
        quote!(#returned.swarm_output())
    };
    let call = item.call(Some(&quote!(#invocation.draft)), output);
    let statements =
        quote!(let (#scope, #arguments) = (#invocation.scope, #invocation.arguments); #call);
    if item.is_async {
        let future = item.boxed(statements);
        quote!(__swarm::async_body(|#invocation| #future))
    } else {
        quote!(__swarm::blocking_body(|#invocation| { #statements }))
    }
}

/// `check`, or an `approval` that awaits. `result` is the `Result` that `expression` leads to.
fn awaited(item: &Item, expression: &Expr, result: TokenStream) -> TokenStream {
    let (scope, arguments, value) = (local("scope"), local("arguments"), local("value"));
    let (history, bindings) = (bind_history(expression), bindings(item, expression));
    let statements = quote!(#history #bindings let #value = #result; #value);
    let future = quote_spanned!(expression.span()=> async move { #statements });
    let future = Extent::of(expression).call("boxed", future);
    quote!(__swarm::awaited(|#scope, #arguments| #future))
}

/// Fetches only the parameters that `expression` mentions.
fn bindings(item: &Item, expression: &Expr) -> TokenStream {
    item.parameters
        .iter()
        .filter_map(|it| Some(it.bind(&it.mention_in(expression)?, None)))
        .collect()
}

/// A call gets its key when it starts, which is after its conditions are judged.
fn key_checks(item: &Item) -> TokenStream {
    let conditions = [&item.options.requires, &item.options.approval, &item.options.check];
    let mut checks = TokenStream::new();
    for parameter in &item.parameters {
        let used = conditions.iter().find_map(|condition| parameter.mention_in(condition));
        if let (Role::Dependency(ty), Some(used)) = (&parameter.role, used) {
            let is_key = probe(ty, "IS_CALL_KEY");
            let problem = "a call has no `CallKey` until it starts, so a condition cannot read it";
            checks.extend(check(forbid(&used, is_key, problem, "read it in the body")));
            let problem =
                "a call has no `ToolProgress` until it starts, so a condition cannot use it";
            let is_progress = probe(ty, "IS_PROGRESS");
            checks.extend(check(forbid(&used, is_progress, problem, "use it in the body")));
        }
    }
    checks
}

fn result_checks(item: &Item, declared: &Type) -> TokenStream {
    let (ident, alias) = (&item.ident, quote!(__SwarmReturns));
    if item.options.external.is_some() {
        return answer_checks(item, declared);
    }
    let problem = format!("the model cannot read the result of `{ident}`");
    let mut statements =
        require_data(success(declared), &quote!(__SwarmOutput), Need::Serialize, &problem);

    let help = "a `Goto` lists up to 16 functions that have `#[agent]`; to give data, put it in the message";
    let targets = match types::argument_of(success(declared), "Goto").map(types::peel) {
        Some(Type::Tuple(tuple)) => tuple.elems.iter().collect(),
        target => Vec::from_iter(target),
    };
    for target in targets {
        let problem =
            format!("`{}` is not an agent, so `{ident}` cannot jump to it", type_text(target));
        statements.extend(require(target, probe(target, "IS_AGENT"), &problem, help));
    }
    let (steers, to_agents) = (probe(&alias, "STEERS"), probe(&alias, "JUMPS_TO_AGENTS"));
    let problem = format!("the `Goto` of `{ident}` lists something other than agents");
    statements.extend(require(success(declared), quote!(#steers == #to_agents), &problem, help));

    if item.options.deferred.is_some() {
        let problem =
            format!("`{ident}` is `deferred`, so it runs too late to choose who speaks next");
        let help = "return a value, or remove `deferred`";
        statements.extend(forbid(success(declared), steers, &problem, help));
    }

    statements.extend(error_check(item, declared, &alias));
    check(statements)
}

/// The return type of an external tool is what the application supplies.
fn answer_checks(item: &Item, declared: &Type) -> TokenStream {
    let (ident, alias) = (&item.ident, quote!(__SwarmReturns));
    let problem = format!("`{ident}` is `external`, so its return type is that of the answer");
    let help = "name that type alone; to fail a call, reject it";
    let mut statements = forbid(declared, probe(&alias, "FALLIBLE"), &problem, help);
    let help = "name that type, since an answer cannot choose who speaks next";
    statements.extend(forbid(declared, probe(&alias, "STEERS"), &problem, help));
    let (problem, answer) =
        (format!("nobody can answer `{ident}`"), described(&types::owned(declared)));
    statements.extend(require_data(declared, &answer, Need::Output, &problem));
    check(statements)
}

/// If `declared` is a `Result`, its error must have `Display`. `owned` names the type for a probe.
pub(super) fn error_check(item: &Item, declared: &Type, owned: &impl ToTokens) -> TokenStream {
    let ident = &item.ident;
    let error = types::split(declared)
        .and_then(|(_, arguments)| arguments.get(1).copied())
        .unwrap_or(declared);
    let (fallible, displays) = (probe(owned, "FALLIBLE"), probe(owned, "ERROR_DISPLAYS"));
    require(
        error,
        quote!(#fallible == #displays),
        &format!(
            "the error of `{ident}` cannot be logged, because it does not implement `Display`"
        ),
        "return `ToolError`, or any type that implements `std::error::Error`",
    )
}

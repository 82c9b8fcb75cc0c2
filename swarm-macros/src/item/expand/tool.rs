//! What `#[tool]` generates.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Type, parse_quote};

use crate::blame::{Need, require_data};
use crate::foreign::described;
use crate::item::{Item, Options, Role};
use crate::source::{awaits, mention};
use crate::spelling::{expression_text, type_text};
use crate::support::{
    Extent, check, forbid, local, option, predicate, probe, require, step_output, text,
};
use crate::types;

pub fn impls(item: &Item) -> TokenStream {
    let (ident, options) = (&item.ident, &item.options);
    let declared = item.returns.clone().unwrap_or_else(|| parse_quote!(()));
    let returns = types::owned(&declared);
    let (alias, output) = (quote!(__SwarmReturns), quote!(__SwarmOutput));
    let (steers, jumps) = (probe(&alias, "STEERS"), probe(&alias, "JUMPS"));
    let jumps_to_agents = probe(&alias, "JUMPS_TO_AGENTS");
    let step_output = step_output(&alias);

    let (name, description) = (text(item.name()), text(&item.description));
    let output_text = type_text(success(&declared));
    let output_text = text(quote!(if #steers { "String" } else { #output_text }));
    let (writes, concurrent) = (item.writer().is_some(), options.concurrent);
    let call_keys = item.dependencies().map(|ty| probe(ty, "IS_CALL_KEY"));
    let (has_approval, approval_always) = (options.approval.is_some(), options.approval_always());
    let Options { read_only, untrusted, sensitive, .. } = options;
    let aliases = item.aliases();
    let requires_text = option(options.requires.as_ref().map(|it| text(expression_text(it))));
    let parameter_data = item.parameter_data();
    // An external call fails by a rejection, whose reason comes from whoever performs it.
    let fails = if options.external.is_some() { quote!(true) } else { probe(&alias, "FALLIBLE") };
    let channels = item.channels(&parse_quote!(#output), fails);
    let facts = item.facts(quote!(#steers == #jumps_to_agents), &[], Some(success(&returns)));

    let (body, parameter_code) = (body(item, &declared), item.parameter_code());
    let timeout =
        option(options.timeout_millis.map(|it| quote!(__swarm::Duration::from_millis(#it))));
    let requires = option(options.requires.as_ref().map(|it| condition(item, it)));
    let (awaiting, at_once) = match &options.approval {
        Some(approval) if awaits(approval).is_some() => (Some(approval), None),
        approval => (None, approval.as_ref()),
    };
    let approval = option(at_once.map(|it| condition(item, it)));
    let awaited_approval = option(
        awaiting.map(|it| awaited(item, it, quote!(__swarm::Ok(if #it { true } else { false })))),
    );
    let check = option(
        options
            .check
            .as_ref()
            .map(|it| awaited(item, it, Extent::of(it).call("checked", it.to_token_stream()))),
    );
    let (deferred, external) = (options.deferred.is_some(), options.external.is_some());
    let context = (item.context().filter(|_| item.callable))
        .map_or(quote!(__swarm::ContextUse::None), |ty| probe(ty, "CONTEXT_USE"));
    let types = item.types(&output);
    let checks = item.returns.as_ref().map(|declared| result_checks(item, declared));
    let key_checks = key_checks(item);

    let items = quote! {
        type #alias = #returns;
        type #output = #step_output;
        impl __swarm::ToolItem for #ident {
            const TOOL: __swarm::graph::Tool = __swarm::graph::Tool {
                name: #name,
                aliases: #aliases,
                description: #description,
                parameters: #parameter_data,
                output: #output_text,
                jumps: __swarm::Cow::Borrowed(#jumps),
                steers: #steers,
                writes: #writes,
                concurrent: #concurrent,
                repeatable: false #(|| #call_keys)*,
                approval: #has_approval,
                approval_always: #approval_always,
                deferred: #deferred,
                external: #external,
                read_only: #read_only,
                untrusted: #untrusted,
                sensitive: #sensitive,
                channels: #channels,
                requires: #requires_text,
                origin: __swarm::None,
            };
            #facts
            fn build() -> (__swarm::ToolCode, __swarm::Types) {
                let code = __swarm::ToolCode {
                    awaited_approval: #awaited_approval,
                    check: #check,
                    ..__swarm::tool(#body, #parameter_code, #timeout, #requires, #approval, #context)
                };
                (code, #types)
            }
        }
        #checks #key_checks
    };
    item.with_common_impls(&returns, &[], items)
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
    let [invocation, scope, arguments, returned, result] =
        ["invocation", "scope", "arguments", "returned", "result"].map(local);
    let (bindings, call) = item.call(Some(&quote!(#invocation.draft)));
    let output = if types::any(success(declared), types::is_opaque) {
        let value = Ident::new("__swarm_value", success(declared).span());
        let output = quote_spanned!(value.span()=> __swarm::Readable::output(#value));
        quote!({ let #value = #returned.0; #output })
    } else {
        quote!(#returned.swarm_output())
    };
    let statements = quote! {
        let (#scope, #arguments) = (#invocation.scope, #invocation.arguments);
        #bindings
        let #result = __swarm::Returned(#call).swarm_split();
        match #result {
            __swarm::Ok(mut #returned) => #output,
            __swarm::Err(mut #returned) => __swarm::Err(#returned.swarm_failure()),
        }
    };
    if item.is_async {
        let future = item.boxed(statements);
        quote!(__swarm::async_body(|#invocation| #future))
    } else {
        quote!(__swarm::blocking_body(|#invocation| { #statements }))
    }
}

/// `requires`, or an `approval` that does not await.
fn condition(item: &Item, condition: &Expr) -> TokenStream {
    predicate(condition, bindings(item, condition))
}

/// `check`, or an `approval` that awaits. `result` is the `Result` that `expression` leads to.
fn awaited(item: &Item, expression: &Expr, result: TokenStream) -> TokenStream {
    let (scope, arguments, value) = (local("scope"), local("arguments"), local("value"));
    let (history, bindings) =
        (mention(expression, "history").into_iter(), bindings(item, expression));
    let statements = quote! {
        #(let #history = #scope.dependency::<__swarm::History>();)*
        #bindings
        let #value = #result;
        #value
    };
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

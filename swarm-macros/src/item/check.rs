//! The mistakes that show in an item's own tokens.

use quote::ToTokens;
use syn::{FnArg, Safety, parse_quote};

use super::{Function, HANDOFF_PREFIX, Item, Kind, Parameter, Role};
use crate::errors::Errors;
use crate::source::{awaits, mention};

const MAX_WIRE_NAME: usize = 64;

pub fn item(item: &mut Item, function: &mut Function, errors: &mut Errors) {
    name(item, errors);
    aliases(item, errors);
    if item.description.is_empty() && item.options.complete {
        let help = match item.kind {
            Kind::Tool => "add a doc comment (`/// …`): it tells the model what the tool is for",
            Kind::Agent => {
                "add a doc comment (`/// …`): it tells other agents when to hand off to this one"
            }
        };
        errors.add(&item.ident, format!("`{}` has no description", item.ident), help);
    }
    if let Safety::Unsafe(keyword) = &function.signature.safety {
        let problem = format!(
            "{} cannot be `unsafe`, because a model decides when it runs",
            item.kind.with_article()
        );
        errors.add(keyword, problem, "check its conditions in the body, and make it safe");
        item.callable = false;
    }
    parameter_names(item, errors);
    flattened(item, errors);
    if !function.has_body() && item.options.external.is_none() {
        if item.options.complete {
            let help = match item.kind {
                Kind::Tool => {
                    "give it one, or write `#[tool(external)]` if somebody else performs it"
                }
                Kind::Agent => "give it one that returns the instructions",
            };
            errors.add(&item.ident, format!("`{}` has no body", item.ident), help);
        }
        function.mend_body();
    }
    match item.kind {
        Kind::Tool => tool(item, function, errors),
        Kind::Agent => agent(item, errors),
    }
}

fn name(item: &mut Item, errors: &mut Errors) {
    let name = item.name();
    let limit = MAX_WIRE_NAME - if item.kind == Kind::Agent { HANDOFF_PREFIX.len() } else { 0 };
    if !is_wire_name(&name, limit) {
        let rule =
            format!("at most {limit} ASCII letters, digits, `_` and `-`, starting with a letter");
        let (place, help) = match &item.options.name {
            Some(option) => (option.to_token_stream(), format!("use {rule}")),
            None => (item.ident.to_token_stream(), format!("add `name = \"…\"`, with {rule}")),
        };
        errors.add(place, format!("some providers would refuse the name `{name}`"), help);
        item.sound = false;
    }
}

fn aliases(item: &mut Item, errors: &mut Errors) {
    let mut names = vec![item.name()];
    item.options.aliases.retain(|alias| {
        let name = alias.value();
        if name.trim().is_empty() {
            errors.add(alias, "an alias cannot be empty", "write the name that it used to have");
        } else if names.contains(&name) {
            let problem = format!("`{}` has the name `{name}` already", item.ident);
            errors.add(alias, problem, "remove this alias");
        } else {
            names.push(name);
            return true;
        }
        false
    });
}

fn is_wire_name(name: &str, limit: usize) -> bool {
    name.len() <= limit
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn parameter_names(item: &mut Item, errors: &mut Errors) {
    let before = errors.count();
    let mut seen = Vec::new();
    for (parameter, input) in item.inputs() {
        let (ident, name) = (&parameter.ident, &input.name);
        if !is_wire_name(name, MAX_WIRE_NAME) {
            let help = format!(
                "use at most {MAX_WIRE_NAME} ASCII letters, digits and `_`, starting with a letter"
            );
            errors.add(
                ident,
                format!("some providers would refuse the parameter name `{name}`"),
                help,
            );
        } else if item.kind == Kind::Agent && name == "note" {
            errors.add(
                ident,
                "every handoff has a `note` already, so a payload cannot be called that",
                "rename the parameter",
            );
        } else if seen.iter().any(|(other, spelling)| *other == name && *spelling != ident) {
            errors.add(
                ident,
                format!("the model would see two parameters called `{name}`"),
                "rename one of them",
            );
        }
        seen.push((name, ident));
    }
    item.sound &= errors.count() == before;
}

/// Tells a flattened parameter which arguments are not its own.
fn flattened(item: &mut Item, errors: &mut Errors) {
    let names: Vec<_> = item.inputs().map(|(_, input)| input.name.clone()).collect();
    let mut is_first = true;
    for parameter in &mut item.parameters {
        let Role::Input(input) = &mut parameter.role else { continue };
        let Some(flatten) = &input.bounds.flatten else { continue };
        if item.kind == Kind::Agent {
            errors.add(flatten, "an agent's payload cannot be flattened", "remove `flatten`");
        } else if !std::mem::take(&mut is_first) {
            let help = "join the two in one struct, with `#[serde(flatten)]` on each";
            errors.add(flatten, "a tool can flatten only one parameter", help);
        } else {
            input.others = Some(names.iter().filter(|it| **it != input.name).cloned().collect());
        }
    }
}

fn agent(item: &mut Item, errors: &mut Errors) {
    if let Some(writer) = item.writer() {
        errors.add(
            &writer.ty,
            "an agent cannot change the context: its body only writes instructions, and may run any number of times",
            "take `ctx` by `&`, and make the change in a tool",
        );
        item.callable = false;
    }
    if item.returns.is_none() && item.callable {
        let problem = format!("`{}` must return its instructions", item.ident);
        errors.add(&item.ident, problem, "add `-> String` or `-> &'static str`");
        item.callable = false;
    }
}

fn tool(item: &mut Item, function: &mut Function, errors: &mut Errors) {
    if let Some(writer) = item.writer().filter(|_| item.options.concurrent) {
        errors.add(
            &writer.ty,
            "calls of a `concurrent` tool overlap, so it cannot change the context",
            "take `ctx` by `&`, or remove `concurrent`",
        );
    }
    if let Some(writer) = item.writer().filter(|_| item.options.read_only) {
        errors.add(
            &writer.ty,
            "a `read_only` tool changes nothing, so it cannot change the context",
            "take `ctx` by `&`, or remove `read_only`",
        );
    }
    waiting(item, function, errors);
    conditions(item, function, errors);
}

/// `deferred` and `external`, with the options that they need or rule out.
fn waiting(item: &Item, function: &Function, errors: &mut Errors) {
    let (ident, options) = (&item.ident, &item.options);
    let Some(external) = &options.external else {
        if let (Some(deferred), None, true) =
            (&options.deferred, &options.approval, options.complete)
        {
            let problem = format!("`{ident}` is `deferred`, but its calls never wait");
            errors.add(deferred, problem, "add `approval` or `external`, or remove `deferred`");
        }
        return;
    };
    if function.has_body() {
        let problem = format!("somebody else performs `{ident}`, so its body would never run");
        errors.add(external, problem, "end the signature with `;`, or remove `external`");
    } else if options.approval.is_some() {
        let problem = format!("`{ident}` is `external`, so its calls wait already");
        errors.add(external, problem, "remove `approval`: whoever answers a call can reject it");
    } else if options.timeout_millis.is_some() && options.check.is_none() {
        let problem = format!("`{ident}` is `external`, so its calls wait without a time limit");
        errors.add(
            external,
            problem,
            "remove `timeout`, and reject a call that has waited too long",
        );
    } else if let Some(writer) = item.writer() {
        let problem = "an `external` tool has no body, so it cannot change the context";
        errors.add(&writer.ty, problem, "take `ctx` by `&`");
    }
}

/// Drops all conditions if one has a mistake, or if their parameters cannot be fetched.
fn conditions(item: &mut Item, function: &mut Function, errors: &mut Errors) {
    let before = errors.count();
    let has_context = item.parameters.iter().any(Parameter::is_context);
    let conditions = [
        ("requires", &item.options.requires),
        ("approval", &item.options.approval),
        ("check", &item.options.check),
    ];
    if let Some(wait) = awaits(&item.options.requires) {
        let problem = "`requires` is judged before every model request, so it cannot await";
        errors.add(wait, problem, "use `check`, which is judged for each call and can await");
    }
    for (option, condition) in conditions {
        if let Some(ctx) = mention(condition, "ctx").filter(|_| !has_context) {
            let problem =
                format!("`{option}` reads `ctx`, but `{}` has no such parameter", item.ident);
            errors.add(ctx, problem, "add `ctx: &YourContext`, which the body need not use");
        }
        for (parameter, argument) in item.parameters.iter().zip(&mut function.signature.inputs) {
            let Some(used) = parameter.mention_in(condition) else { continue };
            if let FnArg::Typed(argument) = argument {
                argument.attrs.push(parse_quote!(#[allow(unused_variables)]));
            }
            if option == "requires" && matches!(parameter.role, Role::Input(_)) {
                errors.add(
                    &used,
                    format!("`requires` decides whether the model sees the tool, so it cannot read the argument `{used}`"),
                    "use `check`, which can refuse a call for its arguments",
                );
            }
        }
    }
    if errors.count() > before || !item.callable {
        (item.options.requires, item.options.approval, item.options.check) = (None, None, None);
    }
}

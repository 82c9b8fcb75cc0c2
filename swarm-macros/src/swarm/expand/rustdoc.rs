//! The part of a swarm's documentation that lists its agents, edges and flows.

use syn::Expr;

use crate::source::name;
use crate::spelling::{expression_text, type_text};
use crate::swarm::model::{Callee, Flow, Member, Step, Swarm, Target};
use crate::swarm::syntax::{Branch, Try, short_name};

pub fn swarm(swarm: &Swarm) -> String {
    let mut doc = String::new();
    if !swarm.header.attributes.iter().any(|attribute| attribute.path().is_ident("doc")) {
        doc += " A swarm.";
    }
    let agents = swarm.members.iter().map(|member| {
        let role = match (&swarm.start, &swarm.escalate) {
            (Some(start), _) if start.token == *short_name(&member.path) => " (start)",
            (_, Some(escalate)) if escalate.token == *short_name(&member.path) => " (escalate)",
            _ => "",
        };
        format!("{}{role}", code(&name(short_name(&member.path))))
    });
    section(&mut doc, "Agents", agents);
    let subswarms = swarm.subswarms.iter().map(|it| {
        code(&format!("{}{}", short_name(&it.path), clause("requires", it.requires.as_ref())))
    });
    section(&mut doc, "Swarms", subswarms);
    let default = swarm.default_then.iter().map(|then| format!("default then {}", then.token));
    let rules = swarm.members.iter().flat_map(|member| rules(swarm, member)).chain(default);
    section(&mut doc, "Edges", rules.map(|rule| code(&rule)));
    section(&mut doc, "Flows", swarm.flows.iter().map(|flow| code(&notation(flow))));
    doc
}

pub fn flow(flow: &Flow) -> String {
    format!("\n\n The flow {}.", code(&notation(flow)))
}

fn section(doc: &mut String, title: &str, entries: impl Iterator<Item = String>) {
    let entries: String = entries.map(|entry| format!("\n - {entry}")).collect();
    if !entries.is_empty() {
        *doc += &format!("\n\n # {title}\n{entries}");
    }
}

/// A code span on one line, fenced by more backticks than it holds.
fn code(text: &str) -> String {
    let fence = "`".repeat(text.matches('`').count() + 1);
    format!("{fence} {} {fence}", text.replace(['\n', '\r'], " "))
}

fn rules(swarm: &Swarm, member: &Member) -> Vec<String> {
    let agent = |index: usize| swarm.agent_name(index).to_string();
    let from = short_name(&member.path);
    let mut rules = Vec::new();
    rules.extend(
        member.requires.as_ref().map(|it| format!("{from} requires {}", expression_text(it))),
    );
    for redirect in &member.redirects {
        let guard = clause("if", redirect.guard.as_ref());
        rules.push(format!("{from} => {}{guard}", agent(redirect.to)));
    }
    for handoff in &member.handoffs {
        let to = match handoff.to {
            Target::Agent(index) => agent(index),
            Target::Flow(index, _) => swarm.flows[index].name.to_string(),
            Target::Included(index, _) => type_text(&swarm.included_flows[index].path),
        };
        let when =
            handoff.when.as_ref().map(|when| format!(" when {:?}", when.text)).unwrap_or_default();
        let guard = clause("if", handoff.guard.as_ref());
        let concurrent = if handoff.concurrent { " concurrent" } else { "" };
        rules.push(format!("{from} -> {to}{when}{guard}{concurrent}"));
    }
    rules.extend(member.then.as_ref().map(|then| format!("{from} then {}", then.token)));
    rules
}

fn clause(keyword: &str, expression: Option<&Expr>) -> String {
    expression.map(|it| format!(" {keyword} {}", expression_text(it))).unwrap_or_default()
}

fn notation(flow: &Flow) -> String {
    let step_name = |position: usize| flow.steps[position].output_name().unwrap_or_default();
    let (mut text, mut in_match) = (name(&flow.name), false);
    for (position, step) in flow.steps.iter().enumerate() {
        let is_fallback = matches!(step.branch, Branch::Fallback);
        text += match position.checked_sub(1) {
            None => " = ",
            Some(_) if is_fallback => " or ",
            Some(previous) if flow.steps[previous].stage == step.stage => ", ",
            Some(_) => " -> ",
        };
        if let Branch::Match(written, _) = &step.branch {
            text += &format!("match {} {{ ", written.subject);
            in_match = true;
        }
        if let Branch::Match(_, pattern) | Branch::Arm(pattern) = &step.branch {
            text += &format!("{pattern} => ");
        }
        if !is_fallback {
            text += if step.prefix.tries == Try::List { "try " } else { "" };
            text += if step.prefix.each { "each " } else { "" };
            text += if step.prefix.tries == Try::Run { "try " } else { "" };
        }
        text += &match step.callee {
            Callee::Included(_) => type_text(&step.path),
            _ => name(short_name(&step.path)),
        };
        if step.named {
            let inputs =
                step.inputs.iter().map(|it| step_name(it.source) + &expression_text(&it.field));
            text += &format!("({})", inputs.collect::<Vec<_>>().join(", "));
        }
        if in_match && !flow.steps.get(position + 1).is_some_and(Step::is_alternative) {
            text += " }";
            in_match = false;
        }
    }
    text += &clause("repeat", flow.repeat.as_ref());
    text += &clause("until", flow.until.as_ref());
    text.extend(flow.yields.map(|position| format!(" yield {}", step_name(position))));
    text
}

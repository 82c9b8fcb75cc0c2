//! Reports a condition that reads a missing context, or the output of an agent outside its flow.

use syn::{Expr, parse_quote};

use super::Resolver;
use crate::source::{name, receivers};
use crate::swarm::syntax::{Branch, Header, short_name};

impl Resolver<'_> {
    /// The compiler would say only that a name is unknown, or that a function lacks a method.
    pub(super) fn conditions(&mut self) {
        let header = &self.swarm.header;
        let mut reported = Vec::new();
        // Only an `until` and a `match` have `steps`.
        let mut check = |condition: &mut Expr, steps: Option<&[String]>| {
            for token in receivers(condition) {
                let word = name(&token);
                if is_given(header, &word) || steps.is_some_and(|steps| steps.contains(&word)) {
                    continue;
                }
                let (problem, help) = match misread_header(header, &word) {
                    Some(mistake) => mistake,
                    None if steps.is_some() && self.names.contains_key(&word) => (
                        format!("`{word}` is not a step of this flow"),
                        "`until` and `match` read the outputs of this flow's own steps".to_owned(),
                    ),
                    None => continue,
                };
                if !reported.contains(&word) {
                    self.errors.add(token, problem, help);
                    reported.push(word);
                }
                *condition = parse_quote!(true);
            }
        };
        for member in &mut self.swarm.members {
            let handoffs = member.handoffs.iter_mut().map(|handoff| &mut handoff.guard);
            let redirects = member.redirects.iter_mut().map(|redirect| &mut redirect.guard);
            let guards = handoffs.chain(redirects).chain([&mut member.requires]);
            guards.flatten().for_each(|guard| check(guard, None));
        }
        for subswarm in &mut self.swarm.subswarms {
            subswarm.requires.iter_mut().for_each(|guard| check(guard, None));
        }
        for flow in &mut self.swarm.flows {
            let steps: Vec<_> =
                flow.steps.iter().map(|step| name(short_name(&step.path))).collect();
            flow.until.iter_mut().for_each(|until| check(until, Some(&steps)));
            for step in &mut flow.steps {
                if let Branch::Match(written, _) = &mut step.branch {
                    check(&mut written.choice, Some(&steps));
                }
            }
        }
    }
}

fn is_given(header: &Header, word: &str) -> bool {
    let mut bindings = header.context.iter().chain(header.dependencies());
    word == "history" || bindings.any(|binding| name(&binding.name) == word)
}

/// The problem and the help, if `word` is a `ctx` that the header does not have.
fn misread_header(header: &Header, word: &str) -> Option<(String, String)> {
    let swarm = &header.name;
    Some(match header.context.as_ref().map(|context| name(&context.name)) {
        None if word == "ctx" => (
            format!("`{swarm}` has no context for this condition to read"),
            format!("start the header with it: `{swarm}(ctx: YourContext)`"),
        ),
        Some(context) if word == "ctx" => (
            format!("the header of `{swarm}` calls the context `{context}`"),
            format!("write `{context}` here, or call it `ctx` in the header"),
        ),
        _ => return None,
    })
}

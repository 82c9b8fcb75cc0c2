//! Conditions that read something of the swarm's which they are not given.

use syn::{Expr, parse_quote};

use super::Resolver;
use crate::source::{name, receivers};
use crate::swarm::syntax::short_name;

impl Resolver<'_> {
    /// The compiler would say only that a name is unknown, or that a function lacks a method.
    pub(super) fn conditions(&mut self) {
        let header = &self.swarm.header;
        let context = header.context.as_ref().map(|context| name(&context.name));
        let mut reported = Vec::new();
        let mut check = |condition: &mut Expr, steps: Option<&[String]>| {
            for token in receivers(condition) {
                let word = name(&token);
                let is_step = steps.is_some_and(|steps| steps.contains(&word));
                let (problem, help) = if is_step
                    || word == "history"
                    || context.as_ref() == Some(&word)
                {
                    continue;
                } else if word == "ctx" && context.is_none() {
                    let help =
                        format!("start the header with it: `{}(ctx: YourContext)`", header.name);
                    (format!("`{}` has no context for this condition to read", header.name), help)
                } else if let Some(context) = context.as_ref().filter(|_| word == "ctx") {
                    let problem =
                        format!("the header of `{}` calls the context `{context}`", header.name);
                    (problem, format!("write `{context}` here, or call it `ctx` in the header"))
                } else if header.dependencies().any(|dependency| name(&dependency.name) == word) {
                    let help = "have a tool put what it needs in the context".to_owned();
                    (
                        format!(
                            "a condition reads the context and the history, not the dependency `{word}`"
                        ),
                        help,
                    )
                } else if steps.is_some() && self.names.contains_key(&word) {
                    let help = "`until` reads the outputs of this flow's own steps".to_owned();
                    (format!("`{word}` is not a step of this flow"), help)
                } else {
                    continue;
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
        for flow in &mut self.swarm.flows {
            let steps: Vec<_> =
                flow.steps.iter().map(|step| name(short_name(&step.path))).collect();
            flow.until.iter_mut().for_each(|until| check(until, Some(&steps)));
        }
    }
}

//! The steps of a flow, and the steps that they name.

use proc_macro2::{Ident, TokenStream};
use syn::{Expr, Path, parse_quote};

use super::Resolver;
use crate::errors::{closest, one_of};
use crate::source::{name, variables};
use crate::spelling::type_text;
use crate::swarm::model::{Callee, Input, Step};
use crate::swarm::syntax::{self, Branch, Prefix, short_name};

impl Resolver<'_> {
    pub(super) fn flow(&mut self, mut written: syntax::Flow) {
        let Some(Callee::Flow(index)) = self.names.get(&name(&written.name)).copied() else {
            return;
        };
        let is_second_declaration = !self.swarm.flows[index].steps.is_empty();
        if is_second_declaration {
            return;
        }
        let before = self.errors.count();
        let names: Vec<_> = written.steps.iter().map(|step| name(short_name(&step.path))).collect();
        let mut steps = Vec::new();
        for step in written.steps {
            steps.push(self.step(step, &steps, &names));
        }
        if let Some(until) = &mut written.until
            && !self.reads(until, &steps, &names, "`until` reads")
        {
            *until = parse_quote!(true);
        }
        let role = format!("`{}` yields", written.name);
        let yields = written
            .yields
            .and_then(|token| self.find_step(&steps, &token, &role, "one of its steps"));
        let sound = self.errors.count() == before && !steps.is_empty();
        if steps.is_empty() {
            // The flow could not be parsed. A stand-in step keeps the validator from also calling
            // it empty.
            let (path, callee, inputs) = (parse_quote!(user), Callee::User, Vec::new());
            let (prefix, branch) = (Prefix::default(), Branch::Always);
            steps.push(Step { path, callee, stage: 0, prefix, inputs, named: false, branch });
            self.swarm.sound = false;
        }
        // An `each` whose list was left out for a mistake would be reported again.
        self.swarm.sound &=
            sound || steps.iter().all(|step| !step.prefix.each || !step.inputs.is_empty());
        let flow = &mut self.swarm.flows[index];
        (flow.steps, flow.repeat, flow.until) = (steps, written.repeat, written.until);
        (flow.yields, flow.sound) = (yields, sound);
    }

    /// `names` are those of all the flow's steps.
    fn step(&mut self, written: syntax::Step, so_far: &[Step], names: &[String]) -> Step {
        let syntax::Step { path, stage, prefix, inputs, mut branch } = written;
        let earlier = &so_far[..so_far.partition_point(|other| other.stage < stage)];
        if let Branch::Match(written, _) = &mut branch
            && !self.reads(&written.choice, earlier, names, "this `match` reads")
        {
            written.choice = parse_quote!(0_usize);
        }
        let (role, named) =
            (format!("`{}` takes the output of", short_name(&path)), inputs.is_some());
        let inputs = match (inputs, &branch, so_far.last()) {
            (Some(inputs), ..) => (inputs.into_iter())
                .filter_map(|syntax::Input { name: token, field }| {
                    let source = self.find_step(earlier, &token, &role, "an earlier step")?;
                    Some(Input { source, token, field })
                })
                .collect(),
            (None, Branch::Fallback, Some(tried)) => tried.inputs.clone(),
            (None, ..) => (earlier.iter().enumerate())
                .filter(|(_, step)| step.stage + 1 == stage && !step.is_alternative())
                .map(|(source, step)| {
                    let token = short_name(&step.path).clone();
                    Input { source, token, field: TokenStream::new() }
                })
                .collect(),
        };
        Step { callee: self.callee(&path), path, stage, prefix, inputs, named, branch }
    }

    /// Whether each of the flow's steps that `expression` names has an output among `earlier`.
    fn reads(&mut self, expression: &Expr, earlier: &[Step], names: &[String], role: &str) -> bool {
        let mut steps = variables(expression).into_iter().filter(|it| names.contains(&name(it)));
        steps.all(|token| self.find_step(earlier, &token, role, "an earlier step").is_some())
    }

    fn callee(&mut self, path: &Path) -> Callee {
        if let Some(callee) = self.included(path) {
            return callee;
        }
        let same = |other: &Path| type_text(other) == type_text(path);
        let callee = match self.names.get(&name(short_name(path))).copied() {
            Some(Callee::Agent(index)) if same(&self.swarm.members[index].path) => {
                Callee::Agent(index)
            }
            Some(callee) if path.get_ident().is_some() => callee,
            _ if path.is_ident("user") => Callee::User,
            _ => match self.swarm.step_tools.iter().position(same) {
                Some(index) => Callee::Tool(index),
                None => {
                    self.swarm.step_tools.push(path.clone());
                    Callee::Tool(self.swarm.step_tools.len() - 1)
                }
            },
        };
        self.mention(callee, short_name(path));
        callee
    }

    /// The last of `steps` whose output has this name.
    fn find_step(
        &mut self,
        steps: &[Step],
        token: &Ident,
        role: &str,
        what: &str,
    ) -> Option<usize> {
        let word = name(token);
        if let Some(position) =
            steps.iter().rposition(|it| it.output_name().as_ref() == Some(&word))
        {
            let is_twin = |it: &Step| {
                let mut callees = [it.callee, steps[position].callee].into_iter();
                it.output_name().as_ref() == Some(&word)
                    && it.callee != steps[position].callee
                    && callees.any(|callee| matches!(callee, Callee::Included(_)))
            };
            if word != "match" && steps.iter().any(is_twin) {
                let problem = format!("{role} `{token}`, and steps from two swarms have that name");
                self.errors.add(token, problem, "put one of them in a flow of its own");
                return None;
            } else if word != "match" {
                self.mention(steps[position].callee, token);
            }
            return Some(position);
        }
        if let Some(position) = steps.iter().rposition(|it| name(short_name(&it.path)) == word) {
            let shared = steps[..=position].iter().rev().find_map(Step::output_name);
            let help = match shared.unwrap_or_default().as_str() {
                "match" => "name `match`, which stands for the arm that was taken; in an expression, write `r#match`".to_owned(),
                first => format!("name `{first}`, which stands for whichever side of the `or` gave the output"),
            };
            self.errors.add(token, format!("{role} `{token}`, which may not have run"), help);
            return None;
        }
        let names: Vec<_> = steps.iter().filter_map(Step::output_name).collect();
        let help = match closest(&name(token), names.iter().map(String::as_str)) {
            Some(guess) => format!("did you mean `{guess}`?"),
            None if names.is_empty() && role.contains("`match`") => {
                "nothing has run before a first stage, so match on the context".to_owned()
            }
            None if names.is_empty() => {
                "a first step takes the flow's own inputs, so name none".to_owned()
            }
            None => format!("name {}", one_of(names.iter().map(String::as_str))),
        };
        self.errors.add(token, format!("{role} `{token}`, which is not {what}"), help);
        None
    }
}

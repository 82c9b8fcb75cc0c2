//! The steps of a flow, and the steps that they name.

use proc_macro2::Ident;
use syn::{Path, parse_quote};

use super::Resolver;
use crate::errors::{closest, list};
use crate::source::name;
use crate::spelling::type_text;
use crate::swarm::model::{Callee, Step};
use crate::swarm::syntax::{self, short_name};

impl Resolver<'_> {
    pub(super) fn flow(&mut self, written: syntax::Flow) {
        let Some(Callee::Flow(index)) = self.names.get(&name(&written.name)).copied() else {
            return;
        };
        let is_second_declaration = !self.swarm.flows[index].steps.is_empty();
        if is_second_declaration {
            return;
        }
        let before = self.errors.count();
        let mut steps = Vec::new();
        for step in written.steps {
            steps.push(self.step(step, &steps));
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
            steps.push(Step { path, callee, stage: 0, each: false, inputs, named: false });
            self.swarm.sound = false;
        }
        // An `each` whose list was left out for a mistake would be reported again.
        self.swarm.sound &= sound || steps.iter().all(|step| !step.each || !step.inputs.is_empty());
        let flow = &mut self.swarm.flows[index];
        (flow.steps, flow.repeat, flow.until) = (steps, written.repeat, written.until);
        (flow.yields, flow.sound) = (yields, sound);
    }

    fn step(&mut self, written: syntax::Step, so_far: &[Step]) -> Step {
        let syntax::Step { path, stage, each, inputs: names } = written;
        let earlier = &so_far[..so_far.partition_point(|other| other.stage < stage)];
        let role = format!("`{}` takes the output of", short_name(&path));
        let inputs = match &names {
            Some(names) => names
                .iter()
                .filter_map(|name| self.find_step(earlier, name, &role, "an earlier step"))
                .collect(),
            None => (0..earlier.len()).filter(|index| earlier[*index].stage + 1 == stage).collect(),
        };
        Step { callee: self.callee(&path), path, stage, each, inputs, named: names.is_some() }
    }

    fn callee(&mut self, path: &Path) -> Callee {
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

    /// The last of `steps` that has this name.
    fn find_step(
        &mut self,
        steps: &[Step],
        token: &Ident,
        role: &str,
        what: &str,
    ) -> Option<usize> {
        let names: Vec<_> = steps.iter().map(|step| name(short_name(&step.path))).collect();
        if let Some(position) = names.iter().rposition(|step| *step == name(token)) {
            self.mention(steps[position].callee, token);
            return Some(position);
        }
        let help = match closest(&name(token), names.iter().map(String::as_str)) {
            Some(guess) => format!("did you mean `{guess}`?"),
            None if names.is_empty() => {
                "a first step takes the flow's own inputs, so name none".to_owned()
            }
            None => format!("name {}", list(names.iter().map(String::as_str), "or")),
        };
        self.errors.add(token, format!("{role} `{token}`, which is not {what}"), help);
        None
    }
}

//! From names to indices. A rule with an unknown name is reported and left out.

mod conditions;
mod flows;
mod names;
mod subswarms;
mod template;
mod untrusted;

use std::collections::HashMap;

use proc_macro2::Ident;
use quote::quote;
use syn::Path;

use super::model::{Callee, Handoff, Named, Redirect, Swarm, Target, Then};
use super::parse::misplaced;
use super::syntax::{Clauses, Declaration, Statement, short_name};
use crate::errors::Errors;
use crate::spelling::type_text;

const THEN_WORDS: [(&str, &str); 5] =
    [("user", "User"), ("end", "End"), ("stay", "Stay"), ("back", "Back"), ("auto", "Auto")];

pub fn swarm(declaration: Declaration, errors: &mut Errors) -> Swarm {
    let Declaration { header, statements, source, complete } = declaration;
    let swarm = Swarm {
        header,
        source,
        members: Vec::new(),
        flows: Vec::new(),
        step_tools: Vec::new(),
        subswarms: Vec::new(),
        included_flows: Vec::new(),
        start: None,
        escalate: None,
        default_then: None,
        untrusted_notices: false,
        mentions: Vec::new(),
        flow_mentions: Vec::new(),
        sound: true,
        all_routes: complete,
    };
    let mut resolver =
        Resolver { swarm, errors, names: HashMap::new(), unknown: Vec::new(), all_names: true };
    resolver.declare_all(&statements, complete);
    let mut peers = Vec::new();
    for statement in statements {
        resolver.statement(statement, &mut peers);
    }
    // Last, since an explicit edge refines a pair wherever it stands.
    peers.iter().for_each(|group| resolver.peers(group));
    resolver.conditions();
    resolver.swarm
}

struct Resolver<'a> {
    swarm: Swarm,
    errors: &'a mut Errors,
    /// Agents and flows.
    names: HashMap<String, Callee>,
    /// The unknown names that have been reported.
    unknown: Vec<String>,
    /// False if a list of agents or swarms could not be read, so that any name may be in it.
    all_names: bool,
}

impl Resolver<'_> {
    /// Gives `None` if a name is unknown, but only after looking the others up too.
    fn statement(
        &mut self,
        statement: Statement,
        peers: &mut Vec<Vec<Named<usize>>>,
    ) -> Option<()> {
        match statement {
            Statement::Agents(_) | Statement::Swarms(_) => {}
            Statement::Start(token) => {
                let value = self.receiver(&token, "the swarm starts with", &[])?;
                self.set(|swarm| &mut swarm.start, Named { value, token }, "start:");
            }
            Statement::Escalate(token) => {
                let value = self.receiver(&token, "the swarm escalates to", &[])?;
                self.set(|swarm| &mut swarm.escalate, Named { value, token }, "escalate:");
            }
            Statement::DefaultThen(token) => {
                let then = self.then(token, "`default then` names")?;
                self.set(|swarm| &mut swarm.default_then, then, "default then");
            }
            Statement::Peers(tokens) => {
                let peer =
                    |token| Some(Named { value: self.agent(&token, "`peers` lists", &[])?, token });
                peers.push(tokens.into_iter().filter_map(peer).collect());
            }
            Statement::Untrusted(tokens) => tokens.iter().for_each(|it| self.untrusted(it)),
            Statement::Handoff { from, to, clauses } => self.handoff(&from, &to, *clauses)?,
            Statement::Redirect { from, to, guard } => {
                let source = self.agent(&from, "this edge starts at", &[]);
                let target = self.receiver(&to, &format!("`{from}` hands off to"), &[])?;
                let redirect = Redirect { to: target, guard, tokens: quote!(#from #to) };
                self.swarm.members[source?].redirects.push(redirect);
            }
            Statement::Then { from, next } => {
                let source = self.agent(&from, "this rule is for", &["default"]);
                let then = self.then(next, &format!("`{from}` is followed by"))?;
                let source = source?;
                self.set(|swarm| &mut swarm.members[source].then, then, &format!("{from} then"));
            }
            Statement::Requires { agent, guard } => {
                let requires = match self.subswarm(&agent) {
                    Some(position) => &mut self.swarm.subswarms[position].requires,
                    None => {
                        let index = self.agent(&agent, "this rule is for", &[])?;
                        &mut self.swarm.members[index].requires
                    }
                };
                if requires.is_some() {
                    let problem = format!("`{agent}` has `requires` twice");
                    self.errors.add(&guard, problem, "join the conditions with `&&`");
                }
                requires.get_or_insert(guard);
            }
            Statement::Flow(flow) => self.flow(*flow),
        }
        Some(())
    }

    /// Fills a slot that takes one rule.
    fn set<T>(
        &mut self,
        slot: impl FnOnce(&mut Swarm) -> &mut Option<Named<T>>,
        new: Named<T>,
        rule: &str,
    ) {
        match slot(&mut self.swarm) {
            Some(earlier) => {
                let problem = format!(
                    "there is already `{rule} {};`, and there can be only one",
                    earlier.token
                );
                self.errors.add(new.token, problem, "keep one of them");
                self.swarm.all_routes = false;
            }
            empty => *empty = Some(new),
        }
    }

    fn then(&mut self, token: Ident, role: &str) -> Option<Named<Then>> {
        let value = match THEN_WORDS.iter().find(|(word, _)| token == word) {
            Some((_, variant)) => Then::Word(variant),
            None => Then::Agent(self.receiver(&token, role, &THEN_WORDS.map(|(word, _)| word))?),
        };
        Some(Named { value, token })
    }

    /// Where a `->` edge leads.
    fn target(&mut self, from: &Ident, path: &Path) -> Option<Callee> {
        let Some(to) = path.get_ident() else {
            let is_listed =
                self.swarm.subswarms.iter().any(|it| type_text(&it.path) == type_text(path));
            let included = if is_listed { None } else { self.included(path) };
            if included.is_none() {
                self.errors.push(misplaced(path));
                self.swarm.all_routes = false;
            }
            return included;
        };
        let role = format!("`{from}` hands off to");
        self.entrance(to).map(Callee::Agent).or_else(|| self.find(to, &role, &[]))
    }

    fn handoff(&mut self, from: &Ident, path: &Path, clauses: Clauses) -> Option<()> {
        let source = self.agent(from, "this edge starts at", &[]);
        let (target, to) = (self.target(from, path), short_name(path));
        let context = self.swarm.header.context.as_ref().map(|context| &context.name);
        let when = clauses.when.as_ref().and_then(|text| {
            template::read(text, context).map_err(|error| self.errors.push(error)).ok()
        });
        let carry = clauses.carry.as_ref().map_or("Recent", |(variant, _)| *variant);
        let target = match target? {
            Callee::Flow(index) => Target::Flow(index, carry),
            Callee::Included(index) => Target::Included(index, carry),
            Callee::Agent(index) => {
                self.refuse_flow_clause(&clauses, to, index);
                Target::Agent(index)
            }
            Callee::Tool(_) | Callee::User => return None,
        };
        let (guard, concurrent) = (clauses.guard, clauses.concurrent.is_some());
        let for_user = clauses.for_user.is_some();
        let handoff =
            Handoff { to: target, when, guard, concurrent, for_user, tokens: quote!(#from #to) };
        self.swarm.members[source?].handoffs.push(handoff);
        Some(())
    }

    /// `to` names the agent or the subswarm at `index`.
    fn refuse_flow_clause(&mut self, clauses: &Clauses, to: &Ident, index: usize) {
        let Some((clause, word)) = clauses.for_flow() else { return };
        let (kind, help) = match self.swarm.subswarm_at(index) {
            Some(_) => ("swarm", format!("remove it, or name a flow of `{to}`")),
            None => ("agent", format!("remove it, or call `{to}` through a one-step flow")),
        };
        let reason = match clause {
            "with" => format!("the {kind} `{to}` always sees the whole history"),
            "concurrent" => format!("`{to}` takes the conversation over"),
            _ => format!("all that `{to}` says joins the history"),
        };
        self.errors.add(word, format!("`{clause}` is for an edge to a flow, and {reason}"), help);
    }

    fn peers(&mut self, group: &[Named<usize>]) {
        for (position, from) in group.iter().enumerate() {
            if group[..position].iter().any(|earlier| earlier.value == from.value) {
                let problem = format!("`{}` is in `peers` twice", from.token);
                self.errors.add(&from.token, problem, "remove one of them");
                self.swarm.all_routes = false;
            }
            let handoffs = &mut self.swarm.members[from.value].handoffs;
            for Named { value, token } in group.iter().filter(|peer| peer.value != from.value) {
                let to = Target::Agent(*value);
                if handoffs.iter().all(|handoff| handoff.to != to) {
                    let tokens = quote!(#token);
                    handoffs.push(Handoff {
                        to,
                        when: None,
                        guard: None,
                        concurrent: false,
                        for_user: false,
                        tokens,
                    });
                }
            }
        }
    }
}

//! From names to indices. A rule with an unknown name is reported and left out.

mod conditions;
mod flows;

use std::collections::HashMap;

use proc_macro2::Ident;
use quote::quote;
use syn::Path;

use super::model::{Callee, Flow, Handoff, Member, Named, Redirect, Swarm, Target, Then};
use super::syntax::{self, Clauses, Declaration, Statement, short_name};
use super::template::Template;
use crate::errors::{Errors, closest, list};
use crate::source::{name, type_text};

const THEN_WORDS: [(&str, &str); 5] =
    [("user", "User"), ("end", "End"), ("stay", "Stay"), ("back", "Back"), ("auto", "Auto")];

pub fn swarm(declaration: Declaration, errors: &mut Errors) -> Swarm {
    let Declaration { header, statements, complete } = declaration;
    let swarm = Swarm {
        header,
        members: Vec::new(),
        flows: Vec::new(),
        step_tools: Vec::new(),
        start: None,
        escalate: None,
        default_then: None,
        mentions: Vec::new(),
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
    /// False if the list of agents could not be read, so that any name may be in it.
    all_names: bool,
}

impl Resolver<'_> {
    fn declare_all(&mut self, statements: &[Statement], complete: bool) {
        let mut listed = false;
        for statement in statements {
            let Statement::Agents(paths) = statement else { continue };
            listed = true;
            self.all_names &= paths.is_some();
            paths.iter().flatten().for_each(|path| self.declare_agent(path));
        }
        self.all_names &= listed || complete;
        self.swarm.sound &= self.all_names;
        for statement in statements {
            if let Statement::Flow(flow) = statement {
                self.declare_flow(flow);
            }
        }
    }

    fn declare_agent(&mut self, path: &Path) {
        let short = name(short_name(path));
        if let Some(Callee::Agent(earlier)) = self.names.get(&short) {
            let earlier = type_text(&self.swarm.members[*earlier].path);
            if earlier == type_text(path) {
                return self.errors.add(
                    path,
                    format!("`{short}` is in `agents:` twice"),
                    "remove one of them",
                );
            }
            self.swarm.sound = false;
            let problem = format!("`{earlier}` is already known as `{short}` in this swarm");
            return self.errors.add(
                path,
                problem,
                "import one of them under another name, and give it that `name`",
            );
        }
        if THEN_WORDS.iter().any(|(word, _)| *word == short)
            || short == "each"
            || short == "default"
        {
            self.swarm.sound = false;
            let problem = format!("an agent cannot be called `{short}`, which is a reserved word");
            self.errors.add(path, problem, "rename it");
        }
        self.names.insert(short, Callee::Agent(self.swarm.members.len()));
        let (handoffs, redirects) = (Vec::new(), Vec::new());
        self.swarm.members.push(Member {
            path: path.clone(),
            handoffs,
            redirects,
            then: None,
            requires: None,
        });
    }

    fn declare_flow(&mut self, flow: &syntax::Flow) {
        let (ident, short) = (&flow.name, name(&flow.name));
        let problem = match self.names.get(&short) {
            Some(Callee::Agent(_)) => format!("`{short}` is already the name of an agent"),
            Some(_) => format!("the flow `{short}` is declared twice"),
            None if short == "new" || short == "graph" => {
                self.unknown.push(short.clone());
                format!(
                    "`{}::{short}` is taken, so a flow cannot be called `{short}`",
                    self.swarm.header.name
                )
            }
            None => {
                self.names.insert(short, Callee::Flow(self.swarm.flows.len()));
                return self.swarm.flows.push(Flow {
                    attributes: flow.attributes.clone(),
                    name: ident.clone(),
                    steps: Vec::new(),
                    repeat: None,
                    until: None,
                    yields: None,
                    sound: true,
                });
            }
        };
        self.swarm.all_routes = false;
        self.errors.add(ident, problem, "rename this flow");
    }

    /// Looks up an agent or a flow. `role` says what the statement does with it, and `words` are
    /// what else could stand there.
    fn find(&mut self, token: &Ident, role: &str, words: &[&str]) -> Option<Callee> {
        let short = name(token);
        if let Some(callee) = self.names.get(&short).copied() {
            self.mention(callee, token);
            return Some(callee);
        }
        self.swarm.all_routes = false;
        if !self.all_names || self.unknown.contains(&short) {
            return None;
        }
        let agents = self.swarm.members.iter().map(|member| short_name(&member.path));
        let known: Vec<_> =
            agents.chain(self.swarm.flows.iter().map(|flow| &flow.name)).map(name).collect();
        let help =
            match closest(&short, known.iter().map(String::as_str).chain(words.iter().copied())) {
                _ if THEN_WORDS.iter().any(|(word, _)| *word == short) => {
                    format!("`{short}` can follow only `then`, as in `a then {short};`")
                }
                Some(guess) => format!("did you mean `{guess}`?"),
                None if words.is_empty() => format!("add `{short}` to `agents:`"),
                None => format!(
                    "add `{short}` to `agents:`, or write {}",
                    list(words.iter().copied(), "or")
                ),
            };
        self.errors.add(token, format!("{role} `{short}`, which is not in this swarm"), help);
        self.all_names = !self.swarm.members.is_empty();
        self.unknown.push(short);
        None
    }

    fn agent(&mut self, token: &Ident, role: &str, words: &[&str]) -> Option<usize> {
        if let Callee::Agent(index) = self.find(token, role, words)? {
            return Some(index);
        }
        self.swarm.all_routes = false;
        let help = format!(
            "an agent calls it with `a -> {token};`, and code runs it as `{}::{token}`",
            self.swarm.header.name
        );
        self.errors.add(token, format!("{role} `{token}`, which is a flow, not an agent"), help);
        None
    }

    fn mention(&mut self, callee: Callee, token: &Ident) {
        let mut path = match callee {
            Callee::Agent(index) => self.swarm.members[index].path.clone(),
            Callee::Tool(index) => self.swarm.step_tools[index].clone(),
            Callee::Flow(_) | Callee::User => return,
        };
        if let Some(last) = path.segments.last_mut() {
            last.ident = token.clone();
        }
        self.swarm.mentions.push(path);
    }

    fn statement(
        &mut self,
        statement: Statement,
        peers: &mut Vec<Vec<Named<usize>>>,
    ) -> Option<()> {
        match statement {
            Statement::Agents(_) => {}
            Statement::Start(token) => {
                let value = self.agent(&token, "the swarm starts with", &[])?;
                self.set(|swarm| &mut swarm.start, Named { value, token }, "start:");
            }
            Statement::Escalate(token) => {
                let value = self.agent(&token, "the swarm escalates to", &[])?;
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
            Statement::Handoff { from, to, clauses } => self.handoff(&from, &to, *clauses)?,
            Statement::Redirect { from, to, guard } => {
                let source = self.agent(&from, "this edge starts at", &[]);
                let target = self.agent(&to, &format!("`{from}` hands off to"), &[])?;
                self.swarm.members[source?].redirects.push(Redirect {
                    to: target,
                    guard,
                    tokens: quote!(#from #to),
                });
            }
            Statement::Then { from, next } => {
                let source = self.agent(&from, "this rule is for", &["default"]);
                let (then, source) =
                    (self.then(next, &format!("`{from}` is followed by"))?, source?);
                self.set(|swarm| &mut swarm.members[source].then, then, &format!("{from} then"));
            }
            Statement::Requires { agent, guard } => {
                let index = self.agent(&agent, "this rule is for", &[])?;
                if self.swarm.members[index].requires.is_some() {
                    self.errors.add(
                        &guard,
                        format!("`{agent}` has `requires` twice"),
                        "join the conditions with `&&`",
                    );
                }
                self.swarm.members[index].requires.get_or_insert(guard);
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
            None => Then::Agent(self.agent(&token, role, &THEN_WORDS.map(|(word, _)| word))?),
        };
        Some(Named { value, token })
    }

    fn handoff(&mut self, from: &Ident, to: &Ident, clauses: Clauses) -> Option<()> {
        let source = self.agent(from, "this edge starts at", &[]);
        let target = self.find(to, &format!("`{from}` hands off to"), &[]);
        let context = self.swarm.header.context.as_ref().map(|context| &context.name);
        let when = clauses.when.and_then(|text| Template::parse(text, context, self.errors));
        let target = match (target?, clauses.carry) {
            (Callee::Flow(index), carry) => {
                Target::Flow(index, carry.map_or("Recent", |(variant, _)| variant))
            }
            (Callee::Agent(index), carry) => {
                if let Some((_, word)) = carry {
                    let problem = format!(
                        "`with` is for an edge to a flow, and the agent `{to}` always sees the whole history"
                    );
                    self.errors.add(
                        word,
                        problem,
                        format!("remove it, or call `{to}` through a one-step flow"),
                    );
                }
                Target::Agent(index)
            }
            (Callee::Tool(_) | Callee::User, _) => return None,
        };
        let handoff = Handoff { to: target, when, guard: clauses.guard, tokens: quote!(#from #to) };
        self.swarm.members[source?].handoffs.push(handoff);
        Some(())
    }

    fn peers(&mut self, group: &[Named<usize>]) {
        for (position, from) in group.iter().enumerate() {
            if group[..position].iter().any(|earlier| earlier.value == from.value) {
                self.errors.add(
                    &from.token,
                    format!("`{}` is in `peers` twice", from.token),
                    "remove one of them",
                );
                self.swarm.all_routes = false;
            }
            let handoffs = &mut self.swarm.members[from.value].handoffs;
            for Named { value, token } in group.iter().filter(|peer| peer.value != from.value) {
                let to = Target::Agent(*value);
                if handoffs.iter().all(|handoff| handoff.to != to) {
                    handoffs.push(Handoff { to, when: None, guard: None, tokens: quote!(#token) });
                }
            }
        }
    }
}
